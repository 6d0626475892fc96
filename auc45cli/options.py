"""This module declares each option that affects a result: its type, its range, its flag and its help text.

The commands, the API and the scikit-learn estimator all take their options from here, through `keywords`.
An option whose value is None was not given.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias, TypedDict

from pydantic import Field

from auc45cli.registry import Algorithm


@dataclass(frozen=True)
class CommandLineStyle:
    """A CommandLineStyle says how the command line shows an option."""

    metavar: str | None = None  # The placeholder for the option's value in `--help`. A switch has none.
    short: str | None = None  # The option's one-letter spelling, such as "-t".
    has_opposite: bool = False  # True if the option also has a spelling that begins with `--no-`.


@dataclass(frozen=True)
class Help:
    """A Help holds the text that `--help` and the API's docstrings show for an option."""

    text: str


ExportFormat: TypeAlias = Literal["sql", "python", "dot", "svg"]
RowFormat: TypeAlias = Literal["csv", "tsv", "arff", "jsonl", "parquet"]
Dialect: TypeAlias = Literal[
    "standard", "postgres", "mysql", "sqlite", "duckdb", "spark", "bigquery", "snowflake", "tsql"
]
DEFAULT_COMPARED_ALGORITHMS = ("auc45", "c45", "c45-cost", "gini")  # The algorithms that `compare` runs by default.

Text: TypeAlias = str | int | float  # A number is converted to text, so 3 means "3".
Texts: TypeAlias = Text | Sequence[Text]
_Column: TypeAlias = Annotated[Text | None, CommandLineStyle("COLUMN")]
_Columns: TypeAlias = Annotated[Texts | None, CommandLineStyle("COLUMN")]
_Count: TypeAlias = Annotated[int | None, Field(ge=1), CommandLineStyle("N")]
_Rate: TypeAlias = Annotated[float | None, Field(gt=0, le=1)]
_Cost: TypeAlias = Annotated[float | str | None, CommandLineStyle("X|COLUMN")]


class TargetOption(TypedDict, total=False):
    """This option names the column to predict."""

    target: Annotated[
        Text | None,
        CommandLineStyle("COLUMN", "-t"),
        Help(
            "Predict this column. Give its name, or its position from 1. "
            "The default is the output that the file declares, or else the last column."
        ),
    ]


class PositiveOption(TypedDict, total=False):
    """This option names the positive class."""

    positive: Annotated[
        Texts | None,
        CommandLineStyle("LABEL"),
        Help(
            "Find this class. Repeat the option to merge several labels into it. All other labels count as negative. "
            "With two classes, the default is the rarer one."
        ),
    ]


class AlgorithmOption(TypedDict, total=False):
    """This option names the learning algorithm."""

    algorithm: Annotated[
        Algorithm | None,
        CommandLineStyle("NAME", "-a"),
        Help("Learn with auc45 (the default), auc45-paper, auc45-distilled, scorecard, c45, c45-cost, id3 or gini."),
    ]


class ColumnOptions(TypedDict, total=False):
    """These options say how training uses each column."""

    ignore: Annotated[_Columns, Help("Leave out these columns. Repeat the option, or put commas between the names.")]
    keep: Annotated[_Columns, Help("Use these columns even if they look like keys, names or dates.")]
    nominal: Annotated[_Columns, Help("Read these columns as categories, even if their values are numbers.")]
    ordinal: Annotated[
        Texts | Mapping[str, Sequence[Text]] | None,
        CommandLineStyle("COLUMN[=A,B,C]"),
        Help(
            "Read this column as ordered categories. Give the order, as in size=small,medium,large. "
            "The default is the order that the file declares, or else natural order (A1, A2, A10)."
        ),
    ]
    numeric: Annotated[_Columns, Help("Read these columns as numbers, even if they have leading zeros or many words.")]
    group: Annotated[_Columns, Help("Keep rows in the same fold if they have the same values in all of these columns.")]
    time: Annotated[
        _Column, Help("Order the rows by this column of dates or numbers, and always test a model on later rows.")
    ]
    derive: Annotated[
        Texts | None,
        CommandLineStyle("NAME=SQL"),
        Help("Add a column, as in 'burden = debt / income'. The model keeps the formula, and applies it to new rows."),
    ]
    case_sensitive: Annotated[bool | None, Help("Treat Yes and yes, or 1 and 1.0, as different values.")]


