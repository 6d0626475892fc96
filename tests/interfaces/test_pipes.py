"""These tests run `predict` in a pipeline, and check closed pipes, memory limits and interruptions."""

import errno
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from tables import mixed_frame

from auc45cli.cli import streams
from auc45cli.threads import parallel_map

FRAME = mixed_frame(rows=300)
COMMAND = [sys.executable, "-m", "auc45cli", "predict", "-m", "model.json"]


@pytest.fixture(autouse=True)
def model(cli, write):
    cli("train", write(FRAME.to_csv(index=False)), "-m", "model.json")


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_each_row_is_predicted_before_the_next_is_written(cli, write, format):
    rows = FRAME.head(6).replace({"size": {"S": "Ś"}})
    text = rows.to_csv(index=False) if format == "csv" else rows.to_json(orient="records", lines=True)
    expected = cli("predict", write(text, "rows"), "-m", "model.json").out.splitlines(keepends=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with ThreadPoolExecutor(1) as waiter, subprocess.Popen(COMMAND, **pipes) as process:
        try:
            for line, expected_line in zip(text.splitlines(keepends=True), expected, strict=True):
                process.stdin.write(line)
                process.stdin.flush()
                assert waiter.submit(process.stdout.readline).result(timeout=60) == expected_line
        except BaseException:
            process.kill()
            raise
        out, err = process.communicate("\nSource: a note below the table\n" if format == "csv" else "")
    assert (process.returncode, out) == (0, ""), err
    assert ("notes below the table" in err) == (format == "csv")


def test_a_fast_pipe_gives_what_a_file_gives(cli, write):
    text = FRAME.to_csv(index=False) + FRAME.to_csv(index=False, header=False) * 1200
    piped = subprocess.run(COMMAND, input=text.encode(), capture_output=True, check=True)
    assert piped.stdout.decode() == cli("predict", write(text, "rows"), "-m", "model.json").out


def test_a_key_that_had_missing_values_may_be_left_out_of_a_first_row(cli):
    result = cli("predict", "-m", "model.json", stdin=b'{"x": 2.5}\n')
    assert json.loads(result.out)["rule"] > 0
    assert "lack" in result.err


@pytest.mark.parametrize("platform", ["win32", "linux"])
def test_windows_calls_a_closed_pipe_an_invalid_argument(monkeypatch, platform):
    def write_to_closed_pipe():
        with streams.until_closed():
            raise OSError(errno.EINVAL, "Invalid argument")

    discarded = []
    monkeypatch.setattr(streams, "discard_output", lambda: discarded.append(True))
    monkeypatch.setattr(sys, "platform", platform)
    if platform == "win32":
        write_to_closed_pipe()
        assert discarded
    else:
        with pytest.raises(OSError, match="Invalid"):
            write_to_closed_pipe()


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_a_wide_file_trains_in_a_limited_address_space(write):
    wide = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(60, 5000)).round(4))
        .add_prefix("x")
        .assign(y=["a", "b"] * 30)
    )
    command = [*COMMAND[:3], "train", write(wide.to_csv(index=False)), "--max-depth", "1", "-j", "2"]
    subprocess.run(["bash", "-c", 'ulimit -v 4000000; exec "$@"', "-", *command], check=True, capture_output=True)


def test_an_interruption_does_not_wait_for_threads():
    release = threading.Event()
    finished = []

    def work(item):
        if item:
            release.wait(20)
            finished.append(item)

    results = parallel_map(work, range(3), jobs=2)
    next(results)
    with pytest.raises(KeyboardInterrupt):
        results.throw(KeyboardInterrupt)
    assert not finished
    release.set()
