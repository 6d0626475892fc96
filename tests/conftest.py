"""This module holds the fixtures and the pytest options that all tests share."""

import io
import os
import sys
from types import SimpleNamespace

import pytest
from engines import ENGINES
from hypothesis import HealthCheck, settings
from tables import ROOT

from auc45cli.cli.main import run
from auc45cli.data.streams import text

# Hypothesis draws the same examples on every run and has no time limit, so that no test is flaky.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    """Add `--engines`. By default, only the SQL engines that need no server are used."""
    parser.addoption("--engines", default="sqlite,duckdb", help=f"where to run the SQL: any of {', '.join(ENGINES)}")


def pytest_configure():
    """Let the processes that tests start import this checkout from any folder, even if it is not installed."""
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))


def pytest_generate_tests(metafunc):
    """Run each test that takes the `engine` fixture once for each chosen engine."""
    if "engine" in metafunc.fixturenames:
        metafunc.parametrize("engine", metafunc.config.getoption("engines").split(","), indirect=True, scope="session")


@pytest.fixture(scope="session")
def engine(request):
    """Start one SQL engine, and keep it running for all the tests."""
    with ENGINES[request.param]() as running_engine:
        yield running_engine


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Return a function that runs a command, checks its exit status, and returns its `out` and `err`.

    The command runs in this process, in an empty folder.
    """
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, status=0, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        actual_status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert actual_status == status, err
        return SimpleNamespace(out=out, err=err)

    return run_command


@pytest.fixture(params=[None, 400])
def block_size(request, monkeypatch):
    """Run a test twice: with the usual block size, and with one so small that a file is read as large files are."""
    if request.param:
        monkeypatch.setattr(text, "BLOCK_BYTES", request.param)


@pytest.fixture
def write(tmp_path):
    """Return a function that writes text or bytes to a temporary file, and returns the file's path."""

    def write_file(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file
