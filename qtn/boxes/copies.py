"""The boxes of a DisCoCat model whose words share their weights. It starts exactly as a bag of words.

The state of each type starts as the copy state, sum_k |k>|k>..|k>. The cups then multiply the weights of all
words element by element, so the log-odds of the classes are a sum over the words.
"""

import itertools
from collections.abc import Sequence

import equinox as eqx
import numpy as np
from jaxtyping import Float

from qtn_circuits import AbstractForm, Ansatz, Circuit, Gate, Sim14
from qtn_circuits.forms import GateForm
from qtn_circuits.free import FreeAnsatz
from qtn_circuits.ports import Ports

from ..wiring.shared_words import SHARED_WORDS
from .base import AbstractBoxes, Table

_ORDERS = {"S": 4, "T": 8}  # the power that is the identity; for every other fixed gate it is 2


class CopyBoxes(AbstractBoxes):
    """The weights of words and the states of types, for the wiring `SharedPregroup`.

    Attributes:
        ansatz: acts on a type's copy state. Its fixed gates are undone first, so it does nothing while its
            angles are 0. A free ansatz trains the state's amplitudes instead.
        type_step: how fast the states of types learn, beside the words' weights.
    """

    ansatz: Ansatz | FreeAnsatz = eqx.field(static=True, default=Sim14())
    type_step: float = eqx.field(static=True, default=1.0)

    def form(self, table: str, ports: Ports, postselect: bool) -> AbstractForm:
        if table == SHARED_WORDS:
            return GateForm(ports, _weights(ports.n_qubits // 2))
        if isinstance(self.ansatz, FreeAnsatz):
            return self.ansatz.form(ports, discards=False)
        gates = [Gate("H", first) for first, *_ in _lanes(table)]
        gates += [Gate("CX", (first, other)) for first, *others in _lanes(table) for other in others]
        trained = self.ansatz.circuit(ports.n_qubits).gates
        fixed = (gate for gate in reversed(trained) if not gate.is_rotation)
        undone = [gate for gate in fixed for _ in range(_ORDERS.get(gate.name, 2) - 1)]
        return GateForm(ports, Circuit(ports.n_qubits, [*gates, *undone, *trained]))

    def start_angles(self, table: Table, keys: Sequence[str]) -> Float[np.ndarray, "keys angles"]:
        angles, n_qubits = np.zeros((len(keys), table.form.n_angles)), table.form.ports.n_qubits
        if table.name == SHARED_WORDS:  # each qubit's first Ry turns it to |+>
            angles[:, 2 ** np.arange(n_qubits // 2) - 1] = np.pi / 2
        elif isinstance(self.ansatz, FreeAnsatz):
            choices = [(0, sum(2 ** (n_qubits - 1 - qubit) for qubit in lane)) for lane in _lanes(table.name)]
            angles[:, list(map(sum, itertools.product(*choices)))] = 1
        return angles

    def step_size(self, table: Table) -> float:
        return 1.0 if table.name == SHARED_WORDS else self.type_step


def _lanes(table: str) -> list[list[int]]:
    """The qubits that copy each other in a type's state: the first of every leg, the second, and so on."""
    widths = list(map(int, table.split()[1:]))
    legs = list(zip(itertools.accumulate([0, *widths]), widths, strict=False))
    return [[start + lane for start, width in legs if lane < width] for lane in range(max(widths))]


def _weights(width: int) -> Circuit:
    """Any state of `width` qubits, copied to as many more.

    It takes uniformly controlled rotations (Möttönen et al. 2005): Ry for the sizes, then Rz for the phases.
    """
    gates = []
    for name, target in itertools.product(("Ry", "Rz"), range(width)):
        for step in range(1, 2**target + 1):
            gates.append(Gate(name, target))
            if target:  # the controls follow a Gray code
                gates.append(Gate("CX", (min((step & -step).bit_length(), target) - 1, target)))
    return Circuit(2 * width, gates + [Gate("CX", (qubit, width + qubit)) for qubit in range(width)])
