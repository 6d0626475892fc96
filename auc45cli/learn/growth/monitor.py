"""This module follows the growth of the trees, to report progress and to record the tables of `--show-splits`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from auc45cli.arrays import Floats, Ints, crosstab
from auc45cli.learn.growth.branches import build_splits
from auc45cli.learn.growth.grow import Level
from auc45cli.learn.growth.thresholds import lower_to_training_values
from auc45cli.learn.search.criteria import BASELINE_AUC, auc_gain_ratio
from auc45cli.learn.search.split import ColumnSplits, auc_split
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.conditions import Condition, Conditions, Recoding, add_condition, branch_conditions
from auc45cli.model.tree import LEAF, Splits


@dataclass(frozen=True)
class CandidateSplit:
    """This class describes one column's best split at one node."""

    column: int
    branches: list[Condition]
    weights: Floats  # Shape [branches, classes].
    figures: dict[str, float]  # The figures by their headings. The score is NaN if the column is not eligible.
    chosen: bool  # Whether this column won the node.


@dataclass(frozen=True)
class NodeSearch:
    """A node search records the splits that were compared at one node of the final tree."""

    depth: int
    path: Conditions  # The conditions that lead from the root to the node.
    weights: Floats  # Shape [classes].
    candidates: list[CandidateSplit]  # The best split of each column that has a valid one.
    # The branches that the node was given, which are none for a leaf. They can differ from those of the winning split,
    # because smoothing may have moved its threshold.
    branches: list[Condition]
    settings: GrowthSettings

    def recoded(self, recoding: Recoding) -> "NodeSearch":
        """Return the search with new codes for the categories in its conditions."""

        def recode(conditions: Sequence[Condition]) -> list[Condition]:
            return [condition.recoded(recoding) for condition in conditions]

        candidates = [replace(candidate, branches=recode(candidate.branches)) for candidate in self.candidates]
        return replace(self, path=tuple(recode(self.path)), candidates=candidates, branches=recode(self.branches))


