"""This module shows how a model was found: the tables of `--show-splits`, and the candidates of `--verbose`."""

from auc45cli.errors import count_noun
from auc45cli.experiment.record import TrainingRecord
from auc45cli.learn.growth.monitor import CandidateSplit, NodeSearch
from auc45cli.model.wording import ConditionFormatter, conjunction, printable
from auc45cli.render.figures import TextTable, format_fixed
from auc45cli.render.page import Page
from auc45cli.render.views.view import view_of

_MAX_BRANCHES_SHOWN = 12
_HEADING_MEANINGS = {
    "Best test": "The column's best test at this node, with a line for each branch. * marks the winner.",
    "Classes": "The rows of each class in that branch, in the order of the title.",
    "Information gain": "The node's entropy less the weighted entropy of the branches, in bits.",
    "Penalty": "C4.5 takes log2(thresholds) / rows off the gain, for choosing among a column's thresholds.",
    "Gini": "The weighted Gini impurity of the branches.",
    "Gini gain": "The node's Gini impurity less that of the branches.",
    "mAUC": "The AUC of this test alone, with each branch given its best label.",
    "AUC gain": "mAUC less 0.5.",
    "Split info": "The entropy of the branches' sizes, in bits.",
    "Ratio": "The gain, less any penalty, over the split info.",
}
_SCORE_BY_RATIO = "This picks the winner: the ratio, of a column whose gain less penalty is at least the average."
_SCORE_BY_GAIN = "This picks the winner: the AUC gain, less a share of what such a column would gain by chance."


def show_searches(page: Page, record: TrainingRecord) -> None:
    """Add a table of every column's best split at each node that was recorded, and explain the tables' headings."""
    if not record.searches:
        return
    formatter = ConditionFormatter(record.schema)
    for search in record.searches:
        _show_search(page, formatter, search)
    page.heading("Headings", "these are the splits as grown, before any pruning")
    score_meaning = _SCORE_BY_GAIN if record.searches[0].settings.noise_penalty else _SCORE_BY_RATIO
    meanings = _HEADING_MEANINGS | {"Score": score_meaning}
    figure_titles = next((search.candidates[0].figures for search in record.searches if search.candidates), {})
    page.key_value_lines((title, meanings[title]) for title in ("Best test", "Classes", *figure_titles))


def _show_search(page: Page, formatter: ConditionFormatter, search: NodeSearch) -> None:
    """Add the table for one node."""
    path = conjunction(formatter.text(condition, plain=True) for condition in search.path)
    caption = f"{'/'.join(map(printable, formatter.schema.classes))} = {_weights_text(search.weights.tolist())}"
    if search.settings.distil:
        caption += ", on the forest's synthetic rows"
    page.heading(f"Splits at {path or 'the root'}", caption)
    if search.candidates:
        titles = ["", "Best test", "Classes", *search.candidates[0].figures]
        rows = [_split_row(formatter, split) for split in search.candidates]
        page.table(
            TextTable(titles, rows, (1, 2), _bold_rows([split.chosen for split in search.candidates], len(titles)))
        )

    columns_with_split = {split.column for split in search.candidates}
    others = [column.name for index, column in enumerate(formatter.schema.columns) if index not in columns_with_split]
    if others:
        page.line((f"No valid test: {', '.join(map(printable, others))}.", "dim"))
    if not search.branches:
        page.line(("No test is good enough, so this is a leaf.", "dim"))
    elif all(split.branches != search.branches for split in search.candidates):
        smoothed = formatter.text(search.branches[0], plain=True)
        page.line(
            (f"The winner's threshold then moves to the middle of those that are nearly best: {smoothed}.", "dim")
        )


def _split_row(formatter: ConditionFormatter, split: CandidateSplit) -> list[str]:
    """Return the table row for one column's best split. Branches that no row takes are left out."""
    branches = [
        (condition, weights)
        for condition, weights in zip(split.branches, split.weights.tolist(), strict=True)
        if any(weights)
    ]
    shown = branches[:_MAX_BRANCHES_SHOWN]
    conditions = [formatter.text(condition, plain=True) for condition, _ in shown]
    if len(branches) > len(shown):
        conditions.append(f"... and {len(branches) - len(shown):,} more")
    return [
        "*" if split.chosen else "",
        "\n".join(conditions),
        "\n".join(_weights_text(weights) for _, weights in shown),
        *(format_fixed(value, 4) for value in split.figures.values()),
    ]


def _weights_text(weights: list[float]) -> str:
    """Return the weights of the classes in the form `9/4.5`."""
    return "/".join(f"{weight:.2f}".rstrip("0").rstrip(".") for weight in weights)


def _bold_rows(is_bold: list[bool], n_columns: int) -> set[tuple[int, int]]:
    """Return all the cells of the marked rows."""
    return {(row, column) for row, bold in enumerate(is_bold) if bold for column in range(n_columns)}


def show_sizing(page: Page, record: TrainingRecord) -> None:
    """Add an account of how the model's size was chosen, with a table of any candidates."""
    sizing = record.sizing
    singular, plural = view_of(record.model).grown_nouns
    page.heading("Grow, prune, validate")
    facts = [
        ("Grow", f"{count_noun(record.grown_leaves, singular, plural)} on {count_noun(sizing.n_training_rows, 'row')}"),
    ]
    if not sizing.candidates:
        page.key_value_lines([*facts, ("Prune", f"{sizing.pruning}, to {record.model.leaves:,}")])
        return
    page.key_value_lines(
        [
            *facts,
            ("Prune", sizing.pruning),
            ("Validate", f"by {sizing.fallback}" if sizing.fallback else f"on {sizing.method}"),
        ]
    )
    titles = [plural.title(), f"Grow {sizing.metric}", f"Validation {sizing.metric}", "Score", ""]
    rows = [
        [
            f"{candidate.leaves:,}",
            format_fixed(candidate.training_metric),
            format_fixed(candidate.validation_metric),
            format_fixed(candidate.score, 4),
            "<- chosen" if candidate.chosen else "",
        ]
        for candidate in sizing.candidates
    ]
    is_chosen = [candidate.chosen for candidate in sizing.candidates]
    page.table(TextTable(titles, rows, (4,), _bold_rows(is_chosen, len(titles))))
    explanation = "Grow is on the rows learnt from, and validation on rows held out. The score picks the size"
    page.line((f"{explanation}: it is {sizing.score_meaning}.", "dim"))
