"""The entry point: finds the command, and turns every expected failure into a message and a status."""

import ctypes
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from auc45cli import __version__
from auc45cli.cli.options import with_default_depth
from auc45cli.cli.streams import discard_output, show, stand_in_for_closed, warn
from auc45cli.errors import Auc45Error

_SIGNALLED = 128  # Plus the signal's number, as shells report it.
_MALLOC = {-1: 2**28, -4: 0, -8: 1}  # M_TRIM_THRESHOLD, M_MMAP_MAX and M_ARENA_MAX, as malloc.h numbers them.
_COMMANDS = ("train", "predict", "evaluate", "drift", "rules", "compare", "export")


def build_app(commands: Sequence[str] = _COMMANDS) -> typer.Typer:
    """Each command is the function of that name in the module of that name."""
    app = typer.Typer(
        context_settings={"help_option_names": ["-h", "--help"]}, no_args_is_help=True, pretty_exceptions_enable=False
    )
    app.callback()(auc45)
    for name in commands:
        app.command()(getattr(import_module(f"auc45cli.cli.{name}"), name))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        show(f"auc45 {__version__}\n")
        raise typer.Exit


def auc45(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn an imbalanced table into one small, readable decision tree that finds the rare class.

    auc45 train data.csv --target Cheat -m model.json
    auc45 predict new.csv -m model.json --explain
    auc45 evaluate test.csv -m model.json --require 'tpr>=0.8'
    """


def run(arguments: list[str]) -> int:
    # Typer sets up every option of every command that it is given, so it is given just the one that is named.
    app = build_app([name for name in arguments[:1] if name in _COMMANDS] or _COMMANDS)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(message)
            return app(with_default_depth(arguments), prog_name="auc45", standalone_mode=False) or 0
    except SystemExit as stop:
        return int(stop.code or 0)
    except typer.TyperException as error:
        _show_usage(error)
        return error.exit_code
    except Auc45Error as error:
        warn(error, kind="error")
        return error.status
    except MemoryError:
        warn("Out of memory. Try fewer rows or columns, or --jobs 1.", kind="error")
    except OSError as error:
        warn(f"Cannot write the output: {error.strerror or error}.", kind="error")
        discard_output()
    return 1


def _show_usage(error: typer.TyperException) -> None:
    """As plain lines, like any other error. Typer's own box would wrap them even off a terminal."""
    if message := error.format_message():  # With no command there is none: Typer has shown the help.
        context = getattr(error, "ctx", None)
        usage = f"\n{context.get_usage()}\n'{context.command_path} --help' lists the options." if context else ""
        warn(message + usage, kind="error")


def _stop(number: int, _: Any) -> None:
    """Unwind, so that a half-written file is removed."""
    raise SystemExit(_SIGNALLED + number)


def _keep_freed_memory() -> None:
    """glibc would hand each large array back to the system, which has to clear it again for the next."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for parameter, value in _MALLOC.items():
            mallopt(parameter, value)


def main() -> None:
    stand_in_for_closed()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads are not used here, and take time to start.
    _keep_freed_memory()
    gc.set_threshold(500_000)  # Imports make many objects and no garbage.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), _stop)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    if status > _SIGNALLED and "joblib" not in sys.modules:  # joblib has worker processes to stop.
        os._exit(status)  # Without waiting for threads that were interrupted.
    gc.freeze()  # There is no point in looking for garbage on the way out.
    sys.exit(status)
