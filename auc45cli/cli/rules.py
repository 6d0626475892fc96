"""`auc45 rules`"""

from typing import Any

import click

from auc45cli.cli import streams
from auc45cli.cli.options import DATA, DATA_HELP, SAVED_MODEL, TRAINING, given, with_options


@click.command(epilog=DATA_HELP)
@DATA
@SAVED_MODEL
@click.option("--format", "-f", type=click.Choice(["table", "text", "json", "csv", "markdown"]), default="table")
@with_options(TRAINING)
def rules(data: str | None, model_path: str | None, format: str, **options: Any) -> None:
    """Print a model as if-then rules, the best first.

    \b
    auc45 rules -m model.json --format markdown
    auc45 rules data.csv --target Cheat --max-rules 5   (trains first)
    auc45 rules fresh.csv -m model.json                 (counts on fresh rows)
    """
    from auc45cli import api
    from auc45cli.render.rules import rules_text

    options = given(options)
    model = streams.saved_or_trained(data, model_path, options)
    found, counted_on = model.all_rules, "the training rows"
    if model_path and data:
        found, counted_on = model.rules_on(data, **options), "standard input" if data == "-" else data
    elif model_path:
        api.refuse_settings(options)
    (streams.show if format in ("table", "text") else streams.emit)(
        rules_text(model, found, format, counted_on, streams.page())
    )
