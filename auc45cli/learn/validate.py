"""ValidTrees: score pruned candidates on rows that their tree did not see, and pick one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Generic, TypeVar

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.learn.folds import Sample, TrainingPlan
from auc45cli.learn.leaves import PrunedTree
from auc45cli.learn.pruning.path import PruningPath
from auc45cli.learn.pruning.weakest_link import NO_GAIN
from auc45cli.learn.settings import Settings

Draft = TypeVar("Draft")  # A pruned tree, or a scorecard with no threshold.
Paths = Mapping[Sample, list[PruningPath]]  # One for each shrinkage.


@dataclass(frozen=True)
class Candidate:
    leaves: int
    grow: float  # AUC, or accuracy where that is the aim, on the rows that it was grown on.
    valid: float  # The same on held-out rows.
    merit: float
    chosen: bool


@dataclass(frozen=True)
class SizeSelection:
    """How the model's size was chosen."""

    grow_rows: int
    method: str = ""  # Of validation; empty if there was none.
    candidates: list[Candidate] = field(default_factory=list)


@dataclass(frozen=True)
class Selection(Generic[Draft]):
    final: Draft
    of_inner_folds: list[Draft]
    sizing: SizeSelection


@dataclass(frozen=True)
class _Results:
    """How some candidates did on some rows. Each is [candidates]."""

    leaves: Ints
    right: Floats  # AUC or, where that is not the aim, accuracy.
    merit: Floats


def valid_trees(merits: Floats) -> int:
    """ValidTrees: the candidate with the best merit on held-out rows; the first on a tie."""
    return int((merits >= merits.max() - NO_GAIN).argmax())


def _voted(merits: Floats, leaves: Ints, width: float) -> int:
    """Where the merits are flat, luck picks the best. So take the middle of the good sizes, on a scale of ratios."""
    if not width or leaves.min() == leaves.max():
        return valid_trees(merits)
    size = np.log(leaves)
    votes = np.exp((merits - merits.max()) / width) * np.maximum(np.gradient(size), NO_GAIN)
    return int(np.abs(size - np.average(size, weights=votes)).argmin())


def validate(paths: Paths, data: Dataset, plan: TrainingPlan, settings: Settings) -> Selection[PrunedTree]:
    if settings.validation == "folds" and plan.inner_folds:
        return _on_folds(paths, data, plan, settings)
    alone = {sample: _on_own_rows(paths[sample][0], sample, data, settings) for sample in paths}
    final, sizing = alone[plan.final]
    return Selection(final, [alone[trial.sample][0] for trial in plan.inner_folds], sizing)


def _on_own_rows(
    path: PruningPath, sample: Sample, data: Dataset, settings: Settings
) -> tuple[PrunedTree, SizeSelection]:
    """On the sample's validation part or, if it has none, at the fixed price."""
    price = settings.leaf_price if settings.pruner == "weakest-link" else -np.inf
    sizing = SizeSelection(len(sample.grow))
    if len(sample.validation):
        prices, held = path.own_prices(), path.labelled.tree.node_weights(data, sample.validation)
        results = _score(path, prices, held, held[0])
        best = valid_trees(results.merit)
        price, method = prices[best], f"{len(sample.validation):,} validation rows"
        sizing = SizeSelection(len(sample.grow), method, _candidates(path, prices, [results], best))
    return PrunedTree(path.labelled, path.is_split(price), sample.grow), sizing


