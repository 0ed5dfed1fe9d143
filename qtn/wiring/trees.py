"""Trees of merges: PTN, TTN and STN (Harvey, Yeung and Meichanetzidis 2023, section 2)."""

import abc
import functools
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from jaxtyping import Int

from qtn_circuits import Scheme, SchemeBuilder
from qtn_circuits.scheme import MERGES, SEQUENCE_TABLES, SHARED, WORDS
from qtn_parse import Tree

from ..data.readers import Reading
from ..data.vocabulary import Tokens
from .base import AbstractWiring
from .layout import Forest, Layout, Leaves, offsets, ranges, ranks
from .splits import split_layout

flatten = chain.from_iterable
Merges = Sequence[tuple[int, int]]


def heights_of(merges: Merges) -> list[int]:
    """Each merge's height: one more than its higher input, where a token has height 0.

    >>> heights_of([(1, 2), (0, 3)])
    [1, 2]
    """
    heights = [0] * (len(merges) + 1)
    for left, right in merges:
        left, right = heights[left], heights[right]
        heights.append((left if left > right else right) + 1)  # faster than calling `max`
    return heights[len(merges) + 1 :]


class AbstractTreeWiring(AbstractWiring):
    """A wiring of merges alone, which lays out a data set at array speed. Define `merges`."""

    applies_sharing = True

    @abc.abstractmethod
    def merges(self, length: int, tree: Tree | None) -> Merges:
        """The left and the right input of each merge, for an input of `length` tokens.

        Token i is node i, and merge j is node `length` + j. The last merge is the root.
        """

    def scheme(self, tokens: Sequence[str], tree: Any) -> Scheme:
        merges, wires = self.merges(len(tokens), tree), SchemeBuilder()
        nodes = [wires.word(token) for token in tokens]
        keys = merge_keys(self.sharing, np.array(heights_of(merges), int), np.array([len(merges)]), [tree])
        for (left, right), key in zip(merges, *keys.lists(), strict=True):
            nodes.append(wires.merge(nodes[left], nodes[right], key))
        return wires.finish(nodes[-1])

    def layout(self, reading: Reading) -> Layout:
        lengths, counts = reading.tokens.lengths, reading.tokens.lengths - 1
        if self.syntactic:
            merges = functools.partial(type(self).merges, self)  # equinox's bound methods are slow to call
            trees = list(map(merges, lengths.tolist(), reading.syntax or ()))
            children, heights = as_arrays(trees, lengths)
        else:  # inputs of one length have one tree
            distinct, which = np.unique(lengths, return_inverse=True)
            trees = [self.merges(length, None) for length in distinct.tolist()]
            places = ranges(offsets(distinct - 1)[which], counts)
            children, heights = (x.take(places, 0) for x in as_arrays(trees, distinct))
        n_leaves = lengths.astype(np.int32).repeat(counts)[:, None]
        children = np.where(children < n_leaves, ~children, children - n_leaves)
        keys, zeros = merge_keys(self.sharing, heights, counts, reading.syntax or ()), np.zeros_like(heights)
        forest = Forest(counts, children, heights, keys.numbers, zeros, zeros, counts - 1)
        layout = Layout(
            dict(SEQUENCE_TABLES),
            {WORDS: Leaves(reading.tokens, ranges(0, lengths))},
            [(MERGES, key) for key in keys.keys],
            np.bincount(keys.numbers, minlength=len(keys.keys)),
            np.ones_like(lengths),
            1,
            forest,
        )
        return split_layout(layout, forest) if self.by_size else layout


def as_arrays(
    trees: Sequence[Merges], lengths: Int[np.ndarray, " trees"]
) -> tuple[Int[np.ndarray, "merges 2"], Int[np.ndarray, " merges"]]:
    """The children and the heights of all merges, tree after tree."""
    counts = np.fromiter(map(len, trees), int, len(trees))
    nodes = np.fromiter(flatten(flatten(trees)), np.int32, 2 * counts.sum()).reshape(-1, 2)
    uses = np.bincount((nodes + 2 * offsets(counts).repeat(counts)[:, None]).ravel())
    if (counts != lengths - 1).any() or (uses != 1).any():
        raise ValueError("Expected `merges` to use each token, and each merge but the last, exactly once.")
    return nodes, np.fromiter(flatten(map(heights_of, trees)), np.int32, len(nodes))


def merge_keys(
    sharing: str, heights: Int[np.ndarray, " merges"], counts: Int[np.ndarray, " trees"], trees: Sequence[Any]
) -> Tokens:
    """The key of each merge of some trees, which have `counts` merges each."""
    if sharing == "rule":
        return Tokens.of([tree.labels for tree in trees])
    if sharing == "height":
        return Tokens([str(height + 1) for height in range(heights.max(initial=1))], heights - 1, counts)
    if sharing == "position":
        found, numbers = np.unique(heights.astype(int) << 32 | ranks(counts, heights), return_inverse=True)
        return Tokens([f"{x >> 32}:{x & 0xFFFFFFFF}" for x in found.tolist()], numbers, counts)
    return Tokens([SHARED], np.zeros_like(heights), counts)


class Path(AbstractTreeWiring):
    """Tokens merge one by one from the left: ((w0 w1) w2) and so on."""

    family = "PTN"
    is_path = True

    def merges(self, length: int, tree: Tree | None) -> Merges:
        return list(zip([0, *range(length, 2 * length - 2)], range(1, length), strict=False))


class Balanced(AbstractTreeWiring):
    """Neighbours merge in pairs, layer by layer. An odd last wire passes up untouched."""

    family = "TTN"

    def merges(self, length: int, tree: Tree | None) -> Merges:
        children: list[tuple[int, int]] = []
        layer = list(range(length))
        while len(layer) > 1:
            first = length + len(children)
            children += zip(layer[::2], layer[1::2], strict=False)
            layer = [*range(first, length + len(children)), *layer[len(layer) // 2 * 2 :]]
        return children


class Syntax(AbstractTreeWiring):
    """The merges follow each input's own tree."""

    family = "STN"
    syntactic = follows_tree = True
    sharings = ("uniform", "height", "position", "rule")

    def merges(self, length: int, tree: Tree | None) -> Merges:
        assert tree is not None
        return tree.merges
