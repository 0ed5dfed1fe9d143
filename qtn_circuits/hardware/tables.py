"""Native steps as the rows of a table for `interpreter.run`, and the checks at which a shot can go back."""

from collections.abc import Sequence

import numpy as np
from pytket.circuit import Op, OpType

from .devices import LOCAL_QUBITS
from .retries import Check
from .steps import CHECK, Address, Step, used_qubits

type Row = tuple[int, int, int, float, float]


def prepared(steps: Sequence[Step]) -> list[Step]:
    """The steps on qubits from 0 up, where each qubit's life starts with a reset, the first life too."""
    numbers, unused = used_qubits(steps), set(used_qubits(steps))
    result = []
    for step in steps:
        if step.kind != OpType.Reset:
            result += [Step(OpType.Reset, (numbers[qubit],)) for qubit in step.qubits if qubit in unused]
        unused.difference_update(step.qubits)
        result.append(step._replace(qubits=tuple(numbers[qubit] for qubit in step.qubits)))
    return result


def restarts(steps: Sequence[Step]) -> dict[int, int]:
    """For the position of each check in prepared steps, the position from which a failure is made good.

    That is the latest one at which no qubit that the steps up to the check use has been prepared yet.
    """
    born: dict[int, int] = {}
    starts: dict[int, int] = {}
    oldest = []
    for position, step in enumerate(steps):
        if step.kind == OpType.Reset:
            born[step.qubits[0]] = position
        oldest.append(min(born[qubit] for qubit in step.qubits))
        if _is_check(step):
            start, here = oldest[position], position - 1
            while here >= start:
                here = starts.get(here, here)  # an earlier check's span is closed already
                start, here = min(start, oldest[here]), here - 1
            starts[position] = start
    return starts


def checks(steps: Sequence[Step]) -> list[Check]:
    """The checks of prepared steps, each with its chance to pass once those before it have."""
    if (width := len(used_qubits(steps))) > LOCAL_QUBITS:
        raise ValueError(
            f"The price of retries can be worked out for {LOCAL_QUBITS} qubits; got {width}. "
            "Export with qubit reuse, or without retries."
        )
    starts, found = restarts(steps), []
    state, alive = np.ones((), complex), list[int]()  # an axis for each qubit that is alive
    for position, step in enumerate(steps):
        if step.kind == OpType.Reset:
            state, alive = np.multiply.outer([1, 0], state), [*step.qubits, *alive]
            continue
        axes = [alive.index(qubit) for qubit in step.qubits]
        if position in starts:
            state = state.take(0, axes[0])
            alive.pop(axes[0])
            chance = float(np.vdot(state, state).real)
            found.append(Check(starts[position], position, min(chance, 1.0)))
            state = state / np.sqrt(chance or 1)
        elif step.kind != OpType.Measure:
            gate = Op.create(step.kind, step.angles).get_unitary().reshape((2,) * 2 * len(axes))
            state = np.moveaxis(
                np.tensordot(gate, state, (range(-len(axes), 0), axes)), range(len(axes)), axes
            )
    return found


def rows(steps: Sequence[Step], bits: Sequence[Address], first: int = 0) -> list[Row]:
    """Prepared steps as a table's rows from number `first` on. A check that is not in `bits` can go back."""
    from . import interpreter

    numbers = {bit: number for number, bit in enumerate(bits)}
    starts = restarts(steps)
    codes = {
        OpType.Reset: interpreter.PREPARE,
        OpType.PhasedX: interpreter.PHASED_X,
        OpType.ZZPhase: interpreter.ZZ_PHASE,
        OpType.Rz: interpreter.RZ,
        OpType.Measure: interpreter.MEASURE,
    }
    table: list[Row] = []
    for position, (kind, qubits, angles, bit) in enumerate(steps):
        turn, axis, *_ = *angles, 0.0, 0.0
        if bit and bit not in numbers:
            table.append((interpreter.CHECK, qubits[0], first + starts[position], turn, axis))
        else:
            second = numbers[bit] if bit else qubits[1] if len(qubits) == 2 else -1
            table.append((codes[kind], qubits[0], second, turn, axis))
    return [*table, (interpreter.STOP, 0, 0, 0.0, 0.0)]


def columns(table: Sequence[Row]) -> tuple[list[int], list[float]]:
    """The `codes` and `angles` that the interpreter takes."""
    return [code for row in table for code in row[:3]], [float(x) for row in table for x in row[3:]]


def _is_check(step: Step) -> bool:
    return step.kind == OpType.Measure and step.bit is not None and step.bit[0].startswith(CHECK)
