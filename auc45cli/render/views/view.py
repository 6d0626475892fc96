"""This module defines the interface through which every report and export presents a model, whatever its form."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar, cast

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.errors import count_noun
from auc45cli.model.forms.classifier import Classifier, Predictions
from auc45cli.model.rules import ClassRule, Rule
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import POOL_NAME, class_text, has_rare_categories, is_like_training, printable
from auc45cli.render.figures import TextTable, format_rate

if TYPE_CHECKING:
    from auc45cli.model.forms.scorecard import Scorecard
    from auc45cli.render.page import Page

ClassifierType = TypeVar("ClassifierType", bound=Classifier)
_MAX_LISTED_RULE_IDS = 4


@dataclass(frozen=True, kw_only=True)
class DiagramBox:
    """A box is one node in a diagram of a model. The terminal's tree, DOT and SVG all draw the same boxes."""

    number: int  # The root has the number 0.
    parent: int  # The root is its own parent.
    depth: int
    is_last_child: bool
    conditions: list[str]  # The conditions that lead into the box, one for each line of text.
    summary: str  # This describes the box's training rows, and their scores if it stands for several leaves.
    rule_ids: tuple[int, ...] = ()  # The rules that the box stands for. It has none if its children are drawn.
    label: int | None = None  # The class that all those rules predict, if they agree.
    label_text: str = ""

    @property
    def rules_text(self) -> str:
        """Return the ids of the box's rules, or their number if they are many or predict different classes."""
        if self.label is None or len(self.rule_ids) > _MAX_LISTED_RULE_IDS:
            return f"{len(self.rule_ids):,} leaves"
        return "#" + ",".join(map(str, self.rule_ids)) if self.rule_ids else "flag as"


@dataclass(frozen=True)
class Section:
    """A section is one titled part of the HTML report."""

    title: str
    caption: str
    tables: Sequence[TextTable] = ()
    charts: Sequence[str] = ()  # Each chart is SVG markup whose text has been escaped already.
    has_diagram: bool = False  # Whether the section shows the diagram of the model.
    footnote: str = ""  # This goes below the tables.
    is_worksheet: bool = False  # A worksheet prints on its own page, and its first table is filled in by hand.


class CodeWriter(Protocol):
    """A code writer expresses each way of computing a prediction in one language, such as SQL or Python."""

    def first_matching_rule(self, rules: Sequence[ClassRule]) -> str:
        """Return code that predicts with the first rule that a row matches. The last rule takes all other rows."""

    def sum_of_points(self, scorecard: "Scorecard") -> str:
        """Return code that adds up a scorecard's points, and compares the total with its threshold."""


