"""The gate set. Angles are radians, R_P(t) = exp(-i t P / 2), and a gate's first qubit is its control."""

from collections.abc import Sequence

import equinox as eqx
import numpy as np
from jaxtyping import Complex

_I = np.eye(2)
_X = np.array([[0, 1], [1, 0]])
_Y = np.array([[0, -1j], [1j, 0]])
_Z = np.diag([1, -1])
_OFF, _ON = np.diag([1, 0]), np.diag([0, 1])
_PAULIS = {"x": _X, "y": _Y, "z": _Z}

_FIXED: dict[str, np.ndarray] = {
    "H": (_X + _Z) / np.sqrt(2),
    "S": np.diag([1, 1j]),
    "T": np.diag([1, np.exp(0.25j * np.pi)]),
    "SWAP": np.eye(4)[[0, 2, 1, 3]],
    **{axis.upper(): pauli for axis, pauli in _PAULIS.items()},
    **{f"C{axis.upper()}": np.kron(_OFF, _I) + np.kron(_ON, pauli) for axis, pauli in _PAULIS.items()},
}
# Each generator G has G^3 = G, so exp(-i t G / 2) = (1 - G^2) + cos(t/2) G^2 - i sin(t/2) G.
_GENERATORS: dict[str, np.ndarray] = {
    **{f"R{axis}": pauli for axis, pauli in _PAULIS.items()},
    **{f"CR{axis}": np.kron(_ON, pauli) for axis, pauli in _PAULIS.items()},
    **{f"R{axis}{axis}": np.kron(pauli, pauli) for axis, pauli in _PAULIS.items()},
}


class Gate(eqx.Module):
    """A named gate on some qubits. Every rotation takes one trained angle.

    >>> Gate("CRx", (0, 1)).is_rotation, Gate("H", 0).is_rotation
    (True, False)
    """

    name: str = eqx.field(static=True)
    qubits: tuple[int, ...] = eqx.field(static=True)

    def __init__(self, name: str, qubits: int | Sequence[int]) -> None:
        self.name = name
        self.qubits = tuple(int(qubit) for qubit in np.atleast_1d(qubits))

    def __check_init__(self) -> None:
        known = _FIXED | _GENERATORS
        if self.name not in known:
            raise ValueError(f"Unknown gate {self.name!r}. The gates are {', '.join(known)}.")
        arity = len(known[self.name]) // 2
        if len(set(self.qubits)) != arity or len(self.qubits) != arity or min(self.qubits) < 0:
            raise ValueError(f"{self.name} acts on {arity} distinct qubit(s) from 0 up; got {self.qubits}.")

    @property
    def is_rotation(self) -> bool:
        return self.name in _GENERATORS

    def terms(self) -> Complex[np.ndarray, "3 dim dim"]:
        """The matrices A, B and C for which the gate is A + cos(t/2) B + sin(t/2) C."""
        if not self.is_rotation:
            fixed = _FIXED[self.name]
            return np.array([fixed, 0 * fixed, 0 * fixed], complex)
        generator = _GENERATORS[self.name]
        square = generator @ generator
        return np.array([np.eye(len(square)) - square, square, -1j * generator])

    def matrix(self, angle: float = 0.0) -> Complex[np.ndarray, "dim dim"]:
        """The gate's unitary on its own qubits, in float64."""
        return np.tensordot([1, np.cos(angle / 2), np.sin(angle / 2)], self.terms(), 1)
