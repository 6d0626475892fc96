"""This module formats numbers, and arranges an evaluation's figures in tables that any output format can show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil, isnan
from typing import TYPE_CHECKING

from auc45cli.metrics.names import METRICS
from auc45cli.model.wording import class_text, printable

if TYPE_CHECKING:
    from auc45cli.metrics.evaluation import Evaluation


_ROUNDING_ERROR = 1e-10  # A rate smaller than this is really 0, so it gets no extra digits.


@dataclass(frozen=True)
class TextTable:
    """A text table holds cells that are already formatted, for the terminal, HTML or Markdown to lay out."""

    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: Sequence[int] = (
        0,
    )  # The indices of the columns that hold words, which are aligned left and may wrap.
    bold: set[tuple[int, int]] = field(default_factory=set)  # The (row, column) of each bold cell.

    def split_columns(self, max_columns: int) -> Iterator["TextTable"]:
        """Split the table into parts of similar width, each with the first column and up to `max_columns` others."""
        n_columns = len(self.titles)
        n_parts = ceil((n_columns - 1) / max_columns)
        columns_per_part = ceil((n_columns - 1) / n_parts)
        for start in range(1, n_columns, columns_per_part):
            columns = [0, *range(start, min(start + columns_per_part, n_columns))]
            titles = [self.titles[column] for column in columns]
            rows = [[row[column] for column in columns] for row in self.rows]
            bold = {(row, columns.index(column)) for row, column in self.bold if column in columns}
            yield TextTable(titles, rows, bold=bold)


def format_fixed(value: float | None, digits: int = 3) -> str:
    """Return a number with a fixed number of decimals, or a dash if it is undefined."""
    return "-" if value is None or isnan(value) else f"{value:.{digits}f}"


def format_rate(value: float | None, digits: int = 3) -> str:
    """Return a number with `digits` decimals, or with more if a small rate needs them for two significant digits."""
    if value is not None and _ROUNDING_ERROR < abs(value) < 1:
        exponent = int(f"{value:.1e}".partition("e")[2])
        digits = max(digits, 1 - exponent)
    return format_fixed(value, digits)


def format_amount(value: float) -> str:
    """Return a cost as a whole number or, if it is a fraction below 100, with three significant digits."""
    return f"{value:,.0f}" if value >= 100 or value.is_integer() else f"{value:.3g}"


def confusion_table(evaluation: "Evaluation", *, numbered: bool = False) -> TextTable:
    """Return the confusion matrix, with the positive class first and the diagonal in bold.

    With `numbered`, the columns are titled with the classes' numbers, which keeps a large matrix narrow.
    """
    order = sorted(range(len(evaluation.classes)), key=lambda label: label != evaluation.positive_class)
    titles = ["Actual \\ predicted"]
    rows = []
    for number, label in enumerate(order, 1):
        name = class_text(evaluation.classes[label])
        titles.append(str(number) if numbered else name)
        row_title = f"{number} {name}" if numbered else name
        counts = evaluation.matrix[label, order].tolist()
        rows.append([row_title, *(f"{count:,}" for count in counts)])
    diagonal = {(row, row + 1) for row in range(len(order))}
    return TextTable(titles, rows, bold=diagonal)


def headline_table(evaluation: "Evaluation") -> TextTable:
    """Return the main metrics, with their 95% confidence intervals below them. TPR, FPR and AUC are in bold."""
    titles = [""]
    values = ["" if evaluation.positive else "macro"]
    intervals = ["95%"]
    for metric in ("tpr", "fpr", "auc", "roc_auc", "precision", "f1", "f_beta", "accuracy"):
        if metric not in evaluation:
            continue
        titles.append(METRICS[metric])
        values.append(format_rate(evaluation[metric]))
        interval = evaluation.intervals.get(metric)
        intervals.append(f"{format_rate(interval[0], 2)}-{format_rate(interval[1], 2)}" if interval else "")
    return TextTable(titles, [values, intervals], bold={(0, 1), (0, 2), (0, 3)})


def cost_text(evaluation: "Evaluation") -> str:
    """Return a sentence that compares the model's cost with the two trivial models', or "" if there are no costs."""
    if evaluation["cost"] is None:
        return ""
    cost = format_amount(evaluation["cost"])
    cost_of_nothing = format_amount(evaluation["cost_of_nothing"])
    cost_of_everything = format_amount(evaluation["cost_of_everything"])
    return f"Cost {cost}; flagging nothing costs {cost_of_nothing}, and flagging everything {cost_of_everything}."


def operating_table(evaluation: "Evaluation") -> TextTable:
    """Return the model's own operating point, in bold, among others that flag fewer or more rows."""
    metrics = ("flagged", "tpr", "fpr", "precision")
    has_costs = evaluation["cost"] is not None
    titles = ["Operating point", *(METRICS[metric] for metric in metrics)]
    if has_costs:
        titles.append("Cost")
    rows = []
    bold: set[tuple[int, int]] = set()
    for index, point in enumerate(evaluation["operating_points"]):
        if point["chosen"]:
            row_title = "this model"
            bold.update((index, column) for column in range(len(titles)))
        elif point["flagged"] < evaluation["flagged"]:
            row_title = "fewer"
        else:
            row_title = "more"
        row = [row_title, *(format_rate(point[metric]) for metric in metrics)]
        if has_costs:
            row.append(format_amount(point["cost"]))
        rows.append(row)
    return TextTable(titles, rows, bold=bold)


def periods_table(evaluation: "Evaluation") -> TextTable:
    """Return the metrics of each period of a validation in time order."""
    metrics = ("tpr", "fpr", "auc", "precision")
    has_positive_class = evaluation.positive is not None
    titles = ["From", "To", "Rows"]
    if has_positive_class:
        titles.append("Positives")
    titles += [METRICS[metric] for metric in metrics]
    rows = []
    for period in evaluation["periods"]:
        row = [printable(period["from"]), printable(period["to"]), f"{period['rows']:,}"]
        if has_positive_class:
            row.append(f"{period['tp'] + period['fn']:,}")
        row += [format_rate(period[metric]) for metric in metrics]
        rows.append(row)
    return TextTable(titles, rows, text_columns=(0, 1))


def per_class_table(evaluation: "Evaluation", *, averages: bool = True) -> TextTable:
    """Return each class's one-against-the-rest metrics and, with `averages`, their micro and macro averages."""
    metrics = ("tpr", "fpr", "auc", "roc_auc", "precision", "f1")
    entries = list(evaluation.per_class.items())
    if averages:
        entries += [("micro average", evaluation.micro), ("macro average", evaluation.macro)]
    rows = []
    for name, figures in entries:
        n_rows = figures.get("rows", evaluation.rows)
        rows.append([printable(name), f"{n_rows:,}", *(format_rate(figures.get(metric)) for metric in metrics)])
    return TextTable(["Class", "Rows", *(METRICS[metric] for metric in metrics)], rows)
