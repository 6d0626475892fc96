"""These tests cover the command line's contract: its flags, JSON keys, exit statuses and outputs."""

import csv
import gzip
import io
import json
import re
import sys
from pathlib import Path

import arff
import pandas as pd
import pytest
from shells import split_as_shell
from tables import AWKWARD_TEXTS, DATASETS, WEATHER, mixed_frame

import auc45cli

CHEAT = DATASETS / "cheat.csv"
PIMA = DATASETS / "pima.csv"
EVALUATE_KEYS = {
    "rows", "positive", "confusion", "tp", "fn", "fp", "tn", "tpr", "fpr", "auc", "roc_auc", "pr_auc", "precision",
    "f1", "accuracy", "error_rate", "g_mean", "mcc", "per_class", "micro", "macro",
}  # fmt: skip


@pytest.fixture
def pima(cli):
    """Train a model on the Pima set, and return its path."""
    cli("train", PIMA, "-m", "model.json")
    return "model.json"


def test_train_prints_a_report_without_colour_and_writes_no_file(cli):
    out = cli("train", CHEAT, "--target", "Cheat").out
    for part in ("positive is Yes", "Tid (a row counter", "Taxable Income > 78K: Yes", "Rules", "ROC AUC", "Next"):
        assert part in out
    assert "\x1b" not in out
    assert not list(Path().iterdir())


def test_train_reads_stdin_and_prints_json(cli):
    result = json.loads(cli("train", "--json", "--beta", 2, stdin=CHEAT.read_bytes()).out)
    assert {key: result[key] for key in ("algorithm", "target", "positive", "rows", "classes", "leaves", "depth")} == {
        "algorithm": "auc45", "target": "Cheat", "positive": "Yes", "rows": 15, "classes": {"No": 9, "Yes": 6},
        "leaves": 2, "depth": 1,
    }  # fmt: skip
    assert result["columns"] == {"Refund": "nominal", "Marital Status": "nominal", "Taxable Income": "numeric"}
    assert set(result["estimate"]) >= EVALUATE_KEYS | {"method", "f_beta", "intervals"}


@pytest.mark.parametrize("algorithm", ["auc45", "auc45-paper", "gini"])
def test_verbose_marks_one_candidate(cli, algorithm):
    out = cli("train", PIMA, "-a", algorithm, "--verbose").out
    (leaves,) = re.findall(r"(?m)^ *(\d+) .*<- chosen$", out)
    assert f"{algorithm}: {leaves} lea" in out


@pytest.mark.parametrize(("flag", "tables"), [(["--show-splits"], 3), (["--show-splits", 1], 1)])
def test_show_splits_prints_a_table_for_each_split_node(cli, write, flag, tables):
    out = cli("train", *flag, write(WEATHER), "-a", "c45").out
    assert out.count("Splits at") == tables
    assert re.search(r"\* +outlook = overcast +0/4 +0.2467 +1.5774 +0.1564", out)


def test_predict_keeps_the_input(cli, write):
    cli("train", CHEAT, "-m", "model.json")
    typed = 'score;Taxable Income;note\n007;"90K";a, b\n 1.50 ;;"x;""y"""\n'
    lines = cli("predict", write(typed), "-m", "model.json", "--explain").out.splitlines()
    for line, typed_line in zip(lines, typed.splitlines(), strict=True):
        assert line.startswith(typed_line)
    rows = list(csv.DictReader(lines, delimiter=";"))
    assert list(rows[0])[3:] == ["prediction", "auc45_score", "rule", "reason"]
    assert [(row["prediction"], row["rule"]) for row in rows] == [("Yes", "1"), ("No", "2")]
    assert rows[0]["reason"] == "Taxable Income > 78K"


def test_predict_without_a_header_or_rows(cli, pima):
    header, *rows = PIMA.read_bytes().splitlines(keepends=True)
    whole = cli("predict", PIMA, "-m", pima).out.splitlines()
    assert cli("predict", "-m", pima, stdin=rows[0]).out.splitlines() == whole[:2]
    assert cli("predict", "-m", pima, stdin=header).out.splitlines() == whole[:1]


def test_predict_compresses_an_output_named_gz(cli, pima):
    cli("predict", PIMA, "-m", pima, "-o", "out.csv.gz")
    written = gzip.decompress(Path("out.csv.gz").read_bytes()).decode()
    assert written == cli("predict", DATASETS / "pima.arff", "-m", pima).out


