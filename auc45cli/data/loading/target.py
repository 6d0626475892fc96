"""This module finds the target column, and derives from its labels the classes and the positive class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.cells.numbers import NO_UNIT, parse_numeral
from auc45cli.data.cells.spelling import MISSING, MISSING_NUMBER, MissingMarkers, without_full_stop
from auc45cli.data.column import Cells
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.data.loading.positive import default_positive, find_positives, merged_class_names
from auc45cli.data.loading.table import read_table
from auc45cli.data.markers import markers_by_column
from auc45cli.data.source import Source
from auc45cli.errors import DataError, quoted, shell_flag
from auc45cli.limits import MAX_CLASSES
from auc45cli.options import Options, as_texts

_AMBIGUOUS_LABELS = ("na", "n/a", "null", "<null>", "<na>")  # Each of these may be a class or a missing label.
_MAX_CLASS_CODES = 20  # A target with more distinct whole numbers than this is a quantity, and not a class.
_MAX_FRACTIONAL_CODES = 5  # The limit is lower if some of the numbers have fractions.
_MAX_SUGGESTED_TARGETS = 6
_MAX_LISTED_LABELS = 3


@dataclass(frozen=True)
class Target:
    """A Target holds the target column's definition, and the class of each labelled row."""

    column: Category  # The column, with only the labels that some row has.
    rows: Ints  # The indices of the rows that have a label.
    labels: Ints  # [labelled rows]. Each row's class.
    classes: tuple[str, ...]
    label_class: tuple[int, ...]  # The class of each of the column's values.
    positive: int | None  # The positive class, or None if there are more than two classes.
    n_declared: int  # The number of classes, including any that the header declares and no row has.


def given_spelling(source: Source, options: Options) -> Spelling:
    """Return what the options say about how a training file spells its cells."""
    na = as_texts(options.get("na"))
    return Spelling(
        na=na, column_na=markers_by_column(na, source.names), case_sensitive=bool(options.get("case_sensitive"))
    )


def find_target(source: Source, options: Options) -> int:
    """Return the position of the target: the given column, or else the declared one, or else the last.

    A last column of weights or counts is passed over.
    In a file with no column names the last is not assumed, and the DataError lists the likely columns.
    """
    if len(source.fields) < 2:
        raise DataError(
            f"{source.name} has only one column, and a tree needs a target and something to test. "
            "If it has more, name what separates them with --separator."
        )
    given = as_texts(options.get("target"))
    if given:
        return source.locate(given, "target")[0]
    if source.declared_target is not None:
        return source.declared_target
    if source.has_names:
        position = len(source.fields) - 1
        amounts = [
            *source.locate(as_texts(options.get("weight")), "weight"),
            *source.locate(as_texts(options.get("count")), "count"),
        ]
        while position > 0 and position in amounts:
            position -= 1
        return position
    likely = "; ".join(_describe_likely_targets(source, options)) or "none, as no column has just a few values"
    raise DataError(
        f"{source.name} has no header, so say which column is the class with --target POSITION. "
        f"Likely columns: {likely}."
    )


def _describe_likely_targets(source: Source, options: Options) -> list[str]:
    """Describe the columns that have only a few values, with the last column first."""
    positions = range(len(source.fields))
    table = read_table(source, positions, positions, options)
    spelling = given_spelling(source, options)
    descriptions = []
    for position in (positions[-1], *positions[:-1]):
        column, _ = Category.from_cells(table.cells(position), spelling)
        if 2 <= len(column.values) <= _MAX_CLASS_CODES:
            listed = [quoted(value) for value in column.values[:_MAX_LISTED_LABELS]]
            if len(column.values) > _MAX_LISTED_LABELS:
                listed.append("...")
            descriptions.append(f"{position + 1} ({', '.join(listed)})")
    return descriptions[:_MAX_SUGGESTED_TARGETS]


