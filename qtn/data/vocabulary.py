"""A data set's tokens as numbers, and the words that a model trains."""

import functools
import itertools
import re
import struct
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Int

from qtn_parse.tokens import Tokenizer, split_run

from .dataset import Dataset

PAD, UNKNOWN = "<pad>", "<unk>"
_NUMBER = struct.Struct("=i")
_RESERVED = re.compile(rf"\\*({PAD}|{UNKNOWN})")


def word_key(token: str) -> str:
    """A token's key. Text that spells a special token gains a backslash, so that it stays text."""
    return "\\" + token if _RESERVED.fullmatch(token) else token


class Tokens(NamedTuple):
    keys: list[str]  # distinct, in order of first use
    numbers: Int[np.ndarray, " tokens"]
    lengths: Int[np.ndarray, " examples"]

    @classmethod
    def of(cls, rows: Iterable[Iterable[str]]) -> Self:
        """Number the keys of each row. A row may be empty."""
        keys: dict[str, int] = defaultdict(itertools.count().__next__)
        numbered = [list(map(keys.__getitem__, row)) for row in rows]
        numbers = np.fromiter(itertools.chain.from_iterable(numbered), np.int32)
        return cls(list(keys), numbers, np.fromiter(map(len, numbered), int))

    def lists(self) -> Iterable[list[str]]:
        """Each example's keys."""
        stream = map(self.keys.__getitem__, self.numbers.tolist())
        return (list(itertools.islice(stream, length)) for length in self.lengths.tolist())

    def vocabulary(self, min_count: int) -> tuple[str, ...]:
        """The keys that occur at least `min_count` times, commonest first."""
        counts = np.bincount(self.numbers)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        return tuple(map(self.keys.__getitem__, order.tolist()))


def tokenise(data: Dataset, tokenizer: Tokenizer, from_trees: bool) -> Tokens:
    """The tokens of the texts, or the leaves of the trees."""
    return data.derived(("tokens", tokenizer, from_trees), lambda: _tokenise(data, tokenizer, from_trees))


def _tokenise(data: Dataset, tokenizer: Tokenizer, from_trees: bool) -> Tokens:
    """Numbers travel as packed bytes, so that a cached piece or run costs no Python code at all."""
    keys: dict[str, int] = {}

    @functools.cache
    def piece(text: str) -> bytes:
        return _NUMBER.pack(keys.setdefault(word_key(tokenizer.normalise(text)), len(keys)))

    @functools.cache
    def run(text: str) -> bytes:
        return b"".join(map(piece, split_run(text)))

    if from_trees:
        rows = [b"".join(map(piece, tree.leaves)) for tree in data.trees or ()]
    elif tokenizer.unit == "word":  # No word crosses white space.
        rows = [b"".join(map(run, text.split())) for text in data.texts]
    else:
        rows = [b"".join(map(piece, tokenizer.split(text))) for text in data.texts]
    lengths = np.array([len(row) // _NUMBER.size for row in rows], int)
    return Tokens(list(keys), np.frombuffer(bytearray().join(rows), np.int32), lengths)
