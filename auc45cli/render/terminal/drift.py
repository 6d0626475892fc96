"""This module writes the report of `auc45 drift`."""

from collections.abc import Mapping, Sequence
from typing import Any

from auc45cli.model.profile import MIN_ROWS_FOR_DRIFT
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import printable
from auc45cli.render.figures import TextTable, format_rate
from auc45cli.render.page import Page
from auc45cli.render.views.view import view_of


def drift_report(page: Page, model: TrainedModel, figures: Mapping[str, Any]) -> str:
    """Return the report for the figures that `Drift.figures` gives."""
    view = view_of(model)
    psi = format_rate(figures["psi"])
    facts = [
        ("Rows", f"{figures['rows']:,}, against {int(model.class_counts.sum()):,} in training"),
        ("PSI", f"{psi} over the {view.drift_bins_noun}; under 0.1 is steady, and over 0.25 a large shift"),
    ]
    if figures["flagged"] is not None:
        flagged = format_rate(figures["flagged"])
        facts.append(("Flagged", f"{flagged} of the rows, against {format_rate(figures['flagged_in_training'])}"))
    no_change = "too few rows to tell" if figures["rows"] < MIN_ROWS_FOR_DRIFT else "nothing has clearly moved"
    facts += [("Moved", printable(change)) for change in figures["moved"] or [no_change]]
    page.key_value_lines(facts)

    view.show_drift(page, figures)
    if figures["columns"]:
        page.heading("Columns", "those that the model uses, the most moved first")
        page.table(_columns_table(figures["columns"]))
        if not model.profiles:
            page.line(("This model keeps no profile of its columns. Train it again to compare them.", "dim"))
    return str(page)


def _columns_table(columns: Sequence[Mapping[str, Any]]) -> TextTable:
    """Return a table of each column's drift. The JSON keys that start with `gaps` are shares of missing values."""
    rows = [
        [
            printable(column["column"]),
            *(format_rate(column[key]) for key in ("psi", "gaps_in_training", "gaps", "unseen")),
            printable(column["change"] or ""),
        ]
        for column in columns
    ]
    return TextTable(["Column", "PSI", "Missing before", "Missing", "Unseen", "Largest change"], rows, (0, 5))
