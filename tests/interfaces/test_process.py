"""These tests run auc45 as a real process, to check pipes, terminals, signals, locales and imports."""

import compileall
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from tables import DATASETS

import auc45cli

COMMAND = [sys.executable, "-m", "auc45cli"]
PIMA = DATASETS / "pima.csv"
HEADER, BODY = PIMA.read_bytes().split(b"\n", 1)
MANY_ROWS = HEADER + b"\n" + BODY * 500
IS_WINDOWS = sys.platform == "win32"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("process") / "model.json"
    auc45cli.train(PIMA).save(path)
    return path


def on_terminal(*arguments, **variables):
    """Run a command on an 80-column terminal with these environment variables, and return its status and output."""
    pty = pytest.importorskip("pty", reason="Windows has no pty")
    reader, terminal = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    environment |= {"TERM": "xterm", "COLUMNS": "80", **variables}
    process = subprocess.Popen(
        [*COMMAND, *arguments], stdin=terminal, stdout=terminal, stderr=terminal, env=environment
    )
    os.close(terminal)
    output = b""
    try:
        while chunk := os.read(reader, 65536):
            output += chunk
    except OSError:
        os.close(reader)
    return process.wait(), output.decode()


def test_predict_ends_quietly_when_the_reader_closes_the_pipe(model, write):
    process = subprocess.Popen(
        [*COMMAND, "predict", write(MANY_ROWS), "-m", model], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert process.stdout.readline().startswith(HEADER)
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == 0


def limit_file_size():
    """Make writing fail after one megabyte, as it would on a full disk."""
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))


@pytest.mark.parametrize(
    ("tail", "set_up"),
    [
        pytest.param(b"1,2\n", None, id="bad row"),
        pytest.param(
            b"", limit_file_size, id="full disk", marks=pytest.mark.skipif(IS_WINDOWS, reason="Windows has no rlimit")
        ),
    ],
)
def test_a_failure_half_way_leaves_the_old_file(model, write, tmp_path, tail, set_up):
    old = write("old", "out.csv")
    run = subprocess.run(
        [*COMMAND, "predict", "-m", model, "-o", old], input=MANY_ROWS + tail, capture_output=True, preexec_fn=set_up
    )
    assert (run.returncode, run.stderr.count(b"\n")) == (1, 1)
    assert (old.read_text(), list(tmp_path.iterdir())) == ("old", [old])


@pytest.mark.skipif(IS_WINDOWS, reason="Windows cannot send these signals to another process")
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_the_old_file(model, write, tmp_path, signal_number):
    old = write("old", "out.csv")
    process = subprocess.Popen(
        [*COMMAND, "predict", "-m", model, "-o", old],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    process.stdin.write(MANY_ROWS)
    while len(list(tmp_path.iterdir())) < 2:
        time.sleep(0.01)
    process.send_signal(signal_number)
    assert process.communicate()[1].strip() == b""
    assert process.returncode == 128 + signal_number
    assert (old.read_text(), list(tmp_path.iterdir())) == ("old", [old])


# This program runs auc45, and raises a signal in another thread once the output is open, as a Windows console does.
SIGNALLED_PROGRAM = """
import os, signal, sys, threading, time
from auc45cli.cli.main import main

def interrupt(signal_number):
    while len(os.listdir()) < 2:
        time.sleep(0.01)
    time.sleep(0.5)  # By now the command is usually waiting for more input, which is the harder case.
    signal.raise_signal(signal_number)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt, args=[int(sys.argv.pop())], daemon=True).start()
main()
"""


@pytest.mark.parametrize("name", ["SIGINT", "SIGBREAK"] if IS_WINDOWS else ["SIGINT"])
def test_ctrl_c_ends_the_wait_for_a_silent_pipe(model, write, tmp_path, name):
    old = write("old", "out.csv")
    signal_number = int(getattr(signal, name))
    command = [sys.executable, "-c", SIGNALLED_PROGRAM, "predict", "-m", model, "-o", old, str(signal_number)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tmp_path) as process:
        process.stdin.write(PIMA.read_bytes())
        process.stdin.flush()
        assert process.wait(timeout=60) == 128 + signal_number
    assert (old.read_text(), list(tmp_path.iterdir())) == ("old", [old])


def test_a_terminal_on_stdin_gets_usage():
    status, output = on_terminal("train")
    assert status == 2
    assert "Usage" in output


def test_a_terminal_gets_colour_unless_no_color_is_set():
    assert "\x1b[1m" in on_terminal("train", PIMA)[1]
    assert "\x1b" not in on_terminal("train", PIMA, NO_COLOR="1")[1]


def test_nineteen_classes_fit_eighty_columns(write):
    frame = pd.DataFrame({"x": [row % 19 for row in range(1900)]})
    frame["y"] = "a-rather-long-class-name-" + frame.x.astype(str)
    _, output = on_terminal("train", write(frame.to_csv(index=False)), NO_COLOR="1")
    report_lines = [line.rpartition("\r")[2] for line in output.split("\r\n") if "auc45: warning:" not in line]
    assert max(map(len, report_lines)) <= 80
    assert "…" not in output
    assert output.count(" 100") >= 19


def test_data_is_utf8_in_a_legacy_locale_and_reports_lose_no_letter(write, tmp_path):
    path = write("größe,年\n" + "klein,да\ngroß,нет\n" * 10)
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}

    def output(*arguments, status=0):
        run = subprocess.run([*COMMAND, *arguments, "-m", tmp_path / "m.json"], env=environment, capture_output=True)
        assert run.returncode == status, run.stderr
        return run.stdout + run.stderr

    def as_printed(text):
        return text.encode("utf-8" if IS_WINDOWS else "ascii", "backslashreplace")

    assert as_printed("'größe', '年'") in output("train", path, "--target", "absent", status=1)
    report = output("train", path, "--target", "年")
    assert as_printed("`- größe") in report
    assert as_printed("нет") in report
    assert "klein,да,да," in output("predict", path).decode()
    assert "THEN 年 = да" in output("rules", "--format", "text").decode()


