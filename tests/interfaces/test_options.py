"""These tests check that the one declaration of each option serves the API, the help and the shell's completion."""

import inspect
import os
import pydoc
import subprocess
import sys

import numpy as np
import pytest
from tables import DATASETS

import auc45cli
from auc45cli import Model, UsageError
from auc45cli.keywords import OPTIONS
from auc45cli.learn.configure import configure
from auc45cli.options import Options, flag_name
from auc45cli.registry import ALGORITHMS

CHEAT = DATASETS / "cheat.csv"
COMMANDS = ["train", "predict", "evaluate", "rules", "compare", "export"]


@pytest.mark.parametrize(
    "function", [auc45cli.train, auc45cli.evaluate, auc45cli.compare, Model.predict, Model.evaluate, Model.rules_on]
)
def test_help_shows_every_keyword_and_its_meaning(function):
    shown = pydoc.render_doc(function, renderer=pydoc.plaintext)
    parameters = inspect.signature(function).parameters
    assert "na" in parameters
    assert "**" not in shown
    assert all(f"\n    {name}: " in shown for name in parameters if name != "self")


def test_every_option_and_algorithm_is_declared():
    assert set(OPTIONS) == set(Options.__annotations__)
    assert [configure({"algorithm": name}).algorithm for name in ALGORITHMS] == list(ALGORITHMS)
    assert all(name in OPTIONS["algorithm"].help_text for name in ALGORITHMS)


def test_a_misspelt_keyword_gets_the_nearest_real_one():
    with pytest.raises(UsageError, match=r"no keyword 'ignroe'\. Did you mean 'ignore'"):
        auc45cli.train(CHEAT, ignroe="Tid")
    with pytest.raises(UsageError, match=r"no keyword 'explian'\. Did you mean 'explain'"):
        auc45cli.train(CHEAT).predict(CHEAT, explian=True)
    with pytest.raises(UsageError, match="does not take 'max_depth'"):
        auc45cli.train(CHEAT).evaluate(CHEAT, max_depth=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_leaves": 0}, "--max-leaves must be greater than or equal to 1, not 0"),
        ({"max_depth": 1.5}, "--max-depth must be a valid integer, not 1.5"),
        ({"max_fpr": float("nan")}, "--max-fpr must be"),
        ({"rule_list": "please"}, "--rule-list must be a valid boolean"),
        ({"criterion": "gainratio"}, "Did you mean 'gain-ratio'"),
        ({"separator": ";;"}, "--separator must be one character"),
    ],
)
def test_a_bad_value_is_named(options, message):
    with pytest.raises(UsageError, match=message):
        auc45cli.train(CHEAT, **options)


def test_numpy_values_are_taken_and_saved(tmp_path):
    options = {"max_leaves": np.int64(3), "max_fpr": np.float32(0.5), "no_prune": np.True_}
    auc45cli.train(CHEAT, ignore=np.array(["Refund"]), **options).save(tmp_path / "model.json")
    assert auc45cli.load(tmp_path / "model.json").settings == options


@pytest.mark.parametrize("command", COMMANDS)
def test_help_leads_with_examples_and_has_panels(cli, command):
    out = cli(command, "--help").out
    assert out.index(f"\n auc45 {command} ") < out.index("─ Model and output ─") < out.index("─ Reading ─")


def test_evaluate_has_a_flag_for_every_option(cli):
    out = cli("evaluate", "-h").out
    assert all(f"{flag_name(name)} " in out for name in OPTIONS)


def test_the_version_is_printed_and_no_command_shows_the_help(cli):
    assert cli("--version").out == f"auc45 {auc45cli.__version__}\n"
    assert "predict" in cli(status=2).out


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("auc45 e", ["evaluate", "export"]),
        ("auc45 train -a c4", ["c45", "c45-cost"]),
        ("auc45 compare -a c45,i", ["c45,id3"]),
        ("auc45 export --format s", ["sql", "svg"]),
        ("auc45 evaluate --metric roc", ["roc_auc"]),
        ("auc45 train --max-fp", ["--max-fpr"]),
        # Where nothing is offered, the shell lists files.
        ("auc45 train da", []),
        ("auc45 predict -m mo", []),
    ],
)
def test_the_shell_completes_commands_flags_and_values(line, offered):
    variables = {"_AUC45_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    command = [sys.executable, "-m", "auc45cli"]
    process = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert process.stdout.split() == offered
