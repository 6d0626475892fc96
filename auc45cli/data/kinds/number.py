"""Numbers: how a column of them is recognised, and how it is read."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from auc45cli.arrays import Bools, Floats
from auc45cli.data.cells.numbers import (
    NO_UNIT,
    NumberReader,
    Numeral,
    in_unit,
    is_scale,
    parse_numeral,
)
from auc45cli.data.kinds.conventions import FEW_VALUES, Convention, Question, Readings
from auc45cli.data.kinds.predictor import GetCells, HasMissing, Predictor, ReadContext, ReadResult, Spelling
from auc45cli.errors import require

if TYPE_CHECKING:
    from auc45cli.data.column import Cells

DECIMAL = Question(
    "--decimal", {".": "a decimal point", ",": "a decimal comma"}, "may have a decimal mark or grouped digits"
)
_CODE = r"^\s*(0\d+|[-+]?(9\d{15}|\d{17,}))\s*$"  # 007, or an integer too long for a float.
_STRAY_SHARE = 0.05  # Words in fewer rows than this, among many numbers, are slips.
_FEW_WORDS = 3  # So are this few distinct words, or a tenth as many as the numbers, in any number of rows.


@dataclass(frozen=True, kw_only=True)
class Number(Predictor):
    name: str
    kind: Literal["numeric"] = "numeric"
    unit: str = NO_UNIT  # How its numbers are written, such as `${}` or `{}K`.
    words: tuple[str, ...] = ()  # Those that training met among the numbers. They count as missing.
    domain: Literal["any", "whole", "binary"] = "any"  # Of its training values. Binary is 0 and 1.
    has_missing: HasMissing = False

    values: ClassVar[tuple[str, ...]] = ()  # It has no categories.

    def __post_init__(self) -> None:
        require("{}" in self.unit, "a unit has no place for the number")

    def threshold_text(self, threshold: float) -> str:
        return self.unit.replace("{}", repr(float(threshold)).removesuffix(".0"), 1)

    @property
    def accepts_floats(self) -> bool:
        """Whether a cell that is a bare number always means that number."""
        return not is_scale(self.unit) and not any(map(parse_numeral, self.words))

    def reader_arguments(self, spelling: Spelling) -> tuple[str, tuple[str, ...], bool]:
        return self.unit, (*spelling.na, *self.words), self.domain == "binary"

    def readings(self, cells: Cells, spelling: Spelling) -> Readings:
        reader = NumberReader(*self.reader_arguments(spelling))
        return _Numerals.of(cells, reader, reader.numeral).readings(self.unit)

    def read(self, get_cells: GetCells, context: ReadContext) -> ReadResult:
        return ReadResult(self.parse(get_cells(self.name), context.spelling, context.decimal))

    def decimal_evidence(self, get_cells: GetCells, spelling: Spelling) -> list[Readings]:
        cells = get_cells(self.name)
        return [self.readings(cells, spelling)] if cells.has_text else []

    def training_note(self) -> str | None:
        return None if self.unit == NO_UNIT else f"{self.name} as numbers like {self.threshold_text(12)}"

    def parse(self, cells: Cells, spelling: Spelling, decimal: Convention, readings: Readings | None = None) -> Floats:
        """[rows]. Any text that is not a number, a gap or one of the known words is an error."""
        reader, values = NumberReader(*self.reader_arguments(spelling)), cells.numbers
        if cells.has_text or is_scale(self.unit):
            readings = readings or self.readings(cells, spelling)
            decimal.refuse_conflicts(readings)
            per_text = decimal.read(readings)
            if (unread := np.isnan(per_text) & ~readings.is_gap).any():
                kind = "a number" if self.unit == NO_UNIT else f"a number written like {self.threshold_text(12)}"
                raise cells.fault(unread, f"is not {kind}. Correct it, or name it as missing with --na.")
            typed = cells.spread(per_text)
            values = typed if values is None else np.where(np.isnan(values), typed, values)
        assert values is not None
        return (
            np.where(np.isin(values, reader.missing_markers.numbers), np.nan, values)
            if reader.missing_markers.numbers
            else values
        )


@dataclass(frozen=True)
class _Numerals:
    """A column's distinct texts as numbers in whatever unit each has. All arrays are [texts]."""

    cells: Cells
    by_point: Floats
    by_comma: Floats
    is_gap: Bools
    marked: dict[int, Numeral]  # Those that are more than digits and a decimal mark, by index.

    @staticmethod
    def of(cells: Cells, reader: NumberReader, parse: Callable[[str], Numeral | None]) -> _Numerals:
        from auc45cli.data import arrow  # Commands that only print a saved model do not need pyarrow.

        by_point, by_comma = arrow.unmistakable_numbers(cells.texts)
        gaps, marked = arrow.is_among(cells.texts, list(reader.missing_markers.texts)).copy(), {}
        by_point[gaps] = by_comma[gaps] = np.nan
        rest = np.flatnonzero(np.isnan(by_point) & np.isnan(by_comma) & ~gaps)
        for at, text in zip(rest.tolist(), cells.texts.take(arrow.from_numpy(rest)).to_pylist(), strict=True):
            if reader.is_gap(text):
                gaps[at] = True
            elif numeral := parse(text):
                marked[at] = numeral
        by_point[list(marked)] = [numeral.by_point for numeral in marked.values()]
        by_comma[list(marked)] = [numeral.by_comma for numeral in marked.values()]
        return _Numerals(cells, by_point, by_comma, gaps, marked)

    def usual_unit(self) -> str:
        counts, rows = self.cells.counts.tolist(), Counter[str]()
        for at, numeral in self.marked.items():
            rows[numeral.unit] += counts[at]
        rows[NO_UNIT] += int(self.cells.counts[~np.isnan(np.fmin(self.by_point, self.by_comma))].sum()) - rows.total()
        return max(rows, key=lambda unit: (rows[unit], unit))

    def readings(self, unit: str) -> Readings:
        fits = np.full(len(self.is_gap), True) if not is_scale(unit) else np.fmin(self.by_point, self.by_comma) == 0
        fits[list(self.marked)] = [in_unit(numeral, unit) for numeral in self.marked.values()]
        values = {".": np.where(fits, self.by_point, np.nan), ",": np.where(fits, self.by_comma, np.nan)}
        if self.cells.numbers is not None:  # What a sheet holds as a number is no evidence, and needs none.
            typed = np.zeros(len(fits) + 1, bool)
            typed[self.cells.index[~np.isnan(self.cells.numbers)]] = True
            typed[self.cells.index[np.isnan(self.cells.numbers)]] = False
            values = {mark: np.where(typed[:-1], values["."], read) for mark, read in values.items()}
        return Readings(self.cells, values, self.is_gap)