class View(ABC, Generic[ClassifierType]):
    """A view presents one trained model. Text for people uses plain wording, and text for programs exact wording."""

    rules_noun: ClassVar[str]  # What `repr` calls the model's rules.
    grown_nouns: ClassVar[tuple[str, str]] = ("leaf", "leaves")  # What the size counts while the model is being fitted.
    rules_title: ClassVar[str] = "Rules"  # The heading under which `auc45 rules` prints the model.
    drift_bins_noun: ClassVar[str] = "rules"  # What the bins are over which `auc45 drift` computes its PSI.
    exports_reasons: ClassVar[bool] = False  # Whether exported code can give the reasons of `predict --explain`.
    has_pruning_curve: ClassVar[bool] = False  # Whether the HTML report plots the candidates against their size.

    def __init__(self, model: TrainedModel) -> None:
        self.model = model
        self.schema = model.schema
        self.classifier = cast(ClassifierType, model.classifier)

    @abstractmethod
    def size_text(self) -> str:
        """Return a phrase that gives the model's size, such as "5 leaves, depth 3"."""

    # The terminal

    @abstractmethod
    def show(self, page: "Page", *, max_lines: int | None, full: bool) -> None:
        """Add the model to the report of `auc45 train`, in about `max_lines` lines. `full` is the `--full` flag."""

    @abstractmethod
    def show_model_only(self, page: "Page") -> None:
        """Add the model to a page as `print(model)` shows it, with no limit on its length and no mention of flags."""

    @abstractmethod
    def show_drift(self, page: "Page", figures: Mapping[str, Any]) -> None:
        """Add the tables for the keys that `Classifier.drift_figures` returns."""

    # The rules

    @abstractmethod
    def rule_blocks(self, *, one_line_per_rule: bool) -> list[TextTable | str]:
        """Return the tables and sentences that `auc45 rules` shows to people."""

    @abstractmethod
    def rules_as_text(self) -> list[str]:
        """Return the lines of `auc45 rules --format text`, which `--from-rules` reads back."""

    def figure_notes(self) -> list[str]:
        """Return any sentences that explain the figures in the tables of `rule_blocks`."""
        return []

    @abstractmethod
    def missing_value_note(self) -> str | None:
        """Return a sentence on what happens to missing and unseen values, if plain wording does not show it."""

    def wording_notes(self) -> list[str]:
        """Return sentences that state what plain wording leaves out, and whether the rates are weighted."""
        note = self.missing_value_note()
        notes = [note] if note else []
        if any(self.schema.columns[index].kind == "ordinal" for index in self.classifier.used_columns()):
            notes.append("An unseen value of an ordered column counts as missing.")
        if self._lists_pool():
            notes.append(f"{POOL_NAME} stands for the categories that were rare or absent in training.")
        if self.model.class_weight_sums is not None:
            notes.append("The rules count real rows, but their rates are weighted.")
        return notes

    # Other outputs

    @abstractmethod
    def boxes(self, *, full: bool, max_branches: int | None = None) -> list[DiagramBox]:
        """Return the boxes of the model's diagram, in depth-first order. Unless `full` is set, it may be shortened."""

    @abstractmethod
    def report_sections(self, *, full: bool) -> list[Section]:
        """Return the sections of the HTML report that show the model."""

    @abstractmethod
    def reasons(self, values: Floats, predictions: Predictions) -> tuple[list[str], Ints]:
        """Return the texts for `predict --explain`, and the index of each row's text.

        Rows that share a text must have the same outcome, unless they are blended.
        """

    @abstractmethod
    def write_code(self, writer: CodeWriter) -> str:
        """Return code that predicts as the model does."""

    # These methods are for the subclasses to use.

    def _lists_pool(self) -> bool:
        """Return whether the plain wording of some rule names the pool of rare categories."""
        if not any(map(has_rare_categories, self.schema.columns)):
            return False
        return any(POOL_NAME in rule.premise(plain=True) for rule in self.model.all_rules)

    def _unfamiliar_values(self, values: Floats) -> dict[int, Bools]:
        """Return, for each used column, the rows of which plain wording could be untrue."""
        columns = self.schema.columns
        return {index: ~is_like_training(columns[index], values[index]) for index in self.classifier.used_columns()}

    def _show_wording_notes(self, page: "Page") -> None:
        """Add the `wording_notes` to a page."""
        for note in self.wording_notes():
            page.line((note, "dim"))

    def _root_box(self, text: str) -> DiagramBox:
        """Return the root of a diagram in which every other box is a child of the root."""
        n_rows = int(self.model.class_counts.sum())
        return DiagramBox(
            number=0, parent=0, depth=0, is_last_child=True, conditions=[text], summary=count_noun(n_rows, "row")
        )

    def _counts_text(self, counts: Ints, label: int) -> str:
        """Return words such as "12 of 40 yes". They count the positive class or, if there is none, `label`."""
        if not counts.any():
            return "no rows"
        counted_class = label if self.schema.positive is None else self.schema.positive
        name = self.schema.classes[counted_class]
        # A label such as 1 needs more words, because "12 of 40 1" would be unreadable.
        class_words = printable(name) if class_text(name) == printable(name) else f"in {class_text(name)}"
        return f"{int(counts[counted_class]):,} of {int(counts.sum()):,} {class_words}"

    def _show_rule_shares(self, page: "Page", title: str, shares: Sequence[Mapping[str, Any]], max_rules: int) -> None:
        """Add a table of each rule's share of the training rows and of the new rows, the most changed first."""
        shares = sorted(shares, key=lambda rule: -abs(rule["share"] - (rule["share_in_training"] or 0)))
        rows = [
            [
                str(rule["id"] or ""),
                self.model.all_rules[rule["id"] - 1].premise(plain=True) if rule["id"] else "none: C4.5 blends leaves",
                format_rate(rule["share_in_training"]),
                format_rate(rule["share"]),
            ]
            for rule in shares[:max_rules]
        ]
        page.heading(title, "each one's share of the rows, the most moved first")
        page.table(TextTable(["#", "If", "Training", "Now"], rows, (1,)))
        if len(shares) > max_rules:
            page.line((f"... and {count_noun(len(shares) - max_rules, 'more rule')}, which --json lists.", "dim"))


def view_of(model: TrainedModel) -> View[Any]:
    """Return the view for a model's form."""
    view: View[Any] = import_module(f"auc45cli.render.views.{model.classifier.form}").VIEW(model)
    return view


def rule_figures_text(rule: Rule) -> str:
    """Return the figures that every kind of rule has, as `auc45 rules --format text` prints them."""
    return f"{count_noun(rule.rows, 'row')}, precision {format_rate(rule.precision)}, lift {format_rate(rule.lift, 1)}"


def score_range_text(scores: Floats) -> str:
    """Return the range of some scores, such as `0.12-0.40`, or one number if both ends round to it."""
    lowest = format_rate(scores.min(), 2)
    highest = format_rate(scores.max(), 2)
    return lowest if lowest == highest else f"{lowest}-{highest}"
