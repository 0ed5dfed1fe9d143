"""The general engine: compile one network whole (Harvey et al. 2023, appendix B.3).

It is plain JAX, so every transformation applies, but it compiles anew for each shape of network.
"""

import functools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from qtn_circuits.algebra import multiply_rescaled
from qtn_circuits.ordering import find_path

BATCH = "batch"  # the last leg of the tensors that differ between examples
Network = tuple[tuple[Hashable, ...], ...]

_FEW_TENSORS = 20  # up to here the optimal order is found at once
_SEARCHES = 200
_TYPICAL_BATCH = 64


class Order(NamedTuple):
    """Pairwise contractions. Each result is numbered after the inputs and earlier results."""

    steps: tuple[tuple[int, int, tuple[Hashable, ...]], ...]
    multiply_adds: float  # for each example
    numbers: float  # the entries of all results, for each example


def work(multiply_adds: float, numbers: float) -> float:
    """An estimate of time: writing a number takes as long as about 30 multiply-adds."""
    return multiply_adds + 30 * numbers


@functools.cache
def find_order(
    network: Network, outputs: tuple[Hashable, ...], sizes: tuple[tuple[Hashable, int], ...]
) -> Order:
    """A cheap order. Work on tensors without the batch leg is shared by all examples, and counts for less."""
    size = dict(sizes) | {BATCH: _TYPICAL_BATCH}
    if len(network) <= _FEW_TENSORS:
        paths = [find_path(network, (*outputs, BATCH), size, None)]
    else:  # a leg that most tensors share misleads the greedy search
        unbatched = [[leg for leg in legs if leg != BATCH] for legs in network]
        seeds = range(max(1, min(_SEARCHES, 10_000 // len(network))))
        paths = [find_path(unbatched, outputs, size, [8], seed=seed) for seed in seeds]
    return min((_order(path, network, size) for path in paths), key=lambda order: work(*order[1:]))


def _order(path: list[list[int]], network: Network, size: dict[Hashable, int]) -> Order:
    def entries(legs: Iterable[Hashable]) -> float:
        return math.prod(float(size[leg]) for leg in legs) / _TYPICAL_BATCH

    legs, steps = list(network), []
    multiply_adds = numbers = 0.0
    for pair in path:
        a, b = sorted(pair, key=lambda node: entries(legs[node]))
        both = dict.fromkeys((*legs[a], *legs[b]))
        kept = [leg for leg in both if leg != BATCH and (leg in legs[a]) != (leg in legs[b])]
        legs.append((*kept, BATCH) if BATCH in both else tuple(kept))
        steps.append((a, b, legs[-1]))
        multiply_adds, numbers = multiply_adds + entries(both), numbers + entries(legs[-1])
    return Order(tuple(steps), multiply_adds, numbers)


def contract(
    tensors: Sequence[Array], network: Network, outputs: tuple[Hashable, ...], rescaled: bool
) -> tuple[Float[Array, "parts *outputs batch"], Float[Array, " batch"]]:
    """The network's value, and the log of the factor by which it was scaled up."""
    sizes = {
        leg: n
        for x, legs in zip(tensors, network, strict=True)
        for leg, n in zip(legs, x.shape[1:], strict=True)
    }
    log_factor = jnp.zeros(sizes.pop(BATCH), tensors[0].dtype)
    values, legs = list(tensors), list(network)
    for a, b, result in find_order(network, outputs, tuple(sizes.items())).steps:
        value, logs = multiply_rescaled(values[a], legs[a], values[b], legs[b], result, rescaled)
        log_factor += logs
        values.append(value)
        legs.append(result)
    return values[-1].transpose(0, *(1 + legs[-1].index(leg) for leg in (*outputs, BATCH))), log_factor
