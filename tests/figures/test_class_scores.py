"""Each `score_CLASS` column holds the probability of the class that it names, in every output format."""

import io
from pathlib import Path

import arff
import pandas as pd
import pytest

import auc45cli

# The classes first appear out of alphabetical order, and no two are equally common in any region.
COUNTS = pd.DataFrame(
    {
        "pear": [600, 50, 100, 150],
        "apple": [250, 700, 50, 50],
        "quince": [100, 150, 650, 250],
        "fig": [50, 100, 200, 550],
    },
    index=["north", "east", "south", "west"],
)
SHARES = COUNTS.div(COUNTS.sum(axis=1), axis=0)
TRAINING_TEXT = "region,fruit\n" + "".join(
    f"{region},{fruit}\n" * count for (region, fruit), count in COUNTS.stack().items()
)
REGIONS = ["west", "north", "west", "south", "east", "north"]
# Scores are smoothed, but with 1,000 rows in a leaf they stay this near to its shares, which differ by 0.05 or more.
SMOOTHING = 0.02


def read_arff(path):
    content = arff.loads(Path(path).read_text())
    return pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])


READERS = {
    "csv": pd.read_csv,
    "tsv": lambda path: pd.read_csv(path, sep="\t"),
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "parquet": pd.read_parquet,
    "arff": read_arff,
}


def assert_scores_are_shares(scored):
    expected = SHARES.loc[REGIONS]
    for fruit in COUNTS:
        assert scored[f"score_{fruit}"].tolist() == pytest.approx(expected[fruit].tolist(), abs=SMOOTHING)
    assert scored.prediction.tolist() == expected.idxmax(axis=1).tolist()
    assert scored.score.tolist() == [row[f"score_{row.prediction}"] for _, row in scored.iterrows()]
    assert scored.filter(like="score_").sum(axis=1).tolist() == pytest.approx([1] * len(REGIONS))


@pytest.mark.parametrize("extension", READERS)
def test_every_output_format_names_each_score_for_its_class(cli, write, extension):
    cli("train", write(TRAINING_TEXT), "-a", "id3", "-m", "model.json")
    new_rows = write("\n".join(["region", *REGIONS, ""]), "new.csv")
    cli("predict", new_rows, "-m", "model.json", "-o", f"scored.{extension}")
    assert_scores_are_shares(READERS[extension](f"scored.{extension}"))


@pytest.mark.parametrize("algorithm", ["auc45", "c45", "gini"])
def test_the_api_names_each_score_for_its_class(algorithm):
    model = auc45cli.train(pd.read_csv(io.StringIO(TRAINING_TEXT)), algorithm=algorithm, estimate=False)
    assert_scores_are_shares(model.predict(pd.DataFrame({"region": REGIONS})))
    assert_scores_are_shares(pd.DataFrame([model.predict({"region": region}) for region in REGIONS]))


def test_a_missing_value_in_c45_gets_the_shares_of_all_the_leaves():
    model = auc45cli.train(pd.read_csv(io.StringIO(TRAINING_TEXT)), algorithm="c45", estimate=False)
    scored = model.predict(pd.DataFrame({"region": ["north", None]}))
    for fruit, share in SHARES.mean().items():
        assert scored[f"score_{fruit}"][1] == pytest.approx(share, abs=0.002)
