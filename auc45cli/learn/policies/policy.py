"""The steps that a policy can change, as they are with no budget and no costs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from auc45cli.arrays import Bools, Floats
from auc45cli.data.dataset import Dataset
from auc45cli.learn.leaves import LabelledTree, PrunedTree
from auc45cli.learn.pruning.weakest_link import best_subtree
from auc45cli.model.forms.classifier import Classifier

if TYPE_CHECKING:
    from auc45cli.learn.decide import HeldOut
    from auc45cli.learn.scorecards.points import DraftScorecard
    from auc45cli.learn.settings import Settings


class Stance(NamedTuple):
    """What held-out rows decide."""

    leeway: float = 1.0  # How far to go, as a multiple of what the training rows suggest.
    is_stump: bool = False  # Whether a single threshold takes the place of the tree.


Answering = Callable[[Stance], "HeldOut"]  # The held-out answers that a stance would lead to.


@dataclass(frozen=True)
class Policy:
    """Each leaf keeps its label, which is the best for the algorithm's aim: AUC or accuracy."""

    needs_held_out_rows: ClassVar[bool] = False

    @property
    def terms(self) -> dict[str, float | str]:
        """The options that asked for it, which the model keeps. A policy with any needs two classes."""
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, int | float | str)}

    def weigh(self, data: Dataset) -> tuple[Policy, Dataset]:
        """The policy for these rows, and the rows as it would have them learnt from."""
        return self, data

    def adapt(self, settings: Settings) -> Settings:
        if settings.rule_list and settings.rule_measure == "c45":  # C4.5 takes its rules from the unpruned tree.
            return settings.unpruned()
        return settings

    def class_costs(self, labelled: LabelledTree) -> Floats | None:
        """What a mistake on each class costs in pruning, if not the same."""
        return None

    def best_subtree(self, labelled: LabelledTree, brier_weight: float, max_leaves: int) -> Bools:
        return best_subtree(labelled.tree, labelled.loss(brier_weight), max_leaves)

    def merit(self, usual: Floats, labelled: LabelledTree, is_split: Bools, held: Floats, settings: Settings) -> Floats:
        """What each of [candidates, nodes] is worth. `held` is each node's shares of the held-out classes."""
        return usual

    def stance(self, answers: Answering, positive: int, settings: Settings) -> Stance:
        return Stance()

    def classifier(self, pruned: PrunedTree, data: Dataset, settings: Settings, stance: Stance) -> Classifier:
        if settings.rule_list:
            from auc45cli.learn.rules.build import build_rule_list

            return build_rule_list(pruned, data, settings)
        return pruned.labelled.classifier(pruned.is_split)

    def least_total(self, card: DraftScorecard, data: Dataset, leeway: float) -> int:
        """A scorecard's threshold."""
        return card.best_total
