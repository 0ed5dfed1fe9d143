"""A circuit as a plain list of steps, and the ways from a program to it and from it to pytket.

pytket's own walks over a circuit visit every bit at every layer, which is quadratic for a long postselected
input. So everything here that reads or rewrites a circuit works on the list.
"""

import math
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from pytket.circuit import Bit, Circuit, OpType

from ..program import Block, Program

LABEL, CHECK, FEED = "label", "check", "feed"
# The devices take 63 bits to a register, but pytket reads and writes QASM with at most 32 by default.
_REGISTER_SIZE = 32
_PYTKET_NAMES = {"Rxx": "XXPhase", "Ryy": "YYPhase", "Rzz": "ZZPhase"}

Address = tuple[str, int]


class Step(NamedTuple):
    """An operation, with angles in half-turns. A measurement writes `bit`; a gate runs only if it is 1."""

    kind: OpType
    qubits: tuple[int, ...]
    angles: tuple[float, ...] = ()
    bit: Address | None = None


def address(prefix: str, number: int) -> Address:
    """The register and index of a bit, in a family of registers with as many bits as it takes.

    >>> address("check", 33)
    ('check1', 1)
    """
    register, index = divmod(number, _REGISTER_SIZE)
    return f"{prefix}{register}", index


def lower(program: Program, blocks: Iterable[Block]) -> list[Step]:
    """The gates and measurements of the program's blocks in the order given, on the program's own qubits."""
    steps = []
    checks = 0
    for block in blocks:
        half_turns = iter((np.asarray(block.angles, np.float64) / math.pi).tolist())
        for gate in block.circuit.gates:
            kind = getattr(OpType, _PYTKET_NAMES.get(gate.name, gate.name))
            qubits = tuple(block.qubits[qubit] for qubit in gate.qubits)
            steps.append(Step(kind, qubits, (next(half_turns),) if gate.is_rotation else ()))
        for qubit in block.dropped if program.postselect else ():
            steps.append(Step(OpType.Measure, (qubit,), bit=address(CHECK, checks)))
            checks += 1
    return steps + [Step(OpType.Measure, (qubit,), bit=(LABEL, i)) for i, qubit in enumerate(program.label)]


def place(steps: Sequence[Step], *, reuse: bool) -> list[Step]:
    """The steps on a device's qubits. With `reuse`, a qubit past its last step is reset and used again.

    A SWAP costs nothing: the two qubits trade names.
    """
    last = {qubit: time for time, step in enumerate(steps) for qubit in step.qubits}
    slots: dict[int, int] = {}
    free: deque[int] = deque()
    placed = []
    for time, step in enumerate(steps):
        for qubit in step.qubits:
            if qubit not in slots and free:
                slots[qubit] = free.popleft()
                placed.append(Step(OpType.Reset, (slots[qubit],)))
            slots.setdefault(qubit, len(slots))
        targets = tuple(slots[qubit] for qubit in step.qubits)
        if step.kind == OpType.SWAP:
            slots.update(zip(step.qubits, reversed(targets), strict=True))
        else:
            placed.append(step._replace(qubits=targets))
        if reuse:
            free.extend(slots.pop(qubit) for qubit in step.qubits if last[qubit] == time)
    return placed


def used_qubits(steps: Iterable[Step]) -> dict[int, int]:
    """The qubits that the steps use, each with its number in a circuit of those alone."""
    return {qubit: n for n, qubit in enumerate(sorted({qubit for step in steps for qubit in step.qubits}))}


def registers(steps: Iterable[Step]) -> Counter[str]:
    """The size of each classical register."""
    sizes: Counter[str] = Counter()
    for name, index in (step.bit for step in steps if step.bit):
        sizes[name] = max(sizes[name], index + 1)
    return sizes


def blank_circuit(steps: Sequence[Step]) -> Circuit:
    """The qubits and registers that the steps use, without the steps."""
    circuit = Circuit(len(used_qubits(steps)))
    for name, size in registers(steps).items():
        circuit.add_c_register(name, size)
    return circuit


def to_pytket(steps: Sequence[Step]) -> Circuit:
    """The steps as a circuit on the qubits that they use, renumbered from 0 in the same order."""
    circuit = blank_circuit(steps)
    units = dict(zip(used_qubits(steps), circuit.qubits, strict=True))
    for kind, qubits, angles, bit in steps:
        targets = [units[qubit] for qubit in qubits]
        if bit is None:
            circuit.add_gate(kind, angles, targets)
        elif kind == OpType.Measure:
            circuit.Measure(targets[0], Bit(*bit))
        else:
            circuit.add_gate(kind, angles, targets, condition_bits=[Bit(*bit)], condition_value=1)
    return circuit


def from_pytket(circuit: Circuit, qubits: Sequence[int]) -> list[Step]:
    """The steps of a circuit without conditions, with its qubit i renamed `qubits[i]`."""
    return [
        Step(
            command.op.type,
            tuple(qubits[qubit.index[0]] for qubit in command.qubits),
            tuple(map(float, command.op.params)),
            next(((bit.reg_name, bit.index[0]) for bit in command.bits), None),
        )
        for command in circuit.get_commands()
    ]
