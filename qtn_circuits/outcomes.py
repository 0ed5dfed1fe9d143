"""What a program's shots give, exactly: a tensor contraction in float64 NumPy, with nothing to compile."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import cotengrust
import numpy as np
from jaxtyping import Complex, Float
from opt_einsum import get_symbol

from .program import Block, Program

_MOST_NUMBERS = 2**26  # In one tensor: 1 GiB.
_TRIALS, _COSTLY = (1, 16, 256), 7.5  # More trials while the log10 of an order's multiply-adds is above this.

Wires = tuple[int, ...]
Tensor = tuple[Complex[np.ndarray, "*wires"], Wires]
Tensors = dict[tuple[object, ...], Complex[np.ndarray, "*wires"]]


class Outcomes(NamedTuple):
    """Each program's class probabilities among the shots that count, and the log of the chance that one does.

    If no shot can count, they are zeros and minus infinity.
    """

    probabilities: Float[np.ndarray, "programs classes"]
    log_success: Float[np.ndarray, " programs"]

    @property
    def shares(self) -> Float[np.ndarray, "programs classes"]:
        """Each class's share of all shots."""
        return self.probabilities * np.exp(self.log_success)[:, None]


def outcomes(programs: Sequence[Program]) -> Outcomes:
    """The exact outcomes of programs with equally many classes. Nothing underflows, at any length.

    >>> from qtn_circuits import Circuit, Gate
    >>> turn = Block(Circuit(2, [Gate("Ry", 0), Gate("H", 1)]), np.array([np.pi / 3]), (0, 1), dropped=(1,))
    >>> outcomes([Program((turn,), label=(0,), postselect=True, n_classes=2)]).shares.round(3).tolist()
    [[0.375, 0.125]]
    """
    known: Tensors = {}
    probabilities, log_success = [], []
    for program in programs:
        tensors, label, known = _network(program, known)
        root, log_scale = _contract(tensors, label, 2 if program.postselect else 4)
        if program.postselect:
            weights, log_scale = abs(root) ** 2, 2 * log_scale
        else:
            weights = abs(root[np.ix_(*[(0, 3)] * len(label))])
        weights = weights.ravel()[: program.n_classes]
        total = weights.sum()
        probabilities.append(weights / (total or 1))
        log_success.append(min(math.log(total) + log_scale, 0.0) if total else -math.inf)
    return Outcomes(np.array(probabilities), np.array(log_success))


def _network(program: Program, known: Tensors) -> tuple[list[Tensor], Wires, Tensors]:
    """A tensor for each block, the label's wires, and the distinct tensors, for the next program to share."""
    numbers = itertools.count()
    wires: dict[int, int] = {}
    tensors: list[Tensor] = []
    used: Tensors = {}
    for block in (block for block in program.blocks if block.qubits):
        inputs = tuple(place for place, qubit in enumerate(block.qubits) if qubit in wires)
        kept = tuple(place for place, qubit in enumerate(block.qubits) if qubit not in block.dropped)
        key = id(block.circuit), block.angles.tobytes(), inputs, kept, program.postselect
        if key not in used:
            build = _postselected if program.postselect else _discarding
            used[key] = known[key] if key in known else build(block, inputs, kept)
        before = [wires.pop(block.qubits[place]) for place in inputs]
        after = {block.qubits[place]: next(numbers) for place in kept}
        wires |= after
        tensors.append((used[key], (*after.values(), *before)))
    return tensors, tuple(wires[qubit] for qubit in program.label), used


def _postselected(block: Block, inputs: Wires, kept: Wires) -> Complex[np.ndarray, "*wires"]:
    """The block's amplitudes, on its kept qubits and then its inputs. It is run from its narrower end."""
    backwards = len(kept) < len(inputs)
    start, end = (kept, inputs) if backwards else (inputs, kept)
    states = _evolve(block, start, backwards=backwards)
    matrix = states[tuple(slice(None) if place in end else 0 for place in range(len(block.qubits)))]
    matrix = matrix.reshape(2 ** len(end), -1)
    return (matrix.T if backwards else matrix).reshape((2,) * (len(kept) + len(inputs)))


