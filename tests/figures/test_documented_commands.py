"""Every command in the README and the manual runs, and prints or writes what it should.

A `text` block quotes the output of the `sh` block before it, unless it is a sample file of rules. Whether it is quoted
or not, each command's output is also checked against the data, by the function for that command in `CHECKS`.
"""

import csv
import io
import json
import re
import runpy
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import arff
import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score
from tables import DATASETS, ROOT, matching_rules

import auc45cli

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The ten rows of tax.csv give a single leaf, no better than chance, on fewer folds than usual. Nothing else warns.
WARNING_COUNTS = {"datasets/tax.csv": 3}
PRINTED_PRECISION = 0.00051  # Rates are printed to three places or more.


@dataclass
class Command:
    """A Command holds one documented command and what it printed."""

    arguments: list[str]
    out: str

    def option(self, *flags):
        """Return the value of a flag, which may have several spellings, or None if it is not given."""
        values = [self.arguments[index + 1] for index, word in enumerate(self.arguments) if word in flags]
        return values[0] if values else None

    @property
    def data_paths(self):
        return [word for word in self.arguments if word.startswith("datasets/")]

    @property
    def data(self):
        return read_table(self.data_paths[0])

    @property
    def model(self):
        path = self.option("-m", "--model")
        return auc45cli.load(path) if path else None

    @property
    def output_paths(self):
        flags = ["-o", "--report", "--save-folds"]
        if self.arguments[0] == "train":
            flags.append("-m")
        return [self.option(flag) for flag in flags if self.option(flag)]


def read_table(path):
    if not path.endswith(".arff"):
        return pd.read_csv(path)
    content = arff.loads(Path(path).read_text())
    return pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])


def table_rows(text, first_heading):
    """Return the cells of the terminal table whose first heading is given, with the headings as the first row."""
    (table,) = re.findall(rf"(?m)^ *{re.escape(first_heading)}  .*\n─+\n(?:.+\n)+", text)
    headings, _, *rows = table.splitlines()
    return [re.split(r" {2,}", line.strip()) for line in (headings, *rows)]


def check_confusion_matrix(command):
    """Check the printed rates against the printed confusion matrix, and return the matrix."""
    headings, *rows = table_rows(command.out, "Actual \\ predicted")
    labels = headings[1:]
    matrix = pd.DataFrame([[int(cell.replace(",", "")) for cell in row[1:]] for row in rows], labels, labels)
    actual, predicted = np.indices(matrix.shape).reshape(2, -1)
    weights = matrix.to_numpy().ravel()
    # The positive class comes first. With more than two classes, the rates are macro averages.
    averaged = {"labels": [0] if len(labels) == 2 else None, "average": "macro", "zero_division": np.nan}
    expected = {
        "TPR": recall_score(actual, predicted, sample_weight=weights, **averaged),
        "Precision": precision_score(actual, predicted, sample_weight=weights, **averaged),
        "F1": f1_score(actual, predicted, sample_weight=weights, **averaged),
        "Accuracy": accuracy_score(actual, predicted, sample_weight=weights),
    }
    negatives = matrix.to_numpy().sum() - matrix.sum(axis=1)
    false_positive_rates = (matrix.sum(axis=0) - np.diag(matrix)) / negatives
    expected["FPR"] = false_positive_rates.iloc[0] if len(labels) == 2 else false_positive_rates.mean()
    expected["AUC"] = (1 + expected["TPR"] - expected["FPR"]) / 2

    names, cells = (line.split() for line in re.search(r"(?m)^ +(TPR .*)\n─+\n(?:macro)?(.*)", command.out).groups())
    names.remove("ROC")  # "ROC AUC" is two words, and the second follows the plain AUC.
    printed = {
        name: np.nan if cells[names.index(name)] == "-" else float(cells[names.index(name)]) for name in expected
    }
    assert printed == pytest.approx(expected, abs=PRINTED_PRECISION, nan_ok=True)

    if not command.option("--time", "--holdout", "--test"):
        class_counts = command.data.iloc[:, -1].value_counts()
        assert matrix.to_numpy().sum() == class_counts.sum()
        assert matrix.iloc[0].sum() == class_counts[labels[0]]
    return matrix


def check_train(command, cli):
    n_rows = len(command.data)
    assert f"{command.data_paths[0]}: {n_rows:,} rows" in command.out
    check_confusion_matrix(command)
    if command.option("-a") == "scorecard":
        headings, *bands = table_rows(command.out, "Total")
        sizes = [band[headings.index("Rows")] for band in bands if len(band) == len(headings)]
    else:
        sizes = re.findall(r"\([\d,]+ of ([\d,]+) ", command.out)
    assert sum(int(size.replace(",", "")) for size in sizes) == n_rows
    if command.model:
        assert re.search(rf"\b({command.model.leaves} (leaves|leaf)|size {command.model.leaves})\b", command.out)
    if "--verbose" in command.arguments:
        assert command.out.count("<- chosen") == 1
    if "--show-splits" in command.arguments:
        assert "Splits at the root" in command.out


