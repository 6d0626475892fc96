"""What to flag. A policy shapes the pruning as well as the cut, and held-out rows set how far it goes."""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, shares
from auc45cli.data.dataset import Dataset
from auc45cli.learn.leaves import Labelled, Pruned, expected_false_positives
from auc45cli.learn.pruning.weakest_link import best_subtree
from auc45cli.model.classifier import Cutoff, RuleList, TreeClassifier
from auc45cli.options import Options

if TYPE_CHECKING:
    from auc45cli.learn.decide import HeldOut
    from auc45cli.learn.settings import Settings

# The false positives to expect of the flagged leaves, as multiples of the budget. Held-out rows choose among these.
_LEEWAYS = (4.0, 3.0, 2.5, 2.0, 1.8, 1.6, 1.45, 1.3, 1.2, 1.1, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.35, 0.2, 0.1, 0.0)
_USUAL_LEEWAY = 1.3
_COST_RANGE = (0.1, 100.0)  # Of a false positive, as multiples of its cost under AUC.
_OVERSHOOT_COST = 2.0  # The TPR that a candidate forfeits for each unit of FPR over the budget.


def policy_for(options: Options) -> Policy:
    max_fpr = options.get("max_fpr")
    return Policy() if max_fpr is None else FprBudget(max_fpr)


@dataclass(frozen=True)
class Policy:
    """With no budget each leaf keeps its label, which is the best for the algorithm's aim: AUC or accuracy."""

    flag: ClassVar[str | None] = None  # The one that asks for this policy. Any such policy needs two classes.
    needs_held_out_rows: ClassVar[bool] = False

    def adapt(self, settings: Settings) -> Settings:
        if settings.rule_list and settings.rule_measure == "c45":  # C4.5 takes its rules from the unpruned tree.
            return settings.unpruned()
        return settings

    def class_costs(self, labelled: Labelled) -> Floats | None:
        """What a mistake on each class costs in pruning, if not the same."""
        return None

    def best_subtree(self, labelled: Labelled, brier_weight: float, max_leaves: int) -> Bools:
        return best_subtree(labelled.tree, labelled.loss(brier_weight), max_leaves)

    def merit(self, usual: Floats, labelled: Labelled, is_split: Bools, held: Floats, settings: Settings) -> Floats:
        """What each of [candidates, nodes] is worth. `held` is each node's shares of the held-out classes."""
        return usual

    def leeway(self, answers: Callable[[float], HeldOut], positive: int | None) -> float:
        """How far to go, given the held-out answers that each leeway would lead to."""
        return 1.0

    def tree(self, pruned: Pruned, max_leaves: int | None, leeway: float) -> TreeClassifier:
        return pruned.labelled.classifier(pruned.is_split)

    def rule_list(self, pruned: Pruned, data: Dataset, settings: Settings, leeway: float) -> RuleList:
        from auc45cli.learn.rules.build import build_rule_list

        return build_rule_list(pruned, data, settings)

    def futility(self) -> list[str]:
        """What to tell a user whose model flags nothing, or does no better than chance."""
        return []


