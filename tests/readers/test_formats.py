"""Any format, and any usual way of typing, gives the clean table's result or names what is in doubt."""

import bz2
import datetime
import gzip
import io
import lzma
import sys
import zipfile

import polars as pl
import pyarrow
import pyreadstat
import pytest
import xlsxwriter
import xlwt

from prehospital import InputError, inspect, read, score
from prehospital.readers import limits

TABLE = pl.DataFrame({"id": ["00123", "2"], "age": [80.0, 49.9], "sbp": [89.5, None], "gcs": [15.0, 3.0]})
CSV = TABLE.write_csv().encode()


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("runs.csv", CSV)


def as_xls(path):
    sheet = (book := xlwt.Workbook()).add_sheet("Runs")
    for row, cells in enumerate([TABLE.columns, *TABLE.rows()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(path)


WRITERS = {
    "csv.gz": lambda path: path.write_bytes(gzip.compress(CSV)),
    "csv.bz2": lambda path: path.write_bytes(bz2.compress(CSV)),
    "csv.xz": lambda path: path.write_bytes(lzma.compress(CSV)),
    "csv.zst": lambda path: path.write_bytes(pyarrow.compress(CSV, "zstd", asbytes=True)),
    "zip": zipped,
    "XLSX": TABLE.write_excel,
    "xls": as_xls,
    "ods": lambda path: TABLE.to_pandas().to_excel(path, index=False),
    "zsav": lambda path: pyreadstat.write_sav(TABLE, path, compress=True),
    "por": lambda path: pyreadstat.write_por(TABLE, path),
    "parquet": TABLE.write_parquet,
    "jsonl": TABLE.write_ndjson,
    "dta": lambda path: pyreadstat.write_dta(TABLE, path),
    "sav": lambda path: pyreadstat.write_sav(TABLE, path),
    "xpt": lambda path: pyreadstat.write_xport(TABLE, path),
    "sas7bdat": lambda path: pyreadstat.write_sas7bdat(TABLE, path),
}


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_gives_the_same_scores_and_is_refused_if_cut_short(tmp_path, ending):
    WRITERS[ending](path := tmp_path / f"runs.{ending}")
    wanted = ["id", "gap", "gap_min", "gap_max", "gap_flags"]
    assert score(path, "gap").rename(str.lower).select(wanted).equals(score(TABLE, "gap").select(wanted))
    path.write_bytes(path.read_bytes()[: -{"dta": 120, "xls": 3900, "por": 90}.get(ending, 9)])
    with pytest.raises(InputError, match=r"runs\."):
        read(path)


@pytest.mark.parametrize("version", [5, 8])
def test_a_sas_transport_file_cut_between_its_cards_is_refused(tmp_path, version):
    pyreadstat.write_xport(pl.concat([TABLE] * 20), path := tmp_path / "runs.xpt", file_format_version=version)
    assert read(path).height == 40
    path.write_bytes(path.read_bytes()[:-160])
    with pytest.raises(InputError, match="ends inside a record"):
        read(path)


def test_standard_input(cli, write, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV)))
    assert cli("score - -m gap").out == cli("score -m gap", write(CSV.decode())).out != ""


