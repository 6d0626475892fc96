"""Every option that shapes a result, declared once: its type, its range, its flag and what it means.

The commands, the API and the estimator all take theirs from here, through `keywords`. None means not given.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias, TypedDict

from pydantic import Field

from auc45cli.registry import Algorithm


@dataclass(frozen=True)
class Flag:
    """How the command line shows an option."""

    metavar: str | None = None
    short: str | None = None
    has_opposite: bool = False  # Whether there is a --no- form too.


ExportFormat: TypeAlias = Literal["sql", "python", "dot", "svg"]
RowFormat: TypeAlias = Literal["csv", "tsv", "arff", "jsonl", "parquet"]
Dialect: TypeAlias = Literal[
    "standard", "postgres", "mysql", "sqlite", "duckdb", "spark", "bigquery", "snowflake", "tsql"
]
COMPARED = ("auc45", "c45", "c45-cost", "gini")  # By default.

Text: TypeAlias = str | int | float  # A number stands for its own spelling.
Texts: TypeAlias = Text | Sequence[Text]
_Column: TypeAlias = Annotated[Text | None, Flag("COLUMN")]
_Columns: TypeAlias = Annotated[Texts | None, Flag("COLUMN")]
_Count: TypeAlias = Annotated[int | None, Field(ge=1), Flag("N")]


class TargetOption(TypedDict, total=False):
    target: Annotated[Text | None, Flag("COLUMN", "-t")]
    """The column of labels: a name, or a position from 1. By default the declared output, else the last column."""


class PositiveOption(TypedDict, total=False):
    positive: Annotated[object, Flag("LABEL")]
    """The class to find; by default the rarer of two. Of more classes, it stands against the rest."""


class AlgorithmOption(TypedDict, total=False):
    algorithm: Annotated[Algorithm | None, Flag("NAME", "-a")]
    """auc45 (the default), auc45-paper, auc45-distilled, scorecard, c45, c45-cost, id3 or gini."""


class ColumnOptions(TypedDict, total=False):
    ignore: _Columns
    """Columns to leave out. Give several, or put commas between them."""
    keep: _Columns
    """Columns to use although they look like keys, names or dates."""
    nominal: _Columns
    """Columns of codes to read as categories."""
    ordinal: Annotated[Texts | Mapping[str, Sequence[Text]] | None, Flag("COLUMN[=A,B,C]")]
    """Categories that have an order: the declared or natural one (A1, A2, A10), or as in size=small,medium,large."""
    numeric: _Columns
    """Columns to read as numbers, although they have leading zeros or many words."""
    weight: _Column
    """The column of row weights for training."""
    group: _Columns
    """Keep rows that share this column's value in one fold. Of several columns, rows must share all."""
    time: _Column
    """The column of dates or numbers that puts the rows in order. Trees are then always tested on later rows."""
    case_sensitive: bool | None
    """Keep Yes and yes, 1 and 1.0, apart."""


class BudgetOptions(TypedDict, total=False):
    rule_list: bool | None
    """Make the model an ordered list of simplified rules."""
    max_rules: _Count
    """Make the best rule list of at most this many rules and a default; or a scorecard of so many lines, not 12."""
    max_leaves: _Count
    """Make the best tree of at most this many leaves."""
    max_depth: Annotated[int | None, Field(ge=0), Flag("N")]
    """The most tests on a path."""
    max_fpr: Annotated[float | None, Field(gt=0, le=1), Flag("X")]
    """Find the most positives at a false positive rate of at most this."""
    max_flagged: Annotated[float | None, Field(gt=0, le=1), Flag("SHARE")]
    """Find the most positives while flagging at most this share of the rows, such as 0.02."""
    min_precision: Annotated[float | None, Field(gt=0, le=1), Flag("X")]
    """Find the most positives while at least this share of the flagged rows are positive."""


class CostOptions(TypedDict, total=False):
    cost_miss: Annotated[float | str | None, Flag("X|COLUMN")]
    """What a missed positive costs: a number, or the column that says. 1 if only --cost-alarm is given."""
    cost_alarm: Annotated[float | str | None, Flag("X|COLUMN")]
    """What a false alarm costs: a number, or the column that says. 1 if only --cost-miss is given."""


class RulesOption(TypedDict, total=False):
    from_rules: Annotated[object, Flag("FILE")]
    """Learn nothing: take the model from these rules, as `auc45 rules --format text` prints them."""


class LearnOptions(TypedDict, total=False):
    min_leaf: _Count
    """The fewest rows in a branch."""
    no_prune: bool | None
    """Keep the tree as it was grown."""
    criterion: Annotated[Literal["gain-ratio", "gain"] | None, Flag("NAME")]
    """For c45: gain-ratio (the default) or gain."""
    confidence: Annotated[float | None, Field(gt=0, le=0.5), Flag("X")]
    """For c45: a lower value prunes more; 0.25 by default."""
    valid_fraction: Annotated[float | None, Field(gt=0, le=0.9), Flag("X")]
    """For auc45-paper: the share of rows to validate on; a third by default."""
    increasing: _Columns
    """For scorecard: columns whose higher values may never lower the risk."""
    decreasing: _Columns
    """For scorecard: columns whose higher values may never raise the risk."""
    seed: Annotated[int | None, Field(ge=0), Flag("N")]
    """For the folds and all else that is random; 0 by default."""


