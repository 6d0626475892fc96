"""This module reads a file of rules, as `auc45 rules --format text` prints them or as a person has edited them.

The file holds a rule list or a scorecard, with one rule on each line. It is read in three stages:

1. `rule_parser` parses it once, into the syntax tree of `rule_syntax`. This needs only the data's column names.
2. The tree says how the data must be loaded: its target, the columns to keep and, by `rule_classes`, the positives.
3. The functions here bind the tree to the schema of the loaded data, with `rule_binder` for the single lines.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from auc45cli.data.schema import Schema
from auc45cli.errors import DataError, map_collecting_errors, quoted_list
from auc45cli.model.lines import MAX_TOTALS, Line, are_bins, lines_by_column
from auc45cli.model.points_table import PointsTable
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


def bind_scorecard(rule_file: RuleFile, schema: Schema) -> tuple[PointsTable, int]:
    """Return the table, and the threshold in points, of a scorecard that has passed `check_complete`."""
    binder = Binder(schema)
    conclusions = [conclusion for statement in rule_file.statements for conclusion in statement.conclusions]
    higher_is_safer = any(conclusion.flags_fewer for conclusion in conclusions)

    def bind(statement: Statement) -> Line | int:
        if statement.keyword == "flag":
            return binder.threshold(statement)
        return binder.scorecard_line(statement, higher_is_safer=higher_is_safer)

    *bound, threshold = _bind_lines(rule_file, bind, final_keyword="flag")
    assert isinstance(threshold, int)
    lines = tuple(line for line in bound if isinstance(line, Line))
    not_binned = columns_without_bins(lines, schema)
    if higher_is_safer and not_binned:
        raise DataError(
            f"{rule_file.name}: where higher is safer, every value must meet exactly one line of its column, even a "
            f"missing or unseen value. That is not so for {quoted_list(not_binned)}."
        )
    table = PointsTable(lines, is_binned=not not_binned, higher_is_safer=higher_is_safer)
    if table.n_totals > MAX_TOTALS:
        raise DataError(f"{rule_file.name}: the totals span too many points; the limit is {MAX_TOTALS:,}.")
    return table, threshold


def columns_without_bins(lines: Sequence[Line], schema: Schema) -> list[str]:
    """Return the names of the columns whose lines overlap, or leave some value out."""
    return [schema.columns[column].name for column, own in lines_by_column(lines).items() if not are_bins(own)]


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
