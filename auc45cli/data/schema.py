"""This module records what training decided about each column. The model stores it, so prediction never guesses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from auc45cli.arrays import Ints
from auc45cli.data.derivation import Derivation, DerivedPredictor
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.date import Date
from auc45cli.data.kinds.number import Number
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.kinds.predictor import Predictor, Spelling, without_empty
from auc45cli.data.kinds.time_of_day import TimeOfDay
from auc45cli.data.source import ExpectedColumns
from auc45cli.errors import require
from auc45cli.limits import MAX_CLASSES

# These are the kinds of predictor that a model file can hold.
Column: TypeAlias = Number | Category | Ordinal | Date | TimeOfDay
# Each function converts a label's text back to the type that it had in a DataFrame.
LABEL_TYPES: dict[str, Callable[[str], object]] = {
    "text": str,
    "bool": lambda text: text.lower() == "true",
    "int": int,
    "float": float,
}


def count_categories(column: Column) -> int:
    """Return the number of categories that a split may group, or 0 if splits are thresholds."""
    return column.n_categories


@dataclass(frozen=True, kw_only=True)
class Schema:
    """A Schema defines a model's predictors and its target. Its field names are keys of the model file."""

    columns: tuple[Annotated[Column, Field(discriminator="kind")], ...]  # The predictors.
    target: Category  # The target column, whose values are the labels in the data.
    classes: tuple[str, ...]  # The classes to predict: either the labels, or one label and all the rest.
    label_class: tuple[int, ...]  # The class of each label.
    positive: int | None  # The positive class, or None if there are more than two classes.
    names: tuple[str, ...]  # All the training file's column names, for reading a file that has no header.
    ignored: dict[str, str]  # The reason why each unused column is not a predictor, by column name.
    spelling: Spelling
    label_type: str = "text"  # A key of LABEL_TYPES.
    derivations: tuple[Derivation, ...] = ()  # These say how the derived columns are computed from the file's own.

    @model_serializer(mode="wrap")
    def _to_record(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return without_empty(serialise(self), "derivations")

    def __post_init__(self) -> None:
        names = {column.name for column in (*self.columns, self.target)}
        require(self.columns and len(names) == len(self.columns) + 1, "the columns are absent, or share a name")
        texts = {derivation.name for derivation in self.derivations if derivation.program[-1].type == "text"}
        are_categories = all(isinstance(column, Category) for column in self.columns if column.name in texts)
        require(are_categories, "a formula gives text for a column of numbers")
        n_classes = len(self.classes)
        require(2 <= len(set(self.classes)) == n_classes <= MAX_CLASSES, "the classes are too few, or repeat")
        valid_positives = (0, 1) if n_classes == 2 else (None,)
        require(self.positive in valid_positives, "the positive class is not one of the classes")
        require(len(self.label_class) == len(self.target.values), "a label has no class")
        require(set(self.label_class) <= set(range(n_classes)), "a label's class is not one of the classes")
        require(self.label_type in LABEL_TYPES, "the label type is unknown")
        for label in self.target.values:
            LABEL_TYPES[self.label_type](label)  # This raises ValueError if the label does not have that type.

    @property
    def positive_label(self) -> str | None:
        """Return the name of the positive class, if there is one."""
        return None if self.positive is None else self.classes[self.positive]

    @property
    def class_type(self) -> str:
        """Return the type of a prediction. It is the labels' type where possible, so that the two compare equal."""
        return self.label_type if self.classes == self.target.values else "text"

    @property
    def typed_classes(self) -> list[object]:
        """Return the classes as Python values of `class_type`."""
        return list(map(LABEL_TYPES[self.class_type], self.classes))

    @property
    def n_categories(self) -> Ints:
        """Return each predictor's number of categories, which is 0 if it is split by thresholds."""
        return np.array([column.n_categories for column in self.columns])

    def derivation_of(self, name: str) -> Derivation | None:
        """Return how the column of this name is computed, or None if it is one of the file's own."""
        return next((derivation for derivation in self.derivations if derivation.name == name), None)

    def predictor(self, index: int) -> Predictor:
        """Return the object that gets a column's values from a file."""
        column = self.columns[index]
        derivation = self.derivation_of(column.name)
        return column if derivation is None else DerivedPredictor(column.name, column, derivation)

    def expected(self) -> ExpectedColumns:
        """Return what a reader can expect of the columns in a new file."""
        without_target = [name for name in self.names if name != self.target.name]
        columns: list[Column] = [*self.columns, *(column for own in self.derivations for column in own.inputs)]
        own_columns = [column for column in columns if self.derivation_of(column.name) is None]
        optional = [name for column in own_columns if column.has_missing for name in column.input_columns]
        return ExpectedColumns(
            self.names, [self.names, without_target], list(dict.fromkeys(optional)), self.spelling.encoding
        )
