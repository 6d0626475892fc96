"""This module defines the interface that every kind of predictor implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self, TypeAlias

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from auc45cli.arrays import Floats
from auc45cli.data.cells.spelling import CategoryReader
from auc45cli.data.kinds.conventions import InferredFormat, Interpretations
from auc45cli.errors import require

if TYPE_CHECKING:
    from auc45cli.data.column import Cells

# This field is true if a training row lacked the value. The model file calls it `has_gaps`.
HasMissing: TypeAlias = Annotated[bool, Field(alias="has_gaps")]
# Such a function takes one of a predictor's `input_columns`, and returns that column's cells in the current batch.
GetCells: TypeAlias = Callable[[str], "Cells"]


def without_empty(record: dict[str, Any], *optional_keys: str) -> dict[str, Any]:
    """Leave empty optional keys out of a part of the model file, so that releases that lack them can open it."""
    return {key: value for key, value in record.items() if value or key not in optional_keys}


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """A Spelling records how the training file wrote its cells."""

    na: tuple[str, ...] = ()  # The markers of a missing value that the user gave with --na.
    column_na: dict[str, tuple[str, ...]] = field(default_factory=dict)  # Those of --na COLUMN=TEXT, by column name.
    derived: tuple[str, ...] = ()  # The derived columns, whose values no marker can make missing.
    case_sensitive: bool = False
    decimal: str | None = None  # The decimal mark, or None if no number showed one or depended on one.
    comma_separated: bool = False
    encoding: str | None = None  # Python's name for the encoding, or None if the training data was all ASCII.

    def __post_init__(self) -> None:
        require(self.decimal in (None, ".", ","), "the decimal mark is unknown")

    def missing_in(self, column: str) -> tuple[str, ...]:
        """Return the user's markers of a missing value that apply to the column of this name."""
        return () if column in self.derived else (*self.na, *self.column_na.get(column, ()))

    @model_serializer(mode="wrap")
    def _to_record(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return without_empty(serialise(self), "column_na", "derived", "encoding")


@dataclass(frozen=True)
class ReadContext:
    """A ReadContext holds what is known about a new file as a whole. All its batches share one."""

    spelling: Spelling  # The training file's spelling, with any further --na markers.
    decimal: InferredFormat
    # This file's date order, for each order that a date column had in training.
    date_orders: Mapping[str | None, InferredFormat]
    given_date_order: str | None  # The value of --date-order.
    # This cache is keyed by predictor name. A reader for many categories is too slow to build for every batch.
    category_readers: dict[str, CategoryReader] = field(default_factory=dict)


class ReadResult(NamedTuple):
    """A ReadResult holds one predictor's values for a batch."""

    values: Floats  # [rows]. NaN is a missing value.
    n_unseen: int = 0  # The number of rows whose category, or whose word among numbers, did not occur in training.


class Predictor(ABC):
    """A predictor is a named value that a model can test, and that is computed from columns of the input.

    A new kind must implement `read` and `threshold_text`. The other methods have defaults.
    """

    name: str

    @property
    def input_columns(self) -> tuple[str, ...]:
        """Return the names of the input columns that the value is computed from."""
        return (self.name,)

    @property
    def is_derived(self) -> bool:
        """Return whether the value is computed from other columns, and is not the input column of this name."""
        return self.input_columns != (self.name,)

    @property
    def n_categories(self) -> int:
        """Return the number of categories that a split may group, or 0 if splits are thresholds."""
        return 0

    @property
    def accepts_floats(self) -> bool:
        """Return whether the input columns may be parsed straight to floats, which is fast but loses their text."""
        return False

    @abstractmethod
    def read(self, get_cells: GetCells, context: ReadContext) -> ReadResult:
        """Compute the value for each row of a batch, or raise DataError for a cell that cannot be read."""

    @abstractmethod
    def threshold_text(self, threshold: float) -> str:
        """Format a threshold as the column's own values are written."""

    def decimal_evidence(self, get_cells: GetCells, spelling: Spelling) -> list[Interpretations]:
        """Return the input columns that help to infer a new file's decimal mark."""
        return []

    def date_order_evidence(
        self, get_cells: GetCells, spelling: Spelling, given_order: str | None
    ) -> list[tuple[str | None, Interpretations]]:
        """Return the input columns that help to infer a new file's date order, each after its order in training."""
        return []

    def unused(self) -> Self:
        """Return the definition that a model keeps if it never tests this predictor. It holds no training value."""
        return self

    def training_note(self) -> str | None:
        """Return a phrase for the training report, if the column was read in a way that the user should check."""
        return None
