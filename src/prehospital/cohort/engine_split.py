"""A random split and a sample of patients in an engine, the same however their rows are ordered or partitioned.

Each patient gets a pseudo-random draw from the seed and their own values. Patients who are alike in every value are
numbered first, so each has a draw of their own; which of them has which cannot matter. It is all arithmetic on
whole numbers, so Spark and DuckDB agree.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import add

import narwhals as nw
import numpy as np

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.engine import COUNT, EngineCohort, as_patients, take_census
from prehospital.cohort.engine_rows import EngineRows
from prehospital.cohort.splits import require_both_sets
from prehospital.models import Model
from prehospital.models.table import number_of
from prehospital.readers.engines.queries import fetched
from prehospital.variables import Variable
from prehospital.variables.steps import LazyFrame

_PRIME = 2**31 - 1
"""A product of two numbers below it fits in 64 bits, and the fifth power shuffles them."""
_TEST, _ORDER = ":test", ":order"


@contextmanager
def split_in_engine(
    cohort: EngineCohort, share: float, seed: int, most_sampled: int, models: Sequence[Model]
) -> Iterator[tuple[EngineCohort, dict[str, EngineCohort]]]:
    """All the patients, and the `train` and `test` sets, each with its part of one sample. `models` score them."""
    variables, outcome = cohort.variables, cohort.outcome
    with EngineRows(_with_draws(cohort.frame, variables, share, seed)).kept(models) as rows:
        census = take_census(rows.frame, variables, outcome, [_TEST])
        cohort.require_all(counted := Cohort.of(census, variables, outcome, census[COUNT].to_numpy()))
        sample = _sample(rows.frame, cohort, most_sampled)

        def part(test: bool) -> EngineCohort:
            cells, drawn = (both.take(both.patients[_TEST].to_numpy() == test) for both in (counted, sample))
            return EngineCohort(rows, cells, drawn, where=nw.col(_TEST) == test)

        sets = {"train": part(test=False), "test": part(test=True)}
        require_both_sets({name: len(patients.sample) for name, patients in sets.items()}, "random", len(sample))
        yield EngineCohort(rows, counted, sample), sets


def _sample(frame: LazyFrame, cohort: EngineCohort, most: int) -> Cohort:
    """The patients who come first in the drawn order. Only those who could are sorted.

    On DuckDB, `sort` would follow the connection's `default_order`.
    """
    could = nw.col(_ORDER) <= int(_PRIME * min(1, (1.05 * most + 200) / cohort.size))
    order = [_ORDER, *cohort.frame.columns, _TEST]
    first = fetched(frame.filter(could).select(order).top_k(most, by=order, reverse=True)).sort(order)
    return Cohort.of(as_patients(first, cohort.variables.values()), cohort.variables, cohort.outcome)


def _with_draws(frame: LazyFrame, variables: Mapping[str, Variable], share: float, seed: int) -> LazyFrame:
    measures = [variable for _, variable in sorted(variables.items()) if variable.is_measure]
    start, step, reorder, *factors = np.random.default_rng(seed).integers(2**20, _PRIME, 3 + len(measures)).tolist()
    record = reduce(
        add, (_code(variable) * factor % _PRIME for variable, factor in zip(measures, factors, strict=True))
    )
    copy = nw.col(":record").cum_count().over(":record", order_by=frame.columns).cast(nw.Int64)
    first, square, draw = nw.col(":first"), nw.col(":square"), nw.col(":draw")
    return (
        frame.with_columns(record.alias(":record"))
        .with_columns(copy.alias(":copy"))
        .with_columns(((nw.col(":copy") * step + nw.col(":record") + start) % _PRIME).alias(":first"))
        .with_columns((first * first % _PRIME).alias(":square"))
        .with_columns((square * square % _PRIME * first % _PRIME).alias(":draw"))
        .select(*frame.columns, (draw < int(share * _PRIME)).alias(_TEST), (draw * reorder % _PRIME).alias(_ORDER))
    )


def _code(variable: Variable) -> nw.Expr:
    """A whole number from 0 to under the prime. Values that share one are told apart when the copies are numbered."""
    thousandths = (number_of(variable).fill_null(-0.5).clip(-1e9, 1e9) * 1000).floor().cast(nw.Int64)
    return (thousandths + 2**41) % _PRIME
