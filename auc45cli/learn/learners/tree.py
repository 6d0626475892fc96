"""This module defines each tree algorithm as a choice of settings, and the one learner that runs them all."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import sqrt
from typing import Any, Self

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, crosstab, normalize
from auc45cli.data.dataset import Dataset
from auc45cli.learn.directions.order import LeafOrder
from auc45cli.learn.growth.forests import grow_forests
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.growth.tiny_classes import class_importance
from auc45cli.learn.learners.learner import (
    RARE_ROWS_TO_SKIP_DISTILLATION,
    SIZE_PENALTY_DIVISOR_UNDER_POLICY,
    Builder,
    Learner,
)
from auc45cli.learn.plan import TrainingPlan
from auc45cli.learn.policy import CostPolicy, Policy
from auc45cli.learn.pruning.flagging import classifier_that_flags, flag_leaves
from auc45cli.learn.pruning.labels import LabelledTree, PrunedTree
from auc45cli.learn.pruning.ordering import with_ordered_leaves, with_ordered_scores, without_idle_splits
from auc45cli.learn.pruning.path import pruning_paths
from auc45cli.learn.pruning.separation import with_separated_leaves
from auc45cli.learn.pruning.validate import validate
from auc45cli.learn.pruning.weakest_link import LOSS_TOLERANCE
from auc45cli.learn.selection import Selection
from auc45cli.learn.settings import GrowthSettings, PruningSettings, ValidationSettings
from auc45cli.learn.stump import best_threshold_curve, build_stump
from auc45cli.model.forms.classifier import Classifier
from auc45cli.model.forms.tree import TreeClassifier
from auc45cli.model.tree import BLEND
from auc45cli.options import Options

_C45_SIZE_PENALTY = 0.005  # C4.5 has no size penalty of its own, and needs one when a policy replaces its pruning.
_UNDISTILLED_SIZE_PENALTY = (
    0.0001  # This is lower than the default's, because users of distillation accept more leaves.
)


@dataclass(frozen=True, kw_only=True)
class TreeLearner(Learner[PrunedTree]):
    """This learner grows a tree, prunes it into candidates, and lets held-out rows choose among them."""

    growth: GrowthSettings
    pruning: PruningSettings = field(default_factory=PruningSettings)
    relax_for_many_classes: bool = False  # Whether more than two classes make the size limits and penalties smaller.
    try_stump: bool = False  # Whether a single threshold competes with the tree under a budget.
    keep_min_leaf: bool = False  # This is set if the user gave `min_leaf`, which is then never adapted.

    has_splits = True

    @classmethod
    def from_options(cls, algorithm: str, options: Options, constraints: tuple[int, ...]) -> Self:
        learner = cls(**vars(PRESETS[algorithm]), **cls._more_settings(algorithm, options))
        growth = replace(learner.growth, **_given(options, "min_leaf", "max_depth", "seed", "jobs"))
        growth = replace(growth, monotonic_constraints=constraints)
        if options.get("criterion") == "gain":
            growth = replace(growth, column_by="gain")
        validation = learner.validation
        learner = replace(
            learner,
            growth=growth,
            pruning=replace(learner.pruning, **_given(options, "confidence", "max_leaves")),
            validation=replace(
                validation, holdout_fraction=options.get("valid_fraction") or validation.holdout_fraction
            ),
            keep_min_leaf="min_leaf" in options,
        )
        return learner.without_pruning() if options.get("no_prune") else learner

    @classmethod
    def _more_settings(cls, algorithm: str, options: Options) -> dict[str, Any]:
        """Return the values of any fields that a subclass adds."""
        return {}

    @property
    def directions(self) -> tuple[int, ...]:
        return self.growth.monotonic_constraints

    def without_pruning(self) -> Self:
        """Return the learner that keeps each tree as it was grown."""
        return replace(
            self,
            pruning=replace(self.pruning, method="none"),
            validation=replace(self.validation, method="none"),
            try_stump=False,
        )

    def adapted_to(self, n_classes: int, n_rare_rows: int) -> Self:
        learner = self._adapted_to_policy(self.policy) if self.policy else self
        if learner.growth.distil and n_rare_rows >= RARE_ROWS_TO_SKIP_DISTILLATION:
            learner = learner._without_distillation()
        if n_classes > 2 and learner.relax_for_many_classes:
            learner = learner._relaxed_for(n_classes)
        noise = 1 / sqrt(max(n_rare_rows, 1))
        validation = replace(
            learner.validation,
            size_penalty=learner.validation.size_penalty + learner.validation.noise_size_penalty * noise,
            size_averaging=learner.validation.size_averaging * noise,
        )
        return replace(learner, validation=validation)

    def _adapted_to_policy(self, policy: Policy) -> Self:
        """Allow smaller and more leaves, so that the tree can fill its budget."""
        pruning = self.pruning
        validation = self.validation
        if pruning.method == "pessimistic":
            # Pessimistic pruning counts errors, so it would remove exactly the rare-class leaves that a policy wants.
            pruning = replace(pruning, collapse=False, method="cost-complexity", alpha=LOSS_TOLERANCE)
            validation = replace(validation, method="folds", size_penalty=_C45_SIZE_PENALTY)
        validation = replace(
            validation,
            size_penalty=validation.size_penalty / SIZE_PENALTY_DIVISOR_UNDER_POLICY,
            noise_size_penalty=validation.noise_size_penalty / SIZE_PENALTY_DIVISOR_UNDER_POLICY,
        )
        growth = replace(self.growth, min_leaf_share=self.growth.min_leaf_share / policy.leaf_size_divisor)
        return replace(self, growth=growth, pruning=pruning, validation=validation)

    def _without_distillation(self) -> Self:
        """Grow and validate on the real rows as the default algorithm does, but allow more leaves."""
        growth = replace(
            self.growth,
            distil=False,
            impurity=_AUC45.growth.impurity,
            threshold_smoothing=_AUC45.growth.threshold_smoothing,
            noise_penalty=_AUC45.growth.noise_penalty,
            high_cardinality=_AUC45.growth.high_cardinality,
        )
        pruning = replace(self.pruning, shrinkages=_AUC45.pruning.shrinkages, brier_weight=_AUC45.pruning.brier_weight)
        validation = replace(
            self.validation,
            method="none" if pruning.method == "none" else _AUC45.validation.method,
            reuse_tree=_AUC45.validation.reuse_tree,
            use_probabilities=_AUC45.validation.use_probabilities,
            size_penalty=_UNDISTILLED_SIZE_PENALTY,
        )
        return replace(self, growth=growth, pruning=pruning, validation=validation, relax_for_many_classes=True)

    def _relaxed_for(self, n_classes: int) -> Self:
        """Allow more and smaller leaves, since every class needs its own and the smallest may have a single row.

        Threshold smoothing is switched off, because so small a class would blur the thresholds of all the others.
        """
        growth = replace(
            self.growth,
            min_leaf=self.growth.min_leaf if self.keep_min_leaf else 1,
            min_leaf_share=self.growth.min_leaf_share / 3,
            threshold_smoothing=0,
        )
        pruning = replace(self.pruning, shrinkages=(3, *self.pruning.shrinkages))
        validation = replace(
            self.validation,
            size_penalty=self.validation.size_penalty / 2,
            noise_size_penalty=self.validation.noise_size_penalty / n_classes**2,
            size_averaging=self.validation.size_averaging / n_classes,
        )
        return replace(self, growth=growth, pruning=pruning, validation=validation)

    def fit_and_choose_size(self, data: Dataset, plan: TrainingPlan, monitor: GrowthMonitor) -> Selection[PrunedTree]:
        """Run the three steps of AUC4.5. The comments give their names in the paper."""
        if self.growth.discount_tiny_classes:
            data = replace(data, class_importance=class_importance(data, self.growth.jobs))
        forests = grow_forests(data, plan, self.growth, monitor)  # This is GrowTree, which calls AUCsplit and MaxAUC.
        monitor.progress("Pruning and validating")
        paths = pruning_paths(forests, data, self.growth, self.pruning, self.policy)  # This is PruneTree.
        return validate(paths, data, plan, self.validation)  # This is ValidTrees.

    def builders(self, draft: PrunedTree, data: Dataset) -> Sequence[Builder]:
        if not self.directions:
            return self._builders(draft, data, None)
        if self.pruning.method != "none":
            draft = with_separated_leaves(draft, data, self.growth, self.pruning)
        order = LeafOrder(draft.labelled.tree, self.directions)
        builders = self._builders(with_ordered_leaves(draft, order), data, order)
        return [partial(self._build_in_order, builder, draft.labelled) for builder in builders]

    def _build_in_order(self, builder: Builder, labelled: LabelledTree, multiplier: float) -> Classifier:
        """Build a tree, and order its scores again, because a policy splits leaves, merges them and rescales them."""
        classifier = builder(multiplier)
        assert isinstance(classifier, TreeClassifier)
        weights = classifier.tree.weights
        node_sizes = (weights / np.maximum(weights[0], TINY) * labelled.prior).sum(axis=1)
        return self._order_scores(classifier, labelled.positive, node_sizes)

    def convert(self, classifier: Classifier, data: Dataset) -> Classifier:
        """Order the scores once more, because calibration moves those of the flagged leaves apart from the others."""
        if not self.directions:
            return classifier
        assert isinstance(classifier, TreeClassifier)
        return self._order_scores(classifier, data.positive or 0, classifier.outcomes.population.sum(axis=1))

    def _order_scores(self, classifier: TreeClassifier, positive: int, node_sizes: Floats) -> TreeClassifier:
        """Return the tree with scores that obey the directions, and without the splits that this makes useless."""
        ordered = with_ordered_scores(classifier, self.directions, positive, node_sizes)
        return ordered if self.pruning.method == "none" else without_idle_splits(ordered)

    def _builders(self, draft: PrunedTree, data: Dataset, order: LeafOrder | None) -> Sequence[Builder]:
        """Return the builder of the whole tree and, if one competes with it, that of a single threshold."""
        policy = self.policy
        if policy is None:
            # A rule list must balance the classes as its tree did.
            data = replace(data, class_importance=draft.labelled.importance)
            return [lambda _: self._build(draft, data)]

        def build_full_model(multiplier: float) -> Classifier:
            classifier = self._build_within(draft, data, policy, multiplier, order)
            if isinstance(policy, CostPolicy) and policy.costs_vary:
                return _undo_cost_weighting(classifier, data, draft.rows, policy)
            return classifier

        allows_one_test = self.pruning.max_leaves != 1 and self.growth.max_depth != 0
        if not self.try_stump or not allows_one_test or policy.has_costs:
            return [build_full_model]
        find_curve = cache(lambda: best_threshold_curve(data, draft.rows, policy.limits, self.directions))

        def build_single_threshold(multiplier: float) -> Classifier:
            curve = find_curve()
            threshold = None if curve is None else curve.best_threshold(policy.limits, multiplier)
            if curve is None or threshold is None:
                return build_full_model(multiplier)
            return self._from_stump(build_stump(curve, threshold), curve.positive)

        return [build_full_model, build_single_threshold]

    def _build(self, draft: PrunedTree, data: Dataset) -> Classifier:
        """Return the classifier in which each leaf keeps its own label."""
        return draft.labelled.classifier(draft.is_split)

    def _build_within(
        self, draft: PrunedTree, data: Dataset, policy: Policy, multiplier: float, order: LeafOrder | None
    ) -> Classifier:
        """Return the classifier that flags what the policy allows."""
        max_leaves = self.pruning.max_leaves
        flagged, is_split = flag_leaves(draft.labelled, draft.is_split, policy, max_leaves, multiplier, order)
        if len(flagged) and self.pruning.method != "none":
            # A subtree that flags nothing becomes one leaf.
            tree = draft.labelled.tree
            is_split = is_split & (tree.subtree_sums(np.bincount(flagged, minlength=len(tree)).astype(float)) > 0)
        return classifier_that_flags(draft.labelled, is_split, flagged)

    def _from_stump(self, stump: TreeClassifier, positive: int) -> Classifier:
        """Return a tree of one test in this learner's form."""
        return stump


