"""These tests check how a model behaves at a Python prompt and in a notebook."""

import io
import xml.etree.ElementTree as ET

import pandas as pd
import pytest
from tables import mixed_frame

import auc45cli

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FRAME = mixed_frame(colours=("<script>", "b&c", "blue", "grey"))


@pytest.fixture(scope="module", params=[{}, {"max_rules": 3}, {"algorithm": "scorecard"}], ids=str)
def model(request):
    """Return a tree, a rule list and a scorecard in turn."""
    return auc45cli.train(FRAME, **request.param)


def test_a_dict_is_predicted_as_one_row(model):
    expected = model.predict(FRAME.head(30), explain=True).to_dict("records")
    assert [model.predict(row, explain=True) for row in FRAME.head(30).to_dict("records")] == expected
    assert model.predict({"x": "2.5", "n": None, "colour": "grey", "size": "S"})["prediction"] in ("yes", "no")
    with pytest.warns(UserWarning, match="lacks 'x'"):
        assert model.predict({"n": 1, "tags": [1, 2]}) == model.predict(dict.fromkeys(FRAME) | {"n": 1})
    with pytest.raises(auc45cli.DataError, match=r"the row has no column 'x', which the model needs\.$"):
        auc45cli.train(mixed_frame(missing_share=0)[["x", "n", "y"]]).predict({"n": 1})
    with pytest.raises(auc45cli.UsageError, match="several values"):
        model.predict(FRAME.to_dict("list"))


def test_a_notebook_shows_the_diagram_and_the_metrics(model):
    page = ET.fromstring(model._repr_html_())
    title_row, value_row, _ = page.findall("table/tr")
    titles = [cell.text for cell in title_row]
    figures = [cell.text for cell in value_row]
    assert float(figures[titles.index("AUC")]) == pytest.approx(model.estimate.auc, abs=5e-4)
    assert "<script>" in "".join(page.find("{*}svg").itertext())


def test_print_shows_the_model(model):
    text = str(model)
    assert text.split()[0] == {"tree": "Tree", "rule_list": "Rules", "scorecard": "Scorecard"}[model.classifier.form]
    assert "colour" in text
    assert "--full" not in text
    assert "\n" not in repr(model)


def test_rules_frame_matches_the_csv_output(model, cli):
    model.save("model.json")
    expected = pd.read_csv(io.StringIO(cli("rules", "-m", "model.json", "-f", "csv").out), index_col="id")
    pd.testing.assert_frame_equal(model.rules_frame(), expected)
    assert model.rules_frame().rows.tolist() == [rule.rows for rule in model.all_rules]
