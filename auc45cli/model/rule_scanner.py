"""This module matches the tokens of a written rule: keywords, symbols, names and values.

A name or a value may contain any character, even a space, an operator or the word THEN. A line therefore cannot be
split into tokens before it is parsed. Instead, the parser asks whether a certain kind of token starts at a certain
position. Names are matched against those that the data has, and a value is offered with each end that it may have.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeAlias, TypeVar

from auc45cli.errors import quoted, suggest_name
from auc45cli.model.rule_syntax import Mistake, Token
from auc45cli.model.wording import name_text, printable, value_text

Value = TypeVar("Value")
# Each item is one way to parse some text: the value that it stands for, and the position just after it.
Parses: TypeAlias = Iterator[tuple[Value, int]]

# A value with more of the words "and", "or" and "then" needs quotes, as auc45 gives to any that has one. Without a
# limit, each value of a rule could run on to the end of every later condition, and parsing would take quadratic time.
_MAX_KEYWORDS_IN_BARE_VALUE = 4

_SPACES = re.compile(r"\s*")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
# A value may end before any of these. A keyword needs no space after a digit, as in `age>30and`.
_END_OF_VALUE = re.compile(r"(?P<keyword>(?<![^\W\d])(?:and|or|then)\b)|[)<≤]|$", re.IGNORECASE)
_LIST_ITEM = re.compile(rf"{_QUOTED.pattern}|[^,}}]*")
# This guesses where an unknown name ends, so that an error can quote it. It matches either a quoted string or the text
# up to the next operator, keyword or bracket.
_UNKNOWN_NAME = re.compile(rf"{_QUOTED.pattern}|.*?(?=\s*(?:[<>=!≤≥≠,{{}})]|\s(?i:and|or|then|in|not|is)\b|\s\[|$))")


def spellings(text: str) -> list[str]:
    """Return the distinct ways in which a rule may write a name or a value: as printed, quoted or bare."""
    in_quotes = printable(json.dumps(text, ensure_ascii=False))
    bare = text.strip() or '""'
    return list(dict.fromkeys([name_text(text), value_text(text), in_quotes, bare, printable(bare)]))


def unquoted(text: str) -> str:
    """Return what a token stands for, as far as that can be told without a vocabulary."""
    if _QUOTED.fullmatch(text):
        with suppress(ValueError):
            return str(json.loads(text))
    return text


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

    def find(self, text: str) -> int | None:
        """Return the index of the word that a text spells. Case matters only where it tells two words apart."""
        return self._index_of.get(text, self._index_of_lower_case.get(text.lower()))

    def matches(self, line: str, start: int) -> Parses[str]:
        """Yield each word that begins at `start`, the longest first. None ends in the middle of a word of the line."""
        for length in self._lengths:
            end = start + length
            index = self.find(line[start:end]) if end <= len(line) else None
            if index is None:
                continue
            ends_inside_word = line[end - 1].isalnum() and re.match(r"\w", line[end : end + 1])
            if not ends_inside_word:
                yield self.words[index], end

    def unknown(self, token: Token, expected: str) -> Mistake:
        """Return the mistake of a token that is none of the words, and suggest the nearest."""
        word = unquoted(token.text)
        return Mistake(token.start, f"{quoted(word)} is not {expected}. {suggest_name(word, self.words)}")


def unexpected(token: Token, expected: str) -> Mistake:
    """Return the mistake of finding a token, or the end of the line, in place of something else."""
    instead = f"found {quoted(token.text)}" if token.text else "the line ends"
    return Mistake(token.start, f"expected {expected}, but {instead}.")


class Scanner:
    """A scanner matches tokens in one line.

    It has no current position, so a parser can try an alternative by simply asking about an earlier one. Every match
    skips any white space before the token.
    """

    def __init__(self, line: str) -> None:
        self.line = line

    def match(self, pattern: str, start: int) -> re.Match[str] | None:
        """Match a regular expression at `start`, in any case."""
        return re.compile(pattern, re.IGNORECASE).match(self.line, self._skip_spaces(start))

    def words(self, vocabulary: Vocabulary, start: int) -> Parses[str]:
        """Yield each word of a vocabulary that begins at `start`, the longest first."""
        return vocabulary.matches(self.line, self._skip_spaces(start))

    def values(self, start: int) -> Parses[Token]:
        """Yield each text from `start` on that could be a value, the shortest first."""
        start = self._skip_spaces(start)
        if in_quotes := _QUOTED.match(self.line, start):
            yield self.token(start, in_quotes.end()), in_quotes.end()
            return
        n_keywords = 0
        for end in _END_OF_VALUE.finditer(self.line, start):
            if end.start() > start:
                yield self.token(start, end.start()), end.start()
            n_keywords += bool(end["keyword"])
            if n_keywords > _MAX_KEYWORDS_IN_BARE_VALUE:
                return

    def list_item(self, start: int) -> tuple[Token, int]:
        """Return a category of a list, and its end. It has one parse, as one with a comma or a brace is quoted."""
        item = _LIST_ITEM.match(self.line, self._skip_spaces(start))
        assert item is not None
        return self.token(*item.span()), item.end()

    def unknown_name(self, start: int) -> Token:
        """Return the text at `start` that was probably meant as a name."""
        name = _UNKNOWN_NAME.match(self.line, self._skip_spaces(start))
        assert name is not None
        return self.token(*name.span())

    def token(self, start: int, end: int | None = None) -> Token:
        """Return the text between two positions, or up to the end of the line, without the spaces around it."""
        start = self._skip_spaces(start)
        return Token(self.line[start:end].rstrip(), start)

    def expected(self, description: str, start: int) -> Mistake:
        """Return the mistake of a line that does not go on as described."""
        return unexpected(self.token(start), description)

    def _skip_spaces(self, start: int) -> int:
        """Return the first position from `start` on that holds no white space."""
        spaces = _SPACES.match(self.line, start)
        assert spaces is not None
        return spaces.end()
