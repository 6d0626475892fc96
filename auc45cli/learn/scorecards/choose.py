"""This module decides how long a scorecard should be, and fits one to each sample of a training plan.

The short scorecard has only bins that are each significant. It is kept if it is full, or if the columns show no further
effect. Otherwise the rows hold more effects than they can prove one by one, and a longer scorecard predicts better.
That one is distilled from a random forest, unless the rare class has very many rows.
"""

from dataclasses import dataclass, replace
from math import log

import numpy as np

from auc45cli.arrays import normalize
from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.plan import TrainingPlan
from auc45cli.learn.policy import Policy
from auc45cli.learn.scorecards.draft import DraftScorecard, draft_scorecard, threshold_finder
from auc45cli.learn.scorecards.examples import MAX_ROWS_PER_CLASS, Examples, Teacher, real_examples, with_synthetic_rows
from auc45cli.learn.scorecards.goodness_of_fit import remaining_signal
from auc45cli.learn.scorecards.regression import BinnedRegression
from auc45cli.learn.scorecards.search import BinSearch
from auc45cli.learn.selection import Selection, SizeSelection
from auc45cli.learn.settings import DEFAULT_SCORECARD_SIZE, ScorecardSettings
from auc45cli.threads import parallel_map

# A significant bin gains this much more log likelihood than chance would, plus a Bonferroni correction for the columns.
_SIGNIFICANT_GAIN = 2.0
_MIN_TESTS = 5  # Even one column is tested several times, once in each of its bins.
_HELPFUL_GAIN = 2.0  # On average, a bin that gains this much more than chance also helps on new rows.
# A distilled bin must lower the mean log loss by this much. With a larger limit on the size, less is enough.
_MIN_DISTILLED_LOSS = 0.0005
_SIGNIFICANT_SIGNAL = 1.65  # This is in standard deviations, so chance reaches it in one table of twenty.
# With fewer rare rows than this, the test misses real effects. Any sign of them then earns a few more bins.
_RARE_ROWS_TO_TRUST_TEST = 100
_SPARE_BINS = 2
_SEPARATED_LOG_LOSS = 1.0  # If all the rows together have less loss than this, the bins separate the classes.

_FINAL_TEACHER = Teacher(n_trees=60, n_synthetic_rows=5000, max_real_rows_per_class=3000)
# The inner folds only measure and calibrate. A smaller teacher makes them much faster, and barely less accurate.
_FOLD_TEACHER = Teacher(n_trees=10, n_synthetic_rows=1500, max_real_rows_per_class=600)
_MAX_LOG_CLASS_WEIGHT_RATIO = 4.0  # This stops an extreme threshold from leaving one class with almost no weight.


@dataclass(frozen=True)
class _Method:
    """A method says which bins a scorecard takes."""

    description: str  # This is in the words of `auc45 train --verbose`.
    min_gain: float  # This is a log likelihood or, under distillation, a mean log loss.
    max_size: int
    distil: bool = False


def choose_scorecards(
    data: Dataset,
    plan: TrainingPlan,
    settings: ScorecardSettings,
    policy: Policy | None,
    monitor: GrowthMonitor,
    *,
    seed: int,
    jobs: int | None,
) -> Selection[DraftScorecard]:
    """Fit the final scorecard, and one for each inner fold by the same method."""
    samples = [plan.final, *(sample for sample in plan.to_grow if sample is not plan.final)]
    generators = [np.random.default_rng([seed, index]) for index in range(len(samples))]
    final_examples = real_examples(data, plan.final.train, generators[0])
    significant = _Method(
        "by keeping the significant bins",
        _SIGNIFICANT_GAIN + log(max(len(data.n_categories), _MIN_TESTS)),
        settings.max_size,
    )
    short = BinSearch(final_examples, settings).grow(significant.min_gain)
    method = _longer_method(short, settings) or significant
    settings = replace(settings, max_size=method.max_size)
    max_fold_rows = max(_FOLD_TEACHER.max_real_rows_per_class, 2 * final_examples.n_rare)
    fold_teacher = replace(_FOLD_TEACHER, max_real_rows_per_class=max_fold_rows)

    def fit_sample(index: int) -> DraftScorecard:
        monitor.progress(f"Adding bins: scorecard {index + 1} of {len(samples)}")
        rows = samples[index].train
        teacher = _FINAL_TEACHER if index == 0 else fold_teacher
        examples = final_examples
        if index:
            max_rows = teacher.max_real_rows_per_class if method.distil else MAX_ROWS_PER_CLASS
            examples = real_examples(data, rows, generators[index], max_rows)
        min_gain = method.min_gain
        if method.distil and examples.n_rare:
            examples = with_synthetic_rows(examples, teacher, generators[index])
            min_gain *= examples.n_effective
        is_fitted = index == 0 and method is significant
        regression = short if is_fitted else BinSearch(examples, settings).grow(min_gain)
        draft = draft_scorecard(regression, examples, rows, settings)
        if policy is None or not draft.columns:
            return draft
        regression = BinSearch(_reweight_for_policy(examples, draft, data, policy), settings).grow(min_gain)
        return draft_scorecard(regression, examples, rows, settings) if regression.size else draft

    drafts = dict(zip(samples, parallel_map(fit_sample, range(len(samples)), jobs), strict=True))
    final = drafts[plan.final]
    monitor.grown_leaves = final.table.size
    sizing = SizeSelection(n_training_rows=len(data), pruning=method.description)
    return Selection(final, [drafts[fold.sample] for fold in plan.inner_folds], sizing)


def _longer_method(short: BinnedRegression, settings: ScorecardSettings) -> _Method | None:
    """Return the method for a longer scorecard, or None if that would have nothing to add to the short one."""
    examples = short.examples
    is_separated = short.fit.loss * examples.n_effective < _SEPARATED_LOG_LOSS
    if short.size == settings.max_size or is_separated or not examples.n_rare:
        return None
    max_size = settings.max_size
    signal = remaining_signal(short) if settings.prune else np.inf
    if signal < _SIGNIFICANT_SIGNAL:
        if signal <= 0 or not short.size or examples.n_rare >= _RARE_ROWS_TO_TRUST_TEST:
            return None
        max_size = min(max_size, short.size + _SPARE_BINS + max(0, max_size - DEFAULT_SCORECARD_SIZE))
    if not settings.distil:
        return _Method("by keeping the bins that should help on new rows", _HELPFUL_GAIN, max_size)
    min_loss = _MIN_DISTILLED_LOSS * min(1, DEFAULT_SCORECARD_SIZE / max_size) ** 2
    return _Method("by distilling a random forest", min_loss, max_size, distil=True)


def _reweight_for_policy(examples: Examples, draft: DraftScorecard, data: Dataset, policy: Policy) -> Examples:
    """Return the examples with class weights that make the odds even at the total where the policy starts to flag.

    Logistic regression spends its bins on the rows whose odds are about even. After this change, those are the rows
    near the policy's threshold.
    """
    find_threshold = threshold_finder(draft, data, policy)
    threshold = min(find_threshold(1), int(draft.totals(data, draft.rows).max()))
    odds = np.exp(np.clip(draft.log_odds[threshold], -_MAX_LOG_CLASS_WEIGHT_RATIO, _MAX_LOG_CLASS_WEIGHT_RATIO))
    weights = normalize(examples.weights) * np.array([[odds], [1]]) / (odds + 1)
    # The variance of a gain rises with the product of the factors by which the two classes were multiplied.
    factors = weights.sum(axis=1) / examples.weights.sum(axis=1)
    return replace(examples, weights=weights, n_effective=examples.n_effective / factors.prod())
