"""Scores that can be read as probabilities at the data's own base rate."""

from dataclasses import replace

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, crosstab, normalize, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.learn.decide import HeldOut
from auc45cli.learn.settings import Settings
from auc45cli.model.forms.classifier import Classifier
from auc45cli.model.forms.scorecard import Scorecard

_POWERS = 2.0 ** np.linspace(-2, 2, 13)  # Above 1 sharpens the scores; below 1 flattens them.
_MOST_ROWS = 20_000  # Plenty to fit one number.
_SCALING_STEPS = 30
_TRUSTED_ROWS, _TRUSTED_RARE_ROWS = 20, 4  # What a total's fitted score is worth, whichever is more.
_KEPT = 0.05  # The share of it that always stays, so that no two totals tie.
_DOUBT = 2.0  # The log loss that doubling or halving the power must save: with few rows, it stays near 1.


def calibrate(classifier: Classifier, data: Dataset, held_out: HeldOut | None, settings: Settings) -> Classifier:
    """Count the real rows at each outcome and, where scores were shrunk, make them probabilities again."""
    answers = classifier.predict(data.values)
    classifier = classifier.with_counts(answers, data.labels)
    outcomes = classifier.outcomes
    if settings.calibrate:
        prior = normalize(data.class_totals(np.arange(len(data))))
        power = 1.0 if held_out is None else best_power(held_out.scores, held_out.actual, prior)
        sizes = sum_by(answers.outcome, data.weights, len(outcomes.label))
        scores = sharpened(outcomes.scores, sizes, prior, power)
        if isinstance(classifier, Scorecard):
            found = sum_by(answers.outcome, data.row_weights() * (data.labels == classifier.positive), len(sizes))
            risk = drawn_to_observed(scores[:, classifier.positive], found, sizes)[:, None]
            scores = sharpened(np.where(np.arange(2) == classifier.positive, risk, 1 - risk), sizes, prior, 1)
        outcomes = replace(outcomes, scores=scores)
    return replace(classifier, outcomes=outcomes)


def sharpened(scores: Floats, sizes: Floats, prior: Floats, power: float) -> Floats:
    """Raise each of [n, classes] scores' lift to a power, then scale the classes until the mean is the prior."""
    odds = normalize(prior * (np.maximum(scores, 1e-9) / np.maximum(prior, 1e-12)) ** power).T.copy()
    sizes = normalize(sizes)
    for _ in range(_SCALING_STEPS):
        mean = (odds * sizes).sum(axis=1)
        if np.abs(mean - prior).max() < 1e-4 * prior.min():
            break
        odds = normalize(odds * (prior / np.maximum(mean, TINY))[:, None], axis=0)
    return odds.T


def drawn_to_observed(risk: Floats, found: Floats, sizes: Floats) -> Floats:
    """A scorecard's rising risks, moved towards each total's own rate as far as its rows bear out. They still rise.

    One factor for each point can be far out at the ends, where the rows that matter most are.
    """
    trust = np.maximum(_TRUSTED_ROWS, _TRUSTED_RARE_ROWS / np.maximum(np.minimum(risk, 1 - risk), 1e-6))
    positives, rows = (np.append(0, amounts.cumsum()) for amounts in (found + trust * risk, sizes + trust))
    # Isotonic regression: over the runs of totals that hold each one, the greatest by start of the least by end.
    start, end = np.ogrid[: len(risk), : len(risk)]
    means = np.where(
        start <= end, (positives[end + 1] - positives[start]) / np.maximum(rows[end + 1] - rows[start], 1), np.inf
    )
    least = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
    rising: Floats = np.where(start <= end, least, -np.inf).max(axis=0)
    return (1 - _KEPT) * rising + _KEPT * risk


def best_power(scores: Floats, labels: Ints, prior: Floats) -> float:
    """The power with the least log loss on held-out rows."""
    step = len(labels) // _MOST_ROWS + 1
    # Rows of one leaf share their scores, so count them together.
    order = np.lexsort(scores[::step].T) * step
    first = np.append(True, np.diff(scores[order], axis=0).any(axis=1))
    distinct = scores[order[first]]
    counts = crosstab(np.cumsum(first) - 1, labels[order], distinct.shape)

    def loss(power: float) -> float:
        fitted = sharpened(distinct, counts.sum(axis=1), prior, power)
        return float(_DOUBT * np.log2(power) ** 2 - (counts * np.log(np.maximum(fitted, TINY))).sum())

    best: float = min(_POWERS.tolist(), key=loss)
    return best
