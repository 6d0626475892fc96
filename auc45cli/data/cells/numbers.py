"""Numbers as people type them: with decimal commas, grouped digits, units and currency marks."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import timedelta
from math import inf, isnan
from typing import NamedTuple

from auc45cli.data.cells.spelling import MISSING_NUMBER, TRUTHS, MissingMarkers, cell_text

NO_UNIT = "{}"
CURRENCIES = "$€£¥₹₫₩₽"
BOOLEANS = {words[0]: float(value) for value, words in enumerate(TRUTHS)}
_SCALES = {"{}k", "{}m", "{}b", "{}%", "${}k", "${}m"}  # A bare number is not clearly in these units.
_MONEY = {template.replace("$", mark) for mark in CURRENCIES for template in ("${}", "{}$")}
_NUMERAL = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<prefix>[A-Z]{{0,2}}[{CURRENCIES}]|(?:USD|EUR|GBP|CHF) |) ?(?P<inner>[-+(]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]+|)"
    rf"(?P<suffix> ?(?:[^\W\d_]|[%°{CURRENCIES}])(?:[^\W\d_]|[/%° ]){{0,11}}[23]?\.?|)(?P<end>[-)]?)"
)
_WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?")
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?")
_POINT_DIGITS, _COMMA_DIGITS = str.maketrans("", "", ",' "), str.maketrans(",", ".", ".' ")
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_INFINITE = re.compile(r"([-+]?)(inf|infinity|∞)", re.IGNORECASE)


class Numeral(NamedTuple):
    """A text's value under each decimal mark; None where it is no number under that mark."""

    by_point: float | None
    by_comma: float | None
    unit: str = NO_UNIT  # A template such as `${}` or `{}K`.


def parse_numeral(text: str) -> Numeral | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    found = _NUMERAL.fullmatch(text.strip())
    if found is None:
        infinite = _INFINITE.fullmatch(text.strip())
        return Numeral(_SIGNS[infinite[1]] * inf, _SIGNS[infinite[1]] * inf) if infinite else None
    before, prefix, inner, digits, exponent, suffix, after = found.groups()
    sign = _SIGNS.get(before + inner + after)
    if sign is None:
        return None
    by_point = sign * float(digits.translate(_POINT_DIGITS) + exponent) if _WITH_POINT.fullmatch(digits) else None
    by_comma = sign * float(digits.translate(_COMMA_DIGITS) + exponent) if _WITH_COMMA.fullmatch(digits) else None
    return None if by_point is None and by_comma is None else Numeral(by_point, by_comma, f"{prefix}{{}}{suffix}")


def unit_key(unit: str) -> str:
    return unit.replace(" ", "").lower()


def is_scale(unit: str) -> bool:
    return unit_key(unit) in _SCALES


def in_unit(numeral: Numeral, unit: str) -> bool:
    """Whether a numeral can be in a column's unit. Zero and infinity are the same in any."""
    if numeral.unit == unit or (numeral.by_point or numeral.by_comma or 0) in (0, inf, -inf):
        return True
    own, wanted = unit_key(numeral.unit), unit_key(unit)
    return own == wanted or (own in _MONEY if wanted == NO_UNIT else own == NO_UNIT and wanted not in _SCALES)


class NumberReader:
    """A cell's number in a column's unit, or None if it is missing."""

    def __init__(self, unit: str, na: Sequence[str], takes_booleans: bool = False) -> None:
        self.unit, self.missing_markers, self.takes_booleans = unit, MissingMarkers(MISSING_NUMBER, na), takes_booleans

    def is_gap(self, text: str) -> bool:
        return text in self.missing_markers or text.strip().lstrip("+-").lower() == "nan"

    def numeral(self, text: str) -> Numeral | None:
        """None for a word, or a number in another unit."""
        if self.takes_booleans and (truth := BOOLEANS.get(text.strip().lower())) is not None:
            return Numeral(truth, truth)
        numeral = parse_numeral(text)
        return numeral if numeral and in_unit(numeral, self.unit) else None

    def __call__(self, cell: object, decimal: str) -> float | None:
        """For one cell alone. A text that can only have a decimal point is read so under either mark."""
        cell = cell.total_seconds() if isinstance(cell, timedelta) else cell
        text = cell_text(cell)
        if self.is_gap(text):
            return None
        numeral = self.numeral(text) or Numeral(None, None)
        by_comma = decimal == "," and isinstance(cell, str) and numeral.by_comma is not None
        number = numeral.by_comma if by_comma else numeral.by_point
        if number is None:
            raise ValueError(f"{text!r} is not a number like {self.unit.replace('{}', f'12{decimal}5')}.")
        return None if isnan(number) or number in self.missing_markers.numbers else number
