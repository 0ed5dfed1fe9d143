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
from ..ragged import Ragged, placed, running_sum
from .classes import Size
from .sweep import Schedule, entry_offsets, sweep


class NetworkArrays(NamedTuple):
    """An operand is a source and a number: a table's row or leaf, or a product of its sentence."""

    products: Ragged  # the two operands, (circuit, stage, shared wires added), and the strides' exponents
    roots: Ragged  # the operand, its strides' exponents, and the log of the factor that padding adds


@dataclass(frozen=True)
class NetworkEngine(AbstractEngine):
    dim: int
    tables: tuple[str, ...]
    classes: tuple[tuple[Size, int], ...]  # each size of product, with its products per step
    rescaled: bool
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
        own_circuits, stages, padding = about.T
        if self.circuit_room:
            (roots, root_exponents, log_padding), circuits, _ = arrays.roots.gather(rows, self.circuit_room)
            lanes, live, first_circuits = circuits.lane, circuits.live, circuits.first
        else:
            roots, root_exponents, log_padding = (take(x, rows.clip(0)) for x in arrays.roots.values)
            lanes = first_circuits = jnp.arange(len(rows), dtype=jnp.int32)
            live = rows >= 0

        # A step may reach past either end of the products and of their results, by up to its own width.
        sizes = np.int32([self.dim ** (m + n) for (m, _, n), _ in self.classes])
        widths = np.int32([width for _, width in self.classes])
        margin, reach = int(widths.max()), int((sizes * widths).max())
        stages, order = jax.lax.sort_key_val(
            jnp.where(slots.live, stages, -1).astype(jnp.uint32), jnp.arange(self.room, dtype=jnp.int32)
        )
        stages = stages.astype(jnp.int32)
        extents = jnp.where(stages < 0, 0, take(sizes, stages % len(sizes)))
        results = max(end, reach) + running_sum(extents) - extents
        lists.append(placed(results, order, self.room))
        origins = (
            jnp.stack([*firsts, slots.first]) + np.cumsum([0, *map(len, lists[:-1])], dtype=np.int32)[:, None]
        )

        def address(operands: Int[Array, "... 2"], lanes: Array) -> Array:
            return (
                jnp.concatenate(lists)
                .at[origins[operands[..., 0], lanes] + operands[..., 1]]
                .get(mode="clip")
            )

        def strides(exponents: Array) -> Array:
            return jnp.where(exponents < 0, 0, 1 << (self.dim.bit_length() - 1) * exponents.astype(jnp.int32))

        order, real = jnp.pad(order, margin), flat[0].real.dtype
        plan = Schedule(
            jnp.pad(stages, margin, constant_values=-1),
            take(address(operands, slots.lane[:, None]), order),
            jnp.pad(results, margin),
            strides(take(exponents, order)),
            1 / strides(take(padding, order)).astype(real),
            jnp.where(live, address(roots, lanes), 0)[:, None]
            + entry_offsets(strides(root_exponents), self.dim),
            self.rescaled,
            self.dim,
            self.classes,
            margin,
            max(end, reach) + self.result_room + reach,
        )
        values, factors = sweep((jnp.concatenate(flat),), plan)
        logs = jnp.zeros(len(roots), real)
        if self.rescaled:
            owners = jnp.where(
                plan.stages < 0, -1, take(take(first_circuits, slots.lane) + own_circuits, order)
            )
            logs = jax.ops.segment_sum(jnp.log(factors), owners, len(roots)) + log_padding.astype(real)
        return Roots(as_parts(values.T), logs, jnp.where(live, lanes, -1) if self.circuit_room else None)
