"""A data set's merges, sorted into stages of independent ones.

In "(a b) (c d)", the two lower merges make stage 0, with the ranks 0 and 1, and the root makes stage 1.
"""

from collections.abc import Mapping

import numpy as np

from qtn_circuits.scheme import MERGES

from ...wiring.layout import Forest, Layout, ranks
from ..engine import AbstractPlan, Arithmetic
from ..ragged import Ragged, power_of_two
from ..tuning import LEAST_LANES, LEAST_ROOM, LEAST_STAGES, SMALL_NODE, STEPS_PER_STAGE
from .run import ForestArrays, ForestEngine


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
        if size > SMALL_NODE and len(layout.boxes) > 1:  # a step of large nodes has one tensor
            cells = stages.astype(np.int64) * (keys.max(initial=0) + 1) + keys
            stages = np.unique(cells, return_inverse=True)[1]
        self._n_stages = power_of_two(max(LEAST_STAGES, stages.max(initial=0) + 1))
        self._by_height = np.array_equal(stages, forest.heights - 1)
        within = ranks(counts, stages)
        self._stage_size = len(stages) / max(1, int(np.count_nonzero(within == 0)))  # in one sentence

        merges = np.stack([*forest.children.T, keys, forest.circuits, stages, within], 1, dtype=np.int32)
        self.arrays = ForestArrays(Ragged.of(counts, merges), Ragged.of(layout.circuits, forest.roots))
        self.loads = {"merges": counts, "circuits": layout.circuits}
        self.multiply_adds = counts * float(size) ** 3
        self.numbers = (counts + 1.0) * (4 * size + 8)

    def engine(self, lanes: int, rooms: Mapping[str, int]) -> ForestEngine:
        room = max(LEAST_ROOM, rooms["merges"])
        return ForestEngine(
            self._arithmetic,
            room,
            n_stages=min(self._n_stages, room) if self._by_height else self._n_stages,
            width=power_of_two(max(LEAST_LANES, lanes * self._stage_size / STEPS_PER_STAGE)),
            circuit_room=rooms["circuits"] if self._averaged else None,
        )
