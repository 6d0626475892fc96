"""These tests check each figure that a comparison prints against values that are worked out on paper."""

import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from auc45cli.experiment.study.summary import Pair, summarise
from auc45cli.render.html.pages import comparison_page
from auc45cli.render.page import Page
from auc45cli.render.study.comparison import comparison_tables, comparison_text, sets_table
from auc45cli.render.study.ranks import Label, Stroke, rank_diagram

FACTS = {"rows": 1200, "target": "y", "positive": "yes", "ignored": ["id", "name"], "folds": 2, "given_folds": False}


def per_fold_table(scores, metric="auc"):
    """Return a table such as `compare` returns, from each set's algorithms and each algorithm's scores by fold."""
    rows = []
    for set_number, (set_name, by_algorithm) in enumerate(scores.items(), 1):
        for algorithm, fold_scores in by_algorithm.items():
            for fold, score in enumerate(fold_scores, 1):
                key = {"set": set_name, "algorithm": algorithm, "repeat": 1, "fold": fold}
                sizes = {"train_rows": 80, "test_rows": 20, "leaves": set_number + fold, "seconds": set_number / 50}
                rows.append(key | sizes | {metric: score})
    table = pd.DataFrame(rows)
    table.attrs["sets"] = {set_name: dict(FACTS) for set_name in scores}
    return table


def summary_of(scores, metric="auc"):
    return summarise(per_fold_table(scores, metric), metric)


# This study has eight sets. "cheap" costs less than "middle" by 1, 2, -3, 4, 5, 6, 7 and 8, and "dear" always costs
# most. The two folds lie 1 below and 1 above the mean, so every standard deviation is the square root of 2.
#
# For cheap against middle, the only loss has rank 3. Five of the 256 ways to sign the ranks give a sum of at most 3,
# so p = 2 * 5 / 256. The other two pairs are won on every set, so p = 2 / 256. Holm's correction triples the smallest
# p, raises the second to match, and leaves the largest as it is.
#
# The mean ranks are 9/8, 15/8 and 3, so chi-squared = 8 * (81/64 + 225/64 + 9 - 12) = 14.25,
# and F = 7 * 14.25 / (16 - 14.25) = 57. Its p-value is below the exact minimum, which is 6 ** -7.
COSTS = per_fold_table(
    {
        f"set{index}": {
            "cheap": [9 + index, 11 + index],
            "middle": [9 + index + difference, 11 + index + difference],
            "dear": [39 + 4 * index, 41 + 4 * index],
        }
        for index, difference in enumerate([1, 2, -3, 4, 5, 6, 7, 8])
    },
    "cost",
)
COST_SUMMARY = summarise(COSTS, "cost")


def printed_rows(format):
    """Return the lines of the study of costs in one format, without markup and with single spaces between cells."""
    if format == "html":
        rows = re.findall(r"<tr.*?</tr>", comparison_page(COST_SUMMARY, []), re.DOTALL)
        lines = [re.sub(r"<.*?>", " ", row) for row in rows]
    else:
        text = comparison_text(COST_SUMMARY, COSTS, [], format, Page())
        text = text.replace(r"\hspace{0pt}", "").replace(r"$\pm$", "±").replace(r"\%", "%")
        lines = re.sub(r"\\fit\w+\{[\d.]+\}|\\textbf|[|*&{}\\]", " ", text).split("\n")
    return [" ".join(line.split()) for line in lines]


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "html"])
def test_each_format_prints_the_means_ranks_and_corrected_p_values(format):
    expected = [
        "Set cheap middle dear",
        "set0 10.000 ± 1.414 11.000 ± 1.414 40.000 ± 1.414",
        "set2 12.000 ± 1.414 9.000 ± 1.414 48.000 ± 1.414",
        "Mean 13.500 17.250 54.000",
        "Mean rank 1.12 1.88 3.00",
        "set0 2.5 / 0.02 2.5 / 0.02 2.5 / 0.02",
        "Mean 6.0 / 0.09 6.0 / 0.09 6.0 / 0.09",
        "Pair W-T-L Signed ranks p Holm p Better at 5%",
        "cheap vs middle 7-0-1 30.00 0.039 0.039 cheap",
        "cheap vs dear 8-0-0 36.00 0.0078 0.023 cheap",
        "middle vs dear 8-0-0 36.00 0.0078 0.023 middle",
    ]
    printed = printed_rows(format)
    assert [line for line in expected if line not in printed] == []


