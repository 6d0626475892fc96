"""This module implements PruneTree, which is weakest-link pruning, and finds the best subtree of a given size."""

import heapq

import numpy as np

from auc45cli.arrays import Bools, Floats
from auc45cli.model.tree import Tree

LOSS_TOLERANCE = 1e-12  # A split that reduces the loss by less than this removes only rounding error.

# A group is a set of splits that are pruned together. It is stored as its negated alpha, the loss that it saves and
# the leaves that it adds. With the alpha negated, `heapq` keeps the group with the highest alpha on top.
_Group = tuple[float, float, int]


def prune_tree(tree: Tree, loss: Floats) -> Floats:
    """Run the paper's PruneTree, and return each node's effective alpha, given the loss that it has as a leaf.

    Weakest-link pruning repeatedly collapses the node that adds the least loss for each leaf that it removes, which
    gives nested candidates. A node's effective alpha is that loss per leaf when its split is removed. So the candidate
    for any cost-complexity alpha splits the nodes whose effective alpha is higher. A leaf has the alpha -inf.

    The candidates are never built. One pass up the tree finds the groups of splits that are pruned together.
    """
    loss_saved_by_split = (loss - tree.child_sums(loss)).tolist()
    parent = tree.parent.tolist()
    n_branches = tree.splits.branches.tolist()
    effective_alpha = np.full(len(tree), -np.inf)
    groups_below: dict[int, list[_Group]] = {}  # Each node has a heap of the groups among its descendants.
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        groups = groups_below.pop(node, [])
        loss_saved = loss_saved_by_split[node]
        leaves_added = n_branches[node] - 1
        # A group with a higher alpha than this node's cannot outlast the node, so it joins the node's own group.
        while groups and -groups[0][0] * leaves_added > loss_saved:
            _, group_loss_saved, group_leaves_added = heapq.heappop(groups)
            loss_saved += group_loss_saved
            leaves_added += group_leaves_added
        effective_alpha[node] = loss_saved / leaves_added
        heapq.heappush(groups, (-loss_saved / leaves_added, loss_saved, leaves_added))
        # The smaller heap is merged into the larger, so that no group is moved more than log(nodes) times.
        smaller, larger = sorted((groups, groups_below.get(parent[node], [])), key=len)
        for group in smaller:
            heapq.heappush(larger, group)
        groups_below[parent[node]] = larger
    for level in tree.levels[1:]:  # A split is removed no later than its parent's.
        effective_alpha[level] = np.minimum(effective_alpha[level], effective_alpha[tree.parent[level]])
    return effective_alpha


def best_subtree(tree: Tree, loss: Floats, max_leaves: int) -> Bools:
    """Return which nodes to split for the lowest loss with at most `max_leaves` leaves.

    The weakest-link candidates skip some sizes, so this solves the tree knapsack problem by dynamic programming.
    """
    if tree.count_leaves(~tree.is_leaf) <= max_leaves:
        return ~tree.is_leaf
    root_loss_by_size, extra_leaves_of = _solve_knapsack(tree, loss, max_leaves)
    best_size = (
        int((root_loss_by_size <= root_loss_by_size.min() + LOSS_TOLERANCE).argmax()) + 1
    )  # The smallest wins a tie.

    is_split = np.zeros(len(tree), bool)
    pending = [(0, best_size)]  # Each item is a node, and the number of leaves that it gets.
    while pending:
        node, n_leaves = pending.pop()
        if n_leaves > 1:
            is_split[node] = True
            n_extra = n_leaves - len(tree.children(node))
            for child in reversed(tree.children(node)):
                child_extra = int(extra_leaves_of[child][n_extra])
                pending.append((child, child_extra + 1))
                n_extra -= child_extra
    return is_split


def _solve_knapsack(tree: Tree, loss: Floats, max_leaves: int) -> tuple[Floats, dict[int, Floats]]:
    """Return the tree's lowest loss with 1, 2, 3 and more leaves, and how each node's children best share its leaves.

    Every child needs one leaf, and any others are *extra* leaves. The second result has an array for each child. Its
    element i is the number that the child gets of i extra leaves that it shares with its earlier siblings.
    """
    loss_by_size: dict[int, Floats] = {}  # Element i of a node's array is its lowest loss with i + 1 leaves.
    extra_leaves_of: dict[int, Floats] = {}
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        children = tree.children(node)
        loss_as_leaf = loss[node : node + 1]
        max_extra = max_leaves - len(children)
        if max_extra < 0:
            loss_by_size[node] = loss_as_leaf
            continue
        siblings_loss = np.zeros(1)  # Element i is the lowest loss of the children so far, with i extra leaves.
        for child in children:
            child_loss = loss_by_size.pop(child, loss[child : child + 1])
            # This is a min-plus convolution. A row is the child's extra leaves, and a column is those of all so far.
            table = np.full((len(child_loss), len(child_loss) + len(siblings_loss) - 1), np.inf)
            for n_extra, amount in enumerate(child_loss):
                table[n_extra, n_extra : n_extra + len(siblings_loss)] = siblings_loss + amount
            siblings_loss = table.min(axis=0)[: max_extra + 1]
            extra_leaves_of[child] = table.argmin(axis=0)
        impossible_sizes = np.full(len(children) - 2, np.inf)  # A split node has at least one leaf for each child.
        loss_by_size[node] = np.concatenate([loss_as_leaf, impossible_sizes, siblings_loss])
    return loss_by_size[0], extra_leaves_of