def test_awkward_text_survives_every_output(cli, write):
    frame = mixed_frame(colours=[*AWKWARD_TEXTS, "\x1b[31m"]).rename(columns={"x": "=<script>", "colour": "[bold]c"})
    frame = frame.replace({"yes": "+", "no": "-1"})
    path = write(frame.to_csv(index=False))
    outputs = [cli("train", path, "-m", "m.json", "--show-splits", "--report", "r.html").out]
    outputs += [cli("rules", "-m", "m.json", "--format", format).out for format in ("table", "text", "csv")]
    assert all("[bold]c" in out and "\x1b" not in out for out in outputs)
    assert (
        "<script>" not in Path("r.html").read_text("utf-8") + cli("rules", "-m", "m.json", "--format", "markdown").out
    )
    assert "&lt;script&gt;" in Path("r.html").read_text("utf-8")

    scored = pd.read_csv(io.StringIO(cli("predict", path, "-m", "m.json", "--explain").out), dtype=str)
    assert set(scored.prediction) == {"+", "-1"}
    assert not scored.reason.str.match("[-=+@]").any()
    cli("predict", path, "-m", "m.json", "-o", "out.arff")
    rows = arff.loads(Path("out.arff").read_text("utf-8"))["data"]
    assert [row[2] or "" for row in rows] == frame["[bold]c"].fillna("").tolist()
    assert [row[5] for row in rows] == scored.prediction.tolist()


def test_report_needs_no_network(cli, pima):
    cli("evaluate", PIMA, "-m", pima, "--report", "saved.html")
    cli("evaluate", PIMA, "--cv", 2, "--report", "folds.html")
    for page in (Path("saved.html").read_text("utf-8"), Path("folds.html").read_text("utf-8")):
        assert "operating point" in page
        assert not re.search(r"""(src|href)=["'][^#]|url\([^#]|@import""", page)
    assert "Pruning curve" in page


def test_evaluate_measures_a_saved_model_or_resamples(cli, pima):
    result = json.loads(cli("evaluate", PIMA, "-m", pima, "--json").out)
    assert set(result) >= EVALUATE_KEYS
    assert result["confusion"]["positive"] == {"positive": result["tp"], "negative": result["fn"]}
    assert float(cli("evaluate", PIMA, "-m", pima, "--metric", "auc").out) == result["auc"]
    assert "operating point" in cli("evaluate", PIMA, "-m", pima, "--plot").out
    assert json.loads(cli("evaluate", PIMA, "--holdout", 0.25, "--json").out)["rows"] == 192
    assert "Used 6 folds, not 10" in cli("evaluate", CHEAT).err


def test_require_exits_with_3_and_names_what_failed(cli, pima, write):
    cli("evaluate", PIMA, "-m", pima, "--require", "tpr>=0.5", "--require", "fpr <= 60%")
    run = cli("evaluate", PIMA, "-m", pima, "--require", "tpr>=0.5", "--require", "fpr<=0.01", status=3)
    assert "fpr<=0.01" in run.err
    assert "tpr>=0.99" in cli("evaluate", PIMA, "-m", pima, "--require", "tpr>=99%", status=3).err
    cli("evaluate", PIMA, "-m", pima, "--require", "tpr>=50%")
    negatives = write(re.sub(".*positive\n", "", PIMA.read_text("utf-8")))
    assert "undefined" in cli("evaluate", negatives, "-m", pima, "--require", "auc>0", status=3).err