def check_predict(command, cli):
    """Check that the input comes back whole, and that each row gets the class that the printed rules give it."""
    path = command.option("-o")
    scored = read_table(path) if path else pd.read_csv(io.StringIO(command.out))
    data = command.data
    pd.testing.assert_frame_equal(scored[data.columns], data, check_dtype=False)
    assert scored.score.between(0, 1).all()
    assert ("reason" in scored) == ("--explain" in command.arguments)
    listing = json.loads(cli("rules", "-m", command.option("-m"), "--format", "json").out)
    # Rules name derived columns, which DuckDB computes here from the saved formulas.
    for derivation in json.loads(Path(command.option("-m")).read_text())["schema"].get("derivations", []):
        scored[derivation["name"]] = duckdb.from_df(scored).project(derivation["formula"]).df().iloc[:, 0]
    for row in scored.to_dict("records"):
        rules = matching_rules(listing["rules"], row)
        if "points" in row:
            assert row["points"] == sum(rule["points"] for rule in rules)
            margin = (row["points"] - listing["threshold"]) * (-1 if listing["higher_is_safer"] else 1)
            assert (row["prediction"] == "positive") == (margin >= 0)
        else:
            assert (row["rule"], row["prediction"]) == (rules[0]["id"], rules[0]["class"])


def check_evaluate(command, cli):
    if metric := command.option("--metric"):
        arguments = [word for word in command.arguments if word not in ("--metric", metric)]
        assert float(command.out) == json.loads(cli(*arguments, "--json").out)[metric]
    elif "--json" in command.arguments:
        figures = json.loads(command.out)
        tested_share = float(command.option("--holdout") or 1)
        assert sum(figures[name] for name in ("tp", "fn", "fp", "tn")) == round(tested_share * len(command.data))
        assert figures["tpr"] == pytest.approx(figures["tp"] / (figures["tp"] + figures["fn"]))
        assert ("f_beta" in figures) == ("--beta" in command.arguments)
    else:
        matrix = check_confusion_matrix(command)
        assert ("●" in command.out) == ("--plot" in command.arguments)
        if command.model:
            data = command.data
            expected = pd.crosstab(data.iloc[:, -1], command.model.predict(data).prediction)
            assert matrix.to_dict() == expected.to_dict()


def check_drift(command, cli):
    """Check that nothing has moved, since the documented commands compare the training rows with themselves."""
    data = command.data
    flagged = (command.model.predict(data).prediction == "positive").mean()
    assert re.search(rf"Rows +{len(data):,}, against {len(data):,}", command.out)
    assert re.search(r"PSI +0\.000 ", command.out)
    assert re.search(rf"Flagged +{flagged:.3f} .* {flagged:.3f}", command.out)


def check_rules(command, cli):
    """Check the number of rows of each rule, in order."""
    format_name = command.option("--format") or "table"
    patterns = {
        "table": r"(?m)^ *\d+  .*  (?:positive|negative) +([\d,]+) ",
        "markdown": r"(?m)^\| \d+ \|.*\| (?:positive|negative) \| ([\d,]+) \|",
        "text": r"(?m)^\d+\. IF .* THEN .*\[([\d,]+) rows",
    }
    sizes = [int(size.replace(",", "")) for size in re.findall(patterns[format_name], command.out)]
    if command.model:
        assert sizes == [rule.rows for rule in command.model.rules]
    else:
        assert sum(sizes) == len(command.data)
        assert 1 < len(sizes) <= int(command.option("--max-rules")) + 1  # The default rule is one more.


def check_compare(command, cli):
    algorithms = command.option("-a", "--algorithms").split(",")
    text = command.out
    if command.option("--format") == "latex":
        assert sorted(re.findall(r"\\begin(\{\w+\})", text)) == sorted(re.findall(r"\\end(\{\w+\})", text))
        assert text.count("{") == text.count("}")
    means = []  # [sets, algorithms]
    for path in command.data_paths:
        (line,) = re.findall(rf"(?m)^(?:\\fitname\S*{{)?{Path(path).stem}\b.*(?:±|\\pm).*", text)
        means.append([float(mean) for mean in re.findall(r"(\d\.\d+) (?:±|\$\\pm\$)", line)])
    assert np.shape(means) == (len(command.data_paths), len(algorithms))
    assert np.min(means) > 0.5
    if len(means) > 1:
        mean_row = re.search(r"(?m)^(?:\\fitname\S*{)?Mean\b.*", text)[0]
        printed = [float(mean) for mean in re.findall(r"\d\.\d+", mean_row.partition("Mean")[2])]
        assert printed == pytest.approx(np.mean(means, axis=0), abs=2 * PRINTED_PRECISION)
    assert len(re.findall(r"(?m)^\S+ vs \S+ .*\d+-\d+-\d+", text)) == len(algorithms) * (len(algorithms) - 1) / 2
    if path := command.option("--save-folds"):
        folds = pd.read_csv(path)
        assert folds.row.tolist() == list(range(1, len(command.data) + 1))
        assert set(folds.fold) == set(range(1, int(command.option("--cv") or 10) + 1))


