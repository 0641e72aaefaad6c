"""The Trauma Quality Programs' participant use file, from 2017: one wide table."""

from itertools import chain

import polars as pl

from prehospital.notices import notify
from prehospital.readers.files import File
from prehospital.readers.layouts import trauma
from prehospital.readers.layouts.codebook import code_file, codes, died
from prehospital.readers.layouts.tables import KEY, Keys, Part, Release, Table, assemble

_KEY = "inc_key"
_ED, _HOSPITAL, _ECODE = "EDDISCHARGEDISPOSITION", "HOSPDISCHARGEDISPOSITION", "PRIMARYECODEICD10"


def fits(table: Table) -> bool:
    """Even a few of its columns must be recognised, or the department's SBP would pass for the field's."""
    if _KEY in table:
        return any(header in table for header in ("AGEYEARS", "EMSSBP", "TOTALGCS", _ED, _HOSPITAL))
    return "AGEYEARS" in table and _ED in table and _HOSPITAL in table


def read(release: Release) -> Part:
    for beside in release.files["trauma"].path.parent.glob("*.*"):  # even if only the main file was named
        if beside.name.lower() == "puf_ecode_lookup.csv":
            release.files.setdefault("ecode_lookup", File(beside))
    measures = [headers for group in code_file("tqp")["columns"].values() for headers in group.values()]
    coded = [_KEY, "AGEYEARS", "SEX", "EMSSBP_BIU", "TRAUMATYPE", _ED, _HOSPITAL, _ECODE, trauma.YEAR_COLUMN]
    return decode(release.table("trauma", chain(coded, *measures)), release)


def decode(table: Table, release: Release) -> Part:
    columns = code_file("tqp")["columns"]
    variables = {KEY: Keys(table, _KEY).typed if _KEY in table else table.row_numbers}
    variables["age"] = trauma.age(table["AGEYEARS"])
    if "SEX" in table:
        variables["sex"] = codes("tqp", "sex").decode(table["SEX"])
    if field_vitals := trauma.measures(table, columns["field"]):
        not_applicable = table.first("EMSSBP_BIU").cast(pl.Float64, strict=False) == 1
        variables |= field_vitals | {"ems_attended": trauma.ems_attended(field_vitals, not_applicable)}
    else:
        notify(
            f"{table.name} has no field vitals. The emergency department's are read only if you ask, as in"
            " --column sbp=ed_sbp."
        )
    variables |= _mechanism(table, release) | trauma.measures(table, columns["hospital"])
    variables |= trauma.admission_date(table, release, range(2017, 2100))
    if _ED in table:
        variables["ed_disposition"] = codes("tqp", "ed_disposition").decode(table[_ED])
    if _ED in table and _HOSPITAL in table:  # either alone would miss deaths
        variables["died"] = died(variables["ed_disposition"], codes("tqp", "died").decode(table[_HOSPITAL]))
    # The department's vitals go only by their `ed_` names: a column called SBP would be taken for the field's.
    in_ed = table.among(chain(*columns["hospital"].values())).keys() - set(release.reading.columns.values())
    others = {header: cells for header, cells in table.among(release.asked).items() if header not in in_ed}
    return assemble(table.name, "TQP participant use file", variables, trauma.without_missing_codes(others))


def _mechanism(table: Table, release: Release) -> dict[str, pl.Series]:
    types = codes("tqp", "mechanism")
    if "TRAUMATYPE" in table:
        return {"mechanism": types.decode(table["TRAUMATYPE"])}
    if "ecode_lookup" in release and _ECODE in table:
        listed = release.table("ecode_lookup", ["ECODE", "TRAUMATYPE"])
        return {"mechanism": trauma.mechanism(table[_ECODE], listed["ECODE"], listed["TRAUMATYPE"], types)}
    notify(f"{table.name}: the mechanism is not known. Give the year's folder, with PUF_ECODE_LOOKUP.csv in it.")
    return {}
