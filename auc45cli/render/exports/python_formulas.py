"""This module writes the Python statements that compute a derived column. A missing value is None."""

from collections.abc import Callable

from auc45cli.data.expressions.program import Program

# The result of each of these operations is missing if any argument is.
_STRICT_OPERATIONS = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1} if {1} else None",
    "abs": "abs({0})",
    "ln": "log({0}) if {0} > 0 else None",
    "floor": "{0} // 1 if abs({0}) < inf else {0}",
    "equal": "float({0} == {1})",
    "text_equal": "float({0} == {1})",
    "less": "float({0} < {1})",
    "less_or_equal": "float({0} <= {1})",
    "not": "1 - {0}",
    "length": "float(len({0}))",
    "lower": "{0}.lower()",
    "like": "float(is_like({0}, {constant!r}))",
}
_OTHER_OPERATIONS = {
    "least": "{1} if {0} is None else {0} if {1} is None else min({0}, {1})",
    "greatest": "{1} if {0} is None else {0} if {1} is None else max({0}, {1})",
    "and": "0.0 if 0 in ({0}, {1}) else None if None in ({0}, {1}) else 1.0",
    "or": "1.0 if 1 in ({0}, {1}) else None if None in ({0}, {1}) else 0.0",
    **dict.fromkeys(("is_missing", "text_is_missing"), "float({0} is None)"),
    **dict.fromkeys(("if", "text_if"), "{1} if {0} == 1 else {2}"),
    **dict.fromkeys(("number", "text"), "{constant!r}"),
}
HELPERS = '''

from math import log


def known(value):
    """Return None for NaN, which is what a calculation such as infinity minus infinity gives."""
    return None if value != value else value


def read_text(cell, na):
    """Return a cell's text without outer spaces, or None if it is missing."""
    text = cell_text(cell)
    return None if text in MissingMarkers(MISSING, na) else text.strip()
'''


def formula_statements(program: Program, prefix: str, read_column: Callable[[str], str]) -> tuple[list[str], str]:
    """Return the statements of a program, and the variable that holds its result.

    `read_column` gives the expression for an input column's value.
    """
    statements = []
    for position, instruction in enumerate(program):
        arguments = [f"{prefix}{argument}" for argument in instruction.arguments]
        if instruction.column is not None:
            expression = read_column(instruction.column)
        elif instruction.operation in _STRICT_OPERATIONS:
            result = _STRICT_OPERATIONS[instruction.operation].format(*arguments, constant=instruction.constant)
            expression = f"None if None in [{', '.join(arguments)}] else known({result})"
        else:
            expression = _OTHER_OPERATIONS[instruction.operation].format(*arguments, constant=instruction.constant)
        statements.append(f"    {prefix}{position} = {expression}")
    return statements, f"{prefix}{len(program) - 1}"
