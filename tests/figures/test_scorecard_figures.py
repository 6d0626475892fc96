"""Every output of a scorecard shows the figures that pandas gets by adding up the points."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from printed import bold_in, diagram_of, html_tables, html_text, lines_of, rounded, svg_columns, table_in, use_terminal
from tables import mixed_frame

import auc45cli

# Each line has its wording, its points, its column and its test. No set of these lines adds up to 2 or to 6.
LINES = [
    ("x > 0.5", 4, "x", lambda rows: rows.x > 0.5),
    ("colour in {green, red}", 3, "colour", lambda rows: rows.colour.isin(["green", "red"])),
    ("x <= -1.5 or missing", 1, "x", lambda rows: ~(rows.x > -1.5)),
]
THRESHOLD = 4
ROWS = mixed_frame(rows=3000)
NEW_ROWS = mixed_frame(1, rows=400).assign(x=lambda rows: rows.x + 1.5)
LINE_TITLES = "# If Points Rows Rate Lift"
TOTAL_TITLES = "Total Then Rows Positives Rate Score"
MISSING_NOTE = "A missing value gets a line's points only if the line says so."


def scorecard_text(lines, threshold):
    text = "".join(f"IF {wording} THEN +{points} points\n" for wording, points, *_ in lines)
    return f"{text}FLAG y = yes AT {threshold} POINTS OR MORE\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Return a folder with the rows, the written scorecard and its model file."""
    folder = tmp_path_factory.mktemp("scorecard")
    ROWS.to_csv(folder / "rows.csv", index=False)
    NEW_ROWS.to_csv(folder / "new.csv", index=False)
    (folder / "card.txt").write_text(scorecard_text(LINES, THRESHOLD))
    auc45cli.train(ROWS, from_rules=folder / "card.txt").save(folder / "model.json")
    return folder


@pytest.fixture
def model(folder):
    return auc45cli.load(folder / "model.json")


def totals_of(rows):
    return sum(points * holds(rows) for _, points, _, holds in LINES)


def line_figures(rows):
    """Return the number, wording, points, rows, rate and lift of each line."""
    is_positive = rows.y == "yes"
    figures = []
    for number, (wording, points, _, holds) in enumerate(LINES, 1):
        rate = is_positive[holds(rows)].mean()
        figures.append((number, wording, points, holds(rows).sum(), rate, rate / is_positive.mean()))
    return figures


def line_cells(rows):
    return [
        [str(number), wording, f"+{points}", f"{n_rows:,}", rounded(rate, 2), rounded(lift, 1)]
        for number, wording, points, n_rows, rate, lift in line_figures(rows)
    ]


def total_cells(model, rows, totals):
    is_positive = rows.y == "yes"
    cells = []
    for total in totals:
        reached = is_positive[totals_of(rows) == total]
        counts = [f"{len(reached):,}", f"{reached.sum():,}"]
        rates = [rounded(reached.mean(), 2), rounded(model.totals[total]["score"], 2)]
        cells.append([str(total), "yes" if total >= THRESHOLD else "no", *counts, *rates])
    return cells


REACHED_TOTALS = [0, 1, 3, 4, 7]
POSSIBLE_TOTALS = [0, 1, 3, 4, 5, 7, 8]


def banded_cells(model, rows):
    """Return the table of totals, in which a total that no row reached joins the band below it."""
    cells = total_cells(model, rows, REACHED_TOTALS)
    for row in cells[-2:]:
        total = int(row[0])
        row[0] = f"{total}-{total + 1}"
        higher_score = rounded(model.totals[total + 1]["score"], 2)
        row[-1] += "" if higher_score == row[-1] else f"-{higher_score}"
    return cells


