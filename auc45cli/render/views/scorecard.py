"""This module presents a scorecard as a table of its lines, its threshold, and a table of its totals."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from auc45cli.arrays import Floats, Ints
from auc45cli.errors import count_noun
from auc45cli.model.forms.classifier import Predictions
from auc45cli.model.forms.scorecard import PointsRule, Scorecard, points_text
from auc45cli.model.reasons import explain, possible_reasons
from auc45cli.model.rules import share_of
from auc45cli.model.wording import class_text, printable, value_text
from auc45cli.render.figures import TextTable, format_fixed, format_rate
from auc45cli.render.views.view import CodeWriter, DiagramBox, Section, View, rule_figures_text, score_range_text

if TYPE_CHECKING:
    from auc45cli.render.page import Page


class ScorecardView(View[Scorecard]):
    """This view shows a scorecard in a form that can be added up by hand."""

    rules_noun = "lines"
    grown_nouns = ("split", "splits")
    rules_title = "Scorecard"
    drift_bins_noun = "totals"
    exports_reasons = True

    @property
    def lines(self) -> list[PointsRule]:
        """Return the scorecard's lines, with their figures."""
        return cast(list[PointsRule], self.model.all_rules)

    @property
    def _flagged_label(self) -> str:
        return self.schema.classes[self.classifier.positive]

    def size_text(self) -> str:
        table = self.classifier.table
        if table.is_binned:
            return f"size {table.size}, on {count_noun(len(table.by_column), 'column')}; add one bin's points for each"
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
            [self.classifier.band_text(band), format_rate(shares["share_in_training"]), format_rate(shares["share"])]
            for band, shares in zip(self.classifier.bands, figures["totals"], strict=True)
        ]
        page.heading("Totals", "each band's share of the rows")
        page.table(TextTable(["Total", "Training", "Now"], rows))
        self._show_rule_shares(page, f"{self._line_noun.title()}s", figures["rules"], len(self.lines))

    def rule_blocks(self, *, one_line_per_rule: bool) -> list[TextTable | str]:
        return [self._lines_table(), self._threshold_sentence(), self._totals_table()]

    def rules_as_text(self) -> list[str]:
        conclusion = f"{value_text(self.schema.target.name)} = {value_text(self._flagged_label)}"
        text = [f"{line.id}. {line.text}  [{rule_figures_text(line)}]" for line in self.lines]
        text.append(f"FLAG {conclusion} AT {self._flagged_points().upper()}")
        for band, _, rows, _, rate, score in self._totals_table().rows:
            text.append(f"# Total {band}: {rows} rows, rate {rate}, score {score}")
        return text

    def missing_value_note(self) -> str | None:
        if any(line.average for line in self.lines):
            return "(average) marks values that get the column's average points, as training showed no other risk."
        if self.classifier.table.is_binned:
            return None
        return "A missing value gets a line's points only if the line says so."

    def boxes(self, *, full: bool, max_branches: int | None = None) -> list[DiagramBox]:
        scorecard = self.classifier
        line_boxes = [
            DiagramBox(
                number=line.id,
                parent=0,
                depth=1,
                is_last_child=False,
                conditions=[line.premise(plain=True)],
                summary=points_text(line.points),
            )
            for line in self.lines
        ]
        flagged_counts = scorecard.outcomes.counts[scorecard.threshold :].sum(axis=0)
        threshold_box = DiagramBox(
            number=len(line_boxes) + 1,
            parent=0,
            depth=1,
            is_last_child=True,
            conditions=[self._flagged_points()],
            summary=self._counts_text(flagged_counts, scorecard.positive),
            label=scorecard.positive,
            label_text=class_text(self._flagged_label),
        )
        return [self._root_box(f"add the points of each {self._line_noun} that holds"), *line_boxes, threshold_box]

    def report_sections(self, *, full: bool) -> list[Section]:
        worksheet = Section(
            f"Scorecard: {printable(self.schema.target.name)}",
            f"Write in the points of each {self._line_noun} that holds, and add them up. {self._threshold_sentence()}",
            [self._worksheet_table(), self._totals_table(every_total=full)],
            footnote=" ".join(self.wording_notes()),
            is_worksheet=True,
        )
        caption = "Counted on the training rows. The rate is the share that are positive."
        is_binned = self.classifier.table.is_binned
        if is_binned:
            caption += (
                " The weight of evidence is the logarithm of a bin's share of the negatives over its share of the"
                " positives. The information value sums up the evidence of a whole column."
            )
        table = self._lines_table(with_evidence=is_binned)
        return [worksheet, Section(f"{self._line_noun.title()}s", caption, [table])]

    def reasons(self, values: Floats, predictions: Predictions) -> tuple[list[str], Ints]:
        """Explain each row by the columns that added the most risk."""
        return explain(possible_reasons(self.classifier.table, self.model.formatter), values, predictions.outcome)

    def write_code(self, writer: CodeWriter) -> str:
        return writer.sum_of_points(self.classifier)

    @property
    def _line_noun(self) -> str:
        return "bin" if self.classifier.table.is_binned else "line"

    def _flagged_points(self) -> str:
        """Return the totals that are flagged, such as "5 points or more"."""
        table = self.classifier.table
        points = table.points_at(self.classifier.threshold)
        return f"{points} {'point' if points == 1 else 'points'} or {'fewer' if table.higher_is_safer else 'more'}"

    def _threshold_sentence(self) -> str:
        return f"Flag as {class_text(self._flagged_label)} at {self._flagged_points()}."

    def _line_cells(self, line: PointsRule) -> list[str]:
        """Return a line's condition and its points."""
        has_sign = line.points and not self.classifier.table.higher_is_safer
        return [
            line.premise(plain=True) + (" (average)" if line.average else ""),
            f"{line.points:+}" if has_sign else str(line.points),
        ]

    def _lines_table(self, *, with_evidence: bool = False) -> TextTable:
        """Return a table of the lines, with their points in bold. A column's information value is on its first bin."""
        titles = ["#", "If", "Points", "Rows", "Rate", "Lift"]
        rows = [
            [
                str(line.id),
                *self._line_cells(line),
                f"{line.rows:,}",
                format_rate(line.precision, 2),
                format_rate(line.lift, 1),
            ]
            for line in self.lines
        ]
        if with_evidence:
            titles += ["Weight of evidence", "Information value"]
            seen = set()
            for row, line in zip(rows, self.lines, strict=True):
                column = line.conditions[0].column
                row += [format_fixed(line.woe), "" if column in seen else format_fixed(line.information_value)]
                seen.add(column)
        return TextTable(titles, rows, (1,), {(row, 2) for row in range(len(rows))})

    def _worksheet_table(self) -> TextTable:
        """Return a table of the lines with an empty column, in which a person writes the points of one case."""
        rows = [[*self._line_cells(line), ""] for line in self.lines]
        return TextTable(["If", "Points", "This case"], [*rows, ["Total", "", ""]], bold={(len(rows), 0)})

    def _totals_table(self, *, every_total: bool = False) -> TextTable:
        """Return a table with a row for each band of totals, or for every single total."""
        scorecard = self.classifier
        outcomes = scorecard.outcomes
        bands = (
            [range(total, total + 1) for total in scorecard.table.possible_totals] if every_total else scorecard.bands
        )
        rows = []
        for band in bands:
            n_rows = int(outcomes.counts[band].sum())
            n_positives = int(outcomes.counts[band, scorecard.positive].sum())
            row = [
                scorecard.band_text(band),
                class_text(self.schema.classes[outcomes.label[band[0]]]),
                f"{n_rows:,}",
                f"{n_positives:,}",
                format_rate(share_of(scorecard.positive, outcomes.population[band].sum(axis=0).tolist()), 2),
                score_range_text(outcomes.scores[band, scorecard.positive]),
            ]
            rows.append(row)
        return TextTable(["Total", "Then", "Rows", "Positives", "Rate", "Score"], rows, (0, 1))


VIEW = ScorecardView
