"""A data set's tokens as numbers, and the words that a model trains."""

import itertools
import re
import weakref
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from qtn_parse.tokens import Tokenizer

from .dataset import Dataset

PAD, UNKNOWN = "<pad>", "<unk>"
_RESERVED = re.compile(rf"\\*({PAD}|{UNKNOWN})")


def word_key(token: str) -> str:
    """A token's key. Text that spells a special token gains a backslash, so that it stays text."""
    return "\\" + token if _RESERVED.fullmatch(token) else token


class Tokens(NamedTuple):
    keys: list[str]  # distinct, in order of first use
    numbers: Int[np.ndarray, " tokens"]
    lengths: Int[np.ndarray, " examples"]

    def lists(self) -> Iterable[list[str]]:
        """Each example's keys."""
        stream = map(self.keys.__getitem__, self.numbers.tolist())
        return (list(itertools.islice(stream, length)) for length in self.lengths.tolist())

    def vocabulary(self, min_count: int) -> tuple[str, ...]:
        """The keys that occur at least `min_count` times, commonest first."""
        counts = np.bincount(self.numbers)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        return tuple(map(self.keys.__getitem__, order.tolist()))


_cache: weakref.WeakKeyDictionary[Dataset, dict[tuple[Tokenizer, bool], Tokens]] = weakref.WeakKeyDictionary()


def tokenise(data: Dataset, tokenizer: Tokenizer, from_trees: bool) -> Tokens:
    """The tokens of the texts, or the leaves of the trees."""
    known = _cache.setdefault(data, {})
    if (tokenizer, from_trees) not in known:
        rows = (tree.leaves for tree in data.trees or ()) if from_trees else map(tokenizer.split, data.texts)
        pieces: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        keys: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        numbered = [np.fromiter(map(pieces.__getitem__, row), np.int32, len(row)) for row in rows]
        normalised = np.array([keys[word_key(tokenizer.normalise(piece))] for piece in pieces], np.int32)
        lengths = np.array([*map(len, numbered)])
        known[tokenizer, from_trees] = Tokens(list(keys), normalised[np.concatenate(numbered)], lengths)
    return known[tokenizer, from_trees]
