"""A classifier with its schema: all that a model file holds, and the rules that follow from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, normalize
from auc45cli.data.kinds.number import Number
from auc45cli.data.schema import Schema
from auc45cli.errors import count_noun
from auc45cli.model.classifier import Classifier, RuleList, TreeClassifier
from auc45cli.model.conditions import Condition, Conditions
from auc45cli.model.profile import Profile
from auc45cli.model.scorecard import Scorecard
from auc45cli.model.tree import BLEND
from auc45cli.model.wording import condition_record, condition_text, conjunction, value_text


@dataclass(frozen=True, repr=False)
class Rule:
    """A tree's leaf, or a line of a rule list or a scorecard. Its figures are of real rows; None is undefined."""

    model: "TrainedModel" = field(compare=False)
    id: int
    conditions: Conditions
    label: str
    rows: int
    correct: int
    lift: float | None
    score: float | None = None
    tpr: float | None = None  # Of flagging the rows of this rule and all above it.
    fpr: float | None = None
    points: int | None = None  # A scorecard's line has these in place of the last three.

    @property
    def precision(self) -> float | None:
        return self.correct / self.rows if self.rows else None

    def premise(self, *, plain: bool = False) -> str:
        return conjunction(self.model.words(one, plain=plain) for one in self.conditions) or self.model.no_conditions

    @property
    def text(self) -> str:
        if self.points:
            return f"IF {self.premise()} THEN +{count_noun(self.points, 'point')}"
        verdict = f"{value_text(self.model.schema.target.name)} = {value_text(self.label)}"
        return f"IF {self.premise()} THEN {verdict}" if self.conditions else f"{self.premise().upper()} {verdict}"

    def to_dict(self) -> dict[str, Any]:
        columns = self.model.schema.columns
        return {
            "id": self.id,
            "conditions": [condition_record(one, columns[one.column]) for one in self.conditions],
            "class": self.label,
            **{name: getattr(self, name) for name in (*self.model.rule_figures, "text")},
        }

    def __repr__(self) -> str:
        return f"<Rule {self.id}: {self.text}>"


