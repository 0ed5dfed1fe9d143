"""Classes of matrix product. Each costs compiling, so products of many sizes are padded to a few."""

import functools
import itertools
import math
from collections.abc import Sequence

from ..tuning import CLASS_SHARE, CLASS_WORK, FEW_EXAMPLES, LEAST_BUFFER

Size = tuple[int, int, int]  # of a matrix product: its numbers of row wires, shared wires and column wires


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
    largest = max([LEAST_BUFFER / 2, *(dim * entries(of, dim) for of in classes)])
    price = CLASS_WORK + CLASS_SHARE * sum(rate * _work(of, dim) for of, rate in pools.items())

    def joined(pair: tuple[Size, Size]) -> Size:
        a, b = pair
        return max(a[0], b[0]), max(a[1], b[1]), max(a[2], b[2])

    @functools.cache
    def work(of: Size) -> float:
        return _work(of, dim) if entries(of, dim) <= largest else math.inf

    def added(pair: tuple[Size, Size]) -> float:
        return sum(pools[of] * (work(joined(pair)) - work(of)) for of in pair)

    while len(pools) > 1 and added(pair := min(itertools.combinations(pools, 2), key=added)) < price:
        rate = pools.pop(pair[0]) + pools.pop(pair[1])
        pools[joined(pair)] = pools.get(joined(pair), 0) + rate
    return [min((pool for pool in pools if joined((of, pool)) == pool), key=work) for of in classes]


def standard_classes(dim: int, n_examples: int = 0) -> list[Size]:
    """Classes that serve almost any few examples, so that predicting one after another seldom compiles."""
    sides = {int(bits // math.log2(dim)) for bits in (4, 6, 8)} if n_examples <= FEW_EXAMPLES else set()
    return [(side, side, side) for side in sorted(sides) if side]
