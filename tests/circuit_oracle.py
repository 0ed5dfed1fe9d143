"""An exact float64 simulator of a pytket circuit's own commands. It shares no code with the exporter.

Each command is a tensor: a qubit's wire has dimension 4 (a density matrix, flattened) and a bit's has 2.
A reset cuts its wire, so the cost follows the shape of the model and not the width of the circuit.
"""

import functools
import itertools

import numpy as np
import opt_einsum
from pytket.circuit import OpType

ZERO, TRACE = np.array([1.0, 0, 0, 0]), np.array([1.0, 0, 0, 1])
BIT_ZERO, BIT_ANY = np.array([1.0, 0]), np.array([1.0, 1])
PAULIS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
MEASURE = np.zeros((4, 2, 4))  # [qubit after, reading, qubit before]
MEASURE[0, 0, 0] = MEASURE[3, 1, 3] = 1


def exact_probabilities(circuit, n_classes, noise=None):
    """The normalised class probabilities, and the probability that a shot counts."""
    network = Network()
    rates = {OpType.PhasedX: noise.one_qubit, OpType.ZZPhase: noise.two_qubit} if noise else {}
    flip = noise.measurement if noise else 0
    for qubit in circuit.qubits:
        network.add(ZERO, new=[qubit])
    for bit in circuit.bits:
        network.add(BIT_ZERO, new=[bit])
    for command in circuit.get_commands():
        op, args = command.op, command.args
        if op.type == OpType.Reset:
            network.add(TRACE, old=args)
            network.add(ZERO, new=args)
        elif op.type == OpType.Measure:
            network.add(BIT_ANY, old=args[1:])
            network.add((1 - flip) * MEASURE + flip * MEASURE[:, ::-1], new=args, old=args[:1])
        else:
            network.add(conditional(op) if op.type == OpType.Conditional else channel(op), new=args, old=args)
            if op.type in rates:
                network.add(pauli_errors(rates[op.type], len(args)), new=args, old=args)
    label = sorted((bit for bit in circuit.bits if bit.reg_name == "label"), key=lambda bit: bit.index)
    for qubit in circuit.qubits:
        network.add(TRACE, old=[qubit])
    for bit in circuit.bits:
        if bit not in label:
            network.add(BIT_ZERO if bit.reg_name.startswith("check") else BIT_ANY, old=[bit])
    weights = network.contract(label).real.ravel()[:n_classes]
    return weights / weights.sum(), float(weights.sum())


def channel(op):
    """A gate's superoperator, indexed by its qubits after and then before."""
    unitary = op.get_circuit().get_unitary() if op.type == OpType.CustomGate else op.get_unitary()
    return superoperator(unitary, op.n_qubits)


def superoperator(unitary, n):
    doubled = np.multiply.outer(unitary, unitary.conj()).reshape((2,) * 4 * n)
    return doubled.transpose([axis for i in range(2 * n) for axis in (i, 2 * n + i)]).reshape((4,) * 2 * n)


def pauli_errors(rate, n):
    """With chance `rate`, one of the Pauli operators on n qubits other than the identity."""
    none, *errors = (
        superoperator(functools.reduce(np.kron, each), n) for each in itertools.product(PAULIS, repeat=n)
    )
    return (1 - rate) * none + rate * np.mean(errors, axis=0)


def conditional(op):
    """A gate that runs if its bits, least significant first, hold a value. The bits pass through."""
    gate = channel(op.op)
    idle = np.eye(4**op.op.n_qubits).reshape(gate.shape)
    tensor = np.zeros(((2,) * op.width + (4,) * op.op.n_qubits) * 2, complex)
    for bits in itertools.product((0, 1), repeat=op.width):
        value = sum(bit << place for place, bit in enumerate(bits))
        tensor[(*bits, *[slice(None)] * op.op.n_qubits) * 2] = gate if value == op.value else idle
    return tensor


class Network:
    def __init__(self):
        self.tensors = {}  # number -> (array, edges)
        self.ends = {}  # qubit or bit -> (number of the tensor that holds its open edge, that edge)
        self.numbers = itertools.count()

    def add(self, array, new=(), old=()):
        """Attach a tensor whose axes are the `new` wires that it starts, then the `old` ones that it ends."""
        ended = [self.ends.pop(unit) for unit in old]
        started = [next(self.numbers) for _ in new]
        tensor = array, started + [edge for _, edge in ended]
        # A tensor that meets only one other, and does not enlarge it, joins it at once.
        owners = {owner for owner, _ in ended}
        if len(owners) == 1 and len(new) <= len(old):
            (number,) = owners
            tensor = join(self.tensors[number], tensor)
        else:
            number = next(self.numbers)
        self.tensors[number] = tensor
        self.ends.update((unit, (number, edge)) for unit, edge in zip(new, started, strict=True))

    def contract(self, units):
        tensors = list(self.tensors.values())
        output = [self.ends[unit][1] for unit in units]
        inputs = [frozenset(edges) for _, edges in tensors]
        sizes = {
            edge: size for array, edges in tensors for edge, size in zip(edges, array.shape, strict=True)
        }
        for step in opt_einsum.RandomGreedy(max_repeats=8)(inputs, frozenset(output), sizes):
            taken = [tensors.pop(position) for position in sorted(step, reverse=True)]
            tensors.append(join(*taken) if len(taken) == 2 else taken[0])
        ((array, edges),) = tensors
        return array.transpose([edges.index(edge) for edge in output])


def join(first, second):
    (a, a_edges), (b, b_edges) = first, second
    shared = [edge for edge in a_edges if edge in b_edges]
    axes = [a_edges.index(edge) for edge in shared], [b_edges.index(edge) for edge in shared]
    return np.tensordot(a, b, axes), [edge for edge in a_edges + b_edges if edge not in shared]
