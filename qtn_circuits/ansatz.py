"""Ansätze: rules that give a box of any width its gates."""

import abc
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import equinox as eqx

from .circuit import Circuit
from .gates import Gate


class Ansatz(eqx.Module):
    """The base of all ansätze. To write your own, subclass it and define `gates`.

    >>> class Ladder(Ansatz):
    ...     def gates(self, n_qubits):
    ...         links = [Gate("CX", (i, i + 1)) for i in range(n_qubits - 1)]
    ...         return [Gate("Ry", i) for i in range(n_qubits)] + links
    >>> Ladder().circuit(3).n_angles
    3
    """

    @abc.abstractmethod
    def gates(self, n_qubits: int) -> Iterable[Gate]:
        """The gates of a box on two or more qubits, in time order."""

    def circuit(self, n_qubits: int) -> Circuit:
        """The box on `n_qubits`. On one qubit it is Rx, Rz, Rx for every ansatz."""
        if n_qubits <= 1:
            return Circuit(n_qubits, [Gate(name, 0) for name in ("Rx", "Rz", "Rx") * n_qubits])
        return Circuit(n_qubits, self.gates(n_qubits))


def _wall(name: str, n: int) -> list[Gate]:
    return [Gate(name, i) for i in range(n)]


def _chain(name: str, n: int) -> list[Gate]:
    return [Gate(name, (i, i + 1)) for i in range(n - 1)]


def _rings(
    name: str, n: int, first: Iterable[tuple[int, int]], second: Iterable[tuple[int, int]]
) -> list[Gate]:
    """Twice a wall of Ry and a ring of controlled gates, on (control, target) pairs modulo n."""
    return [
        gate
        for ring in (first, second)
        for gate in _wall("Ry", n) + [Gate(name, (control % n, target % n)) for control, target in ring]
    ]


def _lambeq_rings(name: str, n: int) -> list[Gate]:
    return _rings(name, n, ((i, i - 1) for i in range(n)), ((-i, 1 - i) for i in range(n)))


class LayeredAnsatz(Ansatz):
    """An ansatz that repeats one layer."""

    layers: int = eqx.field(static=True, default=1)

    def __check_init__(self) -> None:
        if not isinstance(self.layers, int) or self.layers < 1:
            raise ValueError(f"layers must be a whole number from 1 up; got {self.layers!r}.")

    @abc.abstractmethod
    def layer(self, n_qubits: int) -> list[Gate]:
        """The gates of one layer."""

    def gates(self, n_qubits: int) -> list[Gate]:
        return self.layer(n_qubits) * self.layers


class Ansatz14(LayeredAnsatz):
    """Circuit 14 of Sim, Johnson and Aspuru-Guzik (2019), as Harvey et al. (2023) wire it."""

    def layer(self, n_qubits: int) -> list[Gate]:
        qubits = range(n_qubits)
        return _rings("CRx", n_qubits, ((i - 1, i) for i in qubits), ((i - 1, i - 2) for i in qubits))


class Ansatz9(LayeredAnsatz):
    """Circuit 9 of Sim, Johnson and Aspuru-Guzik (2019): Hadamards, a chain of CZ, and Rx."""

    def layer(self, n_qubits: int) -> list[Gate]:
        return _wall("H", n_qubits) + _chain("CZ", n_qubits) + _wall("Rx", n_qubits)


class Sim14(LayeredAnsatz):
    """Circuit 14 as lambeq wires it. Its rings run differently from those of `Ansatz14`."""

    def layer(self, n_qubits: int) -> list[Gate]:
        return _lambeq_rings("CRx", n_qubits)


class Sim15(LayeredAnsatz):
    """Circuit 15 as lambeq wires it: `Sim14` with CX in place of CRx."""

    def layer(self, n_qubits: int) -> list[Gate]:
        return _lambeq_rings("CX", n_qubits)


class IQP(LayeredAnsatz):
    """lambeq's IQP ansatz. A layer of Khatri's thesis is `IQP(layers=2, closing_hadamards=False)`."""

    closing_hadamards: bool = eqx.field(static=True, default=True)

    def layer(self, n_qubits: int) -> list[Gate]:
        return _wall("H", n_qubits) + _chain("CRz", n_qubits)

    def gates(self, n_qubits: int) -> list[Gate]:
        return super().gates(n_qubits) + _wall("H", n_qubits) * self.closing_hadamards


class GateLists(Ansatz):
    """An ansatz given as data, one circuit per width. A user's ansatz is saved and loaded in this form."""

    circuits: tuple[Circuit, ...] = eqx.field(static=True)

    @classmethod
    def from_lists(cls, lists: Mapping[str, Sequence[Sequence[Any]]]) -> "GateLists":
        """From widths and their `Circuit.to_list()`."""
        return cls(
            tuple(
                Circuit(int(n), [Gate(name, qubits) for name, *qubits in gates]) for n, gates in lists.items()
            )
        )

    def gates(self, n_qubits: int) -> tuple[Gate, ...]:
        for circuit in self.circuits:
            if circuit.n_qubits == n_qubits:
                return circuit.gates
        widths = sorted(circuit.n_qubits for circuit in self.circuits)
        raise ValueError(f"The saved ansatz has gates for {widths} qubits, but none for {n_qubits}.")


ANSATZE: dict[str, type[LayeredAnsatz]] = {
    "ansatz14": Ansatz14,
    "ansatz9": Ansatz9,
    "sim14": Sim14,
    "sim15": Sim15,
    "iqp": IQP,
}


def named_ansatz(name: str) -> type[LayeredAnsatz]:
    """The built-in ansatz with this name, in any case."""
    if name.lower() not in ANSATZE:
        raise ValueError(f"Unknown ansatz {name!r}. Choose from {', '.join(ANSATZE)}.")
    return ANSATZE[name.lower()]
