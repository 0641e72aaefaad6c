"""NEMSIS v3 elements become variables, whether they came from XML, the research tables or a report."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from prehospital.readers.cells import as_text, placed
from prehospital.readers.dates import parse_moments
from prehospital.readers.layouts.codebook import (
    UNKNOWN,
    Codes,
    age_with_unit,
    code_file,
    codes,
    died,
    map_distinct,
    unreadable,
)
from prehospital.readers.settings import Reading
from prehospital.variables import fold
from prehospital.variables.variable import BLANKS

_BOOK = code_file("nemsis")
VITALS: dict[str, str] = _BOOK["vitals"]
VITALS_TIME, MEDICATION = "eVitals.01", "eMedications.03"
CODED: dict[str, list[str]] = _BOOK["elements"]
AGE, CALL, NOTIFIED, ON_SCENE, AGENCY = "ePatient.15", "eTimes.01", "eTimes.03", "eTimes.06", "dAgency.02"
ELEMENTS = (AGE, CALL, NOTIFIED, ON_SCENE, AGENCY, *dict.fromkeys(e for listed in CODED.values() for e in listed))
VITAL_ELEMENTS = (VITALS_TIME, *VITALS.values())
NOT_GIVEN = "not given"
MINUTES_APART = 5

# A list's entries. "Yes, Prior to EMS Arrival", "Responder (Fire, Law, EMS)" and "Epinephrine, Racemic" are one each.
_BETWEEN_ENTRIES = re.compile(r"\n|(?<!yes)[,;|](?![^(]*\)| ?racemic(?! epi))", re.IGNORECASE)
_CODE_AND_LABEL = re.compile(r"(?P<label>.+?) ?\((?P<code>\d+|it\w+[.\d]+)\)|(?P<code2>\d+) ?[-:] ?(?P<label2>\D.*)")


@dataclass(frozen=True)
class Records:
    """Each table has a column `row`: the position of the record that a value belongs to."""

    count: int
    elements: Mapping[str, pl.DataFrame]
    """For each element that the export has, a `value` for each time that it is recorded."""
    vitals: pl.DataFrame
    """A row for each set of vitals, and a column for each element."""


def decode(records: Records, reading: Reading) -> dict[str, pl.Series]:
    cells = {element: _by_record(found, records.count) for element, found in records.elements.items()}
    coded = {
        name: pl.select(pl.coalesce(_decoded(cells[e], name) for e in elements if e in cells)).to_series()
        for name, elements in CODED.items()
        if cells.keys() & elements
    }
    blank = pl.repeat(None, records.count, dtype=pl.String, eager=True)
    variables = {}
    if AGE in cells:
        units = coded["age_unit"].fill_null("in no stated unit") if "age_unit" in coded else blank
        variables["age"] = age_with_unit(map_distinct(cells[AGE], single), units)
    variables |= _first_vitals(records, reading) | _times(cells, reading) | coded
    if AGENCY in cells:
        variables["site"] = map_distinct(cells[AGENCY], single)
    if "arrest" in coded:
        witness = _with_ems_as_witness(coded.get("witness", blank), coded["after_arrival"] == "yes")
        variables |= {"witness": witness} if "witness" in coded or witness.count() else {}
    if "ed_disposition" in coded or "died" in coded:
        variables["died"] = died(coded.get("ed_disposition", blank), coded.get("died", blank))
    return {name: column for name, column in variables.items() if name not in ("age_unit", "after_arrival")}


def values(rows: pl.Series, cells: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"row": rows, "value": as_text(cells)}).drop_nulls()


def _by_record(found: pl.DataFrame, count: int) -> pl.Series:
    """Each record's values, a line each."""
    if not (found["row"][1:] > found["row"][:-1]).all():
        found = found.group_by("row").agg(pl.col("value").unique().sort().str.join("\n"))
    return found["value"].gather(placed(found["row"], count))


def _is_missing(text: str) -> bool:
    return Codes({}, _BOOK["missing"]).meaning(text) == UNKNOWN


def single(cell: str) -> str | None:
    """The value of an element that a record has once."""
    lines = list(dict.fromkeys(line.strip() for line in cell.split("\n") if not _is_missing(line)))
    return unreadable(" and ".join(lines)) if len(lines) > 1 else next(iter(lines), None)


def is_reason(cell: str) -> str | None:
    """A pertinent negative, such as "Refused", unless the cell is empty or holds a "not" value."""
    return None if fold(cell) in BLANKS or re.search("770100[135]|not reporting", fold(cell)) else cell


