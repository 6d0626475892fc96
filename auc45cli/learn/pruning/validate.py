"""This module implements ValidTrees: it scores pruned candidates on rows that their tree did not see, and picks one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.errors import count_noun
from auc45cli.learn.plan import TrainingPlan, TrainingRows
from auc45cli.learn.pruning.flagging import TYPICAL_MULTIPLIER, flag_leaves
from auc45cli.learn.pruning.labels import PrunedTree
from auc45cli.learn.pruning.path import PruningPath
from auc45cli.learn.pruning.weakest_link import LOSS_TOLERANCE
from auc45cli.learn.selection import Candidate, Selection, SizeSelection
from auc45cli.learn.settings import ValidationSettings

Paths = Mapping[TrainingRows, list[PruningPath]]  # Each sample has one path for each shrinkage.

_PRUNING_WITHOUT_VALIDATION = {
    "none": "without validation",
    "pessimistic": "by C4.5's error estimates",
    "cost-complexity": "at a fixed cost-complexity alpha",
}


@dataclass(frozen=True)
class _Results:
    """This class holds how the candidates of one path did on some rows. Each array has the shape [candidates]."""

    leaves: Ints
    metric: Floats  # The AUC or the accuracy.
    score: Floats  # The validation score, by which the candidates are chosen.


def valid_trees(scores: Floats) -> int:
    """Return the index of the candidate with the best validation score. A tie goes to the first, which is smallest."""
    return int((scores >= scores.max() - LOSS_TOLERANCE).argmax())


def average_good_size(scores: Floats, leaves: Ints, temperature: float) -> int:
    """Return the index of the candidate whose size is nearest to a weighted average of the sizes that score well.

    Where several sizes score about the same, noise decides which is best. So the logarithms of the sizes are averaged,
    with softmax weights of their scores.
    """
    if not temperature or leaves.min() == leaves.max():
        return valid_trees(scores)
    log_size = np.log(leaves)
    spacing = np.maximum(
        np.gradient(log_size), LOSS_TOLERANCE
    )  # Closely spaced candidates must not outvote the others.
    weights = np.exp((scores - scores.max()) / temperature) * spacing
    return int(np.abs(log_size - np.average(log_size, weights=weights)).argmin())


def validate(paths: Paths, data: Dataset, plan: TrainingPlan, settings: ValidationSettings) -> Selection[PrunedTree]:
    """Choose the size of the final tree, and of each inner fold's tree."""
    if settings.method == "folds" and plan.inner_folds:
        return _choose_by_folds(paths, data, plan, settings)
    choices = {sample: _choose_within_sample(paths[sample][0], sample, data, settings) for sample in paths}
    final, sizing = choices[plan.final]
    return Selection(final, [choices[fold.sample][0] for fold in plan.inner_folds], sizing)


def _choose_within_sample(
    path: PruningPath, sample: TrainingRows, data: Dataset, settings: ValidationSettings
) -> tuple[PrunedTree, SizeSelection]:
    """Choose an alpha on the sample's own validation rows or, if it has none, use the fixed alpha."""
    if len(sample.validation):
        alphas = path.alphas_for_holdout()
        node_weights = path.labelled.tree.node_weights(data, sample.validation)
        row_shares = _row_shares([path], data, [sample.validation])[0]
        results = _score_candidates(path, alphas, node_weights, node_weights[0], settings, row_shares)
        best = valid_trees(results.score)
        alpha = alphas[best]
        sizing = _describe(path, alphas, [results], best, data, settings)
        sizing = replace(
            sizing, n_training_rows=len(sample.train), method=f"{len(sample.validation):,} validation rows"
        )
    else:
        alpha = path.settings.alpha if path.settings.method == "cost-complexity" else -np.inf
        pruning = _PRUNING_WITHOUT_VALIDATION[path.settings.method]
        sizing = SizeSelection(n_training_rows=len(sample.train), pruning=pruning)
    return PrunedTree(path.labelled, path.is_split(alpha), sample.train), sizing


