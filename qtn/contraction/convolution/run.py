"""Contract a batch's windows.

A layer of wires is held as a matrix product state. All its sites pass through their filters and merges at
once, and the bond grows by one wire, exactly. Once few sites remain the general engine takes over. So the
compiled program grows with the logarithm of the length.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from qtn_circuits.algebra import multiply, multiply_rescaled
from qtn_circuits.indexing import take
from qtn_circuits.scheme import FILTERS, MERGES, WORDS

from ..engine import AbstractEngine, LeafStates, Roots
from ..general import contract
from ..ragged import Ragged, placed
from .top import top_of


class Bucket(NamedTuple):
    """Room for the windows of one size, as `chunks` that run one after another."""

    size: int
    chunks: int
    lanes: int


@dataclass(frozen=True)
class ConvolutionEngine(AbstractEngine):
    rescaled: bool
    averaged: bool
    buckets: tuple[Bucket, ...]
    filters: tuple[int, ...]  # each layer's row of its table
    merges: tuple[int, ...]

    def __call__(
        self,
        arrays: tuple[Ragged, ...],
        rows: Int[Array, " lanes"],
        leaves: Mapping[str, LeafStates],
        boxes: Mapping[str, Float[Array, "parts *legs rows"]],
    ) -> Roots:
        words, index, slots = leaves[WORDS]
        used = (FILTERS, self.filters), (MERGES, self.merges)
        layers = [[boxes[table][..., row] for row in own] for table, own in used]

        def evaluate(tokens: Int[Array, "size windows"]) -> tuple[Array, Array]:
            return _contract(words[:, :, tokens], layers, self.rescaled)

        def skip(tokens: Int[Array, "size windows"]) -> tuple[Array, Array]:
            n = tokens.shape[1]
            return jnp.ones((*words.shape[:2], n), words.dtype), jnp.zeros(n, words.dtype)

        def evaluate_if_used(chunk: tuple[Array, Array]) -> tuple[Array, Array]:
            return jax.lax.cond(chunk[1], evaluate, skip, chunk[0])

        found = []
        for (size, chunks, lanes), windows in zip(self.buckets, arrays, strict=True):
            _, own, _ = windows.gather(rows, chunks * lanes)
            first = jnp.where(own.live, take(slots.first, own.lane) + own.rank, 0)
            tokens = index.at[first.reshape(chunks, 1, lanes) + jnp.arange(size)[:, None]].get(mode="clip")
            if chunks > 1:
                root, log_factor = jax.lax.map(jax.checkpoint(evaluate_if_used), (tokens, own.live[::lanes]))
                root = jnp.moveaxis(root, 0, 2).reshape(*words.shape[:2], -1)
            elif len(self.buckets) > 1:
                root, log_factor = evaluate_if_used((tokens[0], own.live[0]))
            else:
                root, log_factor = evaluate(tokens[0])
            found.append((root, log_factor.ravel(), jnp.where(own.live, own.lane, -1)))
        values, log_factors, owners = (jnp.concatenate(each, -1) for each in zip(*found, strict=True))
        if self.averaged:
            return Roots(values, log_factors, owners)
        places = placed(jnp.arange(len(owners)), owners, len(rows))
        return Roots(values[:, :, places], log_factors[places])


class _Chain(NamedTuple):
    """A matrix product state."""

    first: Float[Array, "parts dim bond lanes"]
    inner: Float[Array, "parts bond dim bond sites lanes"]
    last: Float[Array, "parts bond dim lanes"]


def _layer(chain: _Chain, filter_: Array, merge: Array, rescaled: bool) -> tuple[_Chain, Array | float]:
    """Each filtered pair of inner sites takes the merge on its right, whose other input joins the bond.

    a, b: the pair's wires. l, m, r: the bonds to its left, within it and to its right. x, z: the filter's
    outputs. y, o: the merge's other input, and its output. s: the site. n: the window.
    """
    parts, bond, dim, _, _, lanes = chain.inner.shape
    left, right = jnp.unstack(chain.inner.reshape(parts, bond, dim, bond, -1, 2, lanes), axis=5)
    pairs, logs = multiply_rescaled(left, "lamsn", right, "mbrsn", "ablrsn", rescaled)
    sites = multiply(multiply(filter_, "xzab", merge, "ozy", "xoyab"), "xoyab", pairs, "ablrsn", "lxorysn")
    inner, last = jnp.split(sites, [sites.shape[-2] - 1], axis=-2)
    return _Chain(
        multiply(merge, "oay", chain.first, "arn", "oryn").reshape(parts, dim, bond * dim, lanes),
        inner.reshape(parts, bond * dim, dim, bond * dim, -1, lanes),
        multiply(last[..., 0, :], "lxoryn", chain.last, "ryn", "lxon").reshape(parts, bond * dim, dim, lanes),
    ), logs


def _contract(
    states: Float[Array, "parts dim size lanes"], layers: list[list[Array]], rescaled: bool
) -> tuple[Float[Array, "parts dim lanes"], Float[Array, " lanes"]]:
    size = states.shape[2]
    top, network, boxes, root, _, _ = top_of(size, states.shape[1])
    log_factor = jnp.zeros(states.shape[-1], states.dtype)
    if size == top:
        sites = jnp.unstack(states, axis=2)
    else:
        first, inner, last = jnp.split(states, [1, size - 1], axis=2)
        chain = _Chain(first, inner[:, None, :, None], last.swapaxes(1, 2))
        for layer in range((size // top).bit_length() - 1):
            chain, logs = _layer(chain, layers[0][layer], layers[1][layer], rescaled and layer > 0)
            log_factor += logs
        sites = (chain.first, *jnp.unstack(chain.inner, axis=4), chain.last)
    state, log_top = contract(
        [*sites, *(layers[kind][layer] for kind, layer in boxes)], network, (root,), rescaled
    )
    return state, log_factor + log_top
