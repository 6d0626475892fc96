"""Run several algorithms on the same folds of several data sets."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from auc45cli.arrays import Floats
from auc45cli.data.dataset import Dataset
from auc45cli.data.schema import Schema
from auc45cli.errors import Auc45Error, DataError
from auc45cli.experiment.resampling import run_fold
from auc45cli.experiment.study.folds import Round, Rounds, rounds_of
from auc45cli.experiment.study.sets import StudySet
from auc45cli.experiment.study.variants import Learner
from auc45cli.learn.configure import configure
from auc45cli.learn.fit import check_number_of_classes
from auc45cli.learn.folds import Fold
from auc45cli.learn.learners.learner import Learner as OurLearner
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.metrics.names import METRICS
from auc45cli.options import Options

# Cells to train on, over all folds. With fewer, starting workers costs more than it saves.
_WORTH_PROCESSES = 2_000_000
_KEY = ["set", "algorithm", "repeat", "fold"]


def run_comparison(
    tasks: dict[str, tuple[StudySet, Options]],
    learners: dict[str, Learner],
    options: Options,
    *,
    repeats: int,
    on_error: Callable[[Auc45Error], None],
    progress: Callable[[str], None],
) -> tuple[pd.DataFrame, dict[str, Rounds]]:
    """One row for each set, algorithm, repeat and fold; and the folds. A task is a set and its own options."""
    jobs, cells, sets = [], 0, {}
    for name, (one, own_options) in tasks.items():
        progress(f"Reading {name}")
        try:
            sets[name] = rounds_of(one, options | own_options, repeats)
        except DataError as error:
            on_error(error)
            continue
        for algorithm, learner in learners.items():
            try:
                jobs += [_job(name, algorithm, learner, round, options) for round in sets[name].rounds]
            except Auc45Error as error:
                on_error(DataError(f"{sets[name].rounds[0].training.name}: {error}"))
            cells += sum(round.training.data.values.size for round in sets[name].rounds)
    rows = []
    n_jobs = options.get("jobs") or (-1 if cells >= _WORTH_PROCESSES else None)  # None follows joblib's configuration.
    for row in Parallel(n_jobs, return_as="generator")(jobs):
        rows.append(row)
        progress(f"Comparing: {len(rows):,} of {len(jobs):,} folds, at {row['set']}")
    faults = {(row["set"], row["algorithm"]): row["fault"] for row in rows if "fault" in row}
    for (name, algorithm), fault in faults.items():
        on_error(DataError(f"{name}: {algorithm} failed: {fault}"))
    rows = [row for row in rows if (row["set"], row["algorithm"]) not in faults]
    results = pd.DataFrame(rows, columns=None if rows else _KEY)
    results.attrs["sets"] = {name: _assumed(one) for name, one in sets.items()}
    return results, sets


def _assumed(found: Rounds) -> dict[str, Any]:
    training = found.rounds[0].training
    return {
        "rows": len(training.data),
        "target": training.schema.target.name,
        "positive": training.schema.positive_label,
        "folds": sum(round.repeat == 1 for round in found.rounds),
        "given_folds": found.are_given,
        "ignored": training.schema.ignored,
        "notes": training.notes,
        "warnings": found.warnings,
    }


def _job(name: str, algorithm: str, learner: Learner, round: Round, shared: Options) -> Any:
    training, key = round.training, dict(zip(_KEY, (name, algorithm, round.repeat, round.number), strict=True))
    learnt = training.data
    if isinstance(learner, dict):
        if any(learner.get(cost) != shared.get(cost) for cost in ("cost_miss", "cost_alarm")):
            learnt = training.with_costs(learner)  # type: ignore[arg-type]
        learner = configure(learner, training)  # type: ignore[arg-type]
        check_number_of_classes(learnt, learner)
    return delayed(_score_fold)(key, learner, learnt, training.data.costs, training.schema, round.fold, shared)


def _score_fold(
    key: dict[str, Any],
    learner: Learner,
    data: Dataset,
    costs: Floats | None,
    schema: Schema,
    fold: Fold,
    options: Options,
) -> dict[str, Any]:
    """Every algorithm is judged by the same `costs`, whichever it has learnt by."""
    if isinstance(learner, OurLearner):
        start = time.perf_counter()
        held_out, classifier = run_fold(data, fold, learner)
        leaves: float = classifier.leaves
    else:
        from auc45cli.experiment.study.outside import run_outside

        start = time.perf_counter()
        try:
            held_out, leaves = run_outside(learner, data, schema, fold, options.get("seed") or 0)
        except DataError as error:
            return key | {"fault": str(error)}
    seconds = time.perf_counter() - start
    figures = Evaluation(
        schema.classes,
        schema.positive,
        replace(held_out, costs=None if costs is None else costs[fold.held]),
        options.get("beta"),
    )
    metrics = {name: np.nan if figures[name] is None else figures[name] for name in METRICS if name in figures}
    sizes = {"train_rows": len(fold.train), "test_rows": figures.rows}
    return key | sizes | metrics | {"leaves": leaves, "seconds": seconds}
