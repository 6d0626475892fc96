"""Figures as text, and the plain tables that the terminal, HTML, Markdown and LaTeX all show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil, isnan
from typing import TYPE_CHECKING

from auc45cli.metrics.names import METRICS
from auc45cli.model.wording import class_text, printable

if TYPE_CHECKING:
    from auc45cli.metrics.evaluation import Evaluation


_NOUGHT = 1e-10  # Anything smaller is an error of rounding.


@dataclass(frozen=True)
class TextTable:
    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: Sequence[int] = (0,)  # The columns of words.
    bold: set[tuple[int, int]] = field(default_factory=set)  # (row, column)

    def parts(self, most: int) -> Iterator["TextTable"]:
        """The table in even parts, each with the first column and at most so many others."""
        n_others = len(self.titles) - 1
        size = ceil(n_others / ceil(n_others / most))
        for start in range(1, n_others + 1, size):
            shown = [0, *range(start, min(start + size, n_others + 1))]
            bold = {(row, shown.index(column)) for row, column in self.bold if column in shown}
            yield TextTable(
                [self.titles[at] for at in shown], [[row[at] for at in shown] for row in self.rows], bold=bold
            )


def format_fixed(value: float | None, digits: int = 3) -> str:
    return "-" if value is None or isnan(value) else f"{value:.{digits}f}"


def format_rate(value: float | None, digits: int = 3) -> str:
    """With more digits where it is small, so that two are significant."""
    if value is not None and _NOUGHT < abs(value) < 1:
        digits = max(digits, 1 - int(f"{value:.1e}".partition("e")[2]))
    return format_fixed(value, digits)


def class_order(figures: "Evaluation") -> list[int]:
    """The positive class first."""
    return sorted(range(len(figures.classes)), key=lambda label: label != figures.positive_class)


def confusion_table(figures: "Evaluation", *, numbered: bool = False) -> TextTable:
    order = class_order(figures)
    names = [class_text(figures.classes[label]) for label in order]
    rows = [
        [
            f"{place + 1} {names[place]}" if numbered else names[place],
            *(f"{n:,}" for n in figures.matrix[label, order].tolist()),
        ]
        for place, label in enumerate(order)
    ]
    titles = [str(place + 1) for place in range(len(order))] if numbered else names
    return TextTable(["Actual \\ predicted", *titles], rows, bold={(place, place + 1) for place in range(len(order))})


def headline_table(figures: "Evaluation") -> TextTable:
    names = [
        name for name in ("tpr", "fpr", "auc", "roc_auc", "precision", "f1", "f_beta", "accuracy") if name in figures
    ]
    rows = [[format_rate(figures[name]) for name in names]]
    bounds = [figures.intervals.get(name) for name in names]
    rows.append([f"{format_rate(pair[0], 2)}-{format_rate(pair[1], 2)}" if pair else "" for pair in bounds])
    labels = ["" if figures.positive else "macro", "95%"]
    return TextTable(
        ["", *(METRICS[name] for name in names)],
        [[label, *row] for label, row in zip(labels, rows, strict=True)],
        bold={(0, 1), (0, 2), (0, 3)},
    )


def format_amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value.is_integer() else f"{value:.3g}"


def cost_text(figures: "Evaluation") -> str:
    """Empty if there are no costs."""
    if figures["cost"] is None:
        return ""
    own, nothing, everything = (
        format_amount(figures[name]) for name in ("cost", "cost_of_nothing", "cost_of_everything")
    )
    return f"Cost {own}; flagging nothing costs {nothing}, and flagging everything {everything}."


def operating_table(figures: "Evaluation") -> TextTable:
    names, points = ("flagged", "tpr", "fpr", "precision"), figures["operating_points"]
    costed = figures["cost"] is not None
    rows = [
        [
            "this model" if point["chosen"] else "fewer" if point["flagged"] < figures["flagged"] else "more",
            *(format_rate(point[name]) for name in names),
            *([format_amount(point["cost"])] if costed else []),
        ]
        for point in points
    ]
    titles = ["Other cuts", *(METRICS[name] for name in names), *(["Cost"] if costed else [])]
    bold = {(row, at) for row, point in enumerate(points) if point["chosen"] for at in range(len(titles))}
    return TextTable(titles, rows, bold=bold)


def periods_table(figures: "Evaluation") -> TextTable:
    names = ("tpr", "fpr", "auc", "precision")
    rows = [
        [printable(one["from"]), printable(one["to"]), f"{one['rows']:,}", *(format_rate(one[name]) for name in names)]
        for one in figures["periods"]
    ]
    if figures.positive is None:
        return TextTable(["From", "To", "Rows", *(METRICS[name] for name in names)], rows, (0, 1))
    rows = [
        [*row[:3], f"{one['tp'] + one['fn']:,}", *row[3:]] for row, one in zip(rows, figures["periods"], strict=True)
    ]
    return TextTable(["From", "To", "Rows", "Positives", *(METRICS[name] for name in names)], rows, (0, 1))


def per_class_table(figures: "Evaluation", *, averages: bool = True) -> TextTable:
    names = ("tpr", "fpr", "auc", "roc_auc", "precision", "f1")
    parts = [*figures.per_class.items()]
    if averages:
        parts += [("micro average", figures.micro), ("macro average", figures.macro)]
    rows = [
        [printable(label), f"{part.get('rows', figures.rows):,}", *(format_rate(part.get(name)) for name in names)]
        for label, part in parts
    ]
    return TextTable(["Class", "Rows", *(METRICS[name] for name in names)], rows)
