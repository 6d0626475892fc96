"""Conditions in words. What is printed is what is applied: a threshold is never rounded for show."""

import json
import re
from collections.abc import Iterable
from typing import Any

from auc45cli.data.schema import Column
from auc45cli.model.conditions import Condition

# Text that would be misread bare: as rule syntax, as a spreadsheet formula, or not seen at all.
_NEEDS_QUOTES = re.compile(r'^$|^[\s=@"]|\s$|[,{}]|\s(?i:and|or|then)\s')


def printable(text: str) -> str:
    """With control characters, such as terminal escapes, spelt out."""
    return text if text.isprintable() else "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)


def value_text(text: str) -> str:
    return printable(json.dumps(text, ensure_ascii=False) if _NEEDS_QUOTES.search(text) else text)


def name_text(name: str) -> str:
    return printable(json.dumps(name, ensure_ascii=False)) if name.startswith(("+", "-")) else value_text(name)


def threshold_text(column: Column, threshold: float) -> str:
    return printable(column.threshold_text(threshold))


def condition_text(condition: Condition, column: Column, *, brief: bool = False) -> str:
    """The exact condition or, if `brief`, one that is silent on values of a kind that training never met."""
    name, values, negated = name_text(column.name), condition.values, condition.negated
    if values is not None and negated and brief and 0 < len(column.values) - len(values) <= len(values) + 1:
        values, negated = frozenset(range(len(column.values))) - values, False
    if values is not None and not values and not negated:
        return f"{name} is missing" if condition.missing else f"{name} in {{}}"
    if values:
        shown = [value_text(column.values[value]) for value in sorted(values)]
        single, several = ("!=", "not in") if negated else ("=", "in")
        text = f"{name} {single} {shown[0]}" if len(shown) == 1 else f"{name} {several} {{{', '.join(shown)}}}"
    elif condition.high is not None:
        lower = "" if condition.low is None else f"{threshold_text(column, condition.low)} < "
        text = f"{lower}{name} <= {threshold_text(column, condition.high)}"
        text = f"({text})" if text.startswith("-") else text
    elif condition.low is not None:
        text = f"{name} > {threshold_text(column, condition.low)}"
    else:
        return f"{name} is anything" if condition.missing else f"{name} is not missing"
    return f"{text} or missing" if condition.missing and (column.has_gaps or not brief) else text


def conjunction(texts: Iterable[str]) -> str:
    texts = list(texts)
    return " and ".join(f"({text})" if len(texts) > 1 and text.endswith(" or missing") else text for text in texts)


def condition_record(condition: Condition, column: Column) -> dict[str, Any]:
    """The condition as data. `missing` says whether a missing value passes."""

    def bound(threshold: float) -> float | str:
        return column.threshold_text(threshold) if column.kind == "date" else threshold

    low, high = condition.low, condition.high
    test: dict[str, Any]
    if condition.values:
        listed = [column.values[value] for value in sorted(condition.values)]
        test = {"operator": "not in" if condition.negated else "in", "values": listed}
    elif low is not None and high is not None:
        test = {"operator": "between", "low": bound(low), "high": bound(high)}
    elif high is not None:
        test = {"operator": "<=", "value": bound(high)}
    elif low is not None:
        test = {"operator": ">", "value": bound(low)}
    else:
        test = {
            "operator": "is missing" if condition.values is not None and not condition.negated else "is not missing"
        }
    return {"column": column.name, **test, "missing": condition.missing, "text": condition_text(condition, column)}
