"""A delimited file's separator and header, from its first rows."""

import re
from collections import Counter
from itertools import islice

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.readers import limits
from prehospital.readers.delimited.header import find_header
from prehospital.readers.delimited.rows import Header, is_blank, split_rows
from prehospital.readers.delimited.text import Text

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 200


def take_header(text: Text) -> Header:
    """The text is left at the first row under it."""
    header = _likeliest(text)
    if repeated := [name for name, count in Counter(header.names).items() if count > 1 and name.strip()]:
        raise text.fault(
            header.line,
            f"the header has {', '.join(map(repr, repeated))} more than once. Give each column its own name.",
        )
    if header.titles:
        shown = ", ".join(repr(title[:80]) for title in header.titles[:5])
        more = f" and {len(header.titles) - 5} more" if len(header.titles) > 5 else ""
        notify(f"{text.file}: the header is on line {header.line}. Skipped above it: {shown}{more}.")
    text.skip_to(header.line + 1 + sum(len(re.findall(r"\r\n?|\n", name)) for name in header.names))
    return header


def _likeliest(text: Text) -> Header:
    declared = re.fullmatch(r'"?sep=([^\w"])"?[,;\t|]*\s*', next(text.lines(), ""), re.IGNORECASE)
    separators = declared[1] if declared and declared[1].isascii() else _SEPARATORS
    headers: list[Header] = []
    fault = InputError(f"{text.file} is empty. It needs a header line, then a line for each patient.")
    for separator in separators:
        sample: dict[int, list[str]] = {}
        try:
            filled = (row for row in split_rows(text, separator, 2 if declared else 1) if not is_blank(row[1]))
            sample.update(islice(filled, _SAMPLE_ROWS))
        except InputError as error:  # perhaps only the wrong separator; if not, the full read meets it again
            fault = error
        if not sample:
            continue
        rows = list(sample.values())
        limits.require_width(text.file, min(map(len, rows[-3:])))
        index = find_header(rows)
        titles = [separator.join(row).strip(separator) for row in rows[:index]]
        fit = sum(len(row) == len(rows[index]) for row in rows[index:]) / len(rows[index:])
        headers.append(Header(text.file, list(sample)[index], rows[index], separator, titles, fit))
    best = max(headers, key=_plausibility, default=None)
    # One column needs every separator's consent: under another, the header may be blank or misquoted.
    if best is None or (len(best.names) == 1 and len(headers) < len(separators)):
        raise fault
    return best


def _plausibility(header: Header) -> tuple[float, ...]:
    if len(header.names) == 1:
        return 0, header.fit <= 0.5  # if a separator splits most rows, the header is at fault
    # Decimal commas can cut a row into one piece more than its real separator does.
    return 1, header.fit, -header.line, len(header.names) - 1.5 * (header.separator == ",")
