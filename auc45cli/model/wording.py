"""Conditions in words: exact ones for programs, and plain ones for people.

The two agree on every value like those of training. A threshold is never rounded for show.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from math import floor, inf, nextafter
from typing import Any

import numpy as np

from auc45cli.arrays import Bools, Floats
from auc45cli.data.kinds.number import Number
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.schema import Column
from auc45cli.model.conditions import Condition

# Text that would be misread bare: as rule syntax, as a spreadsheet formula, or not seen at all.
_NEEDS_QUOTES = re.compile(r'^$|^[\s=@"]|\s$|[,{}]|\s(?i:and|or|then)\s')
_MOST_VALUES, _MOST_CHARACTERS = 8, 56  # Of a list in plain wording.
_ROUNDER = 5  # Digits fewer.


def printable(text: str) -> str:
    """With control characters, such as terminal escapes, spelt out."""
    return text if text.isprintable() else "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)


def value_text(text: str) -> str:
    return printable(json.dumps(text, ensure_ascii=False) if _NEEDS_QUOTES.search(text) else text)


def name_text(name: str) -> str:
    return printable(json.dumps(name, ensure_ascii=False)) if name.startswith(("+", "-")) else value_text(name)


def class_text(label: str) -> str:
    """A label that stands among figures, and must not be taken for one."""
    return printable(label if any(map(str.isalpha, label)) or label[:1] in "<>" else f"class {label}")


def condition_text(condition: Condition, column: Column, *, plain: bool = False) -> str:
    name, condition = name_text(column.name), _plainer(condition, column) if plain else condition
    if condition.values:
        text = _categories_text(name, condition, column, shorten=plain)
    elif condition.values is not None and not condition.negated:
        return f"{name} is missing" if condition.missing else f"{name} in {{}}"
    elif condition.low is None and condition.high is None:
        return f"{name} is anything" if condition.missing else f"{name} is not missing"
    elif isinstance(column, Ordinal):
        text = _ranks_text(name, condition, column)
    elif plain and isinstance(column, Number) and (only := _only_value(condition, column)) is not None:
        text = f"{name} = {printable(column.threshold_text(only))}"
    else:
        text = _range_text(name, condition, column)
    text = f"({text})" if text.startswith("-") else text
    return f"{text} or missing" if condition.missing and (column.has_missing or not plain) else text


def is_like_training(column: Column, values: Floats) -> Bools:
    """Whether plain wording holds for each value: it is no new category, and no new kind of gap or number."""
    like = np.ones(len(values), bool)
    if isinstance(column, Number) and column.domain != "any":
        like = (values == 0) | (values == 1) if column.domain == "binary" else values == np.floor(values)
    elif column.values:
        like = values < len(column.values)
    return np.where(np.isnan(values), column.has_missing, like)


def _plainer(condition: Condition, column: Column) -> Condition:
    """By the shorter side of a set of categories, and with whole bounds on whole numbers."""
    if condition.values:
        return condition.shorter_side(len(column.values))
    if isinstance(column, Number) and column.domain != "any":
        low, high = (None if bound is None else float(floor(bound)) for bound in (condition.low, condition.high))
        return condition if low == high else replace(condition, low=low, high=high)
    return condition


def _only_value(condition: Condition, column: Number) -> float | None:
    """The one whole number that a `_plainer` range lets through."""
    low, high = condition.low, condition.high
    if column.domain == "binary":
        low, high = -1 if low is None else low, 1 if high is None else high
    return high if column.domain != "any" and low is not None and high == low + 1 else None


def _categories_text(name: str, condition: Condition, column: Column, *, shorten: bool) -> str:
    shown = [value_text(column.values[value]) for value in sorted(condition.values or ())]
    single, several = ("!=", "not in") if condition.negated else ("=", "in")
    if len(shown) == 1:
        return f"{name} {single} {shown[0]}"
    fitting = min(int((np.cumsum([len(one) + 2 for one in shown]) <= _MOST_CHARACTERS).sum()), _MOST_VALUES)
    if shorten and len(shown) > max(fitting + 1, 4):
        shown = [*shown[: max(fitting - 2, 2)], f"... {len(shown):,} values in all"]
    return f"{name} {several} {{{', '.join(shown)}}}"


def _ranks_text(name: str, condition: Condition, column: Ordinal) -> str:
    ranks = column.between(condition.low, condition.high)
    if not ranks:
        return f"{name} in {{}}"
    first, last = (value_text(column.values[rank]) for rank in (ranks[0], ranks[-1]))
    if condition.low is None or condition.high is None:
        return f"{name} <= {last}" if condition.low is None else f"{name} >= {first}"
    return f"{name} = {first}" if len(ranks) == 1 else f"{first} <= {name} <= {last}"


def _range_text(name: str, condition: Condition, column: Column) -> str:
    def side(bound: float, usual: str, other: str) -> tuple[str, str]:
        """A bound that is just below a round number is one that was written with the other sign."""
        round_number = nextafter(bound, inf)
        is_just_below = len(repr(round_number)) < len(repr(bound)) - _ROUNDER or round_number == 0
        return (
            (other, printable(column.threshold_text(round_number)))
            if is_just_below
            else (usual, printable(column.threshold_text(bound)))
        )

    low, high = condition.low, condition.high
    if high is None:
        return " ".join([name, *side(low or 0.0, ">", ">=")])
    if low is not None and nextafter(low, inf) == high:
        return f"{name} = {printable(column.threshold_text(high))}"
    lower = () if low is None else reversed(side(low, "<", "<="))
    return " ".join([*lower, name, *side(high, "<=", "<")])


def conjunction(texts: Iterable[str]) -> str:
    texts = list(texts)
    return " and ".join(f"({text})" if len(texts) > 1 and text.endswith(" or missing") else text for text in texts)


def condition_record(condition: Condition, column: Column) -> dict[str, Any]:
    """The condition as data. `missing` says whether a missing value passes."""

    def bound(threshold: float) -> float | str:
        return threshold if isinstance(column, Number) else column.threshold_text(threshold)

    low, high = condition.low, condition.high
    test: dict[str, Any]
    if condition.values:
        listed = [column.values[value] for value in sorted(condition.values)]
        test = {"operator": "not in" if condition.negated else "in", "values": listed}
    elif low is not None and high is not None:
        test = {"operator": "between", "low": bound(low), "high": bound(high)}
    elif high is not None:
        test = {"operator": "<=", "value": bound(high)}
    elif low is not None and isinstance(column, Ordinal):
        test = {"operator": ">=", "value": bound(low + 1)}
    elif low is not None:
        test = {"operator": ">", "value": bound(low)}
    else:
        test = {
            "operator": "is missing" if condition.values is not None and not condition.negated else "is not missing"
        }
    if isinstance(column, Ordinal):
        test["order"] = list(column.values)
    return {"column": column.name, **test, "missing": condition.missing, "text": condition_text(condition, column)}