@dataclass(frozen=True)
class FprBudget(Policy):
    """The most TPR at a false positive rate of at most `max_fpr`."""

    max_fpr: float

    flag = "--max-fpr"
    needs_held_out_rows = True

    def adapt(self, settings: Settings) -> Settings:
        """Leaves must be small beside the budget that they fill."""
        return settings.adapted(min_leaf_share=min(settings.min_leaf_share, self.max_fpr / 10))

    def class_costs(self, labelled: Labelled) -> Floats:
        """Costs under which the leaf that exhausts the budget is just not worth flagging."""
        positive, negative, mass = labelled.positive, 1 - labelled.positive, labelled.mass
        leaves = np.flatnonzero(labelled.tree.is_leaf)
        leaves = leaves[(-labelled.rates[leaves, positive]).argsort(kind="stable")]
        last = leaves[np.cumsum(mass[leaves[:-1], negative]).searchsorted(self.max_fpr * mass[0, negative])]
        odds = labelled.rates[last, positive] / max(labelled.rates[last, negative], 1e-9)
        even = mass[0, positive] / max(mass[0, negative], 1e-9)
        return np.where(np.arange(2) == positive, 1.0, np.clip(odds, even * _COST_RANGE[0], even * _COST_RANGE[1]))

    def best_subtree(self, labelled: Labelled, brier_weight: float, max_leaves: int) -> Bools:
        """Few leaves may all be too large to flag, so try ever dearer false positives."""
        costs = self.class_costs(labelled)
        losses = (labelled.loss(brier_weight, costs * dearer ** (costs != 1)) for dearer in (0.5, 1, 2, 4, 16))

        def found(is_split: Bools) -> float:
            flagged, _ = self._flag_leaves(labelled, is_split, max_leaves, _USUAL_LEEWAY)
            return float(labelled.mass[flagged, labelled.positive].sum())

        return max((best_subtree(labelled.tree, loss, max_leaves) for loss in losses), key=found)

    def merit(self, usual: Floats, labelled: Labelled, is_split: Bools, held: Floats, settings: Settings) -> Floats:
        flagged = (self._flag_leaves(labelled, one, settings.max_leaves, _USUAL_LEEWAY)[0] for one in is_split)
        rates = np.array([held[leaves].sum(axis=0) for leaves in flagged])
        tpr, fpr = rates[:, labelled.positive], rates[:, 1 - labelled.positive]
        merit: Floats = tpr - _OVERSHOOT_COST * np.maximum(fpr - self.max_fpr, 0)
        return usual + merit if settings.judge_scores else merit

    def leeway(self, answers: Callable[[float], HeldOut], positive: int | None) -> float:
        def fits(leeway: float) -> bool:
            held_out = answers(leeway)
            false_positives = held_out.predicted[held_out.actual != positive] == positive
            return bool(np.count_nonzero(false_positives) <= self.max_fpr * len(false_positives))

        return _LEEWAYS[bisect_left(_LEEWAYS, True, hi=len(_LEEWAYS) - 1, key=fits)]

    def tree(self, pruned: Pruned, max_leaves: int | None, leeway: float) -> TreeClassifier:
        labelled, positive = pruned.labelled, pruned.labelled.positive
        flagged, is_split = self._flag_leaves(labelled, pruned.is_split, max_leaves, leeway)
        label = np.full(len(labelled.label), 1 - positive)
        label[flagged] = positive
        classifier = labelled.classifier(is_split, label)
        least_score = shares(labelled.rates / classifier.class_weights)[flagged, positive].min(initial=1)
        return replace(classifier, cutoff=Cutoff(positive, float(np.clip(least_score, 1e-9, 1 - 1e-9))))

    def rule_list(self, pruned: Pruned, data: Dataset, settings: Settings, leeway: float) -> RuleList:
        from auc45cli.learn.rules.build import rule_list_within
        from auc45cli.learn.rules.limited import Budget

        labelled = pruned.labelled
        _, is_split = self._flag_leaves(labelled, pruned.is_split, settings.max_leaves, leeway)
        costs = self.class_costs(labelled) * labelled.mass[0]
        alarm_cost = max(1.0, costs[1 - labelled.positive] / max(costs[labelled.positive], 1e-9))
        budget = Budget(self.max_fpr, leeway)
        return rule_list_within(replace(pruned, is_split=is_split), data, settings, budget, alarm_cost)

    def futility(self) -> list[str]:
        return [f"Nothing useful fits the budget of --max-fpr {self.max_fpr:g}. Allow more, or add better columns."]

    def _flag_leaves(
        self, labelled: Labelled, is_split: Bools, max_leaves: int | None, leeway: float
    ) -> tuple[Ints, Bools]:
        """The leaves to call positive for the most TPR, and the splits that they need.

        Leaves are taken from the top of the ranking while the leeway lasts, and while the training FPR
        is within the budget. One that is too large gets back its pruned split, so the tree is finest just
        where the budget ends. After that only leaves likelier than the root are taken.
        """
        tree, positive = labelled.tree, labelled.positive
        real = labelled.mass * (labelled.prior / np.maximum(labelled.mass[0], TINY) * tree.weights[0].sum())
        found, alarms, rate = real[:, positive], real[:, 1 - positive], labelled.rates[:, positive]
        expected = expected_false_positives(found, alarms)
        room, real_room = leeway * self.max_fpr * alarms[0], self.max_fpr * alarms[0] + 1e-9
        leaves = np.flatnonzero(tree.leaves_of(is_split))
        spare_leaves = (max_leaves or len(tree)) - len(leaves)
        waiting = sorted(zip((-rate[leaves]).tolist(), (-found[leaves]).tolist(), leaves.tolist(), strict=True))
        flagged, least_rate = [], 0.0
        while waiting and -waiting[0][0] >= least_rate:
            node = heapq.heappop(waiting)[2]
            if not found[node]:
                continue
            if expected[node] <= room and alarms[node] <= real_room:
                flagged.append(node)
                room, real_room = room - expected[node], real_room - alarms[node]
            elif 0 < tree.tests.branches[node] <= spare_leaves + 1:
                spare_leaves -= tree.tests.branches[node] - 1
                for child in tree.children(node):
                    heapq.heappush(waiting, (-rate[child], -found[child], child))
            else:
                least_rate = rate[0] + 1e-9
        needed = is_split.copy()
        for node in flagged:
            while node and not needed[node := tree.parent[node]]:
                needed[node] = True
        return np.array(flagged, np.intp), needed
