"""The general engine: compile one network whole (Harvey et al. 2023, appendix B.3).

It is plain JAX, so every transformation applies, but it compiles anew for each shape of network.
"""

import functools
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import cotengrust
import jax.numpy as jnp
import opt_einsum
from jaxtyping import Array, Float

from .algebra import multiply, rescale_last

BATCH = "batch"  # the last leg of the tensors that differ between examples
Network = tuple[tuple[Hashable, ...], ...]

_FEW_TENSORS = 12  # opt_einsum finds the optimal order at once
_TRIALS = 256
_TYPICAL_BATCH = 64


class Order(NamedTuple):
    """Pairwise contractions. Each result is numbered after the inputs and earlier results."""

    steps: tuple[tuple[int, int, tuple[Hashable, ...]], ...]
    multiply_adds: float  # for each example
    numbers: float  # the entries of all results, for each example


@functools.cache
def find_order(
    network: Network, outputs: tuple[Hashable, ...], sizes: tuple[tuple[Hashable, int], ...]
) -> Order:
    """A cheap order. Work on tensors without the batch leg is shared by all examples, and counts for less."""
    size = dict(sizes) | {BATCH: _TYPICAL_BATCH}
    symbols = {leg: opt_einsum.get_symbol(i) for i, leg in enumerate(size)}
    terms = [[symbols[leg] for leg in legs] for legs in network]
    problem = terms, [symbols[leg] for leg in (*outputs, BATCH)], {symbols[leg]: size[leg] for leg in size}
    if len(network) <= _FEW_TENSORS:
        path = opt_einsum.paths.dynamic_programming([*map(set, terms)], set(problem[1]), problem[2])
    else:
        path, _ = cotengrust.optimize_random_greedy_track_flops(
            *problem, ntrials=_TRIALS, seed=0, simplify=False
        )

    live, legs, steps = list(range(len(network))), list(network), []
    multiply_adds = numbers = 0.0
    for pair in (pair for pair in path if len(pair) == 2):
        a, b = (live.pop(i) for i in sorted(pair, reverse=True))
        both = dict.fromkeys((*legs[a], *legs[b]))
        kept = [leg for leg in both if leg != BATCH and (leg in legs[a]) != (leg in legs[b])]
        result = (*(kept if live else outputs), *([BATCH] if BATCH in both else []))
        multiply_adds += math.prod(float(size[leg]) for leg in both) / _TYPICAL_BATCH
        numbers += math.prod(float(size[leg]) for leg in result) / _TYPICAL_BATCH
        live.append(len(legs))
        legs.append(result)
        steps.append((a, b, result))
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
        value = multiply(values[a], legs[a], values[b], legs[b], result)
        if rescaled and BATCH in legs[a] and BATCH in legs[b]:
            value, log_own = rescale_last(value, len(log_factor))
            log_factor += log_own
        values.append(value)
        legs.append(result)
    return values[-1].transpose(0, *(1 + legs[-1].index(leg) for leg in (*outputs, BATCH))), log_factor
