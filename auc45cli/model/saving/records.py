"""What a model file holds. pydantic checks each type and range; the validators check that the parts fit together."""

from collections.abc import Sized
from typing import Annotated, Final, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from auc45cli.arrays import Ints
from auc45cli.data.schema import Schema, count_categories
from auc45cli.errors import require
from auc45cli.model.classifier import Classifier, Cutoff, RuleList, TreeClassifier
from auc45cli.model.conditions import Condition
from auc45cli.model.outcomes import Outcomes
from auc45cli.model.profile import Profile
from auc45cli.model.scorecard import MOST_WRITTEN_POINTS, Line, Scorecard
from auc45cli.model.trained import TrainedModel
from auc45cli.model.tree import BLEND, LEAF, Splits, Tree

FORMAT: Final = "auc45-model"
VERSION: Final = 2

_Index = Annotated[int, Field(ge=0, lt=2**31)]
_IndexOrNone = Annotated[int, Field(ge=-1, lt=2**31)]  # LEAF and BLEND are -1.
_Rows = Annotated[int, Field(ge=0, lt=2**40)]
_Weight = Annotated[float, Field(ge=0, le=1e150)]


class _Record(BaseModel):
    model_config = ConfigDict(
        strict=True, extra="forbid", allow_inf_nan=False, defer_build=True, serialize_by_alias=True
    )


class _OutcomesRecord(_Record):
    label: Annotated[list[_Index], Field(min_length=1)]
    scores: list[list[Annotated[float, Field(ge=0, le=1)]]]
    counts: list[list[_Rows]]

    def outcomes(self, n_classes: int) -> Outcomes:
        require(len(self.label) == len(self.scores) == len(self.counts), "the outcomes differ in number")
        require({*map(len, self.scores), *map(len, self.counts)} == {n_classes}, "an outcome lacks a class")
        require(max(self.label) < n_classes, "a label is no class")
        outcomes = Outcomes(np.array(self.label), np.array(self.scores, float), np.array(self.counts))
        require(np.abs(outcomes.scores.sum(axis=1) - 1).max() < 1e-6, "an outcome's scores do not add up to 1")
        return outcomes


class _TreeRecord(_Record):
    column: list[_IndexOrNone]
    branches: list[_Index]
    threshold: list[float | None]
    missing: list[_IndexOrNone]
    other: list[_IndexOrNone]
    n_listed: list[_Index]
    listed: list[_Index]
    listed_branch: list[_Index]
    weights: list[list[_Weight]]
    class_weights: list[Annotated[_Weight, Field(ge=1e-150)]]
    cutoff: Annotated[float, Field(gt=0, lt=1)] | None = None

    @classmethod
    def of(cls, classifier: TreeClassifier) -> Self:
        tests = classifier.tree.splits
        return cls(
            **{name: getattr(tests, name).tolist() for name in Splits.__annotations__ if name != "threshold"},
            threshold=[value if np.isfinite(value) else None for value in tests.threshold.tolist()],
            weights=classifier.tree.weights.tolist(),
            class_weights=classifier.class_weights.tolist(),
            cutoff=classifier.cutoff.score if classifier.cutoff else None,
        )

    def classifier(self, outcomes: Outcomes, schema: Schema) -> TreeClassifier:
        by_node: tuple[Sized, ...] = (
            self.column,
            self.branches,
            self.threshold,
            self.missing,
            self.other,
            self.n_listed,
            self.weights,
        )
        require(set(map(len, by_node)) == {len(outcomes.label)}, "the tree's arrays differ in length")
        require(
            len(self.listed) == len(self.listed_branch) == sum(self.n_listed), "the listed categories are miscounted"
        )
        require({len(self.class_weights), *map(len, self.weights)} == {len(schema.classes)}, "a node lacks a class")
        require(max(self.column) < len(schema.columns), "a test is of no column")
        whole = {name: np.array(getattr(self, name), np.intp) for name in Splits.__annotations__ if name != "threshold"}
        tests = Splits(**whole, threshold=np.array(self.threshold, float))
        n_values = np.where(tests.column == LEAF, 0, schema.n_categories[tests.column])
        tests.threshold[(tests.column != LEAF) & (n_values == 0) & np.isnan(tests.threshold)] = np.inf
        tree = Tree(tests, np.array(self.weights, float))
        _check_tree(tree, n_values)
        require(self.cutoff is None or schema.positive is not None, "a cutoff has no positive class")
        cutoff = None if self.cutoff is None else Cutoff(schema.positive or 0, self.cutoff)
        return TreeClassifier(tree, outcomes, np.array(self.class_weights, float), cutoff)


def _check_tree(tree: Tree, n_values: Ints) -> None:
    """The invariants that routing relies on. `n_values` is the number of categories of each node's column."""
    tests, inner = tree.splits, tree.splits.column != LEAF
    ordered = inner & (n_values == 0)
    right_branches = np.where(ordered, tests.branches == 2, np.where(inner, tests.branches >= 2, tests.branches == 0))
    require(right_branches.all(), "a node has the wrong number of branches")
    # Children follow from the counts of branches. If each comes after its parent, there is no cycle.
    require(tree.n_roots == 1 and (tree.first_child > np.arange(len(tree)))[inner].all(), "the branches make no tree")
    require(np.isnan(tests.threshold[~ordered]).all(), "a threshold is on no ordered column")
    require((tests.missing[tests.threshold == np.inf] == 1).all(), "a test of being missing has its branches reversed")
    require((np.maximum(tests.missing, tests.other) < np.maximum(tests.branches, 1)).all(), "a default is no branch")
    require((tests.missing[~inner] == 0).all(), "a leaf has a default")
    require((tests.missing[tests.other == BLEND] == BLEND).all(), "a test blends new values but not missing ones")
    require(np.array_equal(tests.n_listed > 0, n_values > 0), "categories are listed at the wrong nodes")
    owner = np.repeat(np.arange(len(tree)), tests.n_listed)
    rising = (np.diff(tests.listed)[np.diff(owner) == 0] > 0).all()
    require(rising and (tests.listed < n_values[owner]).all(), "a listed category is unknown or out of order")
    require((tests.listed_branch < tests.branches[owner]).all(), "a listed category has no branch")


