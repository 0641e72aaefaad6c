"""The settings of a [[derive]] table that all learners share, and those that all card learners do."""

from collections.abc import Collection, Mapping
from typing import Annotated, Self

from pydantic import Field

from prehospital.cohort.settings import Settings
from prehospital.models.format import NAME_PATTERN

_NAMING_VARIABLES = ("predictors", "variables", "force", "forbid", "not_measured", "cuts", "shapes")
FiniteFloat = Annotated[float, Field(allow_inf_nan=False)]


class Derivation(Settings):
    """What every [[derive]] table of a study file has."""

    name: str = Field("card", pattern=NAME_PATTERN, max_length=40)
    predictors: tuple[str, ...] = ()
    """If none are named: whatever is known on arrival."""

    forbid: tuple[str, ...] = ()

    def mentioned(self, but: Collection[str] = ()) -> list[str]:
        """Every variable that these settings name."""
        lists = (getattr(self, setting, ()) for setting in _NAMING_VARIABLES if setting not in but)
        return list(dict.fromkeys(name for names in lists for name in names))

    def renamed(self, names: Mapping[str, str | None]) -> Self:
        """With these variables renamed in every setting, or, given None, taken out."""
        changes: dict[str, object] = {}
        for setting in set(_NAMING_VARIABLES) & set(type(self).model_fields):
            given = getattr(self, setting)
            kept = {new: old for old in given if (new := names.get(old, old))}
            changes[setting] = (
                {new: given[old] for new, old in kept.items()} if isinstance(given, dict) else tuple(kept)
            )
        return self.model_copy(update=changes)

    @property
    def candidates(self) -> tuple[str, ...]:
        return self.required or self.predictors

    @property
    def model_names(self) -> tuple[str, ...]:
        """Those of all the models that it may test."""
        return (self.name,)

    @property
    def required(self) -> tuple[str, ...]:
        """The variables without which it would not be the model that was asked for."""
        return ()

    @property
    def left_blank(self) -> tuple[str, ...]:
        """The variables whose blanks it takes as a level of their own."""
        return ()


class CardSettings(Derivation):
    max_variables: int = Field(5, ge=1)
    max_rows: int = Field(20, ge=2)
    variables: tuple[str, ...] = ()
    """Put exactly these on the card, with no selection."""
    cuts: dict[str, tuple[FiniteFloat, ...] | tuple[tuple[str, ...], ...]] = Field(default_factory=dict)
    """For a number its cuts; otherwise its groups of levels."""
    not_measured: tuple[str, ...] = ()
    """The variables that may have a "not measured" row."""

    @property
    def required(self) -> tuple[str, ...]:
        return self.variables

    @property
    def left_blank(self) -> tuple[str, ...]:
        return self.not_measured
