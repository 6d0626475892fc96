"""The entry point: finds the command, and turns every expected failure into a message and a status."""

import gc
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Annotated, Any

import typer

from auc45cli import __version__
from auc45cli.cli.streams import discard_output, warn
from auc45cli.errors import Auc45Error

COMMANDS = ("train", "predict", "evaluate", "rules", "compare", "export")
_SIGNALLED = 128  # Plus the signal's number, as shells report it.


def _print_version(asked: bool) -> None:
    if asked:
        print(f"auc45 {__version__}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Turn an imbalanced table into one small, readable decision tree that finds the rare class.

    \b
    auc45 train data.csv --target Cheat -m model.json
    auc45 predict new.csv -m model.json --explain
    auc45 evaluate test.csv -m model.json --require 'tpr>=0.8'
    """


def build(arguments: list[str]) -> typer.Typer:
    """Only the command that is to run is set up, since each costs start-up time."""
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )  # fmt: skip
    app.callback()(_top)
    for name in [one for one in COMMANDS if [one] == arguments[:1]] or COMMANDS:
        app.command(name)(getattr(import_module(f"auc45cli.cli.{name}"), name))
    return app


def run(arguments: list[str]) -> int:
    from auc45cli.cli.train import with_default_depth

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(message)
            build(arguments)(with_default_depth(arguments), prog_name="auc45")
    except SystemExit as stop:
        return int(stop.code or 0)
    except Auc45Error as error:
        warn(error, kind="error")
        return error.status
    except MemoryError:
        warn("Out of memory. Try fewer rows or columns, or --jobs 1.", kind="error")
    except OSError as error:
        warn(f"{error.strerror or error}.", kind="error")
        discard_output()
    return 1


def _stop(number: int, _: Any) -> None:
    """Unwind, so that a half-written file is removed."""
    raise SystemExit(_SIGNALLED + number)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads are not used here, and take time to start.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # So that NumPy can reuse what Arrow frees.
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _stop)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    gc.freeze()  # Nor is there any point in looking for garbage on the way out.
    sys.exit(status)
