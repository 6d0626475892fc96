"""This module binds one line of a syntax tree to a schema: it turns the values into thresholds, categories and classes.

Of the line's parses, it takes the first whose values all fit their columns. If there is none, it reports the mistake
that lies furthest along the line.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, isfinite, nextafter
from typing import TypeVar

from auc45cli.data.cells.dates import DateReader
from auc45cli.data.cells.times import parse_time
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.date import Date
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.kinds.time_of_day import TimeOfDay
from auc45cli.data.schema import Column, Schema
from auc45cli.errors import quoted, shell_flag
from auc45cli.model.conditions import Condition, Conditions, add_condition
from auc45cli.model.lines import MAX_POINTS_PER_LINE, MAX_SCALED_POINTS, Line
from auc45cli.model.rule_scanner import Scanner, Vocabulary, unexpected
from auc45cli.model.rule_syntax import Conclusion, Ending, Mistake, Sequel, Statement, Step, Test, Token
from auc45cli.model.wording import printable

Bound = TypeVar("Bound")

_TESTABLE = "a column that a rule can test"
_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d*)?(?:e[-+]?\d+)?"  # Commas may group the thousands.
_ISO_DATE = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"


@dataclass(frozen=True)
class WrittenRule:
    """A written rule predicts one class for the rows that meet all its conditions."""

    conditions: Conditions  # The default rule has no conditions.
    label: int


class BindingError(Exception):
    """A BindingError says that a parse does not fit the schema."""

    def __init__(self, mistake: Mistake) -> None:
        super().__init__(mistake.message)
        self.mistake = mistake


class Binder:
    """A binder binds statements to one schema. Each public method raises BindingError if no parse fits."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._index_by_name = {column.name: index for index, column in enumerate(schema.columns)}
        self._column_names = Vocabulary(list(self._index_by_name))
        self._classes = Vocabulary(schema.classes)
        self._categories: dict[str, Vocabulary] = {}  # These are indexed on first use, as most columns are in no rule.

    # Whole lines

    def rule(self, statement: Statement) -> WrittenRule:
        """Bind a rule of a list."""
        if statement.keyword not in ("if", "otherwise"):
            raise BindingError(unexpected(Token(statement.text, 0), "IF or OTHERWISE"))

        def bind_ending(conditions: Conditions, ending: Ending) -> WrittenRule:
            _, label = self._conclusion(statement, ending, "a class")
            return WrittenRule(conditions, label)

        return self._first_fit(statement, bind_ending)

    def scorecard_line(self, statement: Statement, *, higher_is_safer: bool) -> Line:
        """Bind a line of a scorecard, such as `IF age <= 30 THEN +3 points`."""
        if statement.keyword != "if":
            raise BindingError(unexpected(Token(statement.text, 0), "IF or FLAG"))

        def bind_ending(conditions: Conditions, ending: Ending) -> Line:
            if ending.points is None:
                raise BindingError(Scanner(statement.text).expected("points, as in +3 points", ending.start))
            if len(conditions) > 1:
                message = "a scorecard's line tests one column. Give each its own line."
                raise BindingError(Mistake(len(statement.text), message))
            points = ending.points.text.replace(" ", "")
            lowest, highest = (-MAX_SCALED_POINTS, MAX_SCALED_POINTS) if higher_is_safer else (0, MAX_POINTS_PER_LINE)
            if not (points.lstrip("+-").isdecimal() and lowest <= int(points) <= highest):
                advice = "" if higher_is_safer else " To lower the risk, give the points to the opposite condition."
                message = f"points must be whole, from {lowest} to {highest}.{advice}"
                raise BindingError(Mistake(ending.points.start, message))
            return Line(conditions[0], int(points), ending.says_average)

        return self._first_fit(statement, bind_ending)

    def threshold(self, statement: Statement) -> int:
        """Bind a scorecard's last line, such as `FLAG y = yes AT 5 POINTS OR MORE`."""
        assert isinstance(statement.body, Ending)
        expected = "a class and a total, as in y = yes AT 5 POINTS OR MORE"
        conclusion, label = self._conclusion(statement, statement.body, expected)
        if label != self._schema.positive:
            message = "a scorecard flags the positive class, and --positive names another."
            raise BindingError(Mistake(conclusion.label.start, message))
        assert conclusion.threshold is not None
        return conclusion.threshold

    def _first_fit(self, statement: Statement, bind_ending: Callable[[Conditions, Ending], Bound]) -> Bound:
        """Search the parses depth first, and return what `bind_ending` makes of the first one that fits."""
        mistakes = []
        visited = set()  # A position that led nowhere once would lead nowhere again.
        stack: list[tuple[Conditions, Step | Sequel]] = [((), statement.body)]
        while stack:
            conditions, node = stack.pop()
            try:
                if isinstance(node, Ending):
                    return bind_ending(conditions, node)
                if isinstance(node, Step):
                    stack.append((add_condition(conditions, self._condition(node)), node.sequel))
                elif isinstance(node, Mistake):
                    mistakes.append(node)
                elif node not in visited:
                    visited.add(node)
                    choice = statement.choices[node]
                    stack += [(conditions, step) for step in reversed(choice.steps)]
                    mistakes += choice.mistakes
            except BindingError as error:
                mistakes.append(error.mistake)

        # A name is suggested only now, because that is slow in a wide table.
        names = [name for position in visited if (name := statement.choices[position].unknown_name)]
        if names:
            mistakes.append(self._column_names.unknown(max(names, key=lambda name: name.start), _TESTABLE))
        raise BindingError(max(mistakes, key=lambda mistake: mistake.position))

    def _conclusion(self, statement: Statement, ending: Ending, expected: str) -> tuple[Conclusion, int]:
        """Return the first conclusion that names a class of the target, and the index of that class."""
        target = self._schema.target.name
        conclusions = [conclusion for conclusion in ending.conclusions if conclusion.target in (target, None)]
        for conclusion in conclusions:
            label = self._classes.find(conclusion.label.text)
            if label is not None:
                return conclusion, label

        scanner = Scanner(statement.text)
        if not conclusions:
            raise BindingError(scanner.expected(expected, ending.start))
        labels_after_target = [conclusion.label for conclusion in conclusions if conclusion.target]
        if labels_after_target:
            raise BindingError(self._classes.unknown(labels_after_target[-1], "a class"))
        name = scanner.unknown_name(ending.start)
        after_name = name.start + len(name.text)
        equals = scanner.match("==?", after_name)
        if equals is None:
            raise BindingError(self._classes.unknown(conclusions[-1].label, "a class"))
        target_name = Vocabulary([target])
        if target_name.find(name.text) is None:
            raise BindingError(target_name.unknown(name, "the target"))
        raise BindingError(scanner.expected(expected, equals.end()))

    # Conditions

    def _condition(self, step: Step) -> Condition:
        """Bind a test, and any `or missing` after it."""
        test = step.test
        index = self._index_by_name.get(test.column)
        if index is None:
            raise BindingError(self._column_names.unknown(Token(test.column, test.start), _TESTABLE))
        column = self._schema.columns[index]
        if test.operator.startswith("is "):
            condition = _missing_value_condition(index, column, test.operator.removeprefix("is "))
        elif column.kind == "nominal":
            condition = self._nominal_condition(index, column, test)
        else:
            condition = self._ordered_condition(index, column, test)
        return replace(condition, missing=True) if step.or_missing else condition

    def _nominal_condition(self, index: int, column: Category, test: Test) -> Condition:
        """Bind a test of unordered categories."""
        if test.operator.startswith(("<", ">")):
            flag = shell_flag("--ordinal", f"{column.name}=LOW,MIDDLE,HIGH")
            message = f"{quoted(column.name)} has categories with no order. Give them one, as in {flag}."
            raise BindingError(Mistake(test.values[0].start, message))
        categories = frozenset(self._category(column, value) for value in test.values)
        return Condition(index, False, values=categories, negated=test.operator in ("!=", "not in"))

    def _ordered_condition(self, index: int, column: Column, test: Test) -> Condition:
        """Bind a test of numbers, dates, times or ordered categories."""
        if test.needs_categories:
            message = f"{quoted(column.name)} is ordered, so test it with <, <=, =, >= or >."
            raise BindingError(Mistake(test.values[0].start, message))
        if test.operator == "in":  # The empty list is how an impossible test is printed.
            return Condition(index, False, values=frozenset())
        if test.operator == "not in":
            return Condition(index, False)
        condition = Condition(index, False)
        comparisons = [test.lower_bound] if test.lower_bound else []
        for operator, value in [*comparisons, (test.operator, test.values[0])]:
            condition &= _range_condition(index, column, operator, self._value(column, value))
        return condition

    # Values

    def _category(self, column: Category, token: Token) -> int:
        """Return the code of one of a column's categories."""
        if column.name not in self._categories:
            self._categories[column.name] = Vocabulary(column.values, column.spellings)
        categories = self._categories[column.name]
        code = categories.find(token.text)
        if code is None:
            raise BindingError(categories.unknown(token, f"a value of {quoted(column.name)}"))
        return code

    def _value(self, column: Column, token: Token) -> float:
        """Return the number that encodes a value of an ordered column."""
        if isinstance(column, Category):
            return self._category(column, token)
        if isinstance(column, Date):
            is_iso_date = re.fullmatch(_ISO_DATE, token.text, re.IGNORECASE)
            days = DateReader(None, ()).days(token.text, None) if is_iso_date else None
            if days is None:
                raise BindingError(unexpected(token, "a date such as 2024-03-31"))
            return days
        if isinstance(column, TimeOfDay):
            seconds = parse_time(token.text)
            if seconds is None:
                raise BindingError(unexpected(token, "a time of day such as 17:30"))
            return seconds
        match = re.fullmatch(_number_pattern(column.unit), token.text, re.IGNORECASE)
        number = float(match[1].replace(",", "")) if match else inf
        if not isfinite(number):
            raise BindingError(unexpected(token, "a number"))
        return number


