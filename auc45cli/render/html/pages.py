"""`--report`: one page that needs no network."""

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
from auc45cli.render.terminal.search import measure_name
from auc45cli.render.terminal.training import assumptions, importance_text
from auc45cli.render.views.view import Section, view_of

if TYPE_CHECKING:
    from auc45cli.experiment.study.summary import Summary


def _page(
    title: str,
    facts: Sequence[tuple[str, str]],
    warnings: Sequence[str],
    sections: Sequence[Section],
    diagram: str = "",
) -> str:
    template = resources.files("auc45cli.render.html").joinpath("report.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(
        title=printable(title), facts=facts, warnings=warnings, sections=sections, diagram=diagram
    )


def model_page(
    model: TrainedModel,
    record: TrainingRecord | None,
    figures: Evaluation | None,
    figures_title: str,
    *,
    full: bool = False,
) -> str:
    view = view_of(model)
    sections = []
    pruning = (
        [charts.pruning_curve(record.sizing.candidates, measure_name(record))]
        if record and record.sizing.candidates and view.has_pruning_curve
        else []
    )
    if figures:
        grids = [confusion_table(figures, numbered=len(figures.classes) > 6), headline_table(figures)]
        if figures.positive is None:
            grids.append(per_class_table(figures))
        if figures["operating_points"]:
            grids.append(operating_table(figures))
        if figures.periods:
            grids.append(periods_table(figures))
        remark = (
            f"{figures.method}, {count_noun(figures.rows, 'row')}. "
            "AUC is (1 + TPR - FPR) / 2; ROC AUC ranks the scores."
        )
        sections.append(
            Section(
                figures_title,
                " ".join([remark, cost_text(figures), *figures.notes]),
                grids,
                charts.curves(figures) + pruning,
            )
        )
    sections += view.report_sections(full=full)
    diagram = to_svg(model, full=full) if any(section.has_diagram for section in sections) else ""
    schema = model.schema
    facts = (
        assumptions(record) if record else [("Target", printable(f"{schema.target.name}: {', '.join(schema.classes)}"))]
    )
    facts.append(("Columns", importance_text(model)))
    facts += [("Try", printable(one)) for one in (record.suggestions if record else ())]
    warnings = list(dict.fromkeys([*(record.warnings if record else ()), *(figures.warnings if figures else ())]))
    return _page(f"{model.algorithm}: {schema.target.name}", facts, warnings, sections, diagram)


def comparison_page(summary: "Summary", errors: Sequence[str]) -> str:
    from auc45cli.render.study.comparison import comparison_tables, sets_table
    from auc45cli.render.study.ranks import REMARK, rank_diagram

    sections = [Section(title, remark, [grid]) for title, remark, grid in comparison_tables(summary)]
    if summary.pairs:
        sections.insert(
            0, Section("Critical difference", REMARK, charts=[charts.critical_difference(rank_diagram(summary))])
        )
    title = f"{count_noun(len(summary.algorithms), 'algorithm')} on {count_noun(len(summary.results), 'data set')}"
    return _page(title, [], errors, [*sections, Section("Sets", "What was assumed about each.", [sets_table(summary)])])
