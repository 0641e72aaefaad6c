"""Patients' rows, which an engine checks and scores once, and keeps while a study counts them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Self

from prehospital.models import Model
from prehospital.models.table import column_for, computation, with_blanks
from prehospital.readers.engines.queries import held
from prehospital.variables.steps import Computation, LazyFrame

RESULTS = ("total", "outside")


class EngineRows:
    def __init__(self, frame: LazyFrame) -> None:
        self.frame = frame
        """Each variable in its `column_of`, and the RESULTS of the models so far, each in its `column_for`."""
        self._scored: dict[str, str] = {}
        self._held = ExitStack()

    @contextmanager
    def kept(self, models: Sequence[Model]) -> Iterator[Self]:
        with self._held:
            self._keep(models)
            yield self

    def score(self, models: Sequence[Model]) -> None:
        """Add these models' results, in place of those of any other that had the same name."""
        if new := [model for model in models if self._scored.get(model.name) != _scoring(model)]:
            self._keep(new)

    def _keep(self, models: Sequence[Model]) -> None:
        results = [column_for(model, name) for model in models for name in RESULTS]
        others, frame = [name for name in self.frame.columns if name not in results], self.frame
        for model in models:
            frame = with_blanks(model, frame)
        steps = Computation.side_by_side(computation(model, frame, RESULTS) for model in models)
        with self._held.pop_all():  # the earlier rows go once the new ones are made
            self.frame = self._held.enter_context(held(steps.run(frame).select(*others, *results)))
        self._scored |= {model.name: _scoring(model) for model in models}


def _scoring(model: Model) -> str:
    """The model, without what a recalibration changes."""
    return model.model_dump_json(exclude={"provenance", "risk", "groups"})
