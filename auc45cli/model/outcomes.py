"""What a model can say, and what it said of some rows."""

from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Predictions:
    outcome: Ints  # [rows]. BLEND for a row that ended in several leaves.
    label: Ints  # [rows]
    scores: Floats  # [rows, classes]
    applied: Bools  # [rows, lines]. Those of a scorecard that hold; other models have no lines.


@dataclass(frozen=True)
class Outcomes:
    """What each node of a tree, each rule of a list, or each total of a scorecard says."""

    label: Ints  # [outcomes]
    scores: Floats  # [outcomes, classes]. Probabilities at the training data's base rate.
    counts: Ints  # [outcomes, classes]. Real training rows.

    def take(self, index: Ints) -> "Outcomes":
        return Outcomes(self.label[index], self.scores[index], self.counts[index])

    def answers(self, outcome: Ints, applied: Bools | None = None) -> Predictions:
        """For rows that have reached these outcomes."""
        applied = np.empty((len(outcome), 0), bool) if applied is None else applied
        return Predictions(outcome, self.label.take(outcome), self.scores.take(outcome, axis=0), applied)
