"""The reader of a Born machine, which also writes tokens back as text."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import equinox as eqx
import numpy as np

from .dataset import Dataset
from .readers import AbstractReader, TextReader

MASK = "<mask>"

_ALPHABET = 64  # up to this many distinct tokens are taken to be all that there are
_PRIVATE_USE = 0xF0000  # characters from here up have no meaning of their own


class GenerativeReader(TextReader):
    """Words or characters, each in one spelling only, so that a text is counted once.

    Attributes:
        closed: whether the training tokens are the only ones. Otherwise the unknown token stands for the
            rest. None leaves it to the data: a large vocabulary with words that occur once is open.
    """

    closed: bool | None = eqx.field(static=True, default=None, kw_only=True)  # type: ignore[assignment]

    def __check_init__(self) -> None:
        if self.tokenizer.unit == "kmer":
            raise ValueError("K-mers overlap, so a Born machine cannot draw them freely. Use characters.")

    def prepare(self, train: Dataset) -> Self:
        if self.closed is not None:
            return self
        counts = np.bincount(self.read(train).tokens.numbers)
        return replace(
            self, closed=self.min_count == 1 and bool(len(counts) <= _ALPHABET or counts.min() > 1)
        )

    def other_spellings(self, token: str) -> Sequence[str]:
        return ()

    def write(self, tokens: Sequence[str]) -> str:
        """The text of some tokens."""
        return self.separator.join(tokens)

    def read_masked(self, text: str) -> list[str | None]:
        """The tokens of a text, with None for each `<mask>`.

        >>> GenerativeReader().read_masked("a <mask> film.")
        ['a', None, 'film', '.']
        """
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f'Expected a text such as "a {MASK} film"; got {text!r:.60}.')
        blank = next(x for x in map(chr, itertools.count(_PRIVATE_USE)) if x not in text)
        marked = self.write(["", blank, ""]).join(text.split(MASK))
        return [None if x == blank else self.tokenizer.normalise(x) for x in self.tokenizer.split(marked)]

    @property
    def separator(self) -> str:
        """What stands between two tokens of a text."""
        return " " if self.tokenizer.unit == "word" else ""


def split_keeping_tokens(
    data: Dataset, share: float, seed: int, reader: AbstractReader
) -> tuple[Dataset, Dataset]:
    """As `data.split`, but a row is held out only if all its tokens are also in the rest.

    If no row can be spared, all serve as both.
    """
    tokens, numbered = reader.read(data).tokens, data.replace(lines=range(len(data)))
    held = np.isin(np.arange(len(data)), numbered.split(share, seed)[1].lines)
    owners = np.repeat(np.arange(len(data)), tokens.lengths)
    held[owners[~np.isin(tokens.numbers, tokens.numbers[~held[owners]])]] = False
    return (data[~held], data[held]) if held.any() else (data, data)
