"""The loop over a forest's steps, with its hand-written reverse pass.

A step gathers its inputs from the buffer of nodes and writes its outputs side by side. Lanes past the step's
end compute values that later steps overwrite. The gradient sweeps back the same way.

A node is a vector of `size` real numbers: `parts` times the wire's dimension.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from qtn_circuits.algebra import as_operator, conjugate, inner, matmul, rescale, times
from qtn_circuits.derivatives import Inputs, with_reverse
from qtn_circuits.indexing import add_at, put, take, window

from ..engine import Arithmetic
from ..tuning import SMALL_NODE


class Steps(NamedTuple):
    """Merge i makes node n_words + i. Step j has the merges from `starts[j]` up to `starts[j + 1]`."""

    merges: Int[Array, "3 merges"]  # left node, right node, tensor
    starts: Int[Array, " steps+1"]
    n_steps: Int[Array, ""]


class _Saved(NamedTuple):
    nodes: Float[Array, "nodes size"]
    kept: Float[Array, "merges ..."]  # each merge's factor, or with an activation its output before that


def sweep(
    words: Float[Array, "parts dim words"],
    merges: Float[Array, "parts dim dim dim tensors"],
    steps: Steps,
    width: int,
    arithmetic: Arithmetic,
) -> tuple[Float[Array, "nodes size"], Float[Array, " merges"]]:
    """The states of all nodes, and the log of the factor by which each merge's was scaled up."""
    parts, dim, _ = words.shape
    size = parts * dim
    if small := size <= SMALL_NODE:
        tensors = (
            as_operator(as_operator(merges)).transpose(6, 1, 4, 2, 5, 0, 3).reshape(-1, size, size, size)
        )
    else:
        tensors = as_operator(merges).transpose(5, 0, 2, 1, 3, 4).reshape(-1, size, parts * dim**2)
    loop = _Loop(small, parts, width, arithmetic.rescaled, arithmetic.activation)
    run = with_reverse(loop.forward, loop.reverse_small if small else loop.reverse_large)
    nodes, kept = run((words.reshape(size, -1).T, tensors), steps)
    return nodes, jnp.zeros(len(kept), kept.dtype) if arithmetic.activation else jnp.log(kept)


