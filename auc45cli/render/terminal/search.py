"""How the tree came about: the tables of `--show-splits`, and the candidates of `--verbose`."""

from auc45cli.errors import count_noun
from auc45cli.experiment.record import TrainingRecord
from auc45cli.learn.growth.monitor import Offer
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import conjunction, printable
from auc45cli.render.figures import TextTable, format_fixed
from auc45cli.render.terminal.page import Page

_MOST_BRANCHES = 12
_HEADINGS = {
    "Best test": "The column's best test at this node, with a line for each branch. * marks the winner.",
    "Classes": "The rows of each class in that branch, in the order of the title.",
    "Information gain": "The node's entropy less the weighted entropy of the branches, in bits.",
    "Penalty": "C4.5's charge for choosing among a column's cuts: log2(cuts) / rows. It comes off the gain.",
    "Gini": "The weighted Gini impurity of the branches.",
    "Gini gain": "The node's Gini impurity less that of the branches.",
    "mAUC": "The AUC of this test alone, with each branch given its best label.",
    "AUC gain": "mAUC less 0.5.",
    "Split info": "The entropy of the branches' sizes, in bits.",
    "Ratio": "The gain, less any penalty, over the split info.",
}
_MERIT_BY_RATIO = "What picks the winner: the ratio, of a column whose gain less penalty is at least the average."
_MERIT_BY_CHANCE = "What picks the winner: the AUC gain, less a share of what luck alone would give such a column."


def _weights_text(weights: list[float]) -> str:
    return "/".join(f"{weight:.2f}".rstrip("0").rstrip(".") for weight in weights)


def show_searches(page: Page, record: TrainingRecord) -> None:
    model = record.model
    for search in record.searches:
        path = conjunction(model.formatter.text(one, plain=True) for one in search.path)
        classes = "/".join(map(printable, model.schema.classes))
        made_up = ", on the forest's made-up rows" if record.settings.distil else ""
        page.heading(
            f"Splits at {path or 'the root'}", f"{classes} = {_weights_text(search.weights.tolist())}{made_up}"
        )
        if search.offers:
            titles = ["", "Best test", "Classes", *search.offers[0].figures]
            bold = {(row, at) for row, offer in enumerate(search.offers) if offer.chosen for at in range(len(titles))}
            page.table(TextTable(titles, [_offer_row(model, offer) for offer in search.offers], (1, 2), bold))
        offered = {offer.column for offer in search.offers}
        if idle := [printable(column.name) for at, column in enumerate(model.schema.columns) if at not in offered]:
            page.line((f"No valid test: {', '.join(idle)}.", "dim"))
        if search.taken and not any(offer.branches == search.taken for offer in search.offers):
            middle = model.formatter.text(search.taken[0], plain=True)
            page.line((f"The winner's cut then moves to the middle of its nearly best: {middle}.", "dim"))
        if not search.taken:
            page.line(("No test is good enough, so this is a leaf.", "dim"))
    if record.searches:
        page.heading("Headings", "these are the splits as grown, before any pruning")
        meanings = _HEADINGS | {"Merit": _MERIT_BY_CHANCE if record.settings.chance_penalty else _MERIT_BY_RATIO}
        figures = next((search.offers[0].figures for search in record.searches if search.offers), {})
        page.facts((title, meanings[title]) for title in ("Best test", "Classes", *figures))


def _offer_row(model: TrainedModel, offer: Offer) -> list[str]:
    branches = [
        (one, weights) for one, weights in zip(offer.branches, offer.weights.tolist(), strict=True) if any(weights)
    ]
    tests = [model.formatter.text(one, plain=True) for one, _ in branches[:_MOST_BRANCHES]]
    if len(branches) > _MOST_BRANCHES:
        tests.append(f"... and {len(branches) - _MOST_BRANCHES:,} more")
    counts = "\n".join(_weights_text(weights) for _, weights in branches[:_MOST_BRANCHES])
    return [
        "*" if offer.chosen else "",
        "\n".join(tests),
        counts,
        *(format_fixed(value, 4) for value in offer.figures.values()),
    ]


def measure_name(record: TrainingRecord) -> str:
    """What the candidates were scored by."""
    if record.settings.aim == "accuracy":
        return "accuracy"
    return "AUC" if record.model.schema.positive is not None else "mean recall"


def show_sizing(page: Page, record: TrainingRecord) -> None:
    sizing, measure = record.sizing, measure_name(record)
    page.heading("Grow, prune, validate")
    parts = ("line", "lines") if record.model.card else ("leaf", "leaves")
    facts = [("Grow", f"{count_noun(record.grown_leaves, *parts)} on {count_noun(sizing.grow_rows, 'row')}")]
    if not sizing.candidates:
        how = {"pessimistic": "by C4.5's error estimates", "weakest-link": "at a fixed price for each leaf"}
        pruned = f"{how.get(record.settings.pruner, 'without validation')}, to {record.model.leaves:,}"
        page.facts([*facts, ("Prune", "into a rule list" if record.model.classifier.has_default_rule else pruned)])
        return
    page.facts(
        [
            *facts,
            (
                "Prune",
                count_noun(len(sizing.candidates), "candidate" if record.model.card else "nested candidate"),
            ),
            ("Validate", f"on {sizing.method}"),
        ]
    )
    rows = [
        [
            f"{one.leaves:,}",
            format_fixed(one.grow),
            format_fixed(one.valid),
            format_fixed(one.merit, 4),
            "<- chosen" if one.chosen else "",
        ]
        for one in sizing.candidates
    ]
    bold = {(row, at) for row, one in enumerate(sizing.candidates) if one.chosen for at in range(5)}
    page.table(TextTable([parts[1].title(), f"Grow {measure}", f"Validation {measure}", "Merit", ""], rows, (4,), bold))
    merit = f"what picks the size: validation {measure}"
    if record.model.card:
        merit = "less the Brier score and a cost for each line. The second card has learnt from a forest too"
    elif record.settings.judge_scores:
        merit += " and the scores' quality, less a cost for each leaf. Sizes that are nearly as good have a vote"
    page.line(
        (
            f"Grow is on the rows learnt from, and validation on rows held out. Merit is {merit}.",
            "dim",
        )
    )
