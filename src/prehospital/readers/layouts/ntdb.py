"""The National Trauma Data Bank, 2007 to 2016: a folder of tables for each year, joined on INC_KEY."""

from itertools import chain

import polars as pl

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.readers.layouts import trauma
from prehospital.readers.layouts.codebook import age_with_unit, code_file, codes, died
from prehospital.readers.layouts.tables import KEY, Keys, Part, Release, Table, assemble
from prehospital.readers.threads import side_by_side

PLACE = "VSTYPE"
_KEY = "INC_KEY"
_ECODE = ("ICD10_PRIMARY_ECODE", "ICD10_ECODE", "ECODE")


def read(release: Release) -> Part:
    if absent := [name.upper() for name in ("demo", "vitals") if name not in release]:
        raise InputError(
            f"{release.folder}: there is no {absent[0]} table (RDS_{absent[0]}.csv or PUF_{absent[0]}.csv) of the NTDB,"
            " and no PUF_TRAUMA.csv. Give the year's whole folder."
        )
    demo, measured, ed, discharge = side_by_side(
        lambda: release.table("demo", texts=[_KEY, "FAC_KEY"], labels=["AGE", "AGEU", "GENDER"]),
        lambda: _table(release, "vitals", [PLACE]),
        lambda: _table(release, "ed", ["EDDISP", "FAC_KEY", trauma.YEAR_COLUMN]),
        lambda: _table(release, "discharge", ["HOSPDISP"]),
    )
    keys = Keys(demo, _KEY)
    stay, patient, vitals, mechanism = side_by_side(
        lambda: _stay(release, keys, ed, discharge),
        lambda: _patient(demo),
        lambda: _vitals(measured, keys),
        lambda: _mechanism(release, keys),
    )
    variables = {KEY: keys.typed, **stay, **patient, **vitals, **mechanism}
    return assemble(str(release.folder), "NTDB", variables, trauma.without_missing_codes(demo.among(release.asked)))


def is_from(vitals: Table, place: str) -> pl.Series:
    """Which rows were taken by `EMS`, or in the `ED`."""
    return codes("ntdb", "place").decode(vitals[PLACE]) == place


def _patient(demo: Table) -> dict[str, pl.Series]:
    return {
        "age": age_with_unit(trauma.age(demo["AGE"]), codes("ntdb", "age_unit").decode(demo.first("AGEU"))),
        "sex": codes("ntdb", "sex").decode(demo.first("GENDER")),
        **({"site": demo["FAC_KEY"]} if "FAC_KEY" in demo else {}),
    }


def _stay(release: Release, keys: Keys, ed: Table, discharge: Table) -> dict[str, pl.Series]:
    """The variables of the ED and DISCHARGE tables, and any of their columns that the user names."""
    columns = code_file("ntdb")["columns"]
    ed, discharge = (
        keys.aligned(t) if t.cells.width else Table(t.name, keys.typed.to_frame(_KEY)) for t in (ed, discharge)
    )
    variables = {
        **trauma.without_missing_codes(discharge.among(release.asked) | ed.among(release.asked)),
        **trauma.measures(ed, columns["ed"]),
        **trauma.measures(discharge, columns["discharge"]),
        **trauma.admission_date(ed, release, range(2007, 2017)),
    }
    if "FAC_KEY" in ed:
        variables["site"] = ed["FAC_KEY"]
    if "ed" in release:
        variables["ed_disposition"] = codes("ntdb", "ed_disposition").decode(ed["EDDISP"])
    if "ed" in release and "discharge" in release:  # either alone would miss deaths
        variables["died"] = died(variables["ed_disposition"], codes("ntdb", "died").decode(discharge["HOSPDISP"]))
    return variables


def _table(release: Release, name: str, labels: list[str]) -> Table:
    """One that is absent has no columns."""
    if name in release:
        return release.table(name, labels=labels, numbers=chain([_KEY], *code_file("ntdb")["columns"][name].values()))
    notify(f"{release.folder} has no {name.upper()} table, so deaths are not known.")
    return Table(name, pl.DataFrame())


def _vitals(vitals: Table, keys: Keys) -> dict[str, pl.Series]:
    columns = code_file("ntdb")["columns"]["vitals"]
    places, rows = codes("ntdb", "place").decode(vitals[PLACE]), keys.rows_of(vitals)
    if (odd := (~places.is_in(["EMS", "ED"])).fill_null(True).arg_true()).len():
        raise InputError(
            f"{vitals.name}: VSTYPE is neither EMS nor ED in {len(odd):,} row(s), first in row {odd[0] + 1:,}."
        )
    numbers = trauma.measures(vitals, columns)
    applies = (vitals.first("SBP").cast(pl.Float64, strict=False) != trauma.NOT_APPLICABLE).fill_null(True)
    cells = Table(vitals.name, pl.DataFrame({"applies": applies, **numbers}))
    field, ed = (
        keys.aligned(cells, pl.select(pl.when(places == place).then(rows)).to_series()) for place in ("EMS", "ED")
    )
    field_vitals = {name: field[name] for name in numbers}
    return {
        **field_vitals,
        "ems_attended": trauma.ems_attended(field_vitals, ~field["applies"].fill_null(False)),
        **{f"ed_{name}": ed[name] for name in numbers},
    }


def _mechanism(release: Release, keys: Keys) -> dict[str, pl.Series]:
    """The years around 2015 code some patients in ICD-9 and others in ICD-10."""
    found = []
    for name in ("ecode", "icd10_ecode"):
        if name in release and f"{name}des" not in release:
            notify(f"{release.folder} has no {name.upper()}DES table, so its {name.upper()} table is not used.")
        elif name in release:
            patients = release.table(name, labels=_ECODE, numbers=[_KEY])
            listed = release.table(f"{name}des", [*_ECODE, "INJTYPE"])
            patients = keys.aligned(patients, keys.rows_of(patients))
            ecodes, known = (table[next((h for h in _ECODE if h in table), "ECODE")] for table in (patients, listed))
            found.append(trauma.mechanism(ecodes, known, listed["INJTYPE"], codes("ntdb", "mechanism")))
    return {"mechanism": pl.select(pl.coalesce(found)).to_series()} if found else {}
