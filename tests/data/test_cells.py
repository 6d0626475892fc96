"""These tests check the cells whose meaning is easy to mistake: the hour 24, and a number that lacks its scale."""

from datetime import date

import pytest

from auc45cli.data.cells.dates import DateReader
from auc45cli.data.cells.numbers import NumberReader, parse_numeral

FIRST_OF_MARCH = (date(2024, 3, 1) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("pattern", "text", "days"),
    [
        (None, "2024-03-01 24:00", FIRST_OF_MARCH + 1),
        (None, "2024-02-29T24:00:00.000Z", FIRST_OF_MARCH),
        (None, "2024-03-01 24:30", None),
        ("dd/MM/yyyy HH:mm", "01/03/2024 24:00", FIRST_OF_MARCH + 1),
        ("dd/MM/yyyy kk:mm", "01/03/2024 24:00", FIRST_OF_MARCH),
        ("dd/MM/yyyy kk:mm", "01/03/2024 12:00", FIRST_OF_MARCH + 0.5),
        ("dd/MM/yyyy kk:mm", "2024-03-01 24:00", FIRST_OF_MARCH + 1),
    ],
)
def test_the_hour_24_ends_a_day_except_under_the_letter_k(pattern, text, days):
    assert DateReader(pattern, ()).days(text, None) == days


@pytest.mark.parametrize("text", ["75K", "$75K", "€75K", "$75B", "£75m", "US$75M", "EUR 75k", "75M USD"])
def test_a_scale_refuses_a_bare_number_in_any_currency(text):
    reader = NumberReader(parse_numeral(text).unit, ())
    assert reader(text, ".") == 75
    assert reader("0", ".") == 0
    with pytest.raises(ValueError, match="is not a number like"):
        reader("75000", ".")


@pytest.mark.parametrize("text", ["€75", "75 km", "75 kg", "75 Kč"])
def test_any_other_unit_accepts_a_bare_number(text):
    assert NumberReader(parse_numeral(text).unit, ())("80", ".") == 80
