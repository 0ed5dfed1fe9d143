"""Where gate boxes start, for any ansatz: the angles that come nearest to a bag of words.

In the product start a merge is the element-wise product of its inputs, and every word an equal superposition.
Log-odds then add up the tree, at any length. In the sum start words lie at |0..0>, and a merge is a beam
splitter, which passes on the sum of their small deviations. Filters start as the identity.
"""

import functools
from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

from qtn_circuits import Circuit, Kind
from qtn_circuits.forms import GateForm
from qtn_circuits.search import Found, search

_MOST_PROBES = 64  # basis states on which a wide box is compared with its target
_WIDEST_COPY = 6  # qubits; beyond it the search is slow and seldom succeeds


def _basis(indices: Int[np.ndarray, " states"], n_qubits: int) -> Float[np.ndarray, "states dim"]:
    return (np.asarray(indices)[:, None] == np.arange(2**n_qubits)).astype(np.float32)


def _some(n_qubits: int) -> Int[np.ndarray, " states"]:
    """All basis states of a narrow box, or a fixed sample of a wide one's."""
    return np.sort(np.random.default_rng(0).permutation(2**n_qubits)[:_MOST_PROBES])


def _word(form: GateForm, product: bool) -> Found:
    """A word that favours no class."""
    zero = _basis(np.zeros(1, int), form.circuit.n_qubits)
    target = np.ones_like(zero) / np.sqrt(zero.size) if product else zero
    return search(form.circuit, zero, target, "per amplitude")


def _merge(form: GateForm, product: bool) -> Found:
    n, q = form.circuit.n_qubits, len(form.ports.kept)
    values = _some(q) if product else np.append(0, 2 ** np.arange(q))
    kept = _basis(form.ports.basis(form.ports.kept)[values], n)
    if product:
        return search(form.circuit, _basis(values << q | values, n), kept, "per state")
    either = _basis(values << q, n) + _basis(values, n)
    return search(form.circuit, either / np.linalg.norm(either, axis=1, keepdims=True), kept, "common")


def _filter(form: GateForm, product: bool) -> Found:
    states = _basis(_some(form.circuit.n_qubits), form.circuit.n_qubits)
    return search(form.circuit, states, states, "per state" if product else "common")


def _readout(form: GateForm, product: bool) -> Found:
    """After products it reads the wire as it is, with any fresh qubits spread evenly."""
    if not product:
        return _word(form, True)
    qubits, n = len(form.ports.taken), form.circuit.n_qubits
    values, fresh = _some(qubits), n - qubits
    spread = np.repeat(_basis(values, qubits), 2**fresh, axis=1) / np.sqrt(2**fresh)
    return search(form.circuit, _basis(values << fresh, n), spread, "per amplitude")


def _splitter_readout(form: GateForm) -> Found:
    """It spreads the measured qubits evenly, and leaves the others at |0>, where they pass postselection."""
    n, kept = form.circuit.n_qubits, form.ports.kept
    spread = _basis(form.ports.basis(kept), n).sum(0, keepdims=True) / np.sqrt(2 ** len(kept))
    return search(form.circuit, _basis(np.zeros(1, int), n), spread, "per amplitude")


_TARGETS: dict[Kind, Callable[[GateForm, bool], Found]] = {
    Kind.STATE: _word,
    Kind.MERGE: _merge,
    Kind.UNITARY: _filter,
    Kind.READOUT: _readout,
}


@functools.cache
def nearest(form: GateForm, kind: Kind, start: str) -> Found:
    """The angles that bring a box of a sequence model nearest to the start."""
    if start == "splitter" and kind == Kind.READOUT:
        return _splitter_readout(form)
    return _TARGETS[kind](form, start == "product")


@functools.cache
def copy_state(circuit: Circuit) -> Float[np.ndarray, " angles"]:
    """|0..0> + |1..1> where the circuit reaches it, and else |+..+>. Cups multiply such words element-wise.

    Real, positive amplitudes are preferred, because no sentence's can then cancel.
    """
    if circuit.n_qubits <= _WIDEST_COPY:
        zero, ones = np.eye(2**circuit.n_qubits)[[0, -1], None]
        for phases in ("common", "per amplitude"):
            if (found := search(circuit, zero, (zero + ones) / np.sqrt(2), phases)).exact:
                return found.angles
    rotations = [gate for gate in circuit.gates if gate.is_rotation]
    first = [gate.name == "Ry" and rotations.index(gate) == i for i, gate in enumerate(rotations)]
    return np.array(first) * np.pi / 2
