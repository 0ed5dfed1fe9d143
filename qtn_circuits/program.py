"""One input's whole circuit, on as many qubits as it likes: what the exporter starts from."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from .circuit import Circuit


class Block(NamedTuple):
    """A circuit with its angles, on some of the program's qubits.

    A qubit starts in |0> at its first block. Those in `dropped` are never used again.
    """

    circuit: Circuit
    angles: Float[np.ndarray, " angles"]
    qubits: tuple[int, ...]
    dropped: tuple[int, ...] = ()


class Program(NamedTuple):
    """Blocks in an order that can run, and the qubits measured after them, most significant first.

    Every qubit is either dropped or in `label`. Dropped qubits are postselected on 0 if `postselect`,
    and otherwise discarded. Outcomes from `n_classes` up are not classes, and their shots do not count.
    """

    blocks: tuple[Block, ...]
    label: tuple[int, ...]
    postselect: bool
    n_classes: int
