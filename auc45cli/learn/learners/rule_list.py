"""This module learns a rule list, by simplifying the tree of any of the tree algorithms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from auc45cli.data.dataset import Dataset
from auc45cli.learn.directions.order import LeafOrder
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.learners.learner import Builder
from auc45cli.learn.learners.tree import PRESETS, TreeLearner
from auc45cli.learn.plan import TrainingPlan
from auc45cli.learn.policy import Limits, Policy
from auc45cli.learn.pruning.labels import PrunedTree
from auc45cli.learn.rules.budget import needs_precise_rules
from auc45cli.learn.rules.build import BudgetedListBuilder, PairedTree, build_rule_list
from auc45cli.learn.selection import Selection
from auc45cli.learn.settings import RuleListSettings
from auc45cli.learn.weights import scale_for_fitting
from auc45cli.model.forms.classifier import Classifier
from auc45cli.model.forms.rule_list import RuleList
from auc45cli.model.forms.tree import TreeClassifier
from auc45cli.options import Options

_ALGORITHMS_THAT_SIMPLIFY_BY_AUC = ("auc45", "auc45-paper", "auc45-distilled")


@dataclass(frozen=True, kw_only=True)
class RuleListLearner(TreeLearner):
    """This learner selects a tree as `TreeLearner` does, and then builds a rule list from the tree's paths."""

    rules: RuleListSettings

    @classmethod
    def _more_settings(cls, algorithm: str, options: Options) -> dict[str, Any]:
        preset = PRESETS[algorithm]
        max_rules = options.get("max_rules")
        max_leaves = options.get("max_leaves")
        if max_leaves is not None:  # The default rule counts as a leaf.
            max_rules = min(max_rules or max_leaves, max_leaves - 1)
        rules = RuleListSettings(
            measure="auc" if algorithm in _ALGORITHMS_THAT_SIMPLIFY_BY_AUC else "c45",
            confidence=options.get("confidence") or preset.pruning.confidence,
            balance_classes=preset.validation.metric == "auc",
            max_rules=max_rules,
            seed=options.get("seed") or 0,
        )
        return {"rules": rules}

    def adapted_to(self, n_classes: int, n_rare_rows: int) -> Self:
        learner = super().adapted_to(n_classes, n_rare_rows)
        if self.policy:
            # A policy builds many lists for each inner fold, which takes too long to be repeated.
            return replace(learner, validation=replace(learner.validation, repeats=1))
        # C4.5 takes its rules from the unpruned tree.
        return learner.without_pruning() if self.rules.measure == "c45" else learner

    def fit_and_choose_size(self, data: Dataset, plan: TrainingPlan, monitor: GrowthMonitor) -> Selection[PrunedTree]:
        selection = super().fit_and_choose_size(data, plan, monitor)
        if self.policy and needs_precise_rules(self.policy):
            selection = self._with_cost_free_trees(selection, data, plan, self.policy.limits)
        if selection.sizing.candidates:
            return selection
        return replace(selection, sizing=replace(selection.sizing, pruning="by simplifying the rules"))

    def _with_cost_free_trees(
        self, selection: Selection[PrunedTree], data: Dataset, plan: TrainingPlan, limits: Limits
    ) -> Selection[PrunedTree]:
        """Pair each tree with one for the limits alone. A tree that follows the costs may have no precise path."""
        policy, rows = Policy(limits).prepare(scale_for_fitting(data.population, self.weight_scaling))
        cost_free = replace(self, policy=policy).fit_and_choose_size(rows, plan, GrowthMonitor())

        def pair(tree: PrunedTree, cost_free_tree: PrunedTree) -> PrunedTree:
            return PairedTree(tree.labelled, tree.is_split, tree.rows, cost_free_tree, policy)

        of_inner_folds = list(map(pair, selection.of_inner_folds, cost_free.of_inner_folds))
        return replace(selection, final=pair(selection.final, cost_free.final), of_inner_folds=of_inner_folds)

    def builders(self, draft: PrunedTree, data: Dataset) -> Sequence[Builder]:
        builders = super().builders(draft, data)
        if self.policy is None:
            return builders
        # This builder shares its work between the multipliers, and its scores need no correction for costs.
        return [BudgetedListBuilder(draft, data, self.rules, self.policy, self.pruning.max_leaves), *builders[1:]]

    def _build(self, draft: PrunedTree, data: Dataset) -> Classifier:
        return build_rule_list(draft, data, self.rules)

    def _build_within(
        self, draft: PrunedTree, data: Dataset, policy: Policy, multiplier: float, order: LeafOrder | None
    ) -> Classifier:
        return BudgetedListBuilder(draft, data, self.rules, policy, self.pruning.max_leaves)(multiplier)

    def _from_stump(self, stump: TreeClassifier, positive: int) -> Classifier:
        """Make the flagged leaf the only rule, and the other leaf the default."""
        leaves = stump.rule_order(positive)
        flagged_conditions = stump.rule_conditions()[int(leaves[0])]
        return RuleList(conditions=(flagged_conditions, ()), outcomes=stump.outcomes.take(leaves))


LEARNER = RuleListLearner
