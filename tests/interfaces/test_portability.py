"""These tests cover the quoting and the handling of files, which differ between Windows and other systems."""

import os
import sys
from pathlib import Path

import pytest
from shells import split_as_shell
from tables import AWKWARD_TEXTS, DATASETS

from auc45cli.errors import UsageError, shell_flag
from auc45cli.files import check_outputs

CHEAT = DATASETS / "cheat.csv"
only_on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows behaves in this way")


def test_the_shell_passes_on_each_suggested_value_unchanged():
    values = [*AWKWARD_TEXTS, "", "R&D", "a|b", "x>=1", "a^b", 'a "b & c" d', "my folder\\", 'a\\"b', "年齢", "(n)"]
    pasted = " ".join(shell_flag("--na", value) for value in values)
    assert split_as_shell(pasted) == [argument for value in values for argument in ("--na", value)]
    assert split_as_shell(shell_flag("--na", "- 1")) == ["--na=- 1"]


@pytest.mark.parametrize(
    ("value", "on_windows", "elsewhere"),
    [
        ("age", "age", "age"),
        ("Marital Status", '"Marital Status"', "'Marital Status'"),
        ("R&D", '"R&D"', "'R&D'"),
        ("size=S,M", '"size=S,M"', "size=S,M"),
        ('5" disk', '"5"" disk"', "'5\" disk'"),
        ("C:\\data", "C:\\data", "'C:\\data'"),
        ("C:\\my data\\", '"C:\\my data\\\\"', "'C:\\my data\\'"),
    ],
)
def test_a_suggested_flag_has_the_quotes_of_the_system(monkeypatch, value, on_windows, elsewhere):
    for platform, expected in [("win32", on_windows), ("linux", elsewhere)]:
        monkeypatch.setattr(sys, "platform", platform)
        assert shell_flag("--na", value) == f"--na {expected}"


def test_the_null_device_is_an_output(cli):
    cli("train", CHEAT, "-m", "model.json")
    assert cli("predict", CHEAT, "-m", "model.json", "-o", os.devnull).out == ""
    assert os.listdir() == ["model.json"]


def test_files_are_told_apart_on_a_drive_that_does_not_number_them(monkeypatch, write):
    real_stat = os.stat

    def stat_without_number(*arguments, **keywords):
        mode, _, *others = real_stat(*arguments, **keywords)
        return os.stat_result([mode, 0, *others])

    data = str(write("", "data.csv"))
    output = str(write("", "out.csv"))
    monkeypatch.setattr(os, "stat", stat_without_number)
    check_outputs([output], [data])
    with pytest.raises(UsageError, match="also an input"):
        check_outputs([data], [data])


@only_on_windows
def test_two_outputs_may_not_differ_only_in_case(cli):
    assert "another output" in cli("train", CHEAT, "-m", "OUT", "--report", "out", status=2).err


@only_on_windows
def test_an_output_that_another_program_has_open_is_kept_and_the_message_says_to_close_it(cli, write):
    path = write("old", "model.json")
    with path.open("rb"):
        assert "close it there" in cli("train", CHEAT, "-m", path, status=1).err
    assert (path.read_bytes(), list(Path().iterdir())) == (b"old", [Path("model.json")])
