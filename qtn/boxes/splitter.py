"""The splitter start: each merge is a beam splitter that weighs its inputs by their sizes.

Near |0..0> a wire is (1, x) for some small amplitudes x. A beam splitter turns the wires of l and r words
into (1, (sqrt(l) x + sqrt(r) y) / sqrt(l + r)), so the root holds the sum over all n words, over sqrt(n),
whatever the tree. Postselection then fails only about as often as those amplitudes are large.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from qtn_circuits import Gate
from qtn_circuits.ports import Ports

from ..wiring.splits import split_of


def turns(keys: Sequence[str]) -> Float[np.ndarray, "keys 1"]:
    """For each merge, the angle whose cosine weighs its left input, and whose sine the right one."""
    return np.arctan(2.0 ** (-np.array([split_of(key)[1] for key in keys], float) / 2))[:, None]


def splitters(ports: Ports) -> list[Gate]:
    """A rotation of |01> toward |10> for each pair of like qubits, and swaps that keep the left wire."""
    width, gates = len(ports.kept), []
    for left in range(width):
        pair = left, left + width
        gates += [Gate("CX", pair), Gate("CRy", pair[::-1]), Gate("CX", pair)]
    return gates + [Gate("SWAP", (left, ports.kept[left])) for left in range(width - 1, 0, -1)]
