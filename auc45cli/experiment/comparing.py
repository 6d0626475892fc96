"""Run several algorithms on the same folds of several data sets."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from auc45cli.data.dataset import Dataset
from auc45cli.data.formats.opening import Data
from auc45cli.data.schema import Schema
from auc45cli.data.training import load_training
from auc45cli.errors import Auc45Error, DataError
from auc45cli.experiment.resampling import judge, plan_resampling, run_fold
from auc45cli.keywords import checked
from auc45cli.learn.fit import check_task
from auc45cli.learn.settings import Settings, applies, configure
from auc45cli.learn.splitter import Fold
from auc45cli.metrics.names import METRICS
from auc45cli.options import Options

# Cells to train on, over all folds. With fewer, starting workers costs more than it saves.
_WORTH_PROCESSES = 2_000_000


def run_comparison(
    tasks: dict[str, tuple[Data, Options]],
    algorithms: Sequence[str],
    options: Options,
    *,
    repeats: int,
    on_error: Callable[[Auc45Error], None],
    progress: Callable[[str], None],
) -> pd.DataFrame:
    """One row for each set, algorithm, repeat and fold. What was assumed about each set is in `attrs["sets"]`.

    A task is a set and its own options.
    """
    options_of = _options_of_each(algorithms, options)
    jobs, cells, sets = [], 0, {}
    for name, (source, own_options) in tasks.items():
        progress(f"Reading {name}")
        try:
            training = load_training(source, options | own_options)
            plans, warnings = zip(
                *(plan_resampling(training, options, repeat=at) for at in range(repeats)), strict=True
            )
        except DataError as error:
            on_error(error)
            continue
        schema, data = training.schema, training.data
        sets[name] = {
            "rows": len(data), "target": schema.target.name, "positive": schema.positive_label,
            "folds": len(plans[0].folds), "ignored": schema.ignored, "notes": training.notes,
            "warnings": [*training.warnings, *warnings[0]],
        }  # fmt: skip
        for algorithm, own in options_of.items():
            try:
                settings = configure(own, training)
                check_task(data, settings)
            except Auc45Error as error:
                on_error(DataError(f"{training.name}: {error}"))
                continue
            for repeat, plan in enumerate(plans, 1):
                for number, fold in enumerate(plan.folds, 1):
                    key = {"set": name, "algorithm": algorithm, "repeat": repeat, "fold": number}
                    jobs.append(delayed(_score_fold)(key, data, schema, fold, settings, options.get("beta")))
                    cells += data.values.size

    rows = []
    n_jobs = options.get("jobs") or (-1 if cells >= _WORTH_PROCESSES else None)  # None follows joblib's configuration.
    for row in Parallel(n_jobs, return_as="generator")(jobs):
        rows.append(row)
        progress(f"Comparing: {len(rows):,} of {len(jobs):,} folds, at {row['set']}")
    results = pd.DataFrame(rows, columns=None if rows else ["set", "algorithm", "repeat", "fold"])
    results.attrs["sets"] = sets
    return results


def _options_of_each(algorithms: Sequence[str], options: Options) -> dict[str, Options]:
    """An option goes to the algorithms that have it. If none has, each gets it, and the first refuses."""
    unused = {option for option in options if not any(applies(option, name) for name in algorithms)}
    options_of = {}
    for name in algorithms:
        own = {option: value for option, value in options.items() if applies(option, name) or option in unused}
        options_of[name] = checked(own | {"algorithm": name, "jobs": 1})
        configure(options_of[name])
    return options_of


def _score_fold(
    key: dict[str, Any], data: Dataset, schema: Schema, fold: Fold, settings: Settings, beta: float | None
) -> dict[str, Any]:
    start = time.perf_counter()
    held_out, classifier = run_fold(data, fold, settings)
    seconds = time.perf_counter() - start
    figures = judge(held_out, schema, beta)
    metrics = {name: float("nan") if figures[name] is None else figures[name] for name in METRICS if name in figures}
    return (
        key
        | {"train_rows": len(fold.train), "test_rows": figures.rows}
        | metrics
        | {"leaves": classifier.leaves, "seconds": seconds}
    )
