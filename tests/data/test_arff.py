"""These tests check that ARFF and KEEL files are read as Weka reads them, and that invalid ones are refused."""

import arff
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import AWKWARD_TEXTS, DATASETS, load

import auc45cli
from auc45cli import DataError

HEADER = "@relation r\n@attribute x numeric\n@attribute kind {a,'b c','?'}\n@attribute y {no,yes}\n@data\n"
CLEAN = HEADER + "1.5,a,no\n0,'b c',yes\n?,'?',no\n4,?,yes\n"
# Each variant writes the same table as CLEAN in another way.
VARIANTS = {
    "clean": CLEAN,
    "capitals and tabs": (
        CLEAN.replace("@attribute ", "@ATTRIBUTE\t").replace("numeric", "REAL").replace("@data", "@Data")
    ),
    "comments": "% a {note}\n" + CLEAN.replace("\n", " % it's, here\n") + "%\n",
    "double quotes": CLEAN.replace("'", '"'),
    "spaces around commas": CLEAN.replace(",", " , "),
    "spaces instead of commas": CLEAN.replace(",", " "),
    "trailing commas": CLEAN.replace("no\n", "no,\n"),
    "unusual spacing in types": CLEAN.replace("kind {", "kind{").replace("numeric", "integer [1,10]"),
    "sparse": HEADER + "{0 1.5}\n{1 'b c', 2 yes}\n{0 ?, 1 '?'}\n{0 4,1 ?,2 yes}\n",
    "keel": (
        CLEAN.replace("numeric", "real[0,4]")
        .replace("@data", "@inputs x, kind\n@output y\n@data")
        .replace("\n?", "\n<null>")
    ),
    "escapes": CLEAN.replace("0,'b c'", "0,'b\\u0020\\143'"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_gives_the_same_table(write, variant):
    training = load(write(VARIANTS[variant], "any.name"))
    np.testing.assert_array_equal(training.data.values, [[1.5, 0, np.nan, 4], [0, 1, 2, np.nan]])
    assert training.schema.columns[1].values == ("a", "b c", "?")
    assert training.data.labels.tolist() == [0, 1, 0, 1]


def test_dense_and_sparse_rows_may_have_weights(write):
    training = load(write(HEADER + "1,a,no,{5}\n{0 2, 2 yes}, {0.5}\n3,a,yes\n"))
    assert training.data.weights.tolist() == [5, 0.5, 1]


def test_the_declared_output_is_the_target_and_a_class_with_no_rows_is_dropped(write):
    content = "@relation r\n@attribute y {A,a,b}\n@attribute x real\n@outputs y\n@data\nA,1\na,2\n"
    assert load(write(content)).schema.classes == ("A", "a")


def test_date_and_string_attributes_are_read(write):
    header = '@relation r\n@attribute d date "dd/MM/yyyy"\n@attribute s string\n@attribute y {a,b}\n@data\n'
    training = load(write(header + "02/01/1970,p,a\n01/02/1970,q,b\n"), keep="d")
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
        (HEADER, "no rows"),
    ],
)
def test_an_invalid_file_is_refused_with_the_cause(write, content, message):
    with pytest.raises(DataError, match=message):
        load(write(content))


NUMBERS = st.floats(-1e9, 1e9) | st.none()
WORDS = st.sampled_from([*AWKWARD_TEXTS, "a\tb", None])


@given(st.lists(st.tuples(NUMBERS, WORDS), min_size=2, max_size=20))
def test_the_reader_agrees_with_liac_arff(write, random_rows):
    # The fixed first and last rows make sure that each column has two values, and that both classes occur.
    rows = [[number, word, "pq"[index % 2]] for index, (number, word) in enumerate([(0.5, "<script>"), *random_rows])]
    rows.append([1, "a", "q"])
    attributes = [("the size", "REAL"), ("word", "STRING"), ("y", ["p", "q"])]
    content = arff.dumps({"relation": "r", "attributes": attributes, "data": rows})
    expected_numbers, expected_words, _ = zip(*arff.loads(content)["data"], strict=True)

    training = load(write(content), keep="1,2")
    numbers, codes = training.data.values
    categories = training.schema.columns[1].values
    words = tuple(None if np.isnan(code) else categories[int(code)] for code in codes)
    np.testing.assert_array_equal(numbers, np.array(expected_numbers, float))
    assert words == expected_words


def test_a_model_from_csv_or_arff_predicts_the_other_format_alike():
    csv_path = DATASETS / "pima.csv"
    arff_path = DATASETS / "pima.arff"
    csv_model = auc45cli.train(csv_path)
    arff_model = auc45cli.train(arff_path)
    pd.testing.assert_frame_equal(csv_model.predict(arff_path), arff_model.predict(csv_path))
