"""The most positives within limits on the false positive rate, the share flagged and the precision."""

from __future__ import annotations

import heapq
from bisect import bisect_left
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, normalize
from auc45cli.data.dataset import Dataset
from auc45cli.learn.leaves import LabelledTree, PrunedTree, hidden_false_positives
from auc45cli.learn.policies.limits import Limits
from auc45cli.learn.policies.policy import Answering, Policy, Stance
from auc45cli.learn.policies.stump import Ladder, best_ladder, stump
from auc45cli.learn.pruning.weakest_link import NO_GAIN, best_subtree
from auc45cli.model.forms.classifier import Classifier
from auc45cli.model.forms.rule_list import RuleList
from auc45cli.model.forms.tree import Cutoff, TreeClassifier

if TYPE_CHECKING:
    from auc45cli.learn.decide import HeldOut
    from auc45cli.learn.scorecards.points import DraftScorecard
    from auc45cli.learn.settings import Settings

LEEWAYS = (4.0, 3.0, 2.5, 2.0, 1.8, 1.6, 1.45, 1.3, 1.2, 1.1, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.35, 0.2, 0.1, 0.0)
_USUAL_LEEWAY = 1.3
_BASELINE_COST = 0.005  # Of a leaf, for an algorithm that has no such cost of its own.
_ROOMY = 0.05  # A budget that leaves of the usual least size can fill.
_COST_RANGE = (0.1, 100.0)  # Of a false positive, as multiples of its cost under AUC.
_OVERSHOOT_COST = 2.0  # The TPR that a candidate forfeits for each unit of FPR over the budget.


