"""Programs with chosen wirings and angles, a state-vector simulator for small ones, and a shared check."""

import json

import numpy as np
import pytket
from pytket.qasm import circuit_from_qasm_str

from qtn_circuits import Ansatz14, Block, Circuit, Gate, Program
from qtn_circuits.hardware import export_programs
from tests.circuit_oracle import exact_probabilities


def uniform(rng, role, count):
    return rng.uniform(-np.pi, np.pi, count)


class Builder:
    """Adds blocks in the models' order. Filters share their angles, and so do merges."""

    def __init__(self, *, q=1, ansatz=None, postselect=False, n_classes=2, draw=uniform, seed=0):
        self.q, self.postselect, self.n_classes, self.draw = q, postselect, n_classes, draw
        self.ansatz = ansatz or Ansatz14()
        self.rng = np.random.default_rng(seed)
        self.blocks, self.circuits, self.shared, self.n_qubits = [], {}, {}, 0

    def fresh(self, count):
        self.n_qubits += count
        return tuple(range(self.n_qubits - count, self.n_qubits))

    def box(self, role, qubits, dropped=()):
        if len(qubits) not in self.circuits:
            self.circuits[len(qubits)] = self.ansatz.circuit(len(qubits))
        circuit = self.circuits[len(qubits)]
        angles = self.draw(self.rng, role, circuit.n_angles)
        if role in ("filter", "merge"):
            angles = self.shared.setdefault(role, angles)
        self.blocks.append(Block(circuit, angles, qubits, dropped))
        return qubits

    def fixed(self, gates, qubits, dropped=()):
        self.blocks.append(Block(Circuit(len(qubits), gates), np.zeros(0), qubits, dropped))
        return qubits

    def words(self, count):
        return [self.box("word", self.fresh(self.q)) for _ in range(count)]

    def filter(self, left, right):
        self.box("filter", left + right)

    def merge(self, left, right):
        return self.box("merge", left + right, (left + right)[1::2])[::2]

    def classify(self, wire):
        bits = (self.n_classes - 1).bit_length()
        qubits = wire + self.fresh(max(bits - len(wire), 0))
        label = qubits[(len(qubits) - bits + 1) // 2 :][:bits]
        self.box("classifier", qubits, tuple(qubit for qubit in qubits if qubit not in label))
        return Program(tuple(self.blocks), label, self.postselect, self.n_classes)


def tree(merges, *, filters=False, **settings):
    """Merge the live wires (o, o + 1) for each o in turn; with `filters`, as SCTN does."""
    builder = Builder(**settings)
    wires = builder.words(len(merges) + 1)
    for o in merges:
        for left in (o - 1, o + 1):
            if filters and 0 <= left < len(wires) - 1:
                builder.filter(wires[left], wires[left + 1])
        wires[o : o + 2] = [builder.merge(wires[o], wires[o + 1])]
    return builder.classify(wires[0])


def path(n, **settings):
    return tree([0] * (n - 1), **settings)


def balanced_merges(n):
    merges = []
    while n > 1:
        merges += range(n // 2)
        n -= n // 2
    return merges


def random_merges(n, seed):
    rng = np.random.default_rng(seed)
    return [int(rng.integers(live - 1)) for live in range(n, 1, -1)]


def strahler(merges):
    numbers = [1] * (len(merges) + 1)
    for o in merges:
        left, right = numbers[o : o + 2]
        numbers[o : o + 2] = [max(left, right) + (left == right)]
    return numbers[0]


def ctn(n, **settings):
    builder = Builder(**settings)
    wires = builder.words(n)
    while len(wires) > 1:
        for left, right in zip(wires[1:-1:2], wires[2::2], strict=True):
            builder.filter(left, right)
        wires = [builder.merge(left, right) for left, right in zip(wires[::2], wires[1::2], strict=True)]
    return builder.classify(wires[0])


def discocat(**settings):
    """Word states, a transposed word, a GHZ state and Bell effects, with a disconnected part."""
    builder = Builder(postselect=True, **settings)
    noun, verb, apart = (builder.box("word", builder.fresh(width)) for width in (1, 4, 2))
    ghz = builder.fixed([Gate("H", 0), Gate("CX", (0, 1)), Gate("CX", (1, 2))], builder.fresh(3))
    builder.box("word", ())
    for pair in ((noun[0], ghz[0]), (ghz[2], verb[0]), apart):
        builder.fixed([Gate("CX", (0, 1)), Gate("H", 0)], pair, pair)
    builder.box("word", verb[2:], verb[2:])
    builder.box("word", verb[1:2], verb[1:2])
    return builder.classify(ghz[1:2])


def simulate(program):
    """Class and success probabilities, from the state of all the program's qubits."""
    n = 1 + max(qubit for block in program.blocks for qubit in block.qubits)
    state = np.zeros((2,) * n, complex)
    state[(0,) * n] = 1
    for block in program.blocks:
        angles = iter(block.angles)
        for gate in block.circuit.gates:
            axes = [block.qubits[qubit] for qubit in gate.qubits]
            front = np.moveaxis(state, axes, range(len(axes)))
            matrix = gate.matrix(next(angles) if gate.is_rotation else 0)
            front = (matrix @ front.reshape(len(matrix), -1)).reshape(state.shape)
            state = np.moveaxis(front, range(len(axes)), axes)
    bits = len(program.label)
    table = np.moveaxis(abs(state) ** 2, program.label, range(bits)).reshape(2**bits, -1)
    weights = (table[:, 0] if program.postselect else table.sum(axis=1))[: program.n_classes]
    return weights / weights.sum(), weights.sum()


def export(*programs, **options):
    return export_programs(programs, classes=[f"class {i}" for i in range(programs[0].n_classes)], **options)


def assert_right(exported, probabilities, success):
    """The circuits give these mean probabilities and these successes, also after a trip through QASM."""
    assert [pytket.Circuit.from_dict(json.loads(text)) for text in exported.to_json()] == exported.circuits
    for circuits in (exported.circuits, map(circuit_from_qasm_str, exported.qasm())):
        got = [exact_probabilities(circuit, len(probabilities)) for circuit in circuits]
        np.testing.assert_allclose(np.mean([p for p, _ in got], axis=0), probabilities, atol=1e-6, rtol=0)
        np.testing.assert_allclose([chance for _, chance in got], success, rtol=1e-6)


def assert_sampled(estimate, probabilities, success):
    """The classes, and the share of shots that count, lie within four standard errors."""
    assert (abs(estimate.probabilities - probabilities) < 4 * estimate.standard_errors).all()
    spread = np.sqrt(abs(success * (1 - success)) / estimate.shots)
    assert abs(estimate.shots_kept / estimate.shots - success) <= 4 * spread + 1e-6


def impossible():
    flip = Block(Circuit(2, [Gate("X", 1)]), np.zeros(0), (0, 1), (1,))
    return Program((flip,), (0,), True, 2)


def coin(heads, checks=()):
    """A program that reads 1 with the probability `heads`, and passes each check with the given one."""
    turn = Circuit(1, [Gate("Ry", 0)])
    blocks = [
        Block(turn, 2 * np.arccos(np.sqrt([zero])), (qubit,), (qubit,) * (qubit > 0))
        for qubit, zero in enumerate([1 - heads, *checks])
    ]
    return Program(tuple(blocks), (0,), bool(checks), 2)
