"""These tests check the rows of types and of roles that the data-mining tool Orange writes below the names."""

import pytest

from auc45cli.data.training import load_training

ROWS = [
    [str(20 + row * 7 % 50), ("small flat", "farm")[row % 2], str(row % 3), "ny"[row % 5 == 0]] for row in range(60)
]


def load(write, extra_rows):
    rows = [["age", "home", "rooms", "sold"], *extra_rows, *ROWS]
    return load_training(write("".join("\t".join(row) + "\n" for row in rows), "data.tab"), {})


@pytest.mark.parametrize("roles", [None, ["", "", "", "class"], ["unit=years", "", "", "class"]], ids=str)
@pytest.mark.parametrize(
    "types",
    [
        ["c", r"small\ flat town\ house farm", "d", "d"],
        ["continuous", r"farm small\ flat", "0 1 2", "n y"],
        ["", "", "0 1 2", ""],
    ],
    ids=str,
)
def test_a_type_may_list_the_categories(write, types, roles):
    training = load(write, [types, roles] if roles else [types])
    assert len(training.data) == 60
    assert training.schema.classes == ("n", "y")
    assert [column.kind for column in training.schema.columns] == ["numeric", "nominal", "nominal"]


def test_blank_types_are_confirmed_by_the_roles(write):
    training = load(write, [["", "d", "", ""], ["meta", "", "class"]])
    assert len(training.data) == 60
    assert training.schema.target.name == "rooms"
    assert "age" in training.schema.ignored


@pytest.mark.parametrize("row", [["", "town house", "", "y"], ["", "d", "", "n"]], ids=str)
def test_a_first_row_of_data_is_not_taken_for_types(write, row):
    assert len(load(write, [row]).data) == 61
