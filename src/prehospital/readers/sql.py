"""SQL in a study file, made safe from comparisons that could never be true."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import polars as pl

from prehospital.errors import InputError
from prehospital.variables import Variable

_TEXT = r"'(?:[^']|'')*'"


def named_columns(sql: str) -> list[str]:
    with _explaining(sql):
        return list(dict.fromkeys(pl.sql_expr(sql).meta.root_names()))


def is_compared_with_text(name: str, sql: str) -> bool:
    return bool(re.search(_name(name) + r"\s*(?:=|<>|!=|(?:NOT\s+)?(?:IN\s*\(|I?LIKE))\s*'", sql, re.IGNORECASE))


def run_sql(sql: str, columns: pl.DataFrame, variables: Mapping[str, Variable]) -> pl.Series:
    rewritten = sql
    for name, variable in variables.items():
        if variable.kind == "levels":
            rewritten = _with_known_levels(rewritten, name, variable)
        elif variable.kind == "date":
            rewritten = _with_dates(rewritten, name)
    with _explaining(sql):
        texts = columns.with_columns(pl.selectors.enum().cast(pl.String))
        return texts.with_columns(pl.sql_expr(rewritten).alias(":result"))[":result"]


def _with_known_levels(sql: str, name: str, variable: Variable) -> str:
    """`sex = 'F'` means female, and `rhythm = 'shockable'` takes in VF and VT. Any other word is an error."""

    def rewrite(comparison: re.Match[str]) -> str:
        levels = []
        for quoted in re.findall(_TEXT, comparison["texts"]):
            try:
                level = variable.parse(quoted[1:-1].replace("''", "'"))
            except ValueError:
                level = None
            if not isinstance(level, str):
                raise InputError(f"In SQL, {name} is never {quoted}. It is {variable.expected}, or else IS NULL.")
            levels += [level, *variable.refine(level)]
        negated = comparison["how"].upper().startswith(("<", "!", "NOT"))
        listed = ", ".join("'" + level.replace("'", "''") + "'" for level in levels)
        return f'"{name}" {"NOT " * negated}IN ({listed})'

    texts = rf"{_TEXT}|\(\s*{_TEXT}(?:\s*,\s*{_TEXT})*\s*\)"
    pattern = _name(name) + rf"\s*(?P<how>=|<>|!=|(?:NOT\s+)?IN)\s*(?P<texts>{texts})"
    return re.sub(pattern, rewrite, sql, flags=re.IGNORECASE)


def _with_dates(sql: str, name: str) -> str:
    if re.search(_name(name) + r"\s*(?:[<>=!]+|BETWEEN)\s*\d", sql, re.IGNORECASE):
        raise InputError(f"In SQL, compare {name} with a quoted date, as in {name} < '2016-01-01'.")
    return re.sub(r"(?:\bDATE\s+)?('\d{4}-\d\d-\d\d')", r"DATE \1", sql, flags=re.IGNORECASE)


def _name(name: str) -> str:
    return rf"(?<![\w'])\"?{re.escape(name)}\"?(?!\w)"


@contextmanager
def _explaining(sql: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise InputError(f'The SQL expression "{sql}" failed: {str(error).splitlines()[0]}') from None
