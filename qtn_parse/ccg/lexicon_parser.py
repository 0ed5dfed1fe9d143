"""CCG parsing with a user's lexicon."""

import reprlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import ClassVar, final

from qtn_parse.ccg.category import parse_category
from qtn_parse.ccg.chart import best_parse
from qtn_parse.ccg.derivation import Derivation, Node
from qtn_parse.ccg.lexicon import Lexicon, read_lexicon
from qtn_parse.decoding import read_text
from qtn_parse.parser import AbstractParser
from qtn_parse.tokens import Tokenizer

MAX_WORDS = 250
MAX_LEXICON_BYTES = 2**26

OTHER_WORDS = "<unk>"  # Its entries serve every word that has none.

_STOPS = (".", "!", "?")
_MAX_PIECES = 16  # of the tokeniser's, in one entry such as "mother-in-law"
_MARKS = {mark: (parse_category("." if mark in "!?" else mark),) for mark in ",.;:!?"}


@final
@dataclass(frozen=True)
class LexiconParser(AbstractParser[Derivation]):
    r"""Finds one derivation of the lexicon's first primitive, with application wherever that will do.

    Failing that it reads a noun phrase, and failing that several sentences or noun phrases in a row.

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
        goals, entries = read_lexicon(self.lexicon_text)
        return Lexicon(goals, _MARKS | entries)

    @cached_property
    def _search(self) -> Callable[..., tuple[Node, ...] | None]:
        """Sentences whose words have the same categories share one search."""
        return lru_cache(maxsize=4096)(best_parse)

    def _parse_batch(self, texts: list[str]) -> Iterator[Derivation | ValueError]:
        for text in texts:
            try:
                yield self._parse_words([word for chunk in text.split() for word in self._split(chunk)])
            except ValueError as error:
                yield error

    def _split(self, chunk: str) -> Iterator[str]:
        """The tokens of a run of non-spaces, joined again where the lexicon lists them as one word."""
        entries = self._lexicon.entries
        pieces = [chunk] if chunk in entries else Tokenizer(rules=1).split(chunk)
        start = 0
        while start < len(pieces):
            ends = range(min(len(pieces), start + _MAX_PIECES), start, -1)
            end = next((end for end in ends if "".join(pieces[start:end]) in entries), start + 1)
            yield "".join(pieces[start:end])
            start = end

    def _parse_words(self, words: list[str]) -> Derivation:
        goals, entries = self._lexicon
        sentences = _sentences(words)
        if max(map(len, sentences)) > MAX_WORDS:
            raise ValueError(f"Expected a sentence of at most {MAX_WORDS} words, got a longer one.")
        unknown = [word for word in dict.fromkeys(words) if word not in entries]
        if unknown and OTHER_WORDS not in entries:
            raise ValueError(
                f"Not in the lexicon: {', '.join(map(repr, unknown)):.300}. Add an entry for each, "
                f"or one such as '{OTHER_WORDS} => N' for all other words."
            )
        if len(words) <= MAX_WORDS and (whole := self._nodes(words)):
            return Derivation(whole)
        nodes: list[Node] = []
        for sentence in sentences:
            if not (found := self._nodes(sentence)):
                raise ValueError(
                    f"Found no parse of {' '.join(sentence)!r:.300} as {' or '.join(map(str, goals))}. "
                    "Check its words' categories."
                )
            if nodes:  # A unary rule turns each further sentence into a modifier of the text so far.
                so_far = nodes[-1].category
                found += [Node(so_far.taking("\\", so_far), 1), Node(so_far, 2)]
            nodes += found
        return Derivation(nodes)

    def _nodes(self, words: list[str]) -> list[Node]:
        """The nodes of the best parse, or none."""
        goals, entries = self._lexicon
        nodes = self._search(tuple(entries.get(word) or entries[OTHER_WORDS] for word in words), goals)
        remaining = iter(words)
        return [node if node.arity else node._replace(word=next(remaining)) for node in nodes or ()]


def _sentences(words: list[str]) -> list[list[str]]:
    """The words, cut after each run of full stops, question marks and exclamation marks."""
    sentences: list[list[str]] = [[]]
    for previous, word in zip(["", *words], words, strict=False):
        if previous in _STOPS and word not in _STOPS and sentences[-1][0] not in _STOPS:
            sentences.append([])
        sentences[-1].append(word)
    return sentences
