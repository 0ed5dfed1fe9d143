"""From contraction orders to matrix products, for all networks at once.

A wire's *place* in a tensor counts from the last wire. A product's result has the other wires of its left
operand, which are its rows, and then those of its right operand, which are its columns. If M[a, b, c] and
v[c, d] share c, the rows have the places 1 and 2 in M, the column has 0 in v, and the result is R[a, b, d].
"""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from ...wiring.layout import Networks, ranges
from ..tuning import BLOCK_BOXES
from .search import find_rounds

_MOST_WIRES = 62  # of a tensor whose places are tracked; a wider one fits no memory, and never runs


class Products(NamedTuple):
    """Matrix products, each after those that make its operands. An operand is product j, or ~i for box i."""

    operands: Int[np.ndarray, "products 2"]
    circuits: Int[np.ndarray, " products"]
    sizes: Int[np.ndarray, "products 3"]  # the numbers of row wires, shared wires and column wires
    places: Int[np.ndarray, "products 4 wires"]  # of rows and shared wires, and of shared wires and columns
    roots: Int[np.ndarray, " circuits"]  # as operands
    outputs: Int[np.ndarray, "circuits outputs"]  # the places of the open wires in the root
    passes: list[slice]  # of products that do not depend on each other


def products_of(networks: Networks, dim: int) -> Products:
    """The products of a cheap order for each network. Blocks of networks are planned in several threads."""
    boxes, legs = np.append(0, networks.counts.cumsum()), np.append(0, networks.legs.cumsum())
    cuts = [*np.unique(boxes[:-1] // BLOCK_BOXES, return_index=True)[1].tolist(), len(networks.counts)]

    def plan(first: int, end: int) -> Products:
        own, own_legs = slice(boxes[first], boxes[end]), legs[boxes[[first, end]]]
        block = networks._replace(
            counts=networks.counts[first:end],
            legs=networks.legs[own],
            wires=networks.wires[:, slice(*np.searchsorted(networks.wires[0], own_legs))] - own_legs[0],
            outputs=networks.outputs[first:end] - own_legs[0],
        )
        found, shift = _carry_out(block, find_rounds(block, dim)), own.start - first  # the earlier products
        operands, roots = (np.where(x < 0, x - own.start, x + shift) for x in (found.operands, found.roots))
        passes = [slice(x.start + shift, x.stop + shift) for x in found.passes]
        return found._replace(operands=operands, circuits=found.circuits + first, passes=passes, roots=roots)

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        operands, circuits, sizes, places, *ends, passes = zip(*pool.map(plan, cuts, cuts[1:]), strict=True)
    width = max(x.shape[2] for x in places)
    places = tuple(np.pad(x, [(0, 0), (0, 0), (0, width - x.shape[2])], constant_values=-1) for x in places)
    arrays = map(np.concatenate, (operands, circuits, sizes, places, *ends))
    return Products._make([*arrays, list(itertools.chain(*passes))])


def _carry_out(networks: Networks, rounds: Int[np.ndarray, " wires"]) -> Products:
    """Carry out the orders from `find_rounds`. Tensors that no wire joins are multiplied last."""
    # The next round's wires are always the last. An open wire, with both ends at its leg, stays to the end.
    order = np.argsort(rounds.astype(np.min_scalar_type(rounds.max(initial=0))), kind="stable")[::-1]
    legs = np.concatenate([np.tile(networks.outputs.reshape(-1, 1), 2), networks.wires.T[order]]).ravel()
    n_boxes, per_round = len(networks.legs), np.bincount(rounds).tolist()[::-1]
    circuit = np.repeat(np.arange(len(networks.counts)), networks.counts)
    tensors = np.repeat(np.arange(n_boxes), networks.legs)[legs]  # each takes its left operand's number
    places = (networks.legs.cumsum()[tensors] - 1 - legs).clip(max=_MOST_WIRES)
    widths, made_by, alive = networks.legs.copy(), ~np.arange(n_boxes), np.ones(n_boxes, bool)
    operand, masks = np.full(n_boxes, -1), np.zeros(n_boxes, int)

    operands, circuits = np.zeros((n_boxes - len(networks.counts), 2), int), []
    sizes, passes, cells, found, first = np.zeros((len(operands), 3), int), [], [], [], 0
    while first < len(operands):
        end = len(tensors) - 2 * (per_round.pop() if per_round else 0)
        joined, joined_places = tensors[end:].reshape(-1, 2), places[end:].reshape(-1, 2)
        tensors, places = tensors[:end], places[:end]
        pairs, shared = _pairs(joined, n_boxes) if len(joined) else _strangers(alive, circuit)
        swapped: np.ndarray = np.less(*widths[pairs.T])  # the wider tensor goes on the left
        pairs[swapped] = pairs[swapped, ::-1]
        (left, right), now = pairs.T, slice(first, first + len(pairs))
        rows, columns = widths[left] - shared, widths[right] - shared
        operands[now], sizes[now] = made_by[pairs], np.stack([rows, shared, columns], 1)
        operand[pairs] = np.arange(2 * now.start, 2 * now.stop).reshape(-1, 2)

        # A mask has a bit for each shared wire, so counting the bits below a place gives ranks.
        masks[pairs] = 0
        np.add.at(masks, joined.ravel(), 1 << joined_places.ravel())
        sides, below = operand[joined], _bits_below(masks[joined], joined_places)
        ranks = np.where(sides[:, 0] & 1, below[:, 1], below[:, 0])
        cells.append(((2 * sides + 1 - (sides & 1)) << 6 | ranks[:, None]).ravel())
        found.append(joined_places.ravel())

        moving = np.flatnonzero(operand[tensors] >= 0)
        own, old = tensors[moving], places[moving]
        sides, ranks = operand[own], (old - _bits_below(masks[own], old)).clip(0)
        cells.append((2 * sides + (sides & 1)) << 6 | ranks)
        found.append(old)
        pair = (sides >> 1) - first
        tensors[moving] = left[pair]
        places[moving] = np.minimum(np.where(sides & 1, ranks, ranks + columns[pair]), _MOST_WIRES)

        widths[left], made_by[left] = rows + columns, np.arange(now.start, now.stop)
        operand[pairs], alive[right], first = -1, False, now.stop
        circuits.append(circuit[left])
        passes.append(now)

    width = int(np.clip(sizes.max(initial=0), 1, _MOST_WIRES + 1))
    table = np.full((len(operands), 4, width), -1, np.int8)
    for cell, place in zip(cells, found, strict=True):
        np.put(table, (cell >> 6) * width + (cell & 63), place, mode="clip")
    outputs = places[: 2 * networks.outputs.size : 2].reshape(networks.outputs.shape)
    owners = np.concatenate([np.zeros(0, int), *circuits])
    return Products(operands, owners, sizes, table, made_by[alive], outputs, passes)


def _bits_below(masks: Int[np.ndarray, "..."], places: Int[np.ndarray, "..."]) -> Int[np.ndarray, "..."]:
    return np.bitwise_count(masks & ((1 << places) - 1))


def _pairs(
    ends: Int[np.ndarray, "wires 2"], n_boxes: int
) -> tuple[Int[np.ndarray, "pairs 2"], Int[np.ndarray, " pairs"]]:
    """The pairs of tensors that these wires join, and how many join each."""
    keys, shared = np.unique(np.minimum(*ends.T) * n_boxes + np.maximum(*ends.T), return_counts=True)
    return np.stack(np.divmod(keys, n_boxes), 1), shared


def _strangers(
    alive: np.ndarray, circuit: Int[np.ndarray, " boxes"]
) -> tuple[Int[np.ndarray, "pairs 2"], Int[np.ndarray, " pairs"]]:
    """Each circuit's remaining tensors two by two, with no wire between them."""
    tensors = np.flatnonzero(alive)
    own = circuit[tensors]
    firsts = np.flatnonzero((ranges(0, np.bincount(own))[:-1] % 2 == 0) & (own[:-1] == own[1:]))
    return tensors[firsts[:, None] + [0, 1]], np.zeros(len(firsts), int)
