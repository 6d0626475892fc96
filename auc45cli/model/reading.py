"""From rules as `wording` spells them, or as a person has edited them, back to conditions.

Names and values may hold any character, so the reader tries the ones that the data has, and backs up on failure.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from math import inf, isfinite, nextafter
from typing import TypeAlias, TypeVar

from auc45cli.data.cells.dates import DateReader
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.date import Date
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.schema import Column, Schema
from auc45cli.errors import DataError, quoted, raise_together, shell_flag, suggest_name
from auc45cli.model.conditions import Condition, Conditions, add_condition
from auc45cli.model.forms.scorecard import MAX_POINTS_PER_LINE, Line
from auc45cli.model.wording import name_text, printable, value_text

Found = TypeVar("Found")
_Readings: TypeAlias = Iterator[tuple[Found, int]]  # Each with the place at which it ends.
_SIGNS = {"≤": "<=", "≥": ">=", "==": "=", "≠": "!=", "<>": "!="}
_SIGN = r"<=|>=|==|!=|<>|[<>=≤≥≠]"
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d*)?(?:e[-+]?\d+)?"
_DATE = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"
_NUMBERED = r"(?:\d+[.):]?\s*)?"
_MARKS_A_CARD = re.compile(rf"(?im)^\s*{_NUMBERED}(?:flag\s|if\s.*\sthen\s+[-+]?\s*[\d.]+\s*points?\s*(?:$|[\[#]))")
_FLAG = rf"(?im)^\s*{_NUMBERED}flag\s+"
_QUOTED = r'''"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*"'''
_FLAGGED = re.compile(rf'{_FLAG}(?:(?:{_QUOTED}|.*?)\s=+\s*|\w+=)?({_QUOTED}|[^"].*?)\s+at\s+\d+[^"=]*$')
_TYPED = re.compile(r'"(?:[^"\\]|\\.)*"|.*?(?=\s*(?:[<>=!,{})]|\s(?i:and|or|then|in|not|is)\b|\s\[|$))')


@dataclass(frozen=True)
class WrittenRule:
    conditions: Conditions  # The default has none.
    label: int


def spellings(text: str) -> list[str]:
    """The ways in which a name or a value may be written."""
    return list(
        dict.fromkeys(
            [name_text(text), value_text(text), printable(json.dumps(text, ensure_ascii=False)), text.strip() or '""']
        )
    )


def is_scorecard(text: str) -> bool:
    return _MARKS_A_CARD.search(text) is not None


def flagged_class(text: str, name: str) -> str | None:
    """A scorecard's positive class, before the data is read. None if its FLAG line is too odd to tell."""
    if not re.search(_FLAG, text):
        raise DataError(f"{name} is a scorecard, so it must end with a line like: FLAG y = yes AT 5 POINTS OR MORE")
    if (found := _FLAGGED.search(text)) is None:
        return None
    return str(json.loads(found[1])) if found[1].startswith('"') else found[1]


def read_rules(text: str, name: str, schema: Schema) -> list[WrittenRule]:
    """Only the last can be a default."""
    rules = _read_lines(text, name, schema, _Line.rules, lambda rule: None if rule.conditions else "OTHERWISE")
    if not rules:
        raise DataError(f"{name} has no rules. One reads: IF age <= 30 and job = student THEN y = yes")
    return rules


def read_scorecard(text: str, name: str, schema: Schema) -> tuple[tuple[Line, ...], int]:
    """Its lines and its threshold. `flagged_class` has made sure of a FLAG line."""
    if schema.positive is None:
        raise DataError(f"{name} is a scorecard, which needs two classes. Name one with --positive.")
    parts = _read_lines(text, name, schema, _Line.card_parts, lambda part: None if isinstance(part, Line) else "FLAG")
    *lines, threshold = parts
    assert isinstance(threshold, int)
    return tuple(line for line in lines if isinstance(line, Line)), threshold


