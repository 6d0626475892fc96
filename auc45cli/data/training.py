"""This module loads a training file: it infers the schema, and builds the arrays to learn from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data import arrow
from auc45cli.data.amounts import costs_in, row_costs
from auc45cli.data.dataset import Dataset
from auc45cli.data.derivation import formulas_in
from auc45cli.data.formats.opening import Data, Opener, open_repeatedly
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.conventions import InferredFormat
from auc45cli.data.kinds.number import Number
from auc45cli.data.loading.copies import find_originals
from auc45cli.data.loading.derived import roles_with_derived
from auc45cli.data.loading.labelled import LabelledTable
from auc45cli.data.loading.notes import reading_notes, suggested_flags, word_warnings
from auc45cli.data.loading.predictors import Predictors
from auc45cli.data.loading.reading import label_table, needed_positions, read_columns
from auc45cli.data.loading.shared_labels import groups_that_share_labels
from auc45cli.data.loading.target import Target, find_target, given_spelling
from auc45cli.data.schema import LABEL_TYPES, Column, Schema
from auc45cli.data.source import ExpectedColumns, Source
from auc45cli.errors import DataError, UsageError, count_noun, quoted, shell_flag
from auc45cli.options import Options, as_texts

_MAX_LISTED_REASONS = 5


@dataclass(frozen=True)
class TrainingData:
    """A TrainingData holds a loaded training file, and what the user should be told about how it was read."""

    name: str  # The file's name.
    schema: Schema
    data: Dataset
    unlabelled: int  # The number of rows that were left out for having no label.
    rows: Ints  # [rows of `data`]. Each row's index among the file's rows, from 0. With --count, they repeat.
    notes: list[str]  # Phrases that say how the file was read.
    skipped: list[str]  # Phrases for the lines that were not rows. The notes mention them too.
    warnings: list[str]  # Sentences about guesses that the user should check.
    suggestions: list[str]  # Flags that would make the reported figures closer to those of real use.
    grouped_by: list[str]  # The ignored identifiers whose rows the folds keep together, although no flag said so.
    locate: Callable[[Sequence[str], str], list[int]]  # The file's `Source.locate`.
    time: Column | None = None  # The column that `data.times` was read from.

    @property
    def names(self) -> list[str]:
        """Return the names that the positions from `locate` refer to."""
        return [*self.schema.names, *(derivation.name for derivation in self.schema.derivations)]

    def assumptions(self) -> list[str]:
        """Return sentences that say which columns, lines and rows were left out, and which were grouped."""
        sentences = []
        if self.schema.ignored:
            ignored = "; ".join(f"{quoted(name)} ({reason})" for name, reason in self.schema.ignored.items())
            sentences.append(f"Ignored {ignored}.")
        sentences += [f"Skipped {lines}." for lines in self.skipped]
        if self.unlabelled:
            sentences.append(f"Left out {count_noun(self.unlabelled, 'row')} with no label.")
        for name in self.grouped_by:
            sentences.append(f"Rows with the same {quoted(name)} share labels, so they were kept in one fold.")
        return sentences

    def with_costs(self, options: Options) -> Dataset:
        """Return the rows with the costs in `options`, in place of those that they were loaded with.

        The file is not read again, so each cost must be a number or the name of a numeric predictor.
        """
        data = self.data
        numeric_columns = {
            column.name: values
            for column, values in zip(self.schema.columns, data.values, strict=True)
            if column.kind == "numeric" and not column.is_derived
        }

        def resolve(cost: float | str) -> float | Floats:
            if not isinstance(cost, str):
                return float(cost)
            name = self.names[self.locate([cost], "cost-miss")[0]]
            if name not in numeric_columns:
                raise UsageError(
                    f"A cost for one algorithm must be a number or a numeric predictor, and {quoted(name)} is neither."
                )
            values: Floats = numeric_columns[name]
            return values

        costs = [resolve(cost) for cost in costs_in(options)]
        return replace(data, costs=row_costs(costs, data.labels, data.positive, lambda row: f"labelled row {row + 1}"))

    def directions(self, options: Options) -> tuple[int, ...]:
        """Return each predictor's monotonic constraint: 1 for --increasing, -1 for --decreasing, and otherwise 0."""
        schema = self.schema
        nominal_names = [column.name for column in schema.columns if column.kind == "nominal"]
        signs: dict[str, int] = {}
        for flag, sign in (("increasing", 1), ("decreasing", -1)):
            for position in self.locate(as_texts(cast(Any, options).get(flag)), flag):
                name = self.names[position]
                if name == schema.target.name:
                    raise UsageError(f"{quoted(name)} is the target, so it cannot be given to --{flag}.")
                if name in nominal_names:
                    example = shell_flag("--ordinal", f"{name}=LOW,MIDDLE,HIGH")
                    raise UsageError(f"--{flag} needs an order, and {quoted(name)} has none. Give it, as in {example}.")
                if signs.setdefault(name, sign) != sign:
                    raise UsageError(f"{quoted(name)} is given to both --increasing and --decreasing.")
        return tuple(signs.get(column.name, 0) for column in schema.columns)


