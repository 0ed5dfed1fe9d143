"""The engine for convolutional models.

A layer of wires is held as a matrix product state. All its sites pass through their filters and merges at
once, and the bond grows by one wire, exactly. Once few sites remain the general engine takes over. So the
compiled program grows with the logarithm of the length. Windows of equal size share a bucket.
"""

import functools
import math
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ..schemes import convolution_scheme, windows
from .algebra import multiply, rescale_last
from .general import BATCH, Network, contract, find_order, work
from .planning import Distinct, Planned, Planner, Ragged, Rows, power_of_two, ranges

_FEW_SITES, _COSTLY = 8, 1e6
_CHUNK_NUMBERS = 2**24  # a bucket that holds more is evaluated in chunks, one after another


class Bucket(NamedTuple):
    tokens: Int[Planned, "chunks size lanes"]  # places in the plan's words
    owners: Int[Planned, "chunks lanes"]  # each window's example, or -1


class ConvolutionPlan(eqx.Module):
    words: Int[Planned, " words"]
    buckets: tuple[Bucket, ...]
    layers: tuple[tuple[int, ...], ...] = eqx.field(
        static=True
    )  # each layer's row of the filters; of the merges


class _Top(NamedTuple):
    """What is left to the general engine, and what a whole window then costs."""

    sites: int
    network: Network
    boxes: tuple[tuple[bool, int], ...]  # whether each is a merge, and its layer
    root: int
    multiply_adds: float
    entries: float  # of the tensors made on the way


@functools.cache
def _top(size: int, dim: int) -> _Top:
    """More sites allow a better order, but make a longer program: worth it only for costly windows."""
    few = _top_of(size, dim, min(size, _FEW_SITES))
    costly = size > _FEW_SITES and work(few.multiply_adds, few.entries) > _COSTLY
    return _top_of(size, dim, 2 * _FEW_SITES) if costly else few


