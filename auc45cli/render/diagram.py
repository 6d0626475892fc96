"""A model as boxes in reading order, which the terminal's tree, DOT and SVG all draw."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Bools, Ints
from auc45cli.errors import count_noun
from auc45cli.model.classifier import TreeClassifier
from auc45cli.model.conditions import Condition, branch_conditions, paths
from auc45cli.model.scorecard import Scorecard
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import class_text, printable
from auc45cli.render.figures import format_rate

_MOST_IDS = 4


@dataclass(frozen=True)
class Box:
    number: int
    parent: int  # The root is its own.
    depth: int
    is_last: bool  # Among its siblings.
    lines: list[str]  # The conditions that lead into it.
    tally: str  # Its training rows and, if it stands for several leaves of one class, their scores.
    label: int | None = None  # The class of all the rules that it stands for, if they have just one.
    rules: tuple[int, ...] = ()  # The ids of those rules. It has none if its branches are shown.
    verdict: str = ""  # The label in words.

    @property
    def rules_text(self) -> str:
        if self.label is None or len(self.rules) > _MOST_IDS:
            return f"{len(self.rules):,} leaves"
        return "#" + ",".join(map(str, self.rules)) if self.rules else "flag as"


def boxes(model: TrainedModel, *, full: bool, most: int | None = None) -> list[Box]:
    """Unless in `full`, a subtree of one class is one box, and only the `most` branches with most rows are shown."""
    if isinstance(model.classifier, TreeClassifier):
        is_open = ~model.classifier.tree.is_leaf
        if not full:
            is_open = _is_mixed(model.classifier)
            is_open = is_open if most is None else _largest_first(model.classifier, is_open, most)
        return list(_tree_boxes(model, model.classifier, is_open))
    if model.card:
        return _card_boxes(model, model.card)
    root = Box(0, 0, 0, True, ["the first rule that holds"], count_noun(int(model.class_counts.sum()), "row"))
    labels = model.classifier.outcomes.label.tolist()
    return [root] + [
        Box(
            number=rule.id,
            parent=0,
            depth=1,
            is_last=rule.id == model.leaves,
            lines=[model.words(one, plain=True) for one in rule.conditions] or [rule.premise()],
            tally=_tally(model, rule.id - 1, labels[rule.id - 1]),
            label=labels[rule.id - 1],
            rules=(rule.id,),
            verdict=class_text(rule.label),
        )
        for rule in model.all_rules
    ]


def _card_boxes(model: TrainedModel, card: Scorecard) -> list[Box]:
    root = Box(
        0, 0, 0, True, ["add the points of each line that holds"], count_noun(int(model.class_counts.sum()), "row")
    )
    lines = [
        Box(line.id, 0, 1, False, [line.premise(plain=True)], "+" + count_noun(line.points or 0, "point"))
        for line in model.all_rules
    ]
    tally = _counts_text(model, card.outcomes.counts[card.threshold :].sum(axis=0), card.positive)
    verdict = class_text(model.schema.classes[card.positive])
    flagged = [f"{count_noun(card.threshold, 'point')} or more"]
    return [root, *lines, Box(len(lines) + 1, 0, 1, True, flagged, tally, card.positive, verdict=verdict)]


def _is_mixed(classifier: TreeClassifier) -> Bools:
    """[nodes]. Whether the leaves below name more than one class."""
    tree, label = classifier.tree, classifier.outcomes.label
    least, greatest = np.where(tree.is_leaf, label, label.max()), np.where(tree.is_leaf, label, 0)
    for level in reversed(tree.levels[1:]):
        np.minimum.at(least, tree.parent[level], least[level])
        np.maximum.at(greatest, tree.parent[level], greatest[level])
    mixed: Bools = least < greatest
    return mixed


def _largest_first(classifier: TreeClassifier, may_open: Bools, most: int) -> Bools:
    """Open the root, then the nodes with the greatest share of any class, while their branches fit."""
    tree, is_open = classifier.tree, np.zeros(len(may_open), bool)
    share = (tree.weights / np.maximum(tree.weights[0], 1)).sum(axis=1)
    waiting = [(0.0, 0)]
    while waiting:
        _, node = heapq.heappop(waiting)
        if may_open[node] and (len(children := tree.children(node)) <= most or node == 0):
            is_open[node], most = True, most - len(children)
            for child in children:
                heapq.heappush(waiting, (-share[child], child))
    return is_open


def _tree_boxes(model: TrainedModel, classifier: TreeClassifier, is_open: Bools) -> Iterator[Box]:
    tree, outcomes = classifier.tree, classifier.outcomes
    scores, below = model.headline_scores(outcomes.label, outcomes.scores), _leaves_below(classifier, is_open)
    leading: dict[int, Condition] = {}
    last = {0}
    for node, depth, path in paths(tree, is_open=is_open):
        own = leading.pop(node, None)
        if own is not None:  # Say `or missing` only if a missing value can get this far, and list only such categories.
            reaching = next(one for one in path if one.column == own.column)
            own = reaching if own.values else replace(own, missing=reaching.missing)
        lines = ["all rows" if own is None else model.words(own, plain=True)]
        leaves = below.get(node, [])
        labels = set(outcomes.label[leaves].tolist())
        label = labels.pop() if len(labels) == 1 else None
        tally = _tally(model, node, int(outcomes.label[node]) if label is None else label)
        if label is not None and len(leaves) > 1:
            ends = dict.fromkeys(format_rate(score, 2) for score in (scores[leaves].min(), scores[leaves].max()))
            tally += f"; score {'-'.join(ends)}"
        rules = tuple(sorted(model.rule_ids[leaves].tolist()))
        verdict = "" if label is None else class_text(model.schema.classes[label])
        yield Box(node, int(tree.parent[node]), depth, node in last, lines, tally, label, rules, verdict)
        if is_open[node]:
            leading.update(zip(tree.children(node), branch_conditions(tree.splits, node), strict=True))
            last.add(tree.children(node)[-1])


def _leaves_below(classifier: TreeClassifier, is_open: Bools) -> dict[int, list[int]]:
    """For each node that is shown but not opened, the leaves that it stands for."""
    tree = classifier.tree
    shown_as: Ints = np.arange(len(tree))
    for level in tree.levels[1:]:
        parent = shown_as[tree.parent[level]]
        shown_as[level] = np.where(is_open[parent], shown_as[level], parent)
    below: dict[int, list[int]] = {}
    for leaf in np.flatnonzero(tree.is_leaf).tolist():
        below.setdefault(int(shown_as[leaf]), []).append(leaf)
    return below


def _tally(model: TrainedModel, outcome: int, label: int) -> str:
    return _counts_text(model, model.classifier.outcomes.counts[outcome], label)


def _counts_text(model: TrainedModel, by_class: Ints, label: int) -> str:
    """Some rows, and how many are positive or, with more classes, are of this label."""
    counts = by_class.tolist()
    shown = label if model.schema.positive is None else model.schema.positive
    if not any(counts):
        return "no rows"
    name = model.schema.classes[shown]
    whose = printable(name) if class_text(name) == printable(name) else f"in {class_text(name)}"
    return f"{counts[shown]:,} of {sum(counts):,} {whose}"
