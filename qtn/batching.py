"""Batches: from a planned data set to pytrees of arrays."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import equinox as eqx
import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float, Int, PyTree

from . import memory, sharding
from .contraction.planning import Planned, Planner, Rows, power_of_two
from .data import Dataset

_STACK_ITEMS = 2**16  # about this many tokens are planned at once
_PART_BYTES = 2**29  # a batch that needs more is evaluated in parts, one after another


class Batch(eqx.Module):
    """The examples of one optimiser step. Rows where `mask` is false are filler.

    Each array of `plan` has a leading axis of parts, which hold equal shares of the rows and are independent.
    `unseen` has the fixed angles of boxes that the model has not trained. The devices of `mesh` share the
    parts.
    """

    labels: Int[Planned, " batch"] | None
    mask: Bool[Planned, " batch"]
    plan: PyTree
    unseen: dict[str, Float[Planned, "rows angles"]]
    mesh: Mesh | None = eqx.field(static=True, default=None)


def unstack(stack: Batch, count: int) -> Iterator[Batch]:
    leaves, structure = jax.tree.flatten(stack)
    return map(
        functools.partial(jax.tree.unflatten, structure), itertools.islice(zip(*leaves, strict=True), count)
    )


def _ahead(jobs: Iterable[Callable[[], tuple[Batch, int]]]) -> Iterator[tuple[Batch, int]]:
    """The jobs' results. A thread works on the next while the caller uses the last."""
    first, *rest = jobs
    result = first()
    with ThreadPoolExecutor(1) as pool:
        for job in rest:
            pending = pool.submit(job)
            yield result
            result = pending.result()
    yield result


def number_bytes() -> int:
    return jax.dtypes.canonicalize_dtype(float).itemsize


@dataclass(frozen=True)
class Encoded:
    """A data set as one model reads it."""

    planner: Planner
    unseen: dict[str, Float[np.ndarray, "rows angles"]]

    def check_memory(self, data: Dataset) -> None:
        """Refuse the first input that cannot fit."""
        limit = min(memory.available() / number_bytes(), 2.0**32)  # the engines' addresses have 32 bits
        for row in np.flatnonzero(self.planner.numbers > limit)[:1].tolist():
            needed, allowed = (
                memory.describe(n * number_bytes()) for n in (self.planner.numbers[row], limit)
            )
            advice = self.planner.advice(row, limit)
            raise ValueError(
                f"{data.where(row)} needs about {needed} of memory, and {allowed} is available. {advice}"
            )

    def stacks(
        self,
        order: Int[np.ndarray, " examples"],
        size: int,
        labels: Int[np.ndarray, " examples"] | None,
        mesh: Mesh | None = None,
    ) -> Iterator[tuple[Batch, int]]:
        """Consecutive batches stacked along a first axis, each stack with the number that are not filler.

        Stacks have few distinct shapes. Only a batch with unusually much to do gets larger arrays.
        """
        if not isinstance(size, int | np.integer) or size < 1:
            raise ValueError(f"The batch size must be a whole number from 1 up; got {size!r}.")
        rows = np.pad(order, (0, -len(order) % size), constant_values=-1).reshape(-1, size)
        parts = self._parts(rows, sharding.count(mesh))
        doublings = self.planner.load.doublings(rows)
        usual = _STACK_ITEMS * len(order) // (len(self.planner.words) * size)
        height = math.ceil(len(rows) / math.ceil(len(rows) / np.clip(usual, 1, 64)))
        start, jobs = 0, []
        for (n_parts, doubling), run in itertools.groupby(
            zip(parts.tolist(), doublings.tolist(), strict=True)
        ):
            end, step = start + len(list(run)), 1 if doubling else height
            for first in range(start, end, step):
                jobs.append(
                    functools.partial(
                        self._stack, rows[first : min(first + step, end)], step, n_parts, labels, mesh
                    )
                )
            start = end
        return _ahead(jobs)

    def _parts(self, rows: Rows, n_devices: int) -> Int[np.ndarray, " batches"]:
        sizes = np.append(self.planner.divisible(), 0) * number_bytes()
        budget = min(_PART_BYTES, memory.available() / 4)
        needed = np.maximum(sizes[rows].sum(1), sizes.mean() * min(rows.shape[1], len(sizes))) / budget
        most = math.ceil(rows.shape[1] / n_devices)
        return np.array([n_devices * min(power_of_two(n / n_devices), most) for n in needed])

    def _stack(
        self, rows: Rows, height: int, n_parts: int, labels: np.ndarray | None, mesh: Mesh | None
    ) -> tuple[Batch, int]:
        count, size = rows.shape
        rows = np.pad(rows, ((0, height - len(rows)), (0, -size % n_parts)), constant_values=-1)
        plan = self.planner.plan(rows.reshape(height * n_parts, -1))
        rows = rows[:, :size]
        stack = Batch(
            None if labels is None else np.where(rows >= 0, labels[rows], 0),
            rows >= 0,
            jax.tree.map(lambda x: x.reshape(height, n_parts, *x.shape[1:]), plan),
            {name: np.broadcast_to(x, (height, *x.shape)) for name, x in self.unseen.items()},
            mesh,
        )
        return stack, count

    def reading_size(self, n_examples: int) -> int:
        """A batch size for evaluation."""
        tokens = len(self.planner.words) / n_examples
        return min(power_of_two(n_examples), max(16, power_of_two(4096 / tokens)))


def gather(results: Iterable[tuple[Array, int]], n_examples: int) -> np.ndarray:
    """One row for each example, from the results of unshuffled stacks and their counts."""
    return np.concatenate([np.concatenate(np.asarray(x)[:count]) for x, count in results])[:n_examples]
