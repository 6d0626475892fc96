"""This module presents an ordered rule list."""

from typing import TYPE_CHECKING

from auc45cli.errors import count_noun
from auc45cli.model.forms.rule_list import RuleList
from auc45cli.model.wording import class_text
from auc45cli.render.views.one_rule_per_row import OneRulePerRowView
from auc45cli.render.views.view import DiagramBox

if TYPE_CHECKING:
    from auc45cli.render.page import Page


class RuleListView(OneRulePerRowView[RuleList]):
    """This view shows a rule list with its rules in order, as a table or as a diagram."""

    rules_noun = "rules"

    def size_text(self) -> str:
        return f"{count_noun(len(self.model.rules), 'rule')} and a default; the first that holds decides"

    def show(self, page: "Page", *, max_lines: int | None, full: bool) -> None:
        """Show the whole list, but on a terminal stop at twice any `max_lines`. Every rule of a list matters."""
        page.heading("Rules", f"{self.model.algorithm}: {self.size_text()}")
        max_rule_lines = 2 * max_lines if max_lines is not None and page.is_terminal else None
        self._show_first_rules(page, self.rules, max_rule_lines)
        self._show_wording_notes(page)

    def show_model_only(self, page: "Page") -> None:
        self.show(page, max_lines=None, full=False)

    def missing_value_note(self) -> str | None:
        """Point to the exact rules, if the shortened ones do not say what happens to missing or unseen values."""
        cases = self._omitted_value_cases()
        return f"`auc45 rules --format text` spells out which rules hold for {cases}." if cases else None

    def boxes(self, *, full: bool, max_branches: int | None = None) -> list[DiagramBox]:
        outcomes = self.classifier.outcomes
        boxes = [self._root_box("the first rule that holds")]
        for rule, label, counts in zip(self.rules, outcomes.label.tolist(), outcomes.counts, strict=True):
            box = DiagramBox(
                number=rule.id,
                parent=0,
                depth=1,
                is_last_child=rule.id == len(self.rules),
                conditions=self._condition_lines(rule) or [rule.premise()],
                summary=self._counts_text(counts, label),
                rule_ids=(rule.id,),
                label=label,
                label_text=class_text(rule.label),
            )
            boxes.append(box)
        return boxes


VIEW = RuleListView