def _decoded(cells: pl.Series, name: str) -> pl.Series:
    table = codes("nemsis", name)
    may_join: list[str] = _BOOK["may_join"].get(name, [])

    def decoded(cell: str) -> str | None:
        entries = [entry.strip(' "') for entry in _BETWEEN_ENTRIES.split(cell)]
        known = {entry: meaning for entry in entries if (meaning := _meaning(entry, table)) != UNKNOWN}
        meanings = set(known.values())
        if may_join and may_join[0] in meanings and meanings <= {*may_join, None}:
            return may_join[0]  # no unlisted code could outrank it
        if None in meanings or (len(meanings) > 1 and not meanings <= set(may_join)):
            outranked = may_join[-1:] if None in meanings else []  # left out, so that one --code fits many records
            return unreadable(" and ".join(entry for entry, meaning in known.items() if meaning not in outranked))
        return next((meaning for meaning in [*may_join, *meanings] if meaning in meanings), None)

    return map_distinct(cells, decoded)


def _meaning(entry: str, table: Codes) -> str | None:
    """An entry is a code, a label, or both."""
    if both := _CODE_AND_LABEL.fullmatch(entry):
        by_code, by_label = (table.meaning(both[part] or both[f"{part}2"]) for part in ("code", "label"))
        return by_code or by_label
    return table.meaning(entry)


def _with_ems_as_witness(witness: pl.Series, after_arrival: pl.Series) -> pl.Series:
    """An arrest after EMS arrived was witnessed by them, unless the record also says that nobody saw it."""
    said = pl.when(witness == "none").then(pl.lit(unreadable("not witnessed, after EMS arrival")))
    return pl.select(pl.when(after_arrival).then(said.otherwise(pl.lit("professional"))).otherwise(witness)).to_series()


def _recorded(cells: pl.Series) -> pl.Series:
    """Times are too many to look at one by one, and only a missing one lacks a colon or a hyphen."""
    texts = as_text(cells).str.strip_chars()
    rows = (~texts.str.contains(r"\d[-:/]\d") | texts.str.contains("\n", literal=True)).arg_true()
    return texts.scatter(rows, map_distinct(texts.gather(rows), single))


def _times(cells: Mapping[str, pl.Series], reading: Reading) -> dict[str, pl.Series]:
    typed = {e: _recorded(cells[e]).alias(e) for e in (CALL, NOTIFIED, ON_SCENE) if e in cells}
    variables = {"date": pl.select(pl.coalesce(typed.values())).to_series()} if typed else {}
    if CALL in typed and ON_SCENE in typed:
        call, on_scene = (parse_moments(typed[element], reading.date_order) for element in (CALL, ON_SCENE))
        minutes = ((on_scene - call) / 60).round(9).cast(pl.String)
        variables["response_time"] = minutes.fill_null(typed[CALL] + " to " + typed[ON_SCENE])
    return variables


def _first_vitals(records: Records, reading: Reading) -> dict[str, pl.Series]:
    """Each vital's first value by time, with untimed sets last. The GCS comes whole from one set."""
    sets = records.vitals.drop_nulls("row")
    measured = {name: map_distinct(sets[element], _vital) for name, element in VITALS.items() if element in sets}
    if not measured:
        return {}
    typed = _recorded(sets[VITALS_TIME]).alias(VITALS_TIME) if VITALS_TIME in sets else None
    times = None if typed is None else parse_moments(typed, reading.date_order)
    sets = pl.DataFrame({"row": sets["row"], **measured}).with_columns(time=pl.lit(times, pl.Float64))
    sets = sets.sort("row", "time", nulls_last=True, maintain_order=True)
    exam = [name for name in measured if name.startswith("gcs")]
    variables: dict[str, pl.Series] = {}
    taken = []
    for names in filter(None, [*([name] for name in measured if name not in exam), exam]):
        first = sets.select("row", "time", *names).filter(pl.any_horizontal(pl.col(names).is_not_null()))
        first = first.filter(pl.col("row").is_first_distinct())
        order = placed(first["row"], records.count)
        variables |= {name: first[name].gather(order) for name in names}
        taken.append(first["time"].gather(order).alias(names[0]))
    span = pl.max_horizontal(taken) - pl.min_horizontal(taken)
    return variables | {"vitals_apart": pl.select(span > 60 * MINUTES_APART).to_series()}


def _vital(cell: str) -> str | None:
    """`5 - Localizing pain` is 5."""
    return None if _is_missing(cell) else re.sub(r"^(\d) ?- ?[^\W\d].*", r"\1", cell.strip())