def _choose_by_folds(
    paths: Paths, data: Dataset, plan: TrainingPlan, settings: ValidationSettings
) -> Selection[PrunedTree]:
    """Choose a shrinkage and an alpha by cross-validation.

    The final tree takes the choice of all the inner folds. Each inner fold's tree takes the choice of the folds that
    validate it, so that its own held-out rows still give an unbiased estimate.
    """
    final_paths = paths[plan.final]
    alphas = [path.alphas_for_folds() for path in final_paths]  # This list and the next are indexed by shrinkage.
    final_sizes = [
        np.array([path.labelled.tree.count_leaves(path.is_split(alpha)) for alpha in path_alphas])
        for path, path_alphas in zip(final_paths, alphas, strict=True)
    ]
    node_weights = [paths[fold.sample][0].labelled.tree.node_weights(data, fold.test) for fold in plan.inner_folds]
    class_totals: Floats = np.mean([weights[0] for weights in node_weights], axis=0)
    fold_paths = [paths[fold.sample][0] for fold in plan.inner_folds]
    row_shares = _row_shares(fold_paths, data, [fold.test for fold in plan.inner_folds])
    results = [  # This is indexed by inner fold, and then by shrinkage.
        [
            _score_candidates(path, path_alphas, weights, class_totals, settings, shares)
            for path, path_alphas in zip(paths[fold.sample], alphas, strict=True)
        ]
        for fold, weights, shares in zip(plan.inner_folds, node_weights, row_shares, strict=True)
    ]

    def choose(folds: Sequence[int]) -> tuple[int, int]:
        """Return the index of the shrinkage, and that of the alpha, that the given folds prefer."""
        scores = [np.mean([results[fold][index].score for fold in folds], axis=0) for index in range(len(alphas))]
        shrinkage = valid_trees(np.array([path_scores.max() for path_scores in scores]))
        return shrinkage, average_good_size(scores[shrinkage], final_sizes[shrinkage], settings.size_averaging)

    @cache
    def prune(sample: TrainingRows, shrinkage: int, alpha_index: int) -> PrunedTree:
        path = paths[sample][shrinkage]
        return PrunedTree(path.labelled, path.is_split(alphas[shrinkage][alpha_index]), sample.train)

    of_inner_folds = [
        prune(fold.sample, *choose(fold.validating_folds or [index])) for index, fold in enumerate(plan.inner_folds)
    ]
    shrinkage, alpha_index = choose(range(len(plan.inner_folds)))
    fold_results = [by_shrinkage[shrinkage] for by_shrinkage in results]
    sizing = _describe(final_paths[shrinkage], alphas[shrinkage], fold_results, alpha_index, data, settings)
    sizing = replace(sizing, n_training_rows=len(plan.to_grow[0].train), method=plan.method)
    return Selection(prune(plan.final, shrinkage, alpha_index), of_inner_folds, sizing)


def _row_shares(paths: list[PruningPath], data: Dataset, held_rows: list[Ints]) -> Sequence[Floats | None]:
    """Return, for each fold, each node's share of the held-out population of each class in an average fold.

    The result is None for every fold unless costs have changed the weights, and limits need the rows as they were.
    """
    if paths[0].labelled.counted_population is None:
        return [None] * len(paths)
    weights = [
        path.labelled.tree.node_weights(data.population, rows) for path, rows in zip(paths, held_rows, strict=True)
    ]
    class_totals = np.maximum(np.mean([fold_weights[0] for fold_weights in weights], axis=0), TINY)
    return [fold_weights / class_totals for fold_weights in weights]


def _score_candidates(
    path: PruningPath,
    alphas: Floats,
    node_weights: Floats,
    class_totals: Floats,
    settings: ValidationSettings,
    row_shares: Floats | None = None,
) -> _Results:
    """Score the candidate at each alpha on some rows.

    `node_weights` is the weight of those rows at each node, in the shape [nodes, classes]. `class_totals` is the weight
    of each class in an average fold. Dividing by it, and not by this fold's own totals, makes the mean over the folds
    equal to the score of their pooled predictions. `row_shares` comes from `_row_shares`.
    """
    labelled = path.labelled
    is_split = np.array([path.is_split(alpha) for alpha in alphas])  # This has the shape [candidates, nodes].
    is_leaf = labelled.tree.leaf_mask(is_split)
    leaves = is_leaf.sum(axis=1)

    importance = np.ones(len(class_totals)) if labelled.importance is None else labelled.importance
    balanced_totals = class_totals * importance[class_totals > 0].sum() / importance
    totals = balanced_totals if settings.metric == "auc" else class_totals.sum()
    shares = node_weights / np.maximum(totals, TINY)
    metric = np.einsum("cn,n->c", is_leaf, shares[np.arange(len(shares)), labelled.label])
    score = metric
    if settings.use_probabilities:
        # With few positives, the AUC of the labels moves in large steps. The ROC AUC and the Brier score are smoother.
        probabilities = labelled.probabilities
        squares = 1 + (probabilities**2).sum(axis=1)
        node_brier = (shares.sum(axis=1) * squares - 2 * (shares * probabilities).sum(axis=1)) / 2
        brier = np.einsum("cn,n->c", is_leaf, node_brier)
        score = metric / 4 + (_roc_auc(is_leaf, probabilities, node_weights, labelled.importance) - brier) / 2
    if path.policy:
        class_shares = node_weights / np.maximum(class_totals, TINY)
        max_leaves = path.settings.max_leaves
        flagged = [flag_leaves(labelled, splits, path.policy, max_leaves, TYPICAL_MULTIPLIER)[0] for splits in is_split]
        flagged_shares = np.array([class_shares[nodes].sum(axis=0) for nodes in flagged])
        flagged_rows = None if row_shares is None else np.array([row_shares[nodes].sum(axis=0) for nodes in flagged])
        policy_score = path.policy.score(flagged_shares, labelled.prior, labelled.positive, flagged_rows)
        score = score + policy_score if settings.use_probabilities else policy_score
    return _Results(leaves, metric, score - settings.size_penalty * leaves)


