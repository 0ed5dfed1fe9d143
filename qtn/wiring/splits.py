"""Keys that tell merges apart by the sizes of their inputs, so that each can weigh them as it should.

A merge whose left input holds about 2^k times as many words as its right one has the *split* k. Its key then
ends in " @k", as in "shared @-2". An even merge keeps its plain key.
"""

import re
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from qtn_circuits.scheme import Kind, Scheme

from .layout import Forest, Layout, offsets
from .sharing import stand_in

_SPLIT = re.compile(r"(.*) @(-?\d+)", re.DOTALL)


def split_scheme(scheme: Scheme) -> Scheme:
    """The scheme with each merge of two wires keyed by its split too."""
    sizes: dict[int, int] = {}
    boxes = []
    for box in scheme.boxes:
        own = [sizes[wire] for wire in box.inputs]
        if box.kind == Kind.MERGE:
            if len(own) == 2:
                box = box._replace(key=_keyed(box.key, _splits(np.array(own))))
            own = [sum(own)]
        sizes.update(zip(box.outputs, own or [1] * len(box.outputs), strict=False))
        boxes.append(box)
    return Scheme(tuple(boxes), scheme.outputs)


def split_layout(layout: Layout, forest: Forest) -> Layout:
    """The same for a whole forest, at array speed."""
    firsts = np.repeat(offsets(forest.counts), forest.counts)[:, None]
    children = np.where(forest.children < 0, -1, forest.children + firsts)
    sizes = np.ones(len(children) + 1, int)  # the last one stands for every word
    by_height = np.argsort(forest.heights, kind="stable")
    for merges in np.split(by_height, np.flatnonzero(np.diff(forest.heights[by_height])) + 1):
        sizes[merges] = sizes[children[merges]].sum(1)
    layout, splits = layout.refined(forest.boxes, _splits(sizes[children].T))
    keys = zip(layout.boxes, splits.tolist(), strict=True)
    return layout._replace(boxes=[(table, _keyed(key, split)) for (table, key), split in keys])


def split_of(key: str) -> tuple[str, int]:
    """A key without its split, and the split.

    >>> split_of("NP @-2"), split_of("NP")
    (('NP', -2), ('NP', 0))
    """
    return (found[1], int(found[2])) if (found := _SPLIT.fullmatch(key)) else (key, 0)


def split_stand_in(sharing: str, keys: Sequence[str], key: str) -> str:
    """As `stand_in`, among the trained keys whose split is nearest.

    >>> split_stand_in("rule", ["S", "S @2", "NP @2"], "NP @5")
    'NP @2'
    """
    (plain, wanted), trained = split_of(key), list(map(split_of, keys))
    nearest = min((split for _, split in trained), key=lambda split: abs(split - wanted), default=0)
    alike = [other for other, split in trained if split == nearest]
    return _keyed(plain if plain in alike else stand_in(sharing, alike, plain), nearest)


def _splits(sizes: Int[np.ndarray, "2 *merges"]) -> Int[np.ndarray, "*merges"]:
    return np.rint(np.log2(sizes[0] / sizes[1])).astype(int)


def _keyed(key: str, split: int | np.ndarray) -> str:
    return f"{key} @{split}" if split else key
