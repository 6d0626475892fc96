"""This module fits two scorecards to each sample of a training plan, and chooses between them by cross-validation.

The direct scorecard is fitted to the real rows, and has only the lines whose gain exceeds a noise threshold. The
distilled scorecard is also fitted to synthetic rows that a random forest has labelled. It is longer, and is usually
better when the rare class has few rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import log

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.dataset import Dataset
from auc45cli.errors import count_noun
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.plan import TrainingPlan
from auc45cli.learn.policy import Policy
from auc45cli.learn.scorecards.examples import Examples, add_synthetic_rows, balanced_weights, real_examples
from auc45cli.learn.scorecards.lines import select_splits
from auc45cli.learn.scorecards.logistic import fit_logistic, sigmoid
from auc45cli.learn.scorecards.points import DraftScorecard, draft_scorecard, threshold_finder
from auc45cli.learn.selection import Candidate, Selection, SizeSelection
from auc45cli.learn.settings import ScorecardSettings, ValidationSettings
from auc45cli.threads import parallel_map

_NOISE_LOG_LIKELIHOOD = 3.0  # The best line of an uninformative column seldom gains this much log likelihood.
_REQUIRED_LEAD_IN_STANDARD_ERRORS = 1.0  # The distilled scorecard is usually better, so the direct one must lead.
_MAX_LOG_CLASS_WEIGHT_RATIO = 4.0  # This stops an extreme threshold from leaving one class with almost no weight.
_MAX_VALIDATION_ROWS_PER_CLASS = 5000  # This bounds the time that it takes to compare the scorecards.


def choose_scorecards(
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
    """Fit the final scorecard and one for each inner fold, choosing between the direct and the distilled one."""
    samples = plan.to_grow

    def fit_sample(index: int) -> list[DraftScorecard]:
        monitor.progress(f"Adding lines: scorecard {index + 1} of {len(samples)}")
        rng = np.random.default_rng([seed, index])
        return _fit_candidates(data, samples[index].train, settings, policy, rng, is_pruned=validation.method != "none")

    drafts = dict(zip(samples, parallel_map(fit_sample, range(len(samples)), jobs), strict=True))
    final_drafts = drafts[plan.final]
    fold_drafts = [drafts[fold.sample] for fold in plan.inner_folds]
    monitor.grown_leaves = max(len(draft.lines) for draft in final_drafts)
    if len(final_drafts) == 1 or not plan.inner_folds:
        # Without validation, the last candidate is taken. It is the distilled scorecard, if there is one.
        of_inner_folds = [candidates[-1] for candidates in fold_drafts]
        return Selection(final_drafts[-1], of_inner_folds, SizeSelection(n_training_rows=len(data)))
    return _choose_by_folds(final_drafts, fold_drafts, data, plan, validation.size_penalty)


def _fit_candidates(
    data: Dataset,
    rows: Ints,
    settings: ScorecardSettings,
    policy: Policy | None,
    rng: np.random.Generator,
    *,
    is_pruned: bool,
) -> list[DraftScorecard]:
    """Return the direct scorecard, the distilled one, or both in that order."""
    real = real_examples(data, rows, settings, rng)

    def fit(examples: Examples, min_gain: float) -> DraftScorecard:
        splits, regression = select_splits(examples, min_gain, settings)
        draft = draft_scorecard(splits, regression, examples, rows, settings)
        if policy is None or not draft.lines:
            return draft
        splits, regression = select_splits(_reweight_for_policy(examples, draft, data, policy), min_gain, settings)
        return draft_scorecard(splits, regression, examples, rows, settings)

    if settings.distil and not is_pruned:
        return [fit(add_synthetic_rows(real, rng), settings.min_gain)]
    noise_threshold = _noise_threshold(real, n_columns=len(data.n_categories)) if is_pruned else 0
    direct = fit(real, max(settings.min_gain, noise_threshold))
    if not settings.distil:
        return [direct]
    if len(direct.lines) == 1 and np.array_equal(direct.totals(data, rows) > 0, data.labels[rows] == data.positive):
        return [direct, direct]  # One line separates the classes perfectly, so distillation has nothing to add.
    return [direct, fit(add_synthetic_rows(real, rng), settings.min_gain)]


def _noise_threshold(examples: Examples, n_columns: int) -> float:
    """Return the reduction in mean log loss that a line must exceed, so that chance is unlikely to explain it.

    The logarithm of the number of columns is a Bonferroni correction for taking the best of them. The sum of the
    squared weights is 1 over the effective sample size, so it converts a log likelihood into a mean loss.
    """
    return (_NOISE_LOG_LIKELIHOOD + log(n_columns)) * 2 * float((examples.weights**2).sum())


def _reweight_for_policy(examples: Examples, draft: DraftScorecard, data: Dataset, policy: Policy) -> Examples:
    """Return the examples with class weights that make the odds even at the total where the policy starts to flag.

    Logistic regression spends its lines on the rows whose odds are about even. After this change, those are the rows
    near the policy's threshold.
    """
    find_threshold = threshold_finder(draft, data, policy)
    threshold = min(find_threshold(1), int(draft.totals(data, draft.rows).max()))
    odds = np.exp(np.clip(draft.log_odds[threshold], -_MAX_LOG_CLASS_WEIGHT_RATIO, _MAX_LOG_CLASS_WEIGHT_RATIO))
    # The negatives are multiplied by the root of the odds, and the positives are divided by it.
    return replace(examples, weights=examples.weights * np.array([[odds], [1]]) / np.sqrt(odds))


def _choose_by_folds(
    final_drafts: list[DraftScorecard],
    fold_drafts: list[list[DraftScorecard]],
    data: Dataset,
    plan: TrainingPlan,
    size_penalty: float,
) -> Selection[DraftScorecard]:
    """Choose between the direct and the distilled scorecard. `fold_drafts` holds both for each inner fold.

    The final scorecard takes the choice of all the inner folds. Each inner fold takes the choice of the folds that
    validate it, so that its own held-out rows still give an unbiased estimate.
    """
    held_rows = [data.subsample(fold.test, _MAX_VALIDATION_ROWS_PER_CLASS) for fold in plan.inner_folds]
    held_log_odds = [_log_odds(drafts, data, rows) for drafts, rows in zip(fold_drafts, held_rows, strict=True)]

    def validate(folds: Sequence[int]) -> tuple[Floats, Floats]:
        """Return the AUCs and the validation scores on these folds' pooled rows. Each has the shape [scorecards]."""
        weights = balanced_weights(data, np.concatenate([held_rows[fold] for fold in folds]))
        log_odds = np.hstack([held_log_odds[fold] for fold in folds])
        mean_lines = np.mean([[len(draft.lines) for draft in fold_drafts[fold]] for fold in folds], axis=0)
        return _aucs(log_odds, weights), _negative_brier_scores(log_odds, weights) - size_penalty * mean_lines

    of_inner_folds = []
    for index, fold in enumerate(plan.inner_folds):
        _, fold_scores = validate(fold.validating_folds or [index])
        of_inner_folds.append(fold_drafts[index][int(fold_scores.argmax())])

    held_out_aucs, scores = validate(range(len(plan.inner_folds)))
    best = int(scores.argmax())
    training_rows = data.subsample(plan.final.train, _MAX_VALIDATION_ROWS_PER_CLASS)
    training_aucs = _aucs(_log_odds(final_drafts, data, training_rows), balanced_weights(data, training_rows))
    candidates = [
        Candidate(
            len(draft.lines),
            float(training_aucs[index]),
            float(held_out_aucs[index]),
            float(scores[index]),
            chosen=index == best,
        )
        for index, draft in enumerate(final_drafts)
    ]
    sizing = SizeSelection(
        n_training_rows=len(data),
        pruning=count_noun(len(candidates), "candidate"),
        method=plan.method,
        score_meaning="minus the Brier score, less a penalty for each line. The second is the distilled scorecard",
        candidates=candidates,
    )
    return Selection(final_drafts[best], of_inner_folds, sizing)


