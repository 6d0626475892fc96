"""The least total cost of misses and false alarms, within any limits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from auc45cli.arrays import TINY, Floats, crosstab, normalize, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.data.kinds.amounts import costs_in
from auc45cli.learn.leaves import LabelledTree, PrunedTree
from auc45cli.learn.policies.budget import Budget
from auc45cli.learn.policies.limits import Limits
from auc45cli.learn.policies.policy import Answering, Policy, Stance
from auc45cli.model.forms.classifier import Classifier
from auc45cli.model.tree import BLEND
from auc45cli.options import Options

if TYPE_CHECKING:
    from auc45cli.learn.settings import Settings

_LEEWAYS = (4.0, 2.0, 1.45, 1.0, 0.7, 0.5, 0.35, 0.2)
_DOUBT = 0.003  # The share of the cost that doubling or halving the leeway must save.
_LEAST_WEIGHT = 1e-6  # A row that costs nothing is still counted.


def policy_for(options: Options) -> Policy:
    limits = [options.get("max_fpr"), options.get("max_flagged"), options.get("min_precision")]
    if costs := costs_in(options):
        return Costs(*limits, cost_miss=costs[0], cost_alarm=costs[1])
    return Policy() if Limits(*limits) == Limits() else Budget(*limits)


@dataclass(frozen=True, kw_only=True)
class Costs(Budget):
    """Within each class, rows weigh as they cost. Between the classes, the mean costs set where to cut."""

    cost_miss: float | str  # A number, or a column's name.
    cost_alarm: float | str
    mean_costs: tuple[float, ...] = (1.0, 1.0)  # Of a mistake on a row of each class.
    total_costs: tuple[float, float] = (1.0, 1.0)  # Of flagging everything, and of flagging nothing.

    @property
    def fineness(self) -> float:
        return max(super().fineness, self.total_costs[0] / self.total_costs[1])

    @property
    def _varies(self) -> bool:
        return isinstance(self.cost_miss, str) or isinstance(self.cost_alarm, str)

    def weigh(self, data: Dataset) -> tuple[Policy, Dataset]:
        assert data.costs is not None
        weights = data.row_weights()
        totals = sum_by(data.labels, weights * data.costs, 2) / np.maximum(sum_by(data.labels, weights, 2), TINY)
        means = np.maximum(totals, _LEAST_WEIGHT * max(totals.max(), TINY))
        if self._varies:
            data = replace(data, weights=weights * np.maximum(data.costs / means[data.labels], _LEAST_WEIGHT))
        stakes, positive = (means * np.maximum(sum_by(data.labels, weights, 2), TINY)).tolist(), data.positive or 0
        return replace(
            self, mean_costs=tuple(means.tolist()), total_costs=(stakes[1 - positive], stakes[positive])
        ), data

    def price_of_alarms(self, prior: Floats, positive: int, leeway: float) -> float:
        stakes = self._stakes(prior)
        return float(stakes[1 - positive] / stakes[positive] / max(leeway, 1e-9))

    def class_costs(self, labelled: LabelledTree) -> Floats:
        costs = self._stakes(labelled.prior) / np.maximum(labelled.mass[0], TINY)
        own: Floats = costs / costs[labelled.positive]
        has_limits = any((self.max_fpr, self.max_flagged, self.min_precision))
        return np.maximum(own, super().class_costs(labelled)) if has_limits else own

    def worth_of_rates(self, rates: Floats, labelled: LabelledTree) -> Floats:
        """What is saved, as a share of the cost of the better of flagging nothing and everything."""
        stakes = self._stakes(labelled.prior)
        found = super().worth_of_rates(rates, labelled)
        saved = found * stakes[labelled.positive] - rates[:, 1 - labelled.positive] * stakes[1 - labelled.positive]
        worth: Floats = saved / stakes.min()
        return worth

    def stance(self, answers: Answering, positive: int, settings: Settings) -> Stance:
        def cost(stance: Stance) -> float:
            held_out = answers(stance)
            assert held_out.costs is not None
            total = held_out.costs[held_out.predicted != held_out.actual].sum()
            return float(total * (1 + _DOUBT * np.log2(max(stance.leeway, 0.1)) ** 2))

        most = self.boldest(answers, positive).leeway
        return min((Stance(min(leeway, most)) for leeway in _LEEWAYS), key=cost)

    def classifier(self, pruned: PrunedTree, data: Dataset, settings: Settings, stance: Stance) -> Classifier:
        """Scores are made those of rows again, where they were those of costs."""
        classifier = super().classifier(pruned, data, settings, stance)
        if not self._varies or data.costs is None:
            return classifier
        outcome, outcomes = classifier.predict(data.values, pruned.rows).outcome, classifier.outcomes
        rows, outcome = pruned.rows[outcome != BLEND], outcome[outcome != BLEND]
        relative = data.costs[rows] / np.array(self.mean_costs)[data.labels[rows]]
        counts, costs = (crosstab(outcome, data.labels[rows], outcomes.scores.shape, one) for one in (None, relative))
        return replace(
            classifier, outcomes=replace(outcomes, scores=normalize(outcomes.scores * (counts + 1) / (costs + 1)))
        )

    def _stakes(self, prior: Floats) -> Floats:
        """[classes]. The cost of getting all of each wrong, for each row of the table."""
        stakes: Floats = np.maximum(prior, 1e-12) * self.mean_costs
        return stakes
