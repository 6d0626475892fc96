"""This module matches the tokens of a written rule: keywords, symbols, numbers, names and values.

A name or a value may contain any character, even a space, an operator or the word THEN. A line therefore cannot be
split into tokens before it is parsed. Instead, the parser asks whether a certain kind of token starts at a certain
position, and names and values are matched against those that the data has.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeAlias, TypeVar

from auc45cli.errors import quoted, suggest_name
from auc45cli.model.wording import name_text, printable, value_text

Value = TypeVar("Value")
# Each item is one way to parse some text: the value that it stands for, and the position just after it.
Parses: TypeAlias = Iterator[tuple[Value, int]]

# This guesses where an unknown name ends, so that an error can quote it. It matches either a quoted string or the text
# up to the next operator, keyword or bracket.
_UNKNOWN_NAME = re.compile(r'"(?:[^"\\]|\\.)*"|.*?(?=\s*(?:[<>=!,{})]|\s(?i:and|or|then|in|not|is)\b|\s\[|$))')


def spellings(text: str) -> list[str]:
    """Return the distinct ways in which a rule may write a name or a value: as printed, quoted or bare."""
    in_quotes = printable(json.dumps(text, ensure_ascii=False))
    bare = text.strip() or '""'
    return list(dict.fromkeys([name_text(text), value_text(text), in_quotes, bare]))


class Vocabulary:
    """A vocabulary recognises the words of one list, such as the column names, in any of their spellings."""

    def __init__(self, words: Sequence[str], aliases: Mapping[str, int] | None = None) -> None:
        """Index the words. `aliases` maps any further texts to the index of the word that they mean."""
        self.words = words
        # A later entry replaces an earlier one. So a word wins over an alias, and the spelling that auc45 prints for
        # one word wins over the bare spelling of another.
        self._index_of: dict[str, int] = {}
        for alias, index in (aliases or {}).items():
            self._index_of.update(dict.fromkeys(spellings(alias), index))
        for index, word in enumerate(words):
            self._index_of.update(dict.fromkeys(spellings(word), index))
        for index, word in enumerate(words):
            self._index_of[value_text(word)] = index
            self._index_of[name_text(word)] = index
        self._index_of_lower_case = {spelling.lower(): index for spelling, index in self._index_of.items()}
        self._lengths = sorted({len(spelling) for spelling in self._index_of}, reverse=True)

    def matches(self, line: str, start: int) -> Parses[int]:
        """Yield the index of each word that begins at `start`, the longest first.

        Case matters only where it tells two words apart. No match ends in the middle of a word of the line.
        """
        for length in self._lengths:
            end = start + length
            if end > len(line):
                continue
            text = line[start:end]
            index = self._index_of.get(text, self._index_of_lower_case.get(text.lower()))
            if index is None:
                continue
            ends_inside_word = text[-1].isalnum() and re.match(r"\w", line[end : end + 1])
            if not ends_inside_word:
                yield index, end


class Scanner:
    """A scanner matches tokens in one line, and keeps the error of the parse that got furthest.

    It has no current position, so a parser can backtrack by simply asking about an earlier one. Every match skips any
    white space before the token.
    """

    def __init__(self, line: str) -> None:
        self.line = line
        self.error = ""
        self._error_position = -1

    def pattern(self, pattern: str, start: int, expected: str | None = None) -> Parses[str]:
        """Yield the first group of a regular expression if it matches at `start`, in any case.

        If it does not match, record an error that says what was `expected`. An optional token leaves that out.
        """
        start = self._skip_spaces(start)
        match = re.compile(pattern, re.IGNORECASE).match(self.line, start)
        if match:
            yield match[1], match.end()
        elif expected:
            rest = self.line[start:]
            instead = f"found {quoted(rest)}" if rest else "the line ends"
            self.record_error(start, f"expected {expected}, but {instead}.")

    def word(self, vocabulary: Vocabulary, start: int, expected: str | None = None) -> Parses[int]:
        """Return an iterator over the index of each word of a vocabulary that begins at `start`.

        If there is none, record an error that says what was `expected`, and suggests the nearest word. An optional
        token leaves that out.
        """
        start = self._skip_spaces(start)
        matches = list(vocabulary.matches(self.line, start))
        if not matches and expected and (unknown := _UNKNOWN_NAME.match(self.line, start)):
            word = unknown[0]
            if word.startswith('"'):
                with suppress(ValueError):
                    word = json.loads(word)
            self.record_error(start, f"{quoted(word)} is not {expected}. {suggest_name(word, vocabulary.words)}")
        return iter(matches)

    def record_error(self, position: int, message: str) -> None:
        """Keep an error if it lies further along the line than any before it. It does not stop the parse."""
        if position > self._error_position:
            self.error = message
            self._error_position = position

    def _skip_spaces(self, start: int) -> int:
        """Return the first position from `start` on that holds no white space."""
        return len(self.line) - len(self.line[start:].lstrip())
