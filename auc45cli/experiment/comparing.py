"""Run several algorithms on the same folds of several data sets."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from auc45cli.arrays import Flags
from auc45cli.data.dataset import Dataset
from auc45cli.data.schema import Schema
from auc45cli.data.training import Training
from auc45cli.errors import Auc45Error, DataError
from auc45cli.experiment.resampling import judge, make_splits, run_trial
from auc45cli.learn.fit import check_task
from auc45cli.metrics.names import METRICS
from auc45cli.settings import Settings

_WORTH_PROCESSES = (
    2_000_000  # Cells to train on, over all trials. With fewer, starting workers costs more than it saves.
)


@dataclass(frozen=True)
class Design:
    cv: int | None
    repeats: int
    seed: int
    beta: float | None
    jobs: int | None


def run_comparison(
    loaders: dict[str, Callable[[], Training]],
    algorithms: Sequence[Settings],
    design: Design,
    on_error: Callable[[Auc45Error], None],
    progress: Callable[[str], None],
) -> pd.DataFrame:
    """One row for each set, algorithm, repeat and fold. What was assumed about each set is in `attrs["sets"]`."""
    jobs, cells, sets = [], 0, {}
    for name, load in loaders.items():
        progress(f"Reading {name}")
        try:
            training = load()
            repeats = [
                make_splits(training, [design.seed, repeat] if repeat else design.seed, design.cv)
                for repeat in range(design.repeats)
            ]
        except DataError as error:
            on_error(error)
            continue
        schema, data = training.schema, training.data
        sets[name] = {
            "rows": len(data), "target": schema.target.name, "positive": schema.positive_label,
            "folds": len(repeats[0].held), "ignored": schema.ignored, "warnings": repeats[0].warnings,
        }  # fmt: skip
        for settings in algorithms:
            try:
                check_task(data, settings)
            except Auc45Error as error:
                on_error(DataError(f"{training.name}: {error}"))
                continue
            for repeat, splits in enumerate(repeats, 1):
                for fold, held in enumerate(splits.held, 1):
                    key = {"set": name, "algorithm": settings.algorithm, "repeat": repeat, "fold": fold}
                    jobs.append(delayed(_score_fold)(key, data, schema, held, settings, design.beta))
                    cells += data.values.size

    rows = []
    n_jobs = design.jobs or (-1 if cells >= _WORTH_PROCESSES else None)  # None follows joblib's own configuration.
    for row in Parallel(n_jobs, return_as="generator")(jobs):
        rows.append(row)
        progress(f"Comparing: {len(rows):,} of {len(jobs):,} folds, at {row['set']}")
    results = pd.DataFrame(rows, columns=None if rows else ["set", "algorithm", "repeat", "fold"])
    results.attrs["sets"] = sets
    return results


def _score_fold(
    key: dict[str, Any], data: Dataset, schema: Schema, held: Flags, settings: Settings, beta: float | None
) -> dict[str, Any]:
    start = time.perf_counter()
    held_out, leaves = run_trial(data, held, settings)
    seconds = time.perf_counter() - start
    figures = judge(held_out, schema, beta)
    metrics = {name: float("nan") if figures[name] is None else figures[name] for name in METRICS if name in figures}
    return (
        key
        | {"train_rows": len(data) - figures.rows, "test_rows": figures.rows}
        | metrics
        | {"leaves": leaves, "seconds": seconds}
    )