class JobsOption(TypedDict, total=False):
    jobs: Annotated[int | None, Field(ge=1), Flag("N", "-j")]
    """How many cores to use. The result does not depend on it."""


class CellOptions(TypedDict, total=False):
    na: Annotated[Texts | None, Flag("TEXT")]
    """More spellings of a missing value, such as -999."""
    decimal: Annotated[Literal[".", ","] | None, Flag("CHAR")]
    """The decimal mark, a point or a comma, if that is in doubt."""
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, Flag("ORDER")]
    """dmy, mdy or ymd, for dates such as 01/02/2024."""


class FileOptions(TypedDict, total=False):
    header: Annotated[bool | None, Flag(has_opposite=True)]
    """Whether the first row holds names, if that is in doubt."""
    separator: Annotated[str | None, Flag("CHAR")]
    """What separates the fields: a character, tab or space."""
    encoding: Annotated[str | None, Flag("NAME")]
    """The file's encoding, such as utf-8 or cp1252, if it is detected wrongly."""
    sheet: Annotated[Text | None, Flag("NAME")]
    """The sheet of a workbook."""


class BetaOption(TypedDict, total=False):
    beta: Annotated[float | None, Field(gt=0, lt=1e6), Flag("X")]
    """Also give F-beta, at this beta."""


class FoldsOption(TypedDict, total=False):
    cv: Annotated[int | None, Field(ge=2), Flag("K")]
    """The number of folds of cross-validation; 10 by default."""


class TestOption(TypedDict, total=False):
    test: Annotated[object, Flag("FILE")]
    """Take the figures from these labelled rows, which play no part in training."""


class HoldoutOption(TypedDict, total=False):
    holdout: Annotated[float | None, Field(gt=0, lt=1), Flag("X")]
    """Test on this share of the rows, in place of folds."""


# The groups in the order of `--help`, each with the title of its panel.
PANELS: dict[type, str] = {
    TargetOption: "Target", PositiveOption: "Target",
    FoldsOption: "Testing", HoldoutOption: "Testing", TestOption: "Testing", BetaOption: "Testing",
    ColumnOptions: "Columns",
    BudgetOptions: "Size and budgets", CostOptions: "Size and budgets", RulesOption: "Learning",
    AlgorithmOption: "Learning", LearnOptions: "Learning",
    CellOptions: "Reading", FileOptions: "Reading",
    JobsOption: "Running",
}  # fmt: skip


class PredictOptions(CellOptions, FileOptions, JobsOption, total=False):
    """For applying a model."""


class RecountOptions(PredictOptions, TargetOption, total=False):
    """For applying a model to labelled rows."""


class ScoreOptions(RecountOptions, BetaOption, CostOptions, total=False):
    """For measuring a model on labelled rows."""


class EstimatorOptions(
    PositiveOption, ColumnOptions, BudgetOptions, CostOptions, LearnOptions, CellOptions, JobsOption, total=False
):
    """For learning from arrays that are already in memory."""


class FitOptions(ColumnOptions, BudgetOptions, CostOptions, LearnOptions, PredictOptions, total=False):
    """For learning from a file or a DataFrame."""


class TrainOptions(FitOptions, BetaOption, TestOption, RulesOption, total=False):
    """For learning, with an estimate."""


class CompareOptions(FitOptions, BetaOption, FoldsOption, total=False):
    """For cross-validating several algorithms."""


class EvaluateOptions(CompareOptions, HoldoutOption, TestOption, RulesOption, total=False):
    """For resampling one algorithm."""


class Task(TargetOption, PositiveOption, AlgorithmOption, total=False):
    """The three that the API also takes by position."""


class ModelOptions(Task, FitOptions, RulesOption, total=False):
    """For the commands that train a model only to print it."""


class TrainCommandOptions(Task, TrainOptions, total=False):
    """For the `train` command."""


class Options(Task, EvaluateOptions, total=False):
    """All of them: what the layers below are handed."""


def flag_name(option: str) -> str:
    return "--" + option.replace("_", "-")


def format_as_flags(terms: Mapping[str, float | str]) -> str:
    """A policy as its flags."""
    return " ".join(f"{flag_name(name)} {one if isinstance(one, str) else f'{one:g}'}" for name, one in terms.items())


def as_text(value: object) -> str:
    """In an ASCII locale, Python hands over the UTF-8 bytes of an argument as surrogates."""
    return str(value).encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def as_texts(values: Texts | None) -> tuple[str, ...]:
    """One value stands for a list of one."""
    if values is None:
        return ()
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(as_text, values if several else [values]))  # type: ignore[arg-type]
