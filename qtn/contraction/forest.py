"""The engine for trees of merges.

All trees of a batch form one forest. Its merges are sorted by height and cut into steps of up to `width`
independent ones. A step gathers its inputs from one buffer of nodes and writes its outputs side by side;
lanes past the step's end compute values that later steps overwrite. The gradient sweeps back the same way.
"""

from collections.abc import Callable
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from qtn_circuits.derivatives import Inputs, with_reverse
from qtn_circuits.indexing import add_at, put, take, window

from .algebra import as_operator, conjugate, inner, matmul, rescale, times
from .planning import Planned

SMALL_NODE = 4  # the numbers in a one-qubit wire, under either effect
Saved = tuple[Float[Array, "nodes size"], Float[Array, " merges"]]  # the buffer, and each merge's factor


class ForestPlan(eqx.Module):
    """Node i is the i-th of `words`, and after those come the merges in order."""

    words: Int[Planned, " words"]
    merges: Int[Planned, "4 merges"]  # left node, right node, key, example
    starts: Int[Planned, " steps"]  # the number of steps, then where each starts, then the end
    roots: Int[Planned, " examples"]
    width: int = eqx.field(static=True)


def contract_forest(
    words: Float[Array, "parts dim words"], merges: Float[Array, "parts dim dim dim keys"], plan: ForestPlan
) -> tuple[Float[Array, "parts dim examples"], Float[Array, " examples"]]:
    """Each tree's root, and the log of the factor by which it was scaled up."""
    parts, dim, _ = words.shape
    size = parts * dim
    if size <= SMALL_NODE:
        tensors = (
            as_operator(as_operator(merges)).transpose(6, 1, 4, 2, 5, 0, 3).reshape(-1, size, size, size)
        )
    else:
        tensors = as_operator(merges).transpose(5, 0, 2, 1, 3, 4).reshape(-1, size, parts * dim**2)
    sweep = _SWEEPS[size <= SMALL_NODE, parts]
    roots, factors = sweep((words.reshape(size, -1).T, tensors), plan)
    log_factors = jax.ops.segment_sum(jnp.log(factors) * _live(plan), plan.merges[3], len(plan.roots))
    return roots.T.reshape(parts, dim, -1), log_factors


def _live(plan: ForestPlan) -> Array:
    return jnp.arange(plan.merges.shape[1]) < plan.starts[-1]


def _step(
    plan: ForestPlan, step: Array
) -> tuple[Int[Array, ""], Int[Array, "2 lanes"], Int[Array, " lanes"]]:
    start = window(plan.starts, step + 1, 1)[0]
    lanes = jax.lax.dynamic_slice_in_dim(plan.merges, start, plan.width, axis=1, allow_negative_indices=False)
    return start, lanes[:2], lanes[2]


def _merge_small(
    tensors: Float[Array, "keys left right out"],
    keys: Int[Array, " lanes"],
    pairs: Float[Array, "2 lanes size"],
) -> Float[Array, "lanes size"]:
    """Each lane has a tensor of its own, and the whole step fuses into one kernel."""
    own = take(tensors, keys) if len(tensors) > 1 else tensors
    return inner(inner(own, pairs[1][:, None, :, None], 2), pairs[0][:, :, None], 1)


def _outer(
    pairs: Float[Array, "2 lanes size"], parts: int
) -> tuple[Array, Array, Float[Array, "products lanes"]]:
    left, right = pairs.mT.reshape(2, parts, -1, pairs.shape[1])
    return left, right, times(left[:, :, None], right[:, None]).reshape(-1, pairs.shape[1])