class WeightOptions(TypedDict, total=False):
    """These options name the columns that say how many rows each row stands for."""

    weight: Annotated[
        _Column,
        Help("Weight the rows by this column. A weight says how many rows of the population a row stands for."),
    ]
    count: Annotated[
        _Column, Help("Read a frequency table: repeat each row as many times as the whole number in this column says.")
    ]


class BudgetOptions(TypedDict, total=False):
    """These options set the model's form, and limit its size and how many rows it predicts positive."""

    rule_list: Annotated[bool | None, Help("Make the model an ordered list of simplified rules.")]
    max_rules: Annotated[
        _Count,
        Help(
            "Make the best rule list that has at most this many rules, plus a default rule. "
            "For a scorecard, this limits the bins, less one for each column, and the default is 12."
        ),
    ]
    max_leaves: Annotated[_Count, Help("Make the best tree that has at most this many leaves.")]
    max_depth: Annotated[
        int | None,
        Field(ge=0),
        CommandLineStyle("N"),
        Help("Allow at most this many tests between the root and a leaf."),
    ]
    max_fpr: Annotated[
        _Rate,
        CommandLineStyle("X"),
        Help("Find as many positives as possible with a false positive rate of at most this."),
    ]
    max_flagged: Annotated[
        _Rate,
        CommandLineStyle("SHARE"),
        Help("Find as many positives as possible, but predict positive for at most this share of rows, such as 0.02."),
    ]
    min_precision: Annotated[
        _Rate,
        CommandLineStyle("X"),
        Help("Find as many positives as possible while at least this share of the positive predictions are right."),
    ]


class CostOptions(TypedDict, total=False):
    """These options give the cost of each kind of error."""

    cost_miss: Annotated[
        _Cost,
        Help("Set the cost of a missed positive, as a number or a column. It is 1 if you give only --cost-alarm."),
    ]
    cost_alarm: Annotated[
        _Cost, Help("Set the cost of a false alarm, as a number or a column. It is 1 if you give only --cost-miss.")
    ]


class RulesOption(TypedDict, total=False):
    """This option takes the model from a file of rules."""

    from_rules: Annotated[
        object,
        CommandLineStyle("FILE"),
        Help("Use these rules as the model, and learn nothing. Write them as `auc45 rules --format text` prints them."),
    ]


class LikeOption(TypedDict, total=False):
    """This option takes the other options from a saved model."""

    like: Annotated[
        object,
        CommandLineStyle("MODEL"),
        Help("Train with the options of this saved model. A flag that you give replaces its recorded values."),
    ]


class LearnOptions(TypedDict, total=False):
    """These options tune the learning algorithm."""

    min_leaf: Annotated[_Count, Help("Require at least this many rows in a branch.")]
    no_prune: Annotated[bool | None, Help("Keep the whole tree, and do not prune it.")]
    criterion: Annotated[
        Literal["gain-ratio", "gain"] | None,
        CommandLineStyle("NAME"),
        Help("For c45, choose splits by gain-ratio (the default) or gain."),
    ]
    confidence: Annotated[
        float | None,
        Field(gt=0, le=0.5),
        CommandLineStyle("X"),
        Help("For c45, set the confidence level of pruning. A lower value prunes more. The default is 0.25."),
    ]
    valid_fraction: Annotated[
        float | None,
        Field(gt=0, le=0.9),
        CommandLineStyle("X"),
        Help("For auc45-paper, validate on this share of the rows. The default is a third."),
    ]
    increasing: Annotated[_Columns, Help("Never let higher values of these columns lower the risk.")]
    decreasing: Annotated[_Columns, Help("Never let higher values of these columns raise the risk.")]
    pdo: Annotated[
        float | None,
        Field(ge=1, le=1000),
        CommandLineStyle("N"),
        Help("Put a scorecard on a bank's scale, where higher is safer and this many points double the odds."),
    ]
    base_points: Annotated[
        float | None,
        Field(ge=-100_000, le=100_000),
        CommandLineStyle("N"),
        Help("With --pdo, give this many points at the base odds. The default is 600."),
    ]
    base_odds: Annotated[
        float | None,
        Field(ge=1e-6, le=1e6),
        CommandLineStyle("X"),
        Help("With --pdo, set the base odds to this many negatives for each positive. The default is 50."),
    ]
    seed: Annotated[
        int | None,
        Field(ge=0),
        CommandLineStyle("N"),
        Help("Seed the folds and every other random choice. The default is 0."),
    ]


