"""These tests check the notes and the suggestions about how a training file was read."""

import numpy as np
import pandas as pd
import pytest
from tables import load

from auc45cli.errors import DataError

ROWS = np.arange(1200)


def table(**columns):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.normal(size=len(ROWS)), "y": rng.random(len(ROWS)) < 0.3, **columns})


def test_one_note_names_the_categories_that_could_be_read_as_numbers():
    padded = [f"{row % 30:03}" for row in ROWS]
    ranges = [f"{row % 30}k-{row % 30 + 5}k" for row in ROWS]
    notes = load(table(lane=padded, bay=padded, salary=ranges), target="y").notes
    assert notes == ["lane, bay as categories, though most look like numbers (see --numeric)"]


def test_one_note_names_all_the_identifiers_that_group_the_folds():
    labels = (np.random.default_rng(1).random(200) < 0.3)[ROWS // 6]
    (note,) = load(table(order_id=ROWS // 2, card_id=ROWS // 3, y=labels), target="y").notes
    assert note == "rows with the same order_id or card_id kept in one fold, as they share labels"


@pytest.mark.parametrize("template", ["2024-03-{:02}", "202403{:02}"])
@pytest.mark.parametrize("absent", ["", "NULL", "unknown"])
def test_only_a_date_that_every_row_has_is_suggested_as_the_time(write, template, absent):
    dates = [template.format(row % 28 + 1) for row in ROWS]
    path = write(table(closed=[absent, *dates[1:]], opened=dates).to_csv(index=False))
    (suggestion,) = load(path, target="y").suggestions
    assert suggestion.startswith("--time opened ")
    assert load(path, target="y", time="opened").time.name == "opened"


def test_an_identifier_that_few_rows_have_is_not_suggested_for_groups():
    frame = table(fax_id=np.where(ROWS < 300, ROWS // 3, np.nan), client_id=ROWS // 4)
    (suggestion,) = load(frame, target="y").suggestions
    assert suggestion.startswith("--group client_id ")


def test_columns_with_different_decimal_marks_get_advice_that_works(write):
    path = write("area,price,y\n" + "".join(f'{row}.5,"{row},25",{row % 2}\n' for row in range(40)))
    with pytest.raises(DataError, match="leave it out with --ignore"):
        load(path)
    assert load(path, ignore="price").schema.columns[0].kind == "numeric"
