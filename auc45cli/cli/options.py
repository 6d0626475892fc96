"""Options that several commands share, each declared once."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from auc45cli.settings import ALGORITHMS, flag

Command = TypeVar("Command", bound=Callable[..., None])

Data = Annotated[
    str | None,
    typer.Argument(
        metavar="DATA", help="CSV, ARFF, KEEL, xlsx or Parquet; - or nothing is standard input.", show_default=False
    ),
]
SavedModel = Annotated[str | None, typer.Option("--model", "-m", metavar="FILE", help="A saved model.")]
Output = Annotated[
    str | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Report = Annotated[
    str | None, typer.Option("--report", metavar="FILE.html", help="Also write a self-contained HTML report.")
]
Beta = Annotated[float | None, typer.Option("--beta", metavar="X", help="Also give F-beta, at this beta.")]
Folds = Annotated[int | None, typer.Option("--cv", metavar="K", help="Folds of cross-validation; 10 by default.")]

# name: (type, metavar, help, other spellings)
_Group = dict[str, tuple[Any, ...]]
TARGET: _Group = {
    "target": (str, "COLUMN", "Name or position from 1. By default the declared output, else the last column.", "-t"),
    "positive": (str, "LABEL", "The class to find; by default the rarer of two. Of more, it stands against the rest."),
}
COLUMNS: _Group = {
    "ignore": (list[str], "COLUMN", "Leave out. Repeat it, or put commas between."),
    "keep": (list[str], "COLUMN", "Use although it looks like a key, a name or a date."),
    "nominal": (list[str], "COLUMN", "Read codes as categories."),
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
    "na": (list[str], "TEXT", "Another spelling of a missing value. Repeat it for more."),
    "encoding": (str, "NAME", "If not UTF-8, UTF-16 or Windows-1252."),
    "sheet": (str, "NAME", "Of a workbook."),
    "date_order": (str, "ORDER", "dmy, mdy or ymd, for dates that are kept."),
}
TRAINING = {"Columns": TARGET | COLUMNS, "Learning": ALGORITHM | LEARNING | JOBS, "Reading": READING}


def with_options(panels: dict[str, _Group]) -> Callable[[Command], Command]:
    """Add groups of options to a command, which gets them as `**options`, with None for those not given."""

    def add(command: Command) -> Command:
        parameters = [one for one in inspect.signature(command).parameters.values() if one.kind != one.VAR_KEYWORD]
        for panel, group in panels.items():
            for name, (kind, metavar, text, *spellings) in group.items():
                spelling = "--header/--no-header" if name == "header" else flag(name)
                option = typer.Option(
                    spelling, *spellings, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
                )
                annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
                parameters.append(
                    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
                )
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {one.name: one.annotation for one in parameters}
        return command

    return add


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != []}