def _forward(small: bool, parts: int, inputs: Inputs, plan: ForestPlan) -> tuple[Array, Array, Saved]:
    words, tensors = inputs
    room = plan.merges.shape[1]

    def merge(step: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        nodes, factors = carry
        start, children, keys = _step(plan, step)
        pairs = take(nodes, children)
        if small:
            out = _merge_small(tensors, keys, pairs)
        else:
            out = matmul(_of_step(tensors, keys), _outer(pairs, parts)[2]).T
        if parts == 2:  # channels keep the trace, so only amplitudes shrink
            out, factor = rescale(out, 1)
            factors = put(factors, start, factor)
        return put(nodes, len(words) + start, out), factors

    empty = jnp.pad(words, ((0, room), (0, 0))), jnp.ones(room, words.dtype)
    nodes, factors = jax.lax.fori_loop(0, plan.starts[0], merge, empty)
    return take(nodes, plan.roots), factors, (nodes, factors)


def _of_step(tensors: Array, keys: Int[Array, " lanes"]) -> Array:
    return (window(tensors, keys[0], 1) if len(tensors) > 1 else tensors)[0]


def _d_out(plan: ForestPlan, step: Array, factors: Array, d_nodes: Array) -> Float[Array, "lanes size"]:
    """The cotangent of a step's results before rescaling, and zero in its idle lanes."""
    start, end = window(plan.starts, step + 1, 2)
    factor = jnp.where(start + jnp.arange(plan.width) < end, window(factors, start, plan.width), 0)
    return window(d_nodes, len(d_nodes) - len(factors) + start, plan.width) * factor[:, None]


def _sweep_back(plan: ForestPlan, saved: Saved, cotangent: Array, unmerge: Callable) -> Array:
    """The cotangents of all nodes. `unmerge(keys, pairs, d_out)` gives those of one step's pairs.

    The tensors' cotangents come afterwards: a second reader in this loop would make XLA copy the buffer.
    """
    nodes, factors = saved

    def visit(done: Array, d_nodes: Array) -> Array:
        step = plan.starts[0] - 1 - done
        _, children, keys = _step(plan, step)
        d_pairs = unmerge(keys, take(nodes, children), _d_out(plan, step, factors, d_nodes))
        return add_at(d_nodes, children.ravel(), d_pairs.reshape(2 * plan.width, -1))

    return jax.lax.fori_loop(0, plan.starts[0], visit, add_at(jnp.zeros_like(nodes), plan.roots, cotangent))


def _reverse_small(parts: int, inputs: Inputs, plan: ForestPlan, saved: Saved, cotangent: Array) -> Inputs:
    (words, tensors), (nodes, factors) = inputs, saved
    backward = tensors.transpose(0, 3, 1, 2)

    def unmerge(keys: Array, pairs: Array, d_out: Array) -> Array:
        own = take(backward, keys) if len(tensors) > 1 else backward
        d_outer = inner(own, d_out[:, :, None, None], 1)
        return jnp.stack([inner(d_outer, pairs[1][:, None], 2), inner(d_outer, pairs[0][:, :, None], 1)])

    d_nodes = _sweep_back(plan, saved, cotangent, unmerge)
    d_out = d_nodes[len(words) :] * (factors * _live(plan))[:, None]
    left, right = pairs = take(nodes, plan.merges[:2])
    if len(tensors) == 1:
        return d_nodes[: len(words)], matmul(_outer(pairs, 1)[2], d_out).reshape(tensors.shape)
    each = left[:, :, None, None] * right[:, None, :, None] * d_out[:, None, None]
    return d_nodes[: len(words)], add_at(jnp.zeros_like(tensors), plan.merges[2], each)


def _reverse_large(parts: int, inputs: Inputs, plan: ForestPlan, saved: Saved, cotangent: Array) -> Inputs:
    words, backward, (nodes, factors) = inputs[0], inputs[1].mT, saved

    def unmerge(keys: Array, pairs: Array, d_out: Array) -> Array:
        left, right, _ = _outer(pairs, parts)
        d_outer = matmul(_of_step(backward, keys), d_out.T).reshape(parts, -1, *left.shape[1:])
        d_left = times(d_outer, conjugate(right)[:, None], axis=2)
        d_right = times(d_outer, conjugate(left)[:, :, None], axis=1)
        return jnp.stack([d_left, d_right]).reshape(2, -1, plan.width).mT

    def add_step(step: Array, total: Array) -> Array:
        _, children, keys = _step(plan, step)
        own = matmul(_outer(take(nodes, children), parts)[2], _d_out(plan, step, factors, d_nodes))[None]
        return add_at(total, keys[:1], own) if len(total) > 1 else total + own

    d_nodes = _sweep_back(plan, saved, cotangent, unmerge)
    return d_nodes[: len(words)], jax.lax.fori_loop(0, plan.starts[0], add_step, jnp.zeros_like(backward)).mT


_SWEEPS = {
    (small, parts): with_reverse(partial(_forward, small, parts), partial(reverse, parts))
    for small, reverse in ((True, _reverse_small), (False, _reverse_large))
    for parts in (1, 2)
}
