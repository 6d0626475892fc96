"""This module presents a scorecard as a table of its lines, its threshold, and a table of its totals."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.errors import count_noun
from auc45cli.model.forms.classifier import Predictions
from auc45cli.model.forms.scorecard import PointsRule, Scorecard, band_text
from auc45cli.model.rules import share_of
from auc45cli.model.wording import class_text, printable, value_text
from auc45cli.render.figures import TextTable, format_rate
from auc45cli.render.views.view import CodeWriter, DiagramBox, Section, View, rule_figures_text, score_range_text

if TYPE_CHECKING:
    from auc45cli.render.page import Page


class ScorecardView(View[Scorecard]):
    """This view shows a scorecard in a form that can be added up by hand."""

    rules_noun = "lines"
    grown_nouns = ("line", "lines")
    rules_title = "Scorecard"
    drift_bins_noun = "totals"

    @property
    def lines(self) -> list[PointsRule]:
        """Return the scorecard's lines, with their figures."""
        return cast(list[PointsRule], self.model.all_rules)

    @property
    def _flagged_label(self) -> str:
        return self.schema.classes[self.classifier.positive]

    def size_text(self) -> str:
        return f"{count_noun(len(self.lines), 'line')}; add the points of each that holds"

    def show(self, page: "Page", *, max_lines: int | None, full: bool) -> None:
        """Show the whole scorecard whatever `max_lines` is, because a part of one is useless."""
        self._show(page, "counted on the training rows" if full else "on the training rows; --full shows each", full)

    def show_model_only(self, page: "Page") -> None:
        self._show(page, "on the training rows", every_total=False)

    def _show(self, page: "Page", totals_caption: str, every_total: bool) -> None:
        page.heading("Scorecard", self.size_text())
        if self.lines:
            page.table(self._lines_table())
        page.line((self._threshold_sentence(), "bold"))
        page.heading("Totals", totals_caption)
        page.table(self._totals_table(every_total=every_total))
        self._show_wording_notes(page)

    def show_drift(self, page: "Page", figures: Mapping[str, Any]) -> None:
        rows = [
            [band_text(band), format_rate(shares["share_in_training"]), format_rate(shares["share"])]
            for band, shares in zip(self.classifier.bands, figures["totals"], strict=True)
        ]
        page.heading("Totals", "each band's share of the rows")
        page.table(TextTable(["Total", "Training", "Now"], rows))
        self._show_rule_shares(page, "Lines", figures["rules"], len(self.lines))

    def rule_blocks(self, *, one_line_per_rule: bool) -> list[TextTable | str]:
        return [self._lines_table(), self._threshold_sentence(), self._totals_table()]

    def rules_as_text(self) -> list[str]:
        threshold = self.classifier.threshold
        conclusion = f"{value_text(self.schema.target.name)} = {value_text(self._flagged_label)}"
        text = [f"{line.id}. {line.text}  [{rule_figures_text(line)}]" for line in self.lines]
        text.append(f"FLAG {conclusion} AT {threshold} {'POINT' if threshold == 1 else 'POINTS'} OR MORE")
        for band, _, rows, _, rate, score in self._totals_table().rows:
            text.append(f"# Total {band}: {rows} rows, rate {rate}, score {score}")
        return text

    def missing_value_note(self) -> str | None:
        return "A missing value gets a line's points only if the line says so." if self.lines else None

    def boxes(self, *, full: bool, max_branches: int | None = None) -> list[DiagramBox]:
        scorecard = self.classifier
        line_boxes = [
            DiagramBox(
                number=line.id,
                parent=0,
                depth=1,
                is_last_child=False,
                conditions=[line.premise(plain=True)],
                summary="+" + count_noun(line.points, "point"),
            )
            for line in self.lines
        ]
        flagged_counts = scorecard.outcomes.counts[scorecard.threshold :].sum(axis=0)
        threshold_box = DiagramBox(
            number=len(line_boxes) + 1,
            parent=0,
            depth=1,
            is_last_child=True,
            conditions=[f"{count_noun(scorecard.threshold, 'point')} or more"],
            summary=self._counts_text(flagged_counts, scorecard.positive),
            label=scorecard.positive,
            label_text=class_text(self._flagged_label),
        )
        return [self._root_box("add the points of each line that holds"), *line_boxes, threshold_box]

    def report_sections(self, *, full: bool) -> list[Section]:
        worksheet = Section(
            f"Scorecard: {printable(self.schema.target.name)}",
            f"Write in the points of each line that holds, and add them up. {self._threshold_sentence()}",
            [self._worksheet_table(), self._totals_table(every_total=full)],
            footnote=" ".join(self.wording_notes()),
            is_worksheet=True,
        )
        caption = "Counted on the training rows. The rate is the share that are positive."
        return [worksheet, Section("Lines", caption, [self._lines_table()])]

    def reasons(self, values: Floats, predictions: Predictions) -> tuple[list[str], Ints]:
        """Explain each row by the lines that it matches, in exact wording if one tests a value unlike training's."""
        matched = predictions.matched
        is_unfamiliar = self._unfamiliar_values(values)
        needs_exact_wording = np.zeros(len(matched), bool)
        for line, matches in zip(self.lines, matched.T, strict=True):
            needs_exact_wording |= matches & is_unfamiliar[line.conditions[0].column]

        # Number the distinct combinations of wording and matched lines. The lines are taken eight at a time, and
        # renumbering after each byte keeps the numbers small however many lines there are.
        combination = needs_exact_wording.astype(np.intp)
        for byte in np.packbits(matched, axis=1).T:
            combination = np.unique(combination * 256 + byte, return_inverse=True)[1]
        _, example_rows, index = np.unique(combination, return_index=True, return_inverse=True)

        plain_texts = np.array([f"{line.premise(plain=True)} (+{line.points})" for line in self.lines])
        exact_texts = np.array([f"{line.premise()} (+{line.points})" for line in self.lines])
        texts = []
        for row in example_rows.tolist():
            line_texts = exact_texts if needs_exact_wording[row] else plain_texts
            texts.append("; ".join(line_texts[matched[row]].tolist()) or "no line holds")
        return texts, index

    def write_code(self, writer: CodeWriter) -> str:
        return writer.sum_of_points(self.classifier)

    def _threshold_sentence(self) -> str:
        points = count_noun(self.classifier.threshold, "point")
        return f"Flag as {class_text(self._flagged_label)} at {points} or more."

    def _lines_table(self) -> TextTable:
        """Return a table of the lines, with their points in bold."""
        rows = [
            [
                str(line.id),
                line.premise(plain=True),
                f"+{line.points}",
                f"{line.rows:,}",
                format_rate(line.precision, 2),
                format_rate(line.lift, 1),
            ]
            for line in self.lines
        ]
        points_cells = {(row, 2) for row in range(len(rows))}
        return TextTable(["#", "If", "Points", "Rows", "Rate", "Lift"], rows, (1,), points_cells)

    def _worksheet_table(self) -> TextTable:
        """Return a table of the lines with an empty column, in which a person writes the points of one case."""
        rows = [[line.premise(plain=True), f"+{line.points}", ""] for line in self.lines]
        return TextTable(["If", "Points", "This case"], [*rows, ["Total", "", ""]], bold={(len(rows), 0)})

    def _totals_table(self, *, every_total: bool = False) -> TextTable:
        """Return a table with a row for each band of totals, or for every single total."""
        scorecard = self.classifier
        outcomes = scorecard.outcomes
        bands = [range(total, total + 1) for total in scorecard.possible_totals] if every_total else scorecard.bands
        rows = []
        for band in bands:
            n_rows = int(outcomes.counts[band].sum())
            n_positives = int(outcomes.counts[band, scorecard.positive].sum())
            row = [
                band_text(band),
                class_text(self.schema.classes[outcomes.label[band[0]]]),
                f"{n_rows:,}",
                f"{n_positives:,}",
                format_rate(share_of(scorecard.positive, outcomes.population[band].sum(axis=0).tolist()), 2),
                score_range_text(outcomes.scores[band, scorecard.positive]),
            ]
            rows.append(row)
        return TextTable(["Total", "Then", "Rows", "Positives", "Rate", "Score"], rows, (0, 1))


VIEW = ScorecardView
