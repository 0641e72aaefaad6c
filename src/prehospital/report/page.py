"""The report as one self-contained HTML page."""

import base64
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from prehospital.models.card import outcome_label
from prehospital.report.blocks import Section
from prehospital.report.sections import (
    answer,
    appraisal,
    calibration,
    cards,
    cohort,
    communities,
    cutoffs,
    derivation,
    discrimination,
    methods,
    networks,
    reclassification,
    sites,
    subgroups,
    tripod,
    usefulness,
)
from prehospital.report.wording import count, patients
from prehospital.study.results import Results

_PARTS = {
    "The answer": answer.blocks,
    "Patients": cohort.blocks,
    "Discrimination": discrimination.blocks,
    "Calibration": calibration.blocks,
    "Cut-offs": cutoffs.blocks,
    "Usefulness": usefulness.blocks,
    "Reclassification": reclassification.blocks,
    "Subgroups": subgroups.blocks,
    "Sites": sites.blocks,
    "Derivation": derivation.blocks,
    "Appraisal": appraisal.blocks,
    "Communities": communities.blocks,
    "Networks": networks.blocks,
    "Methods": methods.blocks,
    "TRIPOD+AI": tripod.blocks,
    "Cards": cards.blocks,
}


def sections(results: Results) -> list[Section]:
    return [Section(title, found) for title, blocks in _PARTS.items() if (found := list(blocks(results)))]


def render(results: Results, parts: Sequence[Section]) -> str:
    templates = Environment(
        loader=PackageLoader("prehospital.report"), autoescape=True, undefined=StrictUndefined,
        trim_blocks=True, lstrip_blocks=True,
    )  # fmt: skip
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.filters["data_url"] = lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    sets = results.rows("sets")
    studied, events = (count(sum(row[name] for row in sets)) for name in ("n", "events"))
    facts = [
        results.data["file"],
        f"{studied} {patients(results)}",
        f"{outcome_label(results.outcome)} in {events}",
    ]
    return templates.get_template("report.html").render(
        title=results.study.title,
        facts=list(filter(None, facts)),
        simulated=results.data["simulated"],
        sections=parts,
    )
