"""Schedule a batch's trees as one forest, and contract it.

The merges are sorted by stage and cut into steps of up to `width` independent ones. All states lie in one
buffer of nodes: first the words, and then the merges in that order.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from qtn_circuits.indexing import take
from qtn_circuits.scheme import FILTERS, MERGES, WORDS

from ..engine import AbstractEngine, Arithmetic, LeafStates, Nodes, Roots
from ..ragged import Ragged, Slots, placed, schedule
from .sweep import Steps, StepShape, sweep


class ForestArrays(NamedTuple):
    merges: Ragged  # columns: left node, right node, tensor, circuit, stage, rank within the stage
    roots: Ragged


@dataclass(frozen=True)
class ForestEngine(AbstractEngine):
    arithmetic: Arithmetic
    room: int
    n_stages: int
    shape: StepShape
    circuit_room: int | None  # None if each sentence has one circuit

    def __call__(
        self,
        arrays: ForestArrays,
        rows: Int[Array, " lanes"],
        leaves: Mapping[str, LeafStates],
        boxes: Mapping[str, Float[Array, "parts *legs rows"]],
    ) -> Roots:
        words, word_nodes, word_slots = leaves[WORDS]
        parts, dim, n_words = words.shape
        merges, slots, _ = arrays.merges.gather(rows, self.room)
        places, bounds = schedule(merges[:, 4], merges[:, 5], slots, self.n_stages)

        # One list has the buffer place of every leaf's slot, and then of every merge's.
        addresses = jnp.concatenate([word_nodes, n_words + jnp.maximum(places, 0)])

        def address(nodes: Array, lanes: Array) -> Array:
            leaf, merge = take(word_slots.first, lanes) + ~nodes, take(slots.first, lanes) + nodes
            slot = jnp.where(nodes < 0, leaf, len(word_nodes) + merge)
            return addresses.at[slot].get(mode="clip", wrap_negative_indices=False)

        roots, circuits, _ = arrays.roots.gather(rows, self.circuit_room or len(rows))
        children = address(merges[:, :2], slots.lane[:, None])
        table = placed(jnp.concatenate([children, merges[:, 2:3]], 1), places, self.room + self.shape.width)
        steps = Steps(table, *self._steps(bounds))
        nodes, log_factors = sweep(words, _tensors(boxes, words), steps, self.shape, self.arithmetic)

        def states(places: Array) -> Array:
            return take(nodes, places).T.reshape(parts, dim, -1)

        owners = jnp.where(slots.live, take(circuits.first, slots.lane) + merges[:, 3], -1)
        log_factor = jax.ops.segment_sum(take(log_factors, jnp.maximum(places, 0)), owners, len(roots))
        n_leaves = jnp.bincount(word_slots.lane, word_slots.live.astype(jnp.int32), length=len(rows))
        own = slots._replace(rank=take(n_leaves, slots.lane) + slots.rank)
        return Roots(
            states(jnp.where(circuits.live, address(roots, circuits.lane), 0)),
            log_factor,
            jnp.where(circuits.live, circuits.lane, -1) if self.circuit_room else None,
            Nodes(states(addresses), jax.tree.map(jnp.append, word_slots, own)),
        )

    def _steps(self, bounds: Int[Array, " stages+1"]) -> tuple[Int[Array, " steps+1"], Int[Array, ""]]:
        """Where each step starts, and how many there are."""
        counts = -(-jnp.diff(bounds) // self.shape.width)
        steps = Slots.of(counts, self.n_stages + self.room // self.shape.width + 1)
        return jnp.where(
            steps.live, take(bounds, steps.lane) + steps.rank * self.shape.width, bounds[-1]
        ), counts.sum()


def _tensors(
    boxes: Mapping[str, Float[Array, "parts *legs rows"]], words: Float[Array, "parts dim words"]
) -> Float[Array, "parts dim dim dim tensors"]:
    """The merges; or where there are filters, a merge and a filter's two outputs for each row in turn.

    One output of a filter is what remains when the other is projected on an even superposition plus |0..0>,
    which overlaps with the words of either start.
    """
    parts, dim, _ = words.shape
    merges = boxes.get(MERGES, jnp.zeros((parts, dim, dim, dim, 1), words.dtype))
    if FILTERS not in boxes:
        return merges
    filters = boxes[FILTERS]
    tensors = merges, filters.mean(2) + filters[:, :, 0], filters.mean(1) + filters[:, 0]
    rows = max(x.shape[-1] for x in tensors)
    padded = [jnp.pad(x, [(0, 0)] * 4 + [(0, rows - x.shape[-1])]) for x in tensors]
    return jnp.stack(padded, -1).reshape(parts, dim, dim, dim, -1)
