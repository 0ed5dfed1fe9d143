"""Contraction orders for many small networks, in the flat form that the network engine schedules."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from qtn_circuits.ordering import find_path

from ...wiring.layout import Shape
from ..tuning import CLASS_WORK, COSTLY_ORDER, FEW_EXAMPLES, ORDER_TRIALS

ROW_SIDE = 64  # added to the place of a wire that is among a result's rows

Size = tuple[int, int, int]  # of a matrix product: its numbers of row wires, shared wires and column wires


class Contractions(NamedTuple):
    """One network's matrix products. Tensor i is node i, and product j is node n + j.

    A wire's place counts from the last wire of its tensor or, in a product's result, of its rows or columns.
    """

    operands: Int[np.ndarray, "products 2"]
    classes: Int[np.ndarray, "products 3"]
    places: Int[np.ndarray, " places"]  # per product, last wire first: rows, shared twice, columns
    outputs: tuple[int, ...]  # the places of the open wires in the last node, last wire first


def contractions(shape: Shape, dim: int) -> Contractions:
    tensors, outputs = shape
    nodes = [dict(zip(reversed(wires), itertools.count())) for wires in tensors]
    operands, classes = [], []
    places: list[int] = []
    for i, j in find_path(tensors, outputs, dim, ORDER_TRIALS, enough=COSTLY_ORDER):
        a, b = nodes[i], nodes[j]
        if len(a) < len(b):
            i, j, a, b = j, i, b, a
        shared = [wire for wire in a if wire in b]
        rows, columns = [wire for wire in a if wire not in b], [wire for wire in b if wire not in a]
        places += [a[wire] for wire in rows + shared]
        places += [b[wire] for wire in shared + columns]
        operands.append((i, j))
        classes.append((len(rows), len(shared), len(columns)))
        nodes.append(dict(zip(columns, itertools.count())) | dict(zip(rows, itertools.count(ROW_SIDE))))
    return Contractions(
        np.array(operands, np.int32).reshape(-1, 2),
        np.array(classes, np.int16).reshape(-1, 3),
        np.array(places, np.int16),
        tuple(nodes[-1][wire] for wire in reversed(outputs)),
    )


def entries(of: Size, dim: int) -> float:
    """The numbers that one product of this class reads and writes."""
    rows, shared, columns = (float(dim) ** wires for wires in of)
    return rows * shared + shared * columns + rows * columns


def _work(of: Size, dim: int) -> float:
    """The time of one product, in moved numbers."""
    return entries(of, dim) + float(dim) ** sum(of) / 16


def pool_classes(classes: Sequence[Size], counts: Sequence[int], dim: int, n_examples: int) -> list[Size]:
    """For each class, the class to run it in: as large or larger in every respect, and one of few."""
    if n_examples <= FEW_EXAMPLES:
        return [next((cube for cube in standard_classes(dim) if max(of) <= cube[0]), of) for of in classes]
    pools = {of: count / n_examples for of, count in zip(classes, counts, strict=True)}
    largest = dim * max((entries(of, dim) for of in classes), default=0)

    def joined(pair: tuple[Size, Size]) -> Size:
        a, b = pair
        return max(a[0], b[0]), max(a[1], b[1]), max(a[2], b[2])

    @functools.cache
    def work(of: Size) -> float:
        return _work(of, dim) if entries(of, dim) <= largest else math.inf

    def added(pair: tuple[Size, Size]) -> float:
        return sum(pools[of] * (work(joined(pair)) - work(of)) for of in pair)

    while len(pools) > 1 and added(pair := min(itertools.combinations(pools, 2), key=added)) < CLASS_WORK:
        rate = pools.pop(pair[0]) + pools.pop(pair[1])
        pools[joined(pair)] = pools.get(joined(pair), 0) + rate
    return [min((pool for pool in pools if joined((of, pool)) == pool), key=work) for of in classes]


def standard_classes(dim: int, n_examples: int = 0) -> list[Size]:
    """Classes that serve almost any few examples, so that predicting one after another seldom compiles."""
    sides = {int(bits // math.log2(dim)) for bits in (4, 6, 8)} if n_examples <= FEW_EXAMPLES else set()
    return [(side, side, side) for side in sorted(sides) if side]
