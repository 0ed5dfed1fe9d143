"""What a program's shots give, exactly: a tensor contraction in float64 NumPy, with nothing to compile."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float

from .arrays import as_numbers
from .forms import GateForm, channel
from .ordering import Path, find_path
from .ports import Ports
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
            used[key] = known[key] if key in known else _tensor(block, inputs, kept, program.postselect)
        before = [wires.pop(block.qubits[place]) for place in inputs]
        after = {block.qubits[place]: next(numbers) for place in kept}
        wires |= after
        tensors.append((used[key], (*after.values(), *before)))
    return tensors, tuple(wires[qubit] for qubit in program.label), used


def _tensor(block: Block, inputs: Wires, kept: Wires, postselect: bool) -> Complex[np.ndarray, "*wires"]:
    """The block with a leg for each kept qubit and then each input: amplitudes, or a flat density matrix."""
    width, legs = len(block.qubits), len(kept) + len(inputs)
    _check_size(2**width * 2 ** min(len(kept), len(inputs)) if postselect else 2 ** max(width, 2 * legs))
    form = GateForm(Ports(width, inputs, kept, (1,) * legs, len(kept)), block.circuit)
    kraus = form.kraus(np.asarray(block.angles, float)[None], all_outcomes=not postselect)
    if postselect:
        return as_numbers(kraus).reshape((2,) * legs)
    doubled = as_numbers(np.stack(channel(kraus))).reshape((2,) * 2 * legs)
    return doubled.transpose([axis for leg in range(legs) for axis in (leg, legs + leg)]).reshape((4,) * legs)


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
def _order(tensors: tuple[Wires, ...], output: Wires, dim: int) -> Path:
    """An order of contraction whose products all fit in memory."""
    order = find_path(tensors, output, dim, _TRIALS, enough=_COSTLY)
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