def test_each_report_shows_the_lines_the_threshold_and_the_totals(cli, folder, model):
    size = "Scorecard 3 lines; add the points of each that holds"
    train = ["train", folder / "rows.csv", "--from-rules", folder / "card.txt"]
    banded = banded_cells(model, ROWS)
    unbanded = total_cells(model, ROWS, POSSIBLE_TOTALS)
    for report, totals, headings in [
        (cli(*train).out, banded, [size, "Totals on the training rows; --full shows each"]),
        (cli(*train, "--full").out, unbanded, [size, "Totals counted on the training rows"]),
        (str(model), banded, [size, "Totals on the training rows"]),
        (cli("rules", "-m", folder / "model.json").out, banded, [f"{size}; counted on the training rows"]),
    ]:
        assert table_in(report, LINE_TITLES) == line_cells(ROWS)
        assert table_in(report, TOTAL_TITLES) == totals
        assert {*headings, "Flag as yes at 4 points or more.", MISSING_NOTE} <= set(lines_of(report))


def test_a_terminal_shows_the_points_and_the_threshold_in_bold(cli, folder, monkeypatch):
    use_terminal(monkeypatch)
    train = ["train", folder / "rows.csv", "--from-rules", folder / "card.txt"]
    for report in (cli(*train).out, cli("rules", "-m", folder / "model.json").out):
        assert [bold_in(report, f"{number} {line[0]}") for number, line in enumerate(LINES, 1)] == [
            ["+4"],
            ["+3"],
            ["+1"],
        ]
        assert bold_in(report, "Flag as") == ["Flag as yes at 4 points or more."]


def test_markdown_has_the_same_tables_with_figures_aligned_right(cli, folder, model):
    lines, sentence, totals, note = cli("rules", "-m", folder / "model.json", "--format", "markdown").out.split("\n\n")

    def cells(table):
        return [line.replace("**", "").replace("\\", "")[2:-2].split(" | ") for line in table.splitlines()]

    assert cells(lines) == [LINE_TITLES.split(), ["---:", "---", *["---:"] * 4], *line_cells(ROWS)]
    assert cells(totals) == [TOTAL_TITLES.split(), ["---", "---", *["---:"] * 4], *banded_cells(model, ROWS)]
    assert (sentence, note) == ("Flag as yes at 4 points or more.", MISSING_NOTE + "\n")


def test_the_text_format_has_the_figures_as_remarks(cli, folder, model):
    expected = [
        f"{number}. IF {wording} THEN +{points} point{'s' * (points > 1)}  "
        f"[{n_rows:,} rows, precision {rounded(rate)}, lift {rounded(lift, 1)}]"
        for number, wording, points, n_rows, rate, lift in line_figures(ROWS)
    ]
    expected.append("FLAG y = yes AT 4 POINTS OR MORE")
    for band, _, n_rows, _, rate, score in banded_cells(model, ROWS):
        expected.append(f"# Total {band}: {n_rows} rows, rate {rate}, score {score}")
    assert cli("rules", "-m", folder / "model.json", "--format", "text").out.splitlines() == expected


def test_a_threshold_of_one_point_is_singular(cli, folder, write):
    cli("train", folder / "new.csv", "--from-rules", write(scorecard_text(LINES, 1), "card.txt"), "-m", "m.json")
    assert "FLAG y = yes AT 1 POINT OR MORE" in lines_of(cli("rules", "-m", "m.json", "--format", "text").out)


@pytest.mark.parametrize("is_recounted", [False, True])
def test_json_has_the_unrounded_figures_of_the_counted_rows(cli, folder, is_recounted):
    rows = NEW_ROWS if is_recounted else ROWS
    data = [folder / "new.csv"] if is_recounted else []
    document = json.loads(cli("rules", *data, "-m", folder / "model.json", "--format", "json").out)
    facts = {"target": "y", "positive": "yes", "ordered": False, "default": None, "threshold": THRESHOLD}
    assert {key: document[key] for key in facts} == facts
    assert ("new.csv" if is_recounted else "the training rows") in document["counted_on"]
    for rule, (number, _, points, n_rows, rate, lift) in zip(document["rules"], line_figures(rows), strict=True):
        expected = {"id": number, "class": "yes", "points": points, "rows": n_rows, "precision": rate, "lift": lift}
        assert {key: rule[key] for key in expected} == pytest.approx(expected)
    assert len(document["totals"]) == 9
    for total, entry in enumerate(document["totals"]):
        reached = rows.y[totals_of(rows) == total] == "yes"
        assert entry == {
            "points": total,
            "class": "yes" if total >= THRESHOLD else "no",
            "score": entry["score"],
            "rows": len(reached),
            "positives": reached.sum(),
            "rate": pytest.approx(reached.mean()) if len(reached) else None,
        }


