"""This module works out the options of a model that was saved before model files recorded them."""

from auc45cli.data.amounts import WEIGHT_AND_COUNT_REASONS
from auc45cli.data.cells.numbers import parse_numeral
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.schema import Column, Schema
from auc45cli.errors import quoted_list
from auc45cli.model.provenance import OptionValue, target_options
from auc45cli.model.trained import TrainedModel

# Released models give these reasons in `Schema.ignored` for the columns that an option named.
_LIST_OPTION_BY_REASON = {"--ignore": "ignore", "the groups of rows": "group"}
_SINGLE_OPTION_BY_REASON = {"the time of each row": "time"} | {
    reason: str(option) for option, reason in WEIGHT_AND_COUNT_REASONS.items()
}


def inferred_options(model: TrainedModel) -> dict[str, OptionValue]:
    """Return the options that a model's algorithm, policy, settings and schema show."""
    schema = model.schema
    options: dict[str, OptionValue] = {**model.policy, **model.settings, **target_options(schema)}
    if model.algorithm != "written":
        options["algorithm"] = model.algorithm
    if schema.spelling.case_sensitive:
        options["case_sensitive"] = True
    for name, reason in schema.ignored.items():
        if reason in _SINGLE_OPTION_BY_REASON:
            options[_SINGLE_OPTION_BY_REASON[reason]] = name
    return options | {name: value for name, value in _repeatable_options(schema).items() if value}


def _repeatable_options(schema: Schema) -> dict[str, OptionValue]:
    """Return the values that a schema shows for the options that take several. Some may be empty."""
    columns = schema.columns
    options: dict[str, OptionValue] = {
        "na": list(schema.spelling.na),
        "keep": [column.name for column in columns if column.kind == "date"],  # Dates are left out by default.
        "nominal": [column.name for column in columns if _holds_numeric_codes(column)],
        "ordinal": {
            column.name: list(column.values) for column in columns if isinstance(column, Ordinal) and column.values
        },
    }
    for option_reason, option in _LIST_OPTION_BY_REASON.items():
        options[option] = [name for name, reason in schema.ignored.items() if reason == option_reason]
    return options


def _holds_numeric_codes(column: Column) -> bool:
    """Return whether a column was read as categories, although all the values that the model kept are numbers."""
    if not isinstance(column, Category) or column.kind != "nominal" or not column.values:
        return False
    return all(parse_numeral(value) is not None for value in column.values)


def describe_unknowns(model: TrainedModel, model_name: str) -> str:
    """Return sentences that say what `inferred_options` cannot tell."""
    text = (
        f"{model_name} is from a release that did not record options, so they were worked out from the model. "
        "It cannot tell --numeric, every use of --keep and --nominal, or how the file was read, as by --separator, "
        "--decimal or --date-order. Give those again if you used them."
    )
    # A model forgets the categories of a column that it does not test.
    unordered = [column.name for column in model.schema.columns if isinstance(column, Ordinal) and not column.values]
    if unordered:
        text += f" Nor did it keep the --ordinal order of {quoted_list(unordered)}."
    return text
