"""This module presents a decision tree. A large tree is shortened by collapsing some subtrees into one box each."""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.errors import count_noun
from auc45cli.model.conditions import Condition, Conditions, branch_conditions, walk_paths
from auc45cli.model.forms.classifier import Predictions
from auc45cli.model.forms.one_rule_per_row import reported_scores
from auc45cli.model.forms.tree import TreeClassifier
from auc45cli.model.tree import BLEND, Tree, at_root
from auc45cli.model.wording import class_text, name_text
from auc45cli.render.views.one_rule_per_row import OneRulePerRowView
from auc45cli.render.views.view import DiagramBox, score_range_text

if TYPE_CHECKING:
    from auc45cli.render.page import Page

_MIN_BRANCHES_SHOWN = 6
_MAX_RULE_LINES = 12
_LINES_AROUND_TREE = 2  # A blank line and the heading come before the tree.
_LINES_AROUND_RULES = 5  # These are a blank line, the heading, two lines of titles, and the count of the other rules.


class TreeView(OneRulePerRowView[TreeClassifier]):
    """This view shows a tree as an indented outline, followed by its most useful rules."""

    rules_noun = "leaves"

    def size_text(self) -> str:
        return f"{count_noun(self.model.leaves, 'leaf', 'leaves')}, depth {self.model.depth}"

    def show(self, page: "Page", *, max_lines: int | None, full: bool) -> None:
        notes = page.empty_copy()
        self._show_wording_notes(notes)
        if max_lines is None:
            self._show_outline(page, full=full)
            self._show_best_rules(page, _MAX_RULE_LINES)
        else:
            self._show_within(page, last_line=len(page) + max_lines - len(notes))
        page.extend(notes)

    def show_model_only(self, page: "Page") -> None:
        self._show_outline(page, full=False, mention_flag=False)

    def _show_within(self, page: "Page", last_line: int) -> None:
        """Add as much of the tree as fits, and then as many of its rules."""
        has_two_classes = self.schema.positive is not None
        # With two classes, room is kept for the best rule. With more, rules are shown only if room is left over.
        reserved = page.empty_copy()
        if has_two_classes:
            self._show_best_rules(reserved, 0)
            reserved.line()
        self._fit_outline(page, last_line - len(page) - len(reserved) - _LINES_AROUND_TREE)
        lines_left = last_line - len(page) - _LINES_AROUND_RULES
        if has_two_classes or lines_left >= max(len(rule.conditions) for rule in self.rules):
            self._fit_rules(page, min(lines_left, _MAX_RULE_LINES), last_line)

    def _fit_outline(self, page: "Page", max_lines: int) -> None:
        """Draw fewer and fewer branches until the outline fits. A branch may wrap onto several lines."""
        for max_branches in range(max(max_lines, _MIN_BRANCHES_SHOWN), _MIN_BRANCHES_SHOWN - 1, -1):
            attempt = page.empty_copy()
            self._show_outline(attempt, full=False, max_branches=max_branches)
            if len(attempt) <= max_lines + 1:  # The heading takes one more line.
                break
        page.line()
        page.extend(attempt)

    def _fit_rules(self, page: "Page", max_lines: int, last_line: int) -> None:
        """Show fewer and fewer rules until they end before `last_line`."""
        for max_rule_lines in range(max(max_lines, 0), -1, -1):
            attempt = page.empty_copy()
            self._show_best_rules(attempt, max_rule_lines)
            if len(page) + len(attempt) < last_line:
                break
        if len(attempt):
            page.line()
            page.extend(attempt)

    def _show_outline(
        self, page: "Page", *, full: bool, max_branches: int | None = None, mention_flag: bool = True
    ) -> None:
        """Add the tree as an outline, with one line for each box."""
        boxes = self.boxes(full=full, max_branches=max_branches)
        is_shortened = any(len(box.rule_ids) > 1 for box in boxes)
        hint = "; --full shows every leaf" if is_shortened and mention_flag else ""
        page.heading("Tree", f"{self.model.algorithm}: {self.size_text()}{hint}")

        fork, corner, bar = ("├─ ", "└─ ", "│  ") if page.unicode else ("|- ", "`- ", "|  ")
        indents: list[str] = []  # For each depth, this is a bar if more siblings will follow, and otherwise blank.
        for box in boxes[1:] or boxes:  # The root is shown only if it is the whole tree.
            indents[box.depth - 1 :] = ["   " if box.is_last_child else bar]
            connector = corner if box.is_last_child else fork
            prefix = "".join(indents[:-1]) + connector if box.depth else ""
            pieces: list[str | tuple[str, str]] = [(prefix, "dim"), box.conditions[0]]
            if box.label is not None:
                pieces += [": ", (box.label_text, "bold red" if box.label == self.schema.positive else "bold")]
            elif box.rule_ids:
                pieces.append((" ...", "dim"))
            if box.rule_ids:
                pieces.append((f" ({box.summary}) {box.rules_text}", "dim"))
            page.line(*pieces, indent="".join(indents))

    def _show_best_rules(self, page: "Page", max_lines: int) -> None:
        """Add the best rules for the positive class or, if there is none, the rules that get most rows right."""
        positive = self.schema.positive_label
        if positive is None:
            rules = sorted(self.rules, key=lambda rule: -rule.correct)
            caption = "the largest, counted on the training rows"
        else:
            rules = [rule for rule in self.rules if rule.label == positive]
            caption = f"for {class_text(positive)}, on the training rows; TPR and FPR are cumulative"
        if rules:
            page.heading("Rules", caption)
            self._show_first_rules(page, rules, max_lines)

    def missing_value_note(self) -> str | None:
        if self.classifier.blends:
            return "A row that lacks a tested value matches no rule: C4.5 blends the leaves below that test."
        cases = self._omitted_value_cases()
        return f"In new rows, {cases} follow the branch that had more training rows." if cases else None

    def boxes(self, *, full: bool, max_branches: int | None = None) -> list[DiagramBox]:
        """Unless `full` is set, collapse each subtree that predicts one class, and then the smallest subtrees."""
        tree = self.classifier.tree
        if full:
            return list(self._boxes(~tree.is_leaf))
        is_expanded = _predicts_several_classes(tree, self.classifier.outcomes.label)
        if max_branches is not None:
            is_expanded = _expand_largest_first(tree, is_expanded, max_branches)
        return list(self._boxes(is_expanded))

    def _boxes(self, is_expanded: Bools) -> Iterator[DiagramBox]:
        """Yield a box for the root, and for each child of an expanded node."""
        tree = self.classifier.tree
        outcomes = self.classifier.outcomes
        scores = reported_scores(outcomes.label, outcomes.scores, self.schema.positive)
        leaves_by_box = _leaves_by_collapsed_node(tree, is_expanded)
        condition_into: dict[int, Condition] = {}
        last_children = {0}
        for node, depth, path in walk_paths(tree, is_expanded=is_expanded):
            leaves = leaves_by_box.get(node, [])
            labels = set(outcomes.label[leaves].tolist())
            label = labels.pop() if len(labels) == 1 else None
            summary = self._counts_text(outcomes.counts[node], int(outcomes.label[node]) if label is None else label)
            if label is not None and len(leaves) > 1:
                summary += f"; score {score_range_text(scores[leaves])}"
            yield DiagramBox(
                number=node,
                parent=int(tree.parent[node]),
                depth=depth,
                is_last_child=node in last_children,
                conditions=[self._branch_text(condition_into.pop(node), path) if depth else "all rows"],
                summary=summary,
                rule_ids=tuple(sorted(self.model.rule_ids[leaves].tolist())),
                label=label,
                label_text="" if label is None else class_text(self.schema.classes[label]),
            )
            if is_expanded[node]:
                condition_into.update(zip(tree.children(node), branch_conditions(tree.splits, node), strict=True))
                last_children.add(tree.children(node)[-1])

    def _branch_text(self, condition: Condition, path: Conditions) -> str:
        """Word a branch's condition, without the categories or missing values that an earlier test has excluded."""
        merged = next(earlier for earlier in path if earlier.column == condition.column)
        shown = merged if condition.values else replace(condition, missing=merged.missing)
        return self.model.formatter.text(shown, plain=True)

    def reasons(self, values: Floats, predictions: Predictions) -> tuple[list[str], Ints]:
        """Explain a blended row by the column that caused it to be blended."""
        texts, index = super().reasons(values, predictions)
        blended = np.flatnonzero(predictions.outcome == BLEND)
        if len(blended):
            columns, position = np.unique(_blending_column(self.classifier.tree, values, blended), return_inverse=True)
            index[blended] = len(texts) + position
            names = [name_text(self.schema.columns[column].name) for column in columns.tolist()]
            texts += [f"{name} is missing or new, so C4.5 blends several leaves" for name in names]
        return texts, index


