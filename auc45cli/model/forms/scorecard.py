"""This module defines the scorecard, which adds up points and flags the rows whose total reaches a threshold."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from auc45cli.arrays import TINY, Bools, Floats, Ints
from auc45cli.data.schema import Schema
from auc45cli.errors import count_noun, require
from auc45cli.model.conditions import Condition, Recoding
from auc45cli.model.forms.classifier import Classifier, Outcomes, Predictions
from auc45cli.model.forms.records import ConditionRecord, Index, Record, RowCount, Weight
from auc45cli.model.profile import Shift
from auc45cli.model.rules import Rule, lift_of, share_of
from auc45cli.model.wording import ConditionFormatter

MAX_POINTS_PER_LINE = 99  # This limit matters only for a scorecard that a person has written or edited.
_MAX_BANDS = 10


class _LineRecord(Record):
    """This record stores one line, and the rows of each class that matched it."""

    condition: ConditionRecord
    points: Annotated[int, Field(ge=1, le=MAX_POINTS_PER_LINE)]
    counts: Annotated[list[RowCount], Field(min_length=2, max_length=2)]
    weights: Annotated[list[Weight], Field(min_length=2, max_length=2)] | None = None


class _ScorecardRecord(Record):
    """This record stores a scorecard."""

    lines: list[_LineRecord]
    threshold: Index


@dataclass(frozen=True)
class Line:
    """A line of a scorecard gives its points to each row that meets its condition."""

    condition: Condition
    points: int


@dataclass(frozen=True, repr=False, kw_only=True)
class PointsRule(Rule):
    """This rule presents one line of a scorecard. Its label is always the positive class."""

    points: int

    figure_names = ("points", "rows", "correct", "precision", "lift")

    @property
    def score(self) -> None:
        """Return None, because a scorecard's scores belong to its totals and not to its lines."""
        return None

    @property
    def text(self) -> str:
        return f"IF {self.premise()} THEN +{count_noun(self.points, 'point')}"


