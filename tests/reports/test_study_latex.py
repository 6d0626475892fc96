"""These tests check that a comparison's LaTeX holds the right figures, and that it fits the page."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from auc45cli.experiment.study.summary import summarise
from auc45cli.render.study.comparison import comparison_tables
from auc45cli.render.study.latex import comparison_latex, escape
from auc45cli.render.study.ranks import rank_diagram

EIGHT = ["auc45", "auc45-paper", "auc45-distilled", "scorecard", "c45", "c45-cost", "c45:no-prune", "gini"]
LONG_NAMES = [
    "RandomForestClassifier",
    "HistGradientBoostingClassifier",
    "KNeighborsClassifier",
    "c45:criterion=gain-ratio:confidence=0.1",
    *(f"auc45:max-leaves={n_leaves}:seed=1" for n_leaves in range(2, 6)),
]


def random_study(algorithms, n_sets, metric="auc", scale=1, set_name="kr-vs-k-zero_one-vs-draw"):
    """Return the results of two folds, and their summary. Each algorithm scores a little lower than the one before."""
    rng = np.random.default_rng(0)
    names = [f"{set_name}_{index}" for index in range(n_sets)]
    rows = [
        (name, algorithm, 1, fold, scale * rng.normal(0.9 - 0.02 * index, 0.03), 120 + index, 12 + index / 10, 80, 20)
        for name in names
        for index, algorithm in enumerate(algorithms)
        for fold in (1, 2)
    ]
    columns = ["set", "algorithm", "repeat", "fold", metric, "leaves", "seconds", "train_rows", "test_rows"]
    folds = pd.DataFrame(rows, columns=columns)
    folds.attrs["sets"] = {name: {"folds": 2, "given_folds": True} for name in names}
    return folds, summarise(folds, metric)


def read_tables(latex):
    """Return each table's caption and rows, with the titles first. Asterisks surround a bold cell."""
    latex = latex.replace(r"\hspace{0pt}", "").replace(r"$\pm$", "±").replace(r"\_", "_").replace(r"\%", "%")
    latex = re.sub(r"\\fit(?:name|title)\{[\d.]+\}\{(.*?)\}", r"\1", latex)
    latex = re.sub(r"\\textbf\{(.*?)\}", r"*\1*", latex)
    tables = []
    for table in re.findall(r"\\begin\{table\}.*?\\end\{table\}", latex, re.DOTALL):
        caption = re.search(r"\\caption\{(.*)\}", table)[1]
        rows = [line.removesuffix(r" \\").split(" & ") for line in table.split("\n") if line.endswith(r" \\")]
        tables.append((caption, rows))
    return tables


def rows_with_bold(table):
    """Return a TextTable's rows in the form that `read_tables` gives."""
    return [
        [f"*{cell}*" if (row, column) in table.bold else cell for column, cell in enumerate(cells)]
        for row, cells in enumerate(table.rows)
    ]


def test_a_small_study_has_the_same_tables_as_the_terminal():
    _, summary = random_study(EIGHT[:4], 3)
    expected = [
        (f"{title}: {caption}.", [table.titles, *rows_with_bold(table)])
        for title, caption, table in comparison_tables(summary)
    ]
    assert read_tables(comparison_latex(summary)) == expected


def test_eight_algorithms_get_a_table_for_each_figure():
    folds, summary = random_study(EIGHT, 3)
    means, deviations, leaves, seconds = read_tables(comparison_latex(summary))[:4]
    first_set = folds[folds.set == folds.set[0]].groupby("algorithm", sort=False).auc
    best = first_set.mean().max()
    design = "over 2-fold cross-validation, on the sets' own folds."

    caption, rows = means
    assert caption == f"AUC: mean {design}"
    assert rows[0] == ["Set", *EIGHT]
    assert rows[1][1:] == [f"*{mean:.3f}*" if mean == best else f"{mean:.3f}" for mean in first_set.mean()]
    assert rows[4] == ["Mean", *(f"{mean:.3f}" for mean in folds.groupby("algorithm", sort=False).auc.mean())]
    assert rows[5] == ["Mean rank", *(f"{summary.mean_ranks[algorithm]:.2f}" for algorithm in EIGHT)]

    caption, rows = deviations
    assert (caption, len(rows)) == (f"AUC: standard deviation {design}", 4)
    assert rows[1][1:] == [f"{deviation:.3f}" for deviation in first_set.std()]

    caption, rows = leaves
    assert caption == "Size and time: leaves, for one fold."
    assert [row[1:] for row in rows[1:]] == [[f"12{index}.0" for index in range(8)]] * 4

    caption, rows = seconds
    assert caption == "Size and time: seconds, for one fold."
    assert [row[1:] for row in rows[1:]] == [[f"12.{index}0" for index in range(8)]] * 4


