"""Under `--time`, every figure of every period is right in the JSON, the terminal and the HTML report."""

import json
import re
from pathlib import Path

import pytest

# Each year has these counts of true positives, false negatives, false positives and true negatives for the rule
# "x is high". No two counts of a tested year are equal, so a sum of the wrong pair shows.
COUNTS = {
    2001: (250, 20, 30, 900),
    2002: (30, 10, 20, 140),
    2003: (36, 4, 12, 148),
    2004: (20, 12, 5, 163),
    2005: (45, 5, 15, 135),
    2006: (28, 7, 2, 163),
    2007: (40, 24, 10, 126),
}
CELLS = ["high,yes", "low,yes", "high,no", "low,no"]
TABLE = "year,x,y\n" + "".join(
    f"{year},{cells}\n" * count
    for year, counts in reversed(COUNTS.items())
    for cells, count in zip(CELLS, counts, strict=True)
)
COMMANDS = {"train": ["train"], "evaluate": ["evaluate", "--cv", 3]}


def expected_figures(first_year, last_year):
    """Return the figures of a span of years, worked out from the counts."""
    spanned = [COUNTS[year] for year in range(int(first_year), int(last_year) + 1)]
    tp, fn, fp, tn = map(sum, zip(*spanned, strict=True))
    tpr = tp / (tp + fn)
    fpr = fp / (fp + tn)
    auc = (1 + tpr - fpr) / 2
    counts = {"rows": tp + fn + fp + tn, "tp": tp, "fn": fn, "fp": fp, "tn": tn}
    # The tree has two scores, so its ROC curve has one corner, and its ROC AUC equals its AUC.
    return counts | {"tpr": tpr, "fpr": fpr, "auc": auc, "roc_auc": auc, "precision": tp / (tp + fp)}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_period_has_the_figures_of_its_own_rows(cli, write, command):
    arguments = [*COMMANDS[command], write(TABLE), "-a", "id3", "--time", "year"]
    figures = json.loads(cli(*arguments, "--json").out)
    periods = figures.get("estimate", figures)["periods"]
    tested_years = [year for period in periods for year in range(int(period["from"]), int(period["to"]) + 1)]
    assert len(periods) >= 3
    assert tested_years == list(range(tested_years[0], max(COUNTS) + 1))

    terminal = cli(*arguments, "--report", "report.html").out
    page = re.sub("<[^>]*>", " ", Path("report.html").read_text())
    for period in periods:
        expected = expected_figures(period["from"], period["to"])
        assert {name: period[name] for name in expected} == pytest.approx(expected)
        cells = [period["from"], period["to"], str(expected["rows"]), str(expected["tp"] + expected["fn"])]
        cells += [f"{expected[name]:.3f}" for name in ("tpr", "fpr", "auc", "precision")]
        for text in (terminal, page):
            words = " ".join(text.split())
            assert "From To Rows Positives TPR FPR AUC Precision" in words
            assert " ".join(cells) in words
