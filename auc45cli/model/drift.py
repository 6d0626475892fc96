"""How far new rows have moved from the training rows. It needs no labels."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import Any

import numpy as np

from auc45cli.arrays import Floats, Ints, normalize, sum_by
from auc45cli.data.schema import Column
from auc45cli.errors import count_noun, quoted
from auc45cli.model.outcomes import Predictions
from auc45cli.model.profile import Profile
from auc45cli.model.scorecard import Scorecard, band_text
from auc45cli.model.trained import TrainedModel

_CLEAR_PSI = 0.25  # The usual mark of a large shift.
_DEVIATIONS, _MARGIN = 5, 15  # How far beyond its mean under chance the G statistic must be.
FEW_ROWS = 10  # Fewer are examples, and no sample.
_HALF_ROW = 0.5  # Added to each bin, so that an empty one has a logarithm.
_MOST_NAMED = 3


@dataclass(frozen=True)
class Shift:
    """The rows in some bins, in training and now."""

    before: Ints
    now: Ints

    @cached_property
    def psi(self) -> float | None:
        """The population stability index. Rows are smoothed towards both sides' mean, so equal shares give 0."""
        if not self.now.any() or not self.before.any():
            return None
        used = self.before + self.now > 0
        prior = _HALF_ROW * used.sum() * normalize(_shares(self.before[used]) + _shares(self.now[used]))
        before, now = normalize(self.before[used] + prior), normalize(self.now[used] + prior)
        return float(((now - before) * np.log(now / before)).sum())

    @cached_property
    def is_clear(self) -> bool:
        """Whether it is both large, and beyond what so few rows would show by chance."""
        table: Floats = np.array([self.before, self.now], float)[:, self.before + self.now > 0]
        sizes, freedom = table.sum(axis=1), table.shape[1] - 1
        if self.psi is None or sizes[1] < FEW_ROWS:
            return False
        expected = np.outer(sizes, table.sum(axis=0)) / sizes.sum()
        g_statistic = 2 * (table * np.log(np.where(table > 0, table / expected, 1))).sum()
        is_large = self.psi - freedom * (1 / sizes).sum() > _CLEAR_PSI
        return bool(is_large and g_statistic > freedom + _DEVIATIONS * sqrt(2 * freedom) + _MARGIN)

    def shares(self, bins: int | slice) -> tuple[float | None, float | None]:
        before, now = (
            float(np.sum(rows[bins]) / rows.sum()) if rows.any() else None for rows in (self.before, self.now)
        )
        return before, now


