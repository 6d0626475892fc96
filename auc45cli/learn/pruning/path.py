"""The nested candidates of one labelled tree: one for each price of a leaf, within the budget of leaves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auc45cli.arrays import Bools, Floats
from auc45cli.learn.leaves import LabelledTree
from auc45cli.learn.pruning.weakest_link import NO_GAIN, prune_tree
from auc45cli.learn.settings import Settings

_MOST_PRICES = 32  # For cross-validation, which has several trees and shrinkages to score.
_MOST_CELLS = 2**24  # Candidates times nodes.


@dataclass(frozen=True)
class PruningPath:
    labelled: LabelledTree
    settings: Settings

    @cached_property
    def strength(self) -> Floats:
        """[nodes]. The price of a leaf at which each split goes."""
        costs = self.settings.policy.class_costs(self.labelled)
        return prune_tree(self.labelled.tree, self.labelled.loss(self.settings.brier_weight, costs))

    def own_prices(self) -> Floats:
        """A price for each candidate, from the single leaf to the whole tree."""
        prices = np.append(self._steps() + NO_GAIN / 2, -np.inf)
        return _thinned(prices, max(_MOST_PRICES, _MOST_CELLS // len(self.strength)))

    def shared_prices(self) -> Floats:
        """Prices at which other trees are pruned too, so each is from the middle of its range."""
        steps = self._steps()
        steps = steps[steps > NO_GAIN]
        return _thinned(np.concatenate([[np.inf], np.sqrt(steps * np.append(steps[1:], steps[-1:] / 4))]), _MOST_PRICES)

    def is_split(self, price: float) -> Bools:
        """[nodes]. Those that the candidate at this price splits."""
        tree, most = self.labelled.tree, self.settings.max_leaves
        is_split = ~tree.is_leaf if price == -np.inf else self.strength > price
        return is_split if most is None or tree.count_leaves(is_split) <= most else self._best_that_fits

    @cached_property
    def _best_that_fits(self) -> Bools:
        assert self.settings.max_leaves is not None
        return self.settings.policy.best_subtree(self.labelled, self.settings.brier_weight, self.settings.max_leaves)

    def _steps(self) -> Floats:
        """The distinct strengths, falling."""
        strengths = np.sort(self.strength[~self.labelled.tree.is_leaf])[::-1]
        return strengths[np.diff(strengths, prepend=np.inf) < -NO_GAIN]


def _thinned(prices: Floats, most: int) -> Floats:
    """All the small trees, and ever fewer of the large."""
    if len(prices) <= most:
        return prices
    return prices[sorted(set((np.geomspace(1, len(prices), most) - 0.5).astype(int).tolist()))]
