"""The loop over a forest's steps, with its hand-written reverse pass.

A step gathers its inputs from the buffer of nodes and writes its outputs side by side. Lanes past the step's
end compute values that later steps overwrite. The gradient sweeps back the same way.

A node is a vector of `size` real numbers: `parts` times the wire's dimension. A merge is then a
real tensor (left, right, out), whether or not the amplitudes are complex.

A barrier makes XLA store a value, which it would otherwise work out again for each of its uses.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.lax import optimization_barrier as barrier
from jaxtyping import Array, Bool, Float, Int

from qtn_circuits.algebra import as_operator, inner, matmul, rescale, summed_outer
from qtn_circuits.derivatives import Inputs, with_reverse
from qtn_circuits.indexing import add_at, put, take, window

from ..engine import Arithmetic
from ..tuning import CHUNK_PRODUCTS


class Steps(NamedTuple):
    """Merge i makes node n_words + i. Step j has the merges from `starts[j]` up to `starts[j + 1]`."""

    merges: Int[Array, "merges 3"]  # left node, right node, tensor
    starts: Int[Array, " steps+1"]
    n_steps: Int[Array, ""]


class _Saved(NamedTuple):
    nodes: Float[Array, "nodes size"]
    kept: Float[Array, "merges ..."]  # each merge's factor, or with an activation its output before that


class StepShape(NamedTuple):
    """How the steps run.

    Attributes:
        width: the lanes of a step.
        mixed: whether the merges of one step may have different tensors.
        written_out: whether products are sums of element-wise terms, which fuse with the rest of a step into
            one kernel. Otherwise they are matrix products.
    """

    width: int
    mixed: bool
    written_out: bool


def sweep(
    words: Float[Array, "parts dim words"],
    merges: Float[Array, "parts dim dim dim tensors"],
    steps: Steps,
    shape: StepShape,
    arithmetic: Arithmetic,
) -> tuple[Float[Array, "nodes size"], Float[Array, " merges"]]:
    """The states of all nodes, and the log of the factor by which each merge's was scaled up."""
    size = math.prod(words.shape[:2])
    tensors = as_operator(as_operator(merges)).transpose(6, 1, 4, 2, 5, 0, 3).reshape(-1, size, size, size)
    loop = _Loop(*shape, arithmetic.rescaled, arithmetic.activation)
    nodes, kept = with_reverse(loop.forward, loop.reverse)((words.reshape(size, -1).T, tensors), steps)
    return nodes, jnp.zeros(len(kept), kept.dtype) if arithmetic.activation else jnp.log(kept)