def _top_of(size: int, dim: int, sites: int) -> _Top:
    first = (size // sites).bit_length() - 1
    scheme = convolution_scheme([""] * sites, [str(layer) for layer in range(first, size.bit_length() - 1)])
    bonds = [(f"bond {i}",) if first and 0 < i < sites else () for i in range(sites + 1)]
    boxes = scheme.boxes[sites:]
    network = (
        *((*bonds[i], i, *bonds[i + 1], BATCH) for i in range(sites)),
        *(box.outputs + box.inputs for box in boxes),
    )
    legs = dict.fromkeys(leg for legs in network for leg in legs if leg != BATCH)
    sizes = tuple((leg, dim**first if isinstance(leg, str) else dim) for leg in legs)
    _, multiply_adds, entries = find_order(network, scheme.outputs, sizes)
    entries = 2 * entries + size * dim
    for layer in range(first):
        pairs, bond = (size >> layer + 1) - 1, float(dim) ** layer
        multiply_adds += pairs * (bond**3 * dim**2 + bond**2 * dim**5)
        entries += pairs * bond**2 * (dim**2 + 2 * dim**3)
    kinds = tuple((box.table == "merges", int(box.key)) for box in boxes)
    return _Top(sites, network, kinds, scheme.outputs[0], multiply_adds, entries)


class ConvolutionPlanner(Planner):
    def __init__(
        self,
        words: Int[np.ndarray, " tokens"],
        n_words: int,
        lengths: Int[np.ndarray, " examples"],
        pad: int,
        window: int | None,
        layers: tuple[tuple[int, ...], ...],
        parts: int,
        dim: int,
    ) -> None:
        self._sizes, counts, left = windows(lengths, window)
        self.load = Ragged(self._sizes + counts - 1)
        self.words = np.full(self.load.counts.sum(), pad, np.int32)
        self.words[ranges(self.load.starts[:-1] + left, lengths)] = words
        self._distinct = Distinct(self.words, n_words, len(lengths))
        self._buckets = {int(size): Ragged(counts * (self._sizes == size)) for size in np.unique(self._sizes)}
        self._parts, self._dim, self._window, self._layers = parts, dim, window, layers
        costs = np.array([_top(size, dim)[-2:] for size in self._buckets])
        multiply_adds, entries = costs[np.searchsorted(list(self._buckets), self._sizes)].T
        self.multiply_adds = multiply_adds * counts
        self._shared = counts * (self._sizes + 4.0 * parts * dim)
        self.numbers = 2 * parts * entries + self._shared

    def divisible(self) -> Float[np.ndarray, " examples"]:
        return self._shared

    def advice(self, example: int, numbers: float) -> str:
        size = int(self._sizes[example])
        while size > 1 and 2 * self._parts * _top(size, self._dim).entries > numbers:
            size //= 2
        if self._window:
            return f"A window of up to {size} tokens would fit."
        return f"Inputs of up to {size} tokens would fit, and CTNS reads any length in such windows."

    def plan(self, rows: Rows) -> ConvolutionPlan:
        lengths = self.load.counts[rows]
        batch = np.repeat(np.arange(len(rows)), lengths.sum(1))
        words, places = self._distinct(self.words[self.load.items(rows)], batch, rows)
        first = (np.cumsum(lengths) - lengths.ravel()).reshape(rows.shape)
        buckets = tuple(self._bucket(size, rows, first, places) for size in self._buckets)
        return ConvolutionPlan(words, buckets, self._layers)

    def _bucket(self, size: int, rows: Rows, first: np.ndarray, places: np.ndarray) -> Bucket:
        counts, room = self._buckets[size].counts[rows], self._buckets[size].room(rows)
        most = power_of_two(_CHUNK_NUMBERS / (2 * self._parts * _top(size, self._dim).entries))
        chunks = math.ceil(room / most)
        lanes = math.ceil(room / chunks)
        cells = ranges(np.arange(len(rows)) * chunks * lanes, counts.sum(1))
        starts, owners = (
            np.zeros(len(rows) * chunks * lanes, np.int32),
            np.full(len(rows) * chunks * lanes, -1, np.int32),
        )
        starts[cells] = ranges(first.ravel(), counts.ravel())
        owners[cells] = np.repeat(np.tile(np.arange(rows.shape[1]), len(rows)), counts.ravel())
        tokens = starts.reshape(len(rows), chunks, 1, lanes) + np.arange(size, dtype=np.int32)[:, None]
        return Bucket(places.take(tokens, mode="clip"), owners.reshape(len(rows), chunks, lanes))


def contract_windows(
    words: Float[Array, "parts dim words"],
    filters: Float[Array, "parts dim dim dim dim keys"],
    merges: Float[Array, "parts dim dim dim keys"],
    plan: ConvolutionPlan,
    rescaled: bool,
) -> tuple[Float[Array, "parts dim windows"], Float[Array, " windows"], Int[Array, " windows"]]:
    """Each window's root, the log of the factor by which it was scaled up, and its example."""
    tables = jnp.unstack(filters, axis=-1), jnp.unstack(merges, axis=-1)
    layers = [[table[row] for row in rows] for table, rows in zip(tables, plan.layers, strict=True)]

    def evaluate(chunk: Bucket) -> tuple[Array, Array]:
        return _contract(words[:, :, chunk.tokens], layers, rescaled)

    def skip(chunk: Bucket) -> tuple[Array, Array]:
        return jnp.ones((*words.shape[:2], len(chunk.owners)), words.dtype), jnp.zeros(
            len(chunk.owners), words.dtype
        )

    def evaluate_if_used(chunk: Bucket) -> tuple[Array, Array]:
        return jax.lax.cond(chunk.owners[0] >= 0, evaluate, skip, chunk)

    roots, log_factors = [], []
    for bucket in plan.buckets:
        if len(bucket.owners) > 1:
            root, log_factor = jax.lax.map(jax.checkpoint(evaluate_if_used), bucket)
            root = jnp.moveaxis(root, 0, 2).reshape(*words.shape[:2], -1)
        else:
            chunk = Bucket(bucket.tokens[0], bucket.owners[0])
            root, log_factor = evaluate_if_used(chunk) if len(plan.buckets) > 1 else evaluate(chunk)
        roots.append(root)
        log_factors.append(log_factor.ravel())
    owners = [bucket.owners.ravel() for bucket in plan.buckets]
    return jnp.concatenate(roots, -1), jnp.concatenate(log_factors), jnp.concatenate(owners)


class _Chain(NamedTuple):
    """A matrix product state."""

    first: Float[Array, "parts dim bond lanes"]
    inner: Float[Array, "parts bond dim bond sites lanes"]
    last: Float[Array, "parts bond dim lanes"]


def _layer(chain: _Chain, filter_: Array, merge: Array) -> _Chain:
    """Each filtered pair of inner sites takes the merge on its right, whose other input joins the bond."""
    parts, bond, dim, _, _, lanes = chain.inner.shape
    left, right = jnp.unstack(chain.inner.reshape(parts, bond, dim, bond, -1, 2, lanes), axis=5)
    pairs = multiply(left, "lamsn", right, "mbrsn", "ablrsn")
    sites = multiply(multiply(filter_, "xzab", merge, "ozy", "xoyab"), "xoyab", pairs, "ablrsn", "lxorysn")
    inner, last = jnp.split(sites, [sites.shape[-2] - 1], axis=-2)
    return _Chain(
        multiply(merge, "oay", chain.first, "arn", "oryn").reshape(parts, dim, bond * dim, lanes),
        inner.reshape(parts, bond * dim, dim, bond * dim, -1, lanes),
        multiply(last[..., 0, :], "lxoryn", chain.last, "ryn", "lxon").reshape(parts, bond * dim, dim, lanes),
    )


def _contract(
    states: Float[Array, "parts dim size lanes"], layers: list[list[Array]], rescaled: bool
) -> tuple[Float[Array, "parts dim lanes"], Float[Array, " lanes"]]:
    size = states.shape[2]
    top, network, boxes, root, _, _ = _top(size, states.shape[1])
    log_factor = jnp.zeros(states.shape[-1], states.dtype)
    if size == top:
        sites = jnp.unstack(states, axis=2)
    else:
        first, inner, last = jnp.split(states, [1, size - 1], axis=2)
        chain = _Chain(first, inner[:, None, :, None], last.swapaxes(1, 2))
        for layer in range((size // top).bit_length() - 1):
            chain = _layer(chain, layers[0][layer], layers[1][layer])
            if rescaled and layer:
                lanes = len(log_factor)
                scaled = [
                    rescale_last(x, n * lanes)
                    for x, n in zip(chain, (1, chain.inner.shape[4], 1), strict=True)
                ]
                chain = _Chain(*(x for x, _ in scaled))
                log_factor += jnp.concatenate([logs for _, logs in scaled]).reshape(-1, lanes).sum(0)
        sites = (chain.first, *jnp.unstack(chain.inner, axis=4), chain.last)
    state, log_top = contract(
        [*sites, *(layers[kind][layer] for kind, layer in boxes)], network, (root,), rescaled
    )
    return state, log_factor + log_top
