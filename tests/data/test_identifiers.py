"""These tests check which columns count as keys, identifiers and codes, and when folds keep their rows together."""

import numpy as np
import pandas as pd
import pytest
from tables import load

import auc45cli
from auc45cli.data.loading.shared_labels import groups_that_share_labels, label_agreement

ROWS = 600
SYLLABLES = ["an", "bel", "cor", "dan", "el", "fi", "gor", "hal", "is", "jo", "ka", "lu"]
WORDS = [(first + second).title() for first in SYLLABLES for second in SYLLABLES]


def rng(seed=0):
    return np.random.default_rng(seed)


def table(name, cells):
    noise = rng(9)
    return pd.DataFrame({"x": noise.normal(size=len(cells)), name: cells, "y": noise.random(len(cells)) < 0.2})


def verdict(name, cells, **options):
    """Return the reason why a column is ignored, or else its kind."""
    schema = load(table(name, cells), **options).schema
    return schema.ignored.get(name) or schema.columns[1].kind


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("SK_ID_CURR", rng().choice(350_000, ROWS, replace=False) + 100_000),
        ("puhelin", rng().integers(2 * 10**9, 10**10, ROWS)),
        ("c3", rng().choice([912, 934, 987], ROWS) * 10**6 + rng(1).integers(0, 10**6, ROWS)),
        ("접수", 2020010100000000 + rng().integers(0, 10**6, ROWS)),
        ("Kundennummer", rng().integers(1, 10**5, ROWS)),
        ("số hồ sơ", rng().integers(10**5, 10**6, ROWS)),
        ("cc_num", rng().choice(rng(1).integers(10**3, 10**8, 100) ** 2 % 10**15 + 7, ROWS)),
        ("konto", rng().choice(rng(1).integers(10**7, 10**8, 100), ROWS)),
        ("dossier", 50_000 + rng().permutation(ROWS)),
        ("patient_nbr", rng().integers(1, 300, ROWS)),
        ("store_id", rng().integers(0, 55, ROWS)),
        ("site_id", rng().integers(0, 40, 100)),
        ("kontakt", [f"+49 30 {5550000 + value}" for value in rng().integers(0, 55, ROWS * 3)]),
        ("posta", [f"{WORDS[value]}@example.org" for value in rng().integers(0, 55, ROWS * 3)]),
        ("where", [f"{value + 1} {WORDS[value]} Street" for value in rng().integers(0, 55, ROWS * 3)]),
        ("asiakas", [f"{WORDS[value]} {WORDS[-value]}" for value in rng().integers(0, 55, ROWS * 3)]),
        ("PSU", rng().integers(1, 120, ROWS)),
        ("número", [f"{value // 2}{'AB'[value % 2]}" for value in rng().integers(2, 80, ROWS * 5)]),
        ("Customer Name", rng().choice(WORDS[:55], ROWS * 10)),
    ],
)
def test_keys_and_identifiers_are_ignored_in_any_language(name, cells):
    assert verdict(name, cells) in ("a row counter or key", "an identifier")
    assert verdict(name, cells, keep=name) in ("numeric", "nominal")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("c1", rng().integers(10**4, 10**5, ROWS) * 1000),
        ("c2", rng().lognormal(17, 0.7, ROWS).round()),
        ("c3", rng().normal(25e6, 4e6, ROWS).round()),
        ("c4", rng().integers(10**5, 10**6, ROWS)),
        ("c5", rng().integers(10**7, 10**8, ROWS) * 10 + 9),
        ("thu_nhập", rng().integers(10**7, 10**8, ROWS)),
        ("Giá bán", rng().integers(10**9, 10**10, ROWS)),
        ("số tiền", rng().integers(10**7, 10**8, ROWS)),
        ("number of views", rng().lognormal(11, 2, ROWS).round()),
        ("DAYS_ID_PUBLISH", -rng().integers(0, 7000, ROWS)),
        ("lines_of_code", rng().integers(1, 40, ROWS)),
        ("position", rng().permutation(ROWS)),
    ],
)
def test_amounts_stay_numbers(name, cells):
    assert verdict(name, cells) == "numeric"


@pytest.mark.parametrize("name", ["discharge_id", "RegionID", "reason_code", "zip"])
@pytest.mark.parametrize("n_values", [3, 26, 50])
def test_a_few_codes_with_many_rows_are_categories(name, n_values):
    codes = np.arange(ROWS) % n_values
    assert verdict(name, codes) == "nominal"
    assert verdict(name, [f"K{code}x" for code in codes]) == "nominal"
    assert verdict(name, codes, numeric=name) == "numeric"


@pytest.mark.parametrize(
    "name",
    [
        "Code postal",
        "code_nature",
        "kode_wilayah",
        "İlçe Kodu",
        "MCC",
        "area code (home)",
        "地域コード\uff08本店\uff09",
    ],
)
def test_a_code_is_known_wherever_its_language_puts_the_word(name):
    assert verdict(name, np.arange(ROWS) % 12 + 100) == "nominal"


@pytest.mark.parametrize("name", ["code_churn", "Code size (KB)", "lines of code (new)"])
def test_a_measure_of_source_code_is_a_number(name):
    assert verdict(name, np.arange(ROWS) % 12 + 100) == "numeric"