@dataclass(frozen=True, kw_only=True)
class Scorecard(Classifier):
    """A scorecard has one outcome for each total, from 0 to the sum of all its points."""

    lines: tuple[Line, ...]
    threshold: int  # The lowest total that is predicted positive.
    positive: int  # The positive class.
    line_counts: Ints  # Shape [lines, classes]. The unweighted number of rows that match each line.
    line_weights: Floats | None = None  # Shape [lines, classes]. If the rows had unequal weights, these are their sums.

    form = "scorecard"
    noun = "scorecard"
    trivial_description = "has no lines"
    rule_type = PointsRule
    record_type = _ScorecardRecord

    @property
    def line_population(self) -> Floats:
        """Return what `Outcomes.population` is for the totals, but for the lines."""
        return self.line_counts.astype(float) if self.line_weights is None else self.line_weights

    @property
    def leaves(self) -> int:
        return len(self.lines)

    @property
    def depth(self) -> int:
        return min(len(self.lines), 1)

    def used_columns(self) -> set[int]:
        return {line.condition.column for line in self.lines}

    def named_categories(self, column: int) -> set[int]:
        conditions = [line.condition for line in self.lines if line.condition.column == column]
        return {category for condition in conditions for category in condition.values or ()}

    def recoded(self, recoding: Recoding) -> Self:
        return replace(self, lines=tuple(Line(line.condition.recoded(recoding), line.points) for line in self.lines))

    def predict(self, values: Floats, rows: Ints | None = None) -> Predictions:
        matched = evaluate_conditions([line.condition for line in self.lines], values, rows)
        return self.outcomes.predictions_for(_add_points(self.lines, matched), matched.T)

    def added_columns(self, outcome: Ints) -> dict[str, list[int]]:
        return {"points": outcome.tolist()}

    def with_counts(self, predictions: Predictions, labels: Ints, weights: Floats | None) -> Self:
        """Count the rows at each total, and those that match each line."""

        def sums_by_line(row_weights: Floats | None) -> Floats:
            sums = [
                np.bincount(labels[matches], None if row_weights is None else row_weights[matches], minlength=2)
                for matches in predictions.matched.T
            ]
            return np.array(sums, float).reshape(-1, 2)

        return replace(
            super().with_counts(predictions, labels, weights),
            line_counts=sums_by_line(None).astype(np.intp),
            line_weights=None if weights is None else sums_by_line(weights),
        )

    def rules(self, formatter: ConditionFormatter, class_totals: Floats) -> list[Rule]:
        return [
            PointsRule(
                formatter=formatter,
                id=position + 1,
                conditions=(line.condition,),
                label=formatter.schema.classes[self.positive],
                rows=sum(counts),
                correct=counts[self.positive],
                precision=share_of(self.positive, population),
                lift=lift_of(self.positive, population, class_totals.tolist()),
                points=line.points,
            )
            for position, (line, counts, population) in enumerate(
                zip(self.lines, self.line_counts.tolist(), self.line_population.tolist(), strict=True)
            )
        ]

    def rule_ids(self, positive: int | None) -> Ints:
        """Return only zeros, because a total comes from several lines and not from one rule."""
        return np.zeros(len(self.outcomes.label) + 1, np.intp)

    def formatter(self, schema: Schema) -> ConditionFormatter:
        """Spell out every category and missing value, because people add up a scorecard by hand."""
        return ConditionFormatter(schema, abbreviate=False)

    def predicted_classes(self) -> set[int]:
        """Return the classes of the totals that some counted row reached."""
        return set(self.outcomes.label[self.outcomes.counts.any(axis=1)].tolist())

    def importances(self, n_columns: int, class_totals: Floats) -> Floats:
        """Add up how many points each of a column's lines puts between the mean totals of the two classes."""
        importances = np.zeros(n_columns)
        match_rates = self.line_population / np.maximum(class_totals, TINY)
        for line, rates in zip(self.lines, match_rates, strict=True):
            importances[line.condition.column] += line.points * abs(rates[1] - rates[0])
        return importances

    def extra_figures(self, schema: Schema) -> dict[str, Any]:
        """Return the threshold, and the figures of each total."""
        population = self.outcomes.population.tolist()
        totals = [
            {
                "points": total,
                "class": schema.classes[self.outcomes.label[total]],
                "score": float(self.outcomes.scores[total, self.positive]),
                "rows": sum(counts),
                "positives": counts[self.positive],
                "rate": share_of(self.positive, population[total]),
            }
            for total, counts in enumerate(self.outcomes.counts.tolist())
        ]
        return {"threshold": self.threshold, "totals": totals}

    @cached_property
    def possible_totals(self) -> list[int]:
        """Return the sum of the points of every subset of the lines, in rising order."""
        totals = {0}
        for line in self.lines:
            totals |= {total + line.points for total in totals}
        return sorted(totals)

    @cached_property
    def bands(self) -> list[range]:
        """Return a few rising ranges that cover the possible totals. No range crosses the threshold."""
        n_totals = len(self.outcomes.counts)
        starts = self._band_starts().tolist()
        unflagged_starts = sorted({start for start in starts if start < self.threshold})
        flagged_starts = sorted({start for start in starts if start >= self.threshold})
        # The first band on each side of the threshold is extended down, to 0 and to the threshold.
        edges = sorted({0, *unflagged_starts[1:], min(self.threshold, n_totals), *flagged_starts[1:], n_totals})
        bands = []
        for start, stop in pairwise(edges):
            totals = [total for total in self.possible_totals if start <= total < stop]
            if totals:
                bands.append(range(totals[0], totals[-1] + 1))
        return bands

    def _band_starts(self) -> Ints:
        """Return totals that rows have reached, and that divide the class-balanced rows into nearly equal parts."""
        population = self.outcomes.population
        reached = np.flatnonzero(population.any(axis=1))
        if len(reached) <= _MAX_BANDS:
            return reached
        share = (population / np.maximum(population.sum(axis=0), TINY)).mean(axis=1)
        share_below = np.cumsum(share) - share
        unflagged_share = share_below[min(self.threshold, len(share_below) - 1)]
        n_unflagged_bands = int(np.clip(round(unflagged_share * _MAX_BANDS), 1, _MAX_BANDS - 1))
        quantiles = np.append(
            np.linspace(0, unflagged_share, n_unflagged_bands, endpoint=False),
            np.linspace(unflagged_share, 1, _MAX_BANDS - n_unflagged_bands, endpoint=False),
        )
        nearest: Ints = reached[np.abs(share_below[reached] - quantiles[:, None]).argmin(axis=1)]
        return nearest

    def drift_bins(self, positive: int | None) -> Ints:
        """Give each band of totals a bin."""
        starts = [band[0] for band in self.bands]
        return np.append(np.searchsorted(starts, np.arange(len(self.outcomes.label)), side="right"), 0)

    def describe_drift_bin(self, number: int) -> str:
        return f"the total is {band_text(self.bands[number - 1])} in"

    def drift_figures(self, bins: Shift, matched_counts: Floats) -> dict[str, Any]:
        """Return the share of the rows that match each line, and the share in each band."""
        lines = []
        for number, (in_training, in_new) in enumerate(
            zip(self.line_population.sum(axis=1), matched_counts, strict=True), 1
        ):
            matching_and_other_rows = Shift(
                training=np.array([in_training, bins.training.sum() - in_training]),
                new=np.array([in_new, bins.new.sum() - in_new]),
            )
            lines.append({"id": number, **matching_and_other_rows.share_figures(0)})
        bands = [
            {"from": band[0], "to": band[-1], **bins.share_figures(number)} for number, band in enumerate(self.bands, 1)
        ]
        return {"rules": lines, "totals": bands}

    def to_record(self) -> _ScorecardRecord:
        lines = [
            _LineRecord(condition=ConditionRecord.from_condition(line.condition), points=line.points, counts=counts)
            for line, counts in zip(self.lines, self.line_counts.tolist(), strict=True)
        ]
        if self.line_weights is not None:
            weights = self.line_weights.tolist()
            lines = [line.model_copy(update={"weights": sums}) for line, sums in zip(lines, weights, strict=True)]
        return _ScorecardRecord(lines=lines, threshold=self.threshold)

    @classmethod
    def from_record(cls, record: _ScorecardRecord, outcomes: Outcomes, schema: Schema) -> Self:
        require(schema.positive is not None, "a scorecard has no positive class")
        require(len(outcomes.label) == sum(line.points for line in record.lines) + 1, "the totals are miscounted")
        is_flagged = np.arange(len(outcomes.label)) >= record.threshold
        require(np.array_equal(outcomes.label == schema.positive, is_flagged), "the labels do not follow the threshold")
        is_weighted = outcomes.weights is not None
        require(all((line.weights is not None) == is_weighted for line in record.lines), "some weights are absent")
        return cls(
            lines=tuple(Line(line.condition.to_condition(schema), line.points) for line in record.lines),
            threshold=record.threshold,
            positive=schema.positive or 0,
            outcomes=outcomes,
            line_counts=np.array([line.counts for line in record.lines], np.intp).reshape(-1, 2),
            line_weights=np.array([line.weights for line in record.lines], float).reshape(-1, 2)
            if is_weighted
            else None,
        )


def band_text(band: range) -> str:
    """Return a band of totals as text, such as `3-5` or `6`."""
    return f"{band[0]}-{band[-1]}" if len(band) > 1 else str(band[0])


def evaluate_conditions(conditions: list[Condition], values: Floats, rows: Ints | None = None) -> Bools:
    """Return whether each condition holds for each of the given rows, in the shape [conditions, rows]."""
    matched = np.empty((len(conditions), values.shape[1] if rows is None else len(rows)), bool)
    for index, condition in enumerate(conditions):
        column = values[condition.column]
        matched[index] = condition.holds(column if rows is None else column.take(rows))
    return matched


def total_points(lines: tuple[Line, ...], values: Floats, rows: Ints | None = None) -> Ints:
    """Return the total of points of each of the given rows."""
    return _add_points(lines, evaluate_conditions([line.condition for line in lines], values, rows))


def _add_points(lines: tuple[Line, ...], matched: Bools) -> Ints:
    """Return each row's total, given which lines it matches in the shape [lines, rows]."""
    total = np.zeros(matched.shape[1], np.int32)
    for line, matches in zip(lines, matched, strict=True):
        total += matches * np.int32(line.points)
    return total.astype(np.intp)


CLASSIFIER = Scorecard
