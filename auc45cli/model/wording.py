"""This module puts conditions into words, in two styles.

Exact wording is for programs. It states what happens to every value, and `--from-rules` reads it back.

Plain wording is for people. It shortens long lists of categories, uses whole bounds on whole numbers and whole
minutes, and leaves out cases that training never met. The two styles agree on every value that is like those of
training, and neither of them ever rounds a threshold.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import inf, nextafter
from typing import Any

import numpy as np

from auc45cli.arrays import Bools, Floats
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.number import Number
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.kinds.time_of_day import TimeOfDay
from auc45cli.data.schema import Column, Schema
from auc45cli.model.conditions import Condition

POOL_NAME = "(other)"
# Without quotes, this text would be invisible, or be mistaken for rule syntax or for a spreadsheet formula.
_NEEDS_QUOTES = re.compile(r'^$|^[\s=@"]|\s$|[,{}]|\s(?i:and|or|then)\s')
# Plain wording shortens a list of categories that exceeds either of these limits.
_MAX_LISTED_VALUES = 8
_MAX_LIST_CHARACTERS = 56
_DIGITS_SAVED_BY_ROUND_NUMBER = 5  # A float counts as round if it prints with more than this many fewer digits.


@dataclass(frozen=True)
class ConditionFormatter:
    """A formatter words the conditions of one model. It caches the texts, because a large tree repeats them often."""

    schema: Schema
    abbreviate: bool = True  # Whether plain wording may leave out categories, or say nothing about missing values.
    _cache: dict[tuple[Condition, bool], str] = field(default_factory=dict, init=False, repr=False)

    def text(self, condition: Condition, *, plain: bool = False) -> str:
        """Return a condition in exact wording, which states everything, or in the shorter plain wording for people."""
        key = (condition, plain)
        if key not in self._cache:
            column = self.schema.columns[condition.column]
            plain_omits_nothing = isinstance(column, Number | TimeOfDay) and (
                column.has_missing or not condition.missing
            )
            use_plain = plain and (self.abbreviate or plain_omits_nothing)
            self._cache[key] = condition_text(condition, column, plain=use_plain)
        return self._cache[key]


def printable(text: str) -> str:
    """Return the text with its control characters, such as terminal escapes, written as escape sequences."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def value_text(text: str) -> str:
    """Return a category or a label as a rule writes it, in quotes if it could be misread."""
    return printable(json.dumps(text, ensure_ascii=False) if _NEEDS_QUOTES.search(text) else text)


def name_text(name: str) -> str:
    """Return a column's name as a rule writes it. A spreadsheet would take a leading sign for a formula."""
    return printable(json.dumps(name, ensure_ascii=False)) if name.startswith(("+", "-")) else value_text(name)


def class_text(label: str) -> str:
    """Return a label for use among figures, where a label such as `1` becomes `class 1`."""
    looks_like_a_label = any(map(str.isalpha, label)) or label[:1] in "<>"
    return printable(label if looks_like_a_label else f"class {label}")


def conjunction(texts: Iterable[str]) -> str:
    """Join conditions with `and`, and put brackets round any that contain an `or`."""
    texts = list(texts)
    return " and ".join(f"({text})" if len(texts) > 1 and text.endswith(" or missing") else text for text in texts)


def condition_text(condition: Condition, column: Column, *, plain: bool = False) -> str:
    """Return a condition in exact or in plain wording."""
    name = name_text(column.name)
    if plain:
        condition = _simplify(condition, column)
    if condition.values:
        text = _categories_text(name, condition, column, shorten=plain)
    elif condition.values is not None and not condition.negated:
        return f"{name} is missing" if condition.missing else f"{name} in {{}}"
    elif condition.low is None and condition.high is None:
        return f"{name} is anything" if condition.missing else f"{name} is not missing"
    elif isinstance(column, Ordinal):
        text = _ordinal_range_text(name, condition, column)
    elif plain and isinstance(column, Number) and (value := _single_value(condition, column)) is not None:
        text = f"{name} = {printable(column.threshold_text(value))}"
    else:
        text = _range_text(name, condition, column)
    if text.startswith("-"):
        text = f"({text})"  # A spreadsheet would take the leading sign for a formula.
    mentions_missing = condition.missing and (column.has_missing or not plain)
    return f"{text} or missing" if mentions_missing else text


def is_like_training(column: Column, values: Floats) -> Bools:
    """Return whether plain wording is true of each value.

    It may be untrue of an unseen category, of a fraction in a column of whole numbers, and of a missing value in a
    column that had none in training.
    """
    if isinstance(column, Number) and column.domain == "binary":
        is_familiar = (values == 0) | (values == 1)
    elif step := _step(column):
        is_familiar = values == step * np.floor(values / step)
    elif column.values:
        is_familiar = values < len(_category_names(column))
    else:
        is_familiar = np.ones(len(values), bool)
    return np.where(np.isnan(values), column.has_missing, is_familiar)


def _category_names(column: Column) -> tuple[str, ...]:
    """Return the categories by their codes. Plain wording may list the pool of rare and unseen ones as the last."""
    return (*column.values, POOL_NAME) if has_rare_categories(column) else column.values


def has_rare_categories(column: Column) -> bool:
    """Return whether the model has forgotten a column's rare categories, and so treats them as unseen ones."""
    return isinstance(column, Category) and column.has_rare


