"""The engine for trees of merges.

All trees of a batch form one forest. Its merges are sorted by height and cut into steps of up to `width`
independent ones. A step gathers its inputs from one buffer of nodes and writes its outputs side by side;
lanes past the step's end compute values that later steps overwrite. The gradient sweeps back the same way.
"""

from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ..schemes import Merges
from .derivatives import Inputs, with_reverse
from .planning import Distinct, Planner, Ragged, Rows, offsets, power_of_two, ranges, stable_order
from .tensors import EXACT, as_operator, rescale

_SMALL_NODE = 4  # up to this many numbers, lanes with different keys share a step


class ForestPlan(eqx.Module):
    """Node i is the i-th of `words`, and after those come the merges in order."""

    words: Int[Array, " words"]
    merges: Int[Array, "merges 4"]  # left node, right node, key, example
    starts: Int[Array, " steps"]  # the number of steps, then where each starts, then the end
    roots: Int[Array, " examples"]
    width: int = eqx.field(static=True)
    mixed_keys: bool = eqx.field(static=True)


class ForestPlanner(Planner):
    def __init__(
        self,
        words: Int[np.ndarray, " tokens"],
        n_words: int,
        trees: Sequence[Merges],
        keys: Int[np.ndarray, " merges"],
        node_size: int,
        by_rule: bool,
    ) -> None:
        counts = np.array([len(tree.heights) for tree in trees])
        self.words, self._keys = words, keys
        self.load, self._merges = Ragged(counts + 1), Ragged(counts)
        self._distinct = Distinct(words, n_words, len(trees))
        self.multiply_adds, self.numbers = (
            counts * float(node_size) ** 3,
            (counts + 1.0) * (4 * node_size + 8),
        )
        self._children = np.concatenate([tree.children for tree in trees])
        self._stages = np.concatenate([tree.heights for tree in trees]) - 1
        self._depth = (
            float(np.mean(self._stages[self._merges.starts[1:][counts > 0] - 1] + 1)) if any(counts) else 1
        )
        self._mixed_keys = by_rule and node_size <= _SMALL_NODE
        if by_rule and not self._mixed_keys:
            self._stages = self._stages * (keys.max(initial=0) + 1) + keys
            self._depth *= 2

    def plan(self, rows: Rows) -> ForestPlan:
        n_batches, size = rows.shape
        n_tokens, n_merges = self.load.counts[rows].ravel(), self._merges.counts[rows].ravel()
        per_batch = n_merges.reshape(rows.shape).sum(1)
        width = power_of_two(max(8, size * self._merges.mean / self._depth / 2))
        room = self.load.room(rows, least=64) + width

        token_batch = np.repeat(np.arange(n_batches), n_tokens.reshape(rows.shape).sum(1))
        words, word_nodes = self._distinct(self.words[self.load.items(rows)], token_batch, rows)

        merges = self._merges.items(rows)
        batch, stages = np.repeat(np.arange(n_batches), per_batch), self._stages[merges]
        groups = batch * (stages.max(initial=0) + 1) + stages
        order = stable_order(groups)
        places = np.empty(len(merges), np.int32)
        places[order] = ranges(np.zeros_like(per_batch), per_batch)

        # Each tree's nodes, tokens and then merges, as places in its batch's buffer.
        first = offsets(n_tokens + n_merges)
        nodes = np.zeros(len(word_nodes) + len(merges), np.int32)
        nodes[ranges(first, n_tokens)] = word_nodes
        nodes[ranges(first + n_tokens, n_merges)] = places + words.shape[1]

        table = np.zeros((4, n_batches * room), np.int32)
        cells, base = batch * room + places, np.repeat(first, n_merges)
        children = self._children.take(merges, axis=0)
        table[0, cells], table[1, cells] = nodes[base + children[:, 0]], nodes[base + children[:, 1]]
        table[2, cells] = self._keys[merges]
        table[3, cells] = np.repeat(np.tile(np.arange(size), n_batches), n_merges)
        roots = np.where(rows >= 0, nodes[first + n_tokens + n_merges - 1].reshape(rows.shape), 0)
        table = np.ascontiguousarray(table.reshape(4, n_batches, room).swapaxes(0, 1))
        starts = _steps(groups[order], batch, per_batch, width, room)
        return ForestPlan(words, table, starts, roots.astype(np.int32), width, self._mixed_keys)


