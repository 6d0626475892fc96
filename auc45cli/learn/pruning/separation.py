"""This module runs the edits of `directions.separate` on a pruned tree, and labels the tree that results."""

from dataclasses import replace

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, normalize
from auc45cli.data.dataset import Dataset
from auc45cli.learn.directions.editable import Node, to_nodes, to_tree
from auc45cli.learn.directions.separate import Separator
from auc45cli.learn.pruning.labels import PrunedTree, label_nodes
from auc45cli.learn.search.scoring import WEIGHT_TOLERANCE
from auc45cli.learn.settings import GrowthSettings, PruningSettings
from auc45cli.model.tree import Tree

_MAX_ROWS_PER_CLASS = 20_000  # The edits are chosen on a sample of about this size.


def with_separated_leaves(
    draft: PrunedTree, data: Dataset, growth: GrowthSettings, pruning: PruningSettings
) -> PrunedTree:
    """Return the pruned tree, edited so that its leaves go less against the directions."""
    labelled = draft.labelled
    root = to_nodes(labelled.tree, draft.is_split)
    root.rows = data.subsample(draft.rows, _MAX_ROWS_PER_CLASS)
    row_shares = data.row_weights() * data.balanced_class_weights(root.rows)[data.labels]
    row_shares /= row_shares[root.rows].sum()
    risk = labelled.probabilities[:, labelled.positive]
    if not Separator(labelled.tree, risk, data.values, row_shares, growth, pruning.max_leaves).separate(root):
        return draft

    nodes = root.descendants(with_pruned=True)
    tree = to_tree(nodes, labelled.tree, np.array([bool(node.children) for node in nodes]))
    is_split = np.array([node.is_split for node in nodes])
    real_weights = tree.node_weights(data, draft.rows)
    weights = _divide_synthetic_weights(tree, nodes, row_shares) if growth.distil else real_weights
    tree, kept = replace(tree, weights=weights).subtree(is_split=is_split | _is_usable(tree, real_weights, growth))
    relabelled = label_nodes(
        tree, labelled.prior, labelled.positive, pruning.labelling, labelled.shrinkage, labelled.importance
    )
    if labelled.counted_population is not None:
        relabelled = replace(relabelled, counted_population=tree.node_weights(data.population, draft.rows))
    return PrunedTree(relabelled, is_split[kept], draft.rows)


def _divide_synthetic_weights(tree: Tree, nodes: list[Node], row_shares: Floats) -> Floats:
    """Divide the weights of each grafted node among its children, as its real rows divide. Synthetic rows are gone."""
    weights = tree.weights.copy()
    for index, node in enumerate(nodes):
        if node.children and node.children[0].origin == node.origin:
            shares = np.array([row_shares[child.rows].sum() + TINY for child in node.children])
            weights[tree.children(index)] = normalize(shares)[:, None] * weights[index]
    return weights


def _is_usable(tree: Tree, real_weights: Floats, growth: GrowthSettings) -> Bools:
    """Return which splits a policy may still restore. An edit higher up can take away the rows of a branch."""
    is_too_small = real_weights.sum(axis=1) < max(growth.min_leaf - WEIGHT_TOLERANCE, WEIGHT_TOLERANCE)
    is_usable: Bools = ~tree.is_leaf & (tree.child_sums(is_too_small.astype(float)) == 0)
    return is_usable
