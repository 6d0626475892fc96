"""The figures and the sentences of `auc45 drift` follow their documented definitions."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from printed import lines_of, rounded, table_in
from scipy import stats
from tables import DATASETS, ROOT, mixed_frame

import auc45cli

COLUMN_TITLES = "Column PSI Missing before Missing Unseen Largest change"


def psi(training, new):
    """Return the PSI of two histograms, each smoothed towards their mean by half a row for each bin in use."""
    counts = np.array([training, new], float)
    counts = counts[:, counts.any(axis=0)]
    counts += 0.5 * counts.shape[1] * (counts / counts.sum(axis=1, keepdims=True)).mean(axis=0)
    return stats.entropy(counts[0], counts[1]) + stats.entropy(counts[1], counts[0])


def written_model(write, columns, conditions):
    """Return a rule list that predicts yes under each of the conditions. Every fourth training row is positive."""
    rows = pd.DataFrame(columns)
    rules = "".join(f"IF {condition} THEN y = yes\n" for condition in conditions) + "OTHERWISE y = no\n"
    rows["y"] = np.where(rows.index % 4 == 0, "yes", "no")
    return auc45cli.train(rows, from_rules=write(rules, "rules.txt"))


def repeated(counts):
    return [value for value, count in counts.items() for _ in range(count)]


NUMBERS = [*np.arange(101) + 0.5, *[np.nan] * 24]  # The deciles are 10.5, 20.5 and so on.


@pytest.mark.parametrize(
    ("counts", "change"),
    [
        ({5: 10, 25: 50, 55: 20, 95: 10, np.nan: 10}, "up to 30.5 in 60% of the rows, against 25%"),
        ({5: 5, 75: 30, 95: 30, 500: 10, np.nan: 5}, "over 70.5 in 88% of the rows, against 24%"),
        ({500: 30, 5: 3}, "over 100.5 in 91% of the rows, against 0%"),
        ({5: 10, 55: 10, np.nan: 60}, "missing in 75% of the rows, against 19%"),
    ],
)
def test_a_numeric_column_is_compared_by_its_training_deciles(write, counts, change):
    model = written_model(write, {"x": NUMBERS}, ["x > 80"])
    new = pd.Series(repeated(counts), dtype=float)
    histogram = np.histogram(new.dropna(), [0, *np.arange(10.5, 101, 10), np.inf])[0]
    (column,) = model.drift(pd.DataFrame({"x": new, "other": 1}))["columns"]
    assert column == {
        "column": "x",
        "psi": pytest.approx(psi([11] + [10] * 9 + [0, 24], [*histogram, new.isna().sum()])),
        "gaps": pytest.approx(new.isna().mean()),
        "gaps_in_training": 24 / 125,
        "unseen": 0,
        "change": change,
    }


@pytest.mark.parametrize(
    ("counts", "histogram", "change"),
    [
        ({"a": 10, "b": 10, "c": 60}, [10, 10, 60, 0, 0], "'c' in 75% of the rows, against 5%"),
        ({"a": 70, "b": 5, None: 5}, [70, 5, 0, 0, 5], "'a' in 88% of the rows, against 31%"),
        ({"b": 40, "d": 30, "new": 10}, [0, 40, 0, 40, 0], "rare or unseen in 50% of the rows, against 4%"),
    ],
)
def test_categories_with_under_five_rows_share_a_bin_with_unseen_ones(write, counts, histogram, change):
    model = written_model(write, {"kind": repeated({"a": 31, "b": 60, "c": 5, "d": 4})}, ["kind = a"])
    (column,) = model.drift(pd.DataFrame({"kind": repeated(counts), "other": 1}))["columns"]
    assert column["psi"] == pytest.approx(psi([31, 60, 5, 4, 0], histogram))
    assert column["unseen"] == counts.get("new", 0) / 80
    assert column["change"] == change


def test_only_the_twenty_commonest_categories_have_bins(write):
    counts = {f"kind {letter}": 6 + index for index, letter in enumerate("abcdefghijklmnopqrstuvw")}
    model = written_model(write, {"kind": repeated(counts)}, ["kind = kind a"])
    (column,) = model.drift(pd.DataFrame({"kind": list(counts) * 2}))["columns"]
    assert column["psi"] == pytest.approx(psi([6 + 7 + 8, *range(9, 29)], [6] + [2] * 20))


@pytest.mark.parametrize(
    ("training", "n_rows"), [([20, 20, 20], 30), ([400, 300, 300], 60), ([15, 10, 15], 400), ([900, 50, 50], 10)]
)
def test_a_column_moves_once_both_its_psi_and_the_g_test_say_so(write, training, n_rows):
    """The new rows move into the last category a few at a time, so some samples lie on each side of the limit."""
    model = written_model(write, {"kind": repeated(dict(zip("abc", training, strict=True)))}, ["kind = a"])

    def histogram(n_last):
        n_first = (n_rows - n_last) // 2
        return [n_first, n_rows - n_last - n_first, n_last]

    def is_expected(new):
        g_statistic = stats.chi2_contingency([training, new], lambda_="log-likelihood").statistic
        psi_from_noise = 2 * (1 / sum(training) + 1 / n_rows)
        return psi(training, new) - psi_from_noise > 0.25 and g_statistic > 2 + 5 * stats.chi2.std(2) + 15

    counts = range(n_rows // 3, n_rows + 1)
    first_moved = next(n_last for n_last in counts if is_expected(histogram(n_last)))
    for n_last in {max(first_moved - 1, counts[0]), first_moved}:
        new = pd.DataFrame({"kind": repeated(dict(zip("abc", histogram(n_last), strict=True)))})
        has_moved = any(change.startswith("'kind' is") for change in model.drift(new)["moved"])
        assert has_moved == (n_last == first_moved)


def test_the_warning_names_three_columns_and_counts_the_others(write):
    names = ["p", "q", "r", "s", "t"]
    model = written_model(write, dict.fromkeys(names, ["a"] * 90 + ["b"] * 10), [f"{name} = b" for name in names])
    n_moved = {"p": 60, "q": 100, "r": 70, "s": 90, "t": 80}
    new = pd.DataFrame({name: ["b"] * count + ["a"] * (100 - count) for name, count in n_moved.items()})
    expected = [
        *(f"'{name}' is 'b' in {n_moved[name]}% of the rows, against 10%" for name in "qst"),
        "so have 2 more columns",
        "rule 1 covers 60% of the rows, against 10%",
        "'yes' is predicted for 100% of the rows, against 10%",
    ]
    figures = model.drift(new)
    assert figures["moved"] == expected
    assert figures["psi"] == pytest.approx(psi([10, 0, 90], [60, 40, 0]))
    assert [column["column"] for column in figures["columns"]] == list("qstrp")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(new)
    message = f"The rows have drifted from training: {'; '.join(expected)}. `auc45 drift` shows more."
    assert [str(warning.message) for warning in caught] == [message]
    steady = ["a"] * 90 + ["b"] * 10
    assert "so have 1 more column" in model.drift(new.assign(r=steady))["moved"]
    assert not any("more column" in change for change in model.drift(new.assign(p=steady, r=steady))["moved"])


@pytest.mark.parametrize(("n_flagged", "is_named"), [(3, True), (4, False), (16, False), (17, True)])
@pytest.mark.parametrize("has_moved", [False, True])
def test_a_doubled_or_halved_flagged_share_is_named_with_another_change(write, n_flagged, is_named, has_moved):
    model = written_model(write, {"kind": repeated({"a": 8, "b": 87, "c": 5})}, ["kind = a"])
    new = repeated({"a": n_flagged, "c" if has_moved else "b": 100 - n_flagged})
    moved = model.drift(pd.DataFrame({"kind": new}))["moved"]
    assert (f"'yes' is predicted for {n_flagged}% of the rows, against 8%" in moved) == (is_named and has_moved)


@pytest.mark.parametrize(("n_rows", "verdict"), [(9, "too few rows to tell"), (10, "nothing has clearly moved")])
def test_the_report_shows_every_figure(cli, write, n_rows, verdict):
    training = {"kind": repeated({"a": 300, "b": 800, None: 100})}
    written_model(write, training, ["kind = a"]).save("m.json")
    counts = {"a": 4, "b": n_rows - 7, "new": 1, "": 2}
    report = cli("drift", write("kind,other\n" + ",1\n".join([*repeated(counts), ""])), "-m", "m.json").out
    guide = "under 0.1 is steady, and over 0.25 a large shift"
    assert lines_of(report)[:4] == [
        f"Rows {n_rows}, against 1,200 in training",
        f"PSI {rounded(psi([300, 900], [4, n_rows - 4]))} over the rules; {guide}",
        f"Flagged {4 / n_rows:.3f} of the rows, against 0.250",
        f"Moved {verdict}",
    ]
    assert sorted(table_in(report, "# If Training Now")) == [
        ["1", "kind = a", "0.250", f"{4 / n_rows:.3f}"],
        ["2", "otherwise", "0.750", f"{1 - 4 / n_rows:.3f}"],
    ]
    figures = [psi([300, 800, 0, 100], list(counts.values())), 1 / 12, 2 / n_rows, 1 / n_rows]
    change = f"'a' in {4 / n_rows:.0%} of the rows, against 25%"
    assert table_in(report, COLUMN_TITLES) == [["kind", *map(rounded, figures), change]]
    assert "Columns those that the model uses, the most moved first" in lines_of(report)
    assert "Rules each one's share of the rows, the most moved first" in lines_of(report)
    assert "profile" not in report
    lines = report.splitlines()
    titles = lines_of(report).index("# If Training Now")
    # The conditions are aligned left and the shares right, so every line of the table is as long as its titles.
    for line in lines[titles + 2 : titles + 4]:
        assert (line[3] != " ", len(line)) == (True, len(lines[titles]))
    assert lines[titles].index("If") == 3


@pytest.mark.parametrize(("n_rules", "ending"), [(10, []), (12, ["... and 2 more rules, which --json lists."])])
def test_the_report_lists_the_ten_rules_that_moved_most(cli, write, n_rules, ending):
    kinds = [f"k{letter}" for letter in "abcdefghijkl"[:n_rules]]
    written_model(write, {"kind": kinds * 10}, [f"kind = {kind}" for kind in kinds[:-1]]).save("m.json")
    new = pd.Series(repeated({kind: 2**index for index, kind in enumerate(kinds)}))
    report = cli("drift", write(new.to_csv(header=["kind"], index=False)), "-m", "m.json").out
    most_moved = (new.value_counts(normalize=True) - 1 / n_rules).abs().nlargest(10).index
    assert [int(row[0]) for row in table_in(report, "# If Training Now")] == [kinds.index(k) + 1 for k in most_moved]
    assert [line for line in lines_of(report) if line.startswith("...")] == ending
    assert any(line.startswith("Moved rule ") for line in lines_of(report))


def test_rows_that_c45_blends_have_a_share_of_their_own(cli, write):
    training = pd.DataFrame({"x": repeated({1: 60, 2: 30, np.nan: 10}), "other": 1})
    model = auc45cli.train(training.assign(y=np.where(training.x == 2, "yes", "no")), algorithm="c45", estimate=False)
    model.save("m.json")
    new = write(pd.DataFrame({"x": repeated({1: 10, 2: 20, np.nan: 70}), "other": 1}).to_csv(index=False))
    figures = json.loads(cli("drift", new, "-m", "m.json", "--json").out)
    assert figures["rules"] == [
        {"id": None, "share_in_training": 0.1, "share": 0.7},
        {"id": 1, "share_in_training": 0.3, "share": 0.2},
        {"id": 2, "share_in_training": 0.6, "share": 0.1},
    ]
    assert figures["psi"] == pytest.approx(psi([10, 30, 60], [70, 20, 10]))
    assert "a blend of leaves covers 70% of the rows, against 10%" in figures["moved"]
    table = table_in(cli("drift", new, "-m", "m.json").out, "# If Training Now")
    assert table[0] == ["none: C4.5 blends leaves", "0.100", "0.700"]
    reason = model.predict({"x": None, "other": 1}, explain=True)["reason"]
    assert reason == "x is missing or new, so C4.5 blends several leaves"


def test_no_share_is_flagged_among_many_classes(cli, write):
    rows = mixed_frame(classes=3, rows=200)
    auc45cli.train(rows, algorithm="gini", max_depth=2, no_prune=True, estimate=False).save("m.json")
    command = ["drift", write(rows.to_csv(index=False)), "-m", "m.json"]
    figures = json.loads(cli(*command, "--json").out)
    assert (figures["flagged"], figures["flagged_in_training"], figures["psi"]) == (None, None, pytest.approx(0))
    assert "Flagged" not in cli(*command).out


def test_a_column_with_no_profile_has_only_its_unseen_share(cli):
    command = ["drift", DATASETS / "german.arff", "-m", ROOT / "tests/model/released/v1-german-rules.json"]
    columns = json.loads(cli(*command, "--json").out)["columns"]
    undefined = dict.fromkeys(["psi", "gaps", "gaps_in_training", "change"])
    assert columns == [{"column": column["column"], "unseen": 0, **undefined} for column in columns] != []
    report = cli(*command).out
    assert table_in(report, COLUMN_TITLES) == [[column["column"], "-", "-", "-", "0.000"] for column in columns]
    assert lines_of(report)[-1] == "This model keeps no profile of its columns. Train it again to compare them."
