"""A data set's merges, sorted into stages of independent ones.

In "(a b) (c d)", the two lower merges make stage 0, with the ranks 0 and 1, and the root makes stage 1.
"""

import math
from collections.abc import Mapping

import jax
import numpy as np

from qtn_circuits.scheme import MERGES

from ...wiring.layout import Forest, Layout, ranks
from ..engine import AbstractPlan, Arithmetic
from ..ragged import Ragged, power_of_two
from ..tuning import (
    CPU_STEP_WORK,
    GPU_STEP_WORK,
    LANE_WORK,
    LEAST_LANES,
    LEAST_ROOM,
    LEAST_STAGES,
    MIXED_WORK,
    SMALL_NODE,
)
from .run import ForestArrays, ForestEngine
from .sweep import StepShape


class ForestPlan(AbstractPlan):
    def __init__(
        self, layout: Layout, forest: Forest, box_rows: np.ndarray, arithmetic: Arithmetic, averaged: bool
    ) -> None:
        self._arithmetic, self._averaged = arithmetic, averaged
        size, counts = arithmetic.wire.parts * arithmetic.wire.dim, forest.counts
        # The engine's tensors are a merge, a filter's left output and its right one, for each row in turn.
        is_filter = np.array([table != MERGES for table, _ in layout.boxes], np.int32)
        keys = (box_rows * 3 + is_filter if is_filter.any() else box_rows)[forest.boxes] + forest.outputs
        stages = forest.heights - 1
        # A step with several tensors does the work of all of them, so costly ones get stages of their own.
        n_tensors, one_key = int(keys.max(initial=0)) + 1, np.zeros(stages.max(initial=0) + 1, keys.dtype)
        one_key[stages] = keys
        self._mixed = bool((one_key[stages] != keys).any())
        if self._mixed and n_tensors * size**3 > MIXED_WORK:
            stages = np.unique(stages.astype(np.int64) * n_tensors + keys, return_inverse=True)[1]
            self._mixed = False
        self._n_stages = power_of_two(max(LEAST_STAGES, stages.max(initial=0) + 1))
        self._by_height = np.array_equal(stages, forest.heights - 1)
        within = ranks(counts, stages)
        self._stage_chances = np.bincount(stages[within == 0]) / len(counts)  # that a sentence has each

        merges = np.stack([*forest.children.T, keys, forest.circuits, stages, within], 1, dtype=np.int32)
        self.arrays = ForestArrays(Ragged.of(counts, merges), Ragged.of(layout.circuits, forest.roots))
        self.loads = {"merges": counts, "circuits": layout.circuits}
        self.multiply_adds = counts * float(size) ** 3
        self.numbers = (counts + 1.0) * (4 * size + 8)

    def engine(self, lanes: int, rooms: Mapping[str, int]) -> ForestEngine:
        room = max(LEAST_ROOM, rooms["merges"])
        small = self._arithmetic.wire.parts * self._arithmetic.wire.dim <= SMALL_NODE
        shape = StepShape(self._width(lanes, room), self._mixed, small)
        if room == LEAST_ROOM:  # one shape for all short inputs, so that predicting them seldom compiles
            shape = StepShape(LEAST_LANES, self._mixed or small, small)
        return ForestEngine(
            self._arithmetic,
            room,
            n_stages=min(self._n_stages, room) if self._by_height else self._n_stages,
            shape=shape,
            circuit_room=rooms["circuits"] if self._averaged else None,
        )

    def _width(self, lanes: int, room: int) -> int:
        """The lanes of a step. Wider steps are fewer, but each stage leaves half of its last step idle."""
        wire = self._arithmetic.wire
        n_stages = max(1.0, float((1 - (1 - self._stage_chances) ** lanes).sum()))
        lane_work = (wire.parts * wire.dim) ** 3 + LANE_WORK
        step_lanes = (
            LEAST_LANES + (CPU_STEP_WORK if jax.default_backend() == "cpu" else GPU_STEP_WORK) / lane_work
        )
        best = math.sqrt(2 * room * step_lanes / n_stages)
        return max(LEAST_LANES, power_of_two(min(best, room / 2) / math.sqrt(2)))
