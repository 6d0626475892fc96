"""This module joins a classifier to the schema that names its columns. Together they are what a model file holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from auc45cli.arrays import Floats, Ints, normalize, sum_by
from auc45cli.data.dataset import effective_weights
from auc45cli.data.schema import Schema
from auc45cli.model.forms.classifier import Classifier, Predictions
from auc45cli.model.profile import Profile
from auc45cli.model.provenance import Provenance
from auc45cli.model.rules import Rule
from auc45cli.model.wording import ConditionFormatter


@dataclass(frozen=True, repr=False, eq=False)
class TrainedModel:
    """A trained model works with any form of classifier, through the `Classifier` interface."""

    algorithm: str
    settings: dict[str, Any]  # The learning options that the user gave.
    policy: dict[str, Any]  # The budget and cost options that decided what the model flags. It may be empty.
    schema: Schema
    classifier: Classifier
    class_counts: Ints  # Shape [classes]. The rows on which the classifier's outcomes were counted.
    profiles: tuple[Profile, ...] = ()  # One for each used column. A model file of format 1 has none.
    # Shape [classes]. If those rows had unequal weights, these are their sums, on the scale of `effective_weights`.
    class_weight_sums: Floats | None = None
    provenance: Provenance | None = None  # How the model was made. Files of earlier releases do not say.

    @property
    def class_totals(self) -> Floats:
        """Return the size of each class in the population: its weight or, without weights, its number of rows."""
        return self.class_counts.astype(float) if self.class_weight_sums is None else self.class_weight_sums

    def counted_on(self, predictions: Predictions, labels: Ints, weights: Floats | None) -> Self:
        """Return a copy that predicts the same, but whose counts and rates are those of the given rows."""
        n_classes = len(self.schema.classes)
        weights = effective_weights(weights)
        return replace(
            self,
            classifier=self.classifier.with_counts(predictions, labels, weights),
            class_counts=np.bincount(labels, minlength=n_classes),
            class_weight_sums=None if weights is None else sum_by(labels, weights, n_classes),
        )

    @property
    def leaves(self) -> int:
        """Return the number of a tree's leaves, of a list's rules with its default, or a scorecard's size."""
        return self.classifier.leaves

    @property
    def depth(self) -> int:
        """Return the number of tests on a tree's longest path, or in a list's longest rule."""
        return self.classifier.depth

    @property
    def threshold(self) -> int | None:
        """Return the safest total of points that a scorecard flags, or None for another form."""
        threshold: int | None = self.extra_figures.get("threshold")
        return threshold

    @property
    def totals(self) -> list[dict[str, Any]]:
        """Return the `points`, `class`, `score`, `rows`, `positives` and `rate` of each total of a scorecard."""
        return list(self.extra_figures.get("totals", ()))

    @property
    def extra_figures(self) -> dict[str, Any]:
        """Return the keys that this model's form adds to `auc45 rules --format json`."""
        return self.classifier.extra_figures(self.schema)

    @cached_property
    def formatter(self) -> ConditionFormatter:
        """Return the object that puts this model's conditions into words."""
        return self.classifier.formatter(self.schema)

    @cached_property
    def rule_ids(self) -> Ints:
        """Return the id of each outcome's rule, as `Classifier.rule_ids` lays them out."""
        return self.classifier.rule_ids(self.schema.positive)

    @cached_property
    def all_rules(self) -> list[Rule]:
        """Return the rules in the order of their ids. A rule list's default is the last."""
        return self.classifier.rules(self.formatter, self.class_totals)

    @property
    def rules(self) -> list[Rule]:
        """Return the rules, without a rule list's default."""
        return self.all_rules[:-1] if self.classifier.has_default_rule else self.all_rules

    @property
    def default(self) -> Rule | None:
        """Return a rule list's default, or None for another form."""
        return self.all_rules[-1] if self.classifier.has_default_rule else None

    def rule_table(self) -> list[list[Any]]:
        """Return a row of column titles, followed by a row for each of `all_rules`."""
        figure_names = self.classifier.rule_type.figure_names
        rows = [
            [rule.id, rule.premise(), rule.label, *(getattr(rule, name) for name in figure_names)]
            for rule in self.all_rules
        ]
        return [["id", "conditions", "class", *figure_names], *rows]

    def importance(self) -> dict[str, float]:
        """Return the importance of each used column, the largest first. The importances add up to 1."""
        importances = self.classifier.importances(len(self.schema.columns), self.class_totals)
        columns = sorted(self.classifier.used_columns(), key=lambda column: (-importances[column], column))
        shares = normalize(importances)
        return {self.schema.columns[column].name: float(shares[column]) for column in columns}

    def added_names(self, input_names: Sequence[str], *, explain: bool = False) -> dict[str, str]:
        """Map the usual name of each column that `predict` adds to a name that no input column has."""
        usual_names = ["prediction", "score", "rule", *self.classifier.added_columns(np.empty(0, np.intp))]
        if explain:
            usual_names.append("reason")
        if self.schema.positive is None:
            usual_names += [f"score_{label}" for label in self.schema.classes]

        taken = {name.strip().lower() for name in input_names}
        names = {}
        for usual_name in usual_names:
            name = f"auc45_{usual_name}" if usual_name.lower() in taken else usual_name
            while name.lower() in taken:
                name += "_"
            taken.add(name.lower())
            names[usual_name] = name
        return names