def _discarding(block: Block, inputs: Wires, kept: Wires) -> Complex[np.ndarray, "*wires"]:
    """The block's channel, on its kept qubits and then its inputs. A wire is a flattened density matrix."""
    legs = len(kept) + len(inputs)
    _check_size(4**legs)
    dropped = [place for place in range(len(block.qubits)) if place not in kept]
    kraus = _evolve(block, inputs, backwards=False).transpose(*dropped, *kept, -1).reshape(-1, 2**legs)
    doubled = (kraus.T @ kraus.conj()).reshape((2,) * 2 * legs)
    return doubled.transpose([axis for leg in range(legs) for axis in (leg, legs + leg)]).reshape((4,) * legs)


def _evolve(block: Block, free: Wires, *, backwards: bool) -> Complex[np.ndarray, "*qubits columns"]:
    """The unitary or its transpose, applied to each basis state of the `free` qubits with the others at 0."""
    width, columns = len(block.qubits), 2 ** len(free)
    _check_size(2**width * columns)
    states = np.zeros((*[2] * width, columns), complex)
    basis = np.eye(columns).reshape(*[2] * len(free), columns)
    states[tuple(slice(None) if place in free else 0 for place in range(width))] = basis
    angles = iter(block.angles.tolist())
    gates = [(gate, gate.matrix(next(angles) if gate.is_rotation else 0)) for gate in block.circuit.gates]
    for gate, matrix in reversed(gates) if backwards else gates:
        front = range(len(gate.qubits))
        moved = np.moveaxis(states, gate.qubits, front)
        moved = ((matrix.T if backwards else matrix) @ moved.reshape(len(matrix), -1)).reshape(states.shape)
        states = np.moveaxis(moved, front, gate.qubits)
    return states


def _contract(tensors: Sequence[Tensor], output: Wires, dim: int) -> tuple[np.ndarray, float]:
    """The network's value on the `output` wires, as an array and the log of a factor taken out of it."""
    nodes = dict(enumerate(tensors))
    log_scale = 0.0
    for new, (i, j) in enumerate(_order(tuple(wires for _, wires in tensors), output, dim), len(tensors)):
        (a, a_wires), (b, b_wires) = nodes.pop(i), nodes.pop(j)
        shared = [wire for wire in a_wires if wire in b_wires]
        product = np.tensordot(a, b, ([*map(a_wires.index, shared)], [*map(b_wires.index, shared)]))
        scale = float(np.linalg.norm(product.ravel())) or 1.0
        log_scale += math.log(scale)
        nodes[new] = product / scale, tuple(wire for wire in a_wires + b_wires if wire not in shared)
    ((root, wires),) = nodes.values()
    return root.transpose([*map(wires.index, output)]), log_scale


@functools.lru_cache(maxsize=8)
def _order(tensors: tuple[Wires, ...], output: Wires, dim: int) -> list[list[int]]:
    """The pairs to multiply in turn, where each product takes the next number. All products fit in memory."""
    if len(tensors) == 1:
        return []
    terms = [[*map(get_symbol, wires)] for wires in tensors]
    sizes = dict.fromkeys(itertools.chain.from_iterable(terms), dim)
    for trials in _TRIALS:
        order, cost = cotengrust.optimize_random_greedy_track_flops(
            terms, [*map(get_symbol, output)], sizes, trials, seed=0, simplify=False, use_ssa=True
        )
        if cost < _COSTLY:
            break
    nodes = [frozenset(wires) for wires in tensors]
    for i, j in order:
        nodes.append(nodes[i] ^ nodes[j])
    _check_size(dim ** max(map(len, nodes)))
    return order


def _check_size(numbers: int) -> None:
    if numbers > _MOST_NUMBERS:
        raise ValueError(
            f"The exact probabilities need a tensor of 2^{numbers.bit_length() - 1} numbers; the limit "
            f"is 2^{_MOST_NUMBERS.bit_length() - 1}. Use a shorter input or fewer qubits."
        )
