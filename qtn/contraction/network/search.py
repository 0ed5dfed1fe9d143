"""Contraction orders for many small networks at once, by a greedy search over arrays.

An order gives each wire the round in which its two tensors are multiplied. In each round a pair of tensors is
multiplied if neither has a better partner, and the best pair is the one that frees the most memory. The chain
A - B - C - v takes three rounds: C v, then B with that, and then A.
"""

import numpy as np
from jaxtyping import Float, Int

from ...wiring.layout import Networks, offsets, ranges
from ..tuning import ORDER_SEARCHES

# A pair's score is arcsinh(size of the result - weight * sizes of the two tensors), plus noise.
_WEIGHT = 0.75  # in the plain search; other trials draw theirs from 0.5 to 2
_NOISE, _TIE_NOISE = 0.3, 1e-3  # the plain search has only enough to break ties
_SLACK = 0.5  # a pair whose result grows waits, unless its score is this near to the best of its network


def find_rounds(networks: Networks, dim: int) -> Int[np.ndarray, " wires"]:
    """The round of each wire. Costly networks get further searches, and keep their best order."""
    circuit = np.repeat(np.arange(len(networks.counts)), networks.counts)
    ends = np.repeat(np.arange(len(networks.legs)), networks.legs)[networks.wires]  # as boxes
    n_wires = np.bincount(circuit[ends[0]], minlength=len(networks.counts))
    first_wire, first_box = offsets(n_wires), offsets(networks.counts)
    rounds, costs = np.zeros(ends.shape[1], int), np.full(len(n_wires), np.inf)
    first_seed = 0
    for least_cost, trials in ORDER_SEARCHES:
        # Each trial works on a copy of its network.
        copied = np.repeat(np.flatnonzero(costs > least_cost), trials)
        if not len(copied):
            break
        counts, sizes = networks.counts[copied], n_wires[copied]
        wires = ranges(first_wire[copied], sizes)
        found, cost = _greedy(
            ends[:, wires] + np.repeat(offsets(counts) - first_box[copied], sizes),
            networks.legs[ranges(first_box[copied], counts)],
            counts,
            first_seed + np.arange(len(copied)) % trials,
            dim,
        )
        best = np.arange(0, len(copied), trials) + cost.reshape(-1, trials).argmin(1)
        so_far: np.ndarray = costs.take(copied[::trials])
        best = best.compress(cost.take(best) < so_far)
        kept = ranges(offsets(sizes)[best], sizes[best])
        rounds[wires[kept]], costs[copied[best]] = found[kept], cost[best]
        first_seed += trials
    return rounds


def _greedy(
    ends: Int[np.ndarray, "2 wires"],
    legs: Int[np.ndarray, " boxes"],
    counts: Int[np.ndarray, " networks"],
    seeds: Int[np.ndarray, " networks"],
    dim: int,
) -> tuple[Int[np.ndarray, " wires"], Float[np.ndarray, " networks"]]:
    """Each wire's round, and each network's multiply-adds. Seed 0 is the plain search."""
    n_boxes, network = len(legs), np.repeat(np.arange(len(counts)), counts)
    size = np.minimum(float(dim) ** np.arange(100), 1e30)  # of a tensor with so many legs
    # A box's random number depends on its own network alone, so an input costs the same in any data set.
    noise = np.random.default_rng(0).random((counts.max() + 1, seeds.max() + 1))
    luck = noise[1 + ranges(0, counts), seeds[network]]
    weights = np.where(seeds > 0, 0.5 * 4 ** noise[0, seeds], _WEIGHT)
    spreads = np.where(seeds > 0, _NOISE, _TIE_NOISE)

    rounds, cost = np.zeros(ends.shape[1], int), np.zeros(len(counts))
    wires, tensor, legs, best = (
        np.arange(len(rounds)),
        np.arange(n_boxes),
        legs.copy(),
        np.zeros(n_boxes, int),
    )
    a, b = ends
    round_ = 0
    while len(wires):
        # The wires between two tensors become neighbours, and the first stands for the pair.
        a, b = np.minimum(a, b), np.maximum(a, b)
        order = np.argsort(key := a * n_boxes + b, kind="stable")
        a, b, wires = a[order], b[order], wires[order]
        firsts = np.flatnonzero(np.diff(key[order], prepend=-1))
        left, right, shared = a[firsts], b[firsts], np.diff(firsts, append=len(wires))
        of_left, of_right, own = legs[left], legs[right], network[left]
        result = of_left + of_right - 2 * shared

        inputs = size.take(of_left, mode="clip") + size.take(of_right, mode="clip")
        score = np.arcsinh(size.take(result, mode="clip") - weights[own] * inputs)
        chance = luck[left] + luck[right]
        score += (chance - np.floor(chance)) * spreads[own]
        rank = (score * 2**20).astype(int) << 32 | np.arange(len(score))
        best[left] = best[right] = np.iinfo(int).max
        np.minimum.at(best, left, rank)
        np.minimum.at(best, right, rank)
        np.minimum.at(least := np.full(len(counts), np.inf), own, score)
        chosen = (best[left] == rank) & (best[right] == rank) & (score <= least.clip(0)[own] + _SLACK)

        done, pairs = np.repeat(chosen, shared), np.flatnonzero(chosen)
        rounds[wires[done]], round_ = round_, round_ + 1
        left, right, result = left[pairs], right[pairs], result[pairs]
        np.add.at(cost, own[pairs], size.take(result + shared[pairs], mode="clip"))
        tensor[right], legs[left], luck[left] = left, result, luck[left] + luck[right]
        left_over = np.flatnonzero(~done)
        a, b, wires = tensor[a[left_over]], tensor[b[left_over]], wires[left_over]
    return rounds, cost
