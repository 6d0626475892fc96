"""The LaTeX of a comparison is well formed and keeps within the page, so that no figure is lost or misplaced.

These tests need no TeX. They work out the widths from the LaTeX itself.
"""

import re

import numpy as np
import pandas as pd
import pytest

from auc45cli.experiment.study.summary import summarise
from auc45cli.render.study.latex import comparison_latex

# These commands are in LaTeX's kernel, so a document needs no package for them.
KERNEL_COMMANDS = """begin end centering footnotesize def sbox ifdim wd linewidth parbox raggedright raggedleft hspace
nobreak strut else fi setlength tabcolsep caption hline textbf pm unitlength put rule makebox clearpage"""
STUDIES = {
    "few": (["a", "b", "c"], 1),
    "eight": ([f"tree{index}" for index in range(8)], 1),
    "nine": ([f"tree{index}" for index in range(9)], 1),
    "long names": ([f"HistGradientBoosting{letter}Classifier" for letter in "ABCDE"], 1),
    "long figures": ([f"tree{index}" for index in range(6)], 1e6),
}


def latex_of(algorithms, scale, set_names=("s1", "s2", "s3")):
    rng = np.random.default_rng(0)
    rows = [
        (name, algorithm, 1, fold, scale * rng.uniform(0.5, 0.9), 12, 0.5, 80, 20)
        for name in set_names
        for algorithm in algorithms
        for fold in (1, 2)
    ]
    columns = ["set", "algorithm", "repeat", "fold", "cost", "leaves", "seconds", "train_rows", "test_rows"]
    folds = pd.DataFrame(rows, columns=columns)
    folds.attrs["sets"] = {name: {"folds": 2, "given_folds": False} for name in set_names}
    return comparison_latex(summarise(folds, "cost"))


@pytest.fixture(params=STUDIES)
def latex(request):
    return latex_of(*STUDIES[request.param])


def test_the_latex_is_floats_that_use_only_known_commands(latex):
    assert set(re.findall(r"\\([A-Za-z]+)", latex)) <= {*KERNEL_COMMANDS.split(), "fitname", "fittitle"}
    assert latex.count("{") == latex.count("}")
    floats = r"\\begin\{(table|figure)\}\[htbp\]\n\\centering\\footnotesize\n(?s:.*?)\n\\end\{\1\}\n"
    assert re.sub(floats, "", latex).strip() == ""
    assert re.findall(floats, latex)[-2:] == ["table", "figure"]


def test_each_table_aligns_figures_right_and_fits_the_line(latex):
    tabular = r"\\begin\{tabular\}\{@\{\}([lr]+)@\{\}\}\n\\hline\n(.*) \\\\\n\\hline\n((?:.* \\\\\n)+)\\hline\n"
    tables = re.findall(tabular + r"\\end\{tabular\}", latex)
    paddings = re.findall(r"\\setlength\{\\tabcolsep\}\{([\d.]+)\\linewidth\}", latex)
    assert len(tables) == latex.count(r"\begin{table}")
    for (alignments, titles, body), padding in zip(tables, paddings, strict=True):
        macros, widths = zip(*re.findall(r"\\fit(name|title)\{([\d.]+)\}", titles), strict=True)
        is_pairs = "Pair" in titles
        assert alignments == ("lrrrrl" if is_pairs else "l" + "r" * (len(widths) - 1))
        assert [macro == "name" for macro in macros] == [alignment == "l" for alignment in alignments]
        total_width = sum(map(float, widths)) + 2 * float(padding) * (len(widths) - 1)
        assert 0.95 < total_width < 1.005
        assert float(widths[0]) >= 0.2
        for row in body.splitlines():
            cells = row.removesuffix(r" \\").split(" & ")
            assert len(cells) == len(alignments)
            assert cells[0].startswith(rf"\fitname{{{widths[0]}}}")
            printed = [re.sub(r"\\textbf|[{}]", "", cell.replace(r"$\pm$", "±")) for cell in cells[1:]]
            assert is_pairs or sum(len(cell) + 2 for cell in printed) <= 60


@pytest.mark.parametrize(
    ("study", "n_columns"),
    [("few", [3]), ("eight", [8, 8]), ("nine", [5, 4, 5, 4]), ("long names", [3, 2]), ("long figures", [3, 3, 3, 3])],
)
def test_the_algorithms_are_shared_evenly_among_the_fewest_tables(study, n_columns):
    alignments = re.findall(r"\\caption\{Cost.*\n.*@\{\}l(r+)@", latex_of(*STUDIES[study]))
    assert list(map(len, alignments)) == n_columns


@pytest.mark.parametrize(
    ("name", "n_lines"),
    [("abcdefg hijklm", 1), ("abcdefgh ijklmno", 2), ("abcdefgh_ijklmnop_qrstuvwx", 3), ("a" * 28, 2), ("a" * 45, 4)],
)
def test_a_page_holds_fewer_sets_if_their_names_wrap(name, n_lines):
    """Beside four algorithms, a line of a set's name holds 14 characters. A page has 39 lines below the titles."""
    names = [name[:-2] + first + second for first in "abcde" for second in "abcdefgh"]
    first_table = latex_of(list("abcd"), 1, names).partition(r"\end{table}")[0]
    assert first_table.count(" \\\\\n") - 1 == 39 // n_lines


def test_the_diagram_and_its_labels_stay_inside_the_picture(latex):
    assert "\n\\setlength{\\unitlength}{1em}\n" in latex
    width, height = map(float, re.search(r"\\begin\{picture\}\(([\d.]+),([\d.]+)\)\n", latex).groups())
    assert re.search(r"\n\\end\{picture\}\n\\caption\{Mean ranks, best on the left.* 5\\%.\}", latex)
    point = r"\\put\(([\d.]+),([\d.]+)\)"
    rules = np.array(re.findall(point + r"\{\\rule\{([\d.]+)em\}\{([\d.]+)em\}\}", latex), float)
    assert (rules[:, :2] + rules[:, 2:] <= [width, height]).all()
    assert (rules[:, 2:].min(axis=1) <= 0.25).all()
    axis_x, _, axis_length, _ = rules[0]
    assert axis_x == pytest.approx(width - axis_x - axis_length, abs=0.02)
    assert axis_length > width / 4

    label = r"\{\\makebox\(0,0\)\[([lr])\]\{\\parbox\{([\d.]+)em\}\{\\ragged(left|right)\\hspace\{0pt\}(.*)\}\}\}"
    labels = re.findall(point + label, latex)
    assert len(labels) == len(re.findall(point + r"\{\\makebox\(0,0\)\{\d\}\}", latex)) >= 3
    for x, _, anchor, label_width, ragged, text in labels:
        is_on_left = float(x) < axis_x
        assert (anchor, ragged) == (("r", "left") if is_on_left else ("l", "right"))
        room = float(x) if is_on_left else width - float(x)
        assert 0 <= room - float(label_width) < 1
        # A character takes about half an em. A label that is wider than its box needs room for a second line.
        n_lines = np.ceil(len(text.replace(r"\hspace{0pt}", "")) / 2 / float(label_width))
        heights = [float(other[1]) for other in labels if other[2] == anchor]
        assert np.diff(sorted(heights)).min(initial=np.inf) > n_lines
