"""Noise as a semantics: mixed wires, with the errors of the native gates that export emits for each box.

In the basis of Pauli operators a gate is a real matrix, and each error only shrinks some coefficients. A
two-qubit error commutes with all gates on its pair, so it is enough to know how many ZZPhase gates a run of
them takes. That depends on the box's *place*: a qubit that is fresh or about to be read saves a gate.
"""

import functools
import itertools
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from .circuit import Circuit
from .forms import AbstractForm, GateForm
from .gates import Gate
from .ports import Ports
from .semantics import AbstractSemantics, Mixed

# How many of a box's two inputs come straight from words, and whether it is the last box on two qubits.
PLACES = tuple(itertools.product(range(3), (False, True)))


def place_number(words: Any, last: Any) -> Any:
    """Where a place is in `PLACES`, for numbers or for arrays."""
    return 2 * words + last


def gate_form(form: AbstractForm) -> GateForm:
    if not isinstance(form, GateForm):
        raise ValueError(
            "Noise is modelled for boxes of gates, and this model has free ones. Train it with an ansatz "
            "such as --ansatz ansatz14, or export an input and emulate that with noise."
        )
    return form


def has_places(ports: Ports) -> bool:
    """Whether a box's gates depend on its place. On wider wires, a word entangles its own qubits."""
    return ports.n_qubits == len(ports.taken) == 2 and set(ports.legs) == {1}