def read_target(cells: Cells, positive_labels: Sequence[str], spelling: Spelling, *, is_nominal: bool) -> Target:
    """Read the target column. `is_nominal` says that the user gave it to --nominal, whatever it looks like.

    The `positive_labels`, if there are any, are merged into one class, and all the other labels into another.
    """
    column, codes = _read_labels(cells, spelling, is_nominal=is_nominal, has_positive=bool(positive_labels))
    rows = np.flatnonzero(~np.isnan(codes))
    row_codes = codes[rows].astype(np.intp)
    counts = np.bincount(row_codes, minlength=len(column.values))
    # A header may declare labels that no row has. Those are dropped, and the rest are renumbered.
    labels = tuple(label for label, count in zip(column.values, counts, strict=True) if count)
    new_codes = np.cumsum(counts > 0) - 1
    spellings = {text: int(new_codes[code]) for text, code in column.spellings.items()}
    subject = f"{cells.source.name}: the target {quoted(cells.name)}"
    if not labels:
        raise DataError(f"{subject} has no label in any row.")
    if len(labels) == 1:
        markers = [
            marker
            for marker in spelling.na
            if any(text in MissingMarkers((), [marker]) for text in cells.unique_strings)
        ]
        advice = "A tree needs rows of two or more."
        if markers:
            advice = f"{shell_flag('--na', markers[0])} made another missing. --na COLUMN=TEXT applies to one column."
        raise DataError(f"{subject} has only one class, {quoted(labels[0])}. {advice}")

    classes = labels
    label_class = tuple(range(len(labels)))
    n_declared = len(column.values)
    positive = None
    if positive_labels:
        positives = find_positives(positive_labels, labels, subject, case_sensitive=spelling.case_sensitive)
        positive = positives[0]
        if len(labels) > 2:
            classes = merged_class_names(labels, positives)
            label_class = tuple(int(code in positives) for code in label_class)
            n_declared = 2
            positive = 1
    elif len(labels) == 2:
        positive = default_positive(labels, counts[counts > 0])
    has_few_rows_per_class = len(classes) > _MAX_CLASS_CODES and 2 * len(classes) > len(rows)
    if len(classes) > MAX_CLASSES or has_few_rows_per_class:
        raise DataError(
            f"{subject} has {len(classes):,} classes in {len(rows):,} rows, too many to learn (the limit is "
            f"{MAX_CLASSES}). Name another column with --target, or one class with --positive."
        )
    return Target(
        column=Category(name=column.name, values=labels, spellings=spellings),
        rows=rows,
        labels=np.array(label_class)[new_codes].take(row_codes),
        classes=classes,
        label_class=label_class,
        positive=positive,
        n_declared=n_declared,
    )


def read_distinct_labels(source: Source, target: int, options: Options) -> list[str]:
    """Read the target column alone, and return the labels that some row has, spelt as training spells them."""
    table = read_table(source, [target], [target], options)
    cells = table.cells(target)
    if source.total_line:
        cells = cells.take(np.flatnonzero(table.line_numbers != source.total_line))
    spelling = given_spelling(source, options)
    # Whether the column can be a target at all is checked when the data is loaded.
    column, codes = _read_labels(cells, spelling, is_nominal=True, has_positive=True)
    return [column.values[int(code)] for code in np.unique(codes[~np.isnan(codes)])]


def _read_labels(cells: Cells, spelling: Spelling, *, is_nominal: bool, has_positive: bool) -> tuple[Category, Floats]:
    """Return the target as categories, and each row's code. Raise DataError if it does not look like classes."""
    if cells.field.kind == "nominal":
        return Category.from_cells(cells, spelling)
    missing_markers = MissingMarkers(MISSING, spelling.missing_in(cells.name))
    labels = {text.strip() for text in cells.unique_strings if text not in missing_markers}
    numbers = _parse_all_as_numbers(labels.difference(MISSING_NUMBER))
    if not (is_nominal or has_positive or cells.field.kind == "category"):
        _check_not_quantity(cells, numbers)

    ambiguous = {label for label in labels if label.lower() in _AMBIGUOUS_LABELS}
    if numbers is not None and len(numbers) > 1:
        ambiguous |= labels.intersection(MISSING_NUMBER)
    if ambiguous and not is_nominal:
        is_ambiguous = np.array([text.strip() in ambiguous for text in cells.unique_strings])
        _, example = cells.first_cell(is_ambiguous)
        raise cells.cell_error(
            is_ambiguous,
            f"may be a class or a missing label. Add {shell_flag('--na', example.strip())} "
            f"if it is missing, or {shell_flag('--nominal', cells.name)} if it is a class.",
        )

    # C4.5's files have no header and end each row with a full stop. When UCI's training and test files are joined,
    # a label occurs both with and without one.
    may_end_c45_row = not cells.source.has_header and cells.position == len(cells.source.fields) - 1
    has_both_endings = any(label.endswith(".") and label[:-1] in labels for label in labels)
    clean = without_full_stop if may_end_c45_row or has_both_endings else str.strip
    return Category.from_cells(cells, spelling, clean)


def _parse_all_as_numbers(labels: set[str]) -> set[float] | None:
    """Return the labels' values, or None unless all are numbers with no unit."""
    numbers = set()
    for numeral in map(parse_numeral, labels):
        if numeral is None or numeral.unit != NO_UNIT:
            return None
        numbers.add(numeral.with_decimal_point or numeral.with_decimal_comma or 0.0)
    return numbers


def _check_not_quantity(cells: Cells, numbers: set[float] | None) -> None:
    """Raise DataError if the target is a date or a numeric quantity, which would need a regression model."""
    subject = f"{cells.source.name}: the target {quoted(cells.name)}"
    if cells.field.kind == "date":
        raise DataError(f"{subject} is a date, not a class. Name one with --target.")
    if numbers is None:
        return
    max_codes = _MAX_CLASS_CODES if all(number.is_integer() for number in numbers) else _MAX_FRACTIONAL_CODES
    if cells.field.kind == "numeric" or len(numbers) > max_codes:
        raise DataError(
            f"{subject} is numeric, with {len(numbers):,} distinct values, and a tree here predicts classes. Name "
            f"another column with --target or, if these are class codes, add {shell_flag('--nominal', cells.name)}."
        )
