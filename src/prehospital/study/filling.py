"""How a study's missing values are filled: one way to learn from, and another to be judged on."""

from collections.abc import Sequence

from prehospital.cohort.cohort import Cohort, Patients
from prehospital.cohort.imputation import Filled, Imputer
from prehospital.study.definition import Study


class Filling:
    def __init__(self, study: Study, training: Patients, inputs: Sequence[str]) -> None:
        self._settings = settings = study.imputation
        self.imputes, self.is_set_by_set = settings.method != "none", settings.method == "paper"
        self.training = training
        """The training patients with their blanks filled."""
        if not self.imputes:
            return
        paper = self.is_set_by_set
        left_blank = {name for derivation in study.derive for name in derivation.left_blank}
        roles = {name: variable.role for name, variable in training.variables.items() if variable.is_measure}
        names = [
            name
            for name, role in roles.items()
            if name not in left_blank and (role == "arrival" or name in inputs or (paper and role == "hospital"))
        ]
        later = [name for name in names if roles[name] == "hospital" and not paper]
        self._imputer = Imputer(training.sample, names, settings.rounds, study.seed, not_from=later)
        self.training = self.to_learn_from(training)
        self._chain = None if paper else self._imputer.learn(self.training.sample)

    def to_learn_from(self, patients: Patients) -> Patients:
        if not self.imputes:
            return patients
        assert isinstance(patients, Cohort), "only a study file imputes, and it runs in memory"
        draws, with_outcome = self._settings.draws_for(patients.size), self._settings.method == "scene"
        return self._imputer.from_own_data(patients, draws, with_outcome).stacked()

    def to_judge_on(self, cohort: Cohort) -> Filled:
        if not self.imputes:
            return Filled.as_recorded(cohort)
        if self._chain is None:
            return self._imputer.from_own_data(cohort, 1, with_outcome=False)
        return self._imputer.as_in_use(cohort, self._chain)