def test_the_cheapest_algorithm_on_each_set_is_bold():
    scores, sizes, pairs = (table for _, _, table in comparison_tables(COST_SUMMARY))
    assert scores.bold == {(row, 2 if row == 2 else 1) for row in range(8)}
    assert sizes.bold == pairs.bold == set()
    assert (tuple(scores.text_columns), tuple(pairs.text_columns)) == ((0,), (0, 5))
    markdown = comparison_text(COST_SUMMARY, COSTS, [], "markdown", Page())
    assert "| --- | ---: | ---: | ---: |\n| set0 | **10.000 ± 1.414** | 11.000 ± 1.414 |" in markdown


def test_the_titles_and_remarks_describe_the_study():
    assert [(title, caption) for title, caption, _ in comparison_tables(COST_SUMMARY)] == [
        ("Cost", "mean and standard deviation over 2-fold cross-validation"),
        ("Size and time", "leaves / seconds, for one fold"),
        (
            "Pairs",
            "8 sets; Friedman's test, as Iman and Davenport's F = 57.00, p = 3.6e-06; "
            "exact Wilcoxon signed-rank tests, with Holm's correction",
        ),
    ]


def test_json_holds_the_same_figures():
    record = json.loads(comparison_text(COST_SUMMARY, COSTS, ["an error"], "json", Page()))
    assert record.pop("friedman") == pytest.approx({"statistic": 57, "p": 6**-7})
    assert record.pop("critical_difference") == pytest.approx(2.343 * 0.5, abs=0.001)  # 2.343 is Nemenyi's q for three.
    assert record.pop("results")[0] == pytest.approx(
        {"set": "set0", "algorithm": "cheap", "metric": "cost"}
        | {"mean": 10, "deviation": 2**0.5, "leaves": 2.5, "seconds": 0.02, "best": True}
    )
    keys = ["one", "other", "wins", "ties", "losses", "statistic", "p", "p_holm", "better"]
    pairs = [
        ["cheap", "middle", 7, 0, 1, 30, 10 / 256, 10 / 256, "cheap"],
        ["cheap", "dear", 8, 0, 0, 36, 2 / 256, 6 / 256, "cheap"],
        ["middle", "dear", 8, 0, 0, 36, 2 / 256, 6 / 256, "middle"],
    ]
    assert record == {
        "metric": "cost",
        "algorithms": ["cheap", "middle", "dear"],
        "repeats": 1,
        "sets": {f"set{index}": FACTS for index in range(8)},
        "mean_ranks": {"cheap": 9 / 8, "middle": 15 / 8, "dear": 3},
        "test": "friedman",
        "too_few_sets": False,
        "pairs": [dict(zip(keys, pair, strict=True)) for pair in pairs],
        "folds": COSTS.to_dict("records"),
        "errors": ["an error"],
    }


def test_csv_holds_the_same_figures():
    results = pd.read_csv(io.StringIO(comparison_text(COST_SUMMARY, COSTS, [], "csv", Page())))
    assert list(results) == ["set", "algorithm", "metric", "mean", "deviation", "leaves", "seconds", "best"]
    assert results.iloc[7].tolist() == pytest.approx(["set2", "middle", "cost", 9, 2**0.5, 4.5, 0.06, True])
    folds = pd.read_csv(io.StringIO(comparison_text(COST_SUMMARY, COSTS, [], "folds", Page())))
    pd.testing.assert_frame_equal(folds, COSTS)


def test_a_narrow_ascii_terminal_splits_the_algorithms_but_not_the_pairs():
    def header_lines(width):
        text = comparison_text(COST_SUMMARY, COSTS, [], "table", Page(width, unicode=False))
        assert "10.000 +- 1.414" in text
        return [line.split() for line in text.split("\n") if line.startswith(("Set ", "Pair "))]

    assert header_lines(64)[1:3] == [["Set", "cheap", "middle", "dear"]] * 2
    sets, *scores_and_sizes, pairs = header_lines(63)
    assert scores_and_sizes == [["Set", "cheap", "middle"], ["Set", "dear"]] * 2
    assert (sets[:2], pairs[:2]) == (["Set", "Rows"], ["Pair", "W-T-L"])


