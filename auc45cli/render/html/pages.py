"""`--report`: one page that needs no network."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from typing import TYPE_CHECKING

import jinja2

from auc45cli.errors import count_noun
from auc45cli.experiment.record import TrainingRecord
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.scorecard import Scorecard
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import printable
from auc45cli.render.exports.pictures import svg
from auc45cli.render.figures import (
    TextTable,
    confusion_table,
    cost_text,
    headline_table,
    operating_table,
    per_class_table,
    periods_table,
    rules_table,
    size_text,
)
from auc45cli.render.html import charts
from auc45cli.render.rules import rule_notes
from auc45cli.render.scorecard import form_table, lines_table, threshold_text, totals_table
from auc45cli.render.terminal.search import measure_name
from auc45cli.render.terminal.training import assumptions, importance_text

if TYPE_CHECKING:
    from auc45cli.experiment.study.summary import Summary


@dataclass(frozen=True)
class Section:
    title: str
    remark: str
    grids: Sequence[TextTable] = ()
    charts: Sequence[str] = ()  # SVG, already escaped.
    diagram: str = ""
    footnote: str = ""  # Below the grids.
    is_form: bool = False  # Whether it prints on a page of its own, with its first grid's last column to fill in.


def _page(title: str, facts: Sequence[tuple[str, str]], warnings: Sequence[str], sections: Sequence[Section]) -> str:
    template = resources.files("auc45cli.render.html").joinpath("report.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(
        title=printable(title), facts=facts, warnings=warnings, sections=sections
    )


def model_page(
    model: TrainedModel,
    record: TrainingRecord | None,
    figures: Evaluation | None,
    figures_title: str,
    *,
    full: bool = False,
) -> str:
    sections = []
    pruning = (
        [charts.pruning_curve(record.sizing.candidates, measure_name(record))]
        if record and record.sizing.candidates and not model.card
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
    sections += _card_sections(model, model.card, full=full) if model.card else _rule_sections(model, full=full)
    schema = model.schema
    facts = (
        assumptions(record) if record else [("Target", printable(f"{schema.target.name}: {', '.join(schema.classes)}"))]
    )
    facts.append(("Columns", importance_text(model)))
    facts += [("Try", printable(one)) for one in (record.suggestions if record else ())]
    warnings = list(dict.fromkeys([*(record.warnings if record else ()), *(figures.warnings if figures else ())]))
    return _page(f"{model.algorithm}: {schema.target.name}", facts, warnings, sections)


def _rule_sections(model: TrainedModel, *, full: bool) -> list[Section]:
    picture, grid = svg(model, full=full), rules_table(model, model.all_rules)
    return [
        Section(model.form.capitalize(), f"{size_text(model)}. Counts are of the training rows.", diagram=picture),
        Section("Rules", "Counted on the training rows.", [grid], footnote=" ".join(rule_notes(model))),
    ]


def _card_sections(model: TrainedModel, card: Scorecard, *, full: bool) -> list[Section]:
    remark = f"Write in the points of each line that holds, and add them up. {threshold_text(model, card)}"
    grids, notes = [form_table(model), totals_table(model, card, full=full)], " ".join(rule_notes(model))
    return [
        Section(f"Scorecard: {printable(model.schema.target.name)}", remark, grids, footnote=notes, is_form=True),
        Section(
            "Lines", "Counted on the training rows. The rate is the share that are positive.", [lines_table(model)]
        ),
    ]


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
