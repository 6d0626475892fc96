"""This module measures how far new rows have drifted from the training rows. It needs no labels."""

from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from auc45cli.arrays import Floats, normalize, sum_by
from auc45cli.data.encoder import Encoded
from auc45cli.data.schema import Column
from auc45cli.errors import count_noun, quoted
from auc45cli.model.forms.classifier import Predictions
from auc45cli.model.profile import Profile, Shift
from auc45cli.model.trained import TrainedModel

_MAX_NAMED_COLUMNS = 3
_NOTABLE_RATIO = 2  # If anything else has drifted, a change of this factor in the flagged share is reported too.


class DriftCounts(NamedTuple):
    """This class holds the histograms of some new rows, in which each row counts by its weight."""

    sizes: Floats  # These three sums are of the rows, of their weights, and of their squared weights.
    by_bin: Floats  # The rows in each of the classifier's drift bins.
    by_class: Floats  # The rows that were predicted to have each class.
    by_matched_rule: Floats  # The sums of `Predictions.matched`.
    by_profile: list[Floats]  # The histogram of each profiled column.

    def arrays(self) -> list[Floats]:
        """Return all the arrays in one flat list."""
        return [self.sizes, self.by_bin, self.by_class, self.by_matched_rule, *self.by_profile]


class Drift:
    """This class counts new rows, a batch at a time, and compares them with the population of the training rows."""

    def __init__(self, model: TrainedModel) -> None:
        self.model = model
        self.unseen: Counter[str] = Counter()  # For each column name, the rows with a category that training lacked.
        self._bin_of_outcome = model.classifier.drift_bins(model.schema.positive)
        self._n_bins = int(self._bin_of_outcome.max()) + 1
        no_rows = Encoded(np.empty((len(model.schema.columns), 0)), Counter())
        self._counts = self.count(no_rows, model.classifier.predict(no_rows.values))

    def count(self, encoded: Encoded, predictions: Predictions) -> DriftCounts:
        """Return the histograms of one batch, to be passed to `add`. Several threads may call this at once."""
        weights = encoded.total_weights
        if weights is None:
            sizes = np.full(3, float(len(predictions.label)))
            by_matched_rule = np.count_nonzero(predictions.matched, axis=0).astype(float)
        else:
            n_rows = len(weights) if encoded.counts is None else encoded.counts.sum()
            squares = weights if encoded.weights is None else weights * encoded.weights
            sizes = np.array([n_rows, weights.sum(), squares.sum()])
            by_matched_rule = weights @ predictions.matched
        return DriftCounts(
            sizes=sizes,
            by_bin=sum_by(self._bin_of_outcome.take(predictions.outcome), weights, self._n_bins),
            by_class=sum_by(predictions.label, weights, len(self.model.schema.classes)),
            by_matched_rule=by_matched_rule,
            by_profile=[profile.count(encoded.values[profile.column], weights) for profile in self.model.profiles],
        )

    def add(self, counts: DriftCounts, unseen: Counter[str]) -> None:
        """Add one batch to the totals."""
        for total, addition in zip(self._counts.arrays(), counts.arrays(), strict=True):
            total += addition
        self.unseen += unseen

    @property
    def rows(self) -> int:
        """Return the number of new rows so far."""
        return int(self._counts.sizes[0])

    def _effective(self, histogram: Floats) -> Floats:
        """Scale a histogram of the new rows to their effective sample size, as `effective_weights` would."""
        _, total_weight, total_squared_weight = self._counts.sizes.tolist()
        scaled: Floats = histogram * (total_weight / total_squared_weight if total_squared_weight else 0)
        return scaled

    @cached_property
    def _training_rows(self) -> Floats:
        """Return the training rows that ended at each outcome, which are none at a tree's inner nodes."""
        has_bin = self._bin_of_outcome[:-1] > 0
        rows: Floats = np.where(has_bin, self.model.classifier.outcomes.population.sum(axis=1), 0.0)
        return rows

    @property
    def bin_shift(self) -> Shift:
        """Return the shift over the classifier's drift bins. Bin 0 holds the rows that were blended."""
        training = sum_by(self._bin_of_outcome[:-1], self._training_rows, self._n_bins)
        n_unblended = self.model.classifier.outcomes.counts[self._bin_of_outcome[:-1] > 0].sum()
        if n_unblended < self.model.class_counts.sum():
            training[0] = max(self.model.class_totals.sum() - training.sum(), 0)
        return Shift(training, self._effective(self._counts.by_bin))

    @property
    def class_shift(self) -> Shift:
        """Return the shift in the predicted classes. The training side leaves out any rows that were blended."""
        training = sum_by(self.model.classifier.outcomes.label, self._training_rows, len(self.model.schema.classes))
        return Shift(training, self._effective(self._counts.by_class))

    @property
    def column_shifts(self) -> list[tuple[Profile, Shift]]:
        """Return the shift of each profiled column, the largest first."""
        shifts = [
            (profile, Shift(np.array(profile.counts, float), self._effective(new_counts)))
            for profile, new_counts in zip(self.model.profiles, self._counts.by_profile, strict=True)
        ]
        return sorted(shifts, key=lambda pair: -(pair[1].psi or 0))

    def changes(self) -> list[str]:
        """Describe each significant shift: first those of the columns, then those of the predictions."""
        changes = self._column_changes()
        bin_shift = self.bin_shift
        if bin_shift.is_significant:
            number = bin_shift.most_grown_bin
            changes.append(f"{self.model.classifier.describe_drift_bin(number)} {_compare_shares(bin_shift, number)}")

        schema = self.model.schema
        if schema.positive is not None:
            class_shift = self.class_shift
            training_share, new_share = (share or 0 for share in class_shift.shares(schema.positive))
            is_steady = training_share / _NOTABLE_RATIO <= new_share <= _NOTABLE_RATIO * training_share
            if class_shift.is_significant or (changes and not is_steady):
                label = quoted(schema.classes[schema.positive])
                changes.append(f"{label} is predicted for {_compare_shares(class_shift, schema.positive)}")
        return changes

    def _column_changes(self) -> list[str]:
        """Describe the largest significant shifts of the columns, and count the rest."""
        shifted = [(profile, shift) for profile, shift in self.column_shifts if shift.is_significant]
        changes = []
        for profile, shift in shifted[:_MAX_NAMED_COLUMNS]:
            column = self.model.schema.columns[profile.column]
            changes.append(f"{quoted(column.name)} is {_largest_change(column, profile, shift)}")
        if len(shifted) > _MAX_NAMED_COLUMNS:
            changes.append(f"so have {count_noun(len(shifted) - _MAX_NAMED_COLUMNS, 'more column')}")
        return changes

    def warnings(self) -> list[str]:
        """Return one warning if the rows have drifted, and none otherwise."""
        changes = self.changes()
        if not changes:
            return []
        return [f"The rows have drifted from training: {'; '.join(changes)}. `auc45 drift` shows more."]

    def figures(self) -> dict[str, Any]:
        """Return the figures under the keys of `auc45 drift --json`."""
        classifier = self.model.classifier
        positive = self.model.schema.positive
        flagged_in_training, flagged = (None, None) if positive is None else self.class_shift.shares(positive)
        columns = [self._column_figures(profile, shift) for profile, shift in self.column_shifts]
        unprofiled = classifier.used_columns() - {profile.column for profile in self.model.profiles}
        columns += [self._figures_without_profile(self.model.schema.columns[index]) for index in sorted(unprofiled)]
        return {
            "rows": self.rows,
            "psi": self.bin_shift.psi,
            "flagged": flagged,
            "flagged_in_training": flagged_in_training,
            "moved": self.changes(),
            **classifier.drift_figures(self.bin_shift, self._effective(self._counts.by_matched_rule)),
            "columns": columns,
        }

    def _figures_without_profile(self, column: Column) -> dict[str, Any]:
        """Return a column's JSON entry, with only the figure that needs no profile filled in."""
        return {
            "column": column.name,
            "psi": None,
            "gaps": None,
            "gaps_in_training": None,
            "unseen": self.unseen[column.name] / self.rows if self.rows else None,
            "change": None,
        }

    def _column_figures(self, profile: Profile, shift: Shift) -> dict[str, Any]:
        """Return a column's JSON entry. The keys that start with `gaps` hold the shares of missing values."""
        column = self.model.schema.columns[profile.column]
        missing_in_training, missing = shift.shares(-1)
        return self._figures_without_profile(column) | {
            "psi": shift.psi,
            "gaps": missing,
            "gaps_in_training": missing_in_training,
            "change": _largest_change(column, profile, shift) if self.rows else None,
        }