def test_the_table_of_sets_says_how_each_was_read():
    table = sets_table(replace(COST_SUMMARY, sets={"a": FACTS, "b": FACTS | {"positive": None, "ignored": []}}))
    assert table.titles == ["Set", "Rows", "Target", "Positive", "Ignored"]
    assert table.rows == [["a", "1,200", "y", "yes", "id, name"], ["b", "1,200", "y", "(many classes)", ""]]
    assert tuple(table.text_columns) == (0, 2, 3, 4)


@pytest.mark.parametrize(
    ("second_set", "repeats", "description"),
    [
        ({"folds": 5}, 1, "2- to 5-fold cross-validation"),
        ({"given_folds": True}, 2, "2-fold cross-validation, 1 of the sets on their own folds, 2 repeats"),
    ],
)
def test_the_remark_describes_the_cross_validation(second_set, repeats, description):
    folds = per_fold_table({"first": {"a": [1, 2]}, "second": {"a": [1, 2]}})
    folds.attrs["sets"]["second"] |= second_set
    folds.loc[0, "repeat"] = repeats
    assert comparison_tables(summarise(folds, "auc"))[0][1] == f"mean and standard deviation over {description}"


@pytest.mark.parametrize("metric", ["cost", "fpr", "error_rate", "fn", "fp"])
def test_on_one_set_the_lower_cost_or_error_wins_the_corrected_t_test(metric):
    """The differences 10, 12 and 14 have a mean of 12 and a variance of 4. The fourth fold has no difference."""
    folds = per_fold_table({"only": {"high": [11, 14, 17, 14], "low": [1, 2, 3, np.nan]}}, metric)
    summary = summarise(folds, metric)
    t = -12 / (4 * (1 / 3 + 20 / 80)) ** 0.5
    p = pytest.approx(2 * stats.t.cdf(t, 2))
    assert summary.pairs == [Pair("high", "low", 0, 0, 3, pytest.approx(t), p, p, "low")]
    assert summary.mean_ranks == {"high": 2, "low": 1}
    (_, _, scores), _, (_, caption, pairs) = comparison_tables(summary)
    assert scores.rows == [["only", "14.000 ± 2.449", "2.000 ± 1.000"]]
    assert caption == "wins by fold; corrected resampled t-test, with Holm's correction"
    assert (pairs.titles[2], pairs.rows) == ("t", [["high vs low", "0-0-3", "-7.86", "0.016", "0.016", "low"]])
    record = json.loads(comparison_text(summary, folds, [], "json", Page()))
    assert (record["test"], record["friedman"], record["too_few_sets"]) == ("corrected resampled t-test", None, False)


def test_a_pair_that_is_significant_only_before_holms_correction_has_no_winner():
    """The first pair has the smallest p of the six, 0.016, which Holm's correction multiplies by six."""
    summary = summary_of({"only": {"a": [1, 2, 3], "b": [11, 14, 17], "c": [0, 30, 3], "d": [30, 0, 3]}})
    assert comparison_tables(summary)[2][2].rows[0] == ["a vs b", "0-0-3", "-7.86", "0.016", "0.095", "neither"]


def test_no_pair_has_a_winner_unless_friedmans_test_finds_a_difference():
    """The first algorithm always beats the second, but the third is best on half of the sets and worst on the rest."""
    scores = {f"set{index}": {"a": [0.6], "b": [0.5], "c": [index % 2]} for index in range(8)}
    summary = summary_of(scores)
    assert summary.pairs[0].p_holm < 0.05 < summary.friedman.p
    assert summary.pairs[0].better is None


def test_scores_that_differ_only_by_rounding_are_tied():
    summary = summary_of({name: {"a": [0.1 + 0.2], "b": [0.3], "c": [0.3 - 1e-9]} for name in ("first", "second")})
    assert summary.mean_ranks == {"a": 1.5, "b": 1.5, "c": 3}
    assert [result.best for result in summary.results["first"].values()] == [True, True, False]
    assert [(pair.wins, pair.ties, pair.losses) for pair in summary.pairs] == [(0, 2, 0), (2, 0, 0), (2, 0, 0)]


