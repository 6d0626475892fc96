"""A scorecard's two tables, and the sentence between them."""

from auc45cli.errors import count_noun
from auc45cli.model.scorecard import Scorecard, band_text
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import class_text, value_text
from auc45cli.render.figures import TextTable, format_rate


def lines_table(model: TrainedModel) -> TextTable:
    rows = [
        [
            str(line.id),
            line.premise(plain=True),
            f"+{line.points}",
            f"{line.rows:,}",
            format_rate(line.precision, 2),
            format_rate(line.lift, 1),
        ]
        for line in model.all_rules
    ]
    return TextTable(["#", "If", "Points", "Rows", "Rate", "Lift"], rows, (1,), {(row, 2) for row in range(len(rows))})


def form_table(model: TrainedModel) -> TextTable:
    """With a column to fill in by hand."""
    rows = [[line.premise(plain=True), f"+{line.points}", ""] for line in model.all_rules]
    return TextTable(["If", "Points", "This case"], [*rows, ["Total", "", ""]], bold={(len(rows), 0)})


def threshold_text(model: TrainedModel, card: Scorecard) -> str:
    return (
        f"Flag as {class_text(model.schema.classes[card.positive])} at {count_noun(card.threshold, 'point')} or more."
    )


def threshold_line(model: TrainedModel, card: Scorecard) -> str:
    """As `--from-rules` reads it."""
    verdict = f"{value_text(model.schema.target.name)} = {value_text(model.schema.classes[card.positive])}"
    return f"FLAG {verdict} AT {card.threshold} {'POINT' if card.threshold == 1 else 'POINTS'} OR MORE"


def totals_table(model: TrainedModel, card: Scorecard, *, full: bool = False) -> TextTable:
    """In bands or, in `full`, total by total."""
    counts, scores = card.outcomes.counts, card.outcomes.scores[:, card.positive]
    rows = []
    for band in [range(total, total + 1) for total in card.possible_totals] if full else card.bands:
        own = counts[band].sum(axis=0).tolist()
        rows.append(
            [
                band_text(band),
                class_text(model.schema.classes[card.outcomes.label[band[0]]]),
                f"{sum(own):,}",
                f"{own[card.positive]:,}",
                format_rate(own[card.positive] / sum(own) if any(own) else None, 2),
                "-".join(dict.fromkeys(format_rate(score, 2) for score in (scores[band].min(), scores[band].max()))),
            ]
        )
    return TextTable(["Total", "Then", "Rows", "Positives", "Rate", "Score"], rows, (0, 1))
