"""How a study's missing values are filled: one way to learn from, and another to be judged on."""

from collections.abc import Sequence

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.imputation import Filled, Imputer
from prehospital.study.definition import Study


class Filling:
    def __init__(self, study: Study, training: Cohort, inputs: Sequence[str]) -> None:
        self._settings = settings = study.imputation
        self._imputer = None
        self.training = training
        """The training patients with their blanks filled."""
        if settings.method == "none":
            return
        paper = settings.method == "paper"
        left_blank = {name for derivation in study.derive for name in derivation.left_blank}
        roles = {name: variable.role for name, variable in training.variables.items() if variable.is_measure}
        names = [
            name
            for name, role in roles.items()
            if name not in left_blank and (role == "arrival" or name in inputs or (paper and role == "hospital"))
        ]
        later = [name for name in names if roles[name] == "hospital" and not paper]
        self._imputer = Imputer(training, names, settings.rounds, study.seed, not_from=later)
        self.training = self.to_learn_from(training)
        self._chain = None if paper else self._imputer.learn(self.training)

    def to_learn_from(self, cohort: Cohort) -> Cohort:
        if self._imputer is None:
            return cohort
        draws, with_outcome = self._settings.draws_for(len(cohort)), self._settings.method == "scene"
        return self._imputer.from_own_data(cohort, draws, with_outcome).stacked()

    def to_judge_on(self, cohort: Cohort) -> Filled:
        if self._imputer is None:
            return Filled.as_recorded(cohort)
        if self._chain is None:
            return self._imputer.from_own_data(cohort, 1, with_outcome=False)
        return self._imputer.as_in_use(cohort, self._chain)
