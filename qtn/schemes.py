"""The wiring of the sequence models (Harvey, Yeung and Meichanetzidis 2023, section 2) and of diagrams."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from qtn_circuits import Box, Scheme, SchemeBuilder
from qtn_parse import Diagram, Tree, Word, split_type


class Merges(NamedTuple):
    """A binary tree over n tokens: token i is node i, merge j is node n + j, and the last is the root."""

    children: Int[np.ndarray, "merges 2"]
    heights: Int[np.ndarray, " merges"]


def _merges(children: Sequence[tuple[int, int]]) -> Merges:
    heights = [0] * (len(children) + 1)
    for left, right in children:
        heights.append(1 + max(heights[left], heights[right]))
    return Merges(
        np.array(children, np.int32).reshape(-1, 2), np.array(heights[len(children) + 1 :], np.int32)
    )


@functools.lru_cache(maxsize=4096)
def path(n: int) -> Merges:
    """((w0 w1) w2) and so on."""
    return _merges([(n + j - 1 if j else 0, j + 1) for j in range(n - 1)])


@functools.lru_cache(maxsize=4096)
def balanced(n: int) -> Merges:
    """Neighbours merge in pairs, layer by layer. An odd last wire passes up untouched."""
    children: list[tuple[int, int]] = []
    layer = list(range(n))
    while len(layer) > 1:
        first = n + len(children)
        children += zip(layer[::2], layer[1::2], strict=False)
        layer = [*range(first, n + len(children)), *layer[len(layer) // 2 * 2 :]]
    return _merges(children)


def syntactic(tree: Tree) -> Merges:
    return _merges(tree.merges)


def tree_scheme(tokens: Sequence[str], merges: Merges, keys: Sequence[str]) -> Scheme:
    """PTN, TTN and STN: merges alone, with one key for each."""
    scheme = SchemeBuilder()
    wires = [scheme.word(token) for token in tokens]
    for (left, right), key in zip(merges.children.tolist(), keys, strict=True):
        wires.append(scheme.merge(wires[left], wires[right], key))
    return scheme.finish(wires[-1])


def filtered_tree_scheme(tokens: Sequence[str], merges: Merges, keys: Sequence[str]) -> Scheme:
    """SCTN: merges by height, then from the left; before each, its inputs meet their outer neighbours."""
    scheme = SchemeBuilder()
    n = len(tokens)
    # A node's wire is filed under its first token. The live ones form a doubly linked list.
    wires = [scheme.word(token) for token in tokens]
    before, after = list(range(-1, n - 1)), list(range(1, n + 1))
    children, first = merges.children.tolist(), list(range(n))
    for left, _ in children:
        first.append(first[left])
    for j in np.argsort(merges.heights, kind="stable").tolist():
        left, right = first[children[j][0]], first[children[j][1]]
        for a, b in ((before[left], left), (right, after[right])):
            if a >= 0 and b < n:
                wires[a], wires[b] = scheme.filter(wires[a], wires[b], keys[j])
        wires[left] = scheme.merge(wires[left], wires[right], keys[j])
        after[left] = after[right]
        if after[left] < n:
            before[after[left]] = left
    return scheme.finish(wires[0])


def convolution_scheme(tokens: Sequence[str], keys: Sequence[str]) -> Scheme:
    """CTN on a power of two of tokens, with one key for each layer."""
    scheme = SchemeBuilder()
    wires = [scheme.word(token) for token in tokens]
    for key in keys:
        for i in range(1, len(wires) - 1, 2):
            wires[i : i + 2] = scheme.filter(wires[i], wires[i + 1], key)
        wires = [scheme.merge(left, right, key) for left, right in zip(wires[::2], wires[1::2], strict=True)]
    return scheme.finish(wires[0])


class Windows(NamedTuple):
    """How a CTN reads inputs: `number` windows of `size` tokens, the first starting `left` pads early."""

    size: Int[np.ndarray, "*inputs"]
    number: Int[np.ndarray, "*inputs"]
    left: Int[np.ndarray, "*inputs"]


def windows(lengths: Int[np.ndarray, "*inputs"], window: int | None) -> Windows:
    """Slide a window along each input. One that the window covers is padded to its own power of two."""
    size = 2 ** np.ceil(np.log2(np.maximum(lengths, 1))).astype(int)
    size = np.minimum(size, window) if window else size
    return Windows(size, np.maximum(lengths - size + 1, 1), np.maximum(size - lengths, 0) // 2)


def diagram_scheme(
    diagram: Diagram, width: Callable[[str], int], entry: Callable[[Word], tuple[str, str]]
) -> Scheme:
    """A diagram on wires of one qubit. `width` gives a simple type's qubits, `entry` a word's table and key.

    Cups are nested: they join the first qubit of one leg to the last of the other.
    """
    fresh = itertools.count()
    legs = [tuple(itertools.islice(fresh, width(simple))) for simple in diagram.legs]
    holders = [i for i, word in enumerate(diagram.words) for _ in word.type]

    def spiders(copies: Sequence[tuple[int, ...]]) -> list[Box]:
        return [Box(f"spiders {len(wires)}", "", (), wires) for wires in zip(*copies, strict=True)]

    boxes = []
    for left, right in diagram.cups:
        if holders[left] == holders[right]:  # no tensor may hold one wire twice
            boxes += spiders([legs[left], legs[right][::-1]])
        else:
            legs[right] = legs[left][::-1]
    remaining = iter(legs)
    for word in diagram.words:
        own = list(itertools.islice(remaining, len(word.type)))
        if word.kind == "spider":
            odd = [split_type(simple)[1] % 2 for simple in word.type]
            boxes += spiders([leg[::-1] if flip else leg for leg, flip in zip(own, odd, strict=True)])
        elif wires := sum(own, ()):
            boxes.append(Box(*entry(word), (), wires))
    return Scheme(tuple(boxes), sum((legs[position] for position in diagram.outputs), ()))
