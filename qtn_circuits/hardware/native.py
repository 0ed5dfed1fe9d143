"""Compilation to PhasedX, Rz and ZZPhase, the gates of every Quantinuum machine."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from pytket.circuit import Op, OpType

from .pairs import NO_ANGLE, simplify_pairs
from .steps import FEED, Step, address, from_pytket, place, to_pytket, used_qubits

if TYPE_CHECKING:
    from pytket.extensions.quantinuum import QuantinuumBackend

# The gates that turn X, Y and Z into Z: a TK2 gate is a ZZPhase in each of these bases.
_BASES = np.array([[1, 1], [1, -1]]) / math.sqrt(2), np.array([[1, -1j], [1, 1j]]) / math.sqrt(2), np.eye(2)
# pytket may round away a rotation by fewer half-turns than this, which can show in the sixth digit.
_ROUNDED_AWAY = 1e-5


def offline_backend() -> "QuantinuumBackend":
    """pytket's compiler for H2, with a handler that contacts no host."""
    from pytket.extensions.quantinuum import QuantinuumAPIOffline, QuantinuumBackend

    return QuantinuumBackend("H2-1", api_handler=QuantinuumAPIOffline())  # type: ignore[arg-type]


def compile_steps(steps: Sequence[Step], *, reuse: bool, feed_forward: bool, level_2: bool) -> list[Step]:
    """A program's steps in native gates, placed on a device's qubits.

    pytket's level 2 looks beyond pairs of qubits, so its circuit is taken where it saves more than rounding.
    It may interleave subtrees, which retries must keep apart.
    """
    by_pairs = place(list(_rebase(simplify_pairs(steps))), reuse=reuse)
    ours = _drop_unseen(by_pairs, feed_forward=feed_forward)
    if not level_2:
        return ours
    circuit = offline_backend().get_compiled_circuit(to_pytket(place(steps, reuse=reuse)), 2)
    theirs = _drop_unseen(from_pytket(circuit, range(circuit.n_qubits)), feed_forward=feed_forward)
    return theirs if _gate_counts(theirs, 0) < _gate_counts(ours, _ROUNDED_AWAY) else ours


def _gate_counts(steps: Sequence[Step], least_angle: float) -> list[int]:
    """The gates that are paid for, dearest first."""
    return [
        sum(step.kind == kind and abs(step.angles[0]) >= least_angle for step in steps)
        for kind in (OpType.ZZPhase, OpType.PhasedX)
    ]


def _rebase(steps: Iterable[Step]) -> Iterator[Step]:
    """One-qubit gates and TK2 as native gates. Each qubit's gates are owed until they can wait no longer."""
    owed: dict[int, np.ndarray] = defaultdict(lambda: np.eye(2, dtype=complex))

    def settle(qubit: int, basis: np.ndarray) -> Iterator[Step]:
        """Turn the qubit into the basis, up to an Rz: that commutes with what follows, and stays owed."""
        unitary = basis @ owed[qubit]
        top, bottom = unitary[:, 0] / np.sqrt(np.linalg.det(unitary))
        tilt = 2 * math.atan2(abs(bottom), abs(top)) / math.pi
        if tilt > NO_ANGLE:
            axis = float(np.angle(top) + np.angle(bottom)) / math.pi + 0.5
            yield Step(OpType.PhasedX, (qubit,), (tilt, axis))
            owed[qubit] = basis.conj().T @ np.diag(np.exp(np.array([1j, -1j]) * np.angle(top)))

    for step in steps:
        first, last = step.qubits[0], step.qubits[-1]
        if step.kind == OpType.TK2:
            for basis, stored in zip(_BASES, step.angles, strict=True):
                if abs(angle := math.remainder(stored, 2)) > NO_ANGLE:
                    yield from (*settle(first, basis), *settle(last, basis))
                    yield Step(OpType.ZZPhase, step.qubits, (angle,))
        elif step.kind == OpType.Measure:
            yield from (*settle(first, np.eye(2)), step)
        elif step.kind == OpType.SWAP:
            owed[first], owed[last] = owed[last], owed[first]
            yield step
        else:
            owed[first] = Op.create(step.kind, step.angles).get_unitary() @ owed[first]


def _drop_unseen(steps: Sequence[Step], *, feed_forward: bool) -> list[Step]:
    """Remove the gates that act only on qubits about to be discarded.

    Such a qubit may as well be measured, and a ZZPhase commutes with that. So with `feed_forward` its last
    ZZPhase becomes a measurement, and an Rz on its partner whose sign follows the reading.
    """
    unseen = set(used_qubits(steps))
    backwards = []
    for step in reversed(steps):
        if step.kind != OpType.Measure and unseen.issuperset(step.qubits):
            continue
        if feed_forward and step.kind == OpType.ZZPhase and not unseen.isdisjoint(step.qubits):
            kept, discarded = sorted(step.qubits, key=unseen.__contains__)
            bit = address(FEED, discarded)
            backwards += [
                Step(OpType.Rz, (kept,), (-2 * step.angles[0],), bit),
                Step(OpType.Rz, (kept,), step.angles),
                Step(OpType.Measure, (discarded,), bit=bit),
            ]
        else:
            backwards.append(step)
        if step.kind == OpType.Reset:
            unseen.update(step.qubits)
        else:
            unseen.difference_update(step.qubits)
    return backwards[::-1]