class JobsOption(TypedDict, total=False):
    """This option limits how much work runs in parallel."""

    jobs: Annotated[
        int | None,
        Field(ge=1),
        CommandLineStyle("N", "-j"),
        Help("Use this many cores. The result does not depend on it."),
    ]


class CellOptions(TypedDict, total=False):
    """These options say how to read the text of a cell."""

    na: Annotated[
        Texts | None,
        CommandLineStyle("[COLUMN=]TEXT"),
        Help("Also read this text, such as -999, as a missing value. With a name, as in age=0, only in that column."),
    ]
    decimal: Annotated[
        Literal[".", ","] | None,
        CommandLineStyle("CHAR"),
        Help("Set the decimal mark to a point or a comma, if the file could mean either."),
    ]
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        CommandLineStyle("ORDER"),
        Help("Read dates such as 01/02/2024 in this order of day, month and year: dmy, mdy or ymd."),
    ]


class FileOptions(TypedDict, total=False):
    """These options say how to read a file as a table."""

    header: Annotated[
        bool | None,
        CommandLineStyle(has_opposite=True),
        Help("Say whether the first row holds the column names, if the file does not make that clear."),
    ]
    separator: Annotated[
        str | None,
        CommandLineStyle("CHAR"),
        Help("Split the fields at this character. You can also write tab or space."),
    ]
    encoding: Annotated[
        str | None,
        CommandLineStyle("NAME"),
        Help("Set the file's encoding, such as utf-8 or cp1252, if it is detected wrongly."),
    ]
    sheet: Annotated[
        Text | None, CommandLineStyle("NAME"), Help("Read this sheet of a workbook, or this file of a zip.")
    ]
    where: Annotated[
        Texts | None,
        CommandLineStyle("SQL"),
        Help("Use only the rows for which this condition is true, such as 'income > 0'. A saved model never filters."),
    ]


class BetaOption(TypedDict, total=False):
    """This option adds the F-beta score to an evaluation."""

    beta: Annotated[
        float | None, Field(gt=0, lt=1e6), CommandLineStyle("X"), Help("Also report the F-beta score for this beta.")
    ]


class FoldsOption(TypedDict, total=False):
    """This option sets the number of cross-validation folds."""

    cv: Annotated[
        int | None, Field(ge=2), CommandLineStyle("K"), Help("Cross-validate with this many folds. The default is 10.")
    ]


class TestOption(TypedDict, total=False):
    """This option gives a separate test set."""

    test: Annotated[
        object, CommandLineStyle("FILE"), Help("Test the model on these labelled rows. Training does not use them.")
    ]


class HoldoutOption(TypedDict, total=False):
    """This option replaces cross-validation with one split into training rows and test rows."""

    holdout: Annotated[
        float | None,
        Field(gt=0, lt=1),
        CommandLineStyle("X"),
        Help("Test on this share of the rows, and do not cross-validate."),
    ]