def _roc_auc(is_leaf: Bools, probabilities: Floats, node_weights: Floats, importance: Floats | None = None) -> Floats:
    """Return each candidate's ROC AUC. With more than two classes, it is the mean of the one-against-rest AUCs.

    That mean is weighted by the `importance` of the classes, if there is one.
    """
    present = np.flatnonzero(node_weights[0])
    classes = present[1:] if len(present) <= 2 else present
    if not len(classes):
        return np.zeros(len(is_leaf))
    n_nodes = len(node_weights)
    # These two arrays have the shape [classes, nodes]. They hold each node's share of a class, and of all the others.
    in_class = node_weights.T[classes]
    in_rest = node_weights.sum(axis=1) - in_class
    in_class = in_class / in_class[:, :1]
    in_rest = in_rest / in_rest[:, :1]

    # For each class, list the leaves of all the candidates: candidate by candidate, and by rising probability.
    candidate = np.nonzero(is_leaf)[0]
    order = probabilities.T[classes].argsort(axis=1, kind="stable")
    ranks = np.array([np.flatnonzero(is_leaf.take(class_order, axis=1)) for class_order in order]) - candidate * n_nodes
    flat_ranks = ranks + np.arange(len(classes))[:, None] * n_nodes
    in_class = np.take_along_axis(in_class, order, axis=1).take(flat_ranks)
    in_rest = np.take_along_axis(in_rest, order, axis=1).take(flat_ranks)

    # The leaves of each earlier candidate add exactly 1 to the running sum, so the candidate's index is subtracted.
    rest_ranked_lower = in_rest.cumsum(axis=1) - in_rest / 2 - candidate
    class_weights = None if importance is None else importance[classes]
    return sum_by(candidate, np.average(in_class * rest_ranked_lower, axis=0, weights=class_weights), len(is_leaf))


def _describe(
    path: PruningPath, alphas: Floats, results: list[_Results], best: int, data: Dataset, settings: ValidationSettings
) -> SizeSelection:
    """Describe a path's candidates for the report, given their results on each set of held-out rows."""
    training_weights = path.labelled.tree.weights
    in_training = _score_candidates(path, alphas, training_weights, training_weights[0], settings)
    held_out_metric = np.mean([result.metric for result in results], axis=0)
    held_out_score = np.mean([result.score for result in results], axis=0)
    # Under a limit on leaves, several alphas give the same tree. The chosen one comes last, so that it is kept.
    by_size = {}
    for index in [*range(len(alphas)), best]:
        leaves = int(in_training.leaves[index])
        by_size[leaves] = Candidate(
            leaves,
            float(in_training.metric[index]),
            float(held_out_metric[index]),
            float(held_out_score[index]),
            chosen=index == best,
        )

    metric = "accuracy"
    if settings.metric == "auc":
        metric = "AUC" if data.positive is not None else "mean recall"
        if data.class_importance is not None:
            metric = "weighted mean recall"
    score_meaning = f"the validation {metric}"
    if settings.use_probabilities:
        score_meaning += (
            " and the quality of the probabilities, less a penalty for each leaf. "
            "The chosen size is an average of those that score nearly best"
        )
    return SizeSelection(
        n_training_rows=len(data),
        pruning=count_noun(len(by_size), "nested candidate"),
        metric=metric,
        score_meaning=score_meaning,
        candidates=list(by_size.values()),
    )
