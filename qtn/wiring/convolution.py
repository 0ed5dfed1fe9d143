"""CTN and CTNS: layers of filters and merges (Harvey, Yeung and Meichanetzidis 2023, section 2)."""

from collections.abc import Sequence
from typing import Any

import equinox as eqx
import numpy as np
from jaxtyping import Int

from qtn_circuits import Scheme, SchemeBuilder
from qtn_circuits.checks import whole
from qtn_circuits.scheme import FILTERS, MERGES, SEQUENCE_TABLES, SHARED, WORDS

from ..data.readers import Reading
from ..data.vocabulary import PAD, UNKNOWN, Tokens
from .base import AbstractWiring
from .layout import Layout, Leaves, Windows, offsets, ranges


class Convolution(AbstractWiring):
    """Each layer filters the wires (1, 2), (3, 4) and so on, and then merges (0, 1), (2, 3) and so on.

    A circuit's tokens are padded to a power of two. With a `window`, itself a power of two, a longer input
    gets one circuit for each run of that many tokens.
    """

    window: int | None = eqx.field(static=True, default=None)  # type: ignore[assignment]
    special_tokens = (UNKNOWN, PAD)

    def __check_init__(self) -> None:
        if self.window is not None and whole(self.window, "the window", 1) & (self.window - 1):
            raise ValueError(f"Expected the window to be a power of two, such as 4 or 8; got {self.window}.")

    @property
    def family(self) -> str:
        return "CTNS" if self.window else "CTN"

    def pieces(self, tokens: Sequence[str]) -> Sequence[Sequence[str]]:
        size = min(self.window or len(tokens), len(tokens))
        return [tokens[first : first + size] for first in range(len(tokens) - size + 1)]

    def scheme(self, tokens: Sequence[str], tree: Any) -> Scheme:
        missing, scheme = int(_padded(np.array(len(tokens)))) - len(tokens), SchemeBuilder()
        wires = list(map(scheme.word, [*[PAD] * (missing // 2), *tokens, *[PAD] * (missing - missing // 2)]))
        while len(wires) > 1:
            for i in range(1, len(wires) - 1, 2):
                wires[i : i + 2] = scheme.filter(wires[i], wires[i + 1])
            wires = list(map(scheme.merge, wires[::2], wires[1::2]))
        return scheme.finish(wires[0])

    def layout(self, reading: Reading) -> Layout:
        if self.sharing == "position":  # the engine for windows has one box for a whole layer
            return super().layout(reading)
        keys, numbers, lengths = reading.tokens
        sizes = np.minimum(_padded(lengths), self.window or np.iinfo(int).max)
        padded = np.maximum(lengths, sizes)
        places = ranges(offsets(padded) + (padded - lengths) // 2, lengths)
        leaves, positions = (np.full(padded.sum(), x, np.int32) for x in (len(keys), -1))
        leaves[places], positions[places] = numbers, ranges(0, lengths)
        tokens = Tokens(keys + [PAD] * bool((padded > lengths).any()), leaves, padded)

        heights = range(1, int(sizes.max()).bit_length())
        layers = [SHARED if self.sharing == "uniform" else str(height) for height in heights]
        filters, merges = [(FILTERS, key) for key in layers[:-1]], [(MERGES, key) for key in layers]
        boxes = list(dict.fromkeys(filters + merges))
        return Layout(
            dict(SEQUENCE_TABLES),
            {WORDS: Leaves(tokens, positions)},
            boxes,
            np.ones(len(boxes), int),
            padded - sizes + 1,
            1,
            Windows(sizes, tuple(map(boxes.index, filters)), tuple(map(boxes.index, merges))),
        )


def _padded(lengths: Int[np.ndarray, "*inputs"]) -> Int[np.ndarray, "*inputs"]:
    """The smallest power of two that holds each length."""
    return 2 ** np.ceil(np.log2(np.maximum(lengths, 1))).astype(int)
