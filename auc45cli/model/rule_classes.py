"""This module works out which of the target's labels are positive, from the classes that written rules name.

A class is a label, or several as in `a or b`, or all the others as in `not a` and `not (a or b)`. A label may itself
begin with "not" or contain "or", so only the target's real labels can tell these apart.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from auc45cli.model.rule_scanner import Vocabulary, unquoted
from auc45cli.model.rule_syntax import Conclusion, Figures, RuleFile, Statement

_ROUNDING_OF_RATES = 0.002  # A difference of four rates, each printed with three decimals, may be wrong by this much.
_BEFORE_FIRST_RULE = Figures(lift=1, tpr=0, fpr=0)


@dataclass(frozen=True)
class _Class:
    """A _Class is what a conclusion means in terms of the target's labels."""

    labels: tuple[str, ...]
    is_negated: bool = False  # If this is set, the class has all the labels but those.


@dataclass(frozen=True)
class _Prediction:
    """A _Prediction holds the class that one line names, with the line's number and figures if it has them."""

    class_: _Class
    rule_number: int | None
    figures: Figures | None


def positive_labels(rule_file: RuleFile, target: str, labels: Sequence[str]) -> tuple[str, ...]:
    """Return the labels that the rules treat as positive, or an empty tuple if the rules do not show that."""
    vocabulary = Vocabulary(labels)
    if rule_file.is_scorecard:
        flag_line = next(statement for statement in rule_file.statements if statement.keyword == "flag")
        flagged = _prediction(flag_line, target, vocabulary)
        if flagged and not flagged.class_.is_negated:
            return flagged.class_.labels
        # Loading the data refuses a label that it does not have, and suggests the nearest.
        written = [conclusion.label.text for conclusion in flag_line.conclusions if conclusion.target == target]
        return (unquoted(written[-1]),) if written else ()

    predictions = [_prediction(statement, target, vocabulary) for statement in rule_file.statements]
    known = [prediction for prediction in predictions if prediction]
    for prediction in known:
        if prediction.class_.is_negated or len(prediction.class_.labels) > 1:
            return prediction.class_.labels
    return _positives_by_figures(known, labels)


def _positives_by_figures(predictions: Sequence[_Prediction], labels: Sequence[str]) -> tuple[str, ...]:
    """Return the positive labels that the printed figures show, when every class is a single label.

    A rule with a lift above 1 covers a larger share of its own class than of the other. So its class is the positive
    one if it adds more to the TPR than to the FPR. The rules vote, since a person may have edited some of them.
    """
    figures_by_number = {prediction.rule_number: prediction.figures for prediction in predictions}
    figures_by_number[0] = _BEFORE_FIRST_RULE
    votes: Counter[str] = Counter()  # A label gains a vote for being positive, and loses one for being negative.
    for prediction in predictions:
        figures = prediction.figures
        previous = figures_by_number.get(prediction.rule_number - 1) if prediction.rule_number else None
        if figures is None or previous is None or figures.lift == 1:
            continue
        lead_of_positives = (figures.tpr - previous.tpr) - (figures.fpr - previous.fpr)
        if abs(lead_of_positives) > _ROUNDING_OF_RATES:
            votes[prediction.class_.labels[0]] += 1 if (lead_of_positives > 0) == (figures.lift > 1) else -1

    positives = tuple(label for label in votes if votes[label] > 0)
    negatives = [label for label in votes if votes[label] < 0]
    if len(positives) == 1:
        return positives
    if len(negatives) == 1 and not positives:
        return tuple(label for label in labels if label not in negatives)
    return ()


def _prediction(statement: Statement, target: str, labels: Vocabulary) -> _Prediction | None:
    """Return the first parse of a line's conclusion that is made of real labels, or None if there is none."""
    for conclusion in statement.conclusions:
        class_ = _class_of(conclusion, labels) if conclusion.target in (target, None) else None
        if class_:
            return _Prediction(class_, statement.rule_number, conclusion.figures)
    return None


def _class_of(conclusion: Conclusion, labels: Vocabulary) -> _Class | None:
    """Return the meaning of a conclusion. A real label wins over any other meaning of the same text."""
    text = conclusion.label.text
    quote = '"' if text.startswith('"') and text.endswith('"') else ""
    text = text.removeprefix(quote).removesuffix(quote)
    if members := _split_at_or(text, quote, labels):
        return _Class(members)
    word, _, negated = text.partition(" ")
    if word.lower() != "not":
        return None
    members = _split_at_or(negated, quote, labels)
    if len(members) != 1 and negated.startswith("(") and negated.endswith(")"):
        members = _split_at_or(negated[1:-1], quote, labels)
    return _Class(members, is_negated=True) if members else None


def _split_at_or(text: str, quote: str, labels: Vocabulary) -> tuple[str, ...]:
    """Return the fewest labels that give the text when joined by "or", or an empty tuple if no labels do.

    If the text was in quotes, it still has its escapes, so each part is looked up with the same `quote` around it.
    """
    words = text.split(" ")
    ends = [*(index for index, word in enumerate(words) if word == "or"), len(words)]
    splits: dict[int, tuple[str, ...]] = {0: ()}  # The best split so far, by the word at which the next label starts.
    for end in ends:
        candidates = []
        for start, earlier in splits.items():
            index = labels.find(quote + " ".join(words[start:end]) + quote)
            if start < end and index is not None:
                candidates.append((*earlier, labels.words[index]))
        if candidates:
            splits[end + 1] = min(candidates, key=len)
    return splits.get(len(words) + 1, ())