def _given(options: Options, *names: str) -> dict[str, Any]:
    """Return those of the named options that the user gave."""
    return {name: value for name, value in options.items() if name in names}


def _undo_cost_weighting(classifier: Classifier, data: Dataset, rows: Ints, policy: CostPolicy) -> Classifier:
    """Turn scores that were learnt on cost-weighted rows back into probabilities."""
    outcome = classifier.predict(data.values, rows).outcome
    rows = rows[outcome != BLEND]
    outcome = outcome[outcome != BLEND]
    labels = data.labels[rows]
    scores = classifier.outcomes.scores
    row_weights = data.row_weights()[rows]
    with_costs = crosstab(outcome, labels, scores.shape, row_weights)
    without_costs = crosstab(outcome, labels, scores.shape, row_weights / policy.relative_costs(data)[rows])
    scores = normalize(scores * (without_costs + 1) / (with_costs + 1))
    return replace(classifier, outcomes=replace(classifier.outcomes, scores=scores))


# docs/algorithms.md explains each algorithm, and docs/quality.md measures what each of the default's settings adds.
_AUC45 = TreeLearner(
    growth=GrowthSettings(
        discount_tiny_classes=True,
        impurity="auc",
        threshold_smoothing=2,
        noise_penalty=0.5,
        high_cardinality=20,
        min_leaf=2,
        min_leaf_share=0.003,
    ),
    pruning=PruningSettings(
        method="cost-complexity", labelling="root", shrinkages=(30, 90, 270), brier_weight=0.5, alpha=LOSS_TOLERANCE
    ),
    validation=ValidationSettings(
        method="folds",
        repeats=3,
        reuse_tree=True,
        metric="auc",
        use_probabilities=True,
        size_penalty=0.0005,
        noise_size_penalty=0.0115,
        size_averaging=0.05,
    ),
    calibrate=True,
    pool_rare_categories=True,
    relax_for_many_classes=True,
    try_stump=True,
)
_C45 = TreeLearner(
    growth=GrowthSettings(
        impurity="entropy",
        column_by="filtered-ratio",
        tolerance=1e-6,
        mdl_penalty=True,
        multiway=True,
        blend_missing=True,
        threshold_placement="value",
        min_leaf=2,
        min_side_share=0.1,
    ),
    pruning=PruningSettings(method="pessimistic", collapse=True),
    weight_scaling="none",
)
PRESETS = {
    "auc45": _AUC45,
    "auc45-paper": TreeLearner(
        growth=GrowthSettings(impurity="auc", threshold_by="ratio", column_by="ratio", multiway=True),
        pruning=PruningSettings(method="cost-complexity", labelling="parent"),
        validation=ValidationSettings(method="holdout", metric="auc"),
        needs_two_classes=True,
    ),
    "auc45-distilled": TreeLearner(
        growth=GrowthSettings(
            discount_tiny_classes=True, distil=True, impurity="gini", min_leaf=2, min_leaf_share=0.003
        ),
        pruning=PruningSettings(method="cost-complexity", labelling="root", brier_weight=2, alpha=0.00053),
        validation=ValidationSettings(metric="auc"),
        calibrate=True,
        pool_rare_categories=True,
    ),
    "c45": _C45,
    "c45-cost": replace(
        _C45, growth=replace(_C45.growth, balance_classes=True), validation=ValidationSettings(metric="auc")
    ),
    "id3": TreeLearner(growth=GrowthSettings(impurity="entropy", multiway=True), weight_scaling="overall"),
    "gini": TreeLearner(
        growth=GrowthSettings(impurity="gini", threshold_placement="midpoint"),
        pruning=PruningSettings(method="cost-complexity", alpha=LOSS_TOLERANCE),
        validation=ValidationSettings(method="folds"),
        weight_scaling="overall",
    ),
}

LEARNER = TreeLearner
