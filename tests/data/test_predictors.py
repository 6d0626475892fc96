"""These tests check that a predictor can be computed from several input columns."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from tables import load

from auc45cli import DataError
from auc45cli.data.encoder import Encoder, labelled_rows
from auc45cli.data.formats.opening import open_source
from auc45cli.data.kinds.number import Number
from auc45cli.data.kinds.predictor import Predictor, ReadResult

OPERANDS = (Number(name="debt"), Number(name="income"))


@dataclass(frozen=True)
class Ratio(Predictor):
    """A Ratio divides one input column by another. No input column has its name."""

    name: str = "debt / income"
    has_missing: bool = True
    input_columns = ("debt", "income")
    accepts_floats = True

    def read(self, get_cells, context):
        debt, income = (operand.read(get_cells, context).values for operand in OPERANDS)
        return ReadResult(debt / income)

    def decimal_evidence(self, get_cells, spelling):
        return [column for operand in OPERANDS for column in operand.decimal_evidence(get_cells, spelling)]

    def threshold_text(self, threshold):
        return str(threshold)


@pytest.fixture
def schema(write):
    """Return a schema whose predictors are the ratio and one of its inputs."""
    trained = load(write("debt,income,y\n3,8,a\n1,2,b\n", "train.csv")).schema
    return replace(trained, columns=(Ratio(), trained.columns[0]))


def read_rows(schema, path):
    with open_source(path, {}, schema.expected()) as source:
        return labelled_rows(schema, source, {})


def test_a_predictor_is_computed_from_its_input_columns(schema, write, block_size):
    # Only `income` shows the decimal comma, which makes 1.000 a thousand.
    rows = read_rows(schema, write("income;y;debt\n" + "2,5;a;1.000\n4;b;1\n;a;3\n" * 50))
    np.testing.assert_array_equal(rows.values, [[400, 0.25, np.nan] * 50, [1000, 1, 3] * 50])


def test_an_absent_input_column_is_named(schema, write):
    with pytest.raises(DataError, match="no column 'income', which the model needs"):
        read_rows(schema, write("debt,y\n1,a\n"))


def test_the_input_columns_are_requested_and_may_be_missing(schema, write):
    assert list(schema.expected().optional_columns) == ["debt", "income"]
    with open_source(write("income,debt\n1,2\n"), {}, schema.expected()) as source:
        request = Encoder(schema, [0], source, {}).read_request()
    assert request.columns == [0, 1]
    assert request.keep_blank_rows
