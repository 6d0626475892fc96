"""This module holds what all kinds of predictor have in common."""

from dataclasses import dataclass
from typing import Annotated, TypeAlias

from pydantic import Field

from auc45cli.errors import require

# This field is true if a training row lacked the value. The model file calls it `has_gaps`.
HasMissing: TypeAlias = Annotated[bool, Field(alias="has_gaps")]


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """How the training file wrote its cells, whatever their column."""

    na: tuple[str, ...] = ()  # The user's own spellings of a missing value.
    case_sensitive: bool = False
    decimal: str | None = None  # None if no number showed a mark or relied on one.
    comma_separated: bool = False

    def __post_init__(self) -> None:
        require(self.decimal in (None, ".", ","), "the decimal mark is unknown")


class Predictor:
    """A predictor is a named value that a model can test, and that is computed from columns of the input."""

    name: str

    @property
    def input_columns(self) -> tuple[str, ...]:
        """Return the names of the input columns that the value is computed from."""
        return (self.name,)