def _predicts_several_classes(tree: Tree, label: Ints) -> Bools:
    """Return whether the leaves below each node predict more than one class."""
    lowest_label = np.where(tree.is_leaf, label, label.max())
    highest_label = np.where(tree.is_leaf, label, 0)
    for level in reversed(tree.levels[1:]):
        np.minimum.at(lowest_label, tree.parent[level], lowest_label[level])
        np.maximum.at(highest_label, tree.parent[level], highest_label[level])
    is_mixed: Bools = lowest_label < highest_label
    return is_mixed


def _expand_largest_first(tree: Tree, may_expand: Bools, max_branches: int) -> Bools:
    """Expand the root, and then the nodes with the most class-balanced rows, for as long as their branches fit."""
    is_expanded = np.zeros(len(may_expand), bool)
    share = (tree.weights / np.maximum(tree.weights[0], 1)).sum(axis=1)
    branches_left = max_branches
    queue = [(0.0, 0)]
    while queue:
        _, node = heapq.heappop(queue)
        children = tree.children(node)
        if may_expand[node] and (len(children) <= branches_left or node == 0):
            is_expanded[node] = True
            branches_left -= len(children)
            for child in children:
                heapq.heappush(queue, (-share[child], child))
    return is_expanded


def _leaves_by_collapsed_node(tree: Tree, is_expanded: Bools) -> dict[int, list[int]]:
    """Return the leaves that each shown but unexpanded node stands for."""
    shown_ancestor: Ints = np.arange(len(tree))
    for level in tree.levels[1:]:
        above = shown_ancestor[tree.parent[level]]
        shown_ancestor[level] = np.where(is_expanded[above], shown_ancestor[level], above)
    leaves: dict[int, list[int]] = {}
    for leaf in np.flatnonzero(tree.is_leaf).tolist():
        leaves.setdefault(int(shown_ancestor[leaf]), []).append(leaf)
    return leaves


def _blending_column(tree: Tree, values: Floats, rows: Ints) -> Ints:
    """Return the column of the first test at which each of the given rows is blended."""
    column = np.zeros(values.shape[1], np.intp)
    routed = at_root(rows)
    while len(routed):
        branch = tree.splits.branch_of(routed, values)
        column[routed.row] = tree.splits.column[routed.node]
        routed = routed.with_nodes(tree.first_child[routed.node] + branch).where(branch != BLEND)
    return column[rows]


VIEW = TreeView
