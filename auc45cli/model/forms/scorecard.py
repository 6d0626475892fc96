"""This module defines the scorecard, which adds up points and flags the rows whose total reaches a threshold."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import log
from operator import itemgetter
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from auc45cli.arrays import TINY, Floats, Ints
from auc45cli.data.schema import Schema
from auc45cli.errors import require
from auc45cli.model.conditions import Recoding
from auc45cli.model.forms.classifier import Classifier, Outcomes, Predictions
from auc45cli.model.forms.records import ConditionRecord, Index, Record, RowCount, Weight
from auc45cli.model.lines import MAX_POINTS_PER_LINE, MAX_SCALED_POINTS, MAX_TOTALS, Line, are_bins
from auc45cli.model.points_table import PointsTable
from auc45cli.model.profile import Shift
from auc45cli.model.reasons import bin_text
from auc45cli.model.rules import Rule, lift_of, share_of
from auc45cli.model.wording import ConditionFormatter

_MAX_BANDS = 10
_ROWS_FOR_EMPTY_CLASS = 0.5  # In a weight of evidence, a class with no rows in the bin counts as this many.


class _LineRecord(Record):
    """This record stores one line, and the rows of each class that matched it."""

    condition: ConditionRecord
    points: Annotated[int, Field(ge=-MAX_SCALED_POINTS, le=MAX_SCALED_POINTS)]
    counts: Annotated[list[RowCount], Field(min_length=2, max_length=2)]
    weights: Annotated[list[Weight], Field(min_length=2, max_length=2)] | None = None
    average: bool = False


class _ScorecardRecord(Record):
    """This record stores a scorecard."""

    lines: list[_LineRecord]
    threshold: Index
    binned: bool = False
    higher_is_safer: bool = False


@dataclass(frozen=True, repr=False, kw_only=True)
class PointsRule(Rule):
    """This rule presents one line of a scorecard. Its label is always the positive class.

    The weight of evidence and the information value are None unless the line is a bin.
    """

    points: int
    average: bool  # Whether the bin has the column's average points, because training had too few such rows.
    is_bin: bool
    woe: float | None  # The weight of evidence: the log of the bin's share of the negatives over that of the positives.
    information_value: float | None  # This belongs to the whole column.

    figure_names = ("points", "rows", "correct", "precision", "lift", "average", "woe", "information_value")

    @property
    def score(self) -> None:
        """Return None, because a scorecard's scores belong to its totals and not to its lines."""
        return None

    def premise(self, *, plain: bool = False) -> str:
        if plain and self.is_bin:
            return bin_text(self.conditions[0], self.formatter, plain=True)
        return super().premise(plain=plain)

    @property
    def text(self) -> str:
        return f"IF {self.premise()} THEN {points_text(self.points)}{' (average)' if self.average else ''}"


