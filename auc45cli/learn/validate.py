"""ValidTrees: score pruned candidates on rows that their tree did not see, and pick one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auc45cli.arrays import TINY, Flags, Floats, Ints, cross_count, shares
from auc45cli.data.dataset import Dataset
from auc45cli.learn.budgets import USUAL_ALLOWANCE, alarm_tilt, flag_within, leaf_flags
from auc45cli.learn.leaves import Labelled
from auc45cli.learn.prune import NO_GAIN, best_subtree, prune_tree
from auc45cli.model.tree import Tree, at_root
from auc45cli.settings import Settings

_MOST_PRICES = 32  # For cross-validation, which has several trees and shrinkages to score.
_MOST_CELLS = 2**24  # Candidates times nodes.
_OVERSHOOT_COST = 2.0  # Under an FPR budget, the TPR that a candidate forfeits for each unit of FPR too many.


@dataclass(frozen=True)
class Candidates:
    """The pruned versions of one labelled tree: one for each price of a leaf, within the user's budgets."""

    labelled: Labelled
    settings: Settings

    @cached_property
    def loss(self) -> Floats:
        budget = self.settings.max_fpr
        return self.labelled.loss(self.settings.brier_weight, alarm_tilt(self.labelled, budget) if budget else None)

    @cached_property
    def strength(self) -> Floats:
        return prune_tree(self.labelled.tree, self.loss)

    def prices(self) -> Floats:
        """A price for each candidate, from the single leaf to the whole tree."""
        strengths = np.sort(self.strength[~self.labelled.tree.is_leaf])[::-1]
        if self.settings.pruner == "holdout":
            prices = np.append(strengths[np.diff(strengths, prepend=np.inf) < -NO_GAIN] + NO_GAIN / 2, -np.inf)
            most = max(_MOST_PRICES, _MOST_CELLS // len(self.loss))
        else:  # Other trees are pruned at these prices too, so take each from the middle of its range.
            steps = strengths[(np.diff(strengths, prepend=np.inf) < -NO_GAIN) & (strengths > NO_GAIN)]
            prices = np.concatenate([[np.inf], np.sqrt(steps * np.append(steps[1:], steps[-1:] / 4))])
            most = _MOST_PRICES
        if len(prices) <= most:
            return prices
        # All the small trees, and ever fewer of the large.
        return prices[sorted(set((np.geomspace(1, len(prices), most) - 0.5).astype(int).tolist()))]

    def split(self, price: float) -> Flags:
        """Flag the nodes that the candidate at this price splits."""
        tree, most = self.labelled.tree, self.settings.max_leaves
        split = ~tree.is_leaf if price == -np.inf else self.strength > price
        return split if most is None or 1 + (tree.tests.branches[split] - 1).sum() <= most else self._best_that_fits

    def flagged(self, split: Flags) -> Ints:
        """The leaves that an FPR budget would call positive."""
        return flag_within(self.labelled, split, USUAL_ALLOWANCE, self.settings)[0]

    @cached_property
    def _best_that_fits(self) -> Flags:
        labelled, settings = self.labelled, self.settings
        tree, most, budget = labelled.tree, settings.max_leaves, settings.max_fpr
        assert most is not None
        if budget is None:
            return best_subtree(tree, self.loss, ~tree.is_leaf, most)
        # Few leaves may all be too large to flag, so try ever dearer false alarms.
        tilt = alarm_tilt(labelled, budget)
        losses = (labelled.loss(settings.brier_weight, tilt * dearer ** (tilt != 1)) for dearer in (0.5, 1, 2, 4, 16))
        splits = [best_subtree(tree, loss, ~tree.is_leaf, most) for loss in losses]
        caught = [labelled.mass[self.flagged(split), labelled.positive].sum() for split in splits]
        return splits[int(np.argmax(caught))]


@dataclass(frozen=True)
class Scores:
    """How some candidates did on held-out rows. Each is [candidates]."""

    leaves: Ints
    right: Floats  # AUC or, where that is not the aim, accuracy.
    merit: Floats


def reach(tree: Tree, data: Dataset, rows: Ints) -> Floats:
    """[nodes, classes]: the weight of these rows that passes through each node."""
    flow = tree.route(data.values, at_root(rows, None if data.weights is None else data.weights[rows]))
    return tree.add_up(cross_count(flow.node, data.labels[flow.row], tree.weights.shape, flow.weight))


def score_candidates(candidates: Candidates, prices: Floats, held: Floats, expected: Floats) -> Scores:
    """`held` is the held-out rows' `reach`, and `expected` the class weights of an average such set of rows."""
    labelled, settings = candidates.labelled, candidates.settings
    splits = np.array([candidates.split(price) for price in prices])
    is_leaf = leaf_flags(labelled.tree, splits)  # [candidates, nodes]
    leaves = is_leaf.sum(axis=1)
    mass = held / np.maximum(expected * np.count_nonzero(expected) if settings.seeks_auc else expected.sum(), TINY)
    nodes = np.arange(len(mass))
    merit = right = np.einsum("cn,n->c", is_leaf, mass[nodes, labelled.label])
    if settings.labelling == "root":
        # AUC alone is a step function of few positives. The scores' ranking and accuracy steady the choice.
        rates = labelled.rates
        brier = (mass.sum(axis=1) * (1 + (rates**2).sum(axis=1)) - 2 * (mass * rates).sum(axis=1)) / 2
        merit = right / 4 + (_roc_auc(is_leaf, rates, held) - np.einsum("cn,n->c", is_leaf, brier)) / 2
    if settings.max_fpr is not None:
        flagged = np.array([2 * mass[candidates.flagged(split)].sum(axis=0) for split in splits])
        if not settings.seeks_auc:
            flagged /= 2 * shares(expected)
        tpr, fpr = flagged[:, labelled.positive], flagged[:, 1 - labelled.positive]
        merit = merit * (settings.labelling == "root") + tpr - _OVERSHOOT_COST * np.maximum(fpr - settings.max_fpr, 0)
    return Scores(leaves, right, merit - settings.leaf_cost * leaves)


def valid_trees(merits: list[Floats]) -> int:
    """ValidTrees: the candidate with the best mean merit over some held-out parts; the first on a tie."""
    mean = np.mean(merits, axis=0)
    return int((mean >= mean.max() - NO_GAIN).argmax())


def _roc_auc(is_leaf: Flags, rates: Floats, held: Floats) -> Floats:
    """Each candidate's ROC AUC, as a mean over the classes that were held out."""
    areas = []
    present = np.flatnonzero(held[0])
    for label in present[1:] if len(present) <= 2 else present:
        order = np.argsort(rates[:, label], kind="stable")
        own, rest = held[order, label], held[order].sum(axis=1) - held[order, label]
        own, rest = (
            is_leaf[:, order] * (own / held[0, label]),
            is_leaf[:, order] * (rest / np.delete(held[0], label).sum()),
        )
        areas.append((own * (rest.cumsum(axis=1) - rest / 2)).sum(axis=1))
    area: Floats = np.mean(areas, axis=0) if areas else np.zeros(len(is_leaf))
    return area
