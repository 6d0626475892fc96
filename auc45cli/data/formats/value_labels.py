"""This module decides what the value labels of an SPSS, Stata or SAS column make of it.

Labels have two uses. They may name all the codes of a categorical column, as in 1 = "single" and 2 = "married". Or
they may annotate a few values of a quantity, such as the ends of a scale, or an age of 99 = "refused".
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from auc45cli.data import arrow
from auc45cli.data.cells.spelling import cell_text, match_key

Code: TypeAlias = float | str

_MIN_LABELLED_ROW_SHARE = 0.95  # A categorical column may have a few mistyped codes, which have no label.
_PUNCTUATION_AFTER_CODE = ".-): "
# This matches the `match_key` of a label which says that there is no answer. Stata can put the code before a label.
_NO_ANSWER = re.compile(
    r"[-\d.\W]*(?:"
    r"refus(?:ed|al|e|é)?|declined to (?:answer|say)|prefer not to (?:say|answer)"
    r"|(?:do|does|did) ?n[o'\u2019]?t ?know|dk|unknown"
    r"|(?:data (?:are|is) )?missing|no (?:answer|response|data)|n/?a|nap|iap|inap(?:plicable)?"
    r"|not (?:applicable|answered|asked|ascertained|available|known|stated|reported|recorded)"
    r"|keine angabe|weiss nicht|verweigert|trifft nicht zu|ne sai[st] pas|nsp|sans réponse|non[- ]réponse"
    r"|no (?:sabe|contesta|responde|aplica)|ns/n[cr]|não (?:sabe|respondeu|se aplica)|non (?:sa|risponde)|weet niet"
    r")"
    # The phrase must end there, because "missing two teeth" is an answer.
    r"(?:$| ?[-/,;:(.]| (?:or|because|to answer|data|value)\b)"
)


@dataclass(frozen=True)
class LabelledColumn:
    """A LabelledColumn holds a column's codes, with null for a missing value, and the labels of some codes."""

    codes: arrow.Array
    labels: Mapping[Code, str]

    @cached_property
    def _row_counts(self) -> dict[Code, int]:
        """Return the number of rows that have each code."""
        distinct, index = arrow.distinct(self.codes)
        return dict(zip(distinct.to_pylist(), np.bincount(index[index >= 0]).tolist(), strict=True))

    @cached_property
    def _no_answer_codes(self) -> set[Code]:
        return {code for code, label in self.labels.items() if _NO_ANSWER.match(match_key(label))}

    def without_repeated_codes(self) -> "LabelledColumn":
        """Return the column without the labels that only repeat their number, as in 18 = "18" or 5 = "5.-"."""
        labels = {
            code: label
            for code, label in self.labels.items()
            if isinstance(code, str) or label.rstrip(_PUNCTUATION_AFTER_CODE) != cell_text(code)
        }
        return LabelledColumn(self.codes, labels)

    def is_categorical(self) -> bool:
        """Return whether the labels name the column's values, and do not just annotate a quantity."""
        answers = {code: count for code, count in self._row_counts.items() if code not in self._no_answer_codes}
        labelled_counts = [count for code, count in answers.items() if code in self.labels]
        if len(labelled_counts) == len(answers) or arrow.is_text(self.codes):
            return True
        most_codes_are_labelled = 2 * len(labelled_counts) > len(answers)
        return most_codes_are_labelled and sum(labelled_counts) >= _MIN_LABELLED_ROW_SHARE * sum(answers.values())

    def as_categories(self, *, is_ordered: bool) -> arrow.Array:
        """Return the labels as a dictionary array, whose categories are in the order of their codes.

        A code with no label stands for itself. A label such as "refused" has no rank, so in an order it is missing.
        """
        codes = sorted({*self.labels, *self._row_counts} - (self._no_answer_codes if is_ordered else set()))
        rank_by_code = {code: rank for rank, code in enumerate(codes)}
        distinct, index = arrow.distinct(self.codes)
        # The last element is for a null, whose index is -1.
        ranks = np.array([*map(rank_by_code.get, distinct.to_pylist()), None], float)[index]
        # Codes that share a label stay apart.
        n_codes_by_label = Counter(map(match_key, self.labels.values()))
        names = []
        for code in codes:
            label = self.labels.get(code, cell_text(code))
            names.append(f"{label} ({cell_text(code)})" if n_codes_by_label[match_key(label)] > 1 else label)
        indices = arrow.with_nulls(ranks).cast(pa.int32())
        return pa.DictionaryArray.from_arrays(indices, arrow.texts(names), ordered=is_ordered)

    def as_codes(self) -> arrow.Array:
        """Return the codes, with null for any number whose label says that there is no answer."""
        if arrow.is_text(self.codes):
            return self.codes
        values = arrow.floats(self.codes)
        is_answer = ~np.isin(values, list(self._no_answer_codes))
        return arrow.with_nulls(np.where(is_answer, values, np.nan)).cast(self.codes.type)

    def no_answers(self) -> list[Code]:
        """Return the codes that some row has, and whose labels say that there is no answer."""
        return sorted(self._no_answer_codes.intersection(self._row_counts))

    def outlying_codes(self) -> list[float]:
        """Return the labelled numbers that lie apart from the unlabelled ones, and so may stand for no answer.

        The end of a scale lies next to the other values. Zero is taken to be an amount.
        """
        numbers = [code for code in self._row_counts if not isinstance(code, str)]
        unlabelled = sorted(code for code in numbers if code not in self.labels)
        if 2 * len(unlabelled) <= len(numbers):  # The labelled numbers are not exceptions.
            return []
        low = unlabelled[0]
        high = unlabelled[-1]
        return sorted(
            code
            for code in numbers
            if code and code not in self._no_answer_codes and (code < 0 <= low or not low - 1 <= code <= high + 1)
        )
