"""Cheaper gates for a pair of qubits that start fresh, or are about to be measured or dropped.

Any run of gates on one pair takes at most three ZZPhase gates. That is all a compiler can tell from the
unitary, but a run at the start or end of a qubit's life need not be the same unitary to give the same counts.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Complex
from pytket.circuit import OpType, Unitary2qBox
from scipy.linalg import cossin

from .steps import LABEL, Step, from_pytket, to_pytket

Unitary = Complex[np.ndarray, "4 4"]
_BIT_ORDERS = [0, 1, 2, 3], [0, 2, 1, 3]  # The basis with the first, or the second, qubit as its top bit.
NO_ANGLE = 2e-8  # Rotations by fewer half-turns than this are left out.


@dataclass
class Run:
    """Consecutive gates on one pair of qubits, or on a qubit that meets no other, then its measurements."""

    qubits: tuple[int, ...]
    fresh: list[int]
    gates: list[Step]
    measurements: list[Step] = field(default_factory=list)

    @property
    def n_two_qubit(self) -> int:
        return sum(len(gate.qubits) == 2 for gate in self.gates)


def split_into_runs(steps: Iterable[Step]) -> list[Run]:
    """Steps that do not reuse qubits, as runs in an order that lengthens no qubit's life."""
    runs = []
    latest: dict[int, Run] = {}
    opening: dict[int, list[Step]] = {}
    for step in steps:
        first, last = step.qubits[0], step.qubits[-1]
        is_measurement = step.kind == OpType.Measure
        if first == last and first not in latest and not is_measurement:
            opening.setdefault(first, []).append(step)
            continue
        if first not in latest or latest[first] is not latest.get(last):
            fresh = [qubit for qubit in step.qubits if qubit not in latest]
            gates = [gate for qubit in fresh for gate in opening.pop(qubit, [])]
            runs.append(Run(tuple(sorted(step.qubits)), fresh, gates))
            latest[first] = latest[last] = runs[-1]
        (latest[first].measurements if is_measurement else latest[first].gates).append(step)
    return runs


def simplify_pairs(steps: Sequence[Step]) -> list[Step]:
    """Steps with the same chance of each outcome that counts, and one TK2 gate for each run on a pair."""
    runs = split_into_runs(steps)
    final = {qubit: run for run in runs for qubit in run.qubits}
    return [
        step
        for run in runs
        for step in cheapest(run, [qubit for qubit in run.qubits if final[qubit] is run]) + run.measurements
    ]


def cheapest(run: Run, ending: list[int]) -> list[Step]:
    """Gates for the run's unitary, or cheaper ones that serve as well since the `ending` qubits stop here."""
    if len(run.qubits) == 1:
        return run.gates
    unitary = to_pytket(run.gates).get_unitary()
    whole = _synthesise(unitary, run.qubits)
    checked = [step.qubits[0] for step in run.measurements if step.bit and step.bit[0] != LABEL]
    # A qubit decides if what happens to its partner when it reads 1 is never seen: because that shot
    # is rejected, or because the partner is discarded.
    lone_reading = len(ending) == 2 and len(run.measurements) == 1
    deciding = list(run.measurements[0].qubits) if lone_reading else checked
    if not run.fresh and not deciding:
        return whole

    if len(run.fresh) == 2:
        cheaper = _synthesise(_preparation(unitary[:, 0]), run.qubits)
    elif len(checked) == 2:
        cheaper = _synthesise(_preparation(unitary[0].conj()).conj().T, run.qubits)
    else:
        source, sink = (run.fresh or deciding)[0], (deciding or run.fresh)[0]
        rows, columns = (_BIT_ORDERS[run.qubits.index(qubit)] for qubit in (sink, source))
        trimmed = _trim(unitary[np.ix_(rows, columns)], start=bool(run.fresh), end=bool(deciding))
        cheaper = [Step(OpType.SWAP, run.qubits)] * (source != sink)
        cheaper += _synthesise(trimmed, sorted(run.qubits, key=lambda qubit: qubit != sink))
    return min(whole, cheaper, key=entanglers)


def _preparation(state: Complex[np.ndarray, "4"]) -> Unitary:
    """A unitary that takes |00> to the state with one entangling gate, by Schmidt decomposition."""
    left, (cos, sin), right = np.linalg.svd(state.reshape(2, 2))
    entangler = cos * np.eye(4) + sin * np.fliplr(np.diag([-1, -1, 1, 1]))
    return np.kron(left, right.T) @ entangler


def _trim(unitary: Unitary, *, start: bool, end: bool) -> Unitary:
    """The unitary with one entangling gate less at its start, its end, or both.

    The cosine-sine decomposition has three factors of one gate each. In the outer two, the top qubit selects
    which of two gates the other gets. Where only the gate for 0 matters, it can be applied regardless.
    """
    after, middle, before = cossin(unitary, p=2, q=2)
    if start:
        before = np.kron(np.eye(2), before[:2, :2])
    if end:
        after = np.kron(np.eye(2), after[:2, :2])
    return after @ middle @ before


def _synthesise(unitary: Unitary, qubits: Sequence[int]) -> list[Step]:
    return from_pytket(Unitary2qBox(unitary.astype(complex)).get_circuit(), qubits)


def entanglers(steps: Iterable[Step]) -> int:
    """The ZZPhase gates that synthesised steps need: one for each angle of a TK2 gate that is not zero."""
    angles = (angle for step in steps if step.kind == OpType.TK2 for angle in step.angles)
    return sum(abs(math.remainder(angle, 2)) > NO_ANGLE for angle in angles)
