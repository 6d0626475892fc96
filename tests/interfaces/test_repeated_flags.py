"""These tests check that a flag that takes one value is never given two."""

import pytest
from tables import DATASETS

CHEAT = DATASETS / "cheat.csv"


@pytest.mark.parametrize(
    ("line", "flag", "first", "second"),
    [
        ("train -m a.json --model b.json", "--model (-m)", "a.json", "b.json"),
        ("train --seed=1 --seed 2 --seed 1", "--seed", "1", "2"),
        ("train -ac45 -a gini", "--algorithm (-a)", "c45", "gini"),
        ("evaluate -t Cheat --target Refund", "--target (-t)", "Cheat", "Refund"),
        ("predict -m m.json -o a.csv -o b.csv", "--output (-o)", "a.csv", "b.csv"),
        ("export --format sql -f dot", "--format (-f)", "sql", "dot"),
        ("rules --max-depth 1 --max-depth 2", "--max-depth", "1", "2"),
        ("drift -m a.json -m b.json", "--model (-m)", "a.json", "b.json"),
        ("compare --repeats 1 --repeats 2", "--repeats", "1", "2"),
    ],
)
def test_two_values_are_a_usage_error(cli, line, flag, first, second):
    message = " ".join(cli(*line.split(), CHEAT, status=2).err.split())
    assert f"{flag} takes one value, but was given both '{first}' and '{second}'" in message


def test_a_switch_and_its_opposite_are_a_usage_error(cli):
    assert "--header or --no-header, not both" in cli("train", CHEAT, "--no-header", "--header", status=2).err


def test_the_same_value_twice_is_that_value_once(cli):
    flags = ["-t", "Cheat", "--header", "--json", "--seed", "1"]
    assert cli("train", CHEAT, *flags, *flags, "--seed", "01").out == cli("train", CHEAT, *flags).out


def test_a_value_that_looks_like_a_flag_is_not_one(cli):
    cli("train", CHEAT, "--na", "--seed=2", "--na", "-t", "--seed", 1)
