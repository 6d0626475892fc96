"""This module decides which labels are positive, and names the two classes that result."""

from collections.abc import Sequence

from auc45cli.arrays import Floats, Ints
from auc45cli.data.cells.spelling import LooseMatcher
from auc45cli.errors import DataError, quoted, quoted_list, suggest_name

_POSITIVE_WORDS = ("yes", "true", "positive", "1")  # Such a label is positive if the two classes are equally common.
_LABEL_SEPARATOR = " or "  # This joins the labels of a positive class into its name.
_TIE_TOLERANCE = 1e-9  # Weights that were meant to balance the classes give totals that differ by rounding error.


def default_positive(labels: Sequence[str], totals: Ints | Floats) -> int:
    """Return the rarer of two classes. A tie goes to the second, unless the first has a label such as `yes`."""
    if abs(totals[0] - totals[1]) <= _TIE_TOLERANCE * totals.max():
        return 0 if labels[0].lower() in _POSITIVE_WORDS else 1
    return int(totals.argmin())


def find_positives(given: Sequence[str], labels: Sequence[str], subject: str, *, case_sensitive: bool) -> list[int]:
    """Return the indices of the labels that were given to --positive, in the order given and once each.

    The name that reports print for a class of several labels, such as `a or b`, stands for those labels.
    `subject` names the target in error messages.
    """
    matcher = LooseMatcher(labels, case_sensitive)
    positives = []
    for text in given:
        named = _labels_in_name(text, matcher)
        if not named:
            raise DataError(f"{subject} has no row of class {quoted(text)}. {suggest_name(text, labels)}")
        positives += named
    positives = list(dict.fromkeys(positives))
    if len(positives) == len(labels):
        raise DataError(
            f"{subject} has only the labels {quoted_list(labels)}, and --positive names them all. "
            "Leave out at least one, to be the negative class."
        )
    return positives


def _labels_in_name(name: str, matcher: LooseMatcher) -> list[int]:
    """Return the indices of the labels that a class's name lists, or none if any part of it is not a label.

    A label may itself contain the separator, as `5 or more` does, so the longest label is taken at each step.
    """
    parts = name.split(_LABEL_SEPARATOR)
    indices = []
    while parts:
        for length in range(len(parts), 0, -1):
            index = matcher.find(_LABEL_SEPARATOR.join(parts[:length]))
            if index is not None:
                break
        else:
            return []
        indices.append(index)
        del parts[:length]
    return indices


def merged_class_names(labels: Sequence[str], positives: Sequence[int]) -> tuple[str, str]:
    """Return the names of the negative and the positive class, into which three or more labels are merged."""
    positive_name = _LABEL_SEPARATOR.join(labels[index] for index in positives)
    negatives = [label for index, label in enumerate(labels) if index not in positives]
    if len(negatives) == 1 and negatives[0] != positive_name:
        return negatives[0], positive_name
    if len(positives) == 1:
        return f"not {positive_name}", positive_name
    return f"not ({positive_name})", positive_name
