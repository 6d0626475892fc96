"""A budget of false alarms: which leaves to flag, and how dear that makes a false alarm."""

import numpy as np

from auc45cli.arrays import TINY, Flags, Floats, Ints
from auc45cli.learn.leaves import Labelled
from auc45cli.model.tree import Tree

# The training FPRs to try, as shares of the budget. New rows raise more false alarms than the training rows.
ALLOWANCES = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.35, 0.2, 0.1, 0.0)
_TILT_RANGE = (0.1, 100.0)


def leaf_flags(tree: Tree, split: Flags) -> Flags:
    """Flag the leaves of the subtree, or of each of [subtrees, nodes], that splits the flagged nodes."""
    reached = split[..., tree.parent]
    reached[..., 0] = True
    return reached & ~split


def _ranked(labelled: Labelled, split: Flags) -> tuple[Ints, Floats]:
    """The leaves that hold positives, likeliest first, and the FPR of each."""
    positive = labelled.positive
    leaves = np.flatnonzero(leaf_flags(labelled.tree, split) & (labelled.mass[:, positive] > 0))
    leaves = leaves[np.lexsort((-labelled.mass[leaves, positive], -labelled.rates[leaves, positive]))]
    return leaves, labelled.mass[leaves, 1 - positive] / max(labelled.mass[0, 1 - positive], TINY)


def flag_within(labelled: Labelled, split: Flags, allowance: float) -> Ints:
    """The leaves to call positive for the most TPR at this training FPR.

    They are taken from the top of the ranking. Past one that does not fit, smaller ones are still taken
    if they are likelier than the root.
    """
    leaves, fpr = _ranked(labelled, split)
    spent = np.cumsum(fpr)
    n_top = int(spent.searchsorted(allowance + 1e-12))
    room = allowance - (spent[n_top - 1] if n_top else 0)
    likely = labelled.rates[leaves, labelled.positive] > labelled.rates[0, labelled.positive]
    taken = list(range(n_top))
    for place in (n_top + np.flatnonzero((likely & (fpr <= room))[n_top:])).tolist():
        if fpr[place] <= room:
            taken.append(place)
            room -= fpr[place]
    return leaves[taken]


def alarm_tilt(labelled: Labelled, budget: float) -> Floats:
    """Class weights under which the leaf that exhausts the budget is just not worth flagging."""
    leaves, fpr = _ranked(labelled, ~labelled.tree.is_leaf)
    tilt = np.ones(2)
    if len(leaves):
        rates = labelled.rates[leaves[min(int(np.cumsum(fpr).searchsorted(budget)), len(leaves) - 1)]]
        odds = rates[labelled.positive] / max(rates[1 - labelled.positive], TINY)
        even = labelled.mass[0, labelled.positive] / max(labelled.mass[0, 1 - labelled.positive], TINY)
        tilt[1 - labelled.positive] = even * np.clip(odds / max(even, TINY), *_TILT_RANGE)
    return tilt
