"""An engine's columns against the same cells in memory."""

import math
from decimal import Decimal

import polars as pl
import pytest

from prehospital.readers import Reading, Registry
from prehospital.readers.engines.queries import fetched
from prehospital.readers.engines.table import EngineTable
from prehospital.variables import VARIABLES


@pytest.mark.parametrize(
    "columns",
    [
        {"site": [12345678.0, 1.5, math.nan, 999.0, 7.0]},
        {"site": [Decimal("1.0"), Decimal("2.5"), Decimal("999.0"), None]},
        {"site": ["A", "A\u00a0", "\u3000A", "999.000", "n/a"], "sex": ["M", "Male\u2003", "\u3000f", "F", "x"]},
    ],
)
def test_sites_and_padded_words_are_read_as_in_memory(engine, columns):
    table, reading, variables = pl.DataFrame(columns), Reading(missing=[999]), [VARIABLES[name] for name in columns]
    found = fetched(EngineTable(engine.frame(table), reading).patients(variables).select(*columns))
    assert found.rows() == Registry(table, reading).patients(variables).select(*columns).rows()
