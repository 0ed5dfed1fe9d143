"""What the planners share: ragged arrays, stable shapes, and each batch's distinct words.

A planner reads a data set once. After that it plans many batches at a time, by array operations alone.
`rows` is always a matrix with one line of example numbers for each batch, and -1 for filler.
"""

import abc
import copy
import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from jaxtyping import Float, Int, PyTree

Planned: TypeAlias = Any  # a NumPy array on the host, and a JAX array within a step
Rows = Int[np.ndarray, "batches size"]


def offsets(counts: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
    """Where each run starts, when runs of these lengths are laid end to end."""
    return np.cumsum(counts) - counts


def ranges(starts: Int[np.ndarray, " n"], counts: Int[np.ndarray, " n"]) -> Int[np.ndarray, " total"]:
    """The concatenation of arange(start, start + count)."""
    return np.repeat(starts - offsets(counts), counts) + np.arange(counts.sum())


def stable_order(keys: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
    """A stable argsort. NumPy does it in linear time if the keys are narrow."""
    return np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")


def power_of_two(n: float) -> int:
    """The smallest power of two that is at least n."""
    return 1 << max(0, math.ceil(n) - 1).bit_length()


class Ragged:
    """How many items each example has, and room for a batch's worth of them. Example -1 is empty."""

    def __init__(self, counts: Int[np.ndarray, " examples"]) -> None:
        self.counts = np.append(counts, 0).astype(np.int64)
        self.starts = offsets(self.counts)
        self.mean, self._deviation, self._most = counts.mean(), counts.std(), int(counts.max())

    def items(self, rows: Rows) -> Int[np.ndarray, " items"]:
        """The numbers of these examples' items, in order."""
        return ranges(self.starts[rows.ravel()], self.counts[rows.ravel()])

    def usual(self, size: int) -> int:
        """Room for nearly any `size` examples. It does not depend on the shuffle, so neither do compiles."""
        if len(self.counts) - 1 <= size:
            return power_of_two(self.counts.sum())
        room = min(size * self.mean + 4 * math.sqrt(size) * self._deviation, size * self._most)
        grain = power_of_two(room / 16)
        return max(1, math.ceil(room / grain)) * grain

    def doublings(self, rows: Rows) -> Int[np.ndarray, " batches"]:
        """How often the usual room must double to hold each batch."""
        return np.ceil(np.log2(np.maximum(self.counts[rows].sum(1) / self.usual(rows.shape[1]), 1))).astype(
            int
        )

    def room(self, rows: Rows, least: int = 1) -> int:
        """Room for any one of these batches."""
        return max(least, self.usual(rows.shape[1]) << int(self.doublings(rows).max()))


class Distinct:
    """Lists the rows of a table that each batch uses, so that each tensor is built once."""

    def __init__(
        self, used: Int[np.ndarray, " items"], table_size: int, n_examples: int, grain: int = 64
    ) -> None:
        self._table_size, self._grain = table_size, grain
        self._rates = np.bincount(used) / n_examples
        self._usual: dict[int, int] = {}

    def __call__(
        self, used: Int[np.ndarray, " items"], batch: Int[np.ndarray, " items"], rows: Rows
    ) -> tuple[Int[np.ndarray, "batches room"], Int[np.ndarray, " items"]]:
        """Each batch's list, and each item's place in its batch's list."""
        n_batches, size = rows.shape
        cells = batch * self._table_size + used
        present = np.zeros(n_batches * self._table_size, bool)
        present[cells] = True
        found = np.flatnonzero(present)
        owner, row = np.divmod(found, self._table_size)
        counts = np.bincount(owner, minlength=n_batches)
        place = ranges(np.zeros_like(counts), counts)
        listed = np.zeros((n_batches, self._room(size, counts.max())), np.int32)
        listed[owner, place] = row
        places = np.empty(len(present), np.int32)
        places[found] = place
        return listed, places[cells]

    def _room(self, size: int, needed: int) -> int:
        if size not in self._usual:
            expected = -np.expm1(-size * self._rates).sum()
            self._usual[size] = self._grain * math.ceil(
                (expected + 6 * math.sqrt(expected) + 1) / self._grain
            )
        return min(self._table_size, self._usual[size] * power_of_two(needed / self._usual[size]))


class Cost(NamedTuple):
    """What one input needs: multiply-adds to evaluate it, and bytes to evaluate and differentiate it."""

    multiply_adds: int
    memory: int


class Planner(abc.ABC):
    """Plans batches of one data set for one engine."""

    words: Int[np.ndarray, " items"]  # the table row of every token
    tables: Mapping[str, np.ndarray | slice] = MappingProxyType(
        {"words": slice(None)}
    )  # and whose rows they are
    load: Ragged  # what decides the shapes of a plan
    multiply_adds: Float[np.ndarray, " examples"]
    numbers: Float[np.ndarray, " examples"]  # real numbers held in memory for a gradient

    @abc.abstractmethod
    def plan(self, rows: Rows) -> PyTree:
        """Index arrays for these batches, stacked along a first axis."""

    def divisible(self) -> Float[np.ndarray, " examples"]:
        """The share of `numbers` that adds up over the examples of a batch."""
        return self.numbers

    def advice(self, example: int, numbers: float) -> str:
        """What would fit in `numbers`, given that this example does not."""
        return "Use fewer qubits, postselection or a shorter input."

    def with_words(self, words: Int[np.ndarray, " items"]) -> Self:
        """The same planner with other table rows for the tokens."""
        other = copy.copy(self)
        other.words = words
        return other
