"""This module reads a file of rules, as `auc45 rules --format text` prints them or as a person has edited them.

The file holds a rule list or a scorecard, with one rule on each line. It is read in three stages:

1. `rule_parser` parses it once, into the syntax tree of `rule_syntax`. This needs only the data's column names.
2. The tree says how the data must be loaded: its target, the columns to keep and, by `rule_classes`, the positives.
3. The functions here bind the tree to the schema of the loaded data, with `rule_binder` for the single lines.
"""

from collections.abc import Callable
from typing import TypeVar

from auc45cli.data.schema import Schema
from auc45cli.errors import DataError, map_collecting_errors
from auc45cli.model.forms.scorecard import Line
from auc45cli.model.rule_binder import Binder, BindingError, WrittenRule
from auc45cli.model.rule_syntax import RuleFile, Statement

BoundLine = TypeVar("BoundLine")


def check_complete(rule_file: RuleFile) -> None:
    """Raise DataError if the file lacks a line that it needs, whatever the data."""
    name = rule_file.name
    if not rule_file.statements:
        raise DataError(f"{name} has no rules. A rule looks like: IF age <= 30 and job = student THEN y = yes")
    if rule_file.is_scorecard and all(statement.keyword != "flag" for statement in rule_file.statements):
        raise DataError(f"{name} is a scorecard, so it must end with a line like: FLAG y = yes AT 5 POINTS OR MORE")


def bind_rule_list(rule_file: RuleFile, schema: Schema) -> list[WrittenRule]:
    """Return the rules of a list, in order. Only the last one can be a default rule."""
    return _bind_lines(rule_file, Binder(schema).rule, final_keyword="otherwise")


def bind_scorecard(rule_file: RuleFile, schema: Schema) -> tuple[tuple[Line, ...], int]:
    """Return the lines and the threshold of a scorecard that has passed `check_complete`."""
    binder = Binder(schema)

    def bind(statement: Statement) -> Line | int:
        return binder.threshold(statement) if statement.keyword == "flag" else binder.scorecard_line(statement)

    *lines, threshold = _bind_lines(rule_file, bind, final_keyword="flag")
    assert isinstance(threshold, int)
    return tuple(line for line in lines if isinstance(line, Line)), threshold


def _bind_lines(rule_file: RuleFile, bind: Callable[[Statement], BoundLine], *, final_keyword: str) -> list[BoundLine]:
    """Bind every line, or raise all their errors together. No line may follow one that has the `final_keyword`."""
    statements = rule_file.statements
    last_line = next((statement for statement in statements if statement.keyword == final_keyword), statements[-1])

    def bind_line(statement: Statement) -> BoundLine:
        location = f"{rule_file.name}, line {statement.line_number}"
        if statement.line_number > last_line.line_number:
            raise DataError(f"{location}: this comes after the {final_keyword.upper()} line, which must be last.")
        try:
            return bind(statement)
        except BindingError as error:
            raise DataError(f"{location}: {error}") from None

    return map_collecting_errors(statements, bind_line)
