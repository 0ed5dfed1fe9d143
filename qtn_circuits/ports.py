"""Which of a box's qubits come in on its wires, and which go on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from .scheme import BoxType, Kind


class Ports(NamedTuple):
    """A box on `n_qubits`. Qubits that are not `taken` start in |0>, and those not `kept` are dropped.

    `legs` has the width of each wire in qubits: first the outputs, which share out the kept qubits in order,
    and then the inputs, which share out the taken ones.

    >>> Ports.of(BoxType(Kind.MERGE, 2, 1), qubits=2)
    Ports(n_qubits=4, taken=(0, 1, 2, 3), kept=(0, 2), legs=(2, 2, 2), n_outputs=1, measured=False)
    """

    n_qubits: int
    taken: tuple[int, ...]
    kept: tuple[int, ...]
    legs: tuple[int, ...]
    n_outputs: int
    measured: bool = False  # whether the kept qubits are read next

    @classmethod
    def of(cls, type_: BoxType, qubits: int, n_classes: int = 2) -> "Ports":
        """The ports of a box on wires of `qubits` qubits, as Harvey et al. (2023) choose them."""
        kind, inputs, outputs = type_
        taken = tuple(range(inputs * qubits))
        if kind == Kind.READOUT:  # the middle qubits; if the wire is too narrow, fresh qubits follow it
            width = label_width(n_classes)
            first = max(0, (qubits - width + 1) // 2)
            return cls(
                max(qubits, width), taken, tuple(range(first, first + width)), (width, qubits), 1, True
            )
        n_qubits = max(inputs, outputs) * qubits
        kept = tuple(range(0, n_qubits, inputs if kind == Kind.MERGE else 1)) if outputs else ()
        return cls(n_qubits, taken, kept, (qubits,) * (outputs + inputs), outputs)

    @property
    def dropped(self) -> tuple[int, ...]:
        return tuple(qubit for qubit in range(self.n_qubits) if qubit not in self.kept)

    def basis(self, qubits: Sequence[int]) -> Int[np.ndarray, " states"]:
        """The box's basis states in which `qubits` count up from 0 and all others are 0."""
        bits = (np.arange(2 ** len(qubits))[:, None] >> np.arange(len(qubits))[::-1]) & 1
        return bits @ (1 << (self.n_qubits - 1 - np.array(qubits, int)))


def label_width(n_classes: int) -> int:
    """The number of qubits whose outcomes can name `n_classes` classes."""
    return max(1, (n_classes - 1).bit_length())
