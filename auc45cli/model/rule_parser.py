"""This module parses one line of a written rule list or scorecard.

The grammar is below. Keywords may be in any case, and a line may begin with its number and end with a comment.

    rule            = "IF" premise conclusion | ("OTHERWISE" | "ELSE" | "ALWAYS") conclusion
    scorecard_line  = "IF" premise NUMBER ["points"] | "FLAG" conclusion "AT" NUMBER ["points"] ["or more"]
    premise         = condition {"and" condition} "THEN"
    conclusion      = [TARGET "="] CLASS
    condition       = (test | range | "(" condition ")") ["or missing"]
    test            = COLUMN ("is missing" | "is not missing" | "is anything" | comparison)
    comparison      = OPERATOR value | ["not"] "in" "{" category_list
    category_list   = [CATEGORY {"," CATEGORY}] "}"
    range           = value ("<" | "<=") test
    value           = NUMBER | DATE | CATEGORY

Names and values may contain any character, so a piece of text can have several parses. If the columns `n` and
`n is missing` both exist, only what follows shows which one a rule means. The parser therefore uses recursive descent
with backtracking, which it gets from generators. Each part of the grammar is a method that takes a start position and
yields every parse from there, as a value and an end position. Nested loops put parts in sequence, and consecutive loops
try alternatives. A part fails by yielding nothing, and the enclosing loop then moves on to its next parse. The caller
takes the first parse that reaches the end of the line. If there is none, it reports the error that lies furthest along
the line, since that attempt is most likely what the writer meant.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf, isfinite, nextafter

from auc45cli.data.cells.dates import DateReader
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.date import Date
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.schema import Column, Schema
from auc45cli.errors import quoted, shell_flag
from auc45cli.model.conditions import Condition, Conditions, add_condition
from auc45cli.model.forms.scorecard import MAX_POINTS_PER_LINE, Line
from auc45cli.model.rule_scanner import Parses, Scanner, Vocabulary
from auc45cli.model.wording import printable

OPTIONAL_RULE_NUMBER = r"(?:\d+[.):]?\s*)?"
_OPERATOR = r"<=|>=|==|!=|<>|[<>=≤≥≠]"
_STANDARD_OPERATOR = {"≤": "<=", "≥": ">=", "==": "=", "≠": "!=", "<>": "!="}
_REVERSED_OPERATOR = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}  # `a < b` means the same as `b > a`.
_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d*)?(?:e[-+]?\d+)?"  # Commas may group the thousands.
_ISO_DATE = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"


@dataclass(frozen=True)
class WrittenRule:
    """A written rule predicts one class for the rows that meet all its conditions."""

    conditions: Conditions  # The default rule has no conditions.
    label: int


class SymbolTable:
    """A symbol table holds the names and values of a schema that rules can mention. All lines of a file share one."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.column_names = Vocabulary([column.name for column in schema.columns])
        self.target_name = Vocabulary([schema.target.name])
        self.classes = Vocabulary(schema.classes)
        self._categories: dict[str, Vocabulary] = {}

    def categories(self, column: Category) -> Vocabulary:
        """Return a column's categories. They are indexed on first use, since most columns appear in no rule."""
        if column.name not in self._categories:
            self._categories[column.name] = Vocabulary(column.values, column.spellings)
        return self._categories[column.name]