class _ConditionRecord(_Record):
    column: _Index
    missing: bool
    low: float | None
    high: float | None
    values: list[_Index] | None
    negated: bool

    @classmethod
    def of(cls, condition: Condition) -> Self:
        return cls.model_validate(
            vars(condition) | {"values": None if condition.values is None else sorted(condition.values)}
        )

    def condition(self, schema: Schema) -> Condition:
        require(self.column < len(schema.columns), "a condition is on no column")
        n_values = count_categories(schema.columns[self.column])
        if self.values is None:
            require(not n_values and not self.negated, "a condition on categories lists none")
            return Condition(self.column, self.missing, self.low, self.high)
        require(self.low is None and self.high is None, "a condition has both categories and bounds")
        require(max(self.values, default=-1) < n_values, "a condition lists an unknown category")
        return Condition(self.column, self.missing, values=frozenset(self.values), negated=self.negated)


class _LineRecord(_Record):
    condition: _ConditionRecord
    points: Annotated[int, Field(ge=1, le=MOST_WRITTEN_POINTS)]
    counts: Annotated[list[_Rows], Field(min_length=2, max_length=2)]


class _ScorecardRecord(_Record):
    lines: list[_LineRecord]
    threshold: _Index

    @classmethod
    def of(cls, card: Scorecard) -> Self:
        lines = [
            _LineRecord(condition=_ConditionRecord.of(line.condition), points=line.points, counts=counts)
            for line, counts in zip(card.lines, card.line_counts.tolist(), strict=True)
        ]
        return cls(lines=lines, threshold=card.threshold)

    def classifier(self, outcomes: Outcomes, schema: Schema) -> Scorecard:
        require(schema.positive is not None, "a scorecard has no positive class")
        require(len(outcomes.label) == sum(line.points for line in self.lines) + 1, "the totals are miscounted")
        is_flagged = np.arange(len(outcomes.label)) >= self.threshold
        require(np.array_equal(outcomes.label == schema.positive, is_flagged), "the labels do not follow the threshold")
        lines = tuple(Line(line.condition.condition(schema), line.points) for line in self.lines)
        counts = np.array([line.counts for line in self.lines], np.intp).reshape(-1, 2)
        return Scorecard(lines, self.threshold, schema.positive or 0, outcomes, counts)


class ModelRecord(_Record):
    format: Literal["auc45-model"]
    version: Literal[2]
    algorithm: str
    settings: dict[str, bool | int | float | str]
    policy: dict[str, float | str]
    table: Schema = Field(alias="schema")  # pydantic has its own use for the name.
    class_counts: list[_Rows]
    outcomes: _OutcomesRecord
    profiles: tuple[Profile, ...] = ()
    tree: _TreeRecord | None = None
    rules: list[list[_ConditionRecord]] | None = None
    scorecard: _ScorecardRecord | None = None

    @classmethod
    def of(cls, model: TrainedModel) -> Self:
        classifier, tree, rules = model.classifier, None, None
        if isinstance(classifier, RuleList):
            rules = [[_ConditionRecord.of(one) for one in rule] for rule in classifier.conditions]
        elif isinstance(classifier, TreeClassifier):
            tree = _TreeRecord.of(classifier)
        return cls(
            format=FORMAT,
            version=VERSION,
            algorithm=model.algorithm,
            settings=model.settings,
            policy=model.policy,
            schema=model.schema,
            class_counts=model.class_counts.tolist(),
            outcomes=_OutcomesRecord(**{name: array.tolist() for name, array in vars(classifier.outcomes).items()}),
            profiles=model.profiles,
            tree=tree,
            rules=rules,
            scorecard=_ScorecardRecord.of(model.card) if model.card else None,
        )

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        self.model()
        return self

    def model(self) -> TrainedModel:
        require(len(self.class_counts) == len(self.table.classes), "the class counts lack a class")
        classifier, counts = self._classifier(), np.array(self.class_counts)
        for profile in self.profiles:
            require(profile.column in classifier.columns(), "a profile is of no used column")
            n_values = count_categories(self.table.columns[profile.column])
            require((profile.categories is None) == (n_values == 0), "a profile is of the wrong kind")
            require(all(0 <= one < n_values for one in profile.categories or ()), "a profile has an unknown category")
        return TrainedModel(self.algorithm, self.settings, self.policy, self.table, classifier, counts, self.profiles)

    def _classifier(self) -> Classifier:
        outcomes = self.outcomes.outcomes(len(self.table.classes))
        if form := self.tree or self.scorecard:
            return form.classifier(outcomes, self.table)
        rules = tuple(tuple(one.condition(self.table) for one in rule) for rule in self.rules or ())
        require(len(rules) == len(outcomes.label) and not rules[-1], "the rules are miscounted, or have no default")
        return RuleList(rules, outcomes)
