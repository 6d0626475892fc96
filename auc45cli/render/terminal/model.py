"""A model in the terminal: its tree and its best rules, cut to the lines that there is room for."""

import numpy as np

from auc45cli.model.scorecard import Scorecard
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import class_text
from auc45cli.render.diagram import boxes
from auc45cli.render.figures import rules_table, size_text
from auc45cli.render.rules import wording_notes
from auc45cli.render.scorecard import lines_table, threshold_text, totals_table
from auc45cli.render.terminal.page import Page

_FEWEST_BRANCHES = 6
_RULES_FRAME = 5  # The lines round the rules: a blank, the heading, two of titles, and the count of the rest.
_MOST_RULE_LINES = 12


def show_model(page: Page, model: TrainedModel, *, room: int | None, full: bool) -> None:
    """With no limit of `room`, every branch is shown that leads to more than one class."""
    notes = page.fresh()
    for note in wording_notes(model):
        notes.line((note, "dim"))
    if model.card:
        _show_card(page, model, model.card, full=full)
    elif model.is_list:
        _show_rules(page, model, None if room is None or not page.is_terminal else 2 * room)
    elif room is None:
        _show_tree(page, model, full=full, most=None)
        _show_rules(page, model, _MOST_RULE_LINES)
    else:
        end, rules = len(page) + room - len(notes), page.fresh()
        if model.schema.positive is not None:  # Keep room for the best rule. Of many classes, rules come last.
            _show_rules(rules, model, 0)
            rules.line()
        _fit_tree(page, model, end - len(page) - len(rules) - 2)
        left = end - len(page) - _RULES_FRAME
        if model.schema.positive is not None or left >= max(len(rule.conditions) for rule in model.all_rules):
            _fit_rules(page, model, min(left, _MOST_RULE_LINES), end)
    page.extend(notes)


def model_text(model: TrainedModel) -> str:
    """The model alone, with no limit on its lines."""
    page = Page()
    if model.form == "tree":
        _show_tree(page, model, full=False, most=None)
    else:
        show_model(page, model, room=None, full=False)
    return str(page).replace("; --full shows every leaf", "").replace("; --full shows each", "").rstrip("\n")


def _show_card(page: Page, model: TrainedModel, card: Scorecard, *, full: bool) -> None:
    page.heading("Scorecard", size_text(model))
    if card.lines:
        page.table(lines_table(model))
    page.line((threshold_text(model, card), "bold"))
    page.heading("Totals", "counted on the training rows" if full else "on the training rows; --full shows each")
    page.table(totals_table(model, card, full=full))


def _fit_tree(page: Page, model: TrainedModel, room: int) -> None:
    """Branches may wrap, so draw fewer and fewer until they fit."""
    for most in range(max(room, _FEWEST_BRANCHES), _FEWEST_BRANCHES - 1, -1):
        _show_tree(drawn := page.fresh(), model, full=False, most=most)
        if len(drawn) <= room + 1:
            break
    page.line()
    page.extend(drawn)


def _fit_rules(page: Page, model: TrainedModel, most_lines: int, end: int) -> None:
    for most in range(max(most_lines, 0), -1, -1):
        _show_rules(drawn := page.fresh(), model, most)
        if len(page) + len(drawn) < end:
            break
    if len(drawn):
        page.line()
        page.extend(drawn)


def _show_tree(page: Page, model: TrainedModel, *, full: bool, most: int | None) -> None:
    shown = boxes(model, full=full, most=most)
    folded = "; --full shows every leaf" if any(len(box.rules) > 1 for box in shown) else ""
    page.heading("Tree", f"{model.algorithm}: {size_text(model)}{folded}")
    fork, corner, bar = ("├─ ", "└─ ", "│  ") if page.unicode else ("|- ", "`- ", "|  ")
    guides: list[str] = []
    for box in shown[1:] or shown:
        guides[box.depth - 1 :] = ["   " if box.is_last else bar]
        stem = "".join(guides[:-1]) + (corner if box.is_last else fork) if box.depth else ""
        verdict: list[str | tuple[str, str]] = []
        if box.label is not None:
            style = "bold red" if box.label == model.schema.positive else "bold"
            verdict = [": ", (box.verdict, style)]
        elif box.rules:
            verdict = [(" ...", "dim")]
        if box.rules:
            verdict.append((f" ({box.tally}) {box.rules_text}", "dim"))
        page.line((stem, "dim"), box.lines[0], *verdict, indent="".join(guides))


def _show_rules(page: Page, model: TrainedModel, most_lines: int | None) -> None:
    """A list's rules, but of a tree only the best for the positive class. One is always shown."""
    positive, rules = model.schema.positive_label, model.all_rules
    if model.is_list:
        page.heading("Rules", f"{model.algorithm}: {size_text(model)}")
    elif positive is None:
        rules = sorted(rules, key=lambda rule: -rule.correct)
        page.heading("Rules", "the largest, counted on the training rows")
    else:
        rules = [rule for rule in rules if rule.label == positive]
        if not rules:
            return
        page.heading("Rules", f"for {class_text(positive)}, on the training rows; TPR and FPR are cumulative")
    lines = np.cumsum([len(rule.conditions) for rule in rules])
    shown = rules if most_lines is None else rules[: max(1, int((lines <= most_lines).sum()))]
    page.table(rules_table(model, shown))
    if len(shown) < len(rules):
        page.line((f"... and {len(rules) - len(shown):,} more, which `auc45 rules` prints.", "dim"))
