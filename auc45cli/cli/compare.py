"""This module defines the command `auc45 compare`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack, get_args

import typer

from auc45cli.cli import streams
from auc45cli.cli.options import Json, Report, name_completer, output_option, with_options
from auc45cli.errors import Auc45Error, DataError
from auc45cli.metrics.names import METRICS, metric_key
from auc45cli.options import DEFAULT_COMPARED_ALGORITHMS, CompareOptions
from auc45cli.registry import Algorithm

if TYPE_CHECKING:
    from auc45cli.experiment.study.sets import StudySet


def _per_set_option(*flags: str, metavar: str, purpose: str) -> Any:
    """Return a Typer option whose value can differ between the data sets."""
    help = f"{purpose} Give it once for all data sets, once for each in order, or as SET={metavar} for one of them."
    return typer.Option(*flags, metavar=metavar, help=help, rich_help_panel="Target")


@with_options
def compare(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="DATA...", help="Read these data sets. Give files, KEEL's partition files, or folders of them."
        ),
    ] = None,
    algorithms: Annotated[
        list[str] | None,
        typer.Option(
            "--algorithms",
            "-a",
            metavar="A,B,...",
            autocompletion=name_completer(get_args(Algorithm)),
            help=(
                f"Compare these algorithms. The default is {','.join(DEFAULT_COMPARED_ALGORITHMS)}. "
                "To give an algorithm its own options, put them after colons, as in auc45:max-leaves=8."
            ),
            rich_help_panel="Testing",
        ),
    ] = None,
    repeats: Annotated[
        int,
        typer.Option(
            metavar="R",
            help="Run the cross-validation this many times, each with new folds.",
            rich_help_panel="Testing",
        ),
    ] = 1,
    metric: Annotated[
        str,
        output_option(
            metavar="NAME", autocompletion=name_completer(METRICS), help="Rank the algorithms by this metric."
        ),
    ] = "auc",
    format: Annotated[
        Literal["table", "markdown", "latex", "csv", "folds", "json"],
        output_option(
            "--format",
            "-f",
            metavar="NAME",
            help="Print table, markdown, latex, csv, json or folds. The folds format is CSV with a row for each fold.",
        ),
    ] = "table",
    as_json: Json = False,
    report: Report = None,
    save_folds: Annotated[
        str | None, output_option(metavar="FILE.csv", help="Also write the fold in which each row is tested.")
    ] = None,
    target: Annotated[
        list[str] | None, _per_set_option("--target", "-t", metavar="COLUMN", purpose="Predict this column.")
    ] = None,
    positive: Annotated[list[str] | None, _per_set_option(metavar="LABEL", purpose="Find this class.")] = None,
    **options: Unpack[CompareOptions],
) -> None:
    """Rank algorithms on the same folds, with significance tests.

    auc45 compare a.csv b.arff c.dat --algorithms auc45,c45,gini --format latex
    auc45 compare car.csv ecoli.csv --positive car.csv=vgood --positive ecoli.csv=om
    auc45 compare data.csv -a c45,c45:no-prune --repeats 10 --metric roc_auc
    """
    from auc45cli import api
    from auc45cli.experiment.study.sets import named_sets
    from auc45cli.experiment.study.summary import summarise
    from auc45cli.files import check_outputs
    from auc45cli.render.study.comparison import comparison_text

    files = files or [streams.data_or_stdin(None)]
    metric = metric_key(metric, options.get("beta"))
    if as_json:
        format = "json"
    sets = named_sets(files)
    set_paths = [path for study_set in sets.values() for path in study_set.paths]
    check_outputs([report, save_folds], [*files, *set_paths])
    errors: list[Auc45Error] = []
    with streams.progress() as progress:
        results = api.compare(
            files,
            ",".join(algorithms or DEFAULT_COMPARED_ALGORITHMS),
            target=_values_per_set(target or [], sets),
            positive=_values_per_set(positive or [], sets),
            repeats=repeats,
            save_folds=save_folds,
            on_error=errors.append,
            progress=progress,
            **options,
        )
    if len(results):
        summary = summarise(results, metric)
        messages = [str(error) for error in errors]
        if report:
            from auc45cli.render.html.pages import comparison_page

            streams.emit(comparison_page(summary, messages), report)
        text = comparison_text(summary, results, messages, format, streams.page())
        if format == "table":
            streams.show(text)
        else:
            streams.emit(text)
        for name, facts in summary.sets.items():
            streams.warn(*(f"{name}: {warning}" for warning in facts["warnings"]))
    if errors:
        streams.warn(*errors, kind="error")
        raise SystemExit(DataError.status)


def _values_per_set(values: Sequence[str], sets: Mapping[str, "StudySet"]) -> list[Any]:
    """Turn the repeated values of `--target` or `--positive` into the list that the API takes.

    A value written as SET=VALUE goes to the data sets with that name or path. A single value without a name goes to
    all the other data sets. Several values without names are returned as they are, to be matched in order.
    """
    from auc45cli.experiment.study.sets import all_aliases, values_by_alias

    aliases = all_aliases(sets)
    by_alias = {}
    last_argument_by_alias = {}
    for value in values:
        for alias in aliases:
            if value.startswith(f"{alias}="):
                by_alias[alias] = value.removeprefix(f"{alias}=")
                last_argument_by_alias[alias] = value
    unnamed = [value for value in values if value not in last_argument_by_alias.values()]
    if len(unnamed) > 1:
        return unnamed
    return values_by_alias(sets, by_alias, default=unnamed[0] if unnamed else None)