def _step(column: Column) -> int | None:
    """Return the number of which every training value was a multiple, or None if there is none."""
    if isinstance(column, TimeOfDay):
        return column.step
    return 1 if isinstance(column, Number) and column.domain != "any" else None


def _simplify(condition: Condition, column: Column) -> Condition:
    """Return the condition with the shorter list of categories, or with whole bounds on a column of whole numbers."""
    if condition.values:
        return condition.negated_if_shorter(len(_category_names(column)))
    if step := _step(column):
        low = None if condition.low is None else float(step * int(condition.low // step))
        high = None if condition.high is None else float(step * int(condition.high // step))
        if isinstance(column, TimeOfDay) and min(low or 0, high or 0) < 0:  # No time comes before 00:00.
            return condition
        return condition if low == high else replace(condition, low=low, high=high)
    return condition


def _single_value(condition: Condition, column: Number) -> float | None:
    """Return the whole number that a simplified range lets through, if there is exactly one."""
    if column.domain == "any":
        return None
    low = condition.low
    high = condition.high
    if column.domain == "binary":
        low = -1 if low is None else low
        high = 1 if high is None else high
    return high if low is not None and high == low + 1 else None


def _categories_text(name: str, condition: Condition, column: Column, *, shorten: bool) -> str:
    """Return words such as `job = clerk` or `job not in {clerk, nurse}`."""
    names = _category_names(column)
    listed = [value_text(names[code]) for code in sorted(condition.values or ())]
    if len(listed) == 1:
        return f"{name} {'!=' if condition.negated else '='} {listed[0]}"
    list_lengths = np.cumsum([len(value) + len(", ") for value in listed])
    n_fitting = min(int((list_lengths <= _MAX_LIST_CHARACTERS).sum()), _MAX_LISTED_VALUES)
    # The count takes about as much room as two values, so a list that is only a little too long stays whole.
    if shorten and len(listed) > max(n_fitting + 1, 4):
        listed = [*listed[: max(n_fitting - 2, 2)], f"... {len(listed):,} values in all"]
    return f"{name} {'not in' if condition.negated else 'in'} {{{', '.join(listed)}}}"


def _ordinal_range_text(name: str, condition: Condition, column: Ordinal) -> str:
    """Return a range of ordered categories by its first and last category, such as `low <= risk <= medium`."""
    ranks = column.between(condition.low, condition.high)
    if not ranks:
        return f"{name} in {{}}"
    first = value_text(column.values[ranks[0]])
    last = value_text(column.values[ranks[-1]])
    if condition.low is None:
        return f"{name} <= {last}"
    if condition.high is None:
        return f"{name} >= {first}"
    return f"{name} = {first}" if len(ranks) == 1 else f"{first} <= {name} <= {last}"


def _range_text(name: str, condition: Condition, column: Column) -> str:
    """Return a range of numbers, dates or times, such as `age > 30` or `18 < age <= 30`."""
    low = condition.low
    high = condition.high
    if high is None:
        bound, is_next_float = _bound_text(low or 0.0, column)
        return f"{name} {'>=' if is_next_float else '>'} {bound}"
    if low is not None and nextafter(low, inf) == high:
        return f"{name} = {printable(column.threshold_text(high))}"
    bound, is_next_float = _bound_text(high, column)
    text = f"{name} {'<' if is_next_float else '<='} {bound}"
    if low is None:
        return text
    bound, is_next_float = _bound_text(low, column)
    return f"{bound} {'<=' if is_next_float else '<'} {text}"


def _bound_text(bound: float, column: Column) -> tuple[str, bool]:
    """Return the text for a bound, and whether that text shows the next float above the bound.

    A written rule such as `x < 5` is stored as `x <= 4.999999999999999`. Such a bound is shown as the round number
    again, and the caller must then use the other comparison operator.
    """
    next_float = nextafter(bound, inf)
    is_next_round = len(repr(next_float)) < len(repr(bound)) - _DIGITS_SAVED_BY_ROUND_NUMBER or next_float == 0
    return printable(column.threshold_text(next_float if is_next_round else bound)), is_next_round


def condition_record(condition: Condition, column: Column) -> dict[str, Any]:
    """Return a condition as `auc45 rules --format json` prints it. `missing` says whether a missing value passes."""

    def bound(threshold: float) -> float | str:
        return threshold if isinstance(column, Number) else column.threshold_text(threshold)

    low = condition.low
    high = condition.high
    test: dict[str, Any]
    if condition.values:
        listed = [column.values[code] for code in sorted(condition.values)]
        test = {"operator": "not in" if condition.negated else "in", "values": listed}
    elif low is not None and high is not None:
        test = {"operator": "between", "low": bound(low), "high": bound(high)}
    elif high is not None:
        test = {"operator": "<=", "value": bound(high)}
    elif low is not None and isinstance(column, Ordinal):
        test = {"operator": ">=", "value": bound(low + 1)}
    elif low is not None:
        test = {"operator": ">", "value": bound(low)}
    elif condition.values is not None and not condition.negated:
        test = {"operator": "is missing"}
    else:
        test = {"operator": "is not missing"}
    if isinstance(column, Ordinal):
        test["order"] = list(column.values)
    return {"column": column.name, **test, "missing": condition.missing, "text": condition_text(condition, column)}
