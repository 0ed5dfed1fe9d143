"""Trees of merges: PTN, TTN and STN (Harvey, Yeung and Meichanetzidis 2023, section 2)."""

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from qtn_circuits import Scheme, SchemeBuilder
from qtn_circuits.scheme import MERGES, SEQUENCE_TABLES, SHARED, WORDS
from qtn_parse import Tree

from ..data.readers import Reading
from ..data.vocabulary import Tokens
from .base import AbstractWiring
from .layout import Forest, Layout, Leaves, ranges, ranks


class Merges(NamedTuple):
    """A binary tree over n tokens: token i is node i, merge j is node n + j, and the last is the root."""

    children: Int[np.ndarray, "merges 2"]
    heights: Int[np.ndarray, " merges"]

    @classmethod
    def of(cls, children: Sequence[tuple[int, int]]) -> "Merges":
        """The tree in which each merge has these two nodes as its inputs.

        >>> Merges.of([(1, 2), (0, 3)]).heights.tolist()
        [1, 2]
        """
        heights = [0] * (len(children) + 1)
        for left, right in children:
            heights.append(1 + max(heights[left], heights[right]))
        return cls(
            np.array(children, np.int32).reshape(-1, 2), np.array(heights[len(children) + 1 :], np.int32)
        )


class AbstractTreeWiring(AbstractWiring):
    """A wiring of merges alone, which lays out a data set at array speed. Define `merges`."""

    applies_sharing = True

    @abc.abstractmethod
    def merges(self, length: int, tree: Tree | None) -> Merges:
        """The tree of merges over an input of `length` tokens."""

    def scheme(self, tokens: Sequence[str], tree: Any) -> Scheme:
        merges, wires = self.merges(len(tokens), tree), SchemeBuilder()
        nodes = [wires.word(token) for token in tokens]
        keys = merge_keys(self.sharing, merges.heights, np.array([len(tokens) - 1]), [tree])
        for (left, right), key in zip(merges.children.tolist(), *keys.lists(), strict=True):
            nodes.append(wires.merge(nodes[left], nodes[right], key))
        return wires.finish(nodes[-1])

    def layout(self, reading: Reading) -> Layout:
        lengths, merges = reading.tokens.lengths, self.merges
        if self.syntactic:
            trees = list(map(merges, lengths.tolist(), reading.syntax or ()))
        else:
            by_length = {length: merges(length, None) for length in np.unique(lengths).tolist()}
            trees = list(map(by_length.__getitem__, lengths.tolist()))
        children, heights = map(np.concatenate, zip(*trees, strict=True))
        counts = lengths - 1
        n_leaves = np.repeat(lengths.astype(np.int32), counts)[:, None]
        children = np.where(children < n_leaves, ~children, children - n_leaves)
        keys, zeros = merge_keys(self.sharing, heights, counts, reading.syntax or ()), np.zeros_like(heights)
        return Layout(
            dict(SEQUENCE_TABLES),
            {WORDS: Leaves(reading.tokens, ranges(0, lengths))},
            [(MERGES, key) for key in keys.keys],
            np.bincount(keys.numbers, minlength=len(keys.keys)),
            np.ones_like(lengths),
            1,
            Forest(counts, children, heights, keys.numbers, zeros, zeros, counts - 1),
        )


def merge_keys(
    sharing: str, heights: Int[np.ndarray, " merges"], counts: Int[np.ndarray, " trees"], trees: Sequence[Any]
) -> Tokens:
    """The key of each merge of some trees, which have `counts` merges each."""
    if sharing == "rule":
        return Tokens.of(tree.labels for tree in trees)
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
        right = np.arange(1, length, dtype=np.int32)
        return Merges(np.stack([np.where(right > 1, length + right - 2, 0), right], 1), right)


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
        return Merges.of(children)


class Syntax(AbstractTreeWiring):
    """The merges follow each input's own tree."""

    family = "STN"
    syntactic = follows_tree = True
    sharings = ("uniform", "height", "position", "rule")

    def merges(self, length: int, tree: Tree | None) -> Merges:
        assert tree is not None
        return Merges.of(tree.merges)
