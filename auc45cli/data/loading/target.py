"""The target: its labels, the classes to tell apart, and which is positive."""

from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.cells.numbers import NO_UNIT, parse_numeral
from auc45cli.data.cells.spelling import MISSING, MISSING_NUMBER, Matcher, MissingMarkers, without_full_stop
from auc45cli.data.column import Cells
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.data.loading.table import read_table
from auc45cli.data.source import Source
from auc45cli.errors import DataError, quoted, shell_flag, suggest_name
from auc45cli.limits import MAX_CLASSES
from auc45cli.options import Options, as_texts

_DOUBTFUL_LABELS = ("na", "n/a", "null", "<null>", "<na>")
_MOST_CODES = 20  # A target with more distinct whole numbers than this is a quantity.
_MOST_FRACTIONS = 5  # So is one with more distinct numbers than this, if some are fractions.


@dataclass(frozen=True)
class Target:
    column: Category  # With just the labels that some row has.
    rows: Ints  # The rows that have a label.
    labels: Ints  # [those rows]. Each one's class.
    classes: tuple[str, ...]
    label_class: tuple[int, ...]
    positive: int | None
    n_declared: int


def find_target(source: Source, options: Options) -> int:
    """Its position. In a file with no names, the error lists the likely ones."""
    if len(source.fields) < 2:
        raise DataError(
            f"{source.name} has only one column, and a tree needs a target and something to test. "
            "If it has more, name what separates them with --separator."
        )
    if given := as_texts(options.get("target")):
        return source.locate(given, "target")[0]
    if source.output is not None:
        return source.output
    if source.has_names:
        return len(source.fields) - 1
    everything = range(len(source.fields))
    table, likely = read_table(source, everything, everything, options), list[str]()
    for at in dict.fromkeys([everything[-1], *everything]):
        values = Category.gather(table.cells(at), Spelling(na=as_texts(options.get("na"))))[0].values
        if 2 <= len(values) <= _MOST_CODES and len(likely) < 6:
            likely.append(f"{at + 1} ({', '.join(map(quoted, values[:3]))}{', ...' if len(values) > 3 else ''})")
    raise DataError(
        f"{source.name} has no header, so say which column is the class with --target POSITION. "
        f"Likely columns: {'; '.join(likely) or 'none, as no column has just a few values'}."
    )


def read_target(cells: Cells, positive: str | None, spelling: Spelling, *, as_codes: bool) -> Target:
    """`as_codes` says that the user has called it nominal, whatever it looks like."""
    column, codes = _labels(cells, spelling, as_codes=as_codes, has_positive=positive is not None)
    rows = np.flatnonzero(~np.isnan(codes))
    counts = np.bincount(codes[rows].astype(np.intp), minlength=len(column.values))
    present = np.cumsum(counts > 0) - 1
    values = tuple(value for value, count in zip(column.values, counts, strict=True) if count)
    spellings = {word: int(present[code]) for word, code in column.spellings.items()}
    where = f"{cells.source.name}: the target {quoted(cells.name)}"
    if not values:
        raise DataError(f"{where} has no label in any row.")
    if len(values) == 1:
        raise DataError(f"{where} has only one class, {quoted(values[0])}. A tree needs rows of two or more.")

    classes, label_class, chosen = values, tuple(range(len(values))), None
    if positive is not None:
        chosen = Matcher(values, spelling.case_sensitive).find(positive)
        if chosen is None:
            raise DataError(f"{where} has no row of class {quoted(positive)}. {suggest_name(positive, values)}")
        if len(values) > 2:
            classes = (f"not {values[chosen]}", values[chosen])
            label_class, chosen = tuple(int(at == chosen) for at in label_class), 1
    elif len(values) == 2:
        first, second = counts[counts > 0]
        tied_for_first = first == second and values[0].lower() in ("yes", "true", "positive", "1")
        chosen = 0 if first < second or tied_for_first else 1
    if len(classes) > MAX_CLASSES or (len(classes) > _MOST_CODES and 2 * len(classes) > len(rows)):
        raise DataError(
            f"{where} has {len(classes):,} classes in {len(rows):,} rows, too many to learn (the limit is "
            f"{MAX_CLASSES}). Name another column with --target, or one class with --positive."
        )
    labels = np.array(label_class)[present].take(codes[rows].astype(np.intp))
    n_declared = len(column.values) if classes is values else 2
    column = Category(name=column.name, values=values, spellings=spellings)
    return Target(column, rows, labels, classes, label_class, chosen, n_declared)


def _labels(cells: Cells, spelling: Spelling, *, as_codes: bool, has_positive: bool) -> tuple[Category, Floats]:
    if cells.field.kind == "nominal":
        return Category.gather(cells, spelling)
    gaps = MissingMarkers(MISSING, spelling.na)
    labels = {word.strip() for word in cells.words if word not in gaps}
    numbers = _numbers(labels.difference(MISSING_NUMBER))
    if not (as_codes or has_positive or cells.field.kind == "category"):
        _refuse_quantity(cells, numbers)
    among_numbers = numbers is not None and len(numbers) > 1
    suspects = {one for one in labels if one.lower() in _DOUBTFUL_LABELS or (among_numbers and one in MISSING_NUMBER)}
    if suspects and not as_codes:
        doubtful = np.array([word.strip() in suspects for word in cells.words])
        raise cells.fault(
            doubtful, f"may be a class or a missing label. Add {shell_flag('--na', cells.first(doubtful)[1].strip())} "
            f"if it is missing, or {shell_flag('--nominal', cells.name)} if it is a class.",
        )  # fmt: skip
    ends_c45_row = not cells.source.has_header and cells.position == len(cells.source.fields) - 1
    return Category.gather(cells, spelling, without_full_stop if ends_c45_row or _some_stopped(labels) else str.strip)


def _numbers(labels: set[str]) -> set[float] | None:
    """Their values, if all are bare numbers."""
    numbers = set()
    for numeral in map(parse_numeral, labels):
        if numeral is None or numeral.unit != NO_UNIT:
            return None
        numbers.add(numeral.by_point or numeral.by_comma or 0.0)
    return numbers


def _some_stopped(labels: set[str]) -> bool:
    """Whether a label occurs both with and without a full stop, as when UCI's two halves of a set are joined."""
    return any(word.endswith(".") and word[:-1] in labels for word in labels)


def _refuse_quantity(cells: Cells, known: set[float] | None) -> None:
    declared = cells.field.kind
    if declared == "date":
        raise DataError(
            f"{cells.source.name}: the target {quoted(cells.name)} is a date, not a class. Name one with --target."
        )
    if known is None:
        return
    most = _MOST_CODES if all(number.is_integer() for number in known) else _MOST_FRACTIONS
    if declared == "numeric" or len(known) > most:
        raise DataError(
            f"{cells.source.name}: the target {quoted(cells.name)} is numeric, with {len(known):,} distinct "
            "values, and a tree here predicts classes. Name another column with --target or, if these are class "
            f"codes, add {shell_flag('--nominal', cells.name)}."
        )
