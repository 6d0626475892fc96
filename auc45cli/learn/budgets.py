"""A budget of false alarms: which leaves to flag, and how dear that makes a false alarm."""

import heapq

import numpy as np

from auc45cli.arrays import TINY, Flags, Floats, Ints
from auc45cli.learn.leaves import Labelled
from auc45cli.model.tree import Tree
from auc45cli.settings import Settings

# What the flagged leaves may be charged in all, as multiples of the budget. Held-out rows choose among these.
ALLOWANCES = (4.0, 3.0, 2.5, 2.0, 1.8, 1.6, 1.45, 1.3, 1.2, 1.1, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.35, 0.2, 0.1, 0.0)
USUAL_ALLOWANCE = 1.3
# A leaf was fitted round its positives, so on new rows it raises more false alarms than in training. It is
# charged this many more, times the square root of its positives; otherwise small pure leaves would be free.
_HIDDEN_ALARMS = 0.7
_TILT_RANGE = (0.1, 100.0)


def leaf_flags(tree: Tree, split: Flags) -> Flags:
    """Flag the leaves of the subtree, or of each of [subtrees, nodes], that splits the flagged nodes."""
    reached = split[..., tree.parent]
    reached[..., 0] = True
    return reached & ~split


def charge(positives: Floats, negatives: Floats) -> Floats:
    """The false alarms to expect of a leaf or rule that has these training rows."""
    expected: Floats = negatives + _HIDDEN_ALARMS * np.sqrt(positives)
    return expected


def flag_within(labelled: Labelled, split: Flags, allowance: float, settings: Settings) -> tuple[Ints, Flags]:
    """The leaves to call positive for the most TPR, and the splits that they need.

    Leaves are taken from the top of the ranking while the allowance lasts, and while the training FPR
    is within the budget. One that is too large gets back its pruned split, so the tree is finest just
    where the budget ends. After that only leaves likelier than the root are taken.
    """
    assert settings.max_fpr is not None
    tree, positive = labelled.tree, labelled.positive
    real = labelled.mass * (labelled.prior / np.maximum(labelled.mass[0], TINY) * tree.weights[0].sum())
    found, alarms, rate = real[:, positive], real[:, 1 - positive], labelled.rates[:, positive]
    charges = charge(found, alarms)
    room, real_room = allowance * settings.max_fpr * alarms[0], settings.max_fpr * alarms[0] + 1e-9
    leaves = np.flatnonzero(leaf_flags(tree, split))
    spare_leaves = (settings.max_leaves or len(tree)) - len(leaves)
    waiting = sorted(zip((-rate[leaves]).tolist(), (-found[leaves]).tolist(), leaves.tolist(), strict=True))
    flagged, least_rate = [], 0.0
    while waiting and -waiting[0][0] >= least_rate:
        node = heapq.heappop(waiting)[2]
        if not found[node]:
            continue
        if charges[node] <= room and alarms[node] <= real_room:
            flagged.append(node)
            room, real_room = room - charges[node], real_room - alarms[node]
        elif 0 < tree.tests.branches[node] <= spare_leaves + 1:
            spare_leaves -= tree.tests.branches[node] - 1
            for child in tree.children(node):
                heapq.heappush(waiting, (-rate[child], -found[child], child))
        else:
            least_rate = rate[0] + 1e-9
    needed = split.copy()
    for node in flagged:
        while node and not needed[node := tree.parent[node]]:
            needed[node] = True
    return np.array(flagged, np.intp), needed


def alarm_tilt(labelled: Labelled, budget: float) -> Floats:
    """Class weights under which the leaf that exhausts the budget is just not worth flagging."""
    positive, mass = labelled.positive, labelled.mass
    leaves = np.flatnonzero(labelled.tree.is_leaf)
    leaves = leaves[(-labelled.rates[leaves, positive]).argsort(kind="stable")]
    last = leaves[np.cumsum(mass[leaves[:-1], 1 - positive]).searchsorted(budget * mass[0, 1 - positive])]
    odds = labelled.rates[last, positive] / max(labelled.rates[last, 1 - positive], 1e-9)
    even = mass[0, positive] / max(mass[0, 1 - positive], 1e-9)
    return np.where(np.arange(2) == positive, 1.0, np.clip(odds, even * _TILT_RANGE[0], even * _TILT_RANGE[1]))
