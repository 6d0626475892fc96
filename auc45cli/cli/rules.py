"""This module defines the command `auc45 rules`."""

from typing import Annotated, Literal, Unpack

from auc45cli.cli import streams
from auc45cli.cli.options import (
    Data,
    SavedModel,
    Without,
    option_in_output_panel,
    refuse_training_options,
    with_options,
)
from auc45cli.keywords import check_options
from auc45cli.options import ModelOptions, RecountOptions


@with_options
def rules(
    data: Data = None,
    model_path: SavedModel = None,
    format: Annotated[
        Literal["table", "text", "json", "csv", "markdown"],
        option_in_output_panel(
            "--format", "-f", metavar="NAME", help="Print the rules as table, text, json, csv or markdown."
        ),
    ] = "table",
    without: Without = None,
    **options: Unpack[ModelOptions],
) -> None:
    """Print a model as if-then rules, best first, or as the lines of a scorecard.

    auc45 rules -m model.json --format markdown
    auc45 rules data.csv --target Cheat --max-rules 5   (trains first)
    auc45 rules fresh.csv -m model.json                 (counts on fresh rows)
    """
    from auc45cli.render.rules import rules_text

    given = check_options(options)
    if model_path:
        refuse_training_options(given, without, allowed=RecountOptions.__annotations__ if data else ())
    model = streams.load_or_train(data, model_path, options, without)
    counted_on = "the training rows"
    if model_path and data:
        model = model.with_counts_from(data, given)
        counted_on = "standard input" if data == "-" else data
    page = streams.page()
    text = rules_text(model, format, counted_on, page)
    # Text that goes to a file must be UTF-8 in any locale, because `--from-rules` reads it back as UTF-8.
    if format == "table" or (format == "text" and page.is_terminal):
        streams.print_report(text)
    else:
        streams.write_data(text)