class LineParser:
    """A line parser yields the parses of one line. If it yields none, `scanner.error` says why."""

    def __init__(self, line: str, symbols: SymbolTable) -> None:
        self.scanner = Scanner(line)
        self._symbols = symbols

    # Whole lines

    def rule(self) -> Iterator[WrittenRule]:
        """Parse the line as a rule of a list."""
        opening = rf"{OPTIONAL_RULE_NUMBER}(if|otherwise|else|always)\b"
        for keyword, after_keyword in self.scanner.pattern(opening, 0, "IF or OTHERWISE"):
            is_default = keyword.lower() != "if"
            premises = [((), after_keyword)] if is_default else self._premise(after_keyword)
            for conditions, after_premise in premises:
                for label, end in self._conclusion(after_premise):
                    if self._is_end_of_line(end):
                        yield WrittenRule(conditions, label)

    def scorecard_line(self) -> Iterator[Line | int]:
        """Parse the line as part of a scorecard. An IF line gives a `Line`, and the FLAG line gives the threshold."""
        for keyword, after_keyword in self.scanner.pattern(rf"{OPTIONAL_RULE_NUMBER}(if|flag)\b", 0, "IF or FLAG"):
            if keyword.lower() == "if":
                yield from self._points_line(after_keyword)
            else:
                yield from self._flag_line(after_keyword)

    def _points_line(self, start: int) -> Iterator[Line]:
        """Parse what follows IF in a scorecard, such as `age <= 30 THEN +3 points`."""
        # Negative and fractional points match too, so that they get an error of their own.
        pattern = r"([-+]?\s*[\d.]{1,9})(?:\s*points?)?"
        for conditions, after_premise in self._premise(start):
            for text, end in self.scanner.pattern(pattern, after_premise, "points, as in +3 points"):
                points = text.lstrip("+ ")
                if len(conditions) > 1:
                    message = "a scorecard's line tests one column. Give each its own line."
                    self.scanner.record_error(len(self.scanner.line), message)
                elif not (points.isdecimal() and 1 <= int(points) <= MAX_POINTS_PER_LINE):
                    advice = "To lower the risk, give the points to the opposite condition."
                    self.scanner.record_error(end, f"points must be whole, from 1 to {MAX_POINTS_PER_LINE}. {advice}")
                elif self._is_end_of_line(end):
                    yield Line(conditions[0], int(points))

    def _flag_line(self, start: int) -> Iterator[int]:
        """Parse what follows FLAG, such as `y = yes AT 5 POINTS OR MORE`, into the threshold."""
        pattern = r"at\s+(\d{1,6})(?:\s*points?)?(?:\s+or\s+more)?"
        for label, after_label in self._conclusion(start):
            for threshold, end in self.scanner.pattern(pattern, after_label, "a total, as in AT 5 POINTS OR MORE"):
                if label != self._symbols.schema.positive:
                    message = "a scorecard flags the positive class, and --positive names another."
                    self.scanner.record_error(end, message)
                elif self._is_end_of_line(end):
                    yield int(threshold)

    def _is_end_of_line(self, start: int) -> bool:
        """Return whether nothing is left but a `#` comment, or the figures that `auc45 rules` prints in brackets."""
        return any(self.scanner.pattern(r"(\[.*\]|#.*|)$", start, "the end of the line"))

    # The parts of a rule

    def _premise(self, start: int, earlier: Conditions = ()) -> Parses[Conditions]:
        """Parse conditions joined by `and`, and the THEN after them. They are added to the `earlier` conditions."""
        for condition, after_condition in self._condition(start):
            for keyword, end in self.scanner.pattern(r"(and|then)\b", after_condition, "'and' or THEN"):
                conditions = add_condition(earlier, condition)
                if keyword.lower() == "and":
                    yield from self._premise(end, conditions)
                else:
                    yield conditions, end

    def _conclusion(self, start: int) -> Parses[int]:
        """Parse `y = yes`, or just `yes`, into the index of the class."""
        for _, after_target in self.scanner.word(self._symbols.target_name, start, "the target"):
            for _, after_equals in self.scanner.pattern("(==?)", after_target, "="):
                yield from self.scanner.word(self._symbols.classes, after_equals, "a class")
        yield from self.scanner.word(self._symbols.classes, start)

    def _condition(self, start: int) -> Parses[Condition]:
        """Parse a test, a range or a condition in parentheses, and any `or missing` after it."""
        # Parentheses are tried first for the sake of their errors, but rank last, since a name may begin with one.
        in_parentheses = list(self._condition_in_parentheses(start))
        for condition, end in [*self._test(start), *self._range(start), *in_parentheses]:
            for _, after_missing in self.scanner.pattern(r"(or\s+missing)\b", end):
                yield replace(condition, missing=True), after_missing
            yield condition, end

    def _condition_in_parentheses(self, start: int) -> Parses[Condition]:
        """Parse a condition with parentheses around it."""
        for _, after_opening in self.scanner.pattern(r"(\()", start):
            for condition, after_condition in self._condition(after_opening):
                for _, end in self.scanner.pattern(r"(\))", after_condition, ")"):
                    yield condition, end

    def _test(self, start: int) -> Parses[Condition]:
        """Parse a column's name and what is asked of it, such as `age <= 30` or `job is missing`."""
        for index, after_name in self.scanner.word(self._symbols.column_names, start, "a column that a rule can test"):
            column = self._symbols.schema.columns[index]
            for state, end in self.scanner.pattern(r"is\s+(not\s+missing|missing|anything)\b", after_name):
                yield _missing_value_condition(index, column, state.lower()), end
            pattern = rf"({_OPERATOR}|(?:not\s+)?in\s*\{{)"
            for text, after_operator in self.scanner.pattern(pattern, after_name, "a test such as <=, = or in {...}"):
                operator = _STANDARD_OPERATOR.get(text, text).lower()
                if column.kind == "nominal":
                    yield from self._nominal_comparison(index, column, operator, after_operator)
                else:
                    yield from self._ordered_comparison(index, column, operator, after_operator)

    def _nominal_comparison(self, index: int, column: Category, operator: str, start: int) -> Parses[Condition]:
        """Parse what follows the operator in a test of unordered categories."""
        if operator in _REVERSED_OPERATOR:
            flag = shell_flag("--ordinal", f"{column.name}=LOW,MIDDLE,HIGH")
            message = f"{quoted(column.name)} has categories with no order. Give them one, as in {flag}."
            self.scanner.record_error(start, message)
            return
        negated = operator.startswith(("!=", "not"))
        if operator.endswith("{"):
            for categories, end in self._category_list(column, start):
                yield Condition(index, False, values=categories, negated=negated), end
        else:
            for category, end in self._category(column, start):
                yield Condition(index, False, values=frozenset([category]), negated=negated), end

    def _ordered_comparison(self, index: int, column: Column, operator: str, start: int) -> Parses[Condition]:
        """Parse what follows the operator in a test of numbers, dates or ordered categories."""
        if operator.endswith("{") or operator == "!=":
            # The only set that an ordered column takes is the empty one, which is how an impossible test is printed.
            for _, end in self.scanner.pattern(r"(\})", start):
                yield Condition(index, False, values=frozenset()), end
            self.scanner.record_error(start, f"{quoted(column.name)} is ordered, so test it with <, <=, =, >= or >.")
            return
        for value, end in self._value(column, start):
            yield _range_condition(index, column, operator, value), end

    def _range(self, start: int) -> Parses[Condition]:
        """Parse a test with a lower bound before it, such as `18 < age <= 30`.

        How the lower bound is written depends on the column, whose name comes later. So this method looks ahead for
        each `<` that has a column's name after it, and then checks that the text before the `<` is a value of that
        column. Most conditions are not ranges, so a mismatch there is not an error.
        """
        line = self.scanner.line
        for less_than in re.compile(r"(<=|<|≤)\s*").finditer(line, start):
            operator = _REVERSED_OPERATOR[_STANDARD_OPERATOR.get(less_than[1], less_than[1])]
            for index, _ in self._symbols.column_names.matches(line, less_than.end()):
                column = self._symbols.schema.columns[index]
                if column.kind == "nominal":
                    continue
                for value, after_value in self._value(column, start, is_optional=True):
                    if after_value > less_than.start() or line[after_value : less_than.start()].strip():
                        continue
                    lower = _range_condition(index, column, operator, value)
                    for upper, end in self._test(less_than.end()):
                        if upper.column == index:
                            yield lower & upper, end

    # Values

    def _category_list(self, column: Category, start: int) -> Parses[frozenset[int]]:
        """Parse the categories after a `{`, and the closing brace.

        A category that contains a comma or a brace is quoted, so each has only one parse. The list can therefore be
        read in a loop without backtracking, and a long one cannot exceed the recursion limit.
        """
        categories: set[int] = set()
        position = start
        while True:
            closing_brace = next(self.scanner.pattern(r"(\})", position), None)
            if closing_brace is not None:
                _, end = closing_brace
                yield frozenset(categories), end
                return
            item = next(self._category_list_item(column, position), None)
            if item is None:
                return
            category, position = item
            categories.add(category)

    def _category_list_item(self, column: Category, start: int) -> Parses[int]:
        """Parse a category and the comma after it. The last category has a brace after it, which is left unread."""
        for category, after_category in self._category(column, start):
            for _, end in self.scanner.pattern(r"(,|(?=\}))", after_category, "a comma or }"):
                yield category, end

    def _category(self, column: Category, start: int, *, is_optional: bool = False) -> Parses[int]:
        """Parse one of a column's categories into its code."""
        expected = None if is_optional else f"a value of {quoted(column.name)}"
        return self.scanner.word(self._symbols.categories(column), start, expected)

    def _value(self, column: Column, start: int, *, is_optional: bool = False) -> Parses[float]:
        """Parse a value of an ordered column into the number that encodes it. `is_optional` suppresses errors."""
        if isinstance(column, Category):
            yield from self._category(column, start, is_optional=is_optional)
        elif isinstance(column, Date):
            expected = None if is_optional else "a date such as 2024-03-31"
            for text, end in self.scanner.pattern(f"({_ISO_DATE})", start, expected):
                days = DateReader(None, ()).days(text, None)
                if days is not None:
                    yield days, end
        else:
            expected = None if is_optional else "a number"
            for text, end in self.scanner.pattern(_number_pattern(column.unit), start, expected):
                number = float(text.replace(",", ""))
                if isfinite(number):
                    yield number, end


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