def _read_lines(
    text: str,
    name: str,
    schema: Schema,
    read: "Callable[[_Line], Iterator[Found]]",
    closing_word: Callable[[Found], str | None],
) -> list[Found]:
    """One for each line but blank ones and `#` comments. None may follow one that has a `closing_word`."""
    found, faults, vocabulary = list[Found](), [], _Vocabulary(schema)
    for number, line in enumerate(text.split("\n"), 1):
        if not (line := line.strip()) or line.startswith("#"):
            continue
        reader = _Line(line, vocabulary)
        readings = list(islice(read(reader), 1))
        if found and (word := closing_word(found[-1])):
            faults.append(DataError(f"{name}, line {number}: this comes after the {word} line, which must be last."))
        elif not readings:
            faults.append(DataError(f"{name}, line {number}: {reader.fault}"))
        else:
            found += readings
    raise_together(faults)
    return found


class _Words:
    """Some names or values, by their spellings."""

    def __init__(self, words: Sequence[str], others: Mapping[str, int] | None = None) -> None:
        self.words = words
        known = [*(others or {}).items(), *((word, at) for at, word in enumerate(words))]
        self.exact = {one: at for word, at in known for one in spellings(word)}
        self.exact |= {one: at for at, word in enumerate(words) for one in (value_text(word), name_text(word))}
        self.any_case = {one.lower(): at for one, at in self.exact.items()}
        self.lengths = sorted({len(one) for one in self.exact}, reverse=True)

    def at(self, line: str, start: int) -> _Readings[int]:
        """The longest first. None ends in the middle of a word."""
        for length in self.lengths:
            text, end = line[start : start + length], start + length
            found = self.exact.get(text, self.any_case.get(text.lower()))
            if (
                found is not None
                and len(text) == length
                and not (text[-1].isalnum() and re.match(r"[\w]", line[end : end + 1]))
            ):
                yield found, end


class _Vocabulary:
    def __init__(self, schema: Schema) -> None:
        self.schema, self.names = schema, _Words([column.name for column in schema.columns])
        self.target, self.classes = _Words([schema.target.name]), _Words(schema.classes)
        self._values: dict[str, _Words] = {}

    def values(self, column: Category) -> _Words:
        if column.name not in self._values:
            self._values[column.name] = _Words(column.values, column.spellings)
        return self._values[column.name]


