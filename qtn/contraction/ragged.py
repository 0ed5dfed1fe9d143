"""Ragged arrays, and the sort-free scheduling that the engines do with them on the device.

A batch is a list of row numbers, with -1 for filler. Each place in that list is a *lane*. The rows' items
(tokens, merges, products) are laid end to end in the *slots* of an array, whose fixed length is its *room*.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PyTree

from qtn_circuits.arrays import AnyArray
from qtn_circuits.indexing import add_at, take

from ..wiring.layout import ranges
from .tuning import LEAST_ROOM, ROOM_DEVIATIONS

_COARSEST = 2**20  # long arrays are padded to a multiple of this, and short ones to a power of two


def power_of_two(n: float) -> int:
    """The smallest power of two that is at least n."""
    return 1 << max(0, math.ceil(n) - 1).bit_length()


def padded(x: np.ndarray, mode: str = "constant") -> np.ndarray:
    """The array at one of few lengths, so that data sets share programs, and with 32-bit integers."""
    length = min(power_of_two(max(len(x), LEAST_ROOM)), -(-len(x) // _COARSEST) * _COARSEST or LEAST_ROOM)
    longer = np.zeros((length, *x.shape[1:]), np.int32 if x.dtype == np.int64 else x.dtype)
    longer[: len(x)] = x
    if mode == "edge":
        longer[len(x) :] = x[-1]
    return longer


class Slots(NamedTuple):
    """Whose item each slot holds. With 2 items in lane 0, 1 in lane 1 and room for 4:

    lane [0, 0, 1, 1], rank [0, 1, 0, 1], live [True, True, True, False], first [0, 2]
    """

    lane: Int[Array, " room"]
    rank: Int[Array, " room"]
    live: Bool[Array, " room"]
    first: Int[Array, " lanes"]

    @classmethod
    def of(cls, counts: Int[Array, " lanes"], room: int) -> "Slots":
        ends = running_sum(counts)
        passed = running_sum(
            jnp.zeros(room, jnp.int32).at[ends].add(1, mode="drop", wrap_negative_indices=False)
        )
        lane, first = jnp.minimum(passed, len(counts) - 1), ends - counts
        return cls(lane, jnp.arange(room, dtype=jnp.int32) - take(first, lane), passed < len(counts), first)


class Ragged(NamedTuple):
    """Arrays in which row i owns the items from `starts[i]` up to `starts[i + 1]`. The last row is empty."""

    starts: Int[AnyArray, " rows+1"]
    values: PyTree

    @classmethod
    def of(cls, counts: Int[np.ndarray, " rows"], values: PyTree = None) -> "Ragged":
        return cls(padded(np.cumsum(np.pad(counts, 1)), "edge"), jax.tree.map(padded, values))

    def spans(self, rows: Int[Array, " lanes"]) -> tuple[Int[Array, " lanes"], Int[Array, " lanes"]]:
        """Where each row's items start, and how many there are."""
        rows = jnp.where(rows < 0, len(self.starts) - 2, rows)
        return take(self.starts, rows), take(self.starts, rows + 1) - take(self.starts, rows)

    def gather(self, rows: Int[Array, " lanes"], room: int) -> tuple[PyTree, Slots, Int[Array, " room"]]:
        """The rows' values in slots, whose they are, and each one's number in the whole array."""
        starts, counts = self.spans(rows)
        slots = Slots.of(counts, room)
        # Without the barrier, XLA works these out again for each column of each gather.
        slots = jax.lax.optimization_barrier(slots)
        items = jax.lax.optimization_barrier(jnp.where(slots.live, take(starts, slots.lane) + slots.rank, 0))
        return jax.tree.map(lambda x: take(x, items), self.values), slots, items

    def select(self, rows: Int[np.ndarray, " rows"]) -> "Ragged":
        """On the host, a ragged array of these rows alone."""
        starts = np.asarray(self.starts)
        counts = starts[rows + 1] - starts[rows]
        items = ranges(starts[rows], counts)
        return Ragged.of(counts, jax.tree.map(lambda x: x[items], self.values))


def running_sum(x: Int[Array, " n"]) -> Int[Array, " n"]:
    """On a CPU a plain loop is one kernel where `cumsum` is up to ten, and it runs several times faster."""

    def loop(x: Array) -> Array:
        return jax.lax.scan(lambda total, item: (total + item,) * 2, jnp.int32(0), x)[1]

    return jax.lax.platform_dependent(
        x.astype(jnp.int32), cpu=loop, default=lambda x: x.cumsum(dtype=x.dtype)
    )


def schedule(
    stages: Int[Array, " room"], ranks: Int[Array, " room"], slots: Slots, n_stages: int
) -> tuple[Int[Array, " room"], Int[Array, " stages+1"]]:
    """Each item's place when all are ordered by stage, and where each stage starts. Dead slots get -1.

    `ranks` count the earlier items of the same row and stage, so counting does the work of sorting.
    """
    n_lanes = len(slots.first)
    cells = jnp.where(slots.live, stages * n_lanes + slots.lane, 0)
    counts = add_at(jnp.zeros(n_stages * n_lanes + 1, jnp.int32), cells + 1, slots.live.astype(jnp.int32))
    before = running_sum(counts)
    return jnp.where(slots.live, take(before, cells) + ranks, -1), before[::n_lanes]


def placed(
    values: Int[Array, "items ..."], places: Int[Array, " items"], room: int
) -> Int[Array, "room ..."]:
    """Zeros, with each value at its place. A value whose place is -1 is dropped."""
    empty = jnp.zeros((room, *values.shape[1:]), values.dtype)
    return empty.at[places].set(values, mode="drop", wrap_negative_indices=False)


class Load:
    """How many items each row has, and so the room that a batch needs."""

    def __init__(self, counts: Int[np.ndarray, " rows"]) -> None:
        self.counts = np.append(counts, 0).astype(np.int64)  # row -1 is empty
        self._mean, self._deviation, self._most = counts.mean(), counts.std(), int(counts.max())

    def room(self, lanes: int, doublings: int = 0) -> int:
        """Room for nearly any `lanes` rows. It does not depend on the shuffle, so neither does compiling."""
        if len(self.counts) - 1 <= lanes:
            return power_of_two(self._mean * (len(self.counts) - 1))
        usual = lanes * self._mean + ROOM_DEVIATIONS * math.sqrt(lanes) * self._deviation
        room = min(usual * 2**doublings, lanes * self._most)
        grain = power_of_two(room / 32)
        return max(1, math.ceil(room / grain)) * grain

    def doublings(self, rows: Int[np.ndarray, "batches parts lanes"]) -> Int[np.ndarray, " batches"]:
        """How often the usual room must double to hold each part of each batch."""
        lanes, found = rows.shape[-1], np.zeros(len(rows), int)
        if lanes * self._most > self.room(lanes):
            needed = self.counts[rows].sum(-1).max(-1)
            for doublings in range(64):
                if not (outgrown := needed > self.room(lanes, doublings)).any():
                    break
                found += outgrown
        return found
