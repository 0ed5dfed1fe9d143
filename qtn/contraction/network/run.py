"""Schedule a batch's networks, and contract them: one compiled program serves every shape."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from qtn_circuits.arrays import as_numbers, as_parts
from qtn_circuits.indexing import take

from ..engine import AbstractEngine, LeafStates, Roots
from ..ragged import Ragged, placed, running_sum, schedule
from .ordering import Size
from .sweep import Schedule, sweep


class NetworkArrays(NamedTuple):
    """An operand is a source and a number: a table's row or leaf, or a product of its sentence."""

    products: Ragged  # the two operands, (circuit, stage, rank within the stage), and the strides' exponents
    roots: Ragged  # the operand, its strides' exponents, and the log of the factor that padding adds


@dataclass(frozen=True)
class NetworkEngine(AbstractEngine):
    dim: int
    tables: tuple[str, ...]
    classes: tuple[tuple[Size, int], ...]  # each size of product, with its products per step
    n_rounds: int
    room: int
    result_room: int
    circuit_room: int | None  # None if each sentence has one circuit

    def __call__(
        self,
        arrays: NetworkArrays,
        rows: Int[Array, " lanes"],
        leaves: Mapping[str, LeafStates],
        boxes: Mapping[str, Float[Array, "parts *legs rows"]],
    ) -> Roots:
        # Each source lists the addresses of its tensors, and says where each lane's part of the list starts.
        flat, lists, firsts, end = [], [], [], 0
        for name in self.tables:
            tensors = leaves[name].states if name in leaves else boxes[name]
            index = leaves[name].which if name in leaves else jnp.arange(tensors.shape[-1], dtype=jnp.int32)
            flat.append(jnp.moveaxis(as_numbers(tensors), -1, 0).ravel())
            lists.append(end + index * math.prod(tensors.shape[1:-1]))
            firsts.append(leaves[name].slots.first if name in leaves else jnp.zeros_like(rows))
            end += len(flat[-1])

        (operands, about, exponents), slots, _ = arrays.products.gather(rows, self.room)
        own_circuits, stages, ranks = about.T
        places, bounds = schedule(stages, ranks, slots, self.n_rounds * len(self.classes))
        sizes = np.tile(np.int32([self.dim ** (m + n) for (m, _, n), _ in self.classes]), self.n_rounds)
        extents = jnp.diff(bounds) * sizes
        results = end + running_sum(extents) - extents
        lists.append(
            take(results, stages) + (places - take(bounds, stages)) * take(jnp.asarray(sizes), stages)
        )
        origins = (
            jnp.stack([*firsts, slots.first]) + np.cumsum([0, *map(len, lists[:-1])], dtype=np.int32)[:, None]
        )

        def address(operands: Int[Array, "... 2"], lanes: Array) -> Array:
            return (
                jnp.concatenate(lists)
                .at[origins[operands[..., 0], lanes] + operands[..., 1]]
                .get(mode="clip")
            )

        (roots, root_exponents, log_padding), circuits, _ = arrays.roots.gather(
            rows, self.circuit_room or len(rows)
        )
        widths = np.array([width for _, width in self.classes])
        order = placed(jnp.arange(self.room, dtype=jnp.int32), places, self.room + int(widths.max()))
        plan = Schedule(
            take(address(operands, slots.lane[:, None]), order),
            take(exponents, order),
            jnp.where(slots.live, stages, -1).max() // len(self.classes) + 1,
            bounds,
            results,
            jnp.where(circuits.live, address(roots, circuits.lane), 0),
            root_exponents,
            self.dim,
            self.classes,
            end + self.result_room + int((sizes[: len(widths)] * widths).max()),
        )
        values, factors = sweep((jnp.concatenate(flat),), plan)
        owners = jnp.where(slots.live, take(circuits.first, slots.lane) + own_circuits, -1)
        logs = jax.ops.segment_sum(jnp.log(take(factors, jnp.maximum(places, 0))), owners, len(roots))
        lanes = jnp.where(circuits.live, circuits.lane, -1) if self.circuit_room else None
        return Roots(as_parts(values.T), logs + log_padding.astype(logs.dtype), lanes)
