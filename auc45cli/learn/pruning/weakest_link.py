"""PruneTree: nested candidates by weakest link, and the best subtree of a given size."""

import heapq

import numpy as np

from auc45cli.arrays import Bools, Floats
from auc45cli.model.tree import Tree

NO_GAIN = 1e-12  # A split that saves less loss than this saves only rounding error.


def prune_tree(tree: Tree, loss: Floats) -> Floats:
    """PruneTree: the strength of each node, given each node's `loss` as a leaf.

    Collapsing again and again the node that loses least per leaf removed gives nested candidates. A
    node's strength is the loss per leaf at which it goes, so the candidate for any price of a leaf
    is the nodes that are stronger than that price. Leaves have strength -inf.
    """
    saved = (loss - tree.child_sums(loss)).tolist()
    parent, branches = tree.parent.tolist(), tree.splits.branches.tolist()
    strength = np.full(len(tree), -np.inf)
    # For each node, the groups of splits below it that collapse together, strongest first.
    below: dict[int, list[tuple[float, float, int]]] = {}
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        groups = below.pop(node, [])
        gain, leaves = saved[node], branches[node] - 1
        while groups and -groups[0][0] * leaves > gain:  # A stronger group holds up the node above it.
            _, more_gain, more_leaves = heapq.heappop(groups)
            gain, leaves = gain + more_gain, leaves + more_leaves
        strength[node] = gain / leaves
        heapq.heappush(groups, (-gain / leaves, gain, leaves))
        smaller, larger = sorted((groups, below.get(parent[node], [])), key=len)
        for group in smaller:
            heapq.heappush(larger, group)
        below[parent[node]] = larger
    for level in tree.levels[1:]:
        strength[level] = np.minimum(strength[level], strength[tree.parent[level]])
    return strength


def best_subtree(tree: Tree, loss: Floats, max_leaves: int) -> Bools:
    """The nodes to split for the least loss with at most so many leaves.

    The weakest-link candidates skip sizes, so this solves the knapsack exactly.
    """
    is_split = ~tree.is_leaf
    if tree.count_leaves(is_split) <= max_leaves:
        return is_split
    least: dict[int, Floats] = {}  # For a node, the least loss with 1, 2, ... leaves.
    gives: dict[int, Floats] = {}  # For a child, the extra leaves it gets of those shared with elder siblings.
    for node in np.flatnonzero(is_split)[::-1].tolist():
        joint = np.zeros(1)  # By extra leaves beyond one for each child.
        room = max_leaves - len(tree.children(node)) + 1
        for child in tree.children(node) if room > 0 else ():
            own = least.pop(child, loss[child : child + 1])
            table = np.full((len(own), len(own) + len(joint) - 1), np.inf)
            for extra, amount in enumerate(own):
                table[extra, extra : extra + len(joint)] = joint + amount
            joint, gives[child] = table.min(axis=0)[:room], table.argmin(axis=0)
        unsplit = np.concatenate([loss[node : node + 1], np.full(len(tree.children(node)) - 2, np.inf)])
        least[node] = np.concatenate([unsplit, joint]) if room > 0 else unsplit[:1]

    kept = np.zeros(len(tree), bool)
    stack = [(0, int((least[0] <= least[0].min() + NO_GAIN).argmax()) + 1)]
    while stack:
        node, leaves = stack.pop()
        if leaves > 1:
            kept[node] = True
            extra = leaves - len(tree.children(node))
            for child in reversed(tree.children(node)):
                given = int(gives[child][extra])
                stack.append((child, given + 1))
                extra -= given
    return kept