@dataclass(frozen=True)
class Budget(Limits, Policy):
    _ladders: dict[PrunedTree | DraftScorecard, Ladder | None] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    needs_held_out_rows = True

    def weigh(self, data: Dataset) -> tuple[Policy, Dataset]:
        return replace(self), data  # With no ladders of other rows.

    @property
    def fineness(self) -> float:
        """How many times smaller than usual a leaf may be. It must be small beside the budget that it fills."""
        return max(1.0, _ROOMY / min(self.max_fpr or 1, self.max_flagged or 1))

    def adapt(self, settings: Settings) -> Settings:
        """Subtrees that flag nothing will go, so a leaf costs less. Lists take too long to build to be repeated."""
        if settings.pruner == "pessimistic":  # It counts errors, and would remove just what the policy is after.
            settings = settings.adapted(
                collapse=False, pruner="weakest-link", leaf_price=NO_GAIN, validation="folds", leaf_cost=_BASELINE_COST
            )
        return settings.adapted(
            min_leaf_share=settings.min_leaf_share / self.fineness,
            leaf_cost=settings.leaf_cost / 10,
            noise_cost=settings.noise_cost / 10,
            line_price=settings.line_price / 10,  # More lines and larger points give more totals to cut between.
            rounding_loss=0,
            fold_repeats=1 if settings.rule_list else settings.fold_repeats,
        )

    def class_costs(self, labelled: LabelledTree) -> Floats:
        """Costs under which the leaf that exhausts the budget is just not worth flagging."""
        positive, negative, mass = labelled.positive, 1 - labelled.positive, labelled.mass
        leaves = np.flatnonzero(labelled.tree.is_leaf)
        leaves = leaves[(-labelled.rates[leaves, positive]).argsort(kind="stable")]
        found, alarms = labelled.rows[leaves].cumsum(axis=0).T[[positive, negative]]
        allowed = self.allow(found, alarms, positives=found[-1], negatives=alarms[-1])
        last = leaves[min(np.flatnonzero(allowed).max(initial=-1) + 1, len(leaves) - 1)]
        odds = labelled.rates[last, positive] / max(labelled.rates[last, negative], 1e-9)
        even = mass[0, positive] / max(mass[0, negative], 1e-9)
        return np.where(np.arange(2) == positive, 1.0, np.clip(odds, even * _COST_RANGE[0], even * _COST_RANGE[1]))

    def best_subtree(self, labelled: LabelledTree, brier_weight: float, max_leaves: int) -> Bools:
        """Few leaves may all be too large to flag, so try ever dearer false positives."""
        costs = self.class_costs(labelled)
        is_negative = np.arange(2) != labelled.positive
        losses = (labelled.loss(brier_weight, costs * dearer**is_negative) for dearer in (0.5, 1, 2, 4, 16))

        def worth(is_split: Bools) -> float:
            flagged, _ = self.flag_leaves(labelled, is_split, max_leaves, _USUAL_LEEWAY)
            rates = labelled.mass[flagged].sum(axis=0, keepdims=True) / np.maximum(labelled.mass[0], TINY)
            return float(self.worth_of_rates(rates, labelled)[0])

        return max((best_subtree(labelled.tree, loss, max_leaves) for loss in losses), key=worth)

    def merit(self, usual: Floats, labelled: LabelledTree, is_split: Bools, held: Floats, settings: Settings) -> Floats:
        flagged = (self.flag_leaves(labelled, one, settings.max_leaves, _USUAL_LEEWAY)[0] for one in is_split)
        merit = self.worth_of_rates(np.array([held[leaves].sum(axis=0) for leaves in flagged]), labelled)
        return usual + merit if settings.judge_scores else merit

    def worth_of_rates(self, rates: Floats, labelled: LabelledTree) -> Floats:
        """Of flagging these [candidates, classes] shares of the classes."""
        worth: Floats = rates[:, labelled.positive] - _OVERSHOOT_COST * self.overshoot(rates, labelled)
        return worth

    def overshoot(self, rates: Floats, labelled: LabelledTree) -> Floats:
        """The false positive rate beyond what the limits leave room for."""
        tpr, fpr = rates[:, labelled.positive], rates[:, 1 - labelled.positive]
        positives, negatives = labelled.prior[labelled.positive], max(labelled.prior[1 - labelled.positive], TINY)
        room = self.room(tpr * positives, positives=positives, negatives=negatives) / negatives
        excess: Floats = np.maximum(fpr - room, 0)
        return excess

    def stance(self, answers: Answering, positive: int, settings: Settings) -> Stance:
        """The tree at its greatest leeway, unless a single threshold finds as many positives."""
        may_be_stump = settings.try_stump and settings.max_leaves != 1 and settings.max_depth != 0
        stances = [
            self.boldest(answers, positive, is_stump=one) for one in ((True, False) if may_be_stump else (False,))
        ]
        return max(stances, key=lambda one: np.count_nonzero(_flags(answers(one), positive)[0]))

    def boldest(self, answers: Answering, positive: int, *, is_stump: bool = False) -> Stance:
        """The greatest leeway at which the held-out answers are within the limits."""

        def fits(leeway: float) -> bool:
            found, alarms = _flags(answers(Stance(leeway, is_stump)), positive)
            return bool(
                self.allow(float(found.sum()), float(alarms.sum()), positives=len(found), negatives=len(alarms))
            )

        return Stance(LEEWAYS[bisect_left(LEEWAYS, True, hi=len(LEEWAYS) - 1, key=fits)], is_stump)

    def classifier(self, pruned: PrunedTree, data: Dataset, settings: Settings, stance: Stance) -> Classifier:
        if stance.is_stump and (found := self._stump(pruned, data, stance.leeway)):
            single, leaf = found
            tree = _flagging(single.labelled, single.is_split, np.array([leaf]))
            rules = (tree.rule_conditions()[leaf], ())
            return (
                RuleList(conditions=rules, outcomes=tree.outcomes.take(np.array([leaf, 3 - leaf])))
                if settings.rule_list
                else tree
            )
        flagged, is_split = self.flag_leaves(pruned.labelled, pruned.is_split, settings.max_leaves, stance.leeway)
        if settings.rule_list:
            return self.rule_list(replace(pruned, is_split=is_split), data, settings, stance.leeway)
        if len(flagged) and settings.pruner != "none":  # A subtree that flags nothing becomes one leaf.
            grown = pruned.labelled.tree
            is_split = is_split & (grown.subtree_sums(np.bincount(flagged, minlength=len(grown)).astype(float)) > 0)
        return _flagging(pruned.labelled, is_split, flagged)

    def least_total(self, card: DraftScorecard, data: Dataset, leeway: float) -> int:
        """The totals are one more column, on which to find the best single threshold."""
        positive = data.positive or 0
        if card not in self._ladders:
            totals = card.totals(data, card.rows).astype(float)
            weights = data.row_weights()[card.rows]
            self._ladders[card] = Ladder.both(totals, data.labels[card.rows], weights, positive)[1]
        ladder = self._ladders[card]
        if ladder is None or (cut := ladder.last_cut(self, leeway, positive)) is None:
            return len(card.log_odds)
        price = self.price_of_alarms(normalize(ladder.totals), positive, leeway)
        return max(int(ladder.values[cut]), card.first_total_with(np.log(price)) if price else 1)

    def rule_list(self, pruned: PrunedTree, data: Dataset, settings: Settings, leeway: float) -> RuleList:
        from auc45cli.learn.rules.build import rule_list_within
        from auc45cli.learn.rules.limited import Allowance

        labelled = pruned.labelled
        costs = self.class_costs(labelled) * labelled.mass[0]
        alarm_cost = max(1.0, costs[1 - labelled.positive] / max(costs[labelled.positive], 1e-9))
        allowance = Allowance(self, leeway, self.price_of_alarms(labelled.prior, labelled.positive, leeway))
        return rule_list_within(pruned, data, settings, allowance, alarm_cost)

    def price_of_alarms(self, prior: Floats, positive: int, leeway: float) -> float | None:
        """The TPR that a unit of FPR costs, if it costs anything within the limits."""
        return None

    def flag_leaves(
        self, labelled: LabelledTree, is_split: Bools, max_leaves: int | None, leeway: float
    ) -> tuple[Ints, Bools]:
        """The leaves to call positive, and the splits that they need.

        Leaves are taken from the top of the ranking while the limits last. One that is too large gets back its pruned
        split, so the tree is finest just where the budget ends. After that, only leaves likelier than the root are.
        """
        tree, positive = labelled.tree, labelled.positive
        rate, (found, alarms) = labelled.rates[:, positive], labelled.rows.T[[positive, 1 - positive]]
        hidden, spent = hidden_false_positives(found), (0.0, 0.0, 0.0)
        totals = {"positives": float(found[0]), "negatives": float(alarms[0]), "leeway": leeway}
        leaves = np.flatnonzero(tree.leaf_mask(is_split))
        spare_leaves = (max_leaves or len(tree)) - len(leaves)
        waiting = sorted(zip((-rate[leaves]).tolist(), (-found[leaves]).tolist(), leaves.tolist(), strict=True))
        odds = (
            (self.price_of_alarms(labelled.prior, labelled.positive, leeway) or 0)
            * labelled.mass[0, positive]
            / max(labelled.mass[0, 1 - positive], TINY)
        )
        flagged, least_rate = [], odds / (1 + odds)
        while waiting and -waiting[0][0] >= least_rate:
            node = heapq.heappop(waiting)[2]
            if not found[node]:
                continue
            more = spent[0] + float(found[node]), spent[1] + float(alarms[node]), spent[2] + float(hidden[node])
            if self.safely_allow(*more, **totals):
                flagged.append(node)
                spent = more
            elif 0 < tree.splits.branches[node] <= spare_leaves + 1:
                spare_leaves -= tree.splits.branches[node] - 1
                for child in tree.children(node):
                    heapq.heappush(waiting, (-rate[child], -found[child], child))
            else:
                least_rate = max(least_rate, rate[0] + 1e-9)
        needed = is_split.copy()
        for node in flagged:
            while node and not needed[node := tree.parent[node]]:
                needed[node] = True
        return np.array(flagged, np.intp), needed

    def _stump(self, pruned: PrunedTree, data: Dataset, leeway: float) -> tuple[PrunedTree, int] | None:
        if pruned not in self._ladders:
            self._ladders[pruned] = best_ladder(data, pruned.rows, self)
        ladder, positive = self._ladders[pruned], pruned.labelled.positive
        cut = None if ladder is None else ladder.last_cut(self, leeway, positive)
        return None if ladder is None or cut is None else stump(ladder, cut, pruned.rows, positive)


def _flags(held_out: HeldOut, positive: int) -> tuple[Bools, Bools]:
    """Whether each positive is flagged, and whether each negative is."""
    is_flagged, is_positive = held_out.predicted == positive, held_out.actual == positive
    return is_flagged[is_positive], is_flagged[~is_positive]


def _flagging(labelled: LabelledTree, is_split: Bools, flagged: Ints) -> TreeClassifier:
    positive = labelled.positive
    label = np.full(len(labelled.label), 1 - positive)
    label[flagged] = positive
    classifier = labelled.classifier(is_split, label)
    least_score = normalize(labelled.rates / classifier.class_weights)[flagged, positive].min(initial=1)
    return replace(classifier, cutoff=Cutoff(positive, float(np.clip(least_score, 1e-9, 1 - 1e-9))))
