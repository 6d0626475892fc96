"""A model as one SQL query, with one flat WHEN for each rule."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from auc45cli.data.kinds.dates import date_text
from auc45cli.data.kinds.spelling import MISSING, fold
from auc45cli.data.schema import NO_UNIT, Column
from auc45cli.model.conditions import Condition
from auc45cli.model.trained import Rule, Trained

_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}
_TRUTHS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Dialect:
    quote: str
    text_type: str
    number_type: str
    exact: str  # Makes a comparison of text take each character as it is.
    escapes: bool  # Whether a backslash is special in a string.

    def name(self, name: str) -> str:
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote

    def string(self, text: str) -> str:
        return "'" + (text.replace("\\", "\\\\") if self.escapes else text).replace("'", "''") + "'"


DIALECTS = {
    "standard": Dialect('"', "VARCHAR", "DOUBLE PRECISION", "{}", escapes=False),
    "mysql": Dialect("`", "CHAR", "DOUBLE", "CAST({} AS BINARY)", escapes=True),
}


def sql(model: Trained, table: str, dialect: Dialect) -> str:
    @cache
    def test(condition: Condition) -> str:
        column = model.schema.columns[condition.column]
        write = _category_test if column.kind == "nominal" else _ordered_test
        return write(condition, column, f"t.{dialect.name(column.name)}", model, dialect)

    # A tree's rules leave no row out, so the last needs no test, just as a list's default has none.
    *tested, last = model.all_rules
    premises = [" AND ".join(map(test, rule.conditions)) or "1 = 1" for rule in tested]

    def case(value: Callable[[Rule], str], name: str) -> str:
        whens = "".join(
            f"    WHEN {premise} THEN {value(rule)}\n" for premise, rule in zip(premises, tested, strict=True)
        )
        return (
            f"  CASE\n{whens}    ELSE {value(last)}\n  END" if tested else f"  {value(last)}"
        ) + f" AS {dialect.name(name)}"

    values: list[Callable[[Rule], str]] = [
        lambda rule: dialect.string(rule.label),
        lambda rule: _number(rule.score),
        lambda rule: str(rule.id),
    ]
    columns = ",\n".join(map(case, values, model.added_names(model.schema.names)))
    return f"SELECT\n  t.*,\n{columns}\nFROM {'.'.join(map(dialect.name, table.split('.')))} AS t;\n"


def _number(value: float) -> str:
    """With an exponent, so that engines read it as a float and not as a decimal."""
    text = repr(value)
    return text.removesuffix(".0") if value.is_integer() or "e" in text else f"{text}e0"


def _ordered_test(condition: Condition, column: Column, cell: str, model: Trained, dialect: Dialect) -> str:
    if column.unit != NO_UNIT:  # The table may hold 75K, or 75.
        cell = f"UPPER(CAST({cell} AS {dialect.text_type}))"
        for mark in filter(None, [*column.unit.upper().replace(" ", "").split("{}"), " "]):
            cell = f"REPLACE({cell}, {dialect.string(mark)}, '')"
        cell = f"CAST(NULLIF(REPLACE({cell}, ',', ''), '') AS {dialect.number_type})"
    for marker in model.schema.na:
        cell = (
            f"NULLIF({cell}, {marker})" if re.fullmatch(r"-?\d+(\.\d+)?", marker) and column.kind == "numeric" else cell
        )
    if condition.values is not None:
        return f"{cell} IS NULL" if condition.missing else "1 = 0"

    def bound(threshold: float) -> str:
        if column.kind != "date":
            return _number(threshold)
        return dialect.string(date_text(threshold))

    bounds = [
        f"{cell} {sign} {bound(limit)}"
        for sign, limit in ((">", condition.low), ("<=", condition.high))
        if limit is not None
    ]
    known = " AND ".join(bounds) or f"{cell} IS NOT NULL"
    return f"({known} OR {cell} IS NULL)" if condition.missing else known


def _category_test(condition: Condition, column: Column, cell: str, model: Trained, dialect: Dialect) -> str:
    """Compare as `predict` does: without regard to case or outer spaces, unless the model tells those apart."""
    folds = not model.schema.case_sensitive and len(set(map(fold, column.values))) == len(column.values)
    trims = folds or all(value == value.strip() for value in column.values)
    cell = f"CAST({cell} AS {dialect.text_type})"
    cell = f"TRIM({cell})" if trims else cell
    cell = f"LOWER({cell})" if folds else cell

    def spelt(words: Iterable[str]) -> set[str]:
        found = {word.strip(" ") if trims else word for word in words}
        if not folds:
            return found
        # Some engines lower only ASCII, and a column of floats gives 1 as 1.0.
        found = {lowered for word in found for lowered in (word.lower(), word.translate(_ASCII_LOWER))}
        # Some have no Booleans but 1 and 0.
        found |= {_TRUTHS[word] for word in found & _TRUTHS.keys() if _TRUTHS[word] not in column.values}
        return found | {
            whole + end for whole in map(fold, found) if re.fullmatch(r"-?\d+", whole) for end in ("", ".0")
        }

    chosen = condition.values or frozenset()
    words = spelt(
        [
            *(column.values[code] for code in chosen),
            *(word for word, code in column.spellings.items() if code in chosen),
        ]
    )
    gaps = spelt([*MISSING, *model.schema.na]) - spelt(column.values)
    words |= gaps if condition.missing != condition.negated else set()
    strings = ", ".join(map(dialect.string, sorted(words)))
    listed = f"{dialect.exact.format(cell)} {'NOT IN' if condition.negated else 'IN'} ({strings})"
    if not words:
        return "1 = 1" if condition.negated else "1 = 0"
    return f"COALESCE({listed}, TRUE)" if condition.missing else listed
