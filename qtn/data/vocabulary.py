"""A data set's tokens as numbers, and the words that a model trains."""

import functools
import itertools
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Int

from qtn_parse.tokens import Tokenizer

from .dataset import Dataset
from .runs import number_items, number_runs, spans

PAD, UNKNOWN = "<pad>", "<unk>"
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
        lengths: list[int] = []

        def measured(row: Iterable[str]) -> Collection[str]:
            row = tuple(row)
            lengths.append(len(row))
            return row

        keys, numbers = number_items(itertools.chain.from_iterable(map(measured, rows)))
        return cls(keys, numbers, np.array(lengths, int))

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
    """The tokenizer sees each distinct piece once, and NumPy spreads its answers over the rows."""

    @functools.cache
    def key(piece: str) -> str:
        return word_key(tokenizer.normalise(piece))

    def plain(pieces: list[str]) -> Bool[np.ndarray, " pieces"]:
        """Which pieces are one word that needs no change but of case."""
        simple = np.fromiter(map(str.isalnum, pieces), bool) & np.fromiter(map(str.isascii, pieces), bool)
        return simple & (not tokenizer.lemmas and not tokenizer.sequence)

    def cased(pieces: list[str]) -> np.ndarray:
        return np.fromiter(map(str.lower, pieces) if tokenizer.lower else pieces, object)

    if from_trees or tokenizer.unit != "word":
        rows = (tree.leaves for tree in data.trees or ()) if from_trees else map(tokenizer.split, data.texts)
        pieces = Tokens.of(rows)
        words, others = cased(pieces.keys), np.flatnonzero(~plain(pieces.keys))
        words[others] = [key(pieces.keys[i]) for i in others.tolist()]
        keys, numbers = number_items(words.tolist())
        return Tokens(keys, numbers.take(pieces.numbers), pieces.lengths)

    # No word crosses a space, and most runs between spaces are one plain word that is its own key.
    runs, uses, lengths = number_runs(data.texts)
    others = np.flatnonzero(~plain(runs))
    cut = [list(map(key, tokenizer.split(runs[i]))) for i in others.tolist()]
    sizes = np.ones(len(runs), int)
    sizes[others] = list(map(len, cut))
    starts = sizes.cumsum() - sizes
    words = cased(runs).repeat(sizes)
    words[spans(starts[others], sizes[others])] = np.fromiter(itertools.chain.from_iterable(cut), object)
    keys, numbers = number_items(words.tolist())

    # Every use of a run starts as its first word. The few uses with more words, or none, are then put right.
    counts = sizes.take(uses)
    tokens = np.append(numbers, np.int32(0)).take(starts).take(uses).repeat(counts)
    odd = np.flatnonzero(counts != 1)
    shifts = np.concatenate([[0], (counts[odd] - 1).cumsum()])
    places, sources = spans(odd + shifts[:-1], counts[odd]), spans(starts.take(uses[odd]), counts[odd])
    tokens.put(places, numbers.take(sources))
    before: np.ndarray = shifts.take(np.searchsorted(odd, lengths.cumsum()))  # the shift at each row's end
    return Tokens(keys, tokens, lengths + np.diff(before, prepend=0))