class _Line:
    """Each method yields every way to read its part from a place in the line."""

    def __init__(self, line: str, vocabulary: _Vocabulary) -> None:
        self.line, self.vocabulary = line, vocabulary
        self.fault, self._furthest = "", -1  # Of the reading that got furthest.

    def rules(self) -> Iterator[WrittenRule]:
        for word, at in self._take(rf"{_NUMBERED}(if|otherwise|else|always)\b", 0, "IF or OTHERWISE"):
            premises = self._premise((), at) if word.lower() == "if" else iter([((), at)])
            for conditions, after in premises:
                yield from (WrittenRule(conditions, label) for label, end in self._verdict(after) if self._ends(end))

    def card_parts(self) -> Iterator[Line | int]:
        """A scorecard's line, or its threshold."""
        for word, at in self._take(rf"{_NUMBERED}(if|flag)\b", 0, "IF or FLAG"):
            yield from self._points(at) if word.lower() == "if" else self._threshold(at)

    def _points(self, start: int) -> Iterator[Line]:
        for conditions, at in self._premise((), start):
            for text, end in self._take(r"([-+]?\s*[\d.]{1,9})(?:\s*points?)?", at, "points, as in +3 points"):
                points = text.lstrip("+ ")
                if len(conditions) > 1:
                    self._fail(len(self.line), "a scorecard's line tests one column. Give each its own line.")
                elif not (points.isdecimal() and 1 <= int(points) <= MAX_POINTS_PER_LINE):
                    advice = "To lower the risk, give the points to the opposite condition."
                    self._fail(end, f"points must be whole, from 1 to {MAX_POINTS_PER_LINE}. {advice}")
                elif self._ends(end):
                    yield Line(conditions[0], int(points))

    def _threshold(self, start: int) -> Iterator[int]:
        pattern = r"at\s+(\d{1,6})(?:\s*points?)?(?:\s+or\s+more)?"
        for label, at in self._verdict(start):
            for points, end in self._take(pattern, at, "a total, as in AT 5 POINTS OR MORE"):
                if label != self.vocabulary.schema.positive:
                    self._fail(end, "a scorecard flags the positive class, and --positive names another.")
                elif self._ends(end):
                    yield int(points)

    def _ends(self, start: int) -> bool:
        return bool(list(self._take(r"(\[.*\]|#.*|)$", start, "the end of the line")))

    def _premise(self, before: Conditions, start: int) -> _Readings[Conditions]:
        for condition, at in self._condition(start):
            for word, end in self._take(r"(and|then)\b", at, "'and' or THEN"):
                conditions = add_condition(before, condition)
                yield from self._premise(conditions, end) if word.lower() == "and" else [(conditions, end)]

    def _verdict(self, start: int) -> _Readings[int]:
        named = self._word(self.vocabulary.target, start, "is not the target")
        for at in [*(end for _, after in named for _, end in self._take("(==?)", after, "=")), start]:
            yield from self._word(self.vocabulary.classes, at, "is no class", quietly=at == start)

    def _condition(self, start: int) -> _Readings[Condition]:
        """A test, perhaps in brackets, and perhaps `or missing`."""
        inner = [
            (condition, end)
            for _, at in self._take(r"(\()", start)
            for condition, close in self._condition(at)
            for _, end in self._take(r"(\))", close, ")")
        ]
        for condition, at in [*self._test(start), *self._range(start), *inner]:
            yield from ((replace(condition, missing=True), end) for _, end in self._take(r"(or\s+missing)\b", at))
            yield condition, at

    def _test(self, start: int) -> _Readings[Condition]:
        for index, at in self._word(self.vocabulary.names, start, "is no column that a rule can test"):
            column = self.vocabulary.schema.columns[index]
            for state, end in self._take(r"is\s+(not\s+missing|missing|anything)\b", at):
                yield _of_gaps(index, column, state.lower()), end
            for sign, after in self._take(rf"({_SIGN}|(?:not\s+)?in\s*\{{)", at, "a test such as <=, = or in {...}"):
                yield from self._compared(index, column, _SIGNS.get(sign, sign).lower(), after)

    def _compared(self, index: int, column: Column, sign: str, start: int) -> _Readings[Condition]:
        is_set = sign.endswith("{")
        if column.kind == "nominal" and sign in _MIRRORED:
            flag = shell_flag("--ordinal", f"{column.name}=LOW,MIDDLE,HIGH")
            self._fail(start, f"{quoted(column.name)} has categories with no order. Give it, as in {flag}.")
        elif column.kind == "nominal":
            lists = (
                self._values(column, (), start)
                if is_set
                else (((value,), at) for value, at in self._category(column, start))
            )
            for values, end in lists:
                yield Condition(index, False, values=frozenset(values), negated=sign[0] in "!n"), end
        elif is_set or sign == "!=":
            yield from ((Condition(index, False, values=frozenset()), end) for _, end in self._take(r"(\})", start))
            self._fail(start, f"{quoted(column.name)} is ordered, so test it with <, <=, =, >= or >.")
        else:
            yield from ((_bounded(index, column, sign, bound), end) for bound, end in self._bound(column, start))

    def _range(self, start: int) -> _Readings[Condition]:
        """As in `18 < age <= 30`."""
        for sign in re.compile(r"(<=|<|≤)\s*").finditer(self.line, start):
            for index, _ in self.vocabulary.names.at(self.line, sign.end()):
                column = self.vocabulary.schema.columns[index]
                for bound, at in () if column.kind == "nominal" else self._bound(column, start, quietly=True):
                    if not self.line[at : sign.start()].strip() and at <= sign.start():
                        lower = _bounded(index, column, _MIRRORED[_SIGNS.get(sign[1], sign[1])], bound)
                        yield from (
                            (lower & upper, end) for upper, end in self._test(sign.end()) if upper.column == index
                        )

    def _values(self, column: Category, before: tuple[int, ...], start: int) -> _Readings[tuple[int, ...]]:
        """The rest of a list. A value that holds a comma or a brace is quoted, so each has one reading."""
        at = start
        while not (closed := list(self._take(r"(\})", at))):
            ends = (
                (value, end)
                for value, after in self._category(column, at)
                for _, end in self._take(r"(,|(?=\}))", after, "a comma or }")
            )
            if (found := next(ends, None)) is None:
                return
            before, at = (*before, found[0]), found[1]
        yield before, closed[0][1]

    def _category(self, column: Category, start: int, *, quietly: bool = False) -> _Readings[int]:
        return self._word(
            self.vocabulary.values(column), start, f"is no value of {quoted(column.name)}", quietly=quietly
        )

    def _bound(self, column: Column, start: int, *, quietly: bool = False) -> _Readings[float]:
        if isinstance(column, Category):
            yield from self._category(column, start, quietly=quietly)
        elif isinstance(column, Date):
            for text, end in self._take(f"({_DATE})", start, None if quietly else "a date such as 2024-03-31"):
                if (days := DateReader(None, ()).days(text, None)) is not None:
                    yield days, end
        else:
            before, _, after = (re.escape(printable(part).strip()) for part in column.unit.partition("{}"))
            pattern = rf"(?:{before})?\s*({_NUMBER})(?:\s*{after})?" if after else rf"(?:{before})?\s*({_NUMBER})"
            for text, end in self._take(pattern, start, None if quietly else "a number"):
                if isfinite(number := float(text.replace(",", ""))):
                    yield number, end

    def _take(self, pattern: str, start: int, expected: str | None = None) -> _Readings[str]:
        start = self._skip(start)
        if found := re.compile(pattern, re.IGNORECASE).match(self.line, start):
            yield found[1], found.end()
        elif expected:
            rest = self.line[start:]
            self._fail(start, f"expected {expected}, but {f'found {quoted(rest)}' if rest else 'the line ends'}.")

    def _word(self, words: _Words, start: int, complaint: str, *, quietly: bool = False) -> _Readings[int]:
        start = self._skip(start)
        found = list(words.at(self.line, start))
        if not found and not quietly and (typed := _TYPED.match(self.line, start)):
            word = typed[0]
            with suppress(ValueError):
                word = json.loads(word) if word.startswith('"') else word
            self._fail(start, f"{quoted(word)} {complaint}. {suggest_name(word, words.words)}")
        return iter(found)

    def _skip(self, start: int) -> int:
        return len(self.line) - len(self.line[start:].lstrip())

    def _fail(self, at: int, fault: str) -> None:
        if at > self._furthest:
            self.fault, self._furthest = fault, at


def _of_gaps(index: int, column: Column, state: str) -> Condition:
    if state == "missing":
        return Condition(index, True, values=frozenset())
    everything = {"values": frozenset[int](), "negated": True} if column.kind == "nominal" else {}
    return Condition(index, state == "anything", **everything)  # type: ignore[arg-type]


def _bounded(index: int, column: Column, sign: str, bound: float) -> Condition:
    """A range holds its upper bound and not its lower, so `<` and `>=` take the number just below."""
    below, bound = (bound - 0.5, bound + 0.5) if isinstance(column, Ordinal) else (nextafter(bound, -inf), bound)
    low, high = {"<": (None, below), "<=": (None, bound), "=": (below, bound), ">=": (below, None), ">": (bound, None)}[
        sign
    ]
    return Condition(index, False, low, high)
