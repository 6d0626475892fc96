"""Estimates by resampling: the whole of training is repeated on each fold, and judged on the rows held out."""

from collections.abc import Callable, Sequence

from auc45cli.data.dataset import Dataset
from auc45cli.data.schema import Schema
from auc45cli.data.training import Training
from auc45cli.errors import DataError, UsageError
from auc45cli.learn.decide import HeldOut
from auc45cli.learn.fit import auc45
from auc45cli.learn.settings import Settings
from auc45cli.learn.splitter import Fold, Plan, Splitter
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.options import Options

DEFAULT_FOLDS = 10


def plan_resampling(training: Training, options: Options, *, repeat: int = 0) -> tuple[Plan, list[str]]:
    """The folds that the options ask for, and any warning about them."""
    seed, cv, holdout = options.get("seed") or 0, options.get("cv"), options.get("holdout")
    if cv is not None and holdout is not None:
        raise UsageError("Give --cv or --holdout, not both.")
    splitter = Splitter(training.data, [seed, repeat] if repeat else seed)
    minority, unit = splitter.minority, splitter.unit
    if minority < 2:
        raise DataError(
            f"{training.name}: the rare class has one {unit}, so it cannot be both learnt from and tested on."
        )
    if holdout is not None:
        if (plan := splitter.holdout(holdout)) is None:
            raise DataError(f"{training.name} has too few {unit}s to hold out {holdout:g} of them.")
        return plan, []
    wanted = cv or DEFAULT_FOLDS
    plan = splitter.cross_validation(wanted)
    if len(plan.folds) < wanted:
        return plan, [f"Used {len(plan.folds)} folds, not {wanted}: the rare class has only {minority} {unit}s."]
    return plan, []


def run_fold(data: Dataset, fold: Fold, settings: Settings) -> tuple[HeldOut, int]:
    """Train on a fold, and answer for its held-out rows. Also gives the model's size."""
    classifier = auc45(data.take(fold.train), settings).classifier
    return HeldOut.of(classifier, data, fold.held), classifier.leaves


def held_out_answers(data: Dataset, plan: Plan, settings: Settings, progress: Callable[[str], None]) -> HeldOut:
    parts = []
    for at, fold in enumerate(plan.folds, 1):
        progress(f"Fold {at} of {len(plan.folds)}")
        parts.append(run_fold(data, fold, settings)[0])
    return HeldOut.pool(parts, plan.method)


def judge(held_out: HeldOut, schema: Schema, beta: float | None = None, warnings: Sequence[str] = ()) -> Evaluation:
    return Evaluation(
        classes=schema.classes,
        positive_class=schema.positive,
        actual=held_out.actual,
        predicted=held_out.predicted,
        scores=held_out.scores,
        method=held_out.method,
        beta=beta,
        warnings=warnings,
    )
