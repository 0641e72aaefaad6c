"""What the files beside the report hold."""

import io
import json
from collections.abc import Mapping, Sequence

from prehospital.outputs import write_csv
from prehospital.report.blocks import Figure, Section
from prehospital.report.sections.answer import findings
from prehospital.report.sections.cautions import cautions
from prehospital.study.results import Results


def attachments(results: Results, parts: Sequence[Section]) -> dict[str, bytes]:
    """The models, the figures and the tables, by their paths in the folder."""
    texts = {f"models/{name}.json": model.to_json() for name, model in (results.written | results.by_products).items()}
    texts |= {f"figures/{b.name}.svg": b.svg for part in parts for b in part.blocks if isinstance(b, Figure)}
    files = {name: text.encode() for name, text in texts.items()}
    for name, table in results.tables.items():
        write_csv(table, csv := io.BytesIO())
        files[f"tables/{name}.csv"] = csv.getvalue()
    return files


def results_json(results: Results, files: Mapping[str, str]) -> str:
    study = results.study.model_dump(mode="json")
    study["data"]["file"] = results.data["file"]
    study["compare"]["models"] = list(results.given)
    content = {
        "format_version": 1,
        "answer": [f"{finding.lead} {finding.text}" for finding in findings(results)],
        "cautions": list(cautions(results)),
        "study": study,
        "seed": results.study.seed,
        "data": results.data,
        "versions": results.versions,
        "files": files,
        "tables": {name: table.to_dicts() for name, table in results.tables.items()},
    }
    return json.dumps(content, ensure_ascii=False, allow_nan=False)
