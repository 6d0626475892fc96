"""These tests check which columns of digits with letters are codes, and which are numbers with a unit."""

import numpy as np
import pytest

import auc45cli
from auc45cli.data.training import load_training


def defined_column(write, cells, **options):
    rows = "".join(f'"{cell}",{index % 2}\n' for index, cell in enumerate(list(cells) * 4))
    return load_training(write("c,y\n" + rows), options).schema.columns[0]


def formatted(template, low, high):
    return [template.format(number) for number in np.random.default_rng(0).integers(low, high, 40)]


@pytest.mark.parametrize(
    "cells",
    [
        formatted("{}xx", 100, 999),
        formatted("{}XXX", 10, 99),
        formatted("{}x", 1000, 9999),
        formatted("{} Berlin", 10115, 14199),
        formatted("{} PARIS", 75001, 75020),
        formatted("{} Zürich", 8001, 8064),
        formatted("{} Bad Homburg", 61348, 61352),
        [*formatted("{} Berlin", 10115, 14199), "80331 München", "20095 Hamburg", ""],
    ],
    ids=lambda cells: cells[0],
)
def test_postal_codes_are_categories(write, cells):
    assert defined_column(write, cells).kind == "nominal"


@pytest.mark.parametrize(
    ("template", "low", "high"),
    [
        ("{} kg", 10, 99),
        ("{}K", 10, 99),
        ("${}", 1000, 1999),
        ("1.{}.000 đ", 100, 999),
        ("{} VND", 500000, 599999),
        ("{} months", 12, 60),
        ("{} Months", 12, 60),
        ("{}x", 1, 200),
        ("{} Euro", 1000, 9999),
        ("{} kWh", 1000, 1999),
        ("{} MPa", 1000, 1999),
        ("{} Kč", 1000, 1999),
        ("{}万元", 1000, 1999),
    ],
)
def test_numbers_with_a_unit_stay_numbers(write, template, low, high):
    assert defined_column(write, formatted(template, low, high)).kind == "numeric"


def test_the_flag_makes_codes_numbers(write):
    assert defined_column(write, formatted("{}xx", 100, 999), numeric="c").kind == "numeric"


def padded_file(write, name, width=2):
    return write(f"{name},y\n" + "".join(f"{row % 24:0{width}},{int(row % 24 < 6)}\n" for row in range(240)))


@pytest.mark.parametrize("name", ["hour", "BEGINN_STUNDE", "mois", "受付時", "age"])
def test_a_count_of_time_that_is_padded_to_two_digits_is_a_number(write, name):
    path = padded_file(write, name)
    assert load_training(path, {}).schema.columns[0].kind == "numeric"
    assert auc45cli.train(path).predict(path).prediction.astype(int).tolist() == [row % 24 < 6 for row in range(240)]


@pytest.mark.parametrize(("name", "width"), [("district", 2), ("day_code", 2), ("hour", 3)])
def test_other_padded_numbers_are_codes(write, name, width):
    assert load_training(padded_file(write, name, width), {}).schema.columns[0].kind == "nominal"


def test_yyyymmdd_among_other_dates_is_a_date(write):
    cells = [f"2024-03-{day:02}" if day % 3 == 0 else f"202403{day:02}" for day in range(1, 31)]
    path = write("c,x,y\n" + "".join(f"{cell},{row % 7},{row % 2}\n" for row, cell in enumerate(cells)))
    assert load_training(path, {}).schema.ignored == {"c": "dates"}
    assert np.diff(load_training(path, {"keep": "c"}).data.values[0]).tolist() == [1] * 29


def test_one_date_does_not_make_other_long_numbers_dates(write):
    cells = [*formatted("{}00", 190000, 209999), "2024-03-01"]
    assert defined_column(write, cells).kind == "numeric"