@dataclass
class GrowthMonitor:
    """A growth monitor is called after each level. It reports progress, and records the final tree's first levels."""

    progress: Callable[[str], None] = field(default=lambda _: None)
    show_levels: int = 0  # The searches of this many levels are recorded.
    searches: list[NodeSearch] = field(default_factory=list)
    grown_leaves: int = 1  # The number of leaves of the final tree, before any pruning.
    # This holds the path to each of the final tree's nodes in the next level, by the node's index in that level.
    _paths: dict[int, Conditions] = field(default_factory=lambda: {0: ()})
    _training_rows: Ints | None = None  # The rows at the root of the final tree.

    def __call__(self, level: Level, has_final_tree: bool, columns: Ints | None = None) -> None:
        """Take note of a level that has been searched.

        `has_final_tree` says that the level's root 0 is that of the final model. If the tree is grown on only some of
        the columns, `columns` gives their indexes in the table.
        """
        self.progress(f"Growing: depth {level.depth + 1}, {len(level.frontier.routed):,} rows still to place")
        if not has_final_tree:
            return
        n_branches = level.splits.branches[level.root == 0]
        self.grown_leaves += int(np.maximum(n_branches - 1, 0).sum())
        if level.depth < self.show_levels:
            self._record(level, np.arange(len(level.ranks.codes)) if columns is None else columns)

    def _record(self, level: Level, columns: Ints) -> None:
        """Add a NodeSearch for each of the final tree's nodes in a level."""
        if self._training_rows is None:
            routed = level.frontier.routed
            self._training_rows = routed.row[routed.node == 0]
        candidates = self._candidates_by_node(level, columns)
        winners = self._with_final_thresholds(level.splits, level)
        child_paths = {}
        for node, node_candidates in candidates.items():
            path = self._paths[int(level.index_in_level[node])]
            branches = _conditions(winners, node, columns) if winners.branches[node] else []
            weights = level.frontier.criterion.node_weights[:, node]
            self.searches.append(NodeSearch(level.depth, path, weights, node_candidates, branches, level.settings))
            for branch, condition in enumerate(branches):
                child_paths[int(level.splits.child_start[node]) + branch] = add_condition(path, condition)
        self._paths = child_paths

    def _candidates_by_node(self, level: Level, columns: Ints) -> dict[int, list[CandidateSplit]]:
        """Return every column's best split at each of the final tree's nodes in a level."""
        assert self._training_rows is not None
        data = level.ranks.data
        routed = level.frontier.routed
        column_splits = level.column_splits
        if level.settings.mdl_penalty:
            # Textbooks show the gain before the penalty, even for a column that the penalty rules out.
            n_root_rows = np.full(len(level.root), len(self._training_rows))
            unpenalised = replace(level.settings, mdl_penalty=False)
            column_splits = auc_split(level.ranks, level.frontier, n_root_rows, unpenalised)

        in_final_tree = level.root == 0
        candidates: dict[int, list[CandidateSplit]] = {node: [] for node in np.flatnonzero(in_final_tree).tolist()}
        for column, table_column in enumerate(columns.tolist()):
            has_split = ~np.isnan(column_splits.gain[column]) & in_final_tree
            splits = build_splits(column_splits, np.where(has_split, column, LEAF), level.ranks, level.settings)
            splits = self._with_final_thresholds(splits, level)
            at_children = splits.descend(routed.where(has_split[routed.node]), data.values)
            shape = (len(splits.parent_of_child), data.n_classes)
            child_weights = crosstab(at_children.node, data.labels[at_children.row], shape, at_children.weight)
            for node in np.flatnonzero(has_split).tolist():
                candidate = CandidateSplit(
                    column=table_column,
                    branches=_conditions(splits, node, columns),
                    weights=child_weights[splits.parent_of_child == node],
                    figures=_figures(level, column_splits, column, node),
                    chosen=bool(level.column_splits.best_column[node] == column),
                )
                candidates[node].append(candidate)
        return candidates

    def _with_final_thresholds(self, splits: Splits, level: Level) -> Splits:
        """Return the splits with the thresholds that the model will show, which C4.5 moves after growing."""
        assert self._training_rows is not None
        if level.settings.threshold_placement != "value":
            return splits
        return lower_to_training_values(splits, level.ranks.data.values, self._training_rows)


def _conditions(splits: Splits, node: int, columns: Ints) -> list[Condition]:
    """Return the condition of each of a node's branches, with the index that its column has in the table."""
    return [replace(condition, column=int(columns[condition.column])) for condition in branch_conditions(splits, node)]


def _figures(level: Level, unpenalised: ColumnSplits, column: int, node: int) -> dict[str, float]:
    """Return the figures by which the algorithm compares a column's best split, in the order of the table."""
    settings = level.settings
    gain = unpenalised.gain[column, node]
    figures: dict[str, float]
    if settings.impurity == "gini":
        criterion = level.frontier.criterion
        node_impurity = criterion.impurity(criterion.node_weights[:, [node]], np.array([node]))[0]
        figures = {"Gini": node_impurity - gain, "Gini gain": gain}
    else:
        is_auc = settings.impurity == "auc"
        figures = {"mAUC": BASELINE_AUC + gain, "AUC gain": gain} if is_auc else {"Information gain": gain}
        penalty = level.column_splits.mdl_penalty(column, node)
        has_numeric_columns = not level.ranks.data.n_categories.all()
        if settings.mdl_penalty and has_numeric_columns:
            figures["Penalty"] = penalty
        if settings.column_by != "gain" or is_auc:
            split_info = unpenalised.split_info[column, node]
            figures["Split info"] = split_info
            figures["Ratio"] = float(auc_gain_ratio(gain - penalty, split_info))
    if settings.column_by == "filtered-ratio" or settings.noise_penalty:
        score = level.column_splits.score[column, node]
        figures["Score"] = score if np.isfinite(score) else np.nan
    return {heading: float(value) for heading, value in figures.items()}
