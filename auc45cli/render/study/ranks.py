"""The critical-difference diagram's layout, which the HTML report and LaTeX both draw."""

from dataclasses import dataclass
from typing import Literal

from auc45cli.experiment.study.summary import Summary
from auc45cli.model.wording import printable

REMARK = (
    "Mean ranks, best on the left. A bar joins algorithms with no critical difference: "
    "the tests do not tell them apart at 5%."
)


@dataclass(frozen=True)
class Stroke:
    """Level or upright. Across, 0 is the best rank and 1 the worst; downwards, a unit is a line of text."""

    left: float
    right: float
    top: float
    bottom: float
    is_bar: bool = False


@dataclass(frozen=True)
class Label:
    across: float
    down: float
    text: str
    align: Literal["left", "center", "right"]


@dataclass(frozen=True)
class RankDiagram:
    strokes: list[Stroke]
    labels: list[Label]
    height: float


def rank_diagram(summary: Summary) -> RankDiagram:
    """Algorithms on a line of ranks. A bar joins a run of them in which no pair is told apart."""
    names, n = sorted(summary.mean_ranks, key=lambda name: summary.mean_ranks[name]), len(summary.mean_ranks)
    places = [(summary.mean_ranks[name] - 1) / (n - 1) for name in names]
    apart = [{pair.one, pair.other} for pair in summary.pairs if pair.better]
    reach = [
        max(end for end in range(at, n) if not any(pair <= set(names[at : end + 1]) for pair in apart))
        for at in range(n)
    ]
    bars = [(at, end) for at, end in enumerate(reach) if end > at and (at == 0 or end > reach[at - 1])]
    ticks = [rank / (n - 1) for rank in range(n)]
    strokes = [Stroke(0, 1, 1.5, 1.5), *(Stroke(tick, tick, 1.2, 1.5) for tick in ticks)]
    labels = [Label(tick, 0.6, str(rank), "center") for rank, tick in enumerate(ticks, 1)]
    for level, (start, end) in enumerate(bars, 1):
        down = 1.5 + 0.6 * level
        strokes.append(Stroke(places[start] - 0.01, places[end] + 0.01, down, down, is_bar=True))
    for at, (name, place) in enumerate(zip(names, places, strict=True)):
        is_left = at < (n + 1) // 2
        down = 1.5 + 0.6 * len(bars) + 1.2 * (at + 1 if is_left else n - at)
        strokes += [
            Stroke(place, place, 1.5, down),
            Stroke(*((-0.03, place) if is_left else (place, 1.03)), down, down),
        ]
        text = f"{printable(name)} ({summary.mean_ranks[name]:.2f})"
        labels.append(Label(-0.04, down, text, "right") if is_left else Label(1.04, down, text, "left"))
    return RankDiagram(strokes, labels, max(label.down for label in labels) + 0.7)
