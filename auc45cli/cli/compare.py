"""`auc45 compare`"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Unpack, get_args

import typer

from auc45cli.cli import streams
from auc45cli.cli.options import Json, Report, completing, output_option, with_options
from auc45cli.errors import Auc45Error, DataError
from auc45cli.metrics.names import METRICS, metric_key
from auc45cli.options import COMPARED, CompareOptions
from auc45cli.registry import Algorithm


def _per_file_option(*flags: str, metavar: str) -> Any:
    help = f"Once for all sets, once for each in order, or as SET={metavar} for some."
    return typer.Option(*flags, metavar=metavar, help=help, rich_help_panel="Target")


@with_options
def compare(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="DATA...", help="The data sets: files, KEEL's partitions, or folders of them."),
    ] = None,
    algorithms: Annotated[
        list[str] | None,
        typer.Option(
            "--algorithms",
            "-a",
            metavar="A,B,...",
            autocompletion=completing(get_args(Algorithm)),
            help=f"By default {','.join(COMPARED)}. Learning flags go after colons: auc45:max-leaves=8.",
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
    save_folds: Annotated[
        str | None, output_option(metavar="FILE.csv", help="Also write the fold in which each row is tested.")
    ] = None,
    target: Annotated[list[str] | None, _per_file_option("--target", "-t", metavar="COLUMN")] = None,
    positive: Annotated[list[str] | None, _per_file_option(metavar="LABEL")] = None,
    **options: Unpack[CompareOptions],
) -> None:
    """Rank algorithms on the same folds, with significance tests.

    auc45 compare a.csv b.arff c.dat --algorithms auc45,c45,gini --format latex
    auc45 compare car.csv ecoli.csv --positive car.csv=vgood --positive ecoli.csv=om
    auc45 compare data.csv -a c45,c45:no-prune --repeats 10 --metric roc_auc
    """
    from auc45cli import api
    from auc45cli.experiment.study.sets import keys_of, named_sets
    from auc45cli.experiment.study.summary import summarise
    from auc45cli.files import check_outputs
    from auc45cli.render.study.comparison import comparison_text

    files, metric = files or [streams.data_or_stdin(None)], metric_key(metric, options.get("beta"))
    sets = named_sets(files)
    check_outputs([report, save_folds], [*files, *(path for one in sets.values() for path in one.paths)])
    errors: list[Auc45Error] = []
    with streams.progress() as progress:
        results = api.compare(
            files,
            ",".join(algorithms or COMPARED),
            target=_by_name(target, keys_of(sets)),
            positive=_by_name(positive, keys_of(sets)),
            repeats=repeats,
            save_folds=save_folds,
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


def _by_name(values: Sequence[str] | None, keys: dict[str, list[str]]) -> Any:
    """Values given as NAME=VALUE go to the sets of that name or path, and a plain one beside them to the rest."""
    known = {key for some in keys.values() for key in some}
    pairs = [(key, value) for value in values or () for key in known if value.startswith(f"{key}=")]
    named = {key: value.removeprefix(f"{key}=") for key, value in pairs}
    plain = [value for value in values or () if value not in dict(pairs).values()]
    if len(plain) > 1:
        return plain
    return [next((named[key] for key in some if key in named), plain[0] if plain else None) for some in keys.values()]
