"""This module runs several algorithms on the same folds of several data sets."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from auc45cli.arrays import Floats
from auc45cli.data.dataset import Dataset
from auc45cli.data.schema import Schema
from auc45cli.errors import Auc45Error, DataError
from auc45cli.experiment.study.folds import Round, Rounds, load_rounds
from auc45cli.experiment.study.sets import StudySet
from auc45cli.experiment.study.variants import Estimator, OptionsOrEstimator
from auc45cli.learn.configure import configure
from auc45cli.learn.fit import check_number_of_classes, run_fold
from auc45cli.learn.folds import Fold
from auc45cli.learn.learners.learner import Learner
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.metrics.names import METRICS
from auc45cli.options import Options

# With fewer cells than this, summed over all folds and algorithms, starting workers takes more time than it saves.
_MIN_CELLS_FOR_PROCESSES = 2_000_000
_KEY_COLUMNS = ["set", "algorithm", "repeat", "fold"]  # Together, these columns identify a row of the results.


def run_comparison(
    sets: dict[str, tuple[StudySet, Options]],
    algorithms: dict[str, OptionsOrEstimator],
    options: Options,
    *,
    repeats: int,
    on_error: Callable[[Auc45Error], None],
    progress: Callable[[str], None],
) -> tuple[pd.DataFrame, dict[str, Rounds]]:
    """Return a table with one row for each set, algorithm, repeat and fold, and also the folds of each set.

    Each set comes with the options that apply to it alone. If a set cannot be read, or an algorithm cannot run on a
    set, `on_error` is called and the rest of the comparison goes on.
    """
    jobs = []
    n_cells = 0
    folds_by_set = {}
    for set_name, (study_set, set_options) in sets.items():
        progress(f"Reading {set_name}")
        try:
            folds_by_set[set_name] = load_rounds(study_set, options | set_options, repeats)
        except DataError as error:
            on_error(error)
            continue
        rounds = folds_by_set[set_name].rounds
        for algorithm_name, algorithm in algorithms.items():
            try:
                jobs += [_make_job(set_name, algorithm_name, algorithm, round, options) for round in rounds]
            except Auc45Error as error:
                on_error(DataError(f"{rounds[0].training.name}: {error}"))
            n_cells += sum(round.training.data.values.size for round in rounds)

    # For joblib, -1 means every core, and None means whatever the caller has configured.
    default_n_jobs = -1 if n_cells >= _MIN_CELLS_FOR_PROCESSES else None
    rows = []
    for row in Parallel(options.get("jobs") or default_n_jobs, return_as="generator")(jobs):
        rows.append(row)
        progress(f"Comparing: {len(rows):,} of {len(jobs):,} folds, at {row['set']}")
    rows = _drop_failures(rows, on_error)
    results = pd.DataFrame(rows, columns=None if rows else _KEY_COLUMNS)
    results.attrs["sets"] = {set_name: _describe_set(folds) for set_name, folds in folds_by_set.items()}
    return results, folds_by_set


def _drop_failures(rows: list[dict[str, Any]], on_error: Callable[[Auc45Error], None]) -> list[dict[str, Any]]:
    """Report each algorithm that failed on any fold of a set, and return the results without its rows for that set."""
    failures = {(row["set"], row["algorithm"]): row["failure"] for row in rows if "failure" in row}
    for (set_name, algorithm_name), message in failures.items():
        on_error(DataError(f"{set_name}: {algorithm_name} failed: {message}"))
    return [row for row in rows if (row["set"], row["algorithm"]) not in failures]


def _describe_set(folds: Rounds) -> dict[str, Any]:
    """Return how a set was read and divided into folds, so that a report can show what was assumed."""
    training = folds.rounds[0].training
    return {
        "rows": len(training.data),
        "target": training.schema.target.name,
        "positive": training.schema.positive_label,
        "folds": sum(round.repeat == 1 for round in folds.rounds),
        "given_folds": folds.are_given,
        "ignored": training.schema.ignored,
        "notes": training.notes,
        "warnings": folds.warnings,
    }


def _make_job(
    set_name: str, algorithm_name: str, algorithm: OptionsOrEstimator, round: Round, shared_options: Options
) -> Any:
    """Return the joblib call that scores one algorithm on one fold. Raise Auc45Error if it does not suit the set."""
    key = dict(zip(_KEY_COLUMNS, (set_name, algorithm_name, round.repeat, round.number), strict=True))
    training = round.training
    data = training.data
    learner = algorithm
    if isinstance(algorithm, dict):
        options = cast(Options, algorithm)
        has_own_costs = any(options.get(cost) != shared_options.get(cost) for cost in ("cost_miss", "cost_alarm"))
        if has_own_costs:
            data = training.with_costs(options)
        learner = configure(options, training)
        check_number_of_classes(data, learner)
    return delayed(_score_fold)(key, learner, data, training.data.costs, training.schema, round.fold, shared_options)


def _score_fold(
    key: dict[str, Any],
    learner: Learner[Any] | Estimator,
    data: Dataset,
    costs: Floats | None,
    schema: Schema,
    fold: Fold,
    options: Options,
) -> dict[str, Any]:
    """Train and test on one fold, and return a row of results. If an estimator fails, the row holds the message.

    An algorithm learns with the costs in `data`, which may be its own. All algorithms are scored with the same `costs`.
    """
    if isinstance(learner, Learner):
        start = time.perf_counter()
        held_out, classifier = run_fold(data, fold, learner)
        leaves: float = classifier.leaves
    else:
        # scikit-learn is optional, and the time that its import takes must not count against the estimator.
        from auc45cli.experiment.study.estimators import run_estimator

        start = time.perf_counter()
        try:
            held_out, leaves = run_estimator(learner, data, schema, fold, options.get("seed") or 0)
        except DataError as error:
            return key | {"failure": str(error)}
    seconds = time.perf_counter() - start

    held_out = replace(held_out, costs=None if costs is None else costs[fold.test])
    figures = Evaluation(schema.classes, schema.positive, held_out, options.get("beta"))
    metrics = {name: np.nan if figures[name] is None else figures[name] for name in METRICS if name in figures}
    sizes = {"train_rows": len(fold.train), "test_rows": figures.rows}
    return key | sizes | metrics | {"leaves": leaves, "seconds": seconds}