def test_a_workbook_with_a_title_dates_times_and_two_sheets(tmp_path, capsys):
    with xlsxwriter.Workbook(path := tmp_path / "runs.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("Codes").write_column("A1", ["age", "sbp"])
        sheet = book.add_worksheet("2020")
        sheet.write("B1", "Registry")
        sheet.write_row("B3", ["date", "BP", "Response time"])
        sheet.write_row("B4", [datetime.date(2020, 4, 3), "120/80"])
        sheet.write("D4", datetime.time(0, 7, 30), book.add_format({"num_format": "hh:mm:ss"}))
    assert read(path).rows() == [(120, 7.5, datetime.date(2020, 4, 3))]
    assert "read '2020'" in capsys.readouterr().err


def test_two_sheets_of_patients_need_a_choice(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "runs.xlsx") as book:
        TABLE.write_excel(book, "2020")
        TABLE.head(1).write_excel(book, "2021")
    with pytest.raises(InputError, match=r"'2020', '2021'.*--sheet"):
        read(path)
    assert read(path, sheet="2021").height == 1


def test_a_table_with_no_known_variable_is_refused_and_can_be_inspected(write):
    with pytest.raises(InputError, match="no known variable"):
        read(file := write("a,b\n1,2\n"))
    assert inspect(file).other_headers == ["a", "b"]


def test_value_labels_explain_codes_but_a_measure_keeps_its_numbers(tmp_path):
    labels = {"sex": {1: "Female", 2: "Male"}, "gcs_motor": {6: "Obeys"}, "pulse": {99: "Unknown"}}
    table = pl.DataFrame({"sex": [2.0], "gcs_motor": [6.0], "pulse": [99.0]})
    pyreadstat.write_sav(table, tmp_path / "runs.sav", variable_value_labels=labels)
    assert read(tmp_path / "runs.sav").select(table.columns).row(0) == ("male", 6, None)


def test_json_lines_may_nest_and_mix_types(write):
    file = write('{"age": 40, "v": {"bp": "120/80"}}\n\n{"v": {"bp": 90}, "died": true}\n', "runs.jsonl")
    assert read(file, columns={"sbp": "v.bp"}).rows() == [(40, 120, None), (None, 90, True)]


def test_several_tables_must_have_the_same_headers(write, tmp_path):
    first, second = write("age,sbp\n40,120\n", "2020.csv"), write("sbp;age\n90;50\n", "2021.csv")
    assert read([first, second]).rows() == read(tmp_path).rows() == [(40, 120), (50, 90)]
    with pytest.raises(InputError, match="given twice"):
        read([first, tmp_path])
    with pytest.raises(InputError, match="only one has the column 'sbp'"):
        read([first, write("age\n40\n", "2022.csv")])


def test_a_units_row_is_no_patient_and_its_units_count(write):
    file = write("id,age,sbp,spo2,gcs\n,(months),kPa,%,3-15\n1,18,16,95,15\n")
    assert read(file).select("age", "spo2", "gcs").rows() == [(1.5, 95, 15)]
    assert "sbp" not in read(file)
    assert read(write("age,spo2\nUNK,95%\n")).height == 1


def test_a_rule_under_the_header_is_no_patient(write):
    assert read(write("id,age,sbp\n--,---,---\n1,40,120\n")).rows() == [(40, 120)]
    assert read(write("age,sbp\n-,--\n40,120\n")).rows() == [(None, None), (40, 120)]


def test_open_ended_ages_are_flagged_and_only_safe_ones_are_read():
    scored = score(pl.DataFrame({"age": ["90+", ">89", "≥ 90", "<1", "65+", "70"], "sbp": 120, "gcs": 15}), "gap")
    assert read(scored)["age"].to_list() == [90, 90, 90, 0, None, 70]
    assert scored["gap_flags"].str.contains("only as a limit").to_list() == [True] * 4 + [False] * 2


def test_response_times_on_a_clock():
    assert read(pl.DataFrame({"response_time": ["00:07:30", "1:00:00", "07:30"]})).rows() == [(7.5,), (60,), (None,)]
    assert read(pl.DataFrame({"response_time": [datetime.timedelta(seconds=90)]})).item() == 1.5


@pytest.mark.parametrize(
    ("cells", "decimal", "seconds"),
    [
        (["1,200", "90.0"], None, 1200),
        (["1.200", "90,0"], None, 1200),
        (["1,200.0", "90"], None, 1200),
        (["1 200", "90"], None, 1200),
        (["1'200", "90"], None, 1200),
        (["1,200", "90"], "point", 1200),
        (["1.200", "90"], "comma", 1200),
        (["1,200", "90,0"], None, 1.2),
    ],
)
def test_thousands_separators(cells, decimal, seconds):
    found = read(pl.DataFrame({"Response time (s)": cells}), decimal=decimal)
    assert found["response_time"].to_list() == [seconds / 60, 1.5]


@pytest.mark.parametrize("cell", ["1,020", "1.020"])
def test_a_separator_that_could_be_either_stops(cell):
    with pytest.raises(InputError, match=rf"'{cell}'.*--decimal"):
        read(pl.DataFrame({"age": [cell, "90"], "age units": "months"}))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("wide.csv", ",".join(map(str, range(20_001))).encode(), "20,000 columns"),
        ("line.csv", b"a" * 10_000_001, "characters in a line"),
        ("packed.csv.gz", gzip.compress(b"1,2\n" * 500_000), "bytes unpacked"),
        ("deep.jsonl", b'{"a":' * 20 + b"1" + b"}" * 20, "line 1.*levels of nesting"),
        ("a/" * 9 + "runs.csv", CSV, "folders within folders"),
    ],
    ids=lambda value: value[-12:] if isinstance(value, str) else "",
)
def test_limits(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 1000)
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_ktas_reads_but_for_its_own_codes(shared_data):
    found = read(shared_data / "ktas.csv")
    assert (found.height, "sex" in found) == (1267, False)
    assert found.select("age", "sbp", "pulse", "resp_rate", "spo2").head(2).rows() == [
        (71, 160, 84, 18, 100),
        (56, 137, 60, 20, None),
    ]
