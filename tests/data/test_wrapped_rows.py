"""These tests check the message for a file in which a spreadsheet has wrapped whole rows in quotes."""

import pytest

import auc45cli
from auc45cli import DataError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LINES = ["job,age,y", *(f'"driver, night",{20 + row},{"good" if row % 3 else "bad"}' for row in range(60))]


def wrap(line):
    return '"' + line.replace('"', '""') + '"'


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "wrapped", [range(61), range(1, 61), range(2, 61, 2), range(1, 61, 2), range(5, 61, 7), [1], [59]], ids=str
)
def test_the_first_wrapped_row_is_named(write, block_size, separator, wrapped):
    lines = [line.replace(",", separator) for line in LINES]
    path = write("".join(f"{wrap(line) if index in wrapped else line}\n" for index, line in enumerate(lines)))
    with pytest.raises(DataError, match=f"line {wrapped[0] + 1}: the whole row is wrapped in quotes"):
        auc45cli.train(path)


def test_a_short_row_in_quotes_is_only_short(write):
    with pytest.raises(DataError, match="line 4: 1 field where the header has 3"):
        auc45cli.train(write("\n".join([*LINES[:3], '"cook,20"', *LINES[3:]])))


def test_a_quoted_title_is_still_skipped(write):
    model = auc45cli.train(write("\n".join(['"Staff, 2024, final"', *LINES])), estimate=False)
    assert model.schema.names == ("job", "age", "y")


def test_a_single_column_may_have_a_separator_in_every_cell(write):
    model = auc45cli.train(write('"town, state",y\n' + '"Salem, OR",a\n"Salem, MA",b\n' * 20), estimate=False)
    new = write('"town, state"\n"Salem, MA"\n"Salem, OR"\n', "new.csv")
    assert list(model.predict(new)["prediction"]) == ["b", "a"]
