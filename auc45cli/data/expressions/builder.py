"""This module assembles programs, and spells out the calendar in the few operations that every engine shares."""

from collections.abc import Sequence
from dataclasses import replace

from auc45cli.data.expressions.program import Instruction, Program

_DAYS_FROM_YEAR_0 = 719_468  # This many days pass from 1 March of the year 0 to 1 January 1970.
_DAYS_IN_400_YEARS = 146_097
_DAYS_IN_4_YEARS = 1461
_DAYS_IN_5_MONTHS = 153  # This holds for any five months in a row, from March to January.
_HOUR_TOLERANCE = 2e-10  # This is less than a microsecond, and more than the rounding error in a number of days.


class ProgramBuilder:
    """A builder collects instructions, and gives each its position. The same instruction is never added twice."""

    def __init__(self) -> None:
        self._instructions: list[Instruction] = []
        self._positions: dict[Instruction, int] = {}

    def add(self, operation: str, *arguments: int, constant: float | str | None = None) -> int:
        """Add an instruction, and return its position."""
        instruction = Instruction(operation, arguments, constant)
        if instruction not in self._positions:
            self._positions[instruction] = len(self._instructions)
            self._instructions.append(instruction)
        return self._positions[instruction]

    def finish(self, result: int) -> Program:
        """Return the program of only those instructions that the result needs."""
        needed = {result}
        for position in range(result, -1, -1):
            if position in needed:
                needed.update(self._instructions[position].arguments)
        new_position = {position: index for index, position in enumerate(sorted(needed))}
        kept = [self._instructions[position] for position in new_position]
        return tuple(
            replace(old, arguments=tuple(new_position[argument] for argument in old.arguments)) for old in kept
        )

    def number(self, value: float) -> int:
        """Add a constant."""
        return self.add("number", constant=float(value))

    def lower(self, text: int) -> int:
        """Put a text in lower case. A constant is changed at once, since engines differ on letters outside ASCII."""
        instruction = self._instructions[text]
        if instruction.operation == "text" and isinstance(instruction.constant, str):
            return self.add("text", constant=instruction.constant.lower())
        return text if instruction.operation == "lower" else self.add("lower", text)

    def any_of(self, conditions: Sequence[int]) -> int:
        """Join conditions with `or`, as a balanced tree, so that a long list does not nest deeply."""
        middle = len(conditions) // 2
        if not middle:
            return conditions[0]
        return self.add("or", self.any_of(conditions[:middle]), self.any_of(conditions[middle:]))

    def remainder(self, dividend: int, divisor: int) -> int:
        """Add SQL's remainder, which has the sign of the dividend."""
        size = self.add("abs", dividend)
        step = self.add("abs", divisor)
        rest = self.add("subtract", size, self.add("multiply", step, self.add("floor", self.add("divide", size, step))))
        zero = self.number(0)
        return self.add("if", self.add("less", dividend, zero), self.add("subtract", zero, rest), rest)

    def whole_quotient(self, dividend: int, divisor: float) -> int:
        """Divide by a constant, and round down."""
        return self.add("floor", self.add("divide", dividend, self.number(divisor)))

    def _linear(self, value: int, factor: float, offset: float) -> int:
        scaled = value if factor == 1 else self.add("multiply", value, self.number(factor))
        return self.add("add", scaled, self.number(offset)) if offset else scaled

    def _divide(self, dividend: int, divisor: float) -> tuple[int, int]:
        """Return the whole quotient and what is left, which is never negative."""
        quotient = self.whole_quotient(dividend, divisor)
        return quotient, self.add("subtract", dividend, self._linear(quotient, divisor, 0))

    def part_of_date(self, part: str, date: int) -> int:
        """Add the `year`, `month`, `day`, `dayofweek` or `hour` of a number of days since 1970."""
        days = self.add("floor", date)
        if part == "hour":
            return self.add("floor", self._linear(self.add("subtract", date, days), 24, _HOUR_TOLERANCE))
        if part == "dayofweek":
            _, since_monday = self._divide(self._linear(days, 1, 3), 7)  # 1 January 1970 was a Thursday.
            return self._linear(since_monday, 1, 1)

        # Years are counted from March, so that a leap day is the last of its year. Quarter days spread those evenly.
        century, rest = self._divide(self._linear(days, 4, 4 * _DAYS_FROM_YEAR_0 + 3), _DAYS_IN_400_YEARS)
        year, rest = self._divide(self._linear(self.whole_quotient(rest, 4), 4, 3), _DAYS_IN_4_YEARS)
        since_march, rest = self._divide(self._linear(self.whole_quotient(rest, 4), 5, 2), _DAYS_IN_5_MONTHS)
        if part == "day":
            return self._linear(self.whole_quotient(rest, 5), 1, 1)
        is_next_year, since_january = self._divide(self._linear(since_march, 1, 2), 12)
        if part == "month":
            return self._linear(since_january, 1, 1)
        return self.add("add", self.add("add", self._linear(century, 100, 0), year), is_next_year)
