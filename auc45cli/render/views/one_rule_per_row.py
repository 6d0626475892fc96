"""This module holds what the views of trees and rule lists share: one rule decides the prediction for each row."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.model.forms.classifier import Predictions
from auc45cli.model.rules import ClassRule
from auc45cli.model.wording import class_text, has_rare_categories
from auc45cli.render.figures import TextTable, format_rate
from auc45cli.render.views.view import ClassifierType, CodeWriter, Section, View, rule_figures_text

if TYPE_CHECKING:
    from auc45cli.render.page import Page

_MAX_RULES_IN_DRIFT_REPORT = 10


class OneRulePerRowView(View[ClassifierType]):
    """This view presents a model as a table of rules, each of which names a class."""

    has_pruning_curve = True

    @property
    def rules(self) -> list[ClassRule]:
        """Return all the model's rules."""
        return cast(list[ClassRule], self.model.all_rules)

    def show_drift(self, page: "Page", figures: Mapping[str, Any]) -> None:
        self._show_rule_shares(page, "Rules", figures["rules"], _MAX_RULES_IN_DRIFT_REPORT)

    def rule_blocks(self, *, one_line_per_rule: bool) -> list[TextTable | str]:
        return [self._rules_table(self.rules, one_line_per_rule=one_line_per_rule)]

    def rules_as_text(self) -> list[str]:
        lines = []
        for rule in self.rules:
            figures = rule_figures_text(rule)
            if rule.tpr is not None:
                figures += f", cumulative TPR {format_rate(rule.tpr)}, FPR {format_rate(rule.fpr)}"
            lines.append(f"{rule.id}. {rule.text}  [{figures}]")
        return lines

    def figure_notes(self) -> list[str]:
        if self.schema.positive is None:
            return []
        return ["TPR and FPR are cumulative: they result from flagging a rule and all the rules above it."]

    def report_sections(self, *, full: bool) -> list[Section]:
        caption = f"{self.size_text()}. Counts are of the training rows."
        notes = " ".join([*self.figure_notes(), *self.wording_notes()])
        return [
            Section(self.classifier.noun.capitalize(), caption, has_diagram=True),
            Section("Rules", "Counted on the training rows.", [self._rules_table(self.rules)], footnote=notes),
        ]

    def reasons(self, values: Floats, predictions: Predictions) -> tuple[list[str], Ints]:
        """Explain each row by its rule, in exact wording if the rule tests a value unlike any in training."""
        rule_id = self.model.rule_ids[predictions.outcome]
        # Only the rules that this batch reaches are put into words, because a tree may have very many.
        reached_ids = np.flatnonzero(np.bincount(rule_id)[1:]) + 1
        rules = [self.rules[number - 1] for number in reached_ids.tolist()]
        texts = [rule.premise(plain=True) for rule in rules]
        index = reached_ids.searchsorted(rule_id)

        needs_exact_wording = np.zeros(len(index), bool)
        for column, is_unfamiliar in self._unfamiliar_values(values).items():
            if rules and is_unfamiliar.any():
                tests_column = [any(condition.column == column for condition in rule.conditions) for rule in rules]
                needs_exact_wording |= is_unfamiliar & np.array(tests_column)[index]
        if needs_exact_wording.any():
            index[needs_exact_wording] += len(texts)
            texts += [rule.premise() for rule in rules]
        return texts, index

    def write_code(self, writer: CodeWriter) -> str:
        return writer.first_matching_rule(self.rules)

    def _rules_table(self, rules: Sequence[ClassRule], *, one_line_per_rule: bool = False) -> TextTable:
        """Return a table of rules and their figures. By default, each condition has a line of its own."""
        has_rates = self.schema.positive is not None
        titles = ["#", "If" if one_line_per_rule else "If all of", "Then", "Rows", "Prec.", "Lift"]
        rows = []
        for rule in rules:
            premise = rule.premise(plain=True)
            if rule.conditions and not one_line_per_rule:
                premise = "\n".join(self._condition_lines(rule))
            row = [
                str(rule.id),
                premise,
                class_text(rule.label),
                f"{rule.rows:,}",
                format_rate(rule.precision, 2),
                format_rate(rule.lift, 1),
            ]
            if has_rates:
                row += [format_rate(rule.tpr, 2), format_rate(rule.fpr, 2)]
            rows.append(row)
        return TextTable([*titles, "TPR", "FPR"] if has_rates else titles, rows, (1, 2))

    def _condition_lines(self, rule: ClassRule) -> list[str]:
        """Return each of a rule's conditions in plain wording."""
        return [self.model.formatter.text(condition, plain=True) for condition in rule.conditions]

    def _show_first_rules(self, page: "Page", rules: Sequence[ClassRule], max_lines: int | None) -> None:
        """Add a table of as many of the rules as fit, and at least one."""
        shown = rules
        if max_lines is not None:
            lines_so_far = np.cumsum([len(rule.conditions) for rule in rules])
            shown = rules[: max(1, int((lines_so_far <= max_lines).sum()))]
        page.table(self._rules_table(shown))
        if len(shown) < len(rules):
            page.line((f"... and {len(rules) - len(shown):,} more, which `auc45 rules` prints.", "dim"))

    def _omitted_value_cases(self) -> str:
        """Name the values that plain wording says nothing about, or return an empty string if there are none."""
        columns = [self.schema.columns[index] for index in self.classifier.used_columns()]
        cases = []
        if not all(column.has_missing for column in columns):
            mentions_some = any(column.has_missing for column in columns)
            cases.append("other missing values" if mentions_some else "missing values")
        if any(column.kind == "nominal" and not has_rare_categories(column) for column in columns):
            cases.append("unseen categories")
        return " and ".join(cases)
