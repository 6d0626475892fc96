"""This module defines the interface through which `fit.auc45` learns a model of any form: tree, rule list or scorecard.

Learning has two stages. First the learner fits a *draft*, which is a model whose structure is fixed but whose decision
threshold is not, such as a pruned tree. Then a *builder* turns the draft into a classifier.

A *policy* holds the user's limits, such as `--max-fpr`, or costs. It decides which rows are *flagged*, which means
predicted positive. It does so through the *budget multiplier* that it passes to the builder: with 0.8, the builder aims
at 0.8 times each limit on the training rows, or counts a false positive as 1 / 0.8 times its cost.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Generic, Self, TypeAlias

from auc45cli.arrays import Floats, Ints
from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.plan import TrainingPlan
from auc45cli.learn.policy import Policy
from auc45cli.learn.selection import Draft, Selection
from auc45cli.learn.settings import ValidationSettings
from auc45cli.learn.weights import WeightScaling
from auc45cli.model.forms.classifier import Classifier
from auc45cli.options import Options

Builder: TypeAlias = Callable[[float], Classifier]  # It takes the budget multiplier.

# Distillation learns from synthetic rows that a random forest has labelled. It helps only while the minority class has
# fewer rows than this, and is skipped otherwise.
RARE_ROWS_TO_SKIP_DISTILLATION = 2500
# Under a policy, the penalties on a model's size are divided by this. The parts of a tree that flag nothing are
# removed anyway, and a scorecard with finer points has more totals between which to put its threshold.
SIZE_PENALTY_DIVISOR_UNDER_POLICY = 10


@dataclass(frozen=True, kw_only=True)
class Learner(ABC, Generic[Draft]):
    """A learner holds the settings of one algorithm, and performs the steps that depend on the form of its model."""

    validation: ValidationSettings = field(default_factory=ValidationSettings)
    policy: Policy | None = None
    needs_two_classes: bool = False
    weight_scaling: WeightScaling = "per-class"
    calibrate: bool = False  # Whether the scores are recalibrated on held-out rows.
    pool_rare_categories: bool = False  # Whether the categories that have few rows are learnt as one.
    algorithm: str = ""  # The name of the algorithm, for messages.
    seed: int = 0

    has_splits: ClassVar[bool] = False  # Whether the learner grows trees, whose search `--show-splits` can show.

    @classmethod
    @abstractmethod
    def from_options(cls, algorithm: str, options: Options, constraints: tuple[int, ...]) -> Self:
        """Return an algorithm's learner with a user's options applied. `configure` adds the name, policy and seed.

        `constraints` holds the monotonic constraint of each column, or is empty.
        """

    @property
    def directions(self) -> tuple[int, ...]:
        """Return the monotonic constraint of each column, or nothing if the user gave none."""
        return ()

    def adapted_to(self, n_classes: int, n_rare_rows: int) -> Self:
        """Return the learner with its settings adjusted to its policy and to the training data."""
        return self

    @abstractmethod
    def fit_and_choose_size(self, data: Dataset, plan: TrainingPlan, monitor: GrowthMonitor) -> Selection[Draft]:
        """Fit a draft to the final sample and to each inner fold, and choose the size of each."""

    @abstractmethod
    def builders(self, draft: Draft, data: Dataset) -> Sequence[Builder]:
        """Return the ways to turn a draft into a classifier. The first is the usual one.

        Any others are alternatives, such as a model of one threshold.

        The policy chooses among them. Without a policy, the first is called with a multiplier of 1.
        """

    def refine_scores(self, scores: Floats, outcome: Ints, data: Dataset) -> Floats:
        """Adjust the calibrated probabilities in a way that suits this form. By default they stay as they are.

        `scores` has a row for each outcome of the model, which is a leaf, a rule or a total of points. `outcome` is the
        outcome that each row of `data` reaches.
        """
        return scores

    def convert(self, classifier: Classifier, data: Dataset) -> Classifier:
        """Return the calibrated model in the terms that the user asked for. If it is a new one, it is counted again."""
        return classifier
