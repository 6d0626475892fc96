"""This module holds the result of choosing a model's size, in a form that every learner and report shares."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

# A draft is a model whose structure is fixed, but whose operating point is not. A pruned tree is one example, and a
# scorecard without a threshold is another.
Draft = TypeVar("Draft")


@dataclass(frozen=True)
class Candidate:
    """A candidate is one of the models among which validation chose."""

    leaves: int
    training_metric: float  # The AUC or accuracy on the rows that the candidate was fitted to.
    validation_metric: float  # The same metric on held-out rows.
    score: float  # The validation score, which includes any penalties and decides the choice.
    chosen: bool


@dataclass(frozen=True, kw_only=True)
class SizeSelection:
    """This class records how a model's size was chosen. Its texts are in the words of `auc45 train --verbose`."""

    n_training_rows: int  # The number of rows that the candidates were fitted to.
    pruning: str = "without validation"  # What the candidates are or, if there are none, how the model was pruned.
    method: str = ""  # Which rows validated the candidates. It is empty if none did.
    metric: str = "AUC"  # The name of the metric in `Candidate.training_metric` and `Candidate.validation_metric`.
    score_meaning: str = ""  # What the validation score consists of.
    fallback: str = ""  # If the times or groups did not allow the usual validation, this says what was done, and why.
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """Return words that say how the size was chosen, such as "by 5-fold cross-validation"."""
        validation = self.fallback or self.method
        return f"by {validation}" if validation else self.pruning


@dataclass(frozen=True)
class Selection(Generic[Draft]):
    """A selection holds the draft that was chosen for the final model, and the one for each inner fold."""

    final: Draft
    of_inner_folds: list[Draft]
    sizing: SizeSelection