def test_codes_that_another_column_spells_out_are_ignored():
    codes = np.arange(ROWS) % 12
    frame = table("town_code", np.where(codes == 0, np.nan, codes)).assign(town=np.array(WORDS)[codes])
    assert load(frame, target="y").schema.ignored == {"town_code": "the codes of town"}
    assert load(frame, target="y", keep="town_code").schema.ignored == {}
    assert load(frame, target="y", ignore="town").schema.ignored == {"town": "--ignore"}


@pytest.mark.parametrize("labels", [np.arange(ROWS) % 6, np.arange(ROWS) // 50], ids=["coarser", "unrelated"])
def test_codes_are_kept_unless_each_has_a_label_of_its_own(labels):
    frame = table("town_code", np.arange(ROWS) % 12).assign(town=np.array(WORDS)[labels])
    assert load(frame, target="y").schema.ignored == {}


def test_a_code_with_a_direction_stays_a_number():
    assert verdict("grade_code", np.arange(ROWS) % 7, increasing="grade_code") == "numeric"


def test_a_missing_code_means_the_same_in_training_and_in_prediction(write):
    codes = rng().choice(["1", "2", "3", "NA"], ROWS)
    path = write("kind_id,y\n" + "".join(f"{code},{int(code == 'NA')}\n" for code in codes))
    assert auc45cli.train(path).predict(path).prediction.astype(int).tolist() == (codes == "NA").tolist()


def test_numbers_that_are_all_valid_dates_are_dates():
    assert verdict("c", 20210000 + rng().integers(1, 13, ROWS) * 100 + rng(1).integers(1, 29, ROWS)) == "dates"


def test_many_categories_are_used_only_if_they_have_rows_enough():
    assert verdict("town", rng().choice(WORDS, 500)) == "too many values, with few rows each"
    assert verdict("town", rng().choice(WORDS, 5000)) == "nominal"


@pytest.mark.parametrize(("name", "n_values"), [("hasta", 80), ("subject_id", 30)])
def test_entities_with_one_label_each_are_ignored_and_grouped(name, n_values):
    entity = np.arange(n_values * 40) % n_values
    training = load(table(name, np.array(WORDS)[entity]).assign(y=entity % 4 == 0))
    assert training.schema.ignored == {name: "an identifier"}
    assert training.grouped_by == [name]


def orders(shares_label):
    """Return four lines for each order. A column that is the same in an order's lines lets a model recognise it."""
    order = np.arange(1200) // 4
    label = rng(1).random(300)[order] if shares_label else rng(1).random(1200)
    return pd.DataFrame({"Order ID": order + 1000, "postage": rng(2).random(300)[order], "y": label < 0.3}).assign(
        amount=rng(3).random(1200)
    )


@pytest.mark.parametrize("options", [{}, {"ignore": "Order ID"}])
def test_folds_keep_the_rows_of_an_identifier_together_if_they_share_labels(options):
    frame = orders(shares_label=True)
    model = auc45cli.train(frame, "y", algorithm="id3", **options)
    assert model.estimate.figures == auc45cli.train(frame, "y", algorithm="id3", group="Order ID").estimate.figures
    assert abs(model.estimate["auc"] - 0.5) < 0.07
    assert "rows with the same Order ID kept in one fold, as they share labels" in model.record.notes
    assert auc45cli.train(frame.drop(columns="Order ID"), "y", algorithm="id3").estimate["auc"] > 0.9


def test_an_identifier_that_says_nothing_about_the_label_makes_no_groups():
    training = load(orders(shares_label=False), target="y")
    assert training.data.groups is None
    assert training.suggestions[0].startswith("--group")


@pytest.mark.parametrize("option", ["group", "time"])
def test_a_flag_that_decides_the_folds_replaces_the_default_groups(option):
    frame = orders(shares_label=True).assign(week=np.arange(1200) % 50)
    assert load(frame, target="y", **{option: "week"}).grouped_by == []


@pytest.mark.parametrize("copied_share", [0, 0.5, 1])
def test_label_agreement_is_the_intraclass_correlation_in_any_row_order(copied_share):
    entity = np.arange(40_000) // 8
    copies_entity = rng().random(40_000) < np.sqrt(copied_share)
    labels = np.where(copies_entity, rng(1).integers(0, 3, 5000)[entity], rng(2).integers(0, 3, 40_000))
    by_label = np.argsort(labels)
    agreement = label_agreement(entity[by_label].astype(float), labels[by_label])
    assert agreement.correlation == pytest.approx(copied_share, abs=0.02)


def test_two_identifiers_are_joined_and_a_placeholder_links_no_rows():
    rows = np.arange(2400)
    household = rows // 6
    labels = (rng().random(400) < 0.3)[household].astype(int)
    pairs = np.where(rows < 600, 0, rows // 2).astype(float)
    triples = np.where(rows < 600, np.nan, rows // 3)
    groups, names = groups_that_share_labels({"pairs": pairs, "triples": triples}, labels)
    assert sorted(names) == ["pairs", "triples"]
    expected = np.where(rows < 600, rows, 10_000 + household)
    np.testing.assert_array_equal(pd.factorize(groups)[0], pd.factorize(expected)[0])
