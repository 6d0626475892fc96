"""How the tree came about: the tables of `--show-splits`, and the candidates of `--verbose`."""

from auc45cli.errors import count
from auc45cli.experiment.record import TrainingRecord
from auc45cli.learn.growth.watch import Offer
from auc45cli.model.trained import Trained
from auc45cli.model.wording import conjunction, printable
from auc45cli.render.figures import Grid, rate
from auc45cli.render.terminal.page import Page

_MOST_BRANCHES = 12


def _weights_text(weights: list[float]) -> str:
    return "/".join(f"{weight:.2f}".rstrip("0").rstrip(".") for weight in weights)


def show_searches(page: Page, record: TrainingRecord) -> None:
    model = record.model
    for search in record.searches:
        path = conjunction(model.words(one, brief=True) for one in search.path)
        classes = "/".join(map(printable, model.schema.classes))
        made_up = ", on the forest's made-up rows" if record.settings.distil else ""
        page.heading(
            f"Splits at {path or 'the root'}", f"{classes} = {_weights_text(search.weights.tolist())}{made_up}"
        )
        if search.offers:
            titles = ["", "Best test", "Classes", *search.offers[0].figures]
            bold = {(row, at) for row, offer in enumerate(search.offers) if offer.chosen for at in range(len(titles))}
            page.grid(Grid(titles, [_offer_row(model, offer) for offer in search.offers], (1, 2), bold))
        offered = {offer.column for offer in search.offers}
        if idle := [printable(column.name) for at, column in enumerate(model.schema.columns) if at not in offered]:
            page.line((f"No valid test: {', '.join(idle)}.", "dim"))
        if search.taken and not any(offer.branches == search.taken for offer in search.offers):
            middle = model.words(search.taken[0], brief=True)
            page.line((f"The winner's cut then moves to the middle of its nearly best: {middle}.", "dim"))
        if not search.taken:
            page.line(("No test is good enough, so this is a leaf.", "dim"))
    if record.searches:
        page.line(("* marks the winner. These are the splits as grown, before any pruning.", "dim"))


def _offer_row(model: Trained, offer: Offer) -> list[str]:
    branches = [
        (one, weights) for one, weights in zip(offer.branches, offer.weights.tolist(), strict=True) if any(weights)
    ]
    tests = [model.words(one, brief=True) for one, _ in branches[:_MOST_BRANCHES]]
    if len(branches) > _MOST_BRANCHES:
        tests.append(f"... and {len(branches) - _MOST_BRANCHES:,} more")
    counts = "\n".join(_weights_text(weights) for _, weights in branches[:_MOST_BRANCHES])
    return [
        "*" if offer.chosen else "",
        "\n".join(tests),
        counts,
        *(rate(value, 4) for value in offer.figures.values()),
    ]


def measure_name(record: TrainingRecord) -> str:
    """What the candidates were scored by."""
    if record.settings.aim == "accuracy":
        return "accuracy"
    return "AUC" if record.model.schema.positive is not None else "mean recall"


def show_sizing(page: Page, record: TrainingRecord) -> None:
    sizing, measure = record.sizing, measure_name(record)
    page.heading("Grow, prune, validate")
    facts = [("Grow", f"{count(record.grown_leaves, 'leaf', 'leaves')} on {count(sizing.grow_rows, 'row')}")]
    if not sizing.candidates:
        how = {"pessimistic": "by C4.5's error estimates", "weakest-link": "at a fixed price for each leaf"}
        pruned = f"{how.get(record.settings.pruner, 'without validation')}, to {record.model.leaves:,}"
        page.facts([*facts, ("Prune", "into a rule list" if record.model.is_list else pruned)])
        return
    page.facts(
        [*facts, ("Prune", f"{count(len(sizing.candidates), 'nested candidate')}"), ("Validate", f"on {sizing.method}")]
    )
    rows = [
        [f"{one.leaves:,}", rate(one.grow), rate(one.valid), rate(one.merit, 4), "<- chosen" if one.chosen else ""]
        for one in sizing.candidates
    ]
    bold = {(row, at) for row, one in enumerate(sizing.candidates) if one.chosen for at in range(5)}
    page.grid(Grid(["Leaves", f"Grow {measure}", f"Validation {measure}", "Merit", ""], rows, (4,), bold))