class Noisy(AbstractSemantics):
    """Wires carry density matrices, and each native gate and measurement errs at these rates.

    `reads_root` says whether the root is measured without meeting another qubit.
    """

    one_qubit: float = eqx.field(static=True)
    two_qubit: float = eqx.field(static=True)
    measurement: float = eqx.field(static=True)
    postselect: bool = eqx.field(static=True)
    reads_root: bool = eqx.field(static=True, default=True)
    mixed = True
    by_place = True

    def tensor(self, form: AbstractForm, angles: Float[Array, "rows angles"]) -> Float[Array, "1 *legs rows"]:
        """A box that has places gets a tensor for each of `PLACES`, row by row."""
        from .hardware.counting import native_runs

        form, ports = gate_form(form), form.ports
        if ports.n_qubits == 1 and not ports.measured:  # its gates join those of the next box
            return Mixed(postselect=self.postselect).tensor(form, angles)
        places = [(n, last and self.reads_root) for n, last in (PLACES if has_places(ports) else PLACES[:1])]
        steps = []
        for runs in zip(*(native_runs(form, self.postselect, *place) for place in places), strict=True):
            matrix = _transfer_matrix(form.circuit, runs[0].qubits, runs[0].gates, angles)
            shrinking = np.array([self._shrinking(run.entanglers, len(run.qubits)) for run in runs])
            steps.append((runs[0].qubits, (matrix[:, None] * shrinking).reshape(-1, *matrix.shape[1:])))
        return self._joined(steps, ports)

    def _shrinking(self, entanglers: int, n_qubits: int) -> Float[np.ndarray, "after before"]:
        """The factors by which a run's errors multiply its transfer matrix.

        An error between two of its ZZPhase gates is moved to the nearer end of the run.
        """
        letters = np.array([np.count_nonzero(word) for word in itertools.product(range(4), repeat=n_qubits)])
        single = (1 - 4 / 3 * self.one_qubit) ** letters
        pair = np.where(letters > 0, 1 - 16 / 15 * self.two_qubit, 1)
        early = min(entanglers, entanglers // 2 + 1)
        return np.outer(pair**entanglers * single ** (entanglers - early), single**early)

    def _joined(
        self, steps: list[tuple[tuple[int, ...], Float[Array, "rows after before"]]], ports: Ports
    ) -> Float[Array, "1 *legs rows"]:
        """The runs applied in turn to a basis of the box's narrower end, in the wires' own form."""
        # A reading follows a PhasedX gate, and may be flipped. Both shrink the coefficient of Z.
        z = (1 - 4 / 3 * self.one_qubit) * (1 - 2 * self.measurement)
        zero = np.array([1, 0, 0, 1]) / np.sqrt(2)
        dropped = zero * [1, 0, 0, z] if self.postselect else np.array([np.sqrt(2), 0, 0, 0])
        reading = np.diag([1, z, z, z]) if ports.measured else np.eye(4)
        n_out = ports.n_outputs
        before = _end(ports.n_qubits, ports.taken, ports.legs[n_out:], np.eye(4), zero)
        after = _end(ports.n_qubits, ports.kept, ports.legs[:n_out], reading, dropped)

        backwards = len(ports.kept) < len(ports.taken)
        start, end = (after, before) if backwards else (before, after)
        state = jnp.asarray(start, steps[0][1].dtype).reshape(1, *[4] * ports.n_qubits, -1)
        for qubits, matrix in steps[::-1] if backwards else steps:
            axes, front = [1 + qubit for qubit in qubits], range(1, 1 + len(qubits))
            moved = jnp.moveaxis(state, axes, front)
            flat = moved.reshape(len(moved), matrix.shape[1], -1)
            flat = jnp.matmul(matrix.mT if backwards else matrix, flat, precision="highest")
            state = jnp.moveaxis(flat.reshape(-1, *moved.shape[1:]), front, axes)
        state = state.reshape(len(state), len(end), -1)
        tensor = jnp.einsum("rps,pe->ser" if backwards else "rps,pe->esr", state, end, precision="highest")
        return tensor.reshape(1, *(4**qubits for qubits in ports.legs), -1).astype(state.dtype)


@functools.cache
def _paulis(n_qubits: int) -> Complex[np.ndarray, "operators dim dim"]:
    """The Pauli operators, scaled to be orthonormal."""
    single = np.array([np.eye(2), *(Gate(name, 0).matrix() for name in "XYZ")]) / np.sqrt(2)
    return functools.reduce(np.kron, [single] * n_qubits)


def _transfer_matrix(
    circuit: Circuit, qubits: tuple[int, ...], numbers: tuple[int, ...], angles: Float[Array, "rows angles"]
) -> Float[Array, "rows after before"]:
    """Tr(P U Q U^dagger) for all Pauli operators P and Q, where U is some of the circuit's gates."""
    columns = np.cumsum([gate.is_rotation for gate in circuit.gates]) - 1
    gates = [circuit.gates[number] for number in numbers]
    run = Circuit(len(qubits), [Gate(gate.name, [*map(qubits.index, gate.qubits)]) for gate in gates])
    own = [columns[number] for number, gate in zip(numbers, gates, strict=True) if gate.is_rotation]
    unitary, paulis = run.unitary(angles[:, np.array(own, int)]), _paulis(len(qubits))
    return jnp.einsum(
        "pli,rij,qjk,rlk->rpq", paulis, unitary, paulis, unitary.conj(), precision="highest"
    ).real


def _end(
    n_qubits: int, qubits: tuple[int, ...], legs: tuple[int, ...], each: np.ndarray, other: np.ndarray
) -> Float[np.ndarray, "paulis entries"]:
    """Each entry of the wires on `qubits`, as Pauli coefficients of the whole box.

    `each` acts on every one of those qubits, and the box's other qubits are in the state or effect `other`.
    """
    wires = [(_paulis(width).real + _paulis(width).imag).reshape(4**width, -1) for width in legs]
    matrix = functools.reduce(np.kron, wires, np.eye(1))
    matrix = functools.reduce(np.kron, [each] * len(qubits), np.eye(1)) @ matrix
    rest = [qubit for qubit in range(n_qubits) if qubit not in qubits]
    matrix = functools.reduce(np.kron, [other[:, None]] * len(rest), matrix).reshape(*[4] * n_qubits, -1)
    return matrix.transpose(*np.argsort([*qubits, *rest]), -1).reshape(4**n_qubits, -1)
