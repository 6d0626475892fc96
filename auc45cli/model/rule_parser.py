"""This module parses a written rule list or scorecard into a syntax tree, knowing only the data's column names.

The grammar is below. Keywords may be in any case, and a line may begin with its number and end with a comment.

    rule            = "IF" premise conclusion | ("OTHERWISE" | "ELSE" | "ALWAYS") conclusion
    scorecard_line  = "IF" premise NUMBER ["points"] ["(average)"]
                    | "FLAG" conclusion "AT" NUMBER ["points"] ["or more" | "or fewer" | "or less"]
    premise         = condition {"and" condition} "THEN"
    conclusion      = [COLUMN "="] VALUE
    condition       = (test | range | "(" condition ")") ["or missing"]
    test            = COLUMN ("is missing" | "is not missing" | "is anything" | comparison)
    comparison      = OPERATOR VALUE | ["not"] "in" "{" [VALUE {"," VALUE}] "}"
    range           = VALUE ("<" | "<=") COLUMN ("<" | "<=") VALUE

A piece of text can have several parses, as `rule_syntax` explains. So most parts of the grammar are generators, which
take a start position and yield every parse from there, as a value and an end position. Nothing recurses, and each
position is parsed once, so a rule may have any number of conditions.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from auc45cli.model.rule_scanner import Parses, Scanner, Vocabulary
from auc45cli.model.rule_syntax import (
    Choice,
    Conclusion,
    Ending,
    Figures,
    Mistake,
    RuleFile,
    Sequel,
    Statement,
    Step,
    Test,
)

MAX_NESTING = 20  # Parentheses hold a single condition, so no rule needs more than two pairs around one.

_KEYWORDS: dict[str, Literal["if", "otherwise", "flag"]] = {
    "if": "if",
    "otherwise": "otherwise",
    "else": "otherwise",
    "always": "otherwise",
    "flag": "flag",
}
_OPENING = rf"(?:(?P<number>\d{{1,9}})[.):]?\s*)?(?P<keyword>{'|'.join(_KEYWORDS)})\b"
_OPERATOR = r"<=|>=|==|!=|<>|[<>=≤≥≠]"
_LESS_THAN = r"<=|[<≤]"
_STANDARD_OPERATOR = {"≤": "<=", "≥": ">=", "==": "=", "≠": "!=", "<>": "!="}
_END_OF_LINE = r"\s*(?:\[.*\]|#.*|)$"  # A line may end in a comment, or in the figures that `auc45 rules` prints.
# Negative and fractional points match too, so that they get an error of their own.
_POINTS = rf"(?P<number>[-+]?\s*[\d.]{{1,9}})(?P<word>\s*points?)?(?P<average>\s*\(average\))?{_END_OF_LINE}"
_THRESHOLD = rf"at\s+(?P<total>-?\d{{1,7}})(?:\s*points?)?(?:\s+or\s+(?:more|(?P<fewer>fewer|less)))?{_END_OF_LINE}"
_RATE = r"(\d[\d,]*\.\d+)"
_FIGURES = rf"\[[^\[\]]*lift {_RATE}, cumulative TPR {_RATE}, FPR {_RATE}\]$"
_END_OF_LABEL = re.compile(r"[\[#]|\bat\s|$", re.IGNORECASE)  # A class's label may end before any of these.


def parse_rules(text: str, file_name: str, column_names: Sequence[str]) -> RuleFile:
    """Return the syntax tree of a file. Its mistakes are kept in the tree, so that all can be reported together."""
    names = Vocabulary(column_names)
    statements = []
    for line_number, raw_line in enumerate(text.split("\n"), 1):
        line = raw_line.strip()
        if line and not line.startswith("#"):
            statements.append(_LineParser(line, names).statement(line_number))
    return RuleFile(file_name, tuple(statements))


class _LineParser:
    """A line parser builds the syntax tree of one line."""

    def __init__(self, line: str, column_names: Vocabulary) -> None:
        self._scanner = Scanner(line)
        self._column_names = column_names
        self._endings: dict[int, Ending] = {}  # Several parses of a condition may lead to the same THEN.

    def statement(self, line_number: int) -> Statement:
        """Parse the whole line."""
        line = self._scanner.line
        opening = self._scanner.match(_OPENING, 0)
        if opening is None:
            return Statement(line_number, line, None, None, self._scanner.expected("IF", 0), {})
        rule_number = int(opening["number"]) if opening["number"] else None
        keyword = _KEYWORDS.get(opening["keyword"].casefold(), "if")
        if keyword == "if":
            return Statement(line_number, line, rule_number, keyword, opening.end(), self._premise(opening.end()))
        ending = self._ending(opening.end(), has_threshold=keyword == "flag")
        return Statement(line_number, line, rule_number, keyword, ending, {})

    # Conditions

    def _premise(self, start: int) -> dict[int, Choice]:
        """Parse a condition at `start`, and at every position that an `and` after one leads to."""
        choices: dict[int, Choice] = {}
        pending = [start]
        while pending:
            position = pending.pop()
            if position not in choices:
                choices[position] = self._condition(position)
                pending += [step.sequel for step in choices[position].steps if isinstance(step.sequel, int)]
        return dict(sorted(choices.items()))

    def _condition(self, start: int) -> Choice:
        """Parse a test or a range in any parentheses. A name may begin with one, so every depth is tried."""
        choice = Choice()
        position = start
        for depth in range(MAX_NESTING + 1):
            for test, end in [*self._test(position, choice.mistakes), *self._range(position)]:
                or_missing, sequel = self._after_test(end, depth)
                choice.steps.append(Step(test, or_missing, sequel))
            parenthesis = self._scanner.match(r"\(", position)
            if parenthesis is None:
                break
            position = parenthesis.end()
        else:
            message = f"a condition has too many parentheses around it; the limit is {MAX_NESTING} pairs."
            return Choice(mistakes=[Mistake(position, message)])
        if not any(self._scanner.words(self._column_names, position)):
            choice.unknown_name = self._scanner.unknown_name(position)
        return choice

    def _after_test(self, start: int, depth: int) -> tuple[bool, Sequel]:
        """Parse the closing parentheses and the keyword after a test. Also return whether it says `or missing`."""
        or_missing = False
        position = start
        for n_open in range(depth, -1, -1):
            if words := self._scanner.match(r"or\s+missing\b", position):
                or_missing = True
                position = words.end()
            if n_open:
                parenthesis = self._scanner.match(r"\)", position)
                if parenthesis is None:
                    return or_missing, self._scanner.expected(")", position)
                position = parenthesis.end()
        if keyword := self._scanner.match(r"and\b", position):
            return or_missing, keyword.end()
        if keyword := self._scanner.match(r"then\b", position):
            if keyword.end() not in self._endings:
                self._endings[keyword.end()] = self._ending(keyword.end(), has_threshold=False)
            return or_missing, self._endings[keyword.end()]
        return or_missing, self._scanner.expected("'and' or THEN", position)

    def _test(self, start: int, mistakes: list[Mistake]) -> Parses[Test]:
        """Parse a column's name and what is asked of it, such as `age <= 30`. Add any failure to `mistakes`."""
        for column, after_name in self._scanner.words(self._column_names, start):
            if state := self._scanner.match(r"is\s+(?:(not\s+)?missing|(anything))\b", after_name):
                operator_words = "is anything" if state[2] else "is not missing" if state[1] else "is missing"
                yield Test(column, start, operator_words), state.end()
            elif opening := self._scanner.match(r"(not\s+)?in\s*\{", after_name):
                yield from self._list(Test(column, start, "not in" if opening[1] else "in"), opening.end(), mistakes)
            elif operator := self._scanner.match(_OPERATOR, after_name):
                for value, end in self._scanner.values(operator.end()):
                    yield Test(column, start, _standard(operator[0]), (value,)), end
                if operator.end() == len(self._scanner.line):
                    mistakes.append(self._scanner.expected("a value", operator.end()))
            else:
                mistakes.append(self._scanner.expected("a test such as <=, = or in {...}", after_name))

    def _list(self, test: Test, start: int, mistakes: list[Mistake]) -> Parses[Test]:
        """Parse the categories after a `{`, and the closing brace, into the values of a test."""
        values = []
        position = start
        while not (brace := self._scanner.match(r"\}", position)):
            value, position = self._scanner.list_item(position)
            separator = self._scanner.match(r",|(?=\})", position)
            if separator is None:
                mistakes.append(self._scanner.expected("a comma or }", position))
                return
            values.append(value)
            position = separator.end()
        yield Test(test.column, test.start, test.operator, tuple(values)), brace.end()

    def _range(self, start: int) -> Parses[Test]:
        """Parse a column between two bounds, such as `18 < age <= 30`."""
        for low, after_low in self._scanner.values(start):
            first = self._scanner.match(_LESS_THAN, after_low)
            if first is None:
                continue
            lower_bound = (">" if first[0] == "<" else ">=", low)  # `18 < age` means the same as `age > 18`.
            for column, after_name in self._scanner.words(self._column_names, first.end()):
                if second := self._scanner.match(_LESS_THAN, after_name):
                    for high, end in self._scanner.values(second.end()):
                        yield Test(column, first.end(), _standard(second[0]), (high,), lower_bound), end

    # Conclusions

    def _ending(self, start: int, *, has_threshold: bool) -> Ending:
        """Parse the rest of the line both as a conclusion and as points, since the file's form is not yet known."""
        conclusions: list[Conclusion] = []
        for target, after_target in self._scanner.words(self._column_names, start):
            if equals := self._scanner.match("==?", after_target):
                conclusions += reversed(list(self._conclusions(target, equals.end(), has_threshold=has_threshold)))
        conclusions += reversed(list(self._conclusions(None, start, has_threshold=has_threshold)))
        points = self._scanner.match(_POINTS, start)
        number = self._scanner.token(*points.span("number")) if points else None
        return Ending(
            start,
            tuple(conclusions),
            number,
            says_points=bool(points and points["word"]),
            says_average=bool(points and points["average"]),
        )

    def _conclusions(self, target: str | None, start: int, *, has_threshold: bool) -> Iterator[Conclusion]:
        """Parse a class's label and the end of the line, with the shortest label first."""
        for boundary in _END_OF_LABEL.finditer(self._scanner.line, start):
            end = boundary.start()
            label = self._scanner.token(start, end)
            if not label.text:
                continue
            if has_threshold:
                if threshold := self._scanner.match(_THRESHOLD, end):
                    yield Conclusion(
                        target, label, threshold=int(threshold["total"]), flags_fewer=bool(threshold["fewer"])
                    )
            elif self._scanner.match(_END_OF_LINE, end):
                yield Conclusion(target, label, figures=self._figures(end))

    def _figures(self, start: int) -> Figures | None:
        """Parse the figures in brackets, if they are those of a model with two classes."""
        figures = self._scanner.match(_FIGURES, start)
        return Figures(*(float(text.replace(",", "")) for text in figures.groups())) if figures else None


def _standard(operator: str) -> str:
    """Return the usual spelling of a comparison operator."""
    return _STANDARD_OPERATOR.get(operator, operator)