@pytest.mark.parametrize("flags", [[], ["--full"]])
def test_the_html_report_has_a_worksheet_and_the_same_tables(cli, folder, model, flags):
    cli("train", folder / "rows.csv", "--from-rules", folder / "card.txt", "--report", "r.html", *flags)
    tables = html_tables("r.html")
    worksheet = [[wording, f"+{points}", ""] for wording, points, *_ in LINES]
    totals = total_cells(model, ROWS, POSSIBLE_TOTALS) if flags else banded_cells(model, ROWS)
    assert [["If", "Points", "This case"], *worksheet, ["Total", "", ""]] in tables
    assert [TOTAL_TITLES.split(), *totals] in tables
    assert [LINE_TITLES.split(), *line_cells(ROWS)] in tables
    text = html_text(Path("r.html").read_text("utf-8"))
    assert Path("r.html").read_text("utf-8").count('<section class="form">') == 1
    instruction = "Write in the points of each line that holds, and add them up. Flag as yes at 4 points or more."
    assert f" Scorecard: y {instruction} " in text
    assert f" {MISSING_NOTE} " in text
    assert " Lines Counted on the training rows. The rate is the share that are positive. " in text


def test_the_diagram_counts_the_flagged_rows(model):
    flagged = ROWS.y[totals_of(ROWS) >= THRESHOLD] == "yes"
    texts, parents = diagram_of(model)
    assert texts == [
        "add the points of each line that holds 3,000 rows",
        "x > 0.5 +4 points",
        "colour in {green, red} +3 points",
        "x <= -1.5 or missing +1 point",
        f"4 points or more flag as yes: {flagged.sum():,} of {len(flagged):,} yes",
    ]
    assert parents == [0, 0, 0, 0]
    assert svg_columns(model) == [0, 1, 1, 1, 1]


def test_importance_is_the_points_that_a_column_puts_between_the_classes(model):
    expected = pd.Series({"x": 0.0, "colour": 0.0})
    for _, points, column, holds in LINES:
        rates = holds(ROWS).groupby(ROWS.y).mean()
        expected[column] += points * abs(rates["yes"] - rates["no"])
    assert model.importance() == pytest.approx((expected / expected.sum()).to_dict())
    assert (model.leaves, model.depth, model.threshold) == (3, 1, THRESHOLD)


def test_each_row_gets_its_points_its_score_and_its_reasons(model):
    predicted = model.predict(ROWS, explain=True)
    assert predicted.points.tolist() == totals_of(ROWS).tolist()
    assert predicted.prediction.tolist() == np.where(totals_of(ROWS) >= THRESHOLD, "yes", "no").tolist()
    assert predicted.score.tolist() == [model.totals[total]["score"] for total in totals_of(ROWS)]
    assert predicted.rule.isna().all()
    parts = [np.where(holds(ROWS), f"{wording} (+{points})", "") for wording, points, _, holds in LINES]
    by_points = np.array(parts)[np.argsort([-points for _, points, *_ in LINES])]
    reasons = ["; ".join(filter(None, row)) or "no column adds risk" for row in by_points.T]
    reasons = [reason.replace(" or missing", "") for reason in reasons]
    reasons = [
        r.replace("x <= -1.5", "x is missing") if np.isnan(x) else r for r, x in zip(reasons, ROWS.x, strict=True)
    ]
    assert predicted.reason.tolist() == reasons


def test_lines_that_overlap_give_one_reason_for_their_column(write):
    card = write(scorecard_text([("n <= 2.5", 2), ("x > 0.5", 1), ("x > 1", 2)], 2), "card.txt")
    model = auc45cli.train(NEW_ROWS, from_rules=card)
    reasons = model.predict(pd.DataFrame({"n": [2, 2, 3], "x": [0.75, 2, 0]}), explain=True).reason
    assert reasons.tolist() == ["n <= 2.5 (+2); 0.5 < x <= 1 (+1)", "x > 1 (+3); n <= 2.5 (+2)", "no column adds risk"]


