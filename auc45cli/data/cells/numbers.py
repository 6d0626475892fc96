"""This module reads numbers as people type them: with decimal commas, grouped digits, units and currency signs."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property
from math import inf, isnan
from typing import NamedTuple

from auc45cli.data.cells.spelling import MISSING_NUMBER, MissingMarkers, cell_text

# A unit is a template in which {} stands for the number, such as "${}" or "{} kg".
NO_UNIT = "{}"
BOOLEANS = {"false": 0.0, "true": 1.0}
CURRENCY_SIGNS = "$€£¥₹₫₩₽"
CURRENCY_CODES = ("USD", "EUR", "GBP", "CHF")  # These may come before a number. Any word may come after one.

# These units multiply the number, so a bare number among them is ambiguous: 75 may or may not mean 75K.
# The expression matches a `unit_key`. A currency may come before the number, or after the scale as in 75M USD.
_CURRENCY_KEY = rf"(?:[a-z]{{0,2}}[{CURRENCY_SIGNS}]|{'|'.join(CURRENCY_CODES).lower()})"
_SCALE_UNIT = re.compile(rf"{_CURRENCY_KEY}?\{{\}}[kmb%]{_CURRENCY_KEY}?")
_CURRENCY_UNITS = {template.replace("$", sign) for sign in CURRENCY_SIGNS for template in ("${}", "{}$")}

# The sign may come before the currency (-$4), after it ($-4), at the end (4-), or as an accountant's brackets.
_NUMERAL = re.compile(
    r"(?P<leading_sign>[-+(]?) ?"
    rf"(?P<prefix>[A-Z]{{0,2}}[{CURRENCY_SIGNS}]|(?:{'|'.join(CURRENCY_CODES)}) |) ?"
    r"(?P<inner_sign>[-+(]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)"
    r"(?P<exponent>[eE][-+]?[0-9]+|)"
    rf"(?P<suffix> ?(?:[^\W\d_]|[%°{CURRENCY_SIGNS}])(?:[^\W\d_]|[/%° ]){{0,11}}[23]?\.?|)"
    r"(?P<trailing_sign>[-)]?)"
)
_INFINITY = re.compile(r"([-+]?)(inf|infinity|∞)", re.IGNORECASE)
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}

# These match the digits that are valid with each decimal mark. Digits may be grouped in threes or, with a decimal
# point, in the Indian way (12,34,567).
_DECIMAL_POINT_DIGITS = re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?")
_DECIMAL_COMMA_DIGITS = re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?")
# These translation tables turn such digits into what float() accepts.
_FROM_DECIMAL_POINT = str.maketrans("", "", ",' ")
_FROM_DECIMAL_COMMA = str.maketrans(",", ".", ".' ")


class Numeral(NamedTuple):
    """A Numeral holds a text's value under each decimal mark, since `1,200` is either 1200 or 1.2."""

    with_decimal_point: float | None  # The value if the decimal mark is a point, or None if the text is then invalid.
    with_decimal_comma: float | None  # The value if the decimal mark is a comma, or None if the text is then invalid.
    unit: str = NO_UNIT  # A template such as `${}` or `{}K`.


def parse_numeral(text: str) -> Numeral | None:
    """Return the values and the unit of a text, or None if it is not a number under either decimal mark."""
    if not text.isascii():
        # Full-width digits, no-break spaces, the minus sign and the curly apostrophe all become ASCII.
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    text = text.strip()
    match = _NUMERAL.fullmatch(text)
    if match is None:
        infinity = _INFINITY.fullmatch(text)
        if infinity is None:
            return None
        value = _SIGNS[infinity[1]] * inf
        return Numeral(value, value)

    leading_sign, prefix, inner_sign, digits, exponent, suffix, trailing_sign = match.groups()
    sign = _SIGNS.get(leading_sign + inner_sign + trailing_sign)
    if sign is None:
        return None
    with_decimal_point = None
    if _DECIMAL_POINT_DIGITS.fullmatch(digits):
        with_decimal_point = sign * float(digits.translate(_FROM_DECIMAL_POINT) + exponent)
    with_decimal_comma = None
    if _DECIMAL_COMMA_DIGITS.fullmatch(digits):
        with_decimal_comma = sign * float(digits.translate(_FROM_DECIMAL_COMMA) + exponent)
    if with_decimal_point is None and with_decimal_comma is None:
        return None
    return Numeral(with_decimal_point, with_decimal_comma, prefix + NO_UNIT + suffix)


