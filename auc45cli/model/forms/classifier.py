"""This module defines the interface that every form of model implements.

A classifier sends each row to an outcome, which has a class label and scores. The outcomes of a tree are its nodes,
those of a rule list are its rules, and those of a scorecard are its totals of points.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, crosstab
from auc45cli.data.schema import Schema
from auc45cli.model.conditions import Recoding
from auc45cli.model.profile import Shift
from auc45cli.model.rules import Rule
from auc45cli.model.tree import BLEND
from auc45cli.model.wording import ConditionFormatter


@dataclass(frozen=True)
class Predictions:
    """This class holds what a classifier predicted for some rows."""

    outcome: Ints  # Shape [rows]. The outcome that each row reached, or BLEND if C4.5 sent it to several leaves.
    label: Ints  # Shape [rows]. The predicted class.
    scores: Floats  # Shape [rows, classes]. The probability of each class.
    # Shape [rows, rules]. If a form adds up several rules for one row, this says which rules each row matched.
    # Other forms have no columns here, because the outcome names the rule.
    matched: Bools


@dataclass(frozen=True)
class Outcomes:
    """This class holds what a classifier predicts at each of its outcomes, and the rows that reached them."""

    label: Ints  # Shape [outcomes]. The predicted class.
    scores: Floats  # Shape [outcomes, classes]. The probability of each class, at the training data's base rate.
    counts: Ints  # Shape [outcomes, classes]. The unweighted number of rows of each class.
    weights: Floats | None = None  # Shape [outcomes, classes]. If those rows had unequal weights, these are their sums.

    @property
    def population(self) -> Floats:
        """Return the weights or, if there are none, the counts. Every rate and share is computed from this."""
        return self.counts.astype(float) if self.weights is None else self.weights

    @staticmethod
    def with_zero_counts(label: Ints, scores: Floats) -> "Outcomes":
        """Return outcomes at which no rows have been counted yet."""
        return Outcomes(label, scores, np.zeros(scores.shape, np.intp))

    def take(self, index: Ints) -> "Outcomes":
        """Return the outcomes at these positions."""
        weights = None if self.weights is None else self.weights[index]
        return Outcomes(self.label[index], self.scores[index], self.counts[index], weights)

    def predictions_for(self, outcome: Ints, matched: Bools | None = None) -> Predictions:
        """Return the predictions for rows that have reached the given outcomes."""
        if matched is None:
            matched = np.empty((len(outcome), 0), bool)
        return Predictions(outcome, self.label.take(outcome), self.scores.take(outcome, axis=0), matched)


@dataclass(frozen=True, kw_only=True)
class Classifier(ABC):
    """A classifier is a fitted model of one form. It works on encoded values, and knows columns by their index."""

    outcomes: Outcomes

    form: ClassVar[str]  # The name of the form in `registry.FORMS`.
    noun: ClassVar[str]  # What messages call a model of this form.
    trivial_description: ClassVar[str]  # This completes "The tree ..." for a model that tests no column.
    rule_type: ClassVar[type[Rule]]  # The class of the objects that `rules` returns.
    record_type: ClassVar[Any]  # The type that pydantic checks the form's part of the model file against.
    has_default_rule: ClassVar[bool] = False  # Whether the last rule is a default that has no conditions.

    # Size

    @property
    @abstractmethod
    def leaves(self) -> int:
        """Return the size of the model: its number of leaves, rules or lines."""

    @property
    @abstractmethod
    def depth(self) -> int:
        """Return the largest number of tests that one rule makes."""

    @abstractmethod
    def used_columns(self) -> set[int]:
        """Return the indexes of the columns that the model tests."""

    # Categories

    @abstractmethod
    def named_categories(self, column: int) -> set[int]:
        """Return the categories of a nominal column that some test treats differently from an unseen one."""

    @abstractmethod
    def recoded(self, recoding: Recoding) -> Self:
        """Return the classifier that makes the same predictions from the new codes of the categories."""

    # Prediction

    @abstractmethod
    def predict(self, values: Floats, rows: Ints | None = None) -> Predictions:
        """Predict the given rows, or all rows, of `values`, which has the shape [columns, rows]."""

    @property
    def blends(self) -> bool:
        """Return whether a row can get a blend of several outcomes, as it does in C4.5 when a value is missing."""
        return False

    def added_columns(self, outcome: Ints) -> dict[str, list[int]]:
        """Return any columns of whole numbers that `auc45 predict` adds for this form, given each row's outcome."""
        return {}

    def with_counts(self, predictions: Predictions, labels: Ints, weights: Floats | None) -> Self:
        """Return a copy whose counts are those of the given rows. A blended row is counted at no outcome.

        `weights` must come from `effective_weights`.
        """
        has_outcome = predictions.outcome != BLEND
        cells = (predictions.outcome[has_outcome], labels[has_outcome], self.outcomes.scores.shape)
        counts = crosstab(*cells).astype(np.intp)
        sums = None if weights is None else crosstab(*cells, weights[has_outcome])
        return replace(self, outcomes=replace(self.outcomes, counts=counts, weights=sums))

    # Rules

    @abstractmethod
    def rules(self, formatter: ConditionFormatter, class_totals: Floats) -> list[Rule]:
        """Return the rules in the order of their ids. `class_totals` is the `population` of all the counted rows."""

    @abstractmethod
    def rule_ids(self, positive: int | None) -> Ints:
        """Return the id of each outcome's rule, or 0 if the outcome is not a rule.

        The result has one more 0 at its end, so that indexing it with BLEND, which is -1, gives 0.
        """

    def formatter(self, schema: Schema) -> ConditionFormatter:
        """Return the object that puts this model's conditions into words."""
        return ConditionFormatter(schema)

    @abstractmethod
    def predicted_classes(self) -> set[int]:
        """Return the classes that the model ever predicts."""

    @abstractmethod
    def importances(self, n_columns: int, class_totals: Floats) -> Floats:
        """Return the importance of each column, on any scale."""

    def extra_figures(self, schema: Schema) -> dict[str, Any]:
        """Return any keys that `auc45 rules --format json` adds for this form."""
        return {}

    # Drift

    @abstractmethod
    def drift_bins(self, positive: int | None) -> Ints:
        """Return the bin, numbered from 1, in which drift counts each outcome. The layout is that of `rule_ids`."""

    @abstractmethod
    def describe_drift_bin(self, number: int) -> str:
        """Return the words for a bin that go before a share such as "12% of the rows"."""

    @abstractmethod
    def drift_figures(self, bins: Shift, matched_counts: Floats) -> dict[str, Any]:
        """Return this form's keys of `auc45 drift --json`.

        `bins` holds the rows in each of the `drift_bins`. `matched_counts` is `Predictions.matched`, summed over the
        new rows.
        """

    # Saving

    @abstractmethod
    def to_record(self) -> Any:
        """Return the form's part of the model file, as a value of `record_type`."""

    @classmethod
    @abstractmethod
    def from_record(cls, record: Any, outcomes: Outcomes, schema: Schema) -> Self:
        """Return the classifier that `to_record` stored. Raise ValueError if the parts do not fit together."""


def classifier_type(form: str) -> type[Classifier]:
    """Return the class that implements a registered form."""
    implementation: type[Classifier] = import_module(f"auc45cli.model.forms.{form}").CLASSIFIER
    return implementation
