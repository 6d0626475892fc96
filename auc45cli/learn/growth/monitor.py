"""Looking on as the trees grow: progress, and the tables of `--show-splits`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from auc45cli.arrays import Floats, Ints, crosstab
from auc45cli.learn.growth.branches import make_tests
from auc45cli.learn.growth.grow import Level
from auc45cli.learn.growth.thresholds import lower_to_values
from auc45cli.learn.search.criteria import BASELINE, auc_gain_ratio
from auc45cli.learn.search.split import ColumnTests, auc_split
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.conditions import Condition, Conditions, add_condition, branch_conditions
from auc45cli.model.tree import LEAF, Splits


@dataclass(frozen=True)
class Offer:
    """One column's best test at one node."""

    column: int
    branches: list[Condition]
    weights: Floats  # [branches, classes]
    figures: dict[str, float]  # By title. NaN for the merit of a column that is not eligible.
    chosen: bool


@dataclass(frozen=True)
class NodeSearch:
    depth: int
    path: Conditions
    weights: Floats  # [classes]
    offers: list[Offer]  # Columns with no valid test make none.
    taken: list[Condition]  # The node's branches. Smoothing may have moved the winner's threshold.
    settings: GrowthSettings


@dataclass
class GrowthMonitor:
    progress: Callable[[str], None] = field(default=lambda _: None)
    show_levels: int = 0
    searches: list[NodeSearch] = field(default_factory=list)
    grown_leaves: int = 1  # Of the model's tree, before any pruning.
    _paths: dict[int, Conditions] = field(default_factory=lambda: {0: ()})  # By place in the coming level.
    _rows: Ints | None = None

    def __call__(self, level: Level, is_first: bool, columns: Ints | None = None) -> None:
        """`is_first` says that root 0 is the model's tree; `columns`, that it is grown on just these."""
        self.progress(f"Growing: depth {level.depth + 1}, {len(level.frontier.flow):,} rows still to place")
        if is_first:
            self.grown_leaves += int(np.maximum(level.splits.branches[level.root == 0] - 1, 0).sum())
            if level.depth < self.show_levels:
                self._record(level, np.arange(len(level.ranks.codes)) if columns is None else columns)

    def _record(self, level: Level, columns: Ints) -> None:
        flow, mine = level.frontier.flow, np.flatnonzero(level.root == 0).tolist()
        self._rows = flow.row[flow.node == 0] if self._rows is None else self._rows
        offers: dict[int, list[Offer]] = {node: [] for node in mine}
        found = level.offered
        if level.settings.mdl_penalty:  # Textbooks show the gain before it, even of a column that it rules out.
            unpenalised = replace(level.settings, mdl_penalty=False)
            found = auc_split(level.ranks, level.frontier, np.full(len(level.root), len(self._rows)), unpenalised)
        for column, real in enumerate(columns.tolist()):
            valid = ~np.isnan(found.gain[column]) & (level.root == 0)
            tests = self._placed(make_tests(found, np.where(valid, column, LEAF), level.ranks, level.settings), level)
            below = tests.descend(flow.where(valid[flow.node]), level.ranks.data.values)
            shape = len(tests.parent_of_child), level.ranks.data.n_classes
            weights = crosstab(below.node, level.ranks.data.labels[below.row], shape, below.weight)
            for node in np.flatnonzero(valid).tolist():
                own = weights[tests.parent_of_child == node]
                figures, chosen = self._figures(level, found, column, node), bool(level.offered.chosen[node] == column)
                branches = [replace(one, column=real) for one in branch_conditions(tests, node)]
                offers[node].append(Offer(real, branches, own, figures, chosen))

        paths, self._paths = self._paths, {}
        winners = self._placed(level.splits, level)
        for node in mine:
            path = paths[int(level.place[node])]
            taken = (
                [replace(one, column=int(columns[one.column])) for one in branch_conditions(winners, node)]
                if winners.branches[node]
                else []
            )
            self.searches.append(
                NodeSearch(
                    level.depth, path, level.frontier.criterion.whole[:, node], offers[node], taken, level.settings
                )
            )
            for branch, condition in enumerate(taken):
                self._paths[int(level.splits.child_start[node]) + branch] = add_condition(path, condition)

    def _placed(self, tests: Splits, level: Level) -> Splits:
        assert self._rows is not None
        return (
            lower_to_values(tests, level.ranks.data.values, self._rows)
            if level.settings.threshold_placement == "value"
            else tests
        )

    def _figures(self, level: Level, found: ColumnTests, column: int, node: int) -> dict[str, float]:
        criterion, settings = level.frontier.criterion, level.settings
        gain, info, merit = (table[column, node] for table in (found.gain, found.split_info, level.offered.merit))
        penalty, ratio = level.offered.penalty(column, node), {}
        if settings.mdl_penalty and not level.ranks.data.n_categories.all():
            ratio = {"Penalty": penalty}
        if settings.column_by != "gain" or settings.impurity == "auc":
            ratio |= {"Split info": float(info), "Ratio": float(auc_gain_ratio(gain - penalty, info))}
        if settings.impurity == "gini":
            figures = {
                "Gini": criterion.impurity(criterion.whole[:, [node]], np.array([node]))[0] - gain,
                "Gini gain": gain,
            }
        elif settings.impurity == "entropy":
            figures = {"Information gain": gain, **ratio}
        else:
            figures = {"mAUC": BASELINE + gain, "AUC gain": gain, **ratio}
        if settings.column_by == "filtered-ratio" or settings.noise_penalty:
            figures["Score"] = merit if np.isfinite(merit) else np.nan
        return {title: float(value) for title, value in figures.items()}
