"""This module defines the command `auc45 evaluate`."""

from dataclasses import replace
from typing import Annotated, Unpack, cast

from auc45cli.cli import streams
from auc45cli.cli.options import (
    Data,
    Json,
    Report,
    SavedModel,
    Without,
    input_files,
    name_completer,
    option_in_output_panel,
    refuse_training_options,
    with_options,
)
from auc45cli.errors import UsageError
from auc45cli.keywords import check_options
from auc45cli.metrics.names import METRICS, Requirement, metric_key
from auc45cli.options import Options, ScoreOptions


@with_options
def evaluate(
    data: Data = None,
    model_path: SavedModel = None,
    require: Annotated[
        list[str] | None,
        option_in_output_panel(metavar='"tpr>=0.8"', help="Exit with 3 unless this holds. It can be repeated."),
    ] = None,
    metric: Annotated[
        str | None,
        option_in_output_panel(
            metavar="NAME", autocompletion=name_completer(METRICS), help="Print just this figure, such as auc."
        ),
    ] = None,
    plot: Annotated[bool, option_in_output_panel("--plot", help="Draw the ROC curve.")] = False,
    as_json: Json = False,
    report: Report = None,
    without: Without = None,
    **options: Unpack[Options],
) -> None:
    """Measure a saved model, or an algorithm by resampling.

    auc45 evaluate test.csv -m model.json --require "tpr>=0.8" --require "fpr<=0.1"
    auc45 evaluate data.csv --target Cheat --cv 10 --plot
    auc45 evaluate data.csv -a c45 --holdout 0.33 --metric auc
    """
    from auc45cli import api
    from auc45cli.files import check_outputs
    from auc45cli.model.wording import printable
    from auc45cli.render.markup import json_text
    from auc45cli.render.terminal.evaluation import show_evaluation, show_roc

    given = check_options(options)
    inherited = None
    if model_path:
        refuse_training_options(given, without, allowed=ScoreOptions.__annotations__)
    else:
        from auc45cli.experiment.like import explaining_errors, inherit_options

        given, inherited = inherit_options(given, without)
    beta = given.get("beta")
    requirements = [Requirement.parse(text, beta) for text in require or ()]
    if metric:
        metric = metric_key(metric, beta)
    if bool(metric) + as_json + plot > 1:
        raise UsageError("Give just one of --metric, --json and --plot.")
    data = streams.data_or_stdin(data)
    check_outputs([report], [data, model_path, *input_files(options)])

    model: api.Model | None
    with streams.progress() as progress:
        if model_path:
            model = api.load(model_path)
            figures = model.evaluate(data, progress=progress, **cast(ScoreOptions, given))
        else:
            with explaining_errors(inherited):
                figures, train_on_all_rows = api.resample(data, given, progress)
                model = train_on_all_rows() if report else None  # Only the report shows a model.
    if inherited:
        figures = replace(figures, warnings=[*inherited.warnings, *figures.warnings])

    if report and model:
        from auc45cli.render.html.pages import model_page

        record = model.record.with_inherited(inherited) if model.record else None
        streams.write_data(model_page(model, record, figures, "Evaluation"), report)
    if as_json:
        like = {"like": inherited.to_json()} if inherited else {}
        streams.write_data(json_text(figures.figures | like | {"warnings": figures.warnings}))
    elif metric:
        streams.write_data(json_text(figures[metric]))
    else:
        from auc45cli.learn.policy import policy_for

        page = streams.page()
        if inherited:
            page.key_value_lines([("Like", printable(inherited.summary))])
        title = "Saved model" if model_path else _resampling_title(given)
        has_policy = bool((model and model.policy) or policy_for(given))
        show_evaluation(page, figures, title, full=True, show_operating_points=has_policy)
        if plot:
            show_roc(page, figures)
        streams.print_report(str(page))
    streams.warn(*figures.warnings)
    streams.exit_unless_met([requirement.failure(figures) for requirement in requirements])


def _resampling_title(options: Options) -> str:
    """Return the name of what is measured when no saved model is given."""
    if "from_rules" in options:
        return "Written rules"
    return options.get("algorithm") or "auc45"
