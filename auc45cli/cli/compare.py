"""This module defines the command `auc45 compare`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack, get_args

import typer

from auc45cli.cli import streams
from auc45cli.cli.options import Json, Report, name_completer, option_in_output_panel, with_options
from auc45cli.errors import Auc45Error, DataError, UsageError, quoted, shell_flag
from auc45cli.metrics.names import METRICS, metric_key
from auc45cli.options import DEFAULT_COMPARED_ALGORITHMS, CompareOptions
from auc45cli.registry import Algorithm

if TYPE_CHECKING:
    from auc45cli.experiment.study.sets import StudySet


def _per_set_option(*flags: str, metavar: str, purpose: str, note: str = "") -> Any:
    """Return a Typer option whose value can differ between the data sets."""
    help = f"{purpose} Give it once for all data sets, once for each in order, or as SET={metavar} for one of them."
    return typer.Option(*flags, metavar=metavar, help=f"{help} {note}".strip(), rich_help_panel="Target")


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
        option_in_output_panel(
            metavar="NAME", autocompletion=name_completer(METRICS), help="Rank the algorithms by this metric."
        ),
    ] = "auc",
    format: Annotated[
        Literal["table", "markdown", "latex", "csv", "folds", "json"],
        option_in_output_panel(
            "--format",
            "-f",
            metavar="NAME",
            help="Print table, markdown, latex, csv, json or folds. The folds format is CSV with a row for each fold.",
        ),
    ] = "table",
    as_json: Json = False,
    report: Report = None,
    save_folds: Annotated[
        str | None, option_in_output_panel(metavar="FILE.csv", help="Also write the fold in which each row is tested.")
    ] = None,
    target: Annotated[
        list[str] | None, _per_set_option("--target", "-t", metavar="COLUMN", purpose="Predict this column.")
    ] = None,
    positive: Annotated[
        list[str] | None,
        _per_set_option(
            metavar="LABEL", purpose="Find this class.", note="Repeat SET=LABEL to merge several labels of one set."
        ),
    ] = None,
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
            target=_targets_per_set(target or [], sets),
            positive=_values_per_set(positive or [], sets, "--positive"),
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

            streams.write_data(comparison_page(summary, messages), report)
        text = comparison_text(summary, results, messages, format, streams.page())
        if format == "table":
            streams.print_report(text)
        else:
            streams.write_data(text)
        for name, facts in summary.sets.items():
            streams.warn(*(f"{name}: {warning}" for warning in facts["warnings"]))
    if errors:
        streams.warn(*errors, kind="error")
        raise SystemExit(DataError.status)


def _targets_per_set(arguments: Sequence[str], sets: Mapping[str, "StudySet"]) -> list[str | None]:
    """Return the list of targets that the API takes. Raise UsageError if a data set is given two."""
    targets = []
    for index, values in enumerate(_values_per_set(arguments, sets, "--target")):
        if len(values) > 1:
            raise UsageError(
                f"--target takes one value for each set, but {quoted(list(sets)[index])} was given both "
                f"{quoted(values[0])} and {quoted(values[1])}. Leave one out."
            )
        targets.append(values[0] if values else None)
    return targets


def _values_per_set(arguments: Sequence[str], sets: Mapping[str, "StudySet"], flag: str) -> list[list[str]]:
    """Return the distinct values that a repeated `--target` or `--positive` gives to each data set.

    A value written as SET=VALUE goes to the data sets with that name or path. A single value without a name goes to
    all the other data sets. Several values without names get a list each, to be matched with the sets in order.
    """
    from auc45cli.experiment.study.sets import all_aliases, values_by_alias

    aliases = all_aliases(sets)
    unnamed = []
    # A scope holds the indices of the sets that an alias refers to. A set's name and its path have the same scope.
    values_by_scope: dict[frozenset[int], list[str]] = {}
    for argument in arguments:
        alias = max((alias for alias in aliases if argument.startswith(f"{alias}=")), key=len, default=None)
        if alias is None:
            unnamed.append(argument)
            continue
        is_named = values_by_alias(sets, {alias: True}, default=False)
        scope = frozenset(index for index in range(len(sets)) if is_named[index])
        values_by_scope.setdefault(scope, []).append(argument.removeprefix(f"{alias}="))

    if len(set(unnamed)) > 1:
        if values_by_scope or len(sets) == 1:
            first, second, *_ = dict.fromkeys(unnamed)
            raise UsageError(
                f"{flag} was given both {quoted(first)} and {quoted(second)}, which cannot be one for each set. "
                f"Name the set of each, as in {shell_flag(flag, f'{next(iter(sets))}={first}')}."
            )
        return [[value] if value else [] for value in unnamed]
    values_per_set = []
    for index in range(len(sets)):
        # The narrowest scope wins, so a set's own value overrides that of its folder.
        scopes = [scope for scope in values_by_scope if index in scope]
        values = values_by_scope[min(scopes, key=len)] if scopes else unnamed
        values_per_set.append([value for value in dict.fromkeys(values) if value])
    return values_per_set
