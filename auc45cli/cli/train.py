"""This module defines the command `auc45 train`."""

from typing import Annotated, Unpack

from auc45cli.cli import streams
from auc45cli.cli.options import (
    DEFAULT_SPLITS_DEPTH,
    Data,
    Json,
    Report,
    Without,
    input_files,
    option_in_output_panel,
    with_options,
)
from auc45cli.errors import shell_quote
from auc45cli.options import TrainCommandOptions


@with_options
def train(
    data: Data = None,
    model_path: Annotated[
        str | None, option_in_output_panel("--model", "-m", metavar="FILE", help="Save the model to this file.")
    ] = None,
    as_json: Json = False,
    report: Report = None,
    verbose: Annotated[
        bool,
        option_in_output_panel(
            "--verbose", "-v", help="Show each pruned tree that was considered, and which was chosen."
        ),
    ] = False,
    full: Annotated[
        bool,
        option_in_output_panel(
            "--full", help="Show every leaf, and collapse no subtree, in the terminal and in the --report."
        ),
    ] = False,
    show_splits: Annotated[
        int,
        option_in_output_panel(
            metavar="[DEPTH]",
            show_default=False,
            help=f"Show each column's best split in the top DEPTH levels. The default is {DEFAULT_SPLITS_DEPTH}.",
        ),
    ] = 0,
    without: Without = None,
    **options: Unpack[TrainCommandOptions],
) -> None:
    """Learn a tree, and report how it does on unseen rows.

    auc45 train data.csv --target Cheat -m model.json
    auc45 train data.arff --max-rules 5 --max-fpr 0.05
    auc45 train new.csv --like model.json -m new.json
    auc45 train weather.csv -a c45 --show-splits
    """
    from auc45cli import api
    from auc45cli.files import check_outputs
    from auc45cli.render.markup import json_text
    from auc45cli.render.terminal.training import training_json, training_report

    data = streams.data_or_stdin(data)
    check_outputs([model_path, report], [data, *input_files(options)])
    with streams.progress() as progress:
        model = api.train(data, show_splits=show_splits, without=without, progress=progress, **options)
    record = model.record
    assert record is not None
    if model_path:
        model.save(model_path)
    if report:
        from auc45cli.render.html.pages import model_page

        figures = record.estimate or record.recount
        title = "On unseen rows" if record.estimate else "Recounted"
        streams.write_data(model_page(model, record, figures, title, full=full), report)
    if as_json:
        streams.write_data(json_text(training_json(record)))
    else:
        if model_path:
            next_step = f"auc45 predict NEW.csv -m {shell_quote(model_path)} --explain"
        else:
            next_step = "add -m model.json to save it, then: auc45 predict NEW.csv -m model.json"
        streams.print_report(training_report(streams.page(), record, [("Next", next_step)], verbose=verbose, full=full))
    streams.warn(*record.warnings)
