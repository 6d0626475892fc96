"""This module recognises and reads a column of numbers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np

from auc45cli.arrays import Bools, Floats
from auc45cli.data.cells.numbers import NO_UNIT, NumberReader, Numeral, fits_unit, is_scale, parse_numeral
from auc45cli.data.kinds.conventions import Ambiguity, InferredFormat, Interpretations
from auc45cli.data.kinds.predictor import GetCells, HasMissing, Predictor, ReadContext, ReadResult, Spelling
from auc45cli.data.kinds.words import are_few_words, count_new_words
from auc45cli.errors import require

if TYPE_CHECKING:
    from auc45cli.data.column import Cells

DECIMAL = Ambiguity(
    "--decimal", {".": "a decimal point", ",": "a decimal comma"}, "may have a decimal mark or grouped digits"
)
_LONG_INTEGER = r"[-+]?(9\d{15}|\d{17,})"
# This matches a code such as 007, or an integer that is too long for a float.
_CODE = rf"^\s*(0\d+|{_LONG_INTEGER})\s*$"
# This matches such a code, but not a small number that is padded to two digits, as the hour 08 is.
_CODE_OF_THREE_DIGITS_OR_MORE = rf"^\s*(0\d\d+|{_LONG_INTEGER})\s*$"
# This matches a code whose last digits are masked, such as 827xx or 8271x. A multiple, such as 3x, is shorter.
_MASKED_CODE = r"^\s*(\d+[xX]{2,}|\d{4,}[xX])\s*$"
# This matches a postal code with its place, such as 10115 Berlin or 75001 PARIS.
_POSTAL_CODE_AND_PLACE = re.compile(r"(\d{4,6}) +([^\W\d_]{3}.*)")
_MAX_CURRENCY_LETTERS = 3  # A word in capitals that is no longer than this may be a currency, such as VND.
# Most columns of fractions show one in their first rows, which saves a pass over all the rest.
_N_LEADING_ROWS = 100


@dataclass(frozen=True, kw_only=True)
class Number(Predictor):
    """A Number is a numeric column, whose cells may carry a unit."""

    name: str
    kind: Literal["numeric"] = "numeric"
    unit: str = NO_UNIT  # A template for how the numbers are written, such as `${}` or `{}K`.
    words: tuple[str, ...] = ()  # The non-numeric texts that the training column had. They count as missing.
    domain: Literal["any", "whole", "binary"] = "any"  # The kind of values in training. Binary means 0 and 1.
    has_missing: HasMissing = False

    values: ClassVar[tuple[str, ...]] = ()  # A numeric column has no categories.

    def __post_init__(self) -> None:
        require("{}" in self.unit, "a unit has no place for the number")

    @property
    def accepts_floats(self) -> bool:
        """Return whether a cell that is a bare number always means that number."""
        return not is_scale(self.unit) and not any(map(parse_numeral, self.words))

    def unused(self) -> Self:
        """Return the definition without the words that training had."""
        return replace(self, words=())

    def read(self, get_cells: GetCells, context: ReadContext) -> ReadResult:
        """Return each row's number, without its unit."""
        return self._read_cells(get_cells(self.name), context.spelling, context.decimal)

    def threshold_text(self, threshold: float) -> str:
        """Format a threshold with the column's unit."""
        return self.unit.replace("{}", repr(float(threshold)).removesuffix(".0"), 1)

    def decimal_evidence(self, get_cells: GetCells, spelling: Spelling) -> list[Interpretations]:
        """Return this column under both decimal marks, unless the file stores it as numbers."""
        cells = get_cells(self.name)
        return [self._interpret(cells, spelling)] if cells.has_text else []

    def training_note(self) -> str | None:
        """Return a phrase that shows the unit, if there is one."""
        return None if self.unit == NO_UNIT else f"{self.name} as numbers like {self.threshold_text(12)}"

    def reader_arguments(self, spelling: Spelling) -> tuple[str, tuple[str, ...], bool, tuple[str, ...]]:
        """Return the arguments of the column's `NumberReader`. The exports build their own readers from these."""
        return self.unit, spelling.missing_in(self.name), self.domain == "binary", self.words

    def _interpret(self, cells: Cells, spelling: Spelling) -> Interpretations:
        reader = NumberReader(*self.reader_arguments(spelling))
        return _Numerals.from_cells(cells, reader, reader.parse).interpret(self.unit)

    def parse(
        self, cells: Cells, spelling: Spelling, decimal: InferredFormat, interpretations: Interpretations | None = None
    ) -> Floats:
        """Return each row's number under a known decimal mark. Pass the `interpretations` if they are at hand.

        Raise DataError for a text that is not a number or a missing value, unless the column has such words.
        """
        return self._read_cells(cells, spelling, decimal, interpretations).values

    def _read_cells(
        self, cells: Cells, spelling: Spelling, decimal: InferredFormat, interpretations: Interpretations | None = None
    ) -> ReadResult:
        """Do the work of `parse`, and count the rows that have a new word."""
        reader = NumberReader(*self.reader_arguments(spelling))
        values = cells.numbers
        n_new_words = 0
        # In a unit such as `{}K`, even a cell that is stored as a number must be checked, because it lacks the unit.
        if cells.has_text or is_scale(self.unit):
            interpretations = interpretations or self._interpret(cells, spelling)
            decimal.check_conflicts(interpretations)
            text_values = decimal.apply(interpretations)
            is_unreadable = np.isnan(text_values) & ~interpretations.is_missing
            expected = "a number" if self.unit == NO_UNIT else f"a number written like {self.threshold_text(12)}"
            n_new_words = count_new_words(cells, is_unreadable, reader.is_new_word, expected)
            parsed = cells.expand_to_rows(text_values)
            values = parsed if values is None else np.where(np.isnan(values), parsed, values)
        assert values is not None
        # A marker such as `--na -999` matches by value, however the cell spells it.
        missing_numbers = reader.missing_markers.numbers
        if missing_numbers:
            values = np.where(np.isin(values, missing_numbers), np.nan, values)
        return ReadResult(values, n_new_words)


