"""What training decided about each column. It travels in the model, so that prediction never guesses."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from auc45cli.data.source import Expected
from auc45cli.errors import require
from auc45cli.limits import MAX_CLASSES

NO_UNIT = "{}"
# From a label's text back to what it was in a DataFrame.
LABEL_TYPES: dict[str, Callable[[str], object]] = {"text": str, "bool": "True".__eq__, "int": int, "float": float}


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["numeric", "nominal", "date"]
    values: tuple[str, ...] = ()  # A nominal column's categories.
    spellings: dict[str, int] = field(default_factory=dict)  # Other spellings of them that training met.
    unit: str = NO_UNIT  # How its numbers are written, such as `${}` or `{}K`.
    date_order: str | None = None
    has_gaps: bool = False  # Whether training met a missing value.


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]  # The predictors.
    target: Column  # Its values are the labels in the data.
    classes: tuple[str, ...]  # What the model tells apart: the labels, or one of them and the rest.
    label_class: tuple[int, ...]  # The class of each label.
    positive: int | None  # None with more than two classes.
    names: tuple[str, ...]  # All the training file's columns, for files that have no header.
    ignored: dict[str, str]  # Name to reason.
    na: tuple[str, ...] = ()
    case_sensitive: bool = False
    label_type: str = "text"  # One of LABEL_TYPES.
    decimal: str | None = None  # The training file's mark, unless its separator was the comma.

    def __post_init__(self) -> None:
        names = {column.name for column in (*self.columns, self.target)}
        require(self.columns and len(names) == len(self.columns) + 1, "the columns are absent, or share a name")
        require(2 <= len(set(self.classes)) == len(self.classes) <= MAX_CLASSES, "the classes are too few, or repeat")
        require(self.positive in ((0, 1) if len(self.classes) == 2 else (None,)), "the positive class is no class")
        require(len(self.label_class) == len(self.target.values), "a label has no class")
        require(set(self.label_class) <= set(range(len(self.classes))), "a label's class is no class")
        require(self.label_type in LABEL_TYPES, "the labels are of no known type")
        for label in self.target.values:
            LABEL_TYPES[self.label_type](label)
        for column in (*self.columns, self.target):
            require((column.kind == "nominal") == bool(column.values), "only a nominal column has categories")
            require("{}" in column.unit, "a unit has no place for the number")
            require(set(column.spellings.values()) <= set(range(len(column.values))), "a spelling is of no category")

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    def expected(self) -> Expected:
        unlabelled = [name for name in self.names if name != self.target.name]
        return Expected(self.names, [self.names, unlabelled], self.decimal)
