"""This module defines the compiled form of an expression: a list of simple operations on numbers and texts.

Any value may be missing. A date is a number of days, a time of day is a number of seconds, and a condition is 1 or 0.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from auc45cli.errors import require

ValueType: TypeAlias = Literal["number", "text"]
MAX_INSTRUCTIONS = 2000

# Each operation has the types of its arguments, and that of its result. "n" is a number, and "t" is a text.
_SIGNATURES = {
    **dict.fromkeys(("number", "number_column"), ("", "n")),
    **dict.fromkeys(("text", "text_column"), ("", "t")),
    **dict.fromkeys(("add", "subtract", "multiply", "divide", "least", "greatest"), ("nn", "n")),
    **dict.fromkeys(("equal", "less", "less_or_equal", "and", "or"), ("nn", "n")),
    **dict.fromkeys(("abs", "ln", "floor", "not", "is_missing"), ("n", "n")),
    **dict.fromkeys(("length", "like", "text_is_missing"), ("t", "n")),
    "text_equal": ("tt", "n"),
    "lower": ("t", "t"),
    "if": ("nnn", "n"),
    "text_if": ("ntt", "t"),
}
_NEEDS_TEXT_CONSTANT = ("number_column", "text_column", "like")


@dataclass(frozen=True)
class Instruction:
    """An instruction computes one value from those of earlier instructions."""

    operation: str
    arguments: tuple[int, ...] = ()  # The positions of earlier instructions.
    # This is a literal's value, a column's name or the pattern of `like`. A literal of None is a missing value.
    constant: float | str | None = None

    @property
    def type(self) -> ValueType:
        """Return the type of the result."""
        return "text" if _SIGNATURES[self.operation][1] == "t" else "number"

    @property
    def column(self) -> str | None:
        """Return the name of the column that the instruction reads, if any."""
        return str(self.constant) if self.operation.endswith("_column") else None


Program: TypeAlias = tuple[Instruction, ...]  # The last instruction gives the result.


def check_program(program: Program) -> None:
    """Raise ValueError unless every instruction is known, and has arguments of the right types."""
    require(1 <= len(program) <= MAX_INSTRUCTIONS, "a formula is empty or too long")
    for position, instruction in enumerate(program):
        operation = instruction.operation
        require(operation in _SIGNATURES, "a formula has an unknown operation")
        require(all(0 <= argument < position for argument in instruction.arguments), "a formula refers to a later step")
        argument_types = "".join(program[argument].type[0] for argument in instruction.arguments)
        require(argument_types == _SIGNATURES[operation][0], "a formula has an argument of the wrong type")
        constant = instruction.constant
        require(isinstance(constant, str) or operation not in _NEEDS_TEXT_CONSTANT, "a formula lacks a name")
        if operation in ("number", "text") and constant is not None:
            require(isinstance(constant, str) == (operation == "text"), "a formula has a constant of the wrong type")
