"""Make two scorecards on each of a plan's samples, and let held-out rows choose between them.

The *proven* card has just the lines that the real rows show to be more than luck. The *taught* card is longer, and
mostly better where rare rows are few.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import log

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.dataset import Dataset
from auc45cli.errors import count_noun
from auc45cli.learn.folds import TrainingPlan
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.policy import Policy
from auc45cli.learn.scorecards.examples import Examples, balanced_weights, real_examples, with_teacher
from auc45cli.learn.scorecards.lines import add_lines
from auc45cli.learn.scorecards.logistic import fit_logistic, sigmoid
from auc45cli.learn.scorecards.points import DraftScorecard, draft_card, threshold_finder
from auc45cli.learn.selection import Candidate, Selection, SizeSelection
from auc45cli.learn.settings import ScorecardSettings, ValidationSettings
from auc45cli.threads import parallel_map

_LUCK = 3.0  # The log likelihood that a useless column's best line seldom gains.
_DOUBT = 1.0  # Standard errors by which the proven card must lead.
_MOST_TILT = 4.0  # In log odds.
_MOST_ROWS = 5000  # Of each class, to compare the cards on.


def choose_cards(
    data: Dataset,
    plan: TrainingPlan,
    settings: ScorecardSettings,
    validation: ValidationSettings,
    policy: Policy | None,
    monitor: GrowthMonitor,
    *,
    seed: int,
    jobs: int | None,
) -> Selection[DraftScorecard]:
    """Each trial takes the kind of card that its judges choose."""
    samples = plan.to_grow

    def grow(at: int) -> list[DraftScorecard]:
        monitor.progress(f"Adding lines: scorecard {at + 1} of {len(samples)}")
        return _cards(
            data,
            samples[at].grow,
            settings,
            policy,
            np.random.default_rng([seed, at]),
            is_pruned=validation.method != "none",
        )

    cards = dict(zip(samples, parallel_map(grow, range(len(samples)), jobs), strict=True))
    final, of_inner_folds = cards[plan.final], [cards[trial.sample] for trial in plan.inner_folds]
    monitor.grown_leaves = max(len(card.lines) for card in final)
    if len(final) == 1 or not plan.inner_folds:
        return Selection(
            final[-1],
            [own[-1] for own in of_inner_folds],
            SizeSelection(n_training_rows=len(data)),
        )
    held = [data.subsample(trial.held, _MOST_ROWS) for trial in plan.inner_folds]
    log_odds = [_log_odds(own, data, rows) for own, rows in zip(of_inner_folds, held, strict=True)]

    def results(validating_folds: Sequence[int]) -> tuple[Floats, Floats]:
        """[cards] each: their AUCs and their merits."""
        weights = balanced_weights(data, np.concatenate([held[judge] for judge in validating_folds]))
        pooled = np.hstack([log_odds[judge] for judge in validating_folds])
        lines = np.mean([[len(card.lines) for card in of_inner_folds[judge]] for judge in validating_folds], axis=0)
        return _aucs(pooled, weights), _merits(pooled, weights) - validation.size_penalty * lines

    (valid, merits), rows = results(range(len(held))), data.subsample(plan.final.grow, _MOST_ROWS)
    best, own = int(merits.argmax()), _aucs(_log_odds(final, data, rows), balanced_weights(data, rows))
    candidates = [
        Candidate(len(card.lines), float(own[at]), float(valid[at]), float(merits[at]), at == best)
        for at, card in enumerate(final)
    ]
    chosen = [
        of_inner_folds[at][int(results(trial.validating_folds or [at])[1].argmax())]
        for at, trial in enumerate(plan.inner_folds)
    ]
    sizing = SizeSelection(
        n_training_rows=len(data),
        pruning=count_noun(len(candidates), "candidate"),
        method=plan.method,
        score_meaning="minus the Brier score, less a penalty for each line. The second is the distilled scorecard",
        candidates=candidates,
    )
    return Selection(final[best], chosen, sizing)


def _cards(
    data: Dataset,
    rows: Ints,
    settings: ScorecardSettings,
    policy: Policy | None,
    rng: np.random.Generator,
    *,
    is_pruned: bool,
) -> list[DraftScorecard]:
    """The proven card, the taught one, or both in that order."""
    real = real_examples(data, rows, settings, rng)

    def card_from(examples: Examples, price: float) -> DraftScorecard:
        card = draft_card(*add_lines(examples, price, settings), examples, rows, settings)
        if policy is None or not card.lines:
            return card
        # Lines gather where the classes weigh the same. So move that place to where the policy cuts, and fit again.
        cut = min(threshold_finder(card, data, policy)(1), int(card.totals(data, rows).max()))
        odds = np.exp(np.clip(card.log_odds[cut], -_MOST_TILT, _MOST_TILT))
        tilted = replace(examples, weights=examples.weights * np.array([[odds], [1]]) / np.sqrt(odds))
        return draft_card(*add_lines(tilted, price, settings), examples, rows, settings)

    if settings.distil and not is_pruned:
        return [card_from(with_teacher(real, rng), settings.min_gain)]
    luck = (_LUCK + log(len(data.n_categories))) * 2 * float((real.weights**2).sum()) if is_pruned else 0
    proven = card_from(real, max(settings.min_gain, luck))
    if not settings.distil:
        return [proven]
    is_perfect = len(proven.lines) == 1 and np.array_equal(
        proven.totals(data, rows) > 0, data.labels[rows] == data.positive
    )
    return [proven, proven if is_perfect else card_from(with_teacher(real, rng), settings.min_gain)]


def _log_odds(cards: list[DraftScorecard], data: Dataset, rows: Ints) -> Floats:
    """[cards, rows]"""
    return np.array([card.log_odds[card.totals(data, rows)] for card in cards])


def _aucs(log_odds: Floats, weights: Floats) -> Floats:
    aucs: Floats = np.where(log_odds > 0, weights[1], weights[0]).sum(axis=1)
    return aucs


def _merits(log_odds: Floats, weights: Floats) -> Floats:
    """Less the Brier score of each card, once it is calibrated. The proven one has to lead by more than luck."""
    losses = []
    for own in log_odds:
        constant, slope = fit_logistic(own[None], weights).coefficients
        calibrated = constant + slope * own if slope > 0 else 0 * own
        losses.append((weights * sigmoid(np.array([calibrated, -calibrated])) ** 2).sum(axis=0))
    proven, taught = losses
    error = np.sqrt(((proven - taught) ** 2).sum())
    return -np.array([proven.sum() + _DOUBT * error, taught.sum()])
