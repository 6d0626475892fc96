"""These tests check what a word among numbers means at prediction."""

import pytest

import auc45cli
from auc45cli import DataError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def train(write, words, unit="{}"):
    """Return a model that predicts `low` or `high` for a number, and `none` for a missing value."""
    rows = [f"{unit.format(number)},{'low' if number < 30 else 'high'}\n" for number in range(10, 50)] * 2
    rows += [f"{word},none\n" for word in [*words, "?"] * 5]
    return auc45cli.train(write("c,y\n" + "".join(rows)), algorithm="gini", estimate=False)


def test_a_new_word_is_missing_and_is_counted(cli, write, tmp_path, block_size):
    train(write, ["V57"]).save(tmp_path / "model.json")
    result = cli("predict", "-m", "model.json", write("c\n" + "12\n" * 200 + "V67\nV57\n100+\n40\n", "new.csv"))
    assert [line.split(",")[1] for line in result.out.splitlines()[-5:]] == ["low", "none", "none", "none", "high"]
    assert "2 rows had a value of 'c' that training never saw." in result.err


@pytest.mark.parametrize(
    ("words", "unit", "cell"), [([], "{}", "V67"), (["V57"], "{} kg", "12 lb"), (["V57", "12a", "75"], "{}K", "75000")]
)
def test_any_other_unreadable_cell_is_an_error(write, words, unit, cell):
    with pytest.raises(DataError, match=f"'{cell}' is not a number"):
        train(write, words, unit).predict({"c": cell})


def test_a_number_with_a_letter_is_a_word_if_training_had_such_words(write):
    assert train(write, ["12a"]).predict({"c": "14b"})["prediction"] == "none"