def test_a_set_with_a_missing_result_is_shown_but_not_averaged():
    complete = {"a": [0.5, 0.7], "b": [0.9, 0.9]}
    scores = {
        "z": complete,
        "undefined": {"a": [np.nan] * 2, "b": [0.1] * 2},
        "failed": {"b": [0.2] * 2},
        "y": complete,
    }
    scores_table, sizes, _ = (table for _, _, table in comparison_tables(summary_of(scores)))
    assert scores_table.rows[1:3] == [["undefined", "- ± -", "0.100 ± 0.000"], ["failed", "-", "0.200 ± 0.000"]]
    assert scores_table.rows[4] == ["Mean", "0.600", "0.900"]
    assert sizes.rows[4] == ["Mean", "4.0 / 0.05", "4.0 / 0.05"]


@pytest.mark.parametrize(
    ("scores", "n_pairs"),
    [
        ({"only": {"a": [1, 2]}}, 0),
        ({"only": {"a": [1], "b": [2]}}, 0),
        ({"only": {"a": [1, 2], "b": [np.nan, np.nan]}}, 0),
        ({"only": {"a": [1, 2], "b": [2, 4]}}, 1),
    ],
    ids=["one algorithm", "one fold", "no ranked set", "two folds"],
)
def test_a_test_needs_two_algorithms_and_two_folds(scores, n_pairs):
    folds = per_fold_table(scores)
    summary = summarise(folds, "auc")
    assert (len(summary.pairs), len(comparison_tables(summary))) == (n_pairs, 2 + n_pairs)
    record = json.loads(comparison_text(summary, folds, [], "json", Page()))
    assert (record["test"] is None) == (n_pairs == 0)


def diagram_of(mean_ranks, differing_pairs, **settings):
    pairs = [Pair(better, worse, 0, 0, 0, 1, 0, 0, better) for better, worse in differing_pairs]
    return rank_diagram(replace(COST_SUMMARY, mean_ranks=mean_ranks, pairs=pairs), **settings)


def test_the_diagram_places_every_line_and_label():
    diagram = diagram_of({"c": 2.75, "a": 1.25, "b": 2}, ["ac"])

    def rounded(item):
        return replace(item, **{name: round(value, 6) for name, value in vars(item).items() if type(value) is float})

    axis = [Stroke(0, 1, 1.5, 1.5), *(Stroke(x, x, 1.2, 1.5) for x in (0, 0.5, 1))]
    bars = [Stroke(0.115, 0.51, 2.1, 2.1, is_bar=True), Stroke(0.49, 0.885, 2.7, 2.7, is_bar=True)]
    line_to_a = [Stroke(0.125, 0.125, 1.5, 3.9), Stroke(-0.03, 0.125, 3.9, 3.9)]
    line_to_b = [Stroke(0.5, 0.5, 1.5, 5.1), Stroke(-0.03, 0.5, 5.1, 5.1)]
    line_to_c = [Stroke(0.875, 0.875, 1.5, 3.9), Stroke(0.875, 1.03, 3.9, 3.9)]
    assert list(map(rounded, diagram.strokes)) == axis + bars + line_to_a + line_to_b + line_to_c
    assert list(map(rounded, diagram.labels)) == [
        Label(0, 0.6, "1", "center"),
        Label(0.5, 0.6, "2", "center"),
        Label(1, 0.6, "3", "center"),
        Label(-0.04, 3.9, "a (1.25)", "right"),
        Label(-0.04, 5.1, "b (2.00)", "right"),
        Label(1.04, 3.9, "c (2.75)", "left"),
    ]
    assert diagram.height == pytest.approx(5.8)
    assert diagram_of({"a": 1, "b": 2}, ["ab"], lines_per_label=2).height == pytest.approx(1.5 + 2.4 + 1.4)


@pytest.mark.parametrize(
    ("differing_pairs", "joined_ranks"),
    [
        ([], [(1, 4)]),
        (["ad"], [(1, 3), (2, 4)]),
        (["bc"], [(1, 2), (3, 4)]),
        (["ab"], [(2, 4)]),
        (["cd"], [(1, 3)]),
        (["ac", "bd"], [(1, 2), (2, 3), (3, 4)]),
        (["ab", "bc", "cd"], []),
    ],
)
def test_bars_join_the_longest_runs_with_no_significant_difference(differing_pairs, joined_ranks):
    diagram = diagram_of({"a": 1, "b": 2, "c": 3, "d": 4}, differing_pairs)
    bars = [stroke for stroke in diagram.strokes if stroke.is_bar]
    assert [(round(1 + 3 * bar.left), round(1 + 3 * bar.right)) for bar in bars] == joined_ranks
