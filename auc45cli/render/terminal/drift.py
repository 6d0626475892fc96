"""`drift`'s report."""

from collections.abc import Mapping
from typing import Any

from auc45cli.errors import count
from auc45cli.model.drift import FEW_ROWS
from auc45cli.model.scorecard import band_text
from auc45cli.model.trained import Trained
from auc45cli.model.wording import printable
from auc45cli.render.figures import Grid, rate
from auc45cli.render.terminal.page import Page

_MOST_RULES = 10


def drift_report(page: Page, model: Trained, figures: Mapping[str, Any]) -> str:
    bins = "totals" if model.card else "rules"
    facts = [
        ("Rows", f"{figures['rows']:,}, against {int(model.class_counts.sum()):,} in training"),
        (
            "PSI",
            f"{rate(figures['psi'])} over the {bins}; under 0.1 is steady, and over 0.25 a large shift",
        ),
    ]
    if figures["flagged"] is not None:
        facts.append(
            ("Flagged", f"{rate(figures['flagged'])} of the rows, against {rate(figures['flagged_in_training'])}")
        )
    unmoved = "too few rows to tell" if figures["rows"] < FEW_ROWS else "nothing has clearly moved"
    page.facts([*facts, *(("Moved", printable(one)) for one in figures["moved"] or [unmoved])])

    if model.card:
        page.heading("Totals", "each band's share of the rows")
        rows = [
            [band_text(band), rate(one["share_in_training"]), rate(one["share"])]
            for band, one in zip(model.card.bands, figures["totals"], strict=True)
        ]
        page.grid(Grid(["Total", "Training", "Now"], rows))
    most = model.leaves if model.card else _MOST_RULES
    rules = sorted(figures["rules"], key=lambda rule: -abs(rule["share"] - (rule["share_in_training"] or 0)))
    page.heading("Lines" if model.card else "Rules", "each one's share of the rows, the most moved first")
    rows = [
        [
            str(rule["id"] or ""),
            model.all_rules[rule["id"] - 1].premise(plain=True) if rule["id"] else "none: C4.5 blends leaves",
            rate(rule["share_in_training"]),
            rate(rule["share"]),
        ]
        for rule in rules[:most]
    ]
    page.grid(Grid(["#", "If", "Training", "Now"], rows, (1,)))
    if len(rules) > most:
        page.line((f"... and {count(len(rules) - most, 'more rule')}, which --json lists.", "dim"))

    if figures["columns"]:
        page.heading("Columns", "those that the model uses, the most moved first")
        names = ("psi", "gaps_in_training", "gaps", "unseen")
        rows = [
            [printable(one["column"]), *(rate(one[name]) for name in names), printable(one["change"] or "")]
            for one in figures["columns"]
        ]
        page.grid(Grid(["Column", "PSI", "Gaps before", "Gaps", "Unseen", "Largest change"], rows, (0, 5)))
        if not model.profiles:
            page.line(("This model keeps no profile of its columns. Train it again to compare them.", "dim"))
    return str(page)
