"""One file becomes a table, through the library for its format."""

import io
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import polars as pl

from prehospital.errors import InputError, suggest
from prehospital.notices import notify
from prehospital.readers import limits
from prehospital.readers.cells import as_text
from prehospital.readers.delimited import Enough, Keep, read_delimited
from prehospital.readers.encoding import utf8_pieces
from prehospital.readers.files import File
from prehospital.readers.mapping import number_in
from prehospital.readers.settings import Reading
from prehospital.variables.variable import BLANKS, fold

_BATCH_CELLS = 8_000_000
_STATISTICAL = {".sas7bdat": "sas7bdat", ".xpt": "xport", ".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por"}


def is_table(file: File) -> bool:
    """Whether a file found in a folder has the name of a table."""
    return file.plain_name.suffix in (".csv", ".tsv", *_READERS)


def read_batches(
    file: File, reading: Reading, keep: Keep | None = None, enough: Enough | None = None
) -> Iterator[pl.DataFrame]:
    """The file's columns, or those whose headers `keep` accepts, in one batch of rows or more."""
    if is_delimited(file):
        yield from read_delimited(file, reading.encoding, keep, enough)
        return
    for table in _READERS[file.plain_name.suffix](file, reading):
        limits.require_width(file, table.width)
        yield table if keep is None else table[:, [bool(keep(header)) for header in table.columns]]


def is_delimited(file: File) -> bool:
    """Any unknown ending means delimited text."""
    return file.plain_name.suffix not in _READERS


@contextmanager
def _opened_as(kind: str, file: File, *errors: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if not (isinstance(error, errors) or type(error).__name__ == "PanicException"):  # from Rust, and not importable
            raise
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{file} cannot be read as {kind}: {cause}. If it was cut short, copy it again.") from None


def _parquet(file: File, reading: Reading) -> Iterator[pl.DataFrame]:
    with _opened_as("Parquet", file, pl.exceptions.PolarsError):
        table = pl.scan_parquet(file.content() if file.is_packed else file.path.absolute(), glob=False)
        rows = _BATCH_CELLS // max(table.collect_schema().len(), 1)
        for start in range(0, table.select(pl.len()).collect().item() or 1, rows):
            yield table.slice(start, rows).collect()


def _workbook(file: File, reading: Reading) -> Iterator[pl.DataFrame]:
    """A sheet is read as the CSV that it would be saved as, so that titles and totals are treated alike."""
    import fastexcel

    content = file.content()
    with _opened_as("a workbook", file, fastexcel.FastExcelError, zipfile.BadZipFile):
        if file.plain_name.suffix != ".xls":
            size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
            limits.require_unpacked(file, size, limits.most_unpacked(len(content)))
        book = fastexcel.read_excel(content)
        if reading.sheet and reading.sheet not in book.sheet_names:
            raise InputError(f"{file} has no sheet '{reading.sheet}'. {suggest(reading.sheet, book.sheet_names)}")
        sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names)
        wanted = (s for s in sheets if (s.name == reading.sheet if reading.sheet else s.visible == "visible"))
        filled = {sheet.name: sheet.to_polars() for sheet in wanted if sheet.height}
    cells = _sheet_of_patients(filled, file).write_csv(include_header=False) if filled else ""
    return read_delimited(File(file.path, io.BytesIO(cells.encode())))


def _sheet_of_patients(sheets: Mapping[str, pl.DataFrame], file: File) -> pl.DataFrame:
    """The only sheet, or the only one with a row that names several measures, as notes and code lists do not."""

    def has_header(sheet: pl.DataFrame) -> bool:
        return any(len({number_in(cell) for cell in row if cell} - {None}) > 1 for row in sheet.head(20).rows())

    if len(sheets) == 1:
        return next(iter(sheets.values()))
    listed = ", ".join(map(repr, sheets))
    if len(fitting := [name for name, sheet in sheets.items() if has_header(sheet)]) != 1:
        raise InputError(f"{file} has the sheets {listed}. Choose one with --sheet, or sheet under [data].")
    notify(f"{file}: of the sheets {listed}, read '{fitting[0]}'. Choose another with --sheet.")
    return sheets[fitting[0]]


def _statistical(file: File, reading: Reading) -> Iterator[pl.DataFrame]:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{_STATISTICAL[file.plain_name.suffix]}")
    options = {"encoding": reading.encoding} if reading.encoding else {}
    errors = pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError
    with _opened_as("a SAS, Stata or SPSS file", file, *errors):
        source = io.BytesIO(file.content()) if file.is_packed else file.path
        table, about = read(source, output_format="polars", **options)
    if file.plain_name.suffix == ".xpt" and _is_cut_short(file.content(), sum(about.variable_storage_width.values())):
        raise InputError(f"{file} ends inside a record, after row {table.height:,}. Copy it again.")
    labelled = [_labelled(table[header], labels) for header, labels in about.variable_value_labels.items()]
    yield pl.DataFrame(table.with_columns(labelled))


def _is_cut_short(transport: bytes, row_bytes: int) -> bool:
    """A SAS transport file states no row count. It is whole 80-byte cards, with only spaces after its last row."""
    rows = len(transport) - transport.find(b"HEADER RECORD*******OBS") - 80
    return bool(len(transport) % 80 or transport[len(transport) - rows % row_bytes :].strip(b" "))


def _labelled(column: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    """Labels stand for their codes. A measure, such as a GCS part, keeps its numbers unless they mean "unknown"."""
    if number_in(column.name):
        labels = {code: label for code, label in labels.items() if fold(label) in BLANKS}
    return as_text(column).replace({str(code).removesuffix(".0"): label for code, label in labels.items()})


def _json_lines(file: File, reading: Reading) -> Iterator[pl.DataFrame]:
    """Values stay as they were written, and `{"vitals": {"sbp": 90}}` gives the column `vitals.sbp`."""
    lines = enumerate((line for piece in utf8_pieces(file, reading.encoding) for line in piece.splitlines()), 1)
    records = (_json_record(line, f"{file}, line {number}") for number, line in lines if line.strip())
    batches = []
    headers: dict[str, type[pl.String]] = {}
    while batch := list(islice(records, 20_000)):
        headers |= {header: pl.String for record in batch for header in record}
        limits.require_width(file, len(headers))
        batches.append(pl.DataFrame(batch, headers))
    if not batches:
        raise InputError(f"{file} is empty. It needs a line for each patient.")
    yield pl.concat(batches, how="diagonal")


def _json_record(line: bytes, place: str) -> dict[str, str | None]:
    try:
        record = json.loads(line, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, tuple):
        raise InputError(
            f"{place}: not one whole JSON object. Give one a line, not an array. If it was cut short, export again."
        )
    cells = list(_json_cells(record, (), place))
    if len(flat := dict(cells)) < len(cells):
        raise InputError(f"{place}: a key appears twice. Give each its own name.")
    return flat


def _json_cells(value: Any, keys: tuple[str, ...], place: str) -> Iterator[tuple[str, str | None]]:
    if isinstance(value, tuple | list):
        limits.require(place, len(keys) + 1, limits.JSON_DEPTH, "levels of nesting", "Flatten the records.")
        for key, inner in value if isinstance(value, tuple) else enumerate(value, 1):
            yield from _json_cells(inner, (*keys, str(key)), place)
    else:
        yield ".".join(keys), json.dumps(value) if isinstance(value, bool) else value


_READERS: dict[str, Callable[[File, Reading], Iterator[pl.DataFrame]]] = {
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _workbook),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    **dict.fromkeys(_STATISTICAL, _statistical),
}