@dataclass(frozen=True)
class _Numerals:
    """A _Numerals holds a column's distinct texts as numbers, each in whatever unit it is written with."""

    cells: Cells
    with_decimal_point: Floats  # [texts]. The value under a decimal point, or NaN.
    with_decimal_comma: Floats  # [texts]. The value under a decimal comma, or NaN.
    is_missing: Bools  # [texts]
    # The numerals that needed the slow parser, by text index. Only these can have a unit.
    slow_path_numerals: dict[int, Numeral]

    @staticmethod
    def from_cells(cells: Cells, reader: NumberReader, parse: Callable[[str], Numeral | None]) -> _Numerals:
        """Parse the simple texts with Arrow, and the rest one at a time with `parse`."""
        from auc45cli.data import arrow  # Commands that only print a saved model do not need pyarrow.

        with_decimal_point, with_decimal_comma = arrow.parse_unambiguous_numbers(cells.texts)
        is_missing = arrow.is_among(cells.texts, list(reader.missing_markers.texts)).copy()
        with_decimal_point[is_missing] = np.nan
        with_decimal_comma[is_missing] = np.nan
        remaining = np.flatnonzero(np.isnan(with_decimal_point) & np.isnan(with_decimal_comma) & ~is_missing)
        remaining_texts = cells.texts.take(arrow.from_numpy(remaining)).to_pylist()
        numerals = {}
        for index, text in zip(remaining.tolist(), remaining_texts, strict=True):
            if reader.is_missing(text):
                is_missing[index] = True
            elif numeral := parse(text):
                numerals[index] = numeral
        with_decimal_point[list(numerals)] = [numeral.with_decimal_point for numeral in numerals.values()]
        with_decimal_comma[list(numerals)] = [numeral.with_decimal_comma for numeral in numerals.values()]
        return _Numerals(cells, with_decimal_point, with_decimal_comma, is_missing, numerals)

    def most_common_unit(self) -> str:
        """Return the unit of the most rows, which may be NO_UNIT."""
        text_counts = self.cells.counts.tolist()
        unit_counts: Counter[str] = Counter()
        for index, numeral in self.slow_path_numerals.items():
            unit_counts[numeral.unit] += text_counts[index]
        is_number = ~np.isnan(np.fmin(self.with_decimal_point, self.with_decimal_comma))
        n_fast_path_rows = int(self.cells.counts[is_number].sum()) - unit_counts.total()
        unit_counts[NO_UNIT] += n_fast_path_rows
        return max(unit_counts, key=lambda unit: (unit_counts[unit], unit))

    def interpret(self, unit: str) -> Interpretations:
        """Return the values under each decimal mark, with NaN for any text that is not in this unit."""
        is_in_unit = np.full(len(self.is_missing), True)
        if is_scale(unit):  # The only bare number that is clearly in a unit such as `{}K` is zero.
            is_in_unit = np.fmin(self.with_decimal_point, self.with_decimal_comma) == 0
        numerals = self.slow_path_numerals
        is_in_unit[list(numerals)] = [fits_unit(numeral, unit) for numeral in numerals.values()]
        with_decimal_point = np.where(is_in_unit, self.with_decimal_point, np.nan)
        with_decimal_comma = np.where(is_in_unit, self.with_decimal_comma, np.nan)
        if self.cells.numbers is not None:
            # A cell that a spreadsheet stores as a number does not depend on the decimal mark, and does not show it.
            # The extra last element absorbs the index -1 of nulls.
            is_text_row = np.isnan(self.cells.numbers)
            is_always_stored_number = np.zeros(len(is_in_unit) + 1, bool)
            is_always_stored_number[self.cells.index[~is_text_row]] = True
            is_always_stored_number[self.cells.index[is_text_row]] = False
            with_decimal_comma = np.where(is_always_stored_number[:-1], with_decimal_point, with_decimal_comma)
        return Interpretations(self.cells, {".": with_decimal_point, ",": with_decimal_comma}, self.is_missing)


