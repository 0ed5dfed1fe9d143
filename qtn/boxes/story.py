"""The boxes of a text circuit."""

from collections.abc import Sequence

import equinox as eqx
import numpy as np
from jaxtyping import Float

from qtn_circuits import AbstractForm, Ansatz, Circuit, Isometry, Kind
from qtn_circuits.forms import GateForm
from qtn_circuits.free import FreeAnsatz, FreeForm
from qtn_circuits.ports import Ports

from ..wiring.story import DISCARDS, NOUNS, QUESTIONS, SENTENCES
from .base import AbstractBoxes, Table
from .free import FreeBoxes


class StoryBoxes(AbstractBoxes):
    """Nouns start in |0..0>. A sentence is a unitary on its nouns and on fresh qubits, which it discards.

    The fresh qubits let a sentence overwrite what a wire held, as "Bob follows Alice" must. A sentence starts
    by doing nothing, and a question by comparing its two nouns, with the outcome 0 if they are alike.

    Attributes:
        ansatz: of the sentences and the questions. Gates all start at the angle 0.
        alike: the questions for which nouns that are alike start with another outcome, and that outcome.
    """

    ansatz: Ansatz | FreeAnsatz = eqx.field(static=True, default=Isometry())
    alike: tuple[tuple[str, int], ...] = eqx.field(static=True, default=())

    def form(self, table: str, ports: Ports, postselect: bool) -> AbstractForm:
        if postselect:
            raise ValueError(
                "A text circuit discards the wires that its question leaves out; it cannot postselect."
            )
        if table in (NOUNS, DISCARDS):
            return GateForm(ports, Circuit(ports.n_qubits, []))
        if table in SENTENCES.values():
            ports = ports._replace(n_qubits=ports.n_qubits + self.qubits)
        if isinstance(self.ansatz, FreeAnsatz):
            return self.ansatz.form(ports, discards=True)
        return GateForm(ports, self.ansatz.circuit(ports.n_qubits))

    def start_angles(self, table: Table, keys: Sequence[str]) -> Float[np.ndarray, "keys angles"]:
        if not isinstance(table.form, FreeForm):
            return np.zeros((len(keys), table.form.n_angles))
        if table.type.kind == Kind.READOUT:
            return FreeBoxes(start="product").start_angles(table, keys)
        matrices = np.zeros((len(keys), *table.form.shape))
        inputs = np.arange(matrices.shape[-1])
        left, right = np.divmod(inputs, 2**self.qubits)
        for matrix, key in zip(matrices, keys, strict=True):
            # A question keeps the difference of its nouns, and discards the first of them.
            outputs = left << self.qubits | left ^ right ^ dict(self.alike).get(key, 0) % 2**self.qubits
            matrix[0, outputs if table.name == QUESTIONS else inputs, inputs] = 1
        return matrices.reshape(len(keys), -1)
