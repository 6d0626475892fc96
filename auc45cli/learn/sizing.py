"""Grow a plan's trees and choose the size of each, by whichever pruner the algorithm has."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from auc45cli.arrays import Flags, Floats, Ints, shares
from auc45cli.data.dataset import Dataset
from auc45cli.learn.folds import hold_out, scarcity
from auc45cli.learn.leaves import Labelled, label_nodes
from auc45cli.learn.prune import NO_GAIN
from auc45cli.learn.ranks import Ranks
from auc45cli.learn.samples import class_weights, grow_samples
from auc45cli.learn.trials import Plan
from auc45cli.learn.validate import Candidates, Scores, reach, score_candidates, valid_trees
from auc45cli.learn.watch import Watcher
from auc45cli.model.tree import Tree
from auc45cli.settings import Settings

_LEAST_TO_DIVIDE = 3  # Minority rows. With fewer, a grow part and a validation part cannot both have some.


@dataclass(frozen=True, eq=False)
class Pruned:
    labelled: Labelled
    split: Flags  # The nodes that keep their tests.
    rows: Ints  # What it was grown on.


@dataclass(frozen=True)
class Candidate:
    leaves: int
    grow: float  # AUC, or accuracy where that is the aim, on the rows that it was grown on.
    valid: float  # The same on held-out rows.
    merit: float
    chosen: bool


@dataclass(frozen=True)
class Sizing:
    """How the model's size was chosen."""

    grow_rows: int
    method: str = ""  # Of validation; empty if there was none.
    candidates: list[Candidate] = field(default_factory=list)


def grow_and_size(ranks: Ranks, plan: Plan, settings: Settings, watch: Watcher) -> tuple[Pruned, list[Pruned], Sizing]:
    """The model's tree, each trial's, and the record of the choice."""
    data, samples = ranks.data, plan.samples
    valid: list[Ints] = []
    if settings.pruner == "holdout":
        flags = [_validation_part(data, rows, settings) for rows in samples]
        valid = [rows[held] for rows, held in zip(samples, flags, strict=True)]
        samples = [rows[~held] for rows, held in zip(samples, flags, strict=True)]
    if settings.distil:
        from auc45cli.learn.distil import grow_students

        trees = grow_students(ranks, samples, settings, watch)
    else:
        trees = grow_samples(ranks, samples, settings, watch)
    if settings.pruner == "folds" and plan.trials:
        return _by_folds(trees, data, plan, settings)

    sized = []
    for at, (tree, rows) in enumerate(zip(trees, samples, strict=True)):
        candidates = _candidates(tree, data, rows, settings)[0]
        price = {"folds": NO_GAIN, "price": settings.leaf_cost}.get(settings.pruner, -np.inf)
        sizing = Sizing(len(rows))
        if valid and len(valid[at]):
            prices, held = candidates.prices(), reach(tree, data, valid[at])
            scores = score_candidates(candidates, prices, held, held[0])
            chosen = valid_trees([scores.merit])
            price = prices[chosen]
            method = f"{len(valid[at]):,} validation rows"
            sizing = replace(sizing, method=method, candidates=_record(candidates, prices, [scores], chosen))
        sized.append((Pruned(candidates.labelled, candidates.split(price), rows), sizing))
    return sized[0][0], [sized[trial.sample][0] for trial in plan.trials], sized[0][1]


def _validation_part(data: Dataset, rows: Ints, settings: Settings) -> Flags:
    labelled = replace(data, values=data.values[:0]).take(rows)
    held = hold_out(labelled, settings.valid_fraction, settings.seed)
    divisible = scarcity(labelled) >= _LEAST_TO_DIVIDE and len(set(labelled.labels[~held].tolist())) > 1
    return held & divisible


def _candidates(tree: Tree, data: Dataset, rows: Ints, settings: Settings) -> list[Candidates]:
    """One set for each shrinkage."""
    prior = shares(class_weights(data, rows))
    return [Candidates(label_nodes(tree, prior, data.positive, one, settings), settings) for one in settings.shrinkages]


def _by_folds(trees: list[Tree], data: Dataset, plan: Plan, settings: Settings) -> tuple[Pruned, list[Pruned], Sizing]:
    """Each trial takes the size that the others choose, so that its held-out rows do not flatter it."""
    sets = [_candidates(tree, data, rows, settings) for tree, rows in zip(trees, plan.samples, strict=True)]
    held = [reach(trees[trial.sample], data, trial.held) for trial in plan.trials]
    rows = list(plan.samples)
    if plan.trials[0].sample == 0:  # One tree serves both: the model's leaves get all rows.
        rows.append(np.arange(len(data)))
        sets.append(_candidates(replace(trees[0], weights=trees[0].weights + sum(held)), data, rows[-1], settings))
    model = 0 if len(sets) == len(trees) else len(trees)

    prices = [candidates.prices() for candidates in sets[model]]
    options = [(level, price) for level, some in enumerate(prices) for price in some.tolist()]
    expected: Floats = np.mean([weights[0] for weights in held], axis=0)
    scores = [  # [trials][shrinkages]
        [score_candidates(*pair, weights, expected) for pair in zip(sets[trial.sample], prices, strict=True)]
        for trial, weights in zip(plan.trials, held, strict=True)
    ]
    merits = [np.concatenate([one.merit for one in trial]) for trial in scores]

    @cache
    def pruned(sample: int, option: int) -> Pruned:
        level, price = options[option]
        return Pruned(sets[sample][level].labelled, sets[sample][level].split(price), rows[sample])

    tried = [pruned(trial.sample, valid_trees(merits[:at] + merits[at + 1 :])) for at, trial in enumerate(plan.trials)]
    chosen = valid_trees(merits)
    level = options[chosen][0]
    place = chosen - sum(map(len, prices[:level]))
    record = _record(sets[model][level], prices[level], [trial[level] for trial in scores], place)
    return pruned(model, chosen), tried, Sizing(len(rows[0]), plan.method, record)


def _record(candidates: Candidates, prices: Floats, scores: list[Scores], chosen: int) -> list[Candidate]:
    weights = candidates.labelled.tree.weights
    own = score_candidates(candidates, prices, weights, weights[0])
    valid, merit = np.mean([one.right for one in scores], axis=0), np.mean([one.merit for one in scores], axis=0)
    record = {}
    for at in [*range(len(prices)), chosen]:  # A budget of leaves makes the larger candidates one and the same.
        leaves = int(own.leaves[at])
        record[leaves] = Candidate(leaves, float(own.right[at]), float(valid[at]), float(merit[at]), at == chosen)
    return list(record.values())
