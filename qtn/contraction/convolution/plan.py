"""A data set's windows, in one bucket for each size.

With a window of 4, "a b c d e" has two windows in the bucket of size 4, and "a b" one in that of size 2.
"""

import math
from collections.abc import Mapping

import numpy as np
from jaxtyping import Float

from ...wiring.layout import Layout, Windows
from ..engine import AbstractPlan, Arithmetic
from ..ragged import Ragged, power_of_two
from ..tuning import CHUNK_NUMBERS, FEW_SITES, LEAST_ROOM
from .run import Bucket, ConvolutionEngine
from .top import top_of


class ConvolutionPlan(AbstractPlan):
    def __init__(
        self, layout: Layout, windows: Windows, box_rows: np.ndarray, arithmetic: Arithmetic, averaged: bool
    ) -> None:
        self._arithmetic, self._averaged, self._windows = arithmetic, averaged, windows
        self._layers = tuple(tuple(box_rows[list(x)].tolist()) for x in (windows.filters, windows.merges))
        self._sizes, which = np.unique(windows.sizes, return_inverse=True)
        self.loads = {str(size): layout.circuits * (windows.sizes == size) for size in self._sizes}
        self.arrays = tuple(map(Ragged.of, self.loads.values()))
        wire = arithmetic.wire
        tops = [top_of(int(size), wire.dim) for size in self._sizes]
        self.multiply_adds = np.array([top.multiply_adds for top in tops])[which] * layout.circuits
        self._shared = layout.circuits * (windows.sizes + 4.0 * wire.parts * wire.dim)
        self.numbers = np.array([self._window_numbers(size) for size in self._sizes])[which] + self._shared

    def engine(self, lanes: int, rooms: Mapping[str, int]) -> ConvolutionEngine:
        buckets = []
        for size in self._sizes.tolist():
            room = rooms[str(size)] if self._averaged else min(lanes, rooms[str(size)])
            if self._averaged and lanes == 1 and size <= FEW_SITES:  # so that single inputs share a program
                room = max(room, LEAST_ROOM)
            chunks = math.ceil(room / power_of_two(CHUNK_NUMBERS / self._window_numbers(size)))
            buckets.append(Bucket(size, chunks, math.ceil(room / chunks)))
        return ConvolutionEngine(self._arithmetic.rescaled, self._averaged, tuple(buckets), *self._layers)

    def divisible(self) -> Float[np.ndarray, " sentences"]:
        return self._shared

    def advice(self, sentence: int, numbers: float) -> str:
        size = int(self._windows.sizes[sentence])
        while size > 1 and self._window_numbers(size) > numbers:
            size //= 2
        if self._averaged:
            return f"A window of up to {size} tokens would fit."
        return f"Inputs of up to {size} tokens would fit, and CTNS reads any length in such windows."

    def _window_numbers(self, size: int) -> float:
        return 2 * self._arithmetic.wire.parts * top_of(int(size), self._arithmetic.wire.dim).entries
