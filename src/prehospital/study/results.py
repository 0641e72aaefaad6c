"""What a study found, as plain tables. Nothing here describes a single patient."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from prehospital.cohort.cohort import TooManyCells
from prehospital.models import Model
from prehospital.study.definition import Study

Row = dict[str, Any]

FEWEST_DESCRIBED = 5
"""A smaller group is counted but not described: its summary would be some patient's own values."""

_SOFTWARE = ("prehospital", "polars", "numpy", "scipy", "scikit-learn")


@dataclass
class Results:
    study: Study
    outcome: str
    data: dict[str, Any]
    """The file's name, SHA-256 and row count, and whether its patients are simulated.

    Of a frame in an engine: no SHA-256, but the `engine`, and the sizes of any `sample`.
    """
    inputs: list[Path]
    """The files that were read, so that none is written over. No output names them."""
    tested: dict[str, Model] = field(default_factory=dict)
    """Each model as it was evaluated."""
    written: dict[str, Model] = field(default_factory=dict)
    """The models that this run derived or recalibrated, as they are saved."""
    by_products: dict[str, Model] = field(default_factory=dict)
    """Models that are saved but not tested, such as each community's own card."""
    given: dict[str, Model] = field(default_factory=dict)
    """Each comparator as it was given."""
    unvetted: set[str] = field(default_factory=set)
    """The derived models whose candidates the user did not name."""
    versions: dict[str, str] = field(default_factory=lambda: {name: version(name) for name in _SOFTWARE})
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, rows: list[Row] | pl.DataFrame, **labels: object) -> None:
        """Append rows to a table, after columns that say whose they are."""
        table = rows if isinstance(rows, pl.DataFrame) else pl.DataFrame(rows, infer_schema_length=None)
        if table.height:
            table = table.select(*(pl.lit(label).alias(key) for key, label in labels.items()), pl.all())
            earlier = [self.tables[name]] if name in self.tables else []
            self.tables[name] = pl.concat([*earlier, table], how="diagonal_relaxed")

    def rows(self, name: str, **labels: object) -> list[Row]:
        """A table's rows that have these labels. There are none if the run made no such table."""
        if name not in self.tables:
            return []
        return self.tables[name].filter(True, **labels).to_dicts()

    @property
    def held_out_sets(self) -> list[str]:
        """The test set first."""
        return [row["set"] for row in reversed(self.rows("sets")) if row["set"] != "train"]

    def is_refitted(self, name: str) -> bool:
        return self.written.get(name, self.tested[name]) is not self.tested[name]

    def leave_out(self, what: str, kind: str, why: object) -> None:
        row = {"name": what, "kind": kind, "reason": str(why)}
        if row not in self.rows("left_out"):
            self.add("left_out", [row])

    @contextmanager
    def unless_too_many_cells(self, what: str) -> Iterator[None]:
        """For results that the study can do without."""
        try:
            yield
        except TooManyCells:
            self.leave_out(what, "results", "the patients fall into too many cells")
