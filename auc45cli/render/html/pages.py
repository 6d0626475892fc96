"""This module builds the HTML reports of `--report`. Each is a single page that needs no network."""

from collections.abc import Sequence
from importlib import resources
from typing import TYPE_CHECKING

import jinja2

from auc45cli.errors import count_noun
from auc45cli.experiment.record import TrainingRecord
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import printable
from auc45cli.render.exports.pictures import to_svg
from auc45cli.render.figures import (
    confusion_table,
    cost_text,
    headline_table,
    operating_table,
    per_class_table,
    periods_table,
)
from auc45cli.render.html import charts
from auc45cli.render.terminal.training import data_summary, importance_text
from auc45cli.render.views.view import Section, view_of

if TYPE_CHECKING:
    from auc45cli.experiment.study.summary import Summary

_MAX_NAMED_MATRIX_COLUMNS = 6  # With more classes, the confusion matrix numbers its columns to stay narrow.


def model_page(
    model: TrainedModel,
    record: TrainingRecord | None,
    evaluation: Evaluation | None,
    evaluation_title: str,
    *,
    full: bool = False,
) -> str:
    """Return the report on one model. `record` is None if the model was loaded, and `full` is the `--full` flag."""
    view = view_of(model)
    sections = []
    if evaluation:
        svg_charts = charts.curve_charts(evaluation)
        if record and record.sizing.candidates and view.has_pruning_curve:
            svg_charts.append(charts.pruning_curve(record.sizing.candidates, record.sizing.metric))
        sections.append(_evaluation_section(evaluation_title, evaluation, svg_charts))
    sections += view.report_sections(full=full)
    diagram = to_svg(model, full=full) if any(section.has_diagram for section in sections) else ""

    warnings: list[str] = []
    if record:
        warnings += record.warnings
    if evaluation:
        warnings += evaluation.warnings
    distinct_warnings = list(dict.fromkeys(warnings))
    title = f"{model.algorithm}: {model.schema.target.name}"
    return _render_page(title, _model_facts(model, record), distinct_warnings, sections, diagram)


def _model_facts(model: TrainedModel, record: TrainingRecord | None) -> list[tuple[str, str]]:
    """Return the labelled lines at the top of a model's report."""
    importance = ("Columns", importance_text(model))
    if record is None:
        schema = model.schema
        return [("Target", printable(f"{schema.target.name}: {', '.join(schema.classes)}")), importance]
    suggestions = [("Try", printable(suggestion)) for suggestion in record.suggestions]
    return [*data_summary(record), importance, *suggestions]


def _evaluation_section(title: str, evaluation: Evaluation, svg_charts: Sequence[str]) -> Section:
    """Return the section with the confusion matrix, the metrics and the given charts."""
    is_numbered = len(evaluation.classes) > _MAX_NAMED_MATRIX_COLUMNS
    tables = [confusion_table(evaluation, numbered=is_numbered), headline_table(evaluation)]
    if evaluation.positive is None:
        tables.append(per_class_table(evaluation))
    if evaluation["operating_points"]:
        tables.append(operating_table(evaluation))
    if evaluation.periods:
        tables.append(periods_table(evaluation))
    sentences = [
        f"{evaluation.method}, {count_noun(evaluation.rows, 'row')}.",
        "AUC is (1 + TPR - FPR) / 2; ROC AUC is the area under the ROC curve of the scores.",
        cost_text(evaluation),
        *evaluation["notes"],
    ]
    return Section(title, " ".join(sentences), tables, svg_charts)


def comparison_page(summary: "Summary", errors: Sequence[str]) -> str:
    """Return the report of `auc45 compare`. `errors` describes the runs that failed."""
    from auc45cli.render.study.comparison import comparison_tables, sets_table
    from auc45cli.render.study.ranks import DIAGRAM_CAPTION, rank_diagram

    sections = []
    if summary.pairs:
        chart = charts.critical_difference(rank_diagram(summary))
        sections.append(Section("Critical difference", DIAGRAM_CAPTION, charts=[chart]))
    sections += [Section(title, caption, [table]) for title, caption, table in comparison_tables(summary)]
    sections.append(Section("Sets", "What was assumed about each data set.", [sets_table(summary)]))
    title = f"{count_noun(len(summary.algorithms), 'algorithm')} on {count_noun(len(summary.results), 'data set')}"
    return _render_page(title, [], errors, sections)


def _render_page(
    title: str,
    facts: Sequence[tuple[str, str]],
    warnings: Sequence[str],
    sections: Sequence[Section],
    diagram: str = "",
) -> str:
    """Fill in the template. It escapes all text except the SVG of the charts and of the diagram."""
    template = resources.files("auc45cli.render.html").joinpath("report.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(
        title=printable(title), facts=facts, warnings=warnings, sections=sections, diagram=diagram
    )
