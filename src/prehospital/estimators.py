"""The learners as scikit-learn classifiers. After `fit`, `model_` is an ordinary model that can be saved and scored."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from pydantic import TypeAdapter
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from prehospital.cohort.cohort import Cohort
from prehospital.errors import InputError
from prehospital.learn.learned import CannotLearn, Material
from prehospital.learn.methods import AnyDerivation, learn
from prehospital.learn.single_cut import single_cut
from prehospital.models.compiler import plan_of
from prehospital.notices import notify
from prehospital.readers import Registry
from prehospital.readers.frames import is_pandas
from prehospital.scoring.table import apply, patients_for
from prehospital.study.predictors import readable
from prehospital.study.support import with_variable_names
from prehospital.variables import VARIABLES, Variable

__all__ = ["AutoScoreClassifier", "GamCardClassifier", "JointCardClassifier", "NetworkClassifier"]

Cuts = Mapping[str, Sequence[Any]] | None

_MOST_IMPOSSIBLE = 0.2


def _variable_in(registry: Registry, header: str) -> Variable:
    """A scaled column keeps its name but not its unit, so one with many impossible values is just a number."""
    variable, column = registry.variable_in(header), registry.table[header]
    if variable.name in VARIABLES and variable.kind == "number" and column.dtype.is_numeric():
        known = column.cast(pl.Float64).drop_nulls().drop_nans()
        impossible = (~known.is_between(variable.minimum, variable.maximum)).sum()
        if impossible > _MOST_IMPOSSIBLE * len(known) or not registry.is_readable(variable):
            notify(f"Column '{header}' is often not {variable.expected}, so it is taken as a plain number.")
            registry.choose(variable.name, "")
            return registry.variable_in(header)
    return readable(registry, variable)


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Columns are read as a file's are: known variables by their names, and others as they come."""

    _method: ClassVar[str]
    random_state: Any

    def fit(self, X: Any, y: Any) -> Self:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        registry, y = self._read(X, reset=True), column_or_1d(check_array(y, ensure_2d=False, dtype=None), warn=True)
        check_consistent_length(registry.table, y)
        check_classification_targets(y)
        if (kind := type_of_target(y)) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {kind}.")
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The outcome has only one class, so nothing can be told apart.")

        found = {header: _variable_in(registry, header) for header in registry.headers}
        used = {header: variable for header, variable in found.items() if variable.is_measure}
        if unused := [header for header in found if header not in used]:
            warnings.warn(f"Left out, as dates, sites or free text: {', '.join(unused)}.", stacklevel=2)
        named = {variable.name: variable for variable in used.values()}
        patients = registry.patients(named.values(), named)[list(named)]
        cohort = Cohort(patients, labels == 1, named, "y")
        blanks = [header for header, variable in used.items() if patients[variable.name].null_count()]
        given = {
            name: value for name, value in self.get_params().items() if value is not None and name != "random_state"
        }
        fields = {"method": self._method, "predictors": list(used)} | self._for_blanks(blanks) | given
        settings, _ = with_variable_names(TypeAdapter(AnyDerivation).validate_python(fields), registry)
        seed = (
            self.random_state
            if isinstance(self.random_state, int)
            else check_random_state(self.random_state).randint(2**31)
        )
        try:
            with threadpool_limits(1, "blas"):
                self.model_ = learn(settings, Material(cohort, cohort, None, seed)).model
        except CannotLearn as why:
            if given.keys() & {"force", "cuts", "shapes"}:  # a single cut would not honour them
                raise
            warnings.warn(f"{type(self).__name__} fell back on a card with a single cut: {why}.", stacklevel=2)
            self.model_ = single_cut(settings.name, cohort)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Every row must get a number here, so one that the model leaves unscored gets its worst, with a warning."""
        check_is_fitted(self)
        model, patients = self.model_, patients_for(self.model_, self._read(X, reset=False))
        risks = apply(model, patients, ["risk"])["risk"].to_numpy(writable=True)
        if (unscored := np.isnan(risks)).any():
            anyone = model.changed(population=model.population.model_copy(update={"min_age": None}))
            worst = apply(anyone, patients.filter(unscored), ["value" if model.network else "max", "flags"])
            if worst.to_series().has_nulls():
                why = worst.filter(worst.to_series().is_null())["flags"][0]
                raise InputError(f"Some rows cannot be scored: {why}. Give masked=True to allow for blanks.")
            link = plan_of(model).risk
            assert link
            risks[unscored] = worst["value"] if model.network else [link.at(total) for total in worst["max"]]
            warnings.warn(
                f"{unscored.sum():,} rows are unlike any in training, and get their highest possible risk.",
                stacklevel=2,
            )
        return np.column_stack([1 - risks, risks])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class. For triage, choose a threshold on `predict_proba` instead."""
        likelier = self.predict_proba(X)[:, 1] > 0.5
        return np.asarray(self.classes_[likelier.astype(int)])

    def _for_blanks(self, names: list[str]) -> dict[str, Any]:
        return {"not_measured": names}

    def _read(self, X: Any, reset: bool) -> Registry:
        if is_pandas(X) or isinstance(X, pl.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            if hasattr(self, "feature_names_in_"):
                return Registry(X)
        numbers = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan", dtype=np.float64)
        names = getattr(self, "feature_names_in_", [f"x{position}" for position in range(self.n_features_in_)])
        return Registry(pl.DataFrame(numbers, list(names), orient="row"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class, tags.input_tags.allow_nan = False, True
        return tags


class JointCardClassifier(_Classifier):
    """A point score whose variables, cuts and whole points are searched together."""

    _method = "joint"

    def __init__(
        self, *, max_variables: int = 5, max_rows: int = 20, force: Sequence[str] | None = None, cuts: Cuts = None,
        shapes: Mapping[str, str] | None = None, not_measured: Sequence[str] | None = None, random_state: Any = 1,
    ) -> None:  # fmt: skip
        self.max_variables, self.max_rows, self.force, self.cuts = max_variables, max_rows, force, cuts
        self.shapes, self.not_measured, self.random_state = shapes, not_measured, random_state


class AutoScoreClassifier(_Classifier):
    """A point score by AutoScore: forest ranking, quantile cuts and 100 points."""

    _method = "autoscore"

    def __init__(
        self, *, max_variables: int = 5, max_rows: int = 20, cuts: Cuts = None,
        not_measured: Sequence[str] | None = None, random_state: Any = 1,
    ) -> None:  # fmt: skip
        self.max_variables, self.max_rows, self.cuts = max_variables, max_rows, cuts
        self.not_measured, self.random_state = not_measured, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # no cut lies near the median, where balanced classes part
        return tags


class GamCardClassifier(_Classifier):
    """A point score with bands cut from an additive model's curves."""

    _method = "gam"

    def __init__(
        self, *, step: float = 0.5, max_variables: int = 5, max_rows: int = 20, cuts: Cuts = None,
        not_measured: Sequence[str] | None = None, random_state: Any = 1,
    ) -> None:  # fmt: skip
        self.step, self.max_variables, self.max_rows, self.cuts = step, max_variables, max_rows, cuts
        self.not_measured, self.random_state = not_measured, random_state


class NetworkClassifier(_Classifier):
    """A calibrated neural network. Unless told, it is masked if the training rows have blanks."""

    _method = "network"

    def __init__(
        self,
        *,
        hidden: Sequence[int] = (256, 128),
        dropout: float = 0.1,
        masked: bool | None = None,
        random_state: Any = 1,
    ) -> None:
        self.hidden, self.dropout, self.masked, self.random_state = hidden, dropout, masked, random_state

    def _for_blanks(self, names: list[str]) -> dict[str, Any]:
        return {"masked": bool(names)}