def load_training(data: Data, options: Options, progress: Callable[[str], None] = lambda _: None) -> TrainingData:
    """Read a file or a table, and infer its target and its predictors."""
    with open_for_training(data, options) as open_source:
        return load_opened(open_source, options, progress)


@contextmanager
def open_for_training(data: Data, options: Options) -> Iterator[Opener]:
    """Yield a function that opens the rows that --where selects, as often as is needed."""
    with open_repeatedly(data, options, ExpectedColumns(as_texts(options.get("target")))) as open_all_rows:

        @contextmanager
        def open_selected_rows() -> Iterator[Source]:
            from auc45cli.data.selection import RowSelector  # This imports sqlglot, which is slow.

            with open_all_rows() as source:
                RowSelector(source, options, given_spelling(source, options), formulas_in(options))
                yield source

        yield open_selected_rows if options.get("where") else open_all_rows


def load_opened(open_source: Opener, options: Options, progress: Callable[[str], None]) -> TrainingData:
    """Do the work of `load_training`, for a caller that has looked at the data first in order to choose the options."""
    with open_source() as source:
        roles = roles_with_derived(source, find_target(source, options), options)
        table = read_columns(source, needed_positions(source, roles, options), roles, options, progress)
    return build_training_data(*label_table(table, roles, open_source, options, progress))


