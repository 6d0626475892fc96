"""`drift`'s report."""

from collections.abc import Mapping
from typing import Any

from auc45cli.errors import count_noun
from auc45cli.model.drift import FEW_ROWS
from auc45cli.model.scorecard import band_text
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import printable
from auc45cli.render.figures import TextTable, format_rate
from auc45cli.render.terminal.page import Page

_MOST_RULES = 10


def drift_report(page: Page, model: TrainedModel, figures: Mapping[str, Any]) -> str:
    bins = "totals" if model.card else "rules"
    facts = [
        ("Rows", f"{figures['rows']:,}, against {int(model.class_counts.sum()):,} in training"),
        (
            "PSI",
            f"{format_rate(figures['psi'])} over the {bins}; under 0.1 is steady, and over 0.25 a large shift",
        ),
    ]
    if figures["flagged"] is not None:
        facts.append(
            (
                "Flagged",
                f"{format_rate(figures['flagged'])} of the rows, against {format_rate(figures['flagged_in_training'])}",
            )
        )
    unmoved = "too few rows to tell" if figures["rows"] < FEW_ROWS else "nothing has clearly moved"
    page.facts([*facts, *(("Moved", printable(one)) for one in figures["moved"] or [unmoved])])

    if model.card:
        page.heading("Totals", "each band's share of the rows")
        rows = [
            [band_text(band), format_rate(one["share_in_training"]), format_rate(one["share"])]
            for band, one in zip(model.card.bands, figures["totals"], strict=True)
        ]
        page.table(TextTable(["Total", "Training", "Now"], rows))
    most = model.leaves if model.card else _MOST_RULES
    rules = sorted(figures["rules"], key=lambda rule: -abs(rule["share"] - (rule["share_in_training"] or 0)))
    page.heading("Lines" if model.card else "Rules", "each one's share of the rows, the most moved first")
    rows = [
        [
            str(rule["id"] or ""),
            model.all_rules[rule["id"] - 1].premise(plain=True) if rule["id"] else "none: C4.5 blends leaves",
            format_rate(rule["share_in_training"]),
            format_rate(rule["share"]),
        ]
        for rule in rules[:most]
    ]
    page.table(TextTable(["#", "If", "Training", "Now"], rows, (1,)))
    if len(rules) > most:
        page.line((f"... and {count_noun(len(rules) - most, 'more rule')}, which --json lists.", "dim"))

    if figures["columns"]:
        page.heading("Columns", "those that the model uses, the most moved first")
        names = ("psi", "gaps_in_training", "gaps", "unseen")
        rows = [
            [printable(one["column"]), *(format_rate(one[name]) for name in names), printable(one["change"] or "")]
            for one in figures["columns"]
        ]
        page.table(TextTable(["Column", "PSI", "Gaps before", "Gaps", "Unseen", "Largest change"], rows, (0, 5)))
        if not model.profiles:
            page.line(("This model keeps no profile of its columns. Train it again to compare them.", "dim"))
    return str(page)
