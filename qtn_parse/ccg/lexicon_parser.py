"""CCG parsing with a user's lexicon."""

import reprlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import ClassVar, final

from qtn_parse.ccg.category import parse_category
from qtn_parse.ccg.chart import best_parse
from qtn_parse.ccg.derivation import Derivation
from qtn_parse.ccg.lexicon import Lexicon, read_lexicon
from qtn_parse.decoding import read_text
from qtn_parse.parser import AbstractParser
from qtn_parse.tokens import Tokenizer

MAX_WORDS = 250
MAX_LEXICON_BYTES = 2**26

_MAX_PIECES = 16  # of the tokeniser's, in one entry such as "mother-in-law"
_MARKS = {mark: (parse_category("." if mark in "!?" else mark),) for mark in ",.;:!?"}


@final
@dataclass(frozen=True)
class LexiconParser(AbstractParser[Derivation]):
    r"""Finds one derivation of the lexicon's first primitive, with application wherever that will do.

    >>> parser = LexiconParser(":- S, N \n Ada => N \n runs => S\\N")
    >>> parser.parse("Ada runs.").tree().labels
    ('RP', 'BA')
    """

    name: ClassVar[str] = "lexicon"

    lexicon_text: str = field(repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.lexicon_text, str):
            raise ValueError(
                f"Expected a lexicon's text, got {reprlib.repr(self.lexicon_text)}. For a file use from_file."
            )
        _ = self._lexicon  # a malformed lexicon is refused now

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> "LexiconParser":
        """Read a file in NLTK's lexicon format."""
        text = read_text(Path(path).expanduser(), max_bytes=MAX_LEXICON_BYTES)
        try:
            return cls(text)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error

    @cached_property
    def _lexicon(self) -> Lexicon:
        start, entries = read_lexicon(self.lexicon_text)
        return Lexicon(start, _MARKS | entries)

    def _parse_batch(self, texts: list[str]) -> Iterator[Derivation | ValueError]:
        for text in texts:
            try:
                words = (word for chunk in text.split() for word in self._split(chunk))
                yield self._parse_words(list(islice(words, MAX_WORDS + 1)))
            except ValueError as error:
                yield error

    def _split(self, chunk: str) -> Iterator[str]:
        """The tokens of a run of non-spaces, joined again where the lexicon lists them as one word."""
        entries = self._lexicon.entries
        pieces = [chunk] if chunk in entries else Tokenizer().split(chunk)
        start = 0
        while start < len(pieces):
            ends = range(min(len(pieces), start + _MAX_PIECES), start, -1)
            end = next((end for end in ends if "".join(pieces[start:end]) in entries), start + 1)
            yield "".join(pieces[start:end])
            start = end

    def _parse_words(self, words: list[str]) -> Derivation:
        start, entries = self._lexicon
        if len(words) > MAX_WORDS:
            raise ValueError(f"Expected a sentence of at most {MAX_WORDS} words, got a longer one.")
        if unknown := [word for word in dict.fromkeys(words) if word not in entries]:
            raise ValueError(
                f"Not in the lexicon: {', '.join(map(repr, unknown)):.300}. Add an entry for each."
            )
        nodes = best_parse(tuple(entries[word] for word in words), start)
        if nodes is None:
            raise ValueError(
                f"Found no parse of {' '.join(words)!r:.300} as {start}. Check its words' categories."
            )
        remaining = iter(words)
        return Derivation(node if node.arity else node._replace(word=next(remaining)) for node in nodes)