@dataclass(frozen=True)
class _Loop:
    """Small nodes take tensors as (tensors, left, right, out), and large ones as (tensors, out, products)."""

    small: bool
    parts: int
    width: int
    rescaled: bool
    activation: Callable[[Array], Array] | None

    def forward(self, inputs: Inputs, steps: Steps) -> tuple[Array, Array, _Saved]:
        words, tensors = inputs
        room = steps.merges.shape[1]

        def merge(step: Array, saved: _Saved) -> _Saved:
            start, children, keys = self._step(steps, step)
            pairs, kept = take(saved.nodes, children), saved.kept
            if self.small:  # each lane has a tensor of its own, and the whole step fuses into one kernel
                own = take(tensors, keys) if len(tensors) > 1 else tensors
                out = inner(inner(own, pairs[1][:, None, :, None], 2), pairs[0][:, :, None], 1)
            else:
                out = matmul(_of_step(tensors, keys), _outer(pairs, self.parts)[2]).T
            if self.activation:
                out, kept = self._activated(out), put(kept, start, out)
            elif self.rescaled:
                out, factor = rescale(out, 1)
                kept = put(kept, start, factor)
            return _Saved(put(saved.nodes, len(words) + start, out), kept)

        kept = jnp.ones((room, words.shape[1]) if self.activation else room, words.dtype)
        saved = jax.lax.fori_loop(0, steps.n_steps, merge, _Saved(jnp.pad(words, ((0, room), (0, 0))), kept))
        return *saved, saved

    def reverse_small(self, inputs: Inputs, steps: Steps, saved: _Saved, cotangent: Array) -> Inputs:
        words, tensors = inputs
        backward = tensors.transpose(0, 3, 1, 2)

        def unmerge(keys: Array, pairs: Array, d_out: Array) -> Array:
            own = take(backward, keys) if len(tensors) > 1 else backward
            d_outer = inner(own, d_out[:, :, None, None], 1)
            return jnp.stack([inner(d_outer, pairs[1][:, None], 2), inner(d_outer, pairs[0][:, :, None], 1)])

        d_nodes = self._sweep_back(steps, saved, cotangent, unmerge)
        live = jnp.arange(len(saved.kept)) < steps.starts[-1]
        d_out = self._undone(saved.kept, d_nodes[len(words) :], live)
        left, right = pairs = take(saved.nodes, steps.merges[:2])
        if len(tensors) == 1:
            return d_nodes[: len(words)], matmul(_outer(pairs, 1)[2], d_out).reshape(tensors.shape)
        each = left[:, :, None, None] * right[:, None, :, None] * d_out[:, None, None]
        return d_nodes[: len(words)], add_at(jnp.zeros_like(tensors), steps.merges[2], each)

    def reverse_large(self, inputs: Inputs, steps: Steps, saved: _Saved, cotangent: Array) -> Inputs:
        words, backward = inputs[0], inputs[1].mT

        def unmerge(keys: Array, pairs: Array, d_out: Array) -> Array:
            left, right, _ = _outer(pairs, self.parts)
            d_outer = matmul(_of_step(backward, keys), d_out.T).reshape(self.parts, -1, *left.shape[1:])
            d_left = times(d_outer, conjugate(right)[:, None], axis=2)
            d_right = times(d_outer, conjugate(left)[:, :, None], axis=1)
            return jnp.stack([d_left, d_right]).reshape(2, -1, self.width).mT

        def add_step(step: Array, total: Array) -> Array:
            _, children, keys = self._step(steps, step)
            outer = _outer(take(saved.nodes, children), self.parts)[2]
            own = matmul(outer, self._d_out(steps, step, saved, d_nodes))[None]
            return add_at(total, keys[:1], own) if len(total) > 1 else total + own

        d_nodes = self._sweep_back(steps, saved, cotangent, unmerge)
        return d_nodes[: len(words)], jax.lax.fori_loop(
            0, steps.n_steps, add_step, jnp.zeros_like(backward)
        ).mT

    def _step(
        self, steps: Steps, step: Array
    ) -> tuple[Int[Array, ""], Int[Array, "2 lanes"], Int[Array, " lanes"]]:
        start = window(steps.starts, step, 1)[0]
        lanes = jax.lax.dynamic_slice_in_dim(steps.merges, start, self.width, 1, allow_negative_indices=False)
        return start, lanes[:2], lanes[2]

    def _activated(self, out: Float[Array, "lanes size"]) -> Float[Array, "lanes size"]:
        assert self.activation is not None
        return _unit(self.activation(_unit(out)))

    def _undone(self, kept: Array, d_nodes: Float[Array, "n size"], live: Array) -> Float[Array, "n size"]:
        """The cotangent of some merges' outputs before rescaling or activation, and zero where not live."""
        if self.activation:
            return jax.vjp(self._activated, kept)[1](d_nodes * live[:, None])[0]
        return d_nodes * jnp.where(live, kept, 0)[:, None]

    def _d_out(self, steps: Steps, step: Array, saved: _Saved, d_nodes: Array) -> Float[Array, "lanes size"]:
        start, end = window(steps.starts, step, 2)
        own = window(d_nodes, len(d_nodes) - len(saved.kept) + start, self.width)
        return self._undone(window(saved.kept, start, self.width), own, start + jnp.arange(self.width) < end)

    def _sweep_back(self, steps: Steps, saved: _Saved, cotangent: Array, unmerge: Callable) -> Array:
        """The cotangents of all nodes. `unmerge(keys, pairs, d_out)` gives those of one step's pairs.

        The tensors' cotangents come afterwards: a second reader in this loop would make XLA copy the buffer.
        """

        def visit(done: Array, d_nodes: Array) -> Array:
            step = steps.n_steps - 1 - done
            _, children, keys = self._step(steps, step)
            d_pairs = unmerge(keys, take(saved.nodes, children), self._d_out(steps, step, saved, d_nodes))
            return add_at(d_nodes, children.ravel(), d_pairs.reshape(2 * self.width, -1))

        return jax.lax.fori_loop(0, steps.n_steps, visit, cotangent)


def _unit(x: Float[Array, "lanes size"]) -> Float[Array, "lanes size"]:
    return x * jax.lax.rsqrt((x * x).sum(1, keepdims=True) + 1e-12)


def _outer(
    pairs: Float[Array, "2 lanes size"], parts: int
) -> tuple[Array, Array, Float[Array, "products lanes"]]:
    """Each lane's left input, its right input, and the products of their entries."""
    left, right = pairs.mT.reshape(2, parts, -1, pairs.shape[1])
    return left, right, times(left[:, :, None], right[:, None]).reshape(-1, pairs.shape[1])


def _of_step(tensors: Array, keys: Int[Array, " lanes"]) -> Array:
    return (window(tensors, keys[0], 1) if len(tensors) > 1 else tensors)[0]
