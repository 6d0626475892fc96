"""Limits on what is flagged, each as an inequality in the numbers of true and false positives."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from auc45cli.arrays import Floats

Rows = TypeVar("Rows", float, Floats)
_SLACK = 1e-9


@dataclass(frozen=True)
class Limits:
    max_fpr: float | None = None
    max_flagged: float | None = None  # A share of all the rows.
    min_precision: float | None = None

    def room(self, found: Rows, *, positives: float, negatives: float, leeway: float = 1.0) -> Any:
        """The most false positives that every limit, times the leeway, allows beside so many true ones."""
        room: Any = found + np.inf
        if self.max_fpr is not None:
            room = np.minimum(room, leeway * self.max_fpr * negatives)
        if self.max_flagged is not None:
            room = np.minimum(room, leeway * self.max_flagged * (positives + negatives) - found)
        if self.min_precision is not None:
            room = np.minimum(room, leeway * found * (1 / self.min_precision - 1))
        return room

    def allow(self, found: Rows, alarms: Rows, *, positives: float, negatives: float, leeway: float = 1.0) -> Any:
        """Whether so many true and false positives, of so many rows, are within the limits."""
        return alarms <= self.room(found, positives=positives, negatives=negatives, leeway=leeway) + _SLACK

    def safely_allow(
        self, found: Rows, alarms: Rows, hidden: Rows, *, positives: float, negatives: float, leeway: float
    ) -> Any:
        """On the training rows themselves, and within the leeway once the false positives that they hide are added."""
        return self.allow(found, alarms, positives=positives, negatives=negatives) & self.allow(
            found, alarms + hidden, positives=positives, negatives=negatives, leeway=leeway
        )
