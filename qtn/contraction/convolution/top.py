"""The top of a window: the last few sites, which the general engine contracts in the best order."""

import functools
from typing import NamedTuple

from qtn_circuits import Kind

from ...wiring import Convolution
from ...wiring.sharing import shared_by
from ..general import BATCH, Network, find_order, work
from ..tuning import COSTLY_WINDOW, FEW_SITES


class Top(NamedTuple):
    """What is left to the general engine, and what a whole window then costs."""

    sites: int
    network: Network
    boxes: tuple[tuple[bool, int], ...]  # whether each is a merge, and its layer
    root: int
    multiply_adds: float
    entries: float  # of the tensors made on the way


@functools.cache
def top_of(size: int, dim: int) -> Top:
    """More sites allow a better order, but make a longer program: worth it only for costly windows."""
    few = _top(size, dim, min(size, FEW_SITES))
    costly = size > FEW_SITES and work(few.multiply_adds, few.entries) > COSTLY_WINDOW
    return _top(size, dim, 2 * FEW_SITES) if costly else few


def _top(size: int, dim: int, sites: int) -> Top:
    first = (size // sites).bit_length() - 1  # the layers below
    scheme = shared_by("height", Convolution().scheme([""] * sites, None))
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
    kinds = tuple((box.kind == Kind.MERGE, first + int(box.key) - 1) for box in boxes)
    return Top(sites, network, kinds, scheme.outputs[0], multiply_adds, entries)