@dataclass(frozen=True)
class NumberGuess:
    """A training column of text, read as numbers before the file's decimal mark is settled."""

    readings: Readings
    unit: str

    @staticmethod
    def of(cells: Cells, na: Sequence[str]) -> NumberGuess:
        numerals = _Numerals.of(cells, NumberReader(NO_UNIT, na), parse_numeral)
        unit = numerals.usual_unit()
        return NumberGuess(numerals.readings(unit), unit)

    def is_likely(self, is_number: Bools) -> bool:
        """Whether the column is numbers, given which texts are: it has no codes, and at most a few words."""
        cells, words = self.readings.cells, ~is_number & ~self.readings.is_gap
        if words.any():
            few = cells.counts[words].sum() < _STRAY_SHARE * len(cells) or words.sum() <= max(
                _FEW_WORDS, is_number.sum() // 10
            )
            if not few or is_number.sum() <= FEW_VALUES or _extended_codes(cells, is_number, words):
                return False
        values = np.fmin(*self.readings.values.values())[is_number]
        return bool(is_number.any() and ((values != np.floor(values)).any() or not cells.matches(_CODE).any()))

    def define(self, decimal: Convention) -> tuple[Number, Readings]:
        """The column, whose words are all that the settled mark cannot read, and its readings without those."""
        cells, is_word = self.readings.cells, np.isnan(decimal.read(self.readings)) & ~self.readings.is_gap
        words = tuple(sorted({cells.words[at].strip() for at in np.flatnonzero(is_word).tolist()}))
        values = {mark: np.where(is_word, np.nan, read) for mark, read in self.readings.values.items()}
        return Number(name=cells.name, unit=self.unit, words=words), Readings(
            cells, values, self.readings.is_gap | is_word
        )


def _extended_codes(cells: Cells, is_number: Bools, words: Bools) -> bool:
    """Whether the numbers all have one width and a word begins with as many digits, as in ZIP+4."""
    example = cells.first(is_number)[1].strip()
    if not re.fullmatch(r"\d{5,}", example):
        return False
    digits = rf"^\s*\d{{{len(example)}}}"
    return bool(
        cells.matches(rf"{digits}\s*$")[is_number].all() and cells.matches(rf"{digits}[- ]\w+\s*$")[words].any()
    )


def domain_of(values: Floats) -> Literal["any", "whole", "binary"]:
    for some in (values[:100], values):  # Most columns of fractions show it at once.
        if (some > np.floor(some)).any():
            return "any"
    return "whole" if ((values < 0) | (values > 1)).any() else "binary"
