"""This module is the entry point. It runs a command, and turns each expected failure into a message and a status."""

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
from auc45cli.cli.repeats import StrictCommand
from auc45cli.cli.streams import discard_output, print_report, set_up_streams, warn
from auc45cli.errors import Auc45Error
from auc45cli.files import is_closed_pipe

_SIGNAL_STATUS_BASE = 128  # Shells report a process that a signal ended as this plus the signal's number.
_GC_THRESHOLD = 500_000  # Imports create many objects and no garbage, so collecting more often only slows start-up.
# The keys are the numbers that glibc's malloc.h gives to the parameters of `mallopt`.
_MALLOC_SETTINGS = {
    -1: 2**28,  # M_TRIM_THRESHOLD keeps up to this many freed bytes for reuse.
    -4: 0,  # M_MMAP_MAX stops large blocks from getting mappings of their own, which are returned when freed.
    -8: 1,  # M_ARENA_MAX makes all threads share one pool of memory.
}
_COMMANDS = ("columns", "train", "predict", "evaluate", "drift", "rules", "compare", "export")


def build_app(commands: Sequence[str] = _COMMANDS) -> typer.Typer:
    """Return the Typer application with these commands. The command NAME is the function NAME in `cli/NAME.py`."""
    app = typer.Typer(
        context_settings={"help_option_names": ["-h", "--help"]}, no_args_is_help=True, pretty_exceptions_enable=False
    )
    app.callback()(auc45)
    for name in commands:
        module = import_module(f"auc45cli.cli.{name}")
        app.command(cls=StrictCommand)(getattr(module, name))
    return app


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print_report(f"auc45 {__version__}\n")
        raise typer.Exit


def auc45(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn an imbalanced table into one small, readable decision tree that finds the rare class.

    auc45 train data.csv --target Cheat -m model.json
    auc45 predict new.csv -m model.json --explain
    auc45 evaluate test.csv -m model.json --require "tpr>=0.8"
    """


def run(arguments: list[str]) -> int:
    """Run the command that the arguments name, and return its exit status."""
    # Typer sets up every option of every command that it is given, so it gets only the command that will run.
    names_a_command = bool(arguments) and arguments[0] in _COMMANDS
    app = build_app(arguments[:1] if names_a_command else _COMMANDS)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(message)
            return app(with_default_depth(arguments), prog_name="auc45", standalone_mode=False) or 0
    except SystemExit as exit_request:
        return int(exit_request.code or 0)
    except typer.TyperException as error:
        _show_usage(error)
        return error.exit_code
    except Auc45Error as error:
        warn(error, kind="error")
        return error.status
    except MemoryError:
        warn("Out of memory. Try fewer rows or columns, or --jobs 1.", kind="error")
    except OSError as error:
        discard_output()
        if is_closed_pipe(error):  # Typer prints the help itself, and does not know how Windows reports this.
            return 0
        warn(f"Cannot write the output: {error.strerror or error}.", kind="error")
    return 1


def _show_usage(error: typer.TyperException) -> None:
    """Print a usage error like any other error. Typer's own box would wrap the lines even in a file or a pipe."""
    message = error.format_message()
    if not message:  # No command was given, and Typer has already shown the help.
        return
    context = getattr(error, "ctx", None)
    if context:
        message += f"\n{context.get_usage()}\n'{context.command_path} --help' lists the options."
    warn(message, kind="error")


def _exit_on_signal(signal_number: int, _frame: Any) -> None:
    """Raise SystemExit, so that clean-up code runs and removes any half-written file."""
    raise SystemExit(_SIGNAL_STATUS_BASE + signal_number)


def _handle_signals() -> None:
    """Exit cleanly on the signals that ask a process to stop, unless the parent, such as `nohup`, ignores them."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        signal_number = getattr(signal, name, None)  # Windows has no SIGHUP, and only Windows has SIGBREAK.
        if signal_number is not None and signal.getsignal(signal_number) != signal.SIG_IGN:
            signal.signal(signal_number, _exit_on_signal)


def _keep_freed_memory() -> None:
    """Tell glibc to reuse freed memory. Otherwise the system has to clear new pages for every large array."""
    if sys.platform != "linux":
        return
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt:
        for parameter, value in _MALLOC_SETTINGS.items():
            mallopt(parameter, value)


def main() -> None:
    """Set up the process, run the command line, and exit with its status."""
    set_up_streams()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # OpenBLAS threads are not used, and take time to start.
    _keep_freed_memory()
    gc.set_threshold(_GC_THRESHOLD)
    _handle_signals()
    status = run(sys.argv[1:])
    # After a signal, exit without waiting for running threads. joblib needs a normal exit to stop its processes.
    if status > _SIGNAL_STATUS_BASE and "joblib" not in sys.modules:
        os._exit(status)
    gc.freeze()  # This skips the garbage collection at exit, which would only take time.
    sys.exit(status)
