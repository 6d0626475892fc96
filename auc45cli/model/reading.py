"""This module reads a file of rules, as `auc45 rules --format text` prints them or as a person has edited them.

The file holds a rule list or a scorecard, with one rule on each line. `rule_parser` parses the single lines.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from auc45cli.data.schema import Schema
from auc45cli.errors import DataError, raise_together
from auc45cli.model.forms.scorecard import Line
from auc45cli.model.rule_parser import OPTIONAL_RULE_NUMBER, LineParser, SymbolTable, WrittenRule
from auc45cli.model.rule_scanner import spellings

__all__ = ["flagged_class", "is_scorecard", "read_rules", "read_scorecard", "spellings"]

ParsedLine = TypeVar("ParsedLine")

# The parser needs a schema, but the form and the positive class must be known before the data is read. These patterns
# find them without one.
_START_OF_RULE = rf"(?im)^\s*{OPTIONAL_RULE_NUMBER}"
_SCORECARD_LINE = re.compile(rf"{_START_OF_RULE}(?:flag\s|if\s.*\sthen\s+[-+]?\s*[\d.]+\s*points?\s*(?:$|[\[#]))")
_START_OF_FLAG_LINE = rf"{_START_OF_RULE}flag\s+"
_JSON_STRING = r'''"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*"'''
_OPTIONAL_TARGET = rf"(?:(?:{_JSON_STRING}|.*?)\s=+\s*|\w+=)?"
_FLAGGED_CLASS = re.compile(rf'{_START_OF_FLAG_LINE}{_OPTIONAL_TARGET}({_JSON_STRING}|[^"].*?)\s+at\s+\d+[^"=]*$')


def is_scorecard(text: str) -> bool:
    """Return whether the text has a FLAG line, or a line that awards points."""
    return _SCORECARD_LINE.search(text) is not None


def flagged_class(text: str, file_name: str) -> str | None:
    """Return the positive class that a scorecard's FLAG line names, or None if that cannot be told without the data.

    Raise DataError if there is no FLAG line.
    """
    if not re.search(_START_OF_FLAG_LINE, text):
        raise DataError(
            f"{file_name} is a scorecard, so it must end with a line like: FLAG y = yes AT 5 POINTS OR MORE"
        )
    match = _FLAGGED_CLASS.search(text)
    if match is None:
        return None
    label = match[1]
    return str(json.loads(label)) if label.startswith('"') else label


def read_rules(text: str, file_name: str, schema: Schema) -> list[WrittenRule]:
    """Return the rules of a list, in order. Only the last one can be a default rule."""

    def final_keyword(rule: WrittenRule) -> str | None:
        return None if rule.conditions else "OTHERWISE"

    rules = _parse_lines(text, file_name, schema, LineParser.rule, final_keyword)
    if not rules:
        raise DataError(f"{file_name} has no rules. A rule looks like: IF age <= 30 and job = student THEN y = yes")
    return rules


def read_scorecard(text: str, file_name: str, schema: Schema) -> tuple[tuple[Line, ...], int]:
    """Return a scorecard's lines and its threshold. Call `flagged_class` first, which checks for a FLAG line."""
    if schema.positive is None:
        raise DataError(f"{file_name} is a scorecard, which needs two classes. Name one with --positive.")

    def final_keyword(parsed: Line | int) -> str | None:
        return None if isinstance(parsed, Line) else "FLAG"

    *lines, threshold = _parse_lines(text, file_name, schema, LineParser.scorecard_line, final_keyword)
    assert isinstance(threshold, int)
    return tuple(line for line in lines if isinstance(line, Line)), threshold


def _parse_lines(
    text: str,
    file_name: str,
    schema: Schema,
    parse: Callable[[LineParser], Iterator[ParsedLine]],
    final_keyword: Callable[[ParsedLine], str | None],
) -> list[ParsedLine]:
    """Return the first parse of every line but blank lines and `#` comments, or raise all their errors together.

    `final_keyword` returns the keyword of a line that must come last, and None for any other line.
    """
    symbols = SymbolTable(schema)
    parsed_lines: list[ParsedLine] = []
    errors = []
    for number, raw_line in enumerate(text.split("\n"), 1):
        line = raw_line.strip()
        if not line or line.startswith("#"):
            continue
        location = f"{file_name}, line {number}"
        if parsed_lines and (keyword := final_keyword(parsed_lines[-1])):
            errors.append(DataError(f"{location}: this comes after the {keyword} line, which must be last."))
            continue
        parser = LineParser(line, symbols)
        parsed = next(parse(parser), None)
        if parsed is None:
            errors.append(DataError(f"{location}: {parser.scanner.error}"))
        else:
            parsed_lines.append(parsed)
    raise_together(errors)
    return parsed_lines
