"""These tests compare whole reports with the files in `golden/`, character by character.

After an intended change, `UPDATE_GOLDEN=1 make test` rewrites the files.
"""

import os
import shutil
from pathlib import Path

import pytest
from tables import DATASETS

COMMANDS = {
    "train-default": "train datasets/hepatitis.arff --verbose",
    "train-paper": "train datasets/haberman.csv -a auc45-paper --verbose --show-splits 1",
    "train-c45": "train datasets/cheat.csv -a c45 --show-splits",
    "train-many-classes": "train datasets/ecoli.csv --max-leaves 8",
    "train-budget": "train datasets/pima.csv --max-fpr 0.1 --max-rules 3",
    "rules": "rules datasets/yeast4.csv --format text",
    "rules-c45": "rules datasets/pima.csv -a c45 --rule-list --format text",
    "evaluate": "evaluate datasets/pima.csv -a gini --cv 3 --beta 2 --plot",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_report_matches_its_golden_file(cli, name):
    shutil.copytree(DATASETS, "datasets")
    result = cli(*COMMANDS[name].split())
    path = Path(__file__).parent / "golden" / f"{name}.txt"
    actual = f"$ auc45 {COMMANDS[name]}\n{result.out}{result.err}"
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text(actual, encoding="utf-8")
    assert actual == path.read_text(encoding="utf-8")