@dataclass(frozen=True)
class NumberCandidate:
    """A NumberCandidate is a training column of text, parsed as numbers before the decimal mark is known."""

    interpretations: Interpretations
    unit: str
    may_be_padded: bool = False  # This is true if 08 is a number and not a code, as it is in a column of hours.

    @staticmethod
    def from_cells(cells: Cells, spelling: Spelling, *, may_be_padded: bool = False) -> NumberCandidate:
        """Parse a column in its most common unit."""
        numerals = _Numerals.from_cells(cells, NumberReader(NO_UNIT, spelling.missing_in(cells.name)), parse_numeral)
        unit = numerals.most_common_unit()
        return NumberCandidate(numerals.interpret(unit), unit, may_be_padded)

    def is_numeric(self, is_number: Bools) -> bool:
        """Return whether the column is numeric, given which texts are numbers. It may have a few words but no codes."""
        cells = self.interpretations.cells
        if not is_number.any():
            return False
        if self.unit != NO_UNIT and _are_codes_with_suffix(cells, is_number):
            return False
        is_word = ~is_number & ~self.interpretations.is_missing
        if not are_few_words(cells, is_number, is_word):
            return False
        if is_word.any() and _are_extended_codes(cells, is_number, is_word):
            return False
        values = np.fmin(*self.interpretations.values.values())[is_number]
        code_pattern = _CODE_OF_THREE_DIGITS_OR_MORE if self.may_be_padded else _CODE
        return has_fractions(values) or not cells.matches(code_pattern).any()

    def define(self, decimal: InferredFormat) -> tuple[Number, Interpretations]:
        """Return the column's definition, and its interpretations with the words marked as missing.

        A word is any text that cannot be read under the file's decimal mark.
        """
        original = self.interpretations
        cells = original.cells
        is_word = np.isnan(decimal.apply(original)) & ~original.is_missing
        words = sorted({cells.unique_strings[index].strip() for index in np.flatnonzero(is_word).tolist()})
        values = {mark: np.where(is_word, np.nan, numbers) for mark, numbers in original.values.items()}
        column = Number(name=cells.name, unit=self.unit, words=tuple(words))
        return column, Interpretations(cells, values, original.is_missing | is_word)


def _are_codes_with_suffix(cells: Cells, is_number: Bools) -> bool:
    """Return whether what looks like the numbers' unit is really part of a code: a mask, or the name of a place."""
    n_rows = cells.counts[is_number].sum()
    if 2 * cells.counts[is_number & cells.matches(_MASKED_CODE)].sum() > n_rows:
        return True
    # Unlike amounts such as 1200 Euro, the postal codes of one place have one width and one first digit.
    areas = set()
    for index in np.flatnonzero(is_number & cells.matches(r"\pL")).tolist():
        match = _POSTAL_CODE_AND_PLACE.fullmatch(cells.unique_strings[index].strip())
        if match is None or not _may_be_place(match[2]):
            return False
        areas.add((len(match[1]), match[1][0]))
    return len(areas) == 1


def _may_be_place(name: str) -> bool:
    """Return whether a text is capitalised as the name of a place is, and not as kWh, MPa or VND are."""
    if name.isupper():
        return len(name) > _MAX_CURRENCY_LETTERS
    return name[0].isupper() and name[1:3].islower()


def _are_extended_codes(cells: Cells, is_number: Bools, is_word: Bools) -> bool:
    """Return whether the numbers all have one width and some word begins with as many digits, as in ZIP+4 codes."""
    _, first_number = cells.first_cell(is_number)
    example = first_number.strip()
    if not re.fullmatch(r"\d{5,}", example):
        return False
    digits = rf"^\s*\d{{{len(example)}}}"
    if not cells.matches(rf"{digits}\s*$")[is_number].all():
        return False
    return bool(cells.matches(rf"{digits}[- ]\w+\s*$")[is_word].any())


def has_fractions(values: Floats) -> bool:
    """Return whether any value has a fractional part. NaN and infinity have none."""
    return any((part > np.floor(part)).any() for part in (values[:_N_LEADING_ROWS], values))


def domain_of(values: Floats) -> Literal["any", "whole", "binary"]:
    """Return the `Number.domain` of a column's training values."""
    if has_fractions(values):
        return "any"
    return "whole" if ((values < 0) | (values > 1)).any() else "binary"