@dataclass(frozen=True)
class _Loop:
    width: int
    mixed: bool
    written_out: bool
    rescaled: bool
    activation: Callable[[Array], Array] | None

    def forward(self, inputs: Inputs, steps: Steps) -> tuple[Array, Array, _Saved]:
        words, tensors = inputs
        room = len(steps.merges)

        def merge(step: Array, saved: _Saved) -> _Saved:
            start = window(steps.starts, step, 1)[0]
            children, keys = _lanes(steps, start, self.width)
            (left, right), kept = take(saved.nodes, children), saved.kept
            out = barrier(self._times(right, self._applied(tensors, keys, left), 1))
            if self.activation:
                out, kept = self._activated(out), put(kept, start, out)
            elif self.rescaled:
                out, factor = rescale(out, 1)
                kept = put(kept, start, factor)
            return _Saved(put(saved.nodes, len(words) + start, out), kept)

        kept = jnp.ones((room, words.shape[1]) if self.activation else room, words.dtype)
        saved = jax.lax.fori_loop(0, steps.n_steps, merge, _Saved(jnp.pad(words, ((0, room), (0, 0))), kept))
        return *saved, saved

    def reverse(self, inputs: Inputs, steps: Steps, saved: _Saved, cotangent: Array) -> Inputs:
        """The tensors' cotangents come after the nodes': a second reader would make XLA copy the buffer."""
        words, backward = inputs[0], jnp.moveaxis(inputs[1], 3, 1)

        def unmerge(done: Array, d_nodes: Array) -> Array:
            start, end = window(steps.starts, steps.n_steps - 1 - done, 2)
            children, keys = _lanes(steps, start, self.width)
            d_out = self._d_out(saved, d_nodes, start, start + jnp.arange(self.width) < end)
            d_outer = barrier(self._applied(backward, keys, barrier(d_out)))
            left, right = take(saved.nodes, children)
            d_pairs = jnp.concatenate([self._times(right, d_outer, 2), self._times(left, d_outer, 1)])
            return add_at(d_nodes, children.ravel(), d_pairs)

        d_nodes = jax.lax.fori_loop(0, steps.n_steps, unmerge, cotangent)
        return d_nodes[: len(words)], jnp.moveaxis(self._d_tensors(backward, steps, saved, d_nodes), 1, 3)

    def _d_tensors(self, backward: Array, steps: Steps, saved: _Saved, d_nodes: Array) -> Array:
        """The merges no longer wait for each other, so they go in wide chunks where their tensors allow."""
        (n_tensors, size, _, _), room = backward.shape, len(saved.kept)
        by_step = n_tensors > 1 and not self.mixed
        most = CHUNK_PRODUCTS[jax.default_backend() != "cpu"] // (size * max(size, n_tensors))
        width = self.width if by_step else min(room, max(self.width, most))

        def add(i: Array, total: Array) -> Array:
            first, end = window(steps.starts, i, 2) if by_step else (i * width, steps.starts[-1])
            start = jnp.minimum(first, room - width)
            merges, (children, keys) = start + jnp.arange(width), _lanes(steps, start, width)
            d_out = self._d_out(saved, d_nodes, start, (merges >= first) & (merges < end))
            left, right = take(saved.nodes, children)
            d_out = d_out if by_step else _spread(d_out, keys, n_tensors)
            own = summed_outer(d_out, _outer(left, right)).reshape(-1, size, size, size)
            return add_at(total, keys[:1], own) if by_step else total + own

        if width == room and not by_step:
            return add(jnp.int32(0), jnp.zeros_like(backward))
        n_chunks = steps.n_steps if by_step else -(-steps.starts[-1] // width)
        return jax.lax.fori_loop(0, n_chunks, add, jnp.zeros_like(backward))

    def _applied(
        self, tensors: Float[Array, "tensors a b c"], keys: Int[Array, " lanes"], x: Float[Array, "lanes a"]
    ) -> Float[Array, "lanes b c"]:
        """Each lane's vector times its tensor."""
        if len(tensors) > 1 and not self.mixed:
            tensors = window(tensors, keys[0], 1)
        if self.written_out:
            return inner(take(tensors, keys) if len(tensors) > 1 else tensors, x[:, :, None, None], 1)
        x = _spread(x, keys, len(tensors))
        return matmul(x, tensors.reshape(x.shape[1], -1)).reshape(-1, *tensors.shape[2:])

    def _times(
        self, x: Float[Array, "lanes size"], matrices: Float[Array, "lanes size size"], axis: int
    ) -> Float[Array, "lanes size"]:
        """Each lane's vector times its matrix, along one axis of that."""
        spread = jnp.expand_dims(x, 3 - axis)
        return inner(matrices, spread, axis) if self.written_out else (matrices * spread).sum(axis)

    def _activated(self, out: Float[Array, "lanes size"]) -> Float[Array, "lanes size"]:
        assert self.activation is not None
        return _unit(self.activation(_unit(out)))

    def _d_out(
        self, saved: _Saved, d_nodes: Array, start: Array, live: Bool[Array, " lanes"]
    ) -> Float[Array, "lanes size"]:
        """The cotangent of some merges' outputs before rescaling or activation, and zero where not live."""
        own = window(d_nodes, len(d_nodes) - len(saved.kept) + start, len(live))
        kept = window(saved.kept, start, len(live))
        if self.activation:
            return jax.vjp(self._activated, kept)[1](own * live[:, None])[0]
        return own * jnp.where(live, kept, 0)[:, None]


def _lanes(steps: Steps, start: Array, width: int) -> tuple[Int[Array, "2 lanes"], Int[Array, " lanes"]]:
    """The children and the tensors of the merges from `start` on."""
    lanes = window(steps.merges, start, width).T
    return lanes[:2], lanes[2]


def _spread(x: Float[Array, "lanes size"], keys: Array, n_tensors: int) -> Float[Array, "lanes tensors*size"]:
    """Each vector in its own tensor's place, among zeros, so that one matrix product serves all tensors."""
    return x if n_tensors == 1 else _outer(keys[:, None] == jnp.arange(n_tensors), x)


def _outer(a: Float[Array, "lanes a"], b: Float[Array, "lanes b"]) -> Float[Array, "lanes a*b"]:
    return barrier(a[:, :, None] * b[:, None]).reshape(len(a), -1)


def _unit(x: Float[Array, "lanes size"]) -> Float[Array, "lanes size"]:
    return x * jax.lax.rsqrt((x * x).sum(1, keepdims=True) + 1e-12)
