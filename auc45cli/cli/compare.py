"""`auc45 compare`"""

from collections.abc import Sequence
from typing import Any

import click

from auc45cli.cli import streams
from auc45cli.cli.options import BETA, COLUMNS, FOLDS, JOBS, JSON, LEARNING, READING, REPORT, given, with_options
from auc45cli.errors import Auc45Error, DataError
from auc45cli.metrics.names import metric_key
from auc45cli.settings import COMPARED

_PER_FILE = "Once for all files, once for each in order, or as FILE={} for some."


@click.command()
@click.argument("files", nargs=-1)
@click.option("--algorithms", "-a", default=",".join(COMPARED), show_default=True, metavar="A,B,...")
@FOLDS
@click.option("--repeats", default=1, metavar="R", help="Of the whole cross-validation, on new folds.")
@click.option("--metric", default="auc", show_default=True, metavar="NAME", help="What to rank by.")
@click.option(
    "--format",
    "-f",
    type=click.Choice(["table", "markdown", "latex", "csv", "folds", "json"]),
    default="table",
    help="folds is CSV with every metric of every fold.",
)
@JSON
@REPORT
@click.option("--target", "-t", multiple=True, metavar="COLUMN", help=_PER_FILE.format("COLUMN"))
@click.option("--positive", multiple=True, metavar="LABEL", help=_PER_FILE.format("LABEL"))
@BETA
@with_options(COLUMNS | LEARNING | JOBS | READING)
def compare(
    files: Sequence[str],
    algorithms: str,
    cv: int | None,
    repeats: int,
    metric: str,
    format: str,
    as_json: bool,
    report: str | None,
    target: Sequence[str],
    positive: Sequence[str],
    beta: float | None,
    **options: Any,
) -> None:
    """Rank algorithms on the same folds, with significance tests.

    \b
    auc45 compare a.csv b.arff c.dat --algorithms auc45,c45,gini --format latex
    auc45 compare car.csv ecoli.csv --positive car.csv=vgood --positive ecoli.csv=om
    auc45 compare data.csv --repeats 10 --metric roc_auc
    """
    from auc45cli import api
    from auc45cli.experiment.summary import summarise
    from auc45cli.files import check_outputs
    from auc45cli.render.comparison import comparison_text

    files, metric = files or [streams.data_or_stdin(None)], metric_key(metric, beta)
    check_outputs([report], files)
    errors: list[Auc45Error] = []
    with streams.progress() as progress:
        results = api.compare(
            files,
            algorithms,
            target=_per_file(target, files),
            positive=_per_file(positive, files),
            cv=cv,
            repeats=repeats,
            beta=beta,
            on_error=errors.append,
            progress=progress,
            **given(options),
        )
    if len(results):
        summary, messages = summarise(results, metric), list(map(str, errors))
        if report:
            from auc45cli.render.html import comparison_page

            streams.emit(comparison_page(summary, messages), report)
        chosen = "json" if as_json else format
        (streams.show if chosen == "table" else streams.emit)(
            comparison_text(summary, results, messages, chosen, streams.page())
        )
        streams.warn(*(f"{name}: {warning}" for name, one in summary.sets.items() for warning in one["warnings"]))
    if errors:
        streams.warn(*errors, kind="error")
        raise SystemExit(DataError.status)


def _per_file(values: Sequence[str], files: Sequence[str]) -> Any:
    """Values given as FILE=VALUE go to their files, and a plain one beside them to the rest."""
    if not values:
        return None
    named = {file: value.removeprefix(f"{file}=") for value in values for file in files if value.startswith(f"{file}=")}
    plain = [value for value in values if not value.startswith(tuple(f"{file}=" for file in files))]
    return plain if len(plain) > 1 else [named.get(file, plain[0] if plain else None) for file in files]
