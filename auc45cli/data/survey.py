"""This module describes every column of a file as training would read it, even if the file cannot be trained on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from auc45cli.arrays import Bools, Floats, is_run_start
from auc45cli.data import arrow
from auc45cli.data.cells.spelling import MISSING, MISSING_NUMBER, MissingMarkers, cell_text
from auc45cli.data.column import Cells
from auc45cli.data.formats.opening import Data
from auc45cli.data.loading.derived import roles_with_derived
from auc45cli.data.loading.labelled import LabelledTable
from auc45cli.data.loading.reading import label_table, read_columns
from auc45cli.data.loading.target import find_target
from auc45cli.data.schema import Column
from auc45cli.data.training import TrainingData, build_training_data, open_for_training
from auc45cli.errors import DataError
from auc45cli.options import Options
from auc45cli.threads import parallel_map

REASON_TARGET = "the target"
_N_EXAMPLES = 3
_MIN_ROWS_FOR_THREADS = 50_000


@dataclass(frozen=True, kw_only=True)
class ColumnSummary:
    """A ColumnSummary describes one column of a file."""

    name: str
    kind: str
    reason: str | None  # The reason why the column is not a predictor, or None if it is one.
    missing: float  # The share of the rows that have no value.
    distinct: int  # The number of distinct values, without the missing value.
    examples: list[str]  # The commonest categories, or the lowest, the median and the highest number.


@dataclass(frozen=True, kw_only=True)
class Survey:
    """A Survey describes a file's columns, in the file's order."""

    name: str  # The file's name.
    n_rows: int
    columns: list[ColumnSummary]
    screened_out: list[str]  # The columns that are ignored for their values, and not because a flag says so.
    training: TrainingData | None  # This is None if the file has no usable target, or no usable predictor.
    warnings: list[str]


def survey(data: Data, options: Options, progress: Callable[[str], None]) -> Survey:
    """Read a file as training would, and describe each column. An unusable target gives a warning, and no error."""
    warnings = []
    with open_for_training(data, options) as open_source:
        with open_source() as source:
            has_default_target = source.declared_target is not None or (source.has_names and len(source.fields) > 1)
            if "target" in options or has_default_target:
                target = find_target(source, options)
            else:
                target = None
                warnings.append(f"{source.name} does not say which column is the class. Name it with --target.")
            roles = roles_with_derived(source, target, options)
            table = read_columns(source, range(len(source.fields)), roles, options, progress)
        try:
            labelled, decimal = label_table(table, roles, open_source, options, progress)
        except DataError as error:
            # If the error is not about the target, it comes again without one.
            labelled, decimal = label_table(table, replace(roles, target=None), open_source, options, progress)
            warnings.append(str(error))

    source = labelled.source  # This has the derived columns too.
    predictors = labelled.predictors(decimal, release=False)
    training = None
    if labelled.roles.target is not None and predictors.columns:
        training = build_training_data(labelled, decimal, predictors)
    elif not predictors.columns:
        warnings.append(f"{source.name} has no usable column. --keep COLUMN uses one anyway.")
    used = {column.name: (column, values) for column, values in zip(predictors.columns, predictors.values, strict=True)}

    def describe(position: int) -> ColumnSummary:
        name = source.names[position]
        if name in used:
            return _describe_predictor(*used[name])
        return _describe_unused(labelled, position, predictors.ignored.get(name, REASON_TARGET))

    ignored_by_flags = {source.names[position] for position in roles.ignored_columns(source)}
    n_rows = len(labelled.line_numbers)
    jobs = options.get("jobs") if n_rows >= _MIN_ROWS_FOR_THREADS else 1
    return Survey(
        name=source.name,
        n_rows=n_rows,
        columns=list(parallel_map(describe, range(len(source.fields)), jobs)),
        screened_out=[name for name in predictors.ignored if name not in ignored_by_flags],
        training=training,
        warnings=[*warnings, *(source.warnings if training is None else training.warnings)],
    )


def _describe_predictor(column: Column, values: Floats) -> ColumnSummary:
    """Describe a column that training uses, from the values that a model would see."""
    if not column.values:
        return _describe_numbers(column.name, column.kind, None, values, column.threshold_text)
    counts = np.bincount(values[~np.isnan(values)].astype(np.intp))
    commonest = (-counts).argsort(kind="stable")[: min(_N_EXAMPLES, np.count_nonzero(counts))]
    return ColumnSummary(
        name=column.name,
        kind=column.kind,
        reason=None,
        missing=float(np.isnan(values).mean()),
        distinct=int(np.count_nonzero(counts)),
        examples=[column.values[code] for code in commonest],
    )


def _describe_numbers(
    name: str, kind: str, reason: str | None, values: Floats, to_text: Callable[[float], str]
) -> ColumnSummary:
    ordered = np.sort(values[~np.isnan(values)])
    examples = ordered[[0, len(ordered) // 2, -1]].tolist() if len(ordered) else []
    return ColumnSummary(
        name=name,
        kind=kind,
        reason=reason,
        missing=float(np.isnan(values).mean()),
        distinct=int(np.count_nonzero(is_run_start(ordered))),
        examples=[to_text(value) for value in dict.fromkeys(examples)],
    )


def _describe_unused(labelled: LabelledTable, position: int, reason: str) -> ColumnSummary:
    """Describe a column that training does not use, from its cells as they are written."""
    cells = labelled.cells(position)
    kind = "nominal" if reason == REASON_TARGET else labelled.kind_of(position)
    markers = MissingMarkers(MISSING if kind == "nominal" else MISSING_NUMBER, labelled.spelling.missing_in(cells.name))
    if cells.numbers is not None and not cells.has_text:
        values = np.where(np.isin(cells.numbers, markers.numbers), np.nan, cells.numbers)
        return _describe_numbers(cells.name, kind, reason, values, cell_text)
    counts = np.where(_is_missing(cells, markers), 0, cells.counts)
    commonest = (-counts).argsort(kind="stable")[: min(_N_EXAMPLES, np.count_nonzero(counts))]
    return ColumnSummary(
        name=cells.name,
        kind=kind,
        reason=reason,
        missing=1 - int(counts.sum()) / len(cells),
        distinct=int(np.count_nonzero(counts)),
        examples=[cells.texts[int(index)].as_py().strip() for index in commonest],
    )


def _is_missing(cells: Cells, markers: MissingMarkers) -> Bools:
    """Return whether each distinct text is a missing value. Arrow does the work, because a key has very many texts."""
    is_missing = arrow.is_among(pc.utf8_trim_whitespace(cells.texts), list(markers.texts))
    if markers.numbers:
        numbers, _ = arrow.parse_unambiguous_numbers(cells.texts)
        is_missing = is_missing | np.isin(numbers, markers.numbers)
    return is_missing