def _largest_change(column: Column, profile: Profile, shift: Shift) -> str:
    """Describe the bin of a column that has grown the most or, for ordered values, the tail that has."""
    number = shift.most_grown_bin
    if number == len(profile.counts) - 1:
        values = "missing"
    elif profile.categories is not None:
        is_listed = number < len(profile.categories)
        values = quoted(column.values[profile.categories[number]]) if is_listed else "rare or unseen"
    elif profile.edges:
        return _largest_tail_change(column, profile.edges, shift)
    else:
        values = "known"
    return f"{values} in {_compare_shares(shift, number)}"


def _largest_tail_change(column: Column, edges: tuple[float, ...], shift: Shift) -> str:
    """Describe the tail that has grown, cut where the two cumulative distributions of known values differ most."""
    training_cumulative = normalize(shift.training[:-1]).cumsum()[:-1]
    new_cumulative = normalize(shift.new[:-1]).cumsum()[:-1]
    edge = int(np.abs(new_cumulative - training_cumulative).argmax())
    threshold = column.threshold_text(edges[edge])
    if new_cumulative[edge] > training_cumulative[edge]:
        return f"up to {threshold} in {_compare_shares(shift, slice(edge + 1))}"
    return f"over {threshold} in {_compare_shares(shift, slice(edge + 1, -1))}"


def _compare_shares(shift: Shift, bins: int | slice) -> str:
    """Return words such as "40% of the rows, against 12%"."""
    training_share, new_share = shift.shares(bins)
    return f"{_percentage(new_share)} of the rows, against {_percentage(training_share)}"


def _percentage(share: float | None) -> str:
    """Return a share as a percentage with two significant digits."""
    rounded = float(f"{100 * (share or 0):.2g}")
    return f"{rounded:g}%"