class Drift:
    """Counts of new rows, which grow a batch at a time."""

    def __init__(self, model: TrainedModel) -> None:
        self.model = model
        # Each outcome's bin is its rule's id, or its band of totals. The last, and bin 0, are of blended rows.
        self._bin = model.rule_ids
        if model.card:
            starts = [band[0] for band in model.card.bands]
            self._bin = np.append(np.searchsorted(starts, np.arange(len(model.card.outcomes.label)), side="right"), 0)
        n_lines = model.leaves if model.card else 0
        sizes = [self._bin.max() + 1, len(model.schema.classes), n_lines, *(len(one.counts) for one in model.profiles)]
        self._counts = [np.zeros(size, np.intp) for size in sizes]
        self.unseen: Counter[str] = Counter()  # By column.

    def count(self, values: Floats, answers: Predictions) -> list[Ints]:
        """Of one batch, for `add`: by bin, by predicted class, by a scorecard's line, and for each profile."""
        return [
            np.bincount(self._bin.take(answers.outcome), minlength=len(self._counts[0])),
            np.bincount(answers.label, minlength=len(self._counts[1])),
            np.count_nonzero(answers.applied, axis=0),
            *(profile.count(values[profile.column]) for profile in self.model.profiles),
        ]

    def add(self, counts: list[Ints], unseen: Counter[str]) -> None:
        for total, more in zip(self._counts, counts, strict=True):
            total += more
        self.unseen += unseen

    @property
    def rows(self) -> int:
        return int(self._counts[0].sum())

    @cached_property
    def _training_rows(self) -> Floats:
        """[outcomes]. None at a tree's inner nodes."""
        rows: Floats = np.where(self._bin[:-1] > 0, self.model.classifier.outcomes.counts.sum(axis=1), 0.0)
        return rows

    @property
    def bins(self) -> Shift:
        before = sum_by(self._bin[:-1], self._training_rows, len(self._counts[0])).astype(np.intp)
        before[0] = max(self.model.class_counts.sum() - before.sum(), 0)
        return Shift(before, self._counts[0])

    @property
    def predictions(self) -> Shift:
        """By class. Training's leaves out any rows that were blended."""
        before = sum_by(self.model.classifier.outcomes.label, self._training_rows, len(self._counts[1]))
        return Shift(before.astype(np.intp), self._counts[1])

    @property
    def columns(self) -> list[tuple[Profile, Shift]]:
        """The most moved first."""
        found = [
            (one, Shift(np.array(one.counts), now))
            for one, now in zip(self.model.profiles, self._counts[3:], strict=True)
        ]
        return sorted(found, key=lambda pair: -(pair[1].psi or 0))

    def changes(self) -> list[str]:
        """What has clearly moved, the columns first."""
        model, positive = self.model, self.model.schema.positive
        moved = [(profile, shift) for profile, shift in self.columns if shift.is_clear]
        found = [self._column_change(profile, shift) for profile, shift in moved[:_MOST_NAMED]]
        if len(moved) > _MOST_NAMED:
            found.append(f"so have {count_noun(len(moved) - _MOST_NAMED, 'more column')}")
        if self.bins.is_clear:
            at = _most_moved(self.bins)
            answers = f"rule {at} answers" if at else "blending answers"
            what = f"the total is {band_text(model.card.bands[at - 1])} in" if model.card else answers
            found.append(f"{what} {_then_and_now(self.bins, at)}")
        before, now = (share or 0 for share in self.predictions.shares(positive or 0))
        if positive is not None and (self.predictions.is_clear or (found and not before / 2 <= now <= 2 * before)):
            found.append(
                f"{quoted(model.schema.classes[positive])} is predicted for {_then_and_now(self.predictions, positive)}"
            )
        return found

    def warnings(self) -> list[str]:
        changes = self.changes()
        return (
            [f"The rows have drifted from training: {'; '.join(changes)}. `auc45 drift` shows more."] if changes else []
        )

    def figures(self) -> dict[str, Any]:
        """The keys of `drift --json`."""
        model, positive = self.model, self.model.schema.positive
        flagged = (None, None) if positive is None else self.predictions.shares(positive)
        profiled = {model.schema.columns[profile.column].name: (profile, shift) for profile, shift in self.columns}
        used = [model.schema.columns[at].name for at in sorted(model.classifier.columns())]
        return {
            "rows": self.rows,
            "psi": self.bins.psi,
            "flagged": flagged[1],
            "flagged_in_training": flagged[0],
            "moved": self.changes(),
            **(self._card_figures(model.card) if model.card else {"rules": self._rule_figures()}),
            "columns": [self._column_figures(name, profiled.get(name)) for name in dict.fromkeys([*profiled, *used])],
        }

    def _rule_figures(self) -> list[dict[str, Any]]:
        bins = self.bins
        first = 0 if bins.before[0] or bins.now[0] else 1
        return [{"id": at or None, **_share_figures(bins, at)} for at in range(first, len(bins.now))]

    def _card_figures(self, card: Scorecard) -> dict[str, Any]:
        rows, bins = int(self.model.class_counts.sum()), self.bins
        lines = (
            Shift(np.array([before, rows - before]), np.array([now, self.rows - now]))
            for before, now in zip(card.line_counts.sum(axis=1), self._counts[2], strict=True)
        )
        return {
            "rules": [{"id": at, **_share_figures(shift, 0)} for at, shift in enumerate(lines, 1)],
            "totals": [
                {"from": band[0], "to": band[-1], **_share_figures(bins, at)} for at, band in enumerate(card.bands, 1)
            ],
        }

    def _column_figures(self, name: str, profiled: tuple[Profile, Shift] | None) -> dict[str, Any]:
        gaps = profiled[1].shares(-1) if profiled else (None, None)
        return {
            "column": name,
            "psi": profiled[1].psi if profiled else None,
            "gaps": gaps[1],
            "gaps_in_training": gaps[0],
            "unseen": self.unseen[name] / self.rows if self.rows else None,
            "change": self._bin_change(*profiled) if profiled and self.rows else None,
        }

    def _column_change(self, profile: Profile, shift: Shift) -> str:
        return f"{quoted(self.model.schema.columns[profile.column].name)} is {self._bin_change(profile, shift)}"

    def _bin_change(self, profile: Profile, shift: Shift) -> str:
        """The bin that grew most or, of ordered values, the end that did."""
        column, at = self.model.schema.columns[profile.column], _most_moved(shift)
        if at == len(profile.counts) - 1:
            return f"missing in {_then_and_now(shift, at)}"
        if profile.categories is not None:
            value = quoted(column.values[profile.categories[at]]) if at < len(profile.categories) else "rare or unseen"
            return f"{value} in {_then_and_now(shift, at)}"
        return _end_change(column, profile.edges, shift) if profile.edges else f"known in {_then_and_now(shift, at)}"


def _share_figures(shift: Shift, at: int) -> dict[str, float | None]:
    return dict(zip(("share_in_training", "share"), shift.shares(at), strict=True))


def _shares(rows: Ints) -> Floats:
    return normalize(rows.astype(float))


def _end_change(column: Column, edges: tuple[float, ...], shift: Shift) -> str:
    before, now = (_shares(rows[:-1]).cumsum()[:-1] for rows in (shift.before, shift.now))
    at = int(np.abs(now - before).argmax())
    side, bins = ("up to", slice(at + 1)) if now[at] > before[at] else ("over", slice(at + 1, -1))
    return f"{side} {column.threshold_text(edges[at])} in {_then_and_now(shift, bins)}"


def _most_moved(shift: Shift) -> int:
    return int((_shares(shift.now) - _shares(shift.before)).argmax())


def _then_and_now(shift: Shift, bins: int | slice) -> str:
    before, now = (f"{float(f'{100 * (share or 0):.2g}'):g}%" for share in shift.shares(bins))
    return f"{now} of the rows, against {before}"
