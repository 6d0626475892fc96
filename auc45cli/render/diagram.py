"""A model as boxes in reading order, which the terminal's tree, DOT and SVG all draw."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from auc45cli.errors import count
from auc45cli.model.classifier import TreeClassifier
from auc45cli.model.conditions import Condition, branch_conditions, paths
from auc45cli.model.trained import Trained
from auc45cli.model.wording import printable


@dataclass(frozen=True)
class Box:
    number: int
    parent: int  # The root is its own.
    depth: int
    is_last: bool  # Among its siblings.
    lines: list[str]  # The conditions that lead into it.
    tally: str  # Its training rows.
    label: str | None = None  # These three are for leaves.
    is_positive: bool = False
    rule: int = 0


def boxes(model: Trained) -> list[Box]:
    if isinstance(model.classifier, TreeClassifier):
        return list(tree_nodes(model, model.classifier, model.depth))
    root = Box(0, 0, 0, True, ["the first rule that holds"], count(int(model.class_counts.sum()), "row"))
    return [root] + [
        Box(
            rule.id,
            0,
            1,
            rule.id == model.leaves,
            [model.words(one, brief=True) for one in rule.conditions] or [rule.premise()],
            _tally(model, rule.outcome),
            printable(rule.label),
            rule.label == model.schema.positive_label,
            rule.id,
        )
        for rule in model.all_rules
    ]


def tree_nodes(model: Trained, classifier: TreeClassifier, deepest: int) -> Iterator[Box]:
    tree, labels = classifier.tree, classifier.outcomes.label.tolist()
    leading: dict[int, Condition] = {}
    last = {0}
    for node, depth, path in paths(tree, deepest=deepest):
        own, parent = leading.pop(node, None), int(tree.parent[node])
        if own is not None:  # Say `or missing` only if a missing value can get this far, and list only such categories.
            reaching = next(one for one in path if one.column == own.column)
            own = reaching if model.schema.columns[own.column].values else replace(own, missing=reaching.missing)
        lines = ["all rows" if own is None else model.words(own, brief=True)]
        if tree.is_leaf[node]:
            label, is_positive = printable(model.schema.classes[labels[node]]), labels[node] == model.schema.positive
            yield Box(
                node,
                parent,
                depth,
                node in last,
                lines,
                _tally(model, node),
                label,
                is_positive,
                int(model.rule_ids[node]),
            )
        else:
            yield Box(node, parent, depth, node in last, lines, _tally(model, node))
            leading.update(zip(tree.children(node), branch_conditions(tree.tests, node), strict=True))
            last.add(tree.children(node)[-1])


def _tally(model: Trained, outcome: int) -> str:
    outcomes, positive = model.classifier.outcomes, model.schema.positive
    counts = outcomes.counts[outcome].tolist()
    shown = int(outcomes.label[outcome]) if positive is None else positive
    if not any(counts):
        return "no rows"
    return f"{counts[shown]:,} of {sum(counts):,} {printable(model.schema.classes[shown])}"
