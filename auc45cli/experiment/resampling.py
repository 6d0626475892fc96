"""This module plans the folds that a user's options ask for, and evaluates the predictions of such folds."""

from auc45cli.data.training import TrainingData
from auc45cli.errors import DataError, UsageError
from auc45cli.learn.folds import FoldPlan, FoldSplitter
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.options import Options

DEFAULT_FOLDS = 10


def plan_resampling(training: TrainingData, options: Options, *, repeat: int = 0) -> tuple[FoldPlan, list[str]]:
    """Return the folds that the options ask for, and any warnings about them. Each repeat gets different folds."""
    has_times = training.data.times is not None
    if repeat and has_times:
        raise UsageError("With --time every repeat would have the same folds. Leave out --repeats.")
    seed = options.get("seed") or 0
    splitter = FoldSplitter(training.data, [seed, repeat] if repeat else seed)
    unit = splitter.unit
    if splitter.minority_size < 2:
        raise DataError(
            f"{training.name}: the rare class has one {unit}, so it cannot be both learnt from and tested on."
        )

    holdout_share = options.get("holdout")
    if holdout_share is not None:
        holdout = splitter.holdout(holdout_share)
        if holdout is None:
            raise DataError(f"{training.name} has too few {unit}s to hold out {holdout_share:g} of them.")
        return holdout, []

    n_wanted = options.get("cv") or DEFAULT_FOLDS
    plan = splitter.cross_validation(n_wanted)
    n_folds = len(plan.folds)
    if has_times and not n_folds:
        raise DataError(f"{training.name} has no {unit} to test that is later than rows of two classes.")
    if not has_times and n_folds < n_wanted:
        return plan, [
            f"Used {n_folds} folds, not {n_wanted}: the rare class has only {splitter.minority_size} {unit}s."
        ]
    return plan, []


def evaluate_folds(held_out: HeldOutPredictions, training: TrainingData, beta: float | None) -> Evaluation:
    """Return the figures of the pooled predictions of some folds. Under `--time`, each period gets its own too."""
    period_bounds = []
    if training.time and held_out.times is not None and held_out.periods is not None:
        for period in range(held_out.periods.max() + 1):
            times = held_out.times[held_out.periods == period]
            period_bounds.append((training.time.threshold_text(times.min()), training.time.threshold_text(times.max())))
    schema = training.schema
    return Evaluation(schema.classes, schema.positive, held_out, beta, period_bounds=period_bounds)
