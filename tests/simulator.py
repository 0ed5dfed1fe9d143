"""The sequence models as plain circuits, simulated gate by gate. This shares no code with qtn.

A model is a dict in the form of `to_dict()`, and a tree is a token or a tuple (rule, left, right). Discarded
qubits simply stay in the state vector, so an input may have about 18 qubits.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

PAULIS = {"x": np.array([[0, 1], [1, 0]]), "y": np.array([[0, -1j], [1j, 0]]), "z": np.diag([1, -1])}


class Result(NamedTuple):
    proba: np.ndarray
    success: float
    density: np.ndarray


def gate_matrix(name, angles):
    """The gate's unitary. A rotation takes the next of `angles`."""
    if name == "H":
        return np.array([[1, 1], [1, -1]]) / math.sqrt(2)
    if name[0] == "C":
        matrix = np.eye(4, dtype=complex)
        matrix[2:, 2:] = gate_matrix(name[1:], angles)
        return matrix
    if name[0] == "R":
        pauli, half = PAULIS[name[1]], next(angles) / 2
        pauli = np.kron(pauli, pauli) if len(name) == 3 else pauli
        return math.cos(half) * np.eye(len(pauli)) - 1j * math.sin(half) * pauli
    return PAULIS[name.lower()]


def box_gates(model, n):
    ansatz, qubits = model.get("ansatz", "ansatz14"), range(n)
    if n == 1:
        return [("Rx", 0), ("Rz", 0), ("Rx", 0)]
    if ansatz == "ansatz14":
        wall = [("Ry", i) for i in qubits]
        layer = wall + [("CRx", (i - 1) % n, i) for i in qubits]
        layer += wall + [("CRx", (i - 1) % n, (i - 2) % n) for i in qubits]
    elif ansatz == "ansatz9":
        layer = [("H", i) for i in qubits] + [("CZ", i, i + 1) for i in qubits[:-1]]
        layer += [("Rx", i) for i in qubits]
    else:
        return ansatz[str(n)]
    return layer * model.get("layers", 1)


class Register:
    """A state vector with one axis for each of `self.qubits`. A wire is a list of qubits."""

    def __init__(self, model):
        self.model, self.state, self.qubits, self.names = model, np.ones((), complex), [], itertools.count()

    def fresh(self, count):
        wire = list(itertools.islice(self.names, count))
        for _ in wire:
            self.state = np.multiply.outer(self.state, [1, 0])
        self.qubits += wire
        return wire

    def run(self, wire, angles):
        angles = iter(angles)
        for name, *places in box_gates(self.model, len(wire)):
            axes, k = [self.qubits.index(wire[place]) for place in places], len(places)
            gate = gate_matrix(name, angles).reshape([2] * 2 * k)
            self.state = np.moveaxis(np.tensordot(gate, self.state, (range(k, 2 * k), axes)), range(k), axes)
        assert next(angles, None) is None

    def drop(self, qubits):
        for qubit in qubits if self.model["effect"] == "postselect" else ():
            self.state = self.state.take(0, self.qubits.index(qubit))
            self.qubits.remove(qubit)

    def density(self, wire):
        front = np.moveaxis(self.state, [self.qubits.index(qubit) for qubit in wire], range(len(wire)))
        rows = front.reshape(2 ** len(wire), -1)
        return rows @ rows.conj().T

    def word(self, token):
        words, wire = self.model["angles"]["words"], self.fresh(self.model["qubits"])
        self.run(wire, words[token if token in words else "<unk>"])
        return wire

    def box(self, table, wire, height, rule=None):
        boxes, sharing = self.model["angles"][table], self.model["model"][0]
        key = {"u": "shared", "h": str(height), "r": rule}[sharing]
        if key not in boxes:
            key = max(boxes, key=int) if sharing == "h" else self.model["commonest"][table]
        self.run(wire, boxes[key])

    def merge(self, left, right, height, rule=None):
        both = left + right
        self.box("merges", both, height, rule)
        self.drop(both[1::2])
        return both[::2]

    def classify(self, root):
        density, n_classes = self.density(root), len(self.model.get("classes", "01"))
        q, b = len(root), math.ceil(math.log2(n_classes))
        wire = root + self.fresh(max(b - q, 0))
        self.run(wire, self.model["angles"]["classifier"])
        measured = wire if b > q else wire[(q - b + 1) // 2 :][:b]
        self.drop([qubit for qubit in wire if qubit not in measured])
        weights = self.density(measured).diagonal().real[:n_classes]
        return Result(weights / weights.sum(), weights.sum(), density / density.trace())


def convolution(model, tokens):
    register, missing = Register(model), 2 ** math.ceil(math.log2(len(tokens))) - len(tokens)
    padded = ["<pad>"] * (missing // 2) + tokens + ["<pad>"] * (missing - missing // 2)
    wires, height = [register.word(token) for token in padded], 0
    while len(wires) > 1:
        height += 1
        for i in range(1, len(wires) - 2, 2):
            register.box("filters", wires[i] + wires[i + 1], height)
        wires = [register.merge(wires[i], wires[i + 1], height) for i in range(0, len(wires), 2)]
    return register.classify(wires[0])


def spans(tree, start=0):
    """The tree's height, its end, and its merges as (height, start, middle, rule)."""
    if isinstance(tree, str):
        return 0, start + 1, []
    left_height, middle, left = spans(tree[1], start)
    right_height, end, right = spans(tree[2], middle)
    height = 1 + max(left_height, right_height)
    return height, end, [*left, *right, (height, start, middle, tree[0])]


def follow(model, tokens, tree, filters):
    register = Register(model)
    wires = {start: register.word(token) for start, token in enumerate(tokens)}
    for height, start, middle, rule in sorted(spans(tree)[2]):
        live, o = list(wires.values()), list(wires).index(start)
        for i in (o - 1, o + 1) if filters else ():
            if 0 <= i < len(live) - 1:
                register.box("filters", live[i] + live[i + 1], height, rule)
        wires[start] = register.merge(wires[start], wires.pop(middle), height, rule)
    return register.classify(wires[0])


def simulate(model, tokens, tree=None):
    family = model["model"][1:]
    if family in ("CTN", "CTNS"):
        width = model.get("window", len(tokens))
        starts = range(max(len(tokens) - width + 1, 1))
        each = [convolution(model, tokens[start : start + width]) for start in starts]
        return Result(*(np.mean(values, 0) for values in zip(*each, strict=True)))
    if family in ("PTN", "TTN"):
        nodes = list(tokens)
        while len(nodes) > 1:
            pairs = 1 if family == "PTN" else len(nodes) // 2
            nodes[: 2 * pairs] = [("", nodes[2 * i], nodes[2 * i + 1]) for i in range(pairs)]
        tree = nodes[0]
    return follow(model, tokens, tree, filters=family == "SCTN")
