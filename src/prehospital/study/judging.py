"""Every model on the patients that it was not fitted to: overall, in subgroups, at a cut-off, and site by site."""

from collections.abc import Mapping
from functools import cache, lru_cache

from prehospital.cohort.cohort import Cohort, Patients
from prehospital.notices import step
from prehospital.stats.tally import Tally
from prehospital.study.baseline import add_baseline
from prehospital.study.case_mix import case_mix_model
from prehospital.study.conversion import conversion_rows
from prehospital.study.evaluation import cutoff_row, evaluate_complete_cases, evaluate_set
from prehospital.study.filling import Filling
from prehospital.study.networks import examine_network
from prehospital.study.quality import compare_sites
from prehospital.study.reclassification import reclassify
from prehospital.study.results import Results
from prehospital.study.scores import Scored, choose_cutoff, score_set
from prehospital.study.subgroups import add_subgroups


def judge(sets: Mapping[str, Patients], filling: Filling, results: Results) -> None:
    judging = _Judging(sets, filling, results)
    ranks = {name: judging.held_out(name) for name in sets if name != "train"}
    judging.test_set_in_detail()
    judging.operating_points(ranks)
    if "site" in sets["test"].variables:
        judging.sites()


class _Judging:
    """In memory a set is its own cells however they are asked for, so the caches fill and score it only once."""

    def __init__(self, sets: Mapping[str, Patients], filling: Filling, results: Results) -> None:
        self._sets, self._filling, self._results = sets, filling, results
        self._models = models = list(results.tested.values())
        self._filled = filled = cache(filling.to_judge_on)
        self._cells = cache(lambda name: sets[name].cells(models))

        @lru_cache(maxsize=len(self._models))
        def scored(cells: Cohort, name: str) -> Scored:
            return score_set(results.tested[name], filled(cells))

        self._scored = scored

    def held_out(self, name: str) -> dict[str, Tally]:
        """Evaluate one set, and return its patients by each model's rank."""
        step(f"Evaluating on the {name} set")
        cells, scores = self._scores(name)
        ranks = evaluate_set(name, cells, scores, self._results)
        if self._filling.imputes:
            add_baseline("baseline_imputed", name, self._filled(cells).completed(0), self._results)
            evaluate_complete_cases(name, cells, scores, self._results)
        return ranks

    def test_set_in_detail(self) -> None:
        results, test = self._results, self._sets["test"]
        cells, scores = self._scores("test")
        add_subgroups(test, self._scored, results)
        reclassify(scores, cells, results)
        for name, scored in scores.items():
            if results.study.evaluation.conversion_table and name in results.written:
                rows = conversion_rows(scored, cells, self._filling.training, self._sets.get("validation"))
                results.add("conversion", list(rows), model=name)
            if scored.model.network:
                step(f"Explaining {name}")
                examine_network(scored.model, cells, results)
        self._scored.cache_clear()  # the scores are large, and nothing later needs them

    def operating_points(self, ranks: Mapping[str, Mapping[str, Tally]]) -> None:
        """A cut-off for a sensitivity depends only on the patients with the event."""
        training = self._sets.get("train")
        each = training.cells_for_each(self._models) if training else [self._cells("test")] * len(self._models)
        whole = "site" in self._sets["test"].variables or self._filling.is_set_by_set  # sites need them all anyway
        cases = cache(lambda cells: self._filled(cells if whole else cells.take(cells.event)).with_event())
        cutoffs = [
            (model, choose_cutoff(model, cases(cells), self._results.study.evaluation))
            for model, cells in zip(self._models, each, strict=True)
        ]
        for name, by_model in ranks.items():
            for model, cutoff in cutoffs:
                if cutoff is not None and (counts := by_model[model.name]).n:
                    row = cutoff_row(model, counts, cutoff)
                    self._results.add("operating_point", [row], model=model.name, set=name)

    def sites(self) -> None:
        with self._results.unless_too_many_cells("the comparison of sites"):
            if case_mix := case_mix_model(self._filling.training, self._results):
                step("Comparing the sites")
                compare_sites(case_mix, list(self._sets.values()), self._filled, self._results)

    def _scores(self, name: str) -> tuple[Cohort, dict[str, Scored]]:
        cells = self._cells(name)
        return cells, {model.name: self._scored(cells, model.name) for model in self._models}