# This maps each group of options to the title of its panel in `--help`, which lists the groups in this order.
PANELS: dict[type, str] = {
    TargetOption: "Target",
    PositiveOption: "Target",
    FoldsOption: "Testing",
    HoldoutOption: "Testing",
    TestOption: "Testing",
    BetaOption: "Testing",
    ColumnOptions: "Columns",
    WeightOptions: "Columns",
    BudgetOptions: "Size and budgets",
    CostOptions: "Size and budgets",
    RulesOption: "Learning",
    LikeOption: "Learning",
    AlgorithmOption: "Learning",
    LearnOptions: "Learning",
    CellOptions: "Reading",
    FileOptions: "Reading",
    JobsOption: "Running",
}


class PredictOptions(CellOptions, FileOptions, JobsOption, total=False):
    """These options apply when a model predicts new rows."""


class DriftOptions(PredictOptions, WeightOptions, total=False):
    """These options apply when new rows are compared with a model's training rows."""


class RecountOptions(PredictOptions, TargetOption, WeightOptions, total=False):
    """These options apply when a model's rules are counted on new labelled rows."""


class ScoreOptions(RecountOptions, BetaOption, CostOptions, total=False):
    """These options apply when a trained model is evaluated on labelled rows."""


class EstimatorOptions(
    PositiveOption,
    ColumnOptions,
    WeightOptions,
    BudgetOptions,
    CostOptions,
    LearnOptions,
    CellOptions,
    JobsOption,
    total=False,
):
    """These options apply when the scikit-learn estimator learns from arrays in memory."""


class FitOptions(ColumnOptions, WeightOptions, BudgetOptions, CostOptions, LearnOptions, PredictOptions, total=False):
    """These options apply when a model is learnt from a file or a DataFrame."""


class TrainOptions(FitOptions, BetaOption, TestOption, RulesOption, LikeOption, total=False):
    """These options apply when training also estimates how the model does on unseen rows."""


class CompareOptions(FitOptions, BetaOption, FoldsOption, total=False):
    """These options apply when several algorithms are cross-validated."""


class EvaluateOptions(CompareOptions, HoldoutOption, TestOption, RulesOption, LikeOption, total=False):
    """These options apply when one algorithm is evaluated by resampling."""


class ColumnsOptions(ColumnOptions, WeightOptions, PredictOptions, total=False):
    """These options apply when the columns of a training file are described."""


class ColumnsCommandOptions(TargetOption, PositiveOption, ColumnsOptions, total=False):
    """These options belong to the `columns` command."""


class PositionalOptions(TargetOption, PositiveOption, AlgorithmOption, total=False):
    """The API also takes these three options by position."""


class ModelOptions(PositionalOptions, FitOptions, RulesOption, LikeOption, total=False):
    """These options belong to the commands that train a model only to print it."""


class TrainCommandOptions(PositionalOptions, TrainOptions, total=False):
    """These options belong to the `train` command."""


class Options(PositionalOptions, EvaluateOptions, total=False):
    """This dictionary can hold every option. The layers below the API receive their options in it."""


def flag_name(option: str) -> str:
    """Return an option's spelling on the command line, such as `--max-fpr` for `max_fpr`."""
    return "--" + option.replace("_", "-")


def format_as_flags(values: Mapping[str, float | str]) -> str:
    """Return options as they would be typed on the command line, such as `--max-fpr 0.05`."""
    words = []
    for name, value in values.items():
        words.append(flag_name(name))
        words.append(value if isinstance(value, str) else f"{value:g}")
    return " ".join(words)


def as_text(value: object) -> str:
    """Return an option's value as text.

    In an ASCII locale, Python passes the UTF-8 bytes of a command-line argument as surrogates, which are decoded here.
    """
    return str(value).encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def as_texts(values: Texts | None) -> tuple[str, ...]:
    """Return the values of a repeatable option as a tuple of strings. A single value gives a tuple of one."""
    if values is None:
        return ()
    if isinstance(values, Iterable) and not isinstance(values, str):
        return tuple(map(as_text, values))
    return (as_text(values),)
