"""This module turns each grown tree into a pruning path: nested candidates, one for each cost-complexity alpha."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auc45cli.arrays import Bools, Floats, normalize
from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.forests import TreeBatch
from auc45cli.learn.growth.grow import at_roots
from auc45cli.learn.growth.thresholds import lower_to_training_values
from auc45cli.learn.plan import TrainingRows
from auc45cli.learn.policy import Policy
from auc45cli.learn.pruning.flagging import best_subtree_for_policy, pruning_costs
from auc45cli.learn.pruning.labels import LabelledTree, label_nodes
from auc45cli.learn.pruning.pessimistic import collapse, prune_pessimistic
from auc45cli.learn.pruning.weakest_link import LOSS_TOLERANCE, best_subtree, prune_tree
from auc45cli.learn.settings import GrowthSettings, PruningSettings
from auc45cli.model.tree import Tree
from auc45cli.threads import parallel_map

_MAX_ALPHAS_FOR_FOLDS = 32  # Cross-validation scores every alpha on several trees and at several shrinkages.
_MAX_CANDIDATE_NODES = 2**24  # This limits the number of candidates times the number of nodes, to bound the memory.


@dataclass(frozen=True)
class PruningPath:
    """A pruning path gives the pruned version of one labelled tree at any alpha, within the limit on leaves."""

    labelled: LabelledTree
    settings: PruningSettings
    policy: Policy | None

    @cached_property
    def effective_alphas(self) -> Floats:
        """Return, for each node, the alpha from which its split is pruned away."""
        costs = pruning_costs(self.labelled, self.policy) if self.policy else None
        return prune_tree(self.labelled.tree, self.labelled.loss(self.settings.brier_weight, costs))

    def alphas_for_holdout(self) -> Floats:
        """Return one alpha for each candidate of this tree, from the single leaf to the whole tree."""
        alphas = np.append(self._distinct_alphas() + LOSS_TOLERANCE / 2, -np.inf)
        return _subsample(alphas, max(_MAX_ALPHAS_FOR_FOLDS, _MAX_CANDIDATE_NODES // len(self.effective_alphas)))

    def alphas_for_folds(self) -> Floats:
        """Return alphas at which other trees can be pruned too. As in CART, each is the geometric mean of its range."""
        upper = self._distinct_alphas()
        upper = upper[upper > LOSS_TOLERANCE]
        lower = np.append(upper[1:], upper[-1:] / 4)
        return _subsample(np.concatenate([[np.inf], np.sqrt(upper * lower)]), _MAX_ALPHAS_FOR_FOLDS)

    def is_split(self, alpha: float) -> Bools:
        """Return which nodes keep their splits at this alpha."""
        tree = self.labelled.tree
        is_split = ~tree.is_leaf if alpha == -np.inf else self.effective_alphas > alpha
        max_leaves = self.settings.max_leaves
        if max_leaves is not None and tree.count_leaves(is_split) > max_leaves:
            return self._best_within_max_leaves
        return is_split

    @cached_property
    def _best_within_max_leaves(self) -> Bools:
        """Return the nodes to split for the best tree that has at most `max_leaves` leaves."""
        max_leaves = self.settings.max_leaves
        assert max_leaves is not None
        if self.policy:
            return best_subtree_for_policy(self.labelled, self.policy, self.settings.brier_weight, max_leaves)
        return best_subtree(self.labelled.tree, self.labelled.loss(self.settings.brier_weight), max_leaves)

    def _distinct_alphas(self) -> Floats:
        """Return the distinct effective alphas of the inner nodes, in falling order."""
        alphas = np.sort(self.effective_alphas[~self.labelled.tree.is_leaf])[::-1]
        return alphas[np.diff(alphas, prepend=np.inf) < -LOSS_TOLERANCE]


def _subsample(alphas: Floats, max_alphas: int) -> Floats:
    """Keep the alphas of all the small trees, and of fewer and fewer of the larger ones."""
    if len(alphas) <= max_alphas:
        return alphas
    positions = (np.geomspace(1, len(alphas), max_alphas) - 0.5).astype(int)
    return alphas[sorted(set(positions.tolist()))]


def pruning_paths(
    forests: list[TreeBatch], data: Dataset, growth: GrowthSettings, pruning: PruningSettings, policy: Policy | None
) -> dict[TrainingRows, list[PruningPath]]:
    """Return the pruning paths of each sample's tree, one for each shrinkage."""

    def largest_candidates(forest: TreeBatch) -> list[Tree]:
        """Return each tree of a forest by itself, after any pruning that needs only its own training rows."""
        trees = forest.trees
        is_split = collapse(trees) if pruning.collapse else ~trees.is_leaf
        if pruning.method == "pessimistic":
            routed = at_roots(data, [sample.train for sample in forest.samples], balance=growth.balance_classes)
            return prune_pessimistic(trees, is_split, data, routed, pruning.confidence)
        return [trees.subtree(root, is_split)[0] for root in range(trees.n_roots)]

    paths = {}
    for forest, trees in zip(forests, parallel_map(largest_candidates, forests, growth.jobs), strict=True):
        for sample, tree in zip(forest.samples, trees, strict=True):
            if growth.threshold_placement == "value":  # This is done after pruning, which leaves fewer thresholds.
                tree = replace(tree, splits=lower_to_training_values(tree.splits, data.values, sample.train))
            prior = normalize(data.population.class_totals(sample.train))
            labelled_trees = [
                label_nodes(tree, prior, data.positive, pruning.labelling, shrinkage, data.class_importance)
                for shrinkage in pruning.shrinkages
            ]
            paths[sample] = [PruningPath(labelled, pruning, policy) for labelled in labelled_trees]
    if policy and policy.limits and policy.costs_vary:
        return {sample: _with_population(paths[sample], data, sample) for sample in paths}
    return paths


def _with_population(paths: list[PruningPath], data: Dataset, sample: TrainingRows) -> list[PruningPath]:
    """Give the paths of one tree, which was grown on rows weighted by cost, the population's weight at each node."""
    node_weights = paths[0].labelled.tree.node_weights(data.population, sample.train)
    return [replace(path, labelled=replace(path.labelled, counted_population=node_weights)) for path in paths]
