"""Options that several commands share, each declared once."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from auc45cli.settings import ALGORITHMS, flag

Command = TypeVar("Command", bound=Callable[..., None])

DATA = click.argument("data", required=False)
DATA_HELP = "DATA is CSV, ARFF, KEEL, xlsx or Parquet; - or nothing is standard input."
SAVED_MODEL = click.option("--model", "-m", "model_path", metavar="FILE", help="A saved model.")
OUTPUT = click.option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")
JSON = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
REPORT = click.option("--report", metavar="FILE.html", help="Also write a self-contained HTML report.")
BETA = click.option("--beta", type=float, metavar="X", help="Also give F-beta, at this beta.")
FOLDS = click.option("--cv", type=int, metavar="K", help="Folds of cross-validation; 10 by default.")

# name: (type, metavar, help, other spellings)
_Group = dict[str, tuple[Any, ...]]
TARGET: _Group = {
    "target": (str, "COLUMN", "Name or position from 1. By default the declared output, else the last column.", "-t"),
    "positive": (str, "LABEL", "The class to find; by default the rarer of two. Of more, it stands against the rest."),
}
COLUMNS: _Group = {
    "ignore": (list, "COLUMN", "Leave out. Repeat it, or put commas between."),
    "keep": (list, "COLUMN", "Use although it looks like a key, a name or a date."),
    "nominal": (list, "COLUMN", "Read codes as categories."),
    "weight": (str, "COLUMN", "Row weights for training."),
    "group": (str, "COLUMN", "Keep rows that share this value in one fold."),
    "case_sensitive": (bool, None, "Keep Yes and yes, 1 and 1.0, apart."),
}
ALGORITHM: _Group = {"algorithm": (str, "NAME", f"{', '.join(ALGORITHMS)}. The first is the default.", "-a")}
LEARNING: _Group = {
    "rule_list": (bool, None, "Make the model an ordered list of simplified rules."),
    "max_rules": (int, "N", "The best rule list of at most N rules and a default."),
    "max_leaves": (int, "N", "The best tree of at most N leaves."),
    "max_fpr": (float, "X", "The most TPR at a false positive rate of at most X."),
    "max_depth": (int, "N", "At most N tests on a path."),
    "min_leaf": (int, "N", "The fewest rows in a branch."),
    "no_prune": (bool, None, "Keep the tree as grown."),
    "criterion": (str, "NAME", "c45: gain-ratio, the default, or gain."),
    "confidence": (float, "X", "c45: lower prunes more; 0.25 by default."),
    "valid_fraction": (float, "X", "auc45-paper: the share of rows to validate on; a third by default."),
    "seed": (int, "N", "For folds and all else that is random; 0 by default."),
}
JOBS: _Group = {"jobs": (int, "N", "Cores to use. The result does not depend on it.", "-j")}
READING: _Group = {
    "header": (bool, None, "Whether the first row holds names, if that is in doubt."),
    "separator": (str, "CHAR", "A character, tab or space."),
    "decimal": (str, "CHAR", "The decimal mark: . or ,"),
    "na": (list, "TEXT", "Another spelling of a missing value. Repeat it for more."),
    "encoding": (str, "NAME", "If not UTF-8, UTF-16 or Windows-1252."),
    "sheet": (str, "NAME", "Of a workbook."),
    "date_order": (str, "ORDER", "dmy, mdy or ymd, for dates that are kept."),
}
TRAINING = TARGET | COLUMNS | ALGORITHM | LEARNING | JOBS | READING


def with_options(group: _Group) -> Callable[[Command], Command]:
    """Add a group of options to a command, which takes them as `**options`."""

    def add(command: Command) -> Command:
        for name, (kind, metavar, text, *spellings) in reversed(group.items()):
            spelling = "--header/--no-header" if name == "header" else flag(name)
            form: dict[str, Any] = {"multiple": True} if kind is list else {"type": kind, "default": None}
            form |= {"is_flag": True} if kind is bool else {"metavar": metavar}
            command = click.option(spelling, *spellings, help=text, **form)(command)
        return command

    return add


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != ()}
