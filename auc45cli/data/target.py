"""The target: its labels, the classes to tell apart, and which is positive."""

from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data import arrow
from auc45cli.data.kinds import convert
from auc45cli.data.kinds.numbers import plain_numbers
from auc45cli.data.kinds.recognise import Hints, categories
from auc45cli.data.kinds.spelling import DOUBTFUL_LABELS, MISSING, MISSING_NUMBER, Matcher, without_full_stop
from auc45cli.data.schema import Column
from auc45cli.data.table import Cells
from auc45cli.errors import DataError, quoted, suggestion
from auc45cli.limits import MAX_CLASSES
from auc45cli.options import as_texts

_MOST_CODES = 20  # A target with more distinct whole numbers than this is a quantity.
_MOST_FRACTIONS = 5  # So is one with more distinct numbers than this, if some are fractions.


@dataclass(frozen=True)
class Target:
    column: Column  # With just the labels that some row has.
    rows: Ints  # The rows that have a label.
    labels: Ints  # [those rows]. Each one's class.
    classes: tuple[str, ...]
    label_class: tuple[int, ...]
    positive: int | None
    n_declared: int


def read_target(cells: Cells, positive: str | None, hints: Hints) -> Target:
    column, codes = _labels(cells, hints, positive is not None)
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
        chosen = Matcher(values, hints.case_sensitive).find(positive)
        if chosen is None:
            raise DataError(f"{where} has no row of class {quoted(positive)}. {suggestion(positive, values)}")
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
    return Target(
        Column(column.name, "nominal", values, spellings), rows, labels, classes, label_class, chosen, n_declared
    )


def _labels(cells: Cells, hints: Hints, has_positive: bool) -> tuple[Column, Floats]:
    source, reading = cells.source, hints.reading
    declared = source.fields[cells.position].kind
    if declared == "nominal":
        return categories(cells, hints)
    texts, index = cells.as_texts()
    if not (hints.nominal or has_positive or declared == "category"):
        _refuse_quantity(
            cells, declared, plain_numbers(texts, as_texts(reading.get("na")), reading.get("decimal") or source.decimal)
        )
    words = texts.to_pylist()
    labels = [word.strip() for word in words if word.strip() not in (*MISSING, *as_texts(reading.get("na")))]
    others = [label for label in labels if label not in MISSING_NUMBER]
    among_numbers = len(others) > 1 and plain_numbers(arrow.texts(others), (), ".") is not None
    suspects = {
        label for label in labels if label.lower() in DOUBTFUL_LABELS or (among_numbers and label in MISSING_NUMBER)
    }
    doubtful = np.array([word.strip() in suspects for word in words])
    if doubtful.any() and not hints.nominal:
        word = quoted(words[int(doubtful.argmax())].strip())
        raise cells.fault(
            doubtful, f"may be a class or a missing label. Add --na {word} if it is missing, "
            f"or --nominal {quoted(cells.name)} if it is a class.",
        )  # fmt: skip
    ends_c45_row = not source.has_header and cells.position == len(source.fields) - 1
    clean = without_full_stop if ends_c45_row or _some_stopped(words) else str.strip
    values, spellings, codes = convert.gather_categories(
        words, convert.text_counts(cells), as_texts(reading.get("na")), hints.case_sensitive, clean
    )
    return Column(cells.name, "nominal", values, spellings), convert.spread(codes, index)


def _some_stopped(words: list[str]) -> bool:
    """Whether a label occurs both with and without a full stop, as when UCI's two halves of a set are joined."""
    labels = {word.strip() for word in words}
    return any(word.endswith(".") and word[:-1] in labels for word in labels)


def _refuse_quantity(cells: Cells, declared: str | None, numbers: Floats | None) -> None:
    if declared == "date":
        raise DataError(
            f"{cells.source.name}: the target {quoted(cells.name)} is a date, not a class. Name one with --target."
        )
    if numbers is None:
        return
    known = set(numbers[np.isfinite(numbers)].tolist())
    most = _MOST_CODES if all(number.is_integer() for number in known) else _MOST_FRACTIONS
    if declared == "numeric" or len(known) > most:
        raise DataError(
            f"{cells.source.name}: the target {quoted(cells.name)} is numeric, with {len(known):,} distinct "
            "values, and a tree here predicts classes. Name another column with --target or, if these are class "
            f"codes, add --nominal {quoted(cells.name)}."
        )
