"""The outline, the diagram and the rules of a tree or a rule list count the rows that pandas counts."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from printed import (
    bold_in,
    diagram_of,
    html_tables,
    html_text,
    in_ascii,
    lines_of,
    rounded,
    svg_columns,
    table_in,
    use_terminal,
)
from tables import WORKED_EXAMPLE, matching_rules, mixed_frame

import auc45cli

RULE_TITLES = "# If all of Then Rows Prec. Lift TPR FPR"
UNSEEN_NOTE = "In new rows, missing values and unseen categories follow the branch that had more training rows."
CUMULATIVE_NOTE = "TPR and FPR are cumulative: they result from flagging a rule and all the rules above it."
# ID3 splits the worked example on `kind`, and then on `size`. It has 10 rows of yes and 30 of no.
WORKED_RULES = [
    ["1", "kind = A", "yes", "8", "0.75", "3.0", "0.60", "0.067"],
    ["2", "kind = B", "yes", "3", "0.67", "2.7", "0.80", "0.10"],
    ["size = small"],
    ["3", "kind = B", "no", "29", "0.93", "1.2", "1.00", "1.00"],
    ["size = big"],
]


def outline_of(report):
    return [line for line in report.splitlines() if re.match(r"[│ ]*[├└]─ ", line)]


def test_every_output_of_the_worked_example(cli, write):
    report = cli("train", write(WORKED_EXAMPLE), "-a", "id3", "-m", "m.json", "--report", "r.html").out
    outline = [
        "├─ kind = A: yes (6 of 8 yes) #1",
        "└─ kind = B",
        "   ├─ size = big: no (2 of 29 yes) #3",
        "   └─ size = small: yes (2 of 3 yes) #2",
    ]
    model = auc45cli.load("m.json")
    assert outline_of(report) == outline
    assert str(model).splitlines() == ["Tree  id3: 3 leaves, depth 2", *outline]
    assert table_in(report, RULE_TITLES) == WORKED_RULES[:3]
    assert diagram_of(model) == (
        [
            "all rows 10 of 40 yes",
            "kind = A #1 yes: 6 of 8 yes",
            "kind = B 4 of 32 yes",
            "size = big #3 no: 2 of 29 yes",
            "size = small #2 yes: 2 of 3 yes",
        ],
        [0, 0, 2, 2],
    )

    rules = cli("rules", "-m", "m.json").out
    assert table_in(rules, RULE_TITLES) == WORKED_RULES
    assert lines_of(rules)[0] == "Rules 3 leaves, depth 2; counted on the training rows"
    assert lines_of(rules)[-2:] == [CUMULATIVE_NOTE, UNSEEN_NOTE]

    text = html_text(Path("r.html").read_text("utf-8"))
    assert " Tree 3 leaves, depth 2. Counts are of the training rows. " in text
    assert " Rules Counted on the training rows. " in text
    assert f" {CUMULATIVE_NOTE} {UNSEEN_NOTE}" in text
    assert "6 of 8 yes" in text
    table = next(table for table in html_tables("r.html") if table[0][0] == "#")
    assert [row[2:] for row in table[1:]] == [row[2:] for row in WORKED_RULES if len(row) > 1]


def test_a_terminal_shows_each_leafs_class_in_bold_and_the_positive_one_in_red(cli, write, monkeypatch):
    use_terminal(monkeypatch)
    report = cli("train", write(WORKED_EXAMPLE), "-a", "id3").out
    assert bold_in(report, "├─ kind = A") == ["yes"]
    assert bold_in(report, "├─ size = big") == ["no"]
    assert re.findall(r"\x1b\[1;31m(.*?)\x1b", report) == ["yes", "yes"]
    assert "└─ size = small: yes (2 of 3 yes) #2" in lines_of(report)


def test_a_deep_outline_keeps_its_branches_in_ascii_and_when_it_wraps(cli, monkeypatch):
    mixed_frame(rows=200).rename(columns={"x": "a rather long name"}).to_csv("rows.csv", index=False)
    command = ["train", "rows.csv", "-a", "gini", "--no-prune", "--max-depth", 3, "--full"]
    whole = cli(*command).out
    expected = [line.translate(str.maketrans("├└─│", "|`-|")) for line in outline_of(whole)]
    assert "\n".join(expected) in in_ascii(monkeypatch, *command)

    use_terminal(monkeypatch, 44)
    monkeypatch.setenv("NO_COLOR", "1")
    wrapped = cli(*command).out.partition("\nTree ")[2].partition("\n\n")[0].splitlines()[1:]
    assert len(wrapped) > len(expected)
    joined = []
    for line in wrapped:
        if outline_of(line):
            joined.append(line)
        else:
            indent = re.match(".*─ ", joined[-1])[0].translate(str.maketrans("├└─", "│  "))
            assert line.startswith(indent)
            joined[-1] += " " + line.removeprefix(indent)
    assert joined == outline_of(whole)


@pytest.mark.parametrize("flags", [[], ["--max-fpr", 0.2]])
@pytest.mark.parametrize("width", [80, 200])
def test_a_large_tree_fills_the_screen_and_keeps_its_best_rule(cli, monkeypatch, flags, width):
    mixed_frame(rows=1000).sample(frac=1, random_state=0).assign(z=np.arange(1000) % 97).to_csv("rows.csv", index=False)
    mixed_frame(1, rows=100).assign(z=0).to_csv("test.csv", index=False)
    use_terminal(monkeypatch, width)
    report = cli("train", "rows.csv", "-t", "y", "-a", "gini", "--no-prune", "--test", "test.csv", *flags).out
    max_lines = 60 if flags else 50
    assert max_lines - 6 <= len(report.splitlines()) <= max_lines
    assert table_in(report, RULE_TITLES)[0][0] == "1"


@pytest.mark.parametrize(
    ("name", "value", "premise"),
    [("-size", "é", '"-size" = é'), ("+größe", "big", '"+größe" = big'), ("size", "é, è", 'size = "é, è"')],
)
def test_a_name_or_a_value_that_could_be_misread_is_quoted(name, value, premise):
    rows = pd.DataFrame({name: [value] * 5 + ["other", "third"] * 5, "y": ["yes"] * 5 + ["no"] * 10})
    assert auc45cli.train(rows, algorithm="id3", estimate=False).rules[0].premise(plain=True) == premise


def test_a_single_leaf_counts_all_the_rows(cli, write):
    report = cli("train", write("x,y\n" + "a,1\nb,1\n" * 5 + "a,0\nb,0\n" * 600), "-a", "c45").out
    assert "Tree c45: 1 leaf, depth 0" in lines_of(report)
    assert "all rows: class 0 (10 of 1,210 in class 1) #1" in lines_of(report)
    assert "Columns none mattered" in lines_of(report)
    assert "Rules" not in report


def test_a_branch_that_no_row_took_says_so_and_is_numbered_last(write):
    cells = {"A,big,yes": 6, "A,tiny,yes": 6, "B,small,yes": 2, "B,big,no": 30}
    model = auc45cli.train(
        write("kind,size,y\n" + "".join(f"{row}\n" * n for row, n in cells.items())), algorithm="id3"
    )
    assert "   └─ size = tiny: no (no rows) #4" in outline_of(str(model))
    assert (model.rules[-1].rows, model.rules[-1].precision, model.rules[-1].lift) == (0, None, None)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("is_shortened", [False, True])
def test_a_collapsed_subtree_sums_up_its_leaves(cli, monkeypatch, classes, is_shortened):
    """The whole tree is read from `--full`, and each line of a shorter outline is checked against its leaves."""
    rows = mixed_frame(classes=classes, rows=500, missing_share=0)
    rows.to_csv("rows.csv", index=False)
    rows.head(200).to_csv("test.csv", index=False)
    command = ["train", "rows.csv", "-a", "gini", "--no-prune", "--max-depth", 6, "--min-leaf", 5, "--test", "test.csv"]
    whole = outline_of(cli(*command, "--full", "-m", "m.json").out)
    model = auc45cli.load("m.json")
    predicted = model.predict(rows)
    if is_shortened:
        use_terminal(monkeypatch, 200)
        monkeypatch.setenv("NO_COLOR", "1")
    report = cli(*command).out
    assert f"Tree gini: {model.leaves} leaves, depth 6; --full shows every leaf" in lines_of(report)
    assert "--full" not in str(model)

    def paths_of(outline):
        path = []
        for line in outline:
            indent, condition, ending = re.fullmatch(r"(.*─ )(.*?)((?:: | \.\.\. ).*)?", line).groups()
            path[len(indent) // 3 - 1 :] = [condition]
            yield tuple(path), ending

    leaves = {path: int(ending.rpartition("#")[2]) for path, ending in paths_of(whole) if ending}
    assert sorted(leaves.values()) == list(range(1, model.leaves + 1))
    shown_ids = []
    for path, ending in paths_of(outline_of(report)):
        ids = sorted(number for leaf, number in leaves.items() if leaf[: len(path)] == path)
        is_inside = predicted.rule.isin(ids)
        labels = predicted.prediction[is_inside].unique()
        if not ending:
            assert len(labels) > 1
            continue
        shown_ids += ids
        counted = "yes" if classes == 2 else labels[0] if len(labels) == 1 else re.search(r" (\w)\)", ending)[1]
        summary = f"{(rows.y[is_inside] == counted).sum()} of {is_inside.sum()} {counted}"
        if len(labels) > 1:
            assert is_shortened
            assert ending == f" ... ({summary}) {len(ids)} leaves"
            continue
        if len(ids) > 1:
            extremes = [rounded(score, 2) for score in predicted.score[is_inside].agg(["min", "max"])]
            summary += f"; score {'-'.join(dict.fromkeys(extremes))}"
        numbers = f"{len(ids)} leaves" if len(ids) > 4 else "#" + ",".join(map(str, ids))
        assert ending == f": {labels[0]} ({summary}) {numbers}"
    assert sorted(shown_ids) == sorted(leaves.values())
    if is_shortened:
        assert 45 <= len(report.splitlines()) <= 50


def test_with_many_classes_the_rules_that_get_most_rows_right_come_first(cli, write):
    cells = {"p,a": 5, "p,b": 1, "q,b": 20, "q,c": 15, "r,c": 12}
    report = cli("train", write("x,y\n" + "".join(f"{row}\n" * n for row, n in cells.items())), "-a", "id3").out
    assert "Rules the largest, counted on the training rows" in lines_of(report)
    assert table_in(report, "# If all of Then Rows Prec. Lift") == [
        ["2", "x = q", "b", "35", rounded(20 / 35, 2), rounded(20 / 35 / (21 / 53), 1)],
        ["3", "x = r", "c", "12", "1.00", rounded(53 / 27, 1)],
        ["1", "x = p", "a", "6", rounded(5 / 6, 2), rounded(5 / 6 / (5 / 53), 1)],
    ]


LIST = "IF kind = B and size = small THEN y = yes\nIF kind = A THEN y = yes\nOTHERWISE y = no\n"


def test_every_output_of_a_rule_list(cli, write):
    report = cli("train", write(WORKED_EXAMPLE), "--from-rules", write(LIST, "rules.txt"), "-m", "m.json").out
    model = auc45cli.load("m.json")
    for text in (report, str(model)):
        assert "Rules written: 2 rules and a default; the first that holds decides" in lines_of(text)
        assert table_in(text, RULE_TITLES) == [
            ["1", "kind = B", "yes", "3", "0.67", "2.7", "0.20", "0.033"],
            ["size = small"],
            ["2", "kind = A", "yes", "8", "0.75", "3.0", "0.80", "0.10"],
            ["3", "otherwise", "no", "29", "0.93", "1.2", "1.00", "1.00"],
        ]
        note = "`auc45 rules --format text` spells out which rules hold for missing values and unseen categories."
        assert note in lines_of(text)
    assert diagram_of(model) == (
        [
            "the first rule that holds 40 rows",
            "kind = B size = small #1 yes: 2 of 3 yes",
            "kind = A #2 yes: 6 of 8 yes",
            "otherwise #3 no: 2 of 29 yes",
        ],
        [0, 0, 0],
    )
    assert svg_columns(model) == [0, 1, 1, 1]
    document = json.loads(cli("rules", "-m", "m.json", "--format", "json").out)
    assert (document["ordered"], document["default"]["id"], document["default"]["rows"]) == (True, 3, 29)
    assert [rule["text"] for rule in [*document["rules"], document["default"]]] == LIST.splitlines()
    assert [rule["class"] for rule in document["rules"]] == ["yes", "yes"]
    assert (model.leaves, model.depth, model.threshold, model.totals) == (3, 2, None, [])
    assert repr(model.rules[1]) == "<Rule 2: IF kind = A THEN y = yes>"
    assert list(model.rules_frame().columns[:2]) == ["conditions", "class"]


def test_a_long_list_is_cut_only_on_a_terminal_and_counts_what_is_left(cli, write, monkeypatch):
    rules = "".join(f"IF x <= {bound} THEN y = {'yes' if bound % 3 == 0 else 'no'}\n" for bound in range(99))
    data = write("x,y\n" + "".join(f"{x},{'yes' if x % 3 == 0 else 'no'}\n" for x in list(range(100))[::-1] * 2))
    command = ["train", data, "--keep", "x", "--from-rules", write(rules + "OTHERWISE y = yes\n", "rules.txt")]
    assert len(table_in(cli(*command).out, RULE_TITLES)) == 100
    use_terminal(monkeypatch)
    report = cli(*command).out
    n_shown = len(table_in(report, RULE_TITLES))
    assert 50 < n_shown < 100
    assert f"... and {100 - n_shown} more, which `auc45 rules` prints." in lines_of(report)


@pytest.mark.parametrize(
    ("options", "notes"),
    [
        ({"x": [1, 2, 3, 4]}, ["In new rows, missing values follow the branch that had more training rows."]),
        ({"x": [1, 2, None, 4]}, []),
        (
            {"x": ["p", "p", None, "q"]},
            ["In new rows, unseen categories follow the branch that had more training rows."],
        ),
        (
            {"x": [1, None, 4, 4], "z": [1, 1, 1, 2]},
            ["In new rows, other missing values follow the branch that had more training rows."],
        ),
        (
            {"x": ["p", "p", None, "q"], "flags": ["--ordinal", "x=p,q"]},
            ["An unseen value of an ordered column counts as missing."],
        ),
        (
            {"x": [1, 2, 3, 4], "flags": ["-a", "c45"]},
            ["A row that lacks a tested value matches no rule: C4.5 blends the leaves below that test."],
        ),
    ],
)
def test_the_notes_say_what_happens_to_values_that_no_rule_mentions(cli, options, notes):
    columns = {name: values * 10 for name, values in options.items() if name != "flags"}
    labels = ["yes", "no", "no", "yes"] if "z" in columns else ["no", "no", "no", "yes"]
    pd.DataFrame({**columns, "y": labels * 10}).to_csv("rows.csv", index=False)
    command = ["rules", "rows.csv", "--positive", "yes", "--no-prune", *options.get("flags", [])]
    lines = lines_of(cli(*command).out)
    assert lines[lines.index(CUMULATIVE_NOTE) + 1 :] == notes
    assert cli(*command, "--format", "markdown").out.split("\n\n")[1:] == [f"{note}\n" for note in notes]


# Each written premise is followed by its JSON, apart from the column, the text and the order.
CONDITIONS = [
    ("x <= 1.5", {"operator": "<=", "value": 1.5}),
    ("x > -0.5 or missing", {"operator": ">", "value": -0.5, "missing": True}),
    ("x > 0 and x <= 2 and x > 0.5 and x <= 1", {"operator": "between", "low": 0.5, "high": 1}),
    ("(x > 0 or missing) and x <= 1", {"operator": "between", "low": 0, "high": 1}),
    ("(x > 1 or missing) and (x <= 1 or missing)", {"operator": "is missing", "missing": True}),
    ("(x > 1 or missing) and x is missing", {"operator": "is missing", "missing": True}),
    ("x is not missing", {"operator": "is not missing"}),
    ("colour is missing", {"operator": "is missing", "missing": True}),
    ("colour in {red, blue} and colour in {red, grey}", {"operator": "in", "values": ["red"]}),
    ("colour != red and colour in {red, grey}", {"operator": "in", "values": ["grey"]}),
    ("colour != red and colour != blue", {"operator": "not in", "values": ["blue", "red"]}),
    (
        "(colour != red or missing) and (colour != blue or missing)",
        {"operator": "not in", "values": ["blue", "red"], "missing": True},
    ),
    (
        "(colour in {red, blue} or missing) and (colour != red or missing)",
        {"operator": "in", "values": ["blue"], "missing": True},
    ),
    ("size >= M", {"operator": ">=", "value": "M"}),
    ("size <= M", {"operator": "<=", "value": "M"}),
]


@pytest.mark.parametrize(("premise", "expected"), CONDITIONS)
def test_conditions_on_one_column_merge_into_one_that_covers_the_counted_rows(write, premise, expected):
    rows = mixed_frame(rows=150)
    rules = write(f"IF {premise} THEN y = yes\nOTHERWISE y = no\n", "rules.txt")
    model = auc45cli.train(rows, from_rules=rules, ordinal="size=S,M,L")
    rule = model.rules[0].to_dict()
    (condition,) = rule["conditions"]
    column = re.search("[a-z]+", premise)[0]
    order = {"order": ["S", "M", "L"]} if column == "size" else {}
    assert condition == {"column": column, "missing": False, "text": model.rules[0].premise(), **order, **expected}
    is_covered = np.array([bool(matching_rules([rule], row)) for row in rows.to_dict("records")])
    assert (rule["rows"], rule["correct"]) == (is_covered.sum(), (rows.y[is_covered] == "yes").sum())
