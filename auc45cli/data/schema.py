"""What training decided about each column. It travels in the model, so that prediction never guesses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from auc45cli.arrays import Ints
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.date import Date
from auc45cli.data.kinds.number import Number
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.data.source import ExpectedColumns
from auc45cli.errors import require
from auc45cli.limits import MAX_CLASSES

Column: TypeAlias = Number | Category | Ordinal | Date
# From a label's text back to what it was in a DataFrame.
LABEL_TYPES: dict[str, Callable[[str], object]] = {
    "text": str, "bool": lambda text: text.lower() == "true", "int": int, "float": float,
}  # fmt: skip


def count_categories(column: Column) -> int:
    """How many categories a test may group; 0 where tests are thresholds."""
    return column.n_categories


@dataclass(frozen=True, kw_only=True)
class Schema:
    columns: tuple[Annotated[Column, Field(discriminator="kind")], ...]  # The predictors.
    target: Category  # Its values are the labels in the data.
    classes: tuple[str, ...]  # What the model tells apart: the labels, or one of them and the rest.
    label_class: tuple[int, ...]  # The class of each label.
    positive: int | None  # None with more than two classes.
    names: tuple[str, ...]  # All the training file's columns, for files that have no header.
    ignored: dict[str, str]  # Name to reason.
    spelling: Spelling
    label_type: str = "text"  # One of LABEL_TYPES.

    def __post_init__(self) -> None:
        names = {column.name for column in (*self.columns, self.target)}
        require(self.columns and len(names) == len(self.columns) + 1, "the columns are absent, or share a name")
        require(all(one.values for one in self.columns if isinstance(one, Category)), "a column has no categories")
        require(2 <= len(set(self.classes)) == len(self.classes) <= MAX_CLASSES, "the classes are too few, or repeat")
        require(self.positive in ((0, 1) if len(self.classes) == 2 else (None,)), "the positive class is no class")
        require(len(self.label_class) == len(self.target.values), "a label has no class")
        require(set(self.label_class) <= set(range(len(self.classes))), "a label's class is no class")
        require(self.label_type in LABEL_TYPES, "the labels are of no known type")
        for label in self.target.values:
            LABEL_TYPES[self.label_type](label)

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def class_type(self) -> str:
        """That of the labels in training, so that predictions compare equal to the target."""
        return self.label_type if self.classes == self.target.values else "text"

    @property
    def typed_classes(self) -> list[object]:
        return list(map(LABEL_TYPES[self.class_type], self.classes))

    @property
    def n_categories(self) -> Ints:
        return np.array(list(map(count_categories, self.columns)))

    def expected(self) -> ExpectedColumns:
        unlabelled = [name for name in self.names if name != self.target.name]
        return ExpectedColumns(
            self.names,
            [self.names, unlabelled],
            list(dict.fromkeys(name for one in self.columns if one.has_missing for name in one.input_columns)),
        )
