"""This module runs a program on whole columns. A missing number is NaN."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.cells.patterns import is_like
from auc45cli.data.expressions.program import Instruction, Program


@dataclass(frozen=True)
class Texts:
    """This class holds a column of texts, so that each distinct one is worked on only once."""

    distinct: list[str]
    index: Ints  # Shape [rows]. The position of each row's text, or -1 if it is missing.

    def to_numbers(self, function: Callable[[str], float]) -> Floats:
        """Apply a function to each row's text. A missing text gives NaN."""
        return np.array([*map(function, self.distinct), np.nan], float).take(self.index)


Values: TypeAlias = Floats | Texts


def _as_condition(holds: Any, *arguments: Floats) -> Floats:
    """Return 1 or 0 for a comparison, or NaN where one of its arguments is missing."""
    is_missing = np.isnan(arguments[0]) | np.isnan(arguments[-1])
    return np.where(is_missing, np.nan, holds)


def _text_equal(left: Texts, right: Texts) -> Floats:
    codes = {text: code for code, text in enumerate((*left.distinct, *right.distinct))}
    left_codes = left.to_numbers(codes.__getitem__)
    right_codes = right.to_numbers(codes.__getitem__)
    return _as_condition(left_codes == right_codes, left_codes, right_codes)


def _text_if(condition: Floats, chosen: Texts, other: Texts) -> Texts:
    other_index = np.where(other.index < 0, -1, other.index + len(chosen.distinct))
    return Texts([*chosen.distinct, *other.distinct], np.where(condition == 1, chosen.index, other_index))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": lambda left, right: np.where(right == 0, np.nan, left / right),
    "least": np.fmin,
    "greatest": np.fmax,
    "abs": np.abs,
    "ln": lambda value: np.where(value > 0, np.log(value), np.nan),
    "floor": np.floor,
    "equal": lambda left, right: _as_condition(left == right, left, right),
    "less": lambda left, right: _as_condition(left < right, left, right),
    "less_or_equal": lambda left, right: _as_condition(left <= right, left, right),
    "and": lambda left, right: np.where((left == 0) | (right == 0), 0, left * right),
    "or": lambda left, right: np.where((left == 1) | (right == 1), 1, left + right),
    "not": lambda value: 1 - value,
    "is_missing": lambda value: np.isnan(value).astype(float),
    "if": lambda condition, chosen, other: np.where(condition == 1, chosen, other),
    "length": lambda texts: texts.to_numbers(len),
    "lower": lambda texts: Texts(list(map(str.lower, texts.distinct)), texts.index),
    "text_is_missing": lambda texts: (texts.index < 0).astype(float),
    "text_equal": _text_equal,
    "text_if": _text_if,
}


def run(program: Program, columns: Mapping[str, Values], n_rows: int) -> Values:
    """Return a program's result for each row, given the values of its input columns."""
    last_use = {
        argument: position for position, instruction in enumerate(program) for argument in instruction.arguments
    }
    values: dict[int, Values] = {}
    with np.errstate(all="ignore"):
        for position, instruction in enumerate(program):
            values[position] = _apply(instruction, [values[argument] for argument in instruction.arguments], columns)
            for argument in set(instruction.arguments):
                if last_use[argument] == position:
                    del values[argument]  # A long program would otherwise hold hundreds of columns.
    result = values[len(program) - 1]
    # A constant has a single entry, which stands for every row.
    if isinstance(result, Texts):
        return Texts(result.distinct, np.broadcast_to(result.index, n_rows))
    return np.broadcast_to(result, n_rows) + 0.0


def _apply(instruction: Instruction, arguments: list[Any], columns: Mapping[str, Values]) -> Values:
    constant = instruction.constant
    if instruction.column is not None:
        return columns[instruction.column]
    if instruction.operation == "number":
        return np.array([constant], float)
    if instruction.operation == "text":
        return Texts([str(constant)], np.array([-1 if constant is None else 0]))
    if instruction.operation == "like":
        texts: Texts = arguments[0]
        return texts.to_numbers(lambda text: is_like(text, str(constant)))
    result: Values = _OPERATIONS[instruction.operation](*arguments)
    return result