def _on_folds(paths: Paths, data: Dataset, plan: TrainingPlan, settings: Settings) -> Selection[PrunedTree]:
    """Each trial takes the size that its judges choose."""
    prices = [path.shared_prices() for path in paths[plan.final]]  # [shrinkages]
    held = [paths[trial.sample][0].labelled.tree.node_weights(data, trial.held) for trial in plan.inner_folds]
    expected: Floats = np.mean([weights[0] for weights in held], axis=0)
    results = [  # [trials][shrinkages]
        [_score(path, some, weights, expected) for path, some in zip(paths[trial.sample], prices, strict=True)]
        for trial, weights in zip(plan.inner_folds, held, strict=True)
    ]
    sizes = [  # [shrinkages]
        np.array([path.labelled.tree.count_leaves(path.is_split(price)) for price in some])
        for path, some in zip(paths[plan.final], prices, strict=True)
    ]

    def choice(validating_folds: Sequence[int]) -> tuple[int, int]:
        """A shrinkage, and a place among its prices."""
        merits = [
            np.mean([results[judge][at].merit for judge in validating_folds], axis=0) for at in range(len(prices))
        ]
        shrinkage = valid_trees(np.array([some.max() for some in merits]))
        return shrinkage, _voted(merits[shrinkage], sizes[shrinkage], settings.size_vote)

    @cache
    def pruned(sample: Sample, shrinkage: int, place: int) -> PrunedTree:
        path = paths[sample][shrinkage]
        return PrunedTree(path.labelled, path.is_split(prices[shrinkage][place]), sample.grow)

    of_inner_folds = [
        pruned(trial.sample, *choice(trial.validating_folds or [at])) for at, trial in enumerate(plan.inner_folds)
    ]
    shrinkage, place = choice(range(len(plan.inner_folds)))
    candidates = _candidates(
        paths[plan.final][shrinkage], prices[shrinkage], [one[shrinkage] for one in results], place
    )
    return Selection(
        pruned(plan.final, shrinkage, place),
        of_inner_folds,
        SizeSelection(len(plan.to_grow[0].grow), plan.method, candidates),
    )


def _score(path: PruningPath, prices: Floats, held: Floats, expected: Floats) -> _Results:
    """`held` is the held-out rows' `reach`, and `expected` the class weights of an average such set of rows."""
    labelled, settings = path.labelled, path.settings
    is_split = np.array([path.is_split(price) for price in prices])  # [candidates, nodes]
    is_leaf = labelled.tree.leaf_mask(is_split)
    leaves = is_leaf.sum(axis=1)
    whole = expected * np.count_nonzero(expected) if settings.aim == "auc" else expected.sum()
    mass = held / np.maximum(whole, TINY)
    merit = right = np.einsum("cn,n->c", is_leaf, mass[np.arange(len(mass)), labelled.label])
    if settings.judge_scores:
        # AUC alone is a step function of few positives. The scores' ranking and accuracy steady the choice.
        rates = labelled.rates
        brier = (mass.sum(axis=1) * (1 + (rates**2).sum(axis=1)) - 2 * (mass * rates).sum(axis=1)) / 2
        merit = right / 4 + (_roc_auc(is_leaf, rates, held) - np.einsum("cn,n->c", is_leaf, brier)) / 2
    merit = settings.policy.merit(merit, labelled, is_split, held / np.maximum(expected, TINY), settings)
    return _Results(leaves, right, merit - settings.leaf_cost * leaves)


def _roc_auc(is_leaf: Bools, rates: Floats, held: Floats) -> Floats:
    """Each candidate's ROC AUC, as a mean over the classes that were held out."""
    present = np.flatnonzero(held[0])
    labels = present[1:] if len(present) <= 2 else present
    if not len(labels):
        return np.zeros(len(is_leaf))
    own, rest = held.T[labels], held.sum(axis=1) - held.T[labels]  # [labels, nodes]
    own, rest = own / own[:, :1], rest / rest[:, :1]
    # Each candidate's leaves in turn, in the order of each class's rate.
    candidate, n_nodes = np.nonzero(is_leaf)[0], len(held)
    order = rates.T[labels].argsort(axis=1, kind="stable")
    ranked = np.array([np.flatnonzero(is_leaf.take(one, axis=1)) for one in order]) - candidate * n_nodes
    ranked += np.arange(len(labels))[:, None] * n_nodes
    own, rest = (np.take_along_axis(one, order, axis=1).take(ranked) for one in (own, rest))
    below = rest.cumsum(axis=1) - rest / 2 - candidate  # Each earlier candidate's leaves hold all the rest once.
    return sum_by(candidate, (own * below).mean(axis=0), len(is_leaf))


def _candidates(path: PruningPath, prices: Floats, results: list[_Results], best: int) -> list[Candidate]:
    weights = path.labelled.tree.weights
    own = _score(path, prices, weights, weights[0])
    valid, merit = np.mean([one.right for one in results], axis=0), np.mean([one.merit for one in results], axis=0)
    by_size = {}
    for at in [*range(len(prices)), best]:  # A budget of leaves makes the larger candidates one and the same.
        leaves = int(own.leaves[at])
        by_size[leaves] = Candidate(leaves, float(own.right[at]), float(valid[at]), float(merit[at]), at == best)
    return list(by_size.values())