@pytest.mark.parametrize(
    ("arguments", "also_unneeded"),
    [
        (["--help"], ["numpy", "pyarrow"]),
        (["rules", "-m", "MODEL"], ["pyarrow"]),
        (["export", "-m", "MODEL"], ["pyarrow"]),
        (["train", DATASETS / "cheat.csv"], []),
        (["train", DATASETS / "hepatitis.arff", "--rule-list"], []),
        (["predict", DATASETS / "pima.arff", "-m", "MODEL", "--explain"], []),
        (["predict", PIMA, "-m", "MODEL", "-o", "out.arff"], []),
        (["evaluate", PIMA, "-m", "MODEL"], []),
    ],
)
def test_commands_do_not_import_heavy_packages_that_they_do_not_need(model, tmp_path, arguments, also_unneeded):
    arguments = [model if argument == "MODEL" else argument for argument in arguments]
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "auc45cli" in imported
    assert not imported & {"pandas", "scipy", "matplotlib", "joblib", *also_unneeded}


@pytest.mark.parametrize("is_in_folder", [False, True])
def test_predict_refuses_to_append_its_output_to_its_input(model, write, tmp_path, is_in_folder):
    path = write(PIMA.read_bytes())
    with path.open("ab") as output:
        command = [*COMMAND, "predict", tmp_path if is_in_folder else path, "-m", model]
        run = subprocess.run(command, stdout=output, stderr=subprocess.PIPE)
    assert run.returncode == 2
    assert (b"inside an input folder" if is_in_folder else b"also an input") in run.stderr
    assert path.read_bytes() == PIMA.read_bytes()


def test_compare_gives_the_same_figures_in_worker_processes(cli):
    arguments = ["compare", DATASETS / "haberman.csv", "-a", "c45,gini", "--cv", "2", "--format", "markdown"]
    run = subprocess.run([*COMMAND, *arguments, "--jobs", "2"], capture_output=True, check=True)
    in_one_process = cli(*arguments, "--jobs", "1").out
    assert run.stdout.decode().splitlines()[:5] == in_one_process.splitlines()[:5]


def shell(line, folder):
    """Run a line of bash in which `auc45` is the package under test."""
    if IS_WINDOWS:
        pytest.skip("the shells of Windows have no /dev, and cannot close a standard stream")
    script = f'auc45() {{ "{sys.executable}" -m auc45cli "$@"; }}; {line}'
    return subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("output", ["/dev/stdout >>", "/dev/fd/3 3>>"])
def test_an_open_stream_is_appended_to(model, write, tmp_path, output):
    log = write("earlier\n", "log")
    assert shell(f"auc45 predict {PIMA} -m {model} -o {output} log", tmp_path).returncode == 0
    assert (log.read_text().split("\n")[0], log.read_text().count("\n")) == ("earlier", 770)


def test_a_closed_standard_stream_is_an_error_only_if_it_is_needed(model, write, tmp_path):
    headerless = write(BODY)  # The missing header causes a warning.
    quiet = shell(f"auc45 predict {headerless} -m {model} 2>&-", tmp_path)
    assert (quiet.returncode, quiet.stdout.count("\n"), "warning" in quiet.stdout) == (0, 769, False)
    assert shell(f"auc45 predict {headerless} -m {model} -o out.csv <&- >&- 2>&-", tmp_path).returncode == 0
    assert (tmp_path / "out.csv").read_text() == quiet.stdout
    for line in ("auc45 train <&-", f"auc45 train {PIMA} >&-", f"auc45 predict {PIMA} -m {model} >&-"):
        run = shell(line, tmp_path)
        assert (run.returncode, run.stderr.count("\n"), run.stderr[:13]) == (1, 1, "auc45: error:")


def test_the_commands_run_from_bytecode_without_source_files(tmp_path):
    package = tmp_path / "auc45cli"
    shutil.copytree(Path(auc45cli.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    assert compileall.compile_dir(package, legacy=True, quiet=1)
    for source in list(package.rglob("*.py")):
        source.unlink()

    def output_of(*command):
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "COLUMNS": "200"}
        run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        return run.stdout

    imported_file = output_of(sys.executable, "-c", "import auc45cli; print(auc45cli.__file__)").strip()
    assert Path(imported_file).samefile(package / "__init__.pyc")
    assert output_of(*COMMAND, "--version") == f"auc45 {auc45cli.__version__}\n"
    assert "Make the best tree that has at most this many leaves." in output_of(*COMMAND, "train", "--help")
    output_of(*COMMAND, "train", DATASETS / "cheat.csv", "-m", "model.json")
    assert auc45cli.load(tmp_path / "model.json").algorithm == "auc45"
