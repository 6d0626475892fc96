"""The summary, the JSON and the tables of `auc45 train` describe the rows and the search correctly."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from printed import bold_in, lines_of, table_in, use_terminal
from scipy import stats
from tables import WORKED_EXAMPLE, mixed_frame

import auc45cli


def test_the_summary_and_the_json_count_rows_classes_and_columns(cli):
    rows = mixed_frame(rows=1500).assign(same=1)[["x", "n", "colour", "size", "same", "y"]]
    rows.loc[:6, "y"] = None
    rows.to_csv("rows.csv", index=False)
    rows.tail(200).to_csv("test.csv", index=False)
    counts = rows.y.value_counts()
    command = ["train", "rows.csv", "-a", "gini", "--max-depth", 2, "--ordinal", "size=S,M,L", "--test", "test.csv"]
    command += ["--ignore", "same", "--max-fpr", 0.2]
    figures = json.loads(cli(*command, "--json", "-m", "m.json").out)
    model = auc45cli.load("m.json")
    expected = {
        "algorithm": "gini",
        "target": "y",
        "positive": "yes",
        "rows": 1493,
        "unlabelled": 7,
        "classes": counts.to_dict(),
        "columns": {"x": "numeric", "n": "numeric", "colour": "nominal", "size": "ordinal"},
        "notes": ["size in the order S, M, L"],
        "leaves": len(model.rules),
        "depth": model.depth,
        "threshold": None,
        "importance": model.importance(),
        "recount": None,
        "policy": {"max_fpr": 0.2},
    }
    assert {key: figures[key] for key in expected} == expected
    assert figures["estimate"]["rows"] == 200
    assert isinstance(figures["warnings"], list)
    assert isinstance(figures["suggestions"], list)

    report = cli(*command).out
    share = counts["yes"] / 1493
    assert lines_of(report)[:6] == [
        "Data rows.csv: 1,493 rows, 2 numeric, 1 nominal and 1 ordinal columns",
        f"Target y: positive is yes ({counts['yes']} rows, {100 * share:.3g}%), against no ({counts['no']:,})",
        "Policy --max-fpr 0.2",
        "Read size in the order S, M, L",
        f"Ignored same ({figures['ignored']['same']})",
        "Left out 7 rows with no label",
    ]
    assert "Operating point Flagged TPR FPR Precision" in lines_of(report)


@pytest.mark.parametrize(("n_ignored", "ending"), [(6, ")"), (9, "); and 3 more, which --json lists")])
def test_the_summary_names_six_ignored_columns_and_counts_the_rest(cli, n_ignored, ending):
    constants = {f"same{index}": 1 for index in range(n_ignored)}
    pd.DataFrame({**constants, "x": list("ab") * 5, "y": list("pq") * 5}).to_csv("rows.csv", index=False)
    lines = lines_of(cli("train", "rows.csv", "-a", "id3", "--ignore", ",".join(constants)).out)
    assert lines[0] == "Data rows.csv: 10 rows, 1 nominal column"
    ignored = next(line for line in lines if line.startswith("Ignored "))
    assert re.findall(r"(?:^Ignored|;) (same\d) \(", ignored) == list(constants)[:6]
    assert ignored.endswith(ending)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([600, 390, 6, 4], "a 60%, b 39%, c 1%, d <1%"),
        ([30, 25, 20, 12, 8, 5], "a 30%, b 25%, c 20%, d 12%, e 8%, f 5%"),
        ([30, 25, 20, 10, 6, 4, 3, 2], "a 30%, b 25%, c 20%, d 10%, e 6%, f 4% and 2 more"),
    ],
)
def test_the_most_important_columns_are_printed_as_percentages(cli, write, sizes, expected):
    """Each rule tests one column and covers only positives, so its importance is its share of them."""
    names = list("abcdefgh"[: len(sizes)])
    signs = np.repeat([*names, "none"], [*sizes, 1200])
    rows = pd.DataFrame({name: np.where(signs == name, "on", "off") for name in names})
    rows.assign(y=np.where(signs == "none", "no", "yes")).to_csv("rows.csv", index=False)
    rules = write("".join(f"IF {name} = on THEN y = yes\n" for name in names) + "OTHERWISE y = no\n", "rules.txt")
    assert f"Columns {expected}" in lines_of(cli("train", "rows.csv", "--from-rules", rules).out)


def test_written_rules_are_recounted_and_not_estimated(cli, write):
    rules = write("IF kind = A THEN y = yes\nOTHERWISE y = no\n", "rules.txt")
    command = ["train", write(WORKED_EXAMPLE), "--from-rules", rules]
    figures = json.loads(cli(*command, "--json").out)
    assert (figures["estimate"], figures["candidates"]) == (None, [])
    report = cli(*command, "--verbose").out
    assert table_in(report, "Actual \\ predicted yes no") == [["yes", "6", "4"], ["no", "2", "28"]]
    assert any(re.fullmatch("Recounted .*, 40 rows", line) for line in lines_of(report))
    assert {*figures["recount"]["notes"], "Grow 2 leaves on 40 rows", "Prune by hand, to 2"} <= set(lines_of(report))
    assert "PR AUC" not in report


def test_too_few_rows_get_no_estimate(cli, write):
    report = cli("train", write("x,y\na,yes\nb,no\nb,no\n"), "-a", "id3").out
    assert "On unseen rows too few rows to tell" in lines_of(report)


def test_the_table_of_candidates_matches_the_json(cli, monkeypatch):
    mixed_frame(rows=200).to_csv("rows.csv", index=False)
    command = ["train", "rows.csv", "-a", "auc45-paper"]
    figures = json.loads(cli(*command, "--json").out)
    expected = [
        [str(entry["leaves"]), f"{entry['grow']:.3f}", f"{entry['valid']:.3f}", f"{entry['merit']:.4f}"]
        + ["<- chosen"] * entry["chosen"]
        for entry in figures["candidates"]
    ]
    use_terminal(monkeypatch, 200)
    report = cli(*command, "--verbose").out
    assert table_in(report, "Leaves Grow AUC Validation AUC Score") == expected
    assert [int(row[0]) for row in expected if len(row) == 5] == [figures["leaves"]]
    for row in expected:
        assert bold_in(report, " ".join(row)) == (row if len(row) == 5 else [])


def test_the_splits_show_the_information_gain_of_each_column(cli, write, monkeypatch):
    def gain(*branches):
        counts = np.array(branches)
        remainder = np.average(stats.entropy(counts, base=2, axis=1), weights=counts.sum(axis=1))
        return f"{stats.entropy(counts.sum(axis=0), base=2) - remainder:.4f}"

    use_terminal(monkeypatch, 200)
    report = cli("train", write(WORKED_EXAMPLE), "-a", "id3", "--show-splits", 3).out
    lines = lines_of(report)
    root = lines.index("Splits at the root no/yes = 30/10")
    assert lines[root + 3 : root + 7] == [
        f"* kind = A 2/6 {gain([2, 6], [28, 4])}",
        "kind = B 28/4",
        f"size = big 29/8 {gain([29, 8], [1, 2])}",
        "size = small 1/2",
    ]
    assert bold_in(report, "* kind = A") == ["*", "kind = A", "2/6", gain([2, 6], [28, 4])]
    assert bold_in(report, "size = big 29/8") == []
    leaf = lines.index("Splits at kind = A no/yes = 2/6")
    assert lines[leaf + 1 : leaf + 3] == ["No valid test: kind, size.", "No test is good enough, so this is a leaf."]
    inner = lines.index("Splits at kind = B no/yes = 28/4")
    assert lines[inner + 3 : inner + 6] == [
        f"* size = big 27/2 {gain([27, 2], [1, 2])}",
        "size = small 1/2",
        "No valid test: kind.",
    ]


@pytest.mark.parametrize(("n_kinds", "ending"), [(12, []), (15, [["... and 3 more"]])])
def test_a_split_shows_twelve_branches_and_counts_the_rest(cli, n_kinds, ending):
    kinds = [f"k{letter}" for letter in "abcdefghijklmno"[:n_kinds]]
    rows = pd.DataFrame({"kind": kinds * 10, "y": (["yes"] * 2 + ["no"] * (n_kinds - 2)) * 10})
    rows.to_csv("rows.csv", index=False)
    table = table_in(
        cli("train", "rows.csv", "-a", "id3", "--show-splits", 1).out, "Best test Classes Information gain"
    )
    assert table[1:] == [["kind = kb", "0/10"], *([f"kind = {kind}", "10/0"] for kind in kinds[2:12]), *ending]


def test_fractions_of_rows_are_shown_to_two_decimals(cli, write):
    """C4.5 sends a third of the row that lacks `kind` to A, and two thirds to B."""
    data = write("kind,size,y\n" + "A,big,yes\n" * 10 + "B,big,no\n" * 16 + "B,small,yes\n" * 4 + ",big,no\n")
    assert "Splits at kind = B no/yes = 16.67/4" in lines_of(cli("train", data, "-a", "c45", "--show-splits").out)


def test_a_smoothed_threshold_is_the_one_that_the_tree_uses(cli):
    mixed_frame(rows=300, missing_share=0)[["x", "y"]].to_csv("rows.csv", index=False)
    report = cli("train", "rows.csv", "--max-depth", 1, "--show-splits", 1).out
    threshold = re.search(r"├─ (x <= [\d.]+):", report)[1]
    assert f"The winner's threshold then moves to the middle of those that are nearly best: {threshold}." in report