def test_rules_come_from_a_saved_model_or_from_training(cli, pima, write):
    result = json.loads(cli("rules", "-m", pima, "--format", "json").out)
    assert result["default"] is None
    assert set(result["rules"][0]) >= {"id", "conditions", "class", "rows", "precision"}
    assert (result["rules"][0]["class"], sum(rule["rows"] for rule in result["rules"])) == ("positive", 768)
    assert json.loads(cli("rules", PIMA, "--format", "json").out) == result
    fresh = write("".join(PIMA.read_text("utf-8").splitlines(keepends=True)[:101]))
    assert sum(rule["rows"] for rule in json.loads(cli("rules", fresh, "-m", pima, "-f", "json").out)["rules"]) == 100
    assert json.loads(cli("rules", PIMA, "--max-rules", 2, "-f", "json").out)["default"]["class"] == "negative"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["train", "absent.csv"], 1, "Cannot read absent.csv"),
        (["train", "."], 1, "Cannot read"),
        (["train", CHEAT, "-t", "Cheet"], 1, "Did you mean 'Cheat'"),
        (["train", CHEAT, "-a", "c4.5"], 2, "Did you mean 'c45'"),
        (["train", CHEAT, "--max-fpr", 5], 2, "--max-fpr must be"),
        (["train", CHEAT, "--confidence", 0.1], 2, "setting of c45"),
        (["train", CHEAT, "-m", "no/such/folder.json"], 1, "no such folder"),
        (["train", CHEAT, "--bogus"], 2, "No such option"),
        (["predict", CHEAT], 2, "--model"),
        (["predict", CHEAT, "-m", CHEAT], 1, "not an auc45 model"),
        (["evaluate", CHEAT, "--cv", 3, "--holdout", 0.3], 2, "not both"),
        (["evaluate", CHEAT, "--require", "tpr"], 2, "in quotes"),
        (["evaluate", CHEAT, "--metric", "auk"], 2, "Did you mean 'auc'"),
    ],
)
def test_an_error_has_its_status_and_message_and_prints_no_output(cli, arguments, status, message):
    run = cli(*arguments, status=status)
    assert message in run.err
    assert run.out == ""


def test_an_input_is_never_overwritten(cli, pima, write):
    path = write(PIMA.read_bytes())
    if sys.platform == "win32":  # A symbolic link needs a privilege there, which ordinary users lack.
        Path("link.csv").hardlink_to(path)
    else:
        Path("link.csv").symlink_to(path)
    for arguments in (
        ["train", path, "-m", "link.csv"],
        ["predict", path, "-m", pima, "-o", path],
        ["export", "-m", pima, "-o", pima],
    ):
        assert "also an input" in cli(*arguments, status=2).err
    assert path.read_bytes() == PIMA.read_bytes()


def test_a_read_only_file_is_not_replaced(cli, pima):
    before = Path(pima).read_bytes()
    Path(pima).chmod(0o444)
    assert "read-only" in cli("train", CHEAT, "-m", pima, status=1).err
    with pytest.raises(auc45cli.Auc45Error, match="read-only"):
        auc45cli.train(CHEAT).save(pima)
    assert Path(pima).read_bytes() == before


def test_rules_and_compare_write_no_spreadsheet_formula(cli, write):
    path = write("x,y\n" + "1,=1+1\n2,-1\n3,@a\x1b\n" * 4, "=cmd.csv")
    rules = list(csv.DictReader(cli("rules", path, "-a", "id3", "-f", "csv").out.splitlines()))
    assert {rule["class"] for rule in rules} == {"'=1+1", "-1", "'@a\\x1b"}
    assert cli("compare", path, "-a", "id3", "--cv", 2, "-f", "csv").out.splitlines()[1].startswith("'=cmd,")


def test_arff_output_keeps_declared_types(cli, write):
    types = ["n integer", "d date 'yyyy MM'", "s string", "c {b,a,unused}", "y {p,q}"]
    head = "@relation r\n" + "".join(f"@attribute {declaration}\n" for declaration in types)
    path = write(head.replace("{p,q}", "{p,q} {2.0}") + "@data\n" + "1,'2020 01',12,a,p\n2,?,'?',b,q\n" * 3)
    cli("train", path, "-m", "m.json")
    cli("predict", path, "-m", "m.json", "-o", "out.arff")
    written = Path("out.arff").read_text("utf-8")
    assert re.findall("@attribute (.*)", written)[:6] == [*types, "prediction {p,q}"]
    assert "1,'2020 01',12,a,p,p," in written
    assert "2,?,'?',b,q,q," in written


def test_arff_output_writes_na_markers_as_missing_values(cli, write):
    cli("train", write("x,y\n" + "1,p\n2,q\n" * 3), "-m", "m.json")
    cli("predict", write("x,z\n1,-999\n-999,4\n", "new.csv"), "-m", "m.json", "--na", "-999", "-o", "out.arff")
    rows = arff.loads(Path("out.arff").read_text("utf-8"))["data"]
    assert [row[:2] for row in rows] == [[1, None], [None, 4]]


def test_a_suggested_flag_can_be_pasted(cli, write):
    name = "How many days of paid leave did your contract give you, in the shop's last full year"
    path = write(f'x,"{name}"\n' + "".join(f"{row % 3},{row % 25}\n" for row in range(100)))
    (flag,) = re.findall(r"add (--nominal .*)\.", cli("train", path, status=1).err)
    cli("train", path, *split_as_shell(flag))
