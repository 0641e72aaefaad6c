"""What a user can say about how a file is read: a study file's [data] table, or the matching options."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Reading(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    columns: dict[str, str] = Field(default_factory=dict)
    """Variable to header. An empty header leaves the variable unread."""
    missing: tuple[str, ...] = ()
    """Codes that mean "not known" in every column."""
    codes: dict[str, dict[str, str | bool]] = Field(default_factory=dict)
    """For a variable, what each of the file's own codes means."""
    computed: dict[str, str] = Field(default_factory=dict)
    """New columns, each an SQL expression."""
    encoding: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, for a column in which it could be a thousands separator."""
    sheet: str | None = None
