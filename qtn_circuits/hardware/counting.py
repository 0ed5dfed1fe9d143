"""The native gates that export spends on one box, as its own compiler finds them at generic angles."""

import functools
from typing import NamedTuple

import numpy as np
from pytket.circuit import OpType

from ..forms import GateForm
from ..program import Block, Program
from .devices import weight
from .pairs import cheapest, entanglers, split_into_runs
from .steps import Step, lower


class NativeRun(NamedTuple):
    """A box's gates, by number, that are compiled together. Each ZZPhase follows two PhasedX gates."""

    qubits: tuple[int, ...]
    gates: tuple[int, ...]
    entanglers: int  # ZZPhase gates


@functools.cache
def native_runs(
    form: GateForm, postselect: bool, fresh: int = 0, last: bool = False
) -> tuple[NativeRun, ...]:
    """The box's runs of gates on one pair of qubits, or on a qubit that meets no other.

    Args:
        fresh: how many of the qubits that it takes have met no other qubit yet.
        last: whether the qubits that it keeps meet no other before they are read.
    """
    ports, rng = form.ports, np.random.default_rng(0)
    block = Block(
        form.circuit, rng.uniform(0.3, 2.8, form.n_angles), tuple(range(ports.n_qubits)), ports.dropped
    )
    steps = lower(Program((block,), ports.kept, postselect, 2), [block])
    numbers = {id(step): number for number, step in enumerate(steps)}
    runs = split_into_runs(steps)
    final = {qubit: run for run in runs for qubit in run.qubits}
    ending = (*ports.dropped, *ports.kept) if last or ports.measured else ports.dropped

    def turns(qubits: tuple[int, ...]) -> list[Step]:
        """Stand-ins for the one-qubit gates of the boxes before and after, which join the run."""
        return [Step(OpType.TK1, (qubit,), tuple(rng.uniform(0.1, 0.9, 3))) for qubit in qubits]

    found = []
    for run in runs:
        own = tuple(numbers[id(gate)] for gate in run.gates)
        run.fresh = [qubit for qubit in run.fresh if qubit not in ports.taken[fresh:]]
        run.measurements = [step for step in run.measurements if step.qubits[0] in ending]
        run.gates = [*turns(ports.taken[:fresh]), *run.gates, *turns(ports.kept * last)]
        count = entanglers(cheapest(run, [qubit for qubit in ending if final.get(qubit) is run]))
        found.append(NativeRun(run.qubits, own, count))
    return tuple(found)


def box_weight(form: GateForm, postselect: bool, fresh: int = 0, last: bool = False) -> int:
    """What the box adds to the price of a shot, with the qubits that it prepares and reads."""
    ports = form.ports
    count = sum(run.entanglers for run in native_runs(form, postselect, fresh, last))
    read = len(ports.dropped) * postselect + len(ports.kept) * ports.measured
    return weight(2 * count + read, count, ports.n_qubits - len(ports.taken) + read)