def test_the_parts_of_a_wide_and_long_table_hold_every_cell_once():
    _, summary = random_study(LONG_NAMES[:7], 45)
    parts = [table for table in read_tables(comparison_latex(summary)) if table[0].startswith("AUC")]
    assert [len(rows[0]) - 1 for _, rows in parts] == [4, 4, 4, 3, 3]
    assert [caption.rpartition(". ")[2] for caption, _ in parts] == [f"Part {number} of 5." for number in range(1, 6)]

    def cells(titles, *rows):
        return [(row[0], title, cell) for row in rows for title, cell in zip(titles[1:], row[1:], strict=True)]

    whole = comparison_tables(summary)[0][2]
    printed = [cell for _, rows in parts for cell in cells(*rows)]
    assert sorted(printed) == sorted(cells(whole.titles, *rows_with_bold(whole)))


@pytest.mark.parametrize(("n_sets", "n_parts"), [(37, 1), (38, 2)])
def test_a_table_holds_forty_lines(n_sets, n_parts):
    _, summary = random_study(["a", "b"], n_sets, set_name="set")
    assert comparison_latex(summary).count(r"\caption{AUC") == n_parts


def test_a_very_long_study_does_not_fill_the_queue_of_floats():
    _, summary = random_study(EIGHT, 100)
    batches = comparison_latex(summary).split(r"\clearpage")
    assert len(batches) > 1
    assert max(batch.count("[htbp]") for batch in batches) <= 18


def test_special_characters_are_escaped():
    assert escape("5% a_b & {$#}") == r"5\% a\_b \& \{\$\#\}"
    assert escape("[*]\\~^") == r"{[}{*}{]}\textbackslash{}\textasciitilde{}\textasciicircum{}"
    assert escape("<|>±") == r"\textless{}\textbar{}\textgreater{}$\pm$"


def test_the_picture_draws_each_algorithm_at_its_mean_rank():
    _, summary = random_study(EIGHT[:3], 12)
    latex = comparison_latex(summary).replace(r"\hspace{0pt}", "")
    point = r"\\put\(([\d.]+),([\d.]+)\)"
    ticks = {int(rank): float(x) for x, _, rank in re.findall(point + r"\{\\makebox\(0,0\)\{(\d)\}", latex)}
    assert ticks[1] < ticks[2] < ticks[3]
    rules = np.array(re.findall(point + r"\{\\rule\{([\d.]+)em\}\{([\d.]+)em\}", latex), dtype=float)
    axis_x, axis_y, axis_length, _ = rules[0]
    assert (axis_x, axis_x + axis_length) == pytest.approx((ticks[1], ticks[3]), abs=0.02)
    assert (rules[:, 3] == 0.25).sum() == sum(stroke.is_bar for stroke in rank_diagram(summary).strokes)
    for algorithm, mean_rank in summary.mean_ranks.items():
        _, label_y = re.search(point + rf".*ragged(?:left|right){algorithm} \({mean_rank:.2f}\)", latex).groups()
        x = ticks[1] + (mean_rank - 1) / 2 * axis_length
        vertical_line = [x, float(label_y), 0.05, axis_y - float(label_y)]
        assert np.isclose(rules, vertical_line, atol=0.02).all(axis=1).any()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("size", ["10pt", "12pt"])
@pytest.mark.parametrize(
    "study",
    [
        {"algorithms": EIGHT[:2], "n_sets": 1, "set_name": "50% [a]*&<b>"},
        {"algorithms": EIGHT, "n_sets": 40},
        {"algorithms": EIGHT, "n_sets": 40, "set_name": "UCI_HAR_DATASET_WISDM"},
        {"algorithms": EIGHT[:4], "n_sets": 100},
        {"algorithms": LONG_NAMES, "n_sets": 12},
        {"algorithms": EIGHT, "n_sets": 12, "metric": "cost", "scale": 1e6},
    ],
    ids=["small", "wide and long", "capitals", "long", "long names", "large costs"],
)
def test_the_latex_fits_the_page(tmp_path, study, size):
    body = comparison_latex(random_study(**study)[1])
    (tmp_path / "a.tex").write_text(rf"\documentclass[{size}]{{article}}\begin{{document}}{body}\end{{document}}")
    log = subprocess.run(["pdflatex", "-interaction=nonstopmode", "a"], cwd=tmp_path, capture_output=True, check=True)
    assert b"Overfull" not in log.stdout
    assert b"too large" not in log.stdout
    assert r"\begin{picture}" in body
