"""A classifier with its schema: all that a model file holds, and the rules that follow from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, shares
from auc45cli.data.schema import Schema
from auc45cli.model.classifier import Classifier, RuleList, TreeClassifier
from auc45cli.model.conditions import Condition, Conditions
from auc45cli.model.profile import Profile
from auc45cli.model.tree import BLEND
from auc45cli.model.wording import condition_record, condition_text, conjunction, value_text


@dataclass(frozen=True, repr=False)
class Rule:
    """One leaf of a tree, or one line of a rule list. Its figures are of real rows; None is undefined."""

    id: int
    conditions: Conditions
    label: str
    score: float
    rows: int
    correct: int
    lift: float | None
    tpr: float | None  # Of flagging the rows of this rule and all above it.
    fpr: float | None
    outcome: int
    model: "Trained" = field(compare=False)

    @property
    def precision(self) -> float | None:
        return self.correct / self.rows if self.rows else None

    def premise(self, *, plain: bool = False) -> str:
        return conjunction(self.model.words(one, plain=plain) for one in self.conditions) or self.model.no_conditions

    @property
    def text(self) -> str:
        verdict = f"{value_text(self.model.schema.target.name)} = {value_text(self.label)}"
        return f"IF {self.premise()} THEN {verdict}" if self.conditions else f"{self.premise().upper()} {verdict}"

    def to_dict(self) -> dict[str, Any]:
        columns = self.model.schema.columns
        return {
            "id": self.id,
            "conditions": [condition_record(one, columns[one.column]) for one in self.conditions],
            "class": self.label,
            **{
                name: getattr(self, name)
                for name in ("score", "rows", "correct", "precision", "lift", "tpr", "fpr", "text")
            },
        }

    def __repr__(self) -> str:
        return f"<Rule {self.id}: {self.text}>"


@dataclass(frozen=True, repr=False, eq=False)
class Trained:
    algorithm: str
    settings: dict[str, Any]  # Those that the user gave.
    policy: dict[str, Any]  # What it was made to flag within; empty if just the best for its algorithm's aim.
    schema: Schema
    classifier: Classifier
    class_counts: Ints  # [classes]. Of the rows that the outcomes' counts are from.
    profiles: tuple[Profile, ...] = ()  # Of the used columns. A model of format 1 has none.
    _words: dict[tuple[Condition, bool], str] = field(default_factory=dict, init=False)

    @property
    def leaves(self) -> int:
        """A tree's leaves, or a list's rules and its default."""
        return self.classifier.leaves

    @property
    def depth(self) -> int:
        """A tree's longest path, or a list's longest rule."""
        return self.classifier.depth

    @property
    def is_list(self) -> bool:
        return isinstance(self.classifier, RuleList)

    @property
    def blends(self) -> bool:
        """Whether some rows go down several branches, and so have no single rule."""
        return isinstance(self.classifier, TreeClassifier) and bool((self.classifier.tree.tests.missing == BLEND).any())

    @property
    def no_conditions(self) -> str:
        return "otherwise" if self.leaves > 1 else "always"

    def words(self, condition: Condition, *, plain: bool = False) -> str:
        if (condition, plain) not in self._words:
            self._words[condition, plain] = condition_text(
                condition, self.schema.columns[condition.column], plain=plain
            )
        return self._words[condition, plain]

    def headline_scores(self, label: Ints, scores: Floats) -> Floats:
        """The `score` column: the positive class's probability or, with more classes, the predicted one's."""
        score: Floats = scores[np.arange(len(label)), label if self.schema.positive is None else self.schema.positive]
        return score

    @cached_property
    def ranking(self) -> Ints:
        """The outcomes that are rules, in the order of their ids: a list's own, or a tree's best positive first."""
        outcomes = self.classifier.outcomes
        if isinstance(self.classifier, RuleList):
            return np.arange(self.leaves)
        leaves = np.flatnonzero(self.classifier.tree.is_leaf)
        label, score = outcomes.label[leaves], self.headline_scores(outcomes.label, outcomes.scores)[leaves]
        group = label if self.schema.positive is None else label != self.schema.positive
        return leaves[np.lexsort((-score, self.classifier.tree.weights[leaves].sum(axis=1) == 0, group))]

    @cached_property
    def rule_ids(self) -> Ints:
        """[outcomes + 1]. 0 for an inner node and, at the end where BLEND indexes, for a blended row."""
        ids = np.zeros(len(self.classifier.outcomes.label) + 1, np.intp)
        ids[self.ranking] = np.arange(1, len(self.ranking) + 1)
        return ids

    @cached_property
    def all_rules(self) -> list[Rule]:
        """By id, with a list's default last."""
        return list(self.counted_rules(self.classifier.outcomes.counts, self.class_counts))

    def counted_rules(self, counts: Ints, totals: Ints) -> Iterator[Rule]:
        """The rules with the figures of some rows: their [outcomes, classes] counts, and their class totals."""
        outcomes, positive = self.classifier.outcomes, self.schema.positive
        conditions, scores = dict(self.classifier.rules()), self.headline_scores(outcomes.label, outcomes.scores)
        passed, sums = counts[self.ranking].cumsum(axis=0).tolist(), totals.tolist()
        for place, outcome in enumerate(self.ranking.tolist()):
            label, own = int(outcomes.label[outcome]), counts[outcome].tolist()
            lift = own[label] / sum(own) * sum(sums) / sums[label] if sum(own) and sums[label] else None
            sides = () if positive is None else (positive, 1 - positive)
            tpr, fpr = [passed[place][side] / sums[side] if sums[side] else None for side in sides] or (None, None)
            yield Rule(
                place + 1, conditions[outcome], self.schema.classes[label], float(scores[outcome]), sum(own),
                own[label], lift, tpr, fpr, outcome, self,
            )  # fmt: skip

    @property
    def rules(self) -> list[Rule]:
        """Without a list's default."""
        return self.all_rules[:-1] if self.is_list else self.all_rules

    @property
    def default(self) -> Rule | None:
        return self.all_rules[-1] if self.is_list else None

    def importance(self) -> dict[str, float]:
        """Each used column's share of the work, largest first.

        In a tree that is the class-balanced Gini impurity that its tests remove; in a list, the
        class-balanced rows of the rules that test it.
        """
        work = np.zeros(len(self.schema.columns))
        if isinstance(self.classifier, RuleList):
            mass = (self.classifier.outcomes.counts / np.maximum(self.class_counts, 1)).sum(axis=1)
            for outcome, conditions in self.classifier.rules():
                work[[one.column for one in conditions]] += mass[outcome] / max(len(conditions), 1)
        else:
            tree = self.classifier.tree
            mass = tree.weights / np.maximum(tree.weights[0], TINY)
            purity = (mass * shares(mass)).sum(axis=1)
            np.add.at(work, tree.tests.column[~tree.is_leaf], (tree.child_sums(purity) - purity)[~tree.is_leaf])
        used, work = sorted(self.classifier.columns(), key=lambda column: (-work[column], column)), shares(work)
        return {self.schema.columns[column].name: float(work[column]) for column in used}

    def added_names(self, taken: Sequence[str], *, explain: bool = False) -> list[str]:
        """The names of the columns that `predict` adds, kept distinct from those that are there."""
        names = ["prediction", "score", "rule", "reason"] if explain else ["prediction", "score", "rule"]
        names += [f"score_{label}" for label in self.schema.classes if self.schema.positive is None]
        used = {name.strip().lower() for name in taken}
        for at, name in enumerate(names):
            while names[at].lower() in used:
                names[at] = f"auc45_{name}" if names[at] == name else f"{names[at]}_"
            used.add(names[at].lower())
        return names
