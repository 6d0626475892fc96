"""`auc45 compare`"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Unpack, get_args

import typer

from auc45cli.cli import streams
from auc45cli.cli.options import Json, Report, completing, output_option, with_options
from auc45cli.errors import Auc45Error, DataError
from auc45cli.metrics.names import METRICS, metric_key
from auc45cli.options import COMPARED, Algorithm, CompareOptions


def _per_file_option(*flags: str, metavar: str) -> Any:
    help = f"Once for all files, once for each in order, or as FILE={metavar} for some."
    return typer.Option(*flags, metavar=metavar, help=help, rich_help_panel="Target")


@with_options
def compare(
    files: Annotated[list[str] | None, typer.Argument(metavar="DATA...", help="The data sets, one to a file.")] = None,
    algorithms: Annotated[
        list[str] | None,
        typer.Option(
            "--algorithms",
            "-a",
            metavar="A,B,...",
            autocompletion=completing(get_args(Algorithm)),
            help=f"The algorithms to compare; {', '.join(COMPARED)} by default.",
            rich_help_panel="Testing",
        ),
    ] = None,
    repeats: Annotated[
        int, typer.Option(metavar="R", help="Of the whole cross-validation, on new folds.", rich_help_panel="Testing")
    ] = 1,
    metric: Annotated[
        str, output_option(metavar="NAME", autocompletion=completing(METRICS), help="What to rank by.")
    ] = "auc",
    format: Annotated[
        Literal["table", "markdown", "latex", "csv", "folds", "json"],
        output_option(
            "--format",
            "-f",
            metavar="NAME",
            help="table, markdown, latex, csv, json, or folds: CSV with every fold's figures.",
        ),
    ] = "table",
    as_json: Json = False,
    report: Report = None,
    target: Annotated[list[str] | None, _per_file_option("--target", "-t", metavar="COLUMN")] = None,
    positive: Annotated[list[str] | None, _per_file_option(metavar="LABEL")] = None,
    **options: Unpack[CompareOptions],
) -> None:
    """Rank algorithms on the same folds, with significance tests.

    auc45 compare a.csv b.arff c.dat --algorithms auc45,c45,gini --format latex
    auc45 compare car.csv ecoli.csv --positive car.csv=vgood --positive ecoli.csv=om
    auc45 compare data.csv --repeats 10 --metric roc_auc
    """
    from auc45cli import api
    from auc45cli.experiment.summary import summarise
    from auc45cli.files import check_outputs
    from auc45cli.render.comparison import comparison_text

    files, metric = files or [streams.data_or_stdin(None)], metric_key(metric, options.get("beta"))
    check_outputs([report], files)
    errors: list[Auc45Error] = []
    with streams.progress() as progress:
        results = api.compare(
            files,
            ",".join(algorithms or COMPARED),
            target=_per_file(target, files),
            positive=_per_file(positive, files),
            repeats=repeats,
            on_error=errors.append,
            progress=progress,
            **options,
        )
    if len(results):
        summary, messages = summarise(results, metric), list(map(str, errors))
        if report:
            from auc45cli.render.html.pages import comparison_page

            streams.emit(comparison_page(summary, messages), report)
        chosen = "json" if as_json else format
        (streams.show if chosen == "table" else streams.emit)(
            comparison_text(summary, results, messages, chosen, streams.page())
        )
        streams.warn(*(f"{name}: {warning}" for name, one in summary.sets.items() for warning in one["warnings"]))
    if errors:
        streams.warn(*errors, kind="error")
        raise SystemExit(DataError.status)


def _per_file(values: Sequence[str] | None, files: Sequence[str]) -> Any:
    """Values given as FILE=VALUE go to their files, and a plain one beside them to the rest."""
    if not values:
        return None
    named = {file: value.removeprefix(f"{file}=") for value in values for file in files if value.startswith(f"{file}=")}
    plain = [value for value in values if not value.startswith(tuple(f"{file}=" for file in files))]
    return plain if len(plain) > 1 else [named.get(file, plain[0] if plain else None) for file in files]
