"""A data set's tokens as numbers, and the words that a model trains."""

import itertools
import re
import weakref
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from qtn_parse.tokens import Tokenizer, split_run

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
        if from_trees:
            pieces = _numbered(tree.leaves for tree in data.trees or ())
        elif tokenizer.unit == "word":  # No word crosses white space, so each distinct run is cut once.
            runs = _numbered(map(str.split, data.texts))
            pieces = _expanded(runs, _numbered(map(split_run, runs.keys)))
        else:
            pieces = _numbered(map(tokenizer.split, data.texts))
        keys, numbers, _ = _numbered([[word_key(tokenizer.normalise(piece)) for piece in pieces.keys]])
        known[tokenizer, from_trees] = Tokens(keys, numbers[pieces.numbers], pieces.lengths)
    return known[tokenizer, from_trees]


def _numbered(rows: Iterable[Sequence[str]]) -> Tokens:
    numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    lengths = []

    def measured(row: Sequence[str]) -> Sequence[str]:
        lengths.append(len(row))
        return row

    stream = itertools.chain.from_iterable(map(measured, rows))
    numbered = np.fromiter(map(numbers.__getitem__, stream), np.int32)
    return Tokens(list(numbers), numbered, np.array(lengths, int))


def _expanded(outer: Tokens, inner: Tokens) -> Tokens:
    """The rows of `outer`, with key i replaced by row i of `inner`."""
    sizes = inner.lengths[outer.numbers]
    ends = sizes.cumsum()
    places = np.repeat(inner.lengths.cumsum()[outer.numbers] - ends, sizes)
    places += np.arange(len(places))
    lengths = np.diff(ends[outer.lengths.cumsum() - 1], prepend=0)
    return Tokens(inner.keys, inner.numbers[places], lengths)
