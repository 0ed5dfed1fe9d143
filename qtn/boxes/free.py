"""Boxes whose matrices are trained entry by entry. They start exactly as a bag of words, at any width."""

import functools
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import numpy as np
from jaxtyping import Float

from qtn_circuits import Isometry, Kind
from qtn_circuits.free import FreeAnsatz, FreeForm
from qtn_circuits.ports import Ports
from qtn_circuits.scheme import MERGES

from . import splitter
from .base import AbstractBoxes, Table

WIDE = 5  # qubits, from which a merge has more entries than most data sets have rows
_HADAMARD = np.array([[1, 1], [1, -1]]) / np.sqrt(2)


class FreeBoxes(AbstractBoxes):
    """Each box is any isometry or any tensor, and a row holds the entries of its matrix."""

    ansatz: FreeAnsatz = eqx.field(static=True, default=Isometry())

    free = True

    def form(self, table: str, ports: Ports, postselect: bool) -> FreeForm:
        return self.ansatz.form(ports, discards=not postselect)

    def start_angles(self, table: Table, keys: Sequence[str]) -> Float[np.ndarray, "keys angles"]:
        assert isinstance(table.form, FreeForm)
        build = {Kind.STATE: _word, Kind.MERGE: _merge, Kind.UNITARY: _filter, Kind.READOUT: _readout}
        entries = build[table.type.kind](table.form, self.start).ravel()
        angles = np.tile(np.pad(entries, (0, table.form.n_angles - len(entries))), (len(keys), 1))
        if self.start == "splitter" and table.name == MERGES:
            dim, turns = 2**self.qubits, splitter.turns(keys)
            merges, k = angles.reshape(len(keys), -1, dim, dim, dim), np.arange(1, dim)
            merges[:, 0, k, k, 0], merges[:, 0, k, 0, k] = np.cos(turns), np.sin(turns)
            if table.form.discards:
                merges[:, k, 0, k, 0], merges[:, k, 0, 0, k] = np.sin(turns), -np.cos(turns)
        return angles

    def suited_start(self, postselect: bool) -> str:
        return "sum"

    @property
    def adds_vectors(self) -> bool:
        return self.start != "product"

    def step_size(self, table: Table) -> float:
        """A row of a matrix then moves as far at any width."""
        return 2.0 ** (-len(table.form.ports.taken) / 2)

    def describe(self) -> dict[str, Any]:
        """The settings as keys of a model's `to_dict`."""
        return {"ansatz": type(self.ansatz).__name__.lower(), "complex": self.ansatz.complex}


def _word(form: FreeForm, start: str | None) -> Float[np.ndarray, " dim"]:
    """All ones or |0..0>. A word on several wires copies each basis state to all of them."""
    wires, dim = len(form.ports.legs), 2 ** form.ports.legs[0]
    state = np.zeros([dim] * wires)
    state[(np.arange(dim if start == "product" else 1),) * wires] = 1
    return state


def _merge(form: FreeForm, start: str | None) -> Float[np.ndarray, "dropped kept left right"]:
    dim, product = 2 ** len(form.ports.kept), start == "product"
    matrix = np.zeros((dim if form.discards else 1, dim, dim, dim))
    dropped, kept = np.indices(matrix.shape[:2])
    matrix[dropped, kept, dropped ^ kept if product else dropped, kept] = 1
    if not product:  # |0k> and |k0> meet in a beam splitter
        k = np.arange(1, dim)
        matrix[0, k, k, 0] = 1
        if form.discards:
            matrix[k, 0, 0, k] = -1
        elif form.isometric and start == "sum":  # with rows of one length, no merge shrinks the sum
            matrix[0, 0, k, k] = (dim - 1) ** -0.5
    return matrix


def _filter(form: FreeForm, start: str | None) -> Float[np.ndarray, "outputs inputs"]:
    return np.eye(form.shape[1])


def _readout(form: FreeForm, start: str | None) -> Float[np.ndarray, "outputs inputs"]:
    """After products it reads the measured qubits as they are. All others turn |0> into an even spread.

    At the splitter start, the dropped qubits stay at |0>, where they pass postselection.
    """
    ports = form.ports
    as_it_is = (
        set(ports.kept) & set(ports.taken) if start == "product" else ports.dropped * (start == "splitter")
    )
    gates = (np.eye(2) if qubit in as_it_is else _HADAMARD for qubit in range(ports.n_qubits))
    return functools.reduce(np.kron, gates)[np.ix_(ports.basis(form.outputs), ports.basis(ports.taken))]