def build_training_data(
    labelled: LabelledTable, decimal: InferredFormat, predictors: Predictors | None = None
) -> TrainingData:
    """Build the schema and the arrays from a table. Pass its `predictors` if they have been defined already."""
    source = labelled.source
    weights = labelled.weights(decimal)
    target = labelled.target(weights)
    costs = labelled.costs(target, decimal)
    groups = labelled.groups()
    time = labelled.time(decimal)
    marker_warnings = labelled.unmatched_marker_warnings()
    predictors = predictors or labelled.predictors(decimal, release=True)
    if not predictors.columns:
        reasons = list(predictors.ignored.items())[:_MAX_LISTED_REASONS]
        listed = "; ".join(f"{quoted(name)}: {reason}" for name, reason in reasons)
        raise DataError(f"{source.name} has no usable column ({listed}). --keep COLUMN uses one anyway.")

    # Unless a flag says how to make the folds, they keep together the rows of any identifier that decides the label.
    grouped_by: list[str] = []
    if groups is None and time is None:
        groups, grouped_by = groups_that_share_labels(predictors.identifiers, target.labels)
    suggestions = suggested_flags(predictors, labelled.roles, has_groups=groups is not None)
    # A copied row joins its original's group, and so its fold. With --time, the times alone decide the folds.
    originals = find_originals(predictors.values, target.labels, len(target.classes)) if time is None else None
    if originals is not None:
        groups = originals if groups is None else groups[originals]
    arrow.release_memory()

    schema = _build_schema(labelled, target, predictors, decimal)
    data = Dataset(
        values=predictors.values,
        n_categories=schema.n_categories,
        labels=target.labels,
        n_classes=len(target.classes),
        positive=target.positive,
        weights=weights,
        groups=groups,
        times=None if time is None else time.values,
        costs=costs,
        is_sorted_by_date=predictors.is_sorted_by_date,
        declared_classes=target.n_declared,
    )

    skipped = list(source.skipped)
    if source.total_line:
        skipped.append(f"the row of totals at {source.unit} {source.total_line}")
    notes = []
    if grouped_by:
        notes.append(f"rows with the same {' or '.join(grouped_by)} kept in one fold, as they share labels")
    notes += [*source.notes, *(f"skipped {lines}" for lines in skipped)]
    if labelled.counts is not None:
        n_lines = len(labelled.counts) - bool(source.total_line)
        notes.append(f"{count_noun(n_lines, 'line')} standing for {count_noun(int(labelled.counts.sum()), 'row')}")
    notes += [f"derived {derivation.name} = {derivation.formula}" for derivation in schema.derivations]
    notes += reading_notes(schema, [source.names[position] for position in labelled.roles.categorical])
    if originals is not None:
        n_copies = int(np.count_nonzero(originals != np.arange(len(originals))))
        notes.append(f"{count_noun(n_copies, 'copied row')}, each kept in its original's fold")
    return TrainingData(
        name=source.name,
        schema=schema,
        data=data,
        unlabelled=labelled.n_unlabelled,
        rows=np.arange(len(data)) if labelled.rows is None else labelled.rows,
        notes=notes,
        skipped=skipped,
        warnings=[*source.warnings, *marker_warnings, *word_warnings(predictors.columns)],
        suggestions=suggestions,
        grouped_by=grouped_by,
        locate=source.locate,
        time=None if time is None else time.column,
    )


def _build_schema(labelled: LabelledTable, target: Target, predictors: Predictors, decimal: InferredFormat) -> Schema:
    source = labelled.source
    # The decimal mark is recorded only if it mattered, so that a mere default never binds a later file.
    derivations = labelled.table.derivations
    columns = [*predictors.columns, *(column for derivation in derivations for column in derivation.inputs)]
    has_fractions = any(isinstance(column, Number) and column.domain == "any" for column in columns)
    mark_mattered = decimal.example_cell or decimal.is_given or (has_fractions and source.is_text)
    # A workbook or a typed table has no encoding of its own, and its text is Unicode.
    categorical = [column for column in (target.column, *predictors.columns) if isinstance(column, Category)]
    is_ascii = all(column.is_ascii for column in categorical)
    spelling = replace(
        labelled.spelling,
        decimal=decimal.choice if mark_mattered else None,
        comma_separated=source.is_comma_separated,
        encoding=source.decoding.encoding or (None if is_ascii else "utf-8"),
    )
    return Schema(
        columns=tuple(predictors.columns),
        target=target.column,
        classes=target.classes,
        label_class=target.label_class,
        positive=target.positive,
        names=tuple(source.names[: len(source.names) - len(derivations)]),
        derivations=derivations,
        ignored=predictors.ignored,
        spelling=spelling,
        label_type=_label_type(
            source.python_types.get(source.names.index(target.column.name), "text"), target.column.values
        ),
    )


def _label_type(declared: str, labels: Sequence[str]) -> str:
    """Return the declared type if every label converts to a distinct value of it, and otherwise "text".

    The type of a JSON column is taken from its first rows, so later labels may not have it.
    """
    try:
        converted = set(map(LABEL_TYPES[declared], labels))
    except ValueError:
        return "text"
    if declared == "bool" and not {label.lower() for label in labels} <= {"true", "false"}:
        return "text"
    return declared if len(converted) == len(labels) else "text"
