"""Whole reports, to the character. After a change that is meant, `UPDATE_GOLDEN=1 make test` rewrites them."""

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
def test_golden_report(cli, name):
    shutil.copytree(DATASETS, "datasets")
    run, path = cli(*COMMANDS[name].split()), Path(__file__).parent / "golden" / f"{name}.txt"
    found = f"$ auc45 {COMMANDS[name]}\n{run.out}{run.err}"
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text(found, encoding="utf-8")
    assert found == path.read_text(encoding="utf-8")