@dataclass(frozen=True, repr=False, eq=False)
class TrainedModel:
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
        """A tree's leaves, a list's rules and its default, or a scorecard's lines."""
        return self.classifier.leaves

    @property
    def depth(self) -> int:
        """A tree's longest path, or a list's longest rule."""
        return self.classifier.depth

    @property
    def is_list(self) -> bool:
        return isinstance(self.classifier, RuleList)

    @property
    def card(self) -> Scorecard | None:
        return self.classifier if isinstance(self.classifier, Scorecard) else None

    @property
    def form(self) -> str:
        return "scorecard" if self.card else "rule list" if self.is_list else "tree"

    @property
    def threshold(self) -> int | None:
        """The least total that a scorecard flags."""
        return self.card.threshold if self.card else None

    @property
    def totals(self) -> list[dict[str, Any]]:
        """For each total of a scorecard: its `points`, `class`, `score`, `rows`, `positives` and their `rate`."""
        outcomes, positive = self.classifier.outcomes, self.schema.positive or 0
        return [
            {
                "points": total,
                "class": self.schema.classes[outcomes.label[total]],
                "score": float(outcomes.scores[total, positive]),
                "rows": sum(counts),
                "positives": counts[positive],
                "rate": counts[positive] / sum(counts) if any(counts) else None,
            }
            for total, counts in enumerate(outcomes.counts.tolist() if self.card else [])
        ]

    @property
    def blends(self) -> bool:
        """Whether some rows go down several branches, and so have no single rule."""
        return isinstance(self.classifier, TreeClassifier) and bool(
            (self.classifier.tree.splits.missing == BLEND).any()
        )

    @property
    def no_conditions(self) -> str:
        return "otherwise" if self.leaves > 1 else "always"

    def words(self, condition: Condition, *, plain: bool = False) -> str:
        if (condition, plain) not in self._words:
            column = self.schema.columns[condition.column]
            # A scorecard is added up by hand, so it lists every value, and hides nothing about gaps.
            is_literal = isinstance(column, Number) and (column.has_missing or not condition.missing)
            self._words[condition, plain] = condition_text(
                condition, column, plain=plain and (is_literal or not self.card)
            )
        return self._words[condition, plain]

    def headline_scores(self, label: Ints, scores: Floats) -> Floats:
        """The `score` column: the positive class's probability or, with more classes, the predicted one's."""
        score: Floats = scores[np.arange(len(label)), label if self.schema.positive is None else self.schema.positive]
        return score

    @cached_property
    def ranking(self) -> Ints:
        """The outcomes that are rules, in the order of their ids: a list's own, or a tree's best positive first.

        A scorecard's outcomes are totals, and so no rules.
        """
        outcomes = self.classifier.outcomes
        if not isinstance(self.classifier, TreeClassifier):
            return np.arange(0 if self.card else self.leaves)
        leaves = np.flatnonzero(self.classifier.tree.is_leaf)
        label, score = outcomes.label[leaves], self.headline_scores(outcomes.label, outcomes.scores)[leaves]
        group = label if self.schema.positive is None else label != self.schema.positive
        return leaves[np.lexsort((-score, self.classifier.tree.weights[leaves].sum(axis=1) == 0, group))]

    @property
    def labels_given(self) -> set[int]:
        """The classes that some rule, or some total that training met, names."""
        outcomes = self.classifier.outcomes
        return set(outcomes.label[outcomes.counts.any(axis=1) if self.card else self.ranking].tolist())

    @cached_property
    def rule_ids(self) -> Ints:
        """[outcomes + 1]. 0 for an inner node and, at the end where BLEND indexes, for a blended row."""
        ids = np.zeros(len(self.classifier.outcomes.label) + 1, np.intp)
        ids[self.ranking] = np.arange(1, len(self.ranking) + 1)
        return ids

    @cached_property
    def all_rules(self) -> list[Rule]:
        """By id, with a list's default last."""
        return list(self._lines(self.card) if self.card else self._ranked_rules())

    def _ranked_rules(self) -> Iterator[Rule]:
        outcomes, positive = self.classifier.outcomes, self.schema.positive
        conditions, scores = dict(self.classifier.rules()), self.headline_scores(outcomes.label, outcomes.scores)
        passed, sums = outcomes.counts[self.ranking].cumsum(axis=0).tolist(), self.class_counts.tolist()
        for place, outcome in enumerate(self.ranking.tolist()):
            sides = () if positive is None else (positive, 1 - positive)
            tpr, fpr = [passed[place][side] / sums[side] if sums[side] else None for side in sides] or (None, None)
            rule = self._rule(place, conditions[outcome], int(outcomes.label[outcome]), outcomes.counts[outcome])
            yield rule(score=float(scores[outcome]), tpr=tpr, fpr=fpr)

    def _lines(self, card: Scorecard) -> Iterator[Rule]:
        for place, line in enumerate(card.lines):
            yield self._rule(place, (line.condition,), card.positive, card.line_counts[place])(points=line.points)

    def _rule(self, place: int, conditions: Conditions, label: int, counts: Ints) -> "partial[Rule]":
        """What rules and lines have in common."""
        own, sums = counts.tolist(), self.class_counts.tolist()
        lift = own[label] / sum(own) * sum(sums) / sums[label] if sum(own) and sums[label] else None
        return partial(Rule, self, place + 1, conditions, self.schema.classes[label], sum(own), own[label], lift)

    @property
    def rule_figures(self) -> tuple[str, ...]:
        """The names of those that its rules have."""
        shared = ("rows", "correct", "precision", "lift")
        return ("points", *shared) if self.card else ("score", *shared, "tpr", "fpr")

    def rule_table(self) -> list[list[Any]]:
        """A row of titles, then one for each of `all_rules`."""
        rows = (
            [rule.id, rule.premise(), rule.label, *(getattr(rule, name) for name in self.rule_figures)]
            for rule in self.all_rules
        )
        return [["id", "conditions", "class", *self.rule_figures], *rows]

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
        class-balanced rows of the rules that test it; in a scorecard, the points by which it puts positives ahead.
        """
        work = np.zeros(len(self.schema.columns))
        if isinstance(self.classifier, RuleList):
            mass = (self.classifier.outcomes.counts / np.maximum(self.class_counts, 1)).sum(axis=1)
            for outcome, conditions in self.classifier.rules():
                work[[one.column for one in conditions]] += mass[outcome] / max(len(conditions), 1)
        elif isinstance(self.classifier, Scorecard):
            card = self.classifier
            for line, rates in zip(card.lines, card.line_counts / np.maximum(self.class_counts, 1), strict=True):
                work[line.condition.column] += line.points * abs(rates[1] - rates[0])
        else:
            tree = self.classifier.tree
            mass = tree.weights / np.maximum(tree.weights[0], TINY)
            purity = (mass * normalize(mass)).sum(axis=1)
            np.add.at(work, tree.splits.column[~tree.is_leaf], (tree.child_sums(purity) - purity)[~tree.is_leaf])
        used, work = sorted(self.classifier.columns(), key=lambda column: (-work[column], column)), normalize(work)
        return {self.schema.columns[column].name: float(work[column]) for column in used}

    def added_names(self, taken: Sequence[str], *, explain: bool = False) -> dict[str, str]:
        """The columns that `predict` adds: from each one's usual name to one that is distinct from those taken."""
        usual = ["prediction", "score", "rule", *(["points"] if self.card else []), *(["reason"] if explain else [])]
        usual += [f"score_{label}" for label in self.schema.classes if self.schema.positive is None]
        names, used = {}, {name.strip().lower() for name in taken}
        for name in usual:
            names[name] = name
            while names[name].lower() in used:
                names[name] = f"auc45_{name}" if names[name] == name else f"{names[name]}_"
            used.add(names[name].lower())
        return names
