"""This module gathers what `auc45 columns` reports: how each column is read, and how well it predicts by itself."""

import csv
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from auc45cli.data.formats.opening import Data
from auc45cli.data.loading.clocks import REASON_DATES
from auc45cli.data.survey import Survey, survey
from auc45cli.errors import shell_flag
from auc45cli.experiment.leaks import leak_warnings
from auc45cli.learn.single_columns import SingleColumnValidator
from auc45cli.options import Options, as_texts, flag_name

_MAX_ROWS_PER_CLASS = 20_000  # A sample of this size measures a ROC AUC to about 0.003.
_N_LEAK_SUSPECTS = 30  # A column that leaks is among this many of the strongest.


def describe_columns(data: Data, options: Options, progress: Callable[[str], None]) -> dict[str, Any]:
    """Return the object that `auc45 columns --json` prints. The strongest column comes first."""
    table = survey(data, options, progress)
    training = table.training
    roc_aucs: dict[str, float | None] = {}
    warnings = list(table.warnings)
    if training is not None:
        progress("Testing each column")
        validator = SingleColumnValidator(training.data, _MAX_ROWS_PER_CLASS)
        areas = [validator.validate(index).roc_auc() for index in range(len(training.schema.columns))]
        roc_aucs = {column.name: area for column, area in zip(training.schema.columns, areas, strict=True)}
        strongest_first = sorted(range(len(areas)), key=lambda index: -(areas[index] or 0))
        suspects = strongest_first[:_N_LEAK_SUSPECTS]
        warnings += leak_warnings(training.data, training.schema, suspects)

    columns = [
        {**asdict(column), "used": column.reason is None, "roc_auc": roc_aucs.get(column.name)}
        for column in table.columns
    ]
    columns.sort(key=lambda column: (not column["used"], -(column["roc_auc"] or 0)))
    return {
        "name": table.name,
        "rows": table.n_rows,
        "target": None if training is None else training.schema.target.name,
        "positive": None if training is None else training.schema.positive_label,
        "columns": columns,
        "notes": [] if training is None else training.notes,
        "suggestions": [] if training is None else training.suggestions,
        "flags": " ".join(_flags(table, options)),
        "warnings": warnings,
    }


def _flags(table: Survey, options: Options) -> list[str]:
    """Return the flags that make `train` read the file in this way: those that were given, and what was inferred."""
    training = table.training
    flags = []
    if training is not None and "target" not in options:
        flags.append(shell_flag("--target", training.schema.target.name))
    for name, value in options.items():
        flags += _given_flags(name, value)
    still_read = set()
    if training is not None:
        # Two --group columns would mean rows that agree in both, so only a single identifier can be written as a flag.
        if len(training.grouped_by) == 1:
            flags.append(shell_flag("--group", training.grouped_by[0]))
        still_read.update(training.grouped_by)
        if training.data.is_sorted_by_date:  # Learning uses the order of the rows, which only the dates show.
            still_read.update(name for name, reason in training.schema.ignored.items() if reason == REASON_DATES)
    return flags + [shell_flag("--ignore", name) for name in table.screened_out if name not in still_read]


def _given_flags(name: str, value: Any) -> list[str]:
    """Return an option as it is typed on the command line."""
    if isinstance(value, bool):
        return [flag_name(name if value else f"no_{name}")] if value or name == "header" else []
    if isinstance(value, Mapping):
        value = [f"{column}={_csv_line(as_texts(order))}" for column, order in value.items()]
    return [shell_flag(flag_name(name), text) for text in as_texts(value)]


def _csv_line(values: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(values)
    return line.getvalue()
