import io
import sys
from types import SimpleNamespace

import pytest
from engines import ENGINES
from hypothesis import HealthCheck, settings

from auc45cli.cli.main import run
from auc45cli.data.streams import text

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--engines", default="sqlite,duckdb", help=f"where to run the SQL: any of {', '.join(ENGINES)}")


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        metafunc.parametrize("engine", metafunc.config.getoption("engines").split(","), indirect=True, scope="session")


@pytest.fixture(scope="session")
def engine(request):
    with ENGINES[request.param]() as running:
        yield running


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command in this process, in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        found = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert found == status, err
        return SimpleNamespace(out=out, err=err)

    return call


@pytest.fixture(params=[None, 400])
def block_size(request, monkeypatch):
    """Small blocks put a file's later rows through the paths that large files take."""
    if request.param:
        monkeypatch.setattr(text, "BLOCK_BYTES", request.param)


@pytest.fixture
def write(tmp_path):
    def to_file(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return to_file
