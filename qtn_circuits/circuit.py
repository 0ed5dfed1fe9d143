"""A gate list on a fixed number of qubits."""

import math
from collections.abc import Iterable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Complex, Float

from .gates import Gate
from .simulate import evolve


class Circuit(eqx.Module):
    """Gates in time order. Its rotations take their angles in that order; qubit 0 is the top bit.

    >>> bell = Circuit(2, [Gate("Ry", 0), Gate("CX", (0, 1))])
    >>> abs(bell.state([jnp.pi / 2])).round(2).tolist() == jnp.array([0.71, 0, 0, 0.71]).tolist()
    True
    """

    n_qubits: int = eqx.field(static=True)
    gates: tuple[Gate, ...] = eqx.field(static=True)

    def __init__(self, n_qubits: int, gates: Iterable[Gate]) -> None:
        self.n_qubits = n_qubits
        self.gates = tuple(gates)

    def __check_init__(self) -> None:
        for gate in self.gates:
            if not isinstance(gate, Gate):
                raise TypeError(f"A circuit is a list of qtn_circuits.Gate; got {gate!r}.")
            if max(gate.qubits) >= self.n_qubits:
                raise ValueError(
                    f"{gate.name} on {gate.qubits} is outside a circuit of {self.n_qubits} qubits."
                )

    @property
    def n_angles(self) -> int:
        return sum(gate.is_rotation for gate in self.gates)

    def state(self, angles: Float[ArrayLike, "*batch angles"]) -> Complex[Array, "*batch dim"]:
        """U|0..0> for each row of angles."""
        return self._columns(angles, 1)[..., 0]

    def unitary(self, angles: Float[ArrayLike, "*batch angles"]) -> Complex[Array, "*batch dim dim"]:
        """U for each row of angles, indexed [output, input]."""
        return self._columns(angles, 2**self.n_qubits)

    def _columns(self, angles: ArrayLike, count: int) -> Complex[Array, "*batch dim count"]:
        angles = jnp.asarray(angles, float)
        if angles.shape[-1:] != (self.n_angles,):
            raise ValueError(
                f"This circuit takes {self.n_angles} angles; got an array of shape {angles.shape}."
            )
        rows = angles.reshape(math.prod(angles.shape[:-1]), self.n_angles)
        real, imag = evolve(self.gates, self.n_qubits, rows.T, tuple(range(count)))
        return jnp.moveaxis(jax.lax.complex(real, imag), -1, 0).reshape(*angles.shape[:-1], -1, count)

    def to_list(self) -> list[list[Any]]:
        """The gates as JSON data, such as [["Ry", 0], ["CX", 0, 1]]."""
        return [[gate.name, *gate.qubits] for gate in self.gates]