def _steps(groups: np.ndarray, batch: np.ndarray, per_batch: np.ndarray, width: int, room: int) -> np.ndarray:
    """Cut each run of equal `groups` into steps of `width`."""
    runs = np.flatnonzero(np.diff(groups, prepend=-1))
    cuts = -(-np.diff(runs, append=len(groups)) // width)
    begins = np.repeat(runs, cuts) + width * ranges(np.zeros_like(cuts), cuts)
    owner = batch[begins]
    n_steps = np.bincount(owner, minlength=len(per_batch))
    starts = np.repeat(per_batch[:, None].astype(np.int32), room, axis=1)
    starts[:, 0] = n_steps
    starts[owner, ranges(np.ones_like(n_steps), n_steps)] = begins - offsets(per_batch)[owner]
    return starts


def contract_forest(
    words: Float[Array, "parts dim words"], merges: Float[Array, "parts dim dim dim keys"], plan: ForestPlan
) -> tuple[Float[Array, "parts dim examples"], Float[Array, " examples"]]:
    """Each tree's root, and the log of the factor by which it was scaled up."""
    parts, dim, _ = words.shape
    size = parts * dim
    # Fold `parts` into each leg, so that one real bilinear map serves both effects.
    operator = as_operator(as_operator(merges))
    tensors = operator.transpose(6, 0, 3, 1, 4, 2, 5).reshape(-1, size, size, size)
    roots, factors = _sweep((words.reshape(size, -1).T, tensors), plan)
    live = jnp.arange(len(factors)) < plan.starts[-1]
    log_factors = jax.ops.segment_sum(jnp.where(live, jnp.log(factors), 0), plan.merges[3], len(plan.roots))
    return roots.T.reshape(parts, dim, -1), log_factors


def _step(plan: ForestPlan, step: Array) -> tuple[Array, Array, Array, Array]:
    start = plan.starts[step + 1]
    left, right, keys, _ = jax.lax.dynamic_slice_in_dim(plan.merges, start, plan.width, axis=1)
    return start, left, right, keys if plan.mixed_keys else keys[0]


def _forward(inputs: Inputs, plan: ForestPlan) -> tuple[Array, Array, tuple[Array, Array]]:
    words, tensors = inputs
    room = plan.merges.shape[1]

    def merge(step: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        nodes, factors = carry
        start, left, right, keys = _step(plan, step)
        outer = nodes[left][:, :, None] * nodes[right][:, None]
        spec = "woab,wab->wo" if plan.mixed_keys else "oab,wab->wo"
        out, factor = rescale(jnp.einsum(spec, tensors[keys], outer, precision=EXACT), 1)
        nodes = jax.lax.dynamic_update_slice_in_dim(nodes, out, len(words) + start, 0)
        return nodes, jax.lax.dynamic_update_slice_in_dim(factors, factor, start, 0)

    empty = jnp.pad(words, ((0, room), (0, 0))), jnp.ones(room, words.dtype)
    nodes, factors = jax.lax.fori_loop(0, plan.starts[0], merge, empty)
    return nodes[plan.roots], factors, (nodes, factors)


def _reverse(inputs: Inputs, plan: ForestPlan, saved: tuple[Array, Array], cotangent: Array) -> Inputs:
    words, tensors = inputs
    nodes, factors = saved

    def unmerge(done: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        d_nodes, d_tensors = carry
        step = plan.starts[0] - 1 - done
        start, left, right, keys = _step(plan, step)
        live = jnp.arange(plan.width) < plan.starts[step + 2] - start
        factor = jnp.where(live, jax.lax.dynamic_slice_in_dim(factors, start, plan.width), 0)
        d_out = jax.lax.dynamic_slice_in_dim(d_nodes, len(words) + start, plan.width) * factor[:, None]
        a, b = nodes[left], nodes[right]
        lanes = "w" if plan.mixed_keys else ""
        d_outer = jnp.einsum(f"{lanes}oab,wo->wab", tensors[keys], d_out, precision=EXACT)
        d_nodes = (
            d_nodes.at[left]
            .add((d_outer * b[:, None]).sum(2))
            .at[right]
            .add((d_outer * a[:, :, None]).sum(1))
        )
        d_tensor = jnp.einsum(f"wo,wab->{lanes}oab", d_out, a[:, :, None] * b[:, None], precision=EXACT)
        return d_nodes, d_tensors.at[keys].add(d_tensor)

    seeds = jnp.zeros_like(nodes).at[plan.roots].add(cotangent), jnp.zeros_like(tensors)
    d_nodes, d_tensors = jax.lax.fori_loop(0, plan.starts[0], unmerge, seeds)
    return d_nodes[: len(words)], d_tensors


_sweep = with_reverse(_forward, _reverse)