def _number_pattern(unit: str) -> str:
    """Return the pattern of a number, with or without its unit. `unit` is a template such as `${}` or `{} kg`."""
    prefix, _, suffix = (re.escape(printable(part).strip()) for part in unit.partition("{}"))
    pattern = rf"(?:{prefix})?\s*({_NUMBER})"
    return rf"{pattern}(?:\s*{suffix})?" if suffix else pattern


def _missing_value_condition(index: int, column: Column, state: str) -> Condition:
    """Return the condition that a column is `missing`, `not missing` or `anything`."""
    if state == "missing":
        return Condition(index, True, values=frozenset())
    missing_passes = state == "anything"
    if column.kind == "nominal":
        return Condition(index, missing_passes, values=frozenset(), negated=True)
    return Condition(index, missing_passes)


def _range_condition(index: int, column: Column, operator: str, value: float) -> Condition:
    """Return the condition that compares an ordered column with a value.

    A condition has the form `low < x <= high`, so `<`, `>=` and `=` need a threshold just below the value. The
    thresholds of an ordinal column lie halfway between its ranks.
    """
    if isinstance(column, Ordinal):
        excluding_value = value - 0.5
        including_value = value + 0.5
    else:
        excluding_value = nextafter(value, -inf)
        including_value = value
    low, high = {
        "<": (None, excluding_value),
        "<=": (None, including_value),
        "=": (excluding_value, including_value),
        ">=": (excluding_value, None),
        ">": (including_value, None),
    }[operator]
    return Condition(index, False, low, high)
