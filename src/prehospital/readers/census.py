"""What must be decided once for a whole column, though the column may come in batches.

A batch is read by the evidence so far. If the whole column then decides otherwise, the file is read again.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from prehospital.errors import InputError

Evidence = TypeVar("Evidence")
Verdict = TypeVar("Verdict")


class Census:
    """For a table that is all in one batch."""

    def decide(
        self, key: Hashable, evidence: Evidence, rule: Callable[[Sequence[Evidence]], Verdict], meanwhile: Verdict
    ) -> Verdict:
        """The rule's verdict on every batch's evidence. While more may come, its refusal gives `meanwhile`."""
        return rule([evidence])

    def remarks(
        self, key: Hashable, evidence: Evidence, wording: Callable[[Sequence[Evidence]], list[str]]
    ) -> list[str]:
        """The notices to give now."""
        return wording([evidence])


WHOLE = Census()


@dataclass
class _Question:
    rule: Callable[[Sequence[Any]], Any]
    evidence: list[Any] = field(default_factory=list)
    verdicts: list[Any] = field(default_factory=list)

    def was_answered_rightly(self) -> bool:
        try:
            return set(self.verdicts) == {self.rule(self.evidence)}
        except InputError:
            return False


class RunningCensus(Census):
    def __init__(self) -> None:
        self._settled: dict[Hashable, _Question] = {}
        self._open: dict[Hashable, _Question] = {}
        self._remarks: dict[Hashable, _Question] = {}

    def decide(
        self, key: Hashable, evidence: Evidence, rule: Callable[[Sequence[Evidence]], Verdict], meanwhile: Verdict
    ) -> Verdict:
        if key in self._settled:
            return rule(self._settled[key].evidence)
        question = self._open.setdefault(key, _Question(rule))
        question.evidence.append(evidence)
        if len(question.evidence).bit_count() == 1:  # only as the evidence doubles, or the time would be quadratic
            try:
                question.verdicts.append(rule(question.evidence))
            except InputError:
                question.verdicts.append(meanwhile)
        return cast(Verdict, question.verdicts[-1])

    def remarks(
        self, key: Hashable, evidence: Evidence, wording: Callable[[Sequence[Evidence]], list[str]]
    ) -> list[str]:
        self._remarks.setdefault(key, _Question(wording)).evidence.append(evidence)
        return []

    def close(self) -> list[str] | None:
        """After the last batch: the notices, or None if the batches must be read again."""
        questions, remarks = self._open, self._remarks
        self._open, self._remarks = {}, {}
        for key, question in questions.items():
            self._settled[key] = question
            if not question.was_answered_rightly():  # the evidence for later questions may hang on this one
                return None
        return [notice for remark in remarks.values() for notice in remark.rule(remark.evidence)]