def test_drift_gives_the_share_of_each_band_and_of_each_line(cli, folder):
    command = ["drift", folder / "new.csv", "-m", folder / "model.json"]
    figures = json.loads(cli(*command, "--json").out)
    report = cli(*command).out

    def shares(holds):
        return {"share_in_training": holds(ROWS).mean(), "share": holds(NEW_ROWS).mean()}

    bands = {"0": (0, 0), "1": (1, 1), "3": (3, 3), "4-5": (4, 5), "7-8": (7, 8)}
    band_shares = [shares(lambda rows, band=band: totals_of(rows).between(*band)) for band in bands.values()]
    assert figures["totals"] == [
        pytest.approx({"from": low, "to": high, **entry})
        for (low, high), entry in zip(bands.values(), band_shares, strict=True)
    ]
    assert table_in(report, "Total Training Now") == [
        [band, *map(rounded, entry.values())] for band, entry in zip(bands, band_shares, strict=True)
    ]
    line_shares = [shares(holds) for *_, holds in LINES]
    assert figures["rules"] == [pytest.approx({"id": index + 1, **entry}) for index, entry in enumerate(line_shares)]
    assert table_in(report, "# If Training Now") == [
        [str(index + 1), LINES[index][0], *map(rounded, line_shares[index].values())] for index in (0, 2, 1)
    ]
    headings = {"Totals each band's share of the rows", "Lines each one's share of the rows, the most moved first"}
    assert headings <= set(lines_of(report))
    before, after = (f"{share:.0%}" for share in band_shares[3].values())
    assert f"the total is 4-5 in {after} of the rows, against {before}" in figures["moved"]


def binary_scorecard(write, n_lines, threshold):
    """Return rows with every total once in each class, and a scorecard whose lines are the totals' binary digits."""
    digits = [f"digit{place}" for place in range(n_lines)]
    rows = pd.DataFrame(product(["off", "on"], repeat=n_lines), columns=digits[::-1])
    lines = [(f"{digit} = on", 2**place) for place, digit in enumerate(digits)]
    return rows, write(scorecard_text(lines, threshold), "card.txt")


@pytest.mark.parametrize("threshold", [1, 10, 35, 49])
def test_many_totals_form_ten_bands_of_equal_class_balanced_size(write, threshold):
    """Each of 50 totals holds 2% of the class-balanced rows, although the higher totals have fewer rows."""
    rows, card = binary_scorecard(write, 6, threshold)
    negatives = rows.loc[np.repeat(range(50), [12] * 25 + [4] * 25)].assign(y="no")
    positives = rows.loc[np.repeat(range(50), [1] * 25 + [3] * 25)].assign(y="yes")
    model = auc45cli.train(pd.concat([negatives, positives], ignore_index=True), from_rules=card)
    table = table_in(str(model), TOTAL_TITLES)
    starts = [int(row[0].split("-")[0]) for row in table]
    n_unflagged = min(max(round(threshold / 5), 1), 9)
    unflagged = np.arange(n_unflagged) * threshold / n_unflagged
    flagged = threshold + np.arange(10 - n_unflagged) * (50 - threshold) / (10 - n_unflagged)
    assert starts == [round(start) for start in [*unflagged, *flagged]]
    for row, start, stop in zip(table, starts, [*starts[1:], 64], strict=True):
        n_positives = positives.index.isin(range(start, stop)).sum()
        n_rows = n_positives + negatives.index.isin(range(start, stop)).sum()
        assert row[1:4] == ["yes" if start >= threshold else "no", str(n_rows), str(n_positives)]


def test_of_many_equal_reasons_the_first_four_are_given(write):
    names = [f"sign{index}" for index in range(11)]
    rows = pd.DataFrame(product(["off", "on"], repeat=11), columns=names)
    card = write(scorecard_text([(f"{name} = on", 1) for name in names], 6), "card.txt")
    model = auc45cli.train(rows.assign(y=np.where((rows == "on").sum(axis=1) > 6, "yes", "no")), from_rules=card)
    expected = ["; ".join(f"{name} = on (+1)" for name in rows.columns[row][:4]) for row in (rows == "on").to_numpy()]
    assert model.predict(rows, explain=True).reason.tolist() == ["no column adds risk", *expected[1:]]
