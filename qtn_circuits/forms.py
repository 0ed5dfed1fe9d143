"""What a box means: from its angles to its Kraus operators, and from those to its channel.

The engines call this with JAX arrays, and the exporter's exact values with NumPy arrays.
"""

import abc
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float

from .arrays import AnyArray, namespace, product
from .circuit import Circuit
from .ports import Ports
from .simulate import evolve


@dataclass(frozen=True)
class AbstractForm(abc.ABC):
    """How a row of angles gives a box its operator. All boxes of one table have the same form."""

    ports: Ports

    @property
    @abc.abstractmethod
    def n_angles(self) -> int:
        """The length of a row."""

    @abc.abstractmethod
    def kraus(self, angles: Float[AnyArray, "rows angles"], all_outcomes: bool) -> Any:
        """The operator for each outcome of the dropped qubits, or for the outcome 0 alone.

        Its shape is (parts, outcomes, kept, taken, rows), where the last three count basis states and rows.
        """

    @abc.abstractmethod
    def gates(self, angles: Float[np.ndarray, " angles"]) -> tuple[Circuit, Float[np.ndarray, " rotations"]]:
        """One box as a circuit with its angles, for export. Raises a ValueError if it is no circuit."""

    @property
    def real(self) -> bool:
        """Whether the operator has no imaginary part."""
        return False

    @property
    def unitary(self) -> bool:
        """Whether the operator is part of a unitary, so that the box is a circuit."""
        return True

    @property
    def working_size(self) -> float:
        """About how many numbers it takes to build one box's operator and its gradient."""
        return 8.0 * self.n_angles


@dataclass(frozen=True)
class GateForm(AbstractForm):
    """A list of gates, whose rotations take the angles in order."""

    circuit: Circuit

    @property
    def n_angles(self) -> int:
        return self.circuit.n_angles

    def kraus(self, angles: Float[AnyArray, "rows angles"], all_outcomes: bool) -> Any:
        ports, gates = self.ports, self.circuit.gates
        ends = ports.basis((*ports.dropped, *ports.kept) if all_outcomes else ports.kept)
        starts = ports.basis(ports.taken)

        def run(basis: np.ndarray, read: np.ndarray, transpose: bool) -> Any:
            states = evolve(gates, ports.n_qubits, angles.T, tuple(basis.tolist()), transpose)
            return states if np.array_equal(read, np.arange(states.shape[1])) else states[:, read]

        # The circuit is run from its narrower end.
        backwards = len(ends) <= len(starts)
        matrix = run(ends, starts, True).swapaxes(1, 2) if backwards else run(starts, ends, False)
        kept = 2 ** len(ports.kept)
        return matrix.reshape(2, len(ends) // kept, kept, len(starts), len(angles))

    def gates(self, angles: Float[np.ndarray, " angles"]) -> tuple[Circuit, Float[np.ndarray, " rotations"]]:
        return self.circuit, angles

    @property
    def working_size(self) -> float:
        columns = 2.0 ** min(len(self.ports.kept), len(self.ports.taken))
        return 4 * len(self.circuit.gates) * 2.0**self.ports.n_qubits * columns


def channel(kraus: Float[AnyArray, "parts outcomes kept taken rows"]) -> tuple[Any, Any]:
    """The real and imaginary parts of the sum of K (x) conj(K) over all outcomes.

    Each has the shape (entries, entries, rows), where an entry is a pair of a kept and a taken basis state.
    """
    xp, (parts, outcomes, *_, rows) = namespace(kraus), kraus.shape
    flat: Any = kraus.reshape(parts * outcomes, -1, rows)
    turned = xp.concatenate([-flat[outcomes:], flat[:outcomes]]) if parts == 2 else 0 * flat

    def summed(other: Any) -> Any:
        if outcomes == 1:  # the outer product of a state, which a matrix product would make slowly
            return sum(a[:, None] * b for a, b in zip(flat, other, strict=True))
        return product(flat.transpose(2, 1, 0), other.transpose(2, 0, 1)).transpose(1, 2, 0)

    return summed(flat), summed(turned)