def unit_key(unit: str) -> str:
    """Return a unit without its spaces and in lower case, so that `{} KG` and `{}kg` compare equal."""
    return unit.replace(" ", "").lower()


def is_scale(unit: str) -> bool:
    """Return whether a unit multiplies its number, as K, M, B and % do."""
    return _SCALE_UNIT.fullmatch(unit_key(unit)) is not None


def fits_unit(numeral: Numeral, unit: str) -> bool:
    """Return whether a numeral is acceptable in a column that has this unit.

    A column without a unit also accepts amounts of money. A column with a unit also accepts bare numbers, unless the
    unit is a scale such as K.
    """
    if numeral.unit == unit:
        return True
    value = numeral.with_decimal_point or numeral.with_decimal_comma or 0
    if value in (0, inf, -inf):  # Zero and infinity are the same in any unit.
        return True
    numeral_unit = unit_key(numeral.unit)
    column_unit = unit_key(unit)
    if numeral_unit == column_unit:
        return True
    if column_unit == NO_UNIT:
        return numeral_unit in _CURRENCY_UNITS
    return numeral_unit == NO_UNIT and not is_scale(unit)


class NumberReader:
    """A NumberReader turns a cell into a number in its column's unit.

    `na` lists further texts that mean a missing value. With `takes_booleans`, false and true are read as 0 and 1.
    `words` lists the texts other than numbers that training had. They are missing values too.
    """

    def __init__(self, unit: str, na: Sequence[str], takes_booleans: bool = False, words: Sequence[str] = ()) -> None:
        self.unit = unit
        self.missing_markers = MissingMarkers(MISSING_NUMBER, (*na, *words))
        self.takes_booleans = takes_booleans
        self.words = words

    @cached_property
    def _had_other_units(self) -> bool:
        """Return whether a word of training, such as 12a, was a number with a unit that the column does not have."""
        return any(numeral and not fits_unit(numeral, self.unit) for numeral in map(parse_numeral, self.words))

    def is_new_word(self, text: str) -> bool:
        """Return whether a text that cannot be read counts as missing, as it does if training had such words.

        A bare number never does, since it may only lack its unit.
        """
        numeral = parse_numeral(text)
        if numeral is None:
            return bool(self.words)
        return numeral.unit != NO_UNIT and not fits_unit(numeral, self.unit) and self._had_other_units

    def is_missing(self, text: str) -> bool:
        """Return whether a text means a missing value. NaN does so in any letter case and with either sign."""
        return text in self.missing_markers or text.strip().lstrip("+-").lower() == "nan"

    def parse(self, text: str) -> Numeral | None:
        """Return a text's values under both decimal marks, or None for a word or a number in another unit."""
        if self.takes_booleans:
            value = BOOLEANS.get(text.strip().lower())
            if value is not None:
                return Numeral(value, value)
        numeral = parse_numeral(text)
        if numeral is None or not fits_unit(numeral, self.unit):
            return None
        return numeral

    def __call__(self, cell: object, decimal: str) -> float | None:
        """Return the cell's number, or None for a missing value. Raise ValueError if it is neither.

        `decimal` is the decimal mark, "." or ",". A text such as `1.5`, which is valid only with a decimal point, is
        read that way under either mark. A duration is read as seconds.
        """
        if isinstance(cell, timedelta):
            cell = cell.total_seconds()
        text = cell_text(cell)
        if self.is_missing(text):
            return None
        numeral = self.parse(text) or Numeral(None, None)
        # Only a string can have a decimal comma, because Python prints its own numbers with a point.
        has_decimal_comma = decimal == "," and isinstance(cell, str) and numeral.with_decimal_comma is not None
        number = numeral.with_decimal_comma if has_decimal_comma else numeral.with_decimal_point
        if number is None and self.is_new_word(text):
            return None
        if number is None:
            example = self.unit.replace("{}", f"12{decimal}5")
            raise ValueError(f"{text!r} is not a number like {example}.")
        if isnan(number) or number in self.missing_markers.numbers:
            return None
        return number