@dataclass(frozen=True, kw_only=True)
class Scorecard(Classifier):
    """A scorecard has one outcome for each risk total, as `PointsTable` defines it."""

    table: PointsTable
    threshold: int  # The lowest risk total that is predicted positive.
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
    def lines(self) -> tuple[Line, ...]:
        """Return the lines of the table."""
        return self.table.lines

    @property
    def leaves(self) -> int:
        return self.table.size

    @property
    def depth(self) -> int:
        return min(self.leaves, 1)

    def used_columns(self) -> set[int]:
        return set(self.table.by_column)

    def named_categories(self, column: int) -> set[int]:
        return {category for line in self.table.by_column[column] for category in line.condition.values or ()}

    def recoded(self, recoding: Recoding) -> Self:
        return replace(self, table=self.table.recoded(recoding))

    def predict(self, values: Floats, rows: Ints | None = None) -> Predictions:
        matched = self.table.match(values, rows)
        return self.outcomes.predictions_for(self.table.add_up(matched), matched.T)

    def added_columns(self, outcome: Ints) -> dict[str, list[int]]:
        return {"points": list(map(self.table.points_at, outcome.tolist()))}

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
        woes, information_values = self._evidence(class_totals)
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
                average=line.is_average,
                is_bin=self.table.is_binned,
                woe=woes[position],
                information_value=information_values.get(line.condition.column),
            )
            for position, (line, counts, population) in enumerate(
                zip(self.lines, self.line_counts.tolist(), self.line_population.tolist(), strict=True)
            )
        ]

    def _evidence(self, class_totals: Floats) -> tuple[list[float | None], dict[int, float]]:
        """Return each bin's weight of evidence, which needs some rows, and each column's information value."""
        woes: list[float | None] = [None] * len(self.lines)
        information_values: dict[int, float] = {}
        if not (self.table.is_binned and class_totals.all()):
            return woes, information_values
        population = self.line_population
        # With weights, a row of a class stands for the class's mean weight.
        row_weights = class_totals / np.maximum(self.outcomes.counts.sum(axis=0), 1)
        shares = np.where(population > 0, population, _ROWS_FOR_EMPTY_CLASS * row_weights) / class_totals
        for position in np.flatnonzero(population.any(axis=1)).tolist():
            of_positives, of_negatives = shares[position, [self.positive, 1 - self.positive]].tolist()
            woes[position] = woe = log(of_negatives / of_positives)
            column = self.lines[position].condition.column
            information_values[column] = information_values.get(column, 0) + (of_negatives - of_positives) * woe
        return woes, information_values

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
            difference = self.table.risk_of(line) * (rates[1] - rates[0])
            importances[line.condition.column] += difference if self.table.is_binned else abs(difference)
        return np.abs(importances)

    def extra_figures(self, schema: Schema) -> dict[str, Any]:
        """Return the threshold, and the figures of each total."""
        population = self.outcomes.population.tolist()
        totals = [
            {
                "points": self.table.points_at(total),
                "class": schema.classes[self.outcomes.label[total]],
                "score": float(self.outcomes.scores[total, self.positive]),
                "rows": sum(counts),
                "positives": counts[self.positive],
                "rate": share_of(self.positive, population[total]),
            }
            for total, counts in enumerate(self.outcomes.counts.tolist())
        ]
        return {
            "threshold": self.table.points_at(self.threshold),
            "higher_is_safer": self.table.higher_is_safer,
            "totals": sorted(totals, key=itemgetter("points")),
        }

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
            totals = [total for total in self.table.possible_totals if start <= total < stop]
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

    def _points_range(self, band: range) -> list[int]:
        """Return the lowest and the highest sum of points in a band of risk totals."""
        return sorted(map(self.table.points_at, (band[0], band[-1])))

    def band_text(self, band: range) -> str:
        """Return a band of risk totals as text in points, such as `3-5` or `6`."""
        lowest, highest = self._points_range(band)
        return str(lowest) if lowest == highest else f"{lowest}{' to ' if lowest < 0 else '-'}{highest}"

    def drift_bins(self, positive: int | None) -> Ints:
        """Give each band of totals a bin."""
        starts = [band[0] for band in self.bands]
        return np.append(np.searchsorted(starts, np.arange(len(self.outcomes.label)), side="right"), 0)

    def describe_drift_bin(self, number: int) -> str:
        return f"the total is {self.band_text(self.bands[number - 1])} in"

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
            dict(zip(("from", "to"), self._points_range(band), strict=True)) | bins.share_figures(number)
            for number, band in enumerate(self.bands, 1)
        ]
        return {"rules": lines, "totals": bands}

    def to_record(self) -> _ScorecardRecord:
        lines = []
        for position, line in enumerate(self.lines):
            optional: dict[str, Any] = {"average": True} if line.is_average else {}
            if self.line_weights is not None:
                optional["weights"] = self.line_weights[position].tolist()
            condition = ConditionRecord.from_condition(line.condition)
            counts = self.line_counts[position].tolist()
            lines.append(_LineRecord(condition=condition, points=line.points, counts=counts, **optional))
        table = self.table
        return _ScorecardRecord(
            lines=lines, threshold=self.threshold, binned=table.is_binned, higher_is_safer=table.higher_is_safer
        )

    @classmethod
    def from_record(cls, record: _ScorecardRecord, outcomes: Outcomes, schema: Schema) -> Self:
        require(schema.positive is not None, "a scorecard has no positive class")
        lines = tuple(Line(line.condition.to_condition(schema), line.points, line.average) for line in record.lines)
        table = PointsTable(lines, record.binned, record.higher_is_safer)
        require(record.binned or not record.higher_is_safer, "a bank's scale has no bins")
        require(not record.binned or all(map(are_bins, table.by_column.values())), "bins overlap, or leave a gap")
        are_small = all(0 <= line.points <= MAX_POINTS_PER_LINE for line in lines)
        require(are_small or record.higher_is_safer, "a line has too many or too few points")
        require(len(outcomes.label) == table.n_totals <= MAX_TOTALS, "the totals are miscounted")
        is_flagged = np.arange(len(outcomes.label)) >= record.threshold
        require(np.array_equal(outcomes.label == schema.positive, is_flagged), "the labels do not follow the threshold")
        is_weighted = outcomes.weights is not None
        require(all((line.weights is not None) == is_weighted for line in record.lines), "some weights are absent")
        return cls(
            table=table,
            threshold=record.threshold,
            positive=schema.positive or 0,
            outcomes=outcomes,
            line_counts=np.array([line.counts for line in record.lines], np.intp).reshape(-1, 2),
            line_weights=np.array([line.weights for line in record.lines], float).reshape(-1, 2)
            if is_weighted
            else None,
        )


def points_text(points: int) -> str:
    """Return points with their sign, as in `+3 points`."""
    return f"{points:+} {'point' if abs(points) == 1 else 'points'}"


CLASSIFIER = Scorecard