def _log_odds(drafts: list[DraftScorecard], data: Dataset, rows: Ints) -> Floats:
    """Return the log odds that each scorecard gives each row, with shape [scorecards, rows]."""
    return np.array([draft.log_odds[draft.totals(data, rows)] for draft in drafts])


def _aucs(log_odds: Floats, weights: Floats) -> Floats:
    """Return each scorecard's AUC when it flags the rows with positive log odds.

    `log_odds` has the shape [scorecards, rows], and `weights` comes from `balanced_weights`. The AUC of hard labels is
    the balanced accuracy, which is the total weight of the correct predictions.
    """
    aucs: Floats = np.where(log_odds > 0, weights[1], weights[0]).sum(axis=1)
    return aucs


def _negative_brier_scores(log_odds: Floats, weights: Floats) -> Floats:
    """Return minus the Brier scores of the direct and the distilled scorecard, after Platt scaling of each.

    The arguments are those of `_aucs`. The direct scorecard is charged the lead that is required of it, in standard
    errors of the paired difference.
    """
    losses = []  # Each scorecard gets an array of weighted squared errors, with shape [rows].
    for uncalibrated in log_odds:
        intercept, slope = fit_logistic(uncalibrated[None], weights).coefficients
        # A scorecard that ranks the rows backwards gets no credit for that, and predicts even odds.
        calibrated = intercept + slope * uncalibrated if slope > 0 else np.zeros_like(uncalibrated)
        errors = sigmoid(np.array([calibrated, -calibrated]))  # Shape [2, rows]: as a negative, and as a positive.
        losses.append((weights * errors**2).sum(axis=0))
    direct, distilled = losses
    standard_error = np.sqrt(((direct - distilled) ** 2).sum())
    return -np.array([direct.sum() + _REQUIRED_LEAD_IN_STANDARD_ERRORS * standard_error, distilled.sum()])
