"""These tests run `predict` in a pipeline, and check closed pipes, memory limits and interruptions."""

import errno
import gzip
import io
import json
import os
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
    text = (
        rows.to_csv(index=False, lineterminator="\n") if format == "csv" else rows.to_json(orient="records", lines=True)
    )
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


def encoded(format):
    """Return the rows as a file. Each holds bytes that a stream in Windows' text mode would change or stop at."""
    frame = FRAME.assign(note="Ctrl-Z is \x1a")[["note", *FRAME]]
    if format == "parquet":
        return frame.assign(note="\x1a\r\n").to_parquet(compression=None)
    text = frame.to_csv(index=False, lineterminator="\r\n").encode()
    return gzip.compress(text, compresslevel=0) if format == "gzip" else text


@pytest.mark.parametrize("format", ["csv", "gzip", "parquet"])
@pytest.mark.parametrize("arguments", [["train", "--json"], ["predict", "-m", "model.json"]], ids=["train", "predict"])
def test_a_pipe_delivers_every_byte(cli, write, format, arguments):
    piped = subprocess.run([*COMMAND[:3], *arguments], input=encoded(format), capture_output=True, check=True)
    assert piped.stdout.decode() == cli(*arguments, write(encoded(format), "rows")).out


def test_binary_output_is_the_same_in_a_pipe_as_in_a_file(cli, write, tmp_path):
    path = write(encoded("parquet"), "rows")
    cli("predict", path, "-m", "model.json", "-o", "out.parquet")
    piped = subprocess.run([*COMMAND, path, "--format", "parquet"], capture_output=True, check=True)
    assert piped.stdout == (tmp_path / "out.parquet").read_bytes()


def test_a_pipe_that_claims_to_be_seekable_is_read_as_a_pipe(monkeypatch):
    class WindowsPipe(io.FileIO):
        def seekable(self):
            return True

    read_end, write_end = os.pipe()
    os.write(write_end, b"x,y\r\n")
    os.close(write_end)
    with WindowsPipe(read_end) as pipe:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(pipe)))
        original = sys.stdin  # Without a reference, it would be collected and close the pipe.
        streams.set_up_streams()
        assert original.buffer.seekable()
        assert not sys.stdin.buffer.seekable()
        assert sys.stdin.buffer.read() == b"x,y\r\n"


@pytest.mark.parametrize(
    "line",
    [
        "train data.csv",
        "export -m model.json",
        "predict data.csv -m model.json",
        "predict data.csv -m model.json --format parquet",
    ],
)
def test_a_reader_that_has_gone_is_no_error(line):
    read_end, write_end = os.pipe()
    os.close(read_end)
    run = subprocess.run([*COMMAND[:3], *line.split()], stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert (run.returncode, run.stderr) == (0, b"")


def test_predict_ends_when_its_reader_has_gone_though_its_writer_has_not():
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        process.stdin.write(FRAME.head(20).to_csv(index=False).encode())
        process.stdin.flush()
        assert process.wait(timeout=60) == 0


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