def check_export(command, cli):
    """Check that exported code predicts as the model does, and that a picture is well formed and has the tests."""
    model = command.model
    path = command.option("-o")
    if path and path.endswith(".svg"):
        labels = " ".join(ElementTree.parse(path).getroot().itertext())
        assert all(column in labels for column in model.importance())
        return
    # An export names no data, so it runs on the bundled table that has the model's columns.
    candidates = map(read_table, ["datasets/pima.csv", "datasets/german.arff"])
    (data,) = [frame for frame in candidates if set(model.importance()) <= set(frame)]
    if path:
        predict = runpy.run_path(path)["predict"]
        exported = pd.DataFrame(map(predict, data.to_dict("records")))
    else:
        with duckdb.connect() as connection:
            connection.register(command.option("--table"), data.assign(position=data.index))
            exported = connection.sql(command.out).df().sort_values("position")
    expected = model.predict(data)
    assert exported.prediction.tolist() == expected.prediction.tolist()
    assert exported.score.tolist() == pytest.approx(expected.score.tolist())
    if "--explain" in command.arguments:
        assert exported.reason.tolist() == model.predict(data, explain=True).reason.tolist()


def check_columns(command, cli):
    """Check each used column's number of distinct values, and that the strongest comes first."""
    data = command.data
    headings, *rows = table_rows(command.out.partition("Not used")[0], "Column")
    printed = pd.DataFrame(rows, columns=headings).set_index("Column")
    assert printed["Distinct"].astype(int).to_dict() == data.iloc[:, :-1].nunique().to_dict()
    assert printed["ROC AUC"].astype(float).is_monotonic_decreasing


CHECKS = {
    "columns": check_columns,
    "train": check_train,
    "predict": check_predict,
    "evaluate": check_evaluate,
    "drift": check_drift,
    "rules": check_rules,
    "compare": check_compare,
    "export": check_export,
}


def run_and_check(cli, line):
    """Run one documented command, check its output, and return the lines and CSV cells that a page may quote."""
    arguments = shlex.split(line, comments=True)
    files_before = set(Path().iterdir())
    result = cli(*arguments)
    command = Command(arguments, result.out)

    n_warnings = sum(WARNING_COUNTS.get(path, 0) for path in command.data_paths)
    assert result.err.count("auc45: warning: ") == len(result.err.splitlines()) == n_warnings, result.err
    assert set(Path().iterdir()) == files_before | set(map(Path, command.output_paths))
    assert (result.out == "") == ("-o" in arguments)
    if report := command.option("--report"):
        page = Path(report).read_text()
        assert "<svg" in page
        # A report has the same headline figures as the terminal.
        headline = re.search(r"(?m)^ +TPR .*\n─+\n.*|^.*±.*", result.out)[0]
        assert all(figure in page for figure in re.findall(r"\d\.\d{3}", headline))
    CHECKS[arguments[0]](command, cli)

    quotable = result.out.splitlines()
    for path in command.output_paths:
        if path.endswith(".csv"):
            quotable += [cell for row in csv.reader(Path(path).read_text().splitlines()) for cell in row]
    return quotable


def without_table_borders(lines):
    return "".join(f"\n{line.rstrip()}" for line in lines if not re.fullmatch("─+", line)) + "\n"


def pages_with(text):
    """Return a mark that runs a test on each page that holds the text."""
    pages = [path for path in PAGES if text in path.read_text()]
    return pytest.mark.parametrize("path", pages, ids=lambda path: path.name)


@pages_with("\nauc45 ")
def test_documented_commands_run(cli, path):
    shutil.copytree(DATASETS, "datasets")
    quotable = []
    n_commands_run = 0
    for language, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", path.read_text()):
        commands = re.findall(r"(?m)^auc45 (.*)", block)
        if language == "sh" and commands:
            quotable = [line for command in commands for line in run_and_check(cli, command)]
            n_commands_run += len(commands)
        elif language == "text" and not re.search(r"(?m)^IF ", block):
            assert without_table_borders(block.splitlines()) in without_table_borders(quotable)
    assert n_commands_run == path.read_text().count("\nauc45 ")


@pages_with("```python")
def test_documented_python_runs(cli, capsys, path):
    shutil.copytree(DATASETS, "datasets")
    for code in re.findall(r"(?s)```python\n(.*?)```", path.read_text()):
        exec(code, {})
        assert capsys.readouterr().out
