import arff
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import AWKWARD, DATASETS, load

import auc45cli
from auc45cli import DataError

HEAD = "@relation r\n@attribute x numeric\n@attribute kind {a,'b c','?'}\n@attribute y {no,yes}\n@data\n"
CLEAN = HEAD + "1.5,a,no\n0,'b c',yes\n?,'?',no\n4,?,yes\n"
FORMS = {
    "clean": CLEAN,
    "capitals and tabs": CLEAN.replace("@attribute ", "@ATTRIBUTE\t")
    .replace("numeric", "REAL")
    .replace("@data", "@Data"),
    "comments": "% a {note}\n" + CLEAN.replace("\n", " % it's, here\n") + "%\n",
    "double quotes": CLEAN.replace("'", '"'),
    "spaces": CLEAN.replace(",", " , "),
    "spaces alone": CLEAN.replace(",", " "),
    "trailing commas": CLEAN.replace("no\n", "no,\n"),
    "tight": CLEAN.replace("kind {", "kind{").replace("numeric", "integer [1,10]"),
    "sparse": HEAD + "{0 1.5}\n{1 'b c', 2 yes}\n{0 ?, 1 '?'}\n{0 4,1 ?,2 yes}\n",
    "keel": CLEAN.replace("numeric", "real[0,4]")
    .replace("@data", "@inputs x, kind\n@output y\n@data")
    .replace("\n?", "\n<null>"),
    "escapes": CLEAN.replace("0,'b c'", "0,'b\\u0020\\143'"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(write, form):
    training = load(write(FORMS[form], "any.name"))
    np.testing.assert_array_equal(training.data.values, [[1.5, 0, np.nan, 4], [0, 1, 2, np.nan]])
    assert training.schema.columns[1].values == ("a", "b c", "?")
    assert training.data.labels.tolist() == [0, 1, 0, 1]


def test_row_weights(write):
    assert load(write(HEAD + "1,a,no,{5}\n{0 2, 2 yes}, {0.5}\n3,a,yes\n")).data.weights.tolist() == [5, 0.5, 1]


def test_declared_output_and_empty_class(write):
    content = "@relation r\n@attribute y {A,a,b}\n@attribute x real\n@outputs y\n@data\nA,1\na,2\n"
    assert load(write(content)).schema.classes == ("A", "a")


def test_date_and_string_columns(write):
    head = '@relation r\n@attribute d date "dd/MM/yyyy"\n@attribute s string\n@attribute y {a,b}\n@data\n'
    training = load(write(head + "02/01/1970,p,a\n01/02/1970,q,b\n"), keep="d")
    np.testing.assert_array_equal(training.data.values, [[1, 31], [0, 1]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "1,z,no\n", "line 10, column 'kind': 'z' is not among the declared values"),
        (CLEAN + "one,a,no\n", "line 10, column 'x': 'one' is not a number"),
        (CLEAN + "1,a\n", "line 10: 2 values"),
        (CLEAN + "1,a,'no\n", "line 10: a quote opens"),
        (CLEAN + "{7 1}\n", "line 10: '7' is not an attribute index"),
        (CLEAN + "1,a,no,{-1}\n", "line 10: a row's weight"),
        (CLEAN.replace("numeric", "relational"), "relational"),
        (CLEAN.replace("numeric", "number"), "line 2.*invalid type"),
        (CLEAN.replace("{no,yes}", "{no,no}"), "declares a value twice"),
        (CLEAN.replace("@data\n", ""), "line 5: expected @attribute or @data"),
        (HEAD, "no rows"),
    ],
)
def test_refusals(write, content, message):
    with pytest.raises(DataError, match=message):
        load(write(content))


@given(
    st.lists(
        st.tuples(st.floats(-1e9, 1e9) | st.none(), st.sampled_from([*AWKWARD, "{x}", "a\tb", None])),
        min_size=2,
        max_size=20,
    )
)
def test_agrees_with_liac_arff(write, rows):
    rows = [[*row, "pq"[at % 2]] for at, row in enumerate([(0.5, "<script>"), *rows])]
    kinds = [("the size", "REAL"), ("word", "STRING"), ("y", ["p", "q"])]
    content = arff.dumps(
        {"relation": "r", "attributes": kinds, "data": [row for row in rows if row[1] != "{x}"] + [[1, "a", "q"]]}
    )
    training, theirs = load(write(content), keep="1,2"), arff.loads(content)["data"]
    np.testing.assert_array_equal(training.data.values[0], np.array([row[0] for row in theirs], float))
    words = training.schema.columns[1].values
    assert [None if np.isnan(code) else words[int(code)] for code in training.data.values[1]] == [
        row[1] for row in theirs
    ]


def test_either_format_trains_and_predicts_the_other():
    paths = DATASETS / "pima.csv", DATASETS / "pima.arff"
    one, other = map(auc45cli.train, paths)
    pd.testing.assert_frame_equal(one.predict(paths[1]), other.predict(paths[0]))
