"""The tables and the plot of `auc45 evaluate` show what scikit-learn computes from the model's predictions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from printed import bold_in, html_tables, html_text, in_ascii, lines_of, rounded, table_in, use_terminal
from sklearn import metrics
from tables import mixed_frame

import auc45cli
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.render.figures import format_amount

# Each grade has these numbers of positive and negative rows. The model flags grades a to c, which are 200 rows.
GRADES = {"a": (45, 5), "b": (40, 10), "c": (60, 40), "d": (50, 150), "e": (20, 380), "f": (5, 1195)}
ROWS = pd.DataFrame(
    [(grade, label) for grade, (n_yes, n_no) in GRADES.items() for label in ["yes"] * n_yes + ["no"] * n_no],
    columns=["grade", "y"],
)
IS_POSITIVE = ROWS.y == "yes"
HEADLINE_TITLES = "TPR FPR AUC ROC AUC Precision F1 Accuracy"
CLASS_TITLES = "Class Rows TPR FPR AUC ROC AUC Precision F1"


@pytest.fixture
def evaluate(cli, write):
    """Return a function that evaluates the model of the grades."""
    rules = "".join(f"IF grade = {grade} THEN y = {'yes' if grade <= 'c' else 'no'}\n" for grade in "abcde")
    auc45cli.train(ROWS, from_rules=write(rules + "OTHERWISE y = no\n", "rules.txt")).save("m.json")
    ROWS.to_csv("rows.csv", index=False)
    return lambda *flags, **options: cli("evaluate", "rows.csv", "-m", "m.json", *flags, **options)


def operating_point(last_grade):
    """Return the figures of flagging the grades up to this one, if a miss costs 20 and a false alarm 0.5."""
    is_flagged = ROWS.grade <= last_grade
    tn, fp, fn, tp = metrics.confusion_matrix(IS_POSITIVE, is_flagged).ravel()
    rates = {"flagged": is_flagged.mean(), "tpr": tp / (tp + fn), "fpr": fp / (fp + tn), "precision": tp / (tp + fp)}
    return rates | {"cost": 20 * fn + 0.5 * fp}


def operating_cells(*, has_costs):
    cells = []
    for title, grade in zip(["fewer", "fewer", "this model", "more", "more"], "abcde", strict=True):
        *rates, cost = operating_point(grade).values()
        cells.append([title, *map(rounded, rates), *[f"{cost:,.0f}"] * has_costs])
    return cells


def test_operating_points_flag_from_a_quarter_to_four_times_as_many_rows(evaluate):
    costs = ["--cost-miss", 20, "--cost-alarm", 0.5]
    figures = json.loads(evaluate(*costs, "--json").out)
    expected = [pytest.approx(operating_point(grade) | {"chosen": grade == "c"}) for grade in "abcde"]
    assert figures["operating_points"] == expected
    assert [figures[key] for key in ("cost", "cost_of_nothing", "cost_of_everything")] == [1527.5, 4400, 890]

    report = evaluate(*costs, "--report", "r.html").out
    assert table_in(report, "Operating point Flagged TPR FPR Precision Cost") == operating_cells(has_costs=True)
    titles = ["Operating point", "Flagged", "TPR", "FPR", "Precision", "Cost"]
    assert [titles, *operating_cells(has_costs=True)] in html_tables("r.html")
    sentence = "Cost 1,528; flagging nothing costs 4,400, and flagging everything 890."
    assert sentence in lines_of(report)
    assert sentence in html_text(Path("r.html").read_text("utf-8"))


def test_without_costs_no_cost_is_shown(evaluate):
    assert "Cost" not in evaluate("--report", "r.html").out
    titles = ["Operating point", "Flagged", "TPR", "FPR", "Precision"]
    assert [titles, *operating_cells(has_costs=False)] in html_tables("r.html")
    figures = json.loads(evaluate("--json").out)
    assert [figures[key] for key in ("cost", "cost_of_nothing", "cost_of_everything")] == [None] * 3


@pytest.mark.parametrize(
    ("cost", "text"), [(0.12345, "0.123"), (12.345, "12.3"), (99.44, "99.4"), (100.6, "101"), (1234.4, "1,234")]
)
def test_a_cost_keeps_three_significant_digits(cost, text):
    assert format_amount(cost) == text


@pytest.mark.parametrize(("predicted", "shares"), [(0, [1, 2, 4, 8, 16]), (1, [100])])
def test_a_model_that_flags_nothing_or_everything_still_has_operating_points(predicted, shares):
    """With nothing flagged, the points centre on half as many rows as are positive."""
    risk = np.linspace(0.99, 0.01, 100) if predicted == 0 else np.full(100, 0.5)
    labels = (np.arange(100) < 8).astype(int)
    held_out = HeldOutPredictions(labels=labels, predicted=np.full(100, predicted), scores=np.c_[1 - risk, risk])
    points = Evaluation(["no", "yes"], 1, held_out)["operating_points"]
    assert [100 * point["flagged"] for point in points] == pytest.approx(shares)
    assert [point["chosen"] for point in points] == [bool(predicted)] * len(shares)


def test_a_terminal_shows_the_main_figures_in_bold(evaluate, monkeypatch):
    use_terminal(monkeypatch)
    report = evaluate("--cost-miss", 20, "--cost-alarm", 0.5).out
    point = operating_point("c")
    main = [rounded(value) for value in (point["tpr"], point["fpr"], (1 + point["tpr"] - point["fpr"]) / 2)]
    assert bold_in(report, "yes 145 75") == ["145"]
    assert bold_in(report, "no 55 1,725") == ["1,725"]
    assert bold_in(report, " ".join(main)) == main
    assert bold_in(report, "this model") == operating_cells(has_costs=True)[2]
    assert bold_in(report, "fewer") == bold_in(report, "more") == []


def test_the_printed_intervals_are_those_of_the_json(evaluate):
    intervals = json.loads(evaluate("--json").out)["intervals"]
    expected = ["-".join(rounded(bound, 2) for bound in intervals[name]) for name in ("tpr", "fpr", "auc")]
    assert table_in(evaluate().out, HEADLINE_TITLES)[1][:4] == ["95%", *expected]


@pytest.mark.parametrize(
    ("requirement", "failure"),
    [
        ("flagged=10%", None),
        ("flagged == .1", None),
        ("Error-Rate<=0.065", None),
        ("error rate>=6.5e-2", None),
        ("tp>144", None),
        ("flagged<10%", "flagged<0.1, since flagged is 0.1."),
        ("flagged>0.1", "flagged>0.1, since flagged is 0.1."),
        ("recall>=0.6591", "tpr>=0.6591, since tpr is 0.659091."),
        ("cost<=5", "cost<=5, since cost is undefined."),
    ],
)
def test_a_requirement_compares_the_unrounded_figure(evaluate, requirement, failure):
    result = evaluate("--require", requirement, status=3 if failure else 0)
    assert result.err == (f"auc45: not met: {failure}\n" if failure else "")


@pytest.mark.parametrize(
    ("requirement", "message"),
    [
        ("tpr", "--require takes a test such as 'tpr>=0.8', in quotes, not 'tpr'."),
        ("f_beta>0", "error: f_beta needs --beta.\n"),
        ("precison>0", "There is no metric 'precison'. Did you mean 'precision'?"),
    ],
)
def test_a_bad_requirement_is_explained(evaluate, requirement, message):
    assert message in evaluate("--require", requirement, status=2).err


def test_an_evaluation_is_a_mapping_that_shows_its_main_figures(evaluate):
    figures = auc45cli.load("m.json").evaluate("rows.csv")
    assert json.loads(evaluate("--json").out).items() >= dict(figures).items()
    assert len(figures) == len(list(figures))
    main = f"tpr={figures.tpr}, fpr={figures.fpr}, auc={figures.auc}, roc_auc={figures.roc_auc}"
    assert repr(figures) == f"Evaluation(rows=2000, {main})"
    assert figures.f_beta is None
    with pytest.raises(AttributeError, match="sensitivity"):
        _ = figures.sensitivity


def plot_in(report, y_axis):
    """Return the characters of the ROC plot, with the top row first."""
    return np.array([list(line[9:].ljust(51)) for line in report.splitlines() if line[8:9] == y_axis])


def test_the_plot_follows_the_roc_curve_in_unicode_and_in_ascii(evaluate, monkeypatch):
    report = evaluate("--plot").out
    risk = -ROWS.grade.map(ord)
    area = metrics.roc_auc_score(IS_POSITIVE, risk)
    assert f"ROC curve area {area:.3f}; ● is the model's own operating point" in lines_of(report)
    plot = plot_in(report, "│")
    point = operating_point("c")
    assert np.argwhere(plot == "●").tolist() == [[round(16 * (1 - point["tpr"])), round(50 * point["fpr"])]]

    fpr, tpr, _ = metrics.roc_curve(IS_POSITIVE, risk)
    along = np.linspace(0, len(fpr) - 1, 20_000)
    rows = np.rint(16 * (1 - np.interp(along, range(len(tpr)), tpr)))
    columns = np.rint(50 * np.interp(along, range(len(fpr)), fpr))
    is_marked = np.isin(plot, ["•", "●"])
    assert set(map(tuple, np.argwhere(is_marked))) <= set(zip(rows, columns, strict=True))
    assert is_marked.any(axis=0).all()
    assert is_marked.any(axis=1).all()

    plain = in_ascii(monkeypatch, "evaluate", "rows.csv", "-m", "m.json", "--plot")
    assert plain == report.translate(str.maketrans("●•│─└", "O*|-+"))


def test_rows_of_one_class_have_no_curve_and_no_operating_points(evaluate):
    ROWS[~IS_POSITIVE].to_csv("rows.csv", index=False)
    report = evaluate("--plot").out
    assert lines_of(report)[-1] == "ROC curve undefined: the rows are all of one class"
    assert table_in(report, HEADLINE_TITLES)[0][:4] == ["-", rounded(55 / 1780), "-", "-"]
    figures = json.loads(evaluate("--json").out)
    assert (figures["operating_points"], figures["g_mean"], figures["mcc"]) == ([], None, None)
    assert (figures["intervals"]["tpr"], figures["intervals"]["auc"]) == (None, None)


def test_many_classes_get_a_row_each_and_both_averages(cli):
    rows = mixed_frame(classes=3, rows=2400)
    rows.to_csv("rows.csv", index=False)
    model = auc45cli.train(rows, algorithm="gini", max_depth=3, no_prune=True, estimate=False)
    model.save("m.json")
    predicted = model.predict(rows)

    def figures_of(is_actual, is_predicted, scores=None):
        return [
            metrics.recall_score(is_actual, is_predicted),
            is_predicted[~is_actual].mean(),
            metrics.balanced_accuracy_score(is_actual, is_predicted),
            None if scores is None else metrics.roc_auc_score(is_actual, scores),
            metrics.precision_score(is_actual, is_predicted),
            metrics.f1_score(is_actual, is_predicted),
        ]

    by_class = {c: figures_of(rows.y == c, predicted.prediction == c, predicted[f"score_{c}"]) for c in "abc"}
    micro = figures_of(*(pd.get_dummies(labels).to_numpy().ravel() for labels in (rows.y, predicted.prediction)))
    macro = np.mean(list(by_class.values()), axis=0)
    expected = [[label, f"{(rows.y == label).sum():,}", *map(rounded, by_class[label])] for label in "abc"]
    expected += [["micro average", "2,400", *map(rounded, micro)], ["macro average", "2,400", *map(rounded, macro)]]

    report = cli("evaluate", "rows.csv", "-m", "m.json", "--report", "r.html", "--plot").out
    assert table_in(report, CLASS_TITLES) == expected
    assert expected in [table[1:] for table in html_tables("r.html")]
    accuracy = metrics.accuracy_score(rows.y, predicted.prediction)
    assert table_in(report, HEADLINE_TITLES)[0] == ["macro", *map(rounded, [*macro, accuracy])]

    curves = [metrics.roc_curve(rows.y == label, predicted[f"score_{label}"])[:2] for label in "abc"]
    mean_tpr = np.mean([np.interp(np.linspace(0, 1, 51), *curve) for curve in curves], axis=0)
    assert np.isin(plot_in(report, "│")[np.rint(16 * (1 - mean_tpr)).astype(int), range(51)][5:], ["•", "●"]).all()
    figures = json.loads(cli("evaluate", "rows.csv", "-m", "m.json", "--json").out)
    assert (figures["positive"], figures["flagged"], figures["operating_points"]) == (None, None, [])
    assert (figures["intervals"]["fpr"], figures["intervals"]["auc"]) == (None, None)


@pytest.mark.parametrize(("width", "part_sizes"), [(200, [14]), (60, [7, 7]), (45, [5, 5, 4])])
def test_a_wide_confusion_matrix_is_numbered_and_split_without_losing_a_cell(cli, monkeypatch, width, part_sizes):
    names = [f"kind {letter}" for letter in "abcdefghijklmn"]
    training = pd.DataFrame({"x": np.repeat(range(14), 4), "y": np.repeat(names, 4)})
    auc45cli.train(training, algorithm="gini", no_prune=True, estimate=False).save("m.json")
    rng = np.random.default_rng(0)
    actual = np.repeat(range(14), 150)
    predicted = (actual + rng.choice([0, 1, 5], len(actual), p=[0.8, 0.15, 0.05])) % 14
    pd.DataFrame({"x": predicted, "y": np.take(names, actual)}).to_csv("new.csv", index=False)
    matrix = metrics.confusion_matrix(actual, predicted)

    use_terminal(monkeypatch, width)
    report = cli("evaluate", "new.csv", "-m", "m.json").out
    lines = lines_of(report)
    for numbers in np.split(np.arange(1, 15), np.cumsum(part_sizes)[:-1]):
        first = lines.index(" ".join(["Actual \\ predicted", *map(str, numbers)])) + 2
        for row, name in enumerate(names):
            cells = [str(count or ".") for count in matrix[row, numbers - 1]]
            assert lines[first + row] == " ".join([str(row + 1), name, *cells])
            diagonal = [str(matrix[row, row])] if row + 1 in numbers else []
            assert bold_in(report.splitlines()[first + row], "") == diagonal


def test_rows_that_were_left_out_are_counted_in_warnings(evaluate, write):
    write("grade,y\n" + "a,yes\nz,no\nz,\nb,\nc,\ngrade,y\nf,no\ngrade,y\n", "rows.csv")
    result = evaluate("--json")
    assert [json.loads(result.out)[key] for key in ("rows", "tp", "tn")] == [3, 1, 2]
    assert result.err.splitlines() == [
        "auc45: warning: 2 rows had a value of 'grade' that training never saw.",
        "auc45: warning: Skipped 2 rows that held nothing or repeated the header.",
        "auc45: warning: Left out 3 rows with no label.",
    ]


@pytest.mark.parametrize(("text", "message"), [("", "has no rows."), ("a,\n", "has no rows with a label.")])
def test_no_figure_comes_from_no_labelled_rows(evaluate, write, text, message):
    write("grade,y\n" + text, "rows.csv")
    assert f"rows.csv {message}" in evaluate(status=1).err


def test_counts_and_costs_add_up_over_the_blocks_of_a_file(evaluate, block_size):
    rows = ROWS.assign(amount=ROWS.index % 7 + 1, y=ROWS.y.mask(ROWS.index % 10 == 0))
    rows.loc[rows.index % 100 == 99, "grade"] = "z"
    rows.to_csv("rows.csv", index=False)
    result = evaluate("--cost-miss", "amount", "--cost-alarm", 2, "--json")
    is_flagged = rows.grade <= "c"
    cost = rows.amount[(rows.y == "yes") & ~is_flagged].sum() + 2 * ((rows.y == "no") & is_flagged).sum()
    assert [json.loads(result.out)[key] for key in ("rows", "cost")] == [1800, cost]
    assert "20 rows had a value of 'grade'" in result.err
    assert "Left out 200 rows" in result.err


@pytest.mark.parametrize("predicted", [[0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0]], ids=["all right", "all wrong"])
def test_copies_within_a_group_do_not_narrow_the_interval_of_a_perfect_rate(predicted):
    def intervals(n_copies):
        rows = np.repeat(range(6), n_copies)
        scores = np.full((len(rows), 2), 0.5)
        held_out = HeldOutPredictions(labels=rows // 3, predicted=np.take(predicted, rows), scores=scores, groups=rows)
        return Evaluation(["no", "yes"], 1, held_out).intervals

    assert intervals(5) == {name: pytest.approx(bounds) for name, bounds in intervals(1).items()}


def test_a_missing_cost_is_refused_at_its_line(evaluate, write):
    write("grade,amount,y\na,5,yes\nb,,no\nf,,yes\n", "rows.csv")
    assert "line 4: --cost-miss needs a number" in evaluate("--cost-miss", "amount", status=1).err
