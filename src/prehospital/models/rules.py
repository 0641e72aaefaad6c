"""When a model flags a patient, and what it then withholds."""

from collections.abc import Iterator, Sequence

from prehospital.models.format import Model
from prehospital.models.plan import Rule, Withheld
from prehospital.models.terms import Banded, Linear, matches, plain
from prehospital.variables import Value, Variable


def rules_of(model: Model) -> tuple[Rule, ...]:
    return (*_population_rules(model), *(_network_rules if model.network else _input_rules)(model))


def unlisted_levels(model: Model, variable: Variable) -> set[str]:
    terms = [term for term in model.terms if isinstance(term, Banded) and term.input == variable.name]
    return {finer for term in terms for level in term.unlisted for finer in variable.refine(level)}


def _population_rules(model: Model) -> Iterator[Rule]:
    population = model.population
    if youngest := population.min_age:
        yield Rule("age", f"age under {plain(youngest)}: not scored", "everything", span=(0, youngest))
        yield Rule("age", f"age unknown: assumes {plain(youngest)} or over", "group")
    if population.setting == "trauma":
        yield Rule("injured", "not injured", "trust", levels=(False,))
    if population.setting == "arrest":
        yield Rule("arrest", "no cardiac arrest: not scored", "everything", levels=(False,))
    for departure in population.departures:
        variable = model.variables[departure.input]
        if variable.kind == "number":
            yield Rule(variable.name, departure.flag, "trust", span=departure.span)
        else:
            inside = [c for c in variable.choices if all(departure.holds(f, variable) for f in variable.refine(c))]
            yield Rule(variable.name, departure.flag, "trust", levels=_as_values(variable, inside))


def _input_rules(model: Model) -> Iterator[Rule]:
    for name in model.input_names:
        variable = model.variables[name]
        if name not in model.needs:
            yield Rule(name, f"{name} scored as not measured")
        else:
            yield Rule(name, f"{name} missing", "value")
        unlisted = unlisted_levels(model, variable)
        for level in variable.choices:
            finer = variable.refine(level)
            if unlisted.intersection(finer):
                yield Rule(name, f"no points for {name} {level}", "value", levels=_as_values(variable, [level]))
            elif len({_effect(model, variable, fine) for fine in finer}) > 1:
                yield Rule(name, f"{name} {level} is too broad", "value", levels=(level,))


def _network_rules(model: Model) -> Iterator[Rule]:
    assert model.network
    withholds: Withheld = "nothing" if model.network.masked else "value"
    for name, encoding in zip(model.input_names, model.network.encodings, strict=True):
        variable = model.variables[name]
        yield Rule(name, f"scored without {name}" if model.network.masked else f"{name} missing", withholds)
        for level in variable.choices:
            if isinstance(encoding, tuple) and level not in encoding:
                yield Rule(name, f"not trained on {name} {level}", withholds, levels=_as_values(variable, [level]))


def _effect(model: Model, variable: Variable, level: str) -> tuple[object, ...]:
    """Equal for levels that the model cannot tell apart."""
    cell = {variable.name: level}
    effect: list[object] = [matches(row.when, cell, model.variables) for row in model.coefficient_rows]
    for term in model.terms:
        if variable.name in term.inputs and not isinstance(term, Linear):
            lines = [line for line in term.rows if matches(line.when, cell, model.variables)]
            effect.append(lines[0].points if isinstance(term, Banded) else tuple(map(id, lines)))
    return tuple(effect)


def _as_values(variable: Variable, levels: Sequence[str]) -> tuple[Value, ...]:
    return tuple(level == "yes" if variable.kind == "yes_no" else level for level in levels)
