"""`auc45 evaluate`"""

from typing import Any

import click

from auc45cli.cli import streams
from auc45cli.cli.options import BETA, DATA, DATA_HELP, FOLDS, JSON, REPORT, SAVED_MODEL, TRAINING, given, with_options
from auc45cli.errors import UsageError
from auc45cli.metrics.names import Requirement, metric_key

NOT_MET = 3


@click.command(epilog=DATA_HELP)
@DATA
@SAVED_MODEL
@FOLDS
@click.option("--holdout", type=float, metavar="X", help="Test on this share of the rows, not on folds.")
@click.option(
    "--require", multiple=True, metavar="'tpr>=0.8'", help="Exit with 3 unless this holds. Repeat it for more."
)
@click.option("--metric", metavar="NAME", help="Print just this figure, such as auc.")
@click.option("--plot", is_flag=True, help="Draw the ROC curve.")
@JSON
@REPORT
@BETA
@with_options(TRAINING)
def evaluate(
    data: str | None,
    model_path: str | None,
    cv: int | None,
    holdout: float | None,
    require: tuple[str, ...],
    metric: str | None,
    plot: bool,
    as_json: bool,
    report: str | None,
    beta: float | None,
    **options: Any,
) -> None:
    """Measure a saved model, or an algorithm by resampling.

    \b
    auc45 evaluate test.csv -m model.json --require 'tpr>=0.8' --require 'fpr<=0.1'
    auc45 evaluate data.csv --target Cheat --cv 10 --plot
    auc45 evaluate data.csv -a c45 --holdout 0.33 --metric auc
    """
    from auc45cli import api
    from auc45cli.files import check_outputs
    from auc45cli.render.evaluation import show_evaluation, show_roc
    from auc45cli.render.markup import json_text

    requirements = [Requirement.parse(text, beta) for text in require]
    metric = metric and metric_key(metric, beta)
    if bool(metric) + as_json + plot > 1:
        raise UsageError("Give just one of --metric, --json and --plot.")
    data = streams.data_or_stdin(data)
    check_outputs([report], [data, model_path])
    options = given(options)
    resampling = given({"cv": cv, "holdout": holdout})
    model: api.Model | None
    with streams.progress() as progress:
        if model_path:
            model = api.load(model_path)
            figures = model.evaluate(data, beta=beta, progress=progress, **options, **resampling)
        else:
            figures, whole = api.resample(data, beta=beta, progress=progress, **options, **resampling)
            model = whole() if report else None
    title = "Saved model" if model_path else options.get("algorithm", "auc45")
    if report and model:
        from auc45cli.render.html import model_page

        streams.emit(model_page(model, model.record, figures, "Evaluation"), report)
    if as_json:
        streams.emit(json_text(figures.figures))
    elif metric:
        streams.emit(json_text(figures[metric]))
    else:
        page = streams.page()
        show_evaluation(page, figures, title, full=True)
        if plot:
            show_roc(page, figures)
        streams.show(str(page))
    streams.warn(*figures.warnings)
    if failures := [failure for one in requirements if (failure := one.failure(figures))]:
        streams.warn(*failures, kind="not met")
        raise SystemExit(NOT_MET)
