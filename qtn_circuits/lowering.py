"""From a scheme with angles to a program on qubits."""

import itertools
from collections import deque
from collections.abc import Callable

import numpy as np
from jaxtyping import Float

from .circuit import Circuit
from .gates import Gate
from .ports import Ports
from .program import Block, Program
from .scheme import CLASSIFIER, Box, Scheme

Binding = Callable[[Box], tuple[Circuit, Float[np.ndarray, " angles"]]]

_BELL_EFFECT = Circuit(2, [Gate("CX", (0, 1)), Gate("H", 0)])


def lower_sequence(scheme: Scheme, bind: Binding, qubits: int, postselect: bool, n_classes: int) -> Program:
    """The program of words, filters and merges on wires of `qubits` qubits, ending in the classifier.

    With no classes there is no classifier, and the root is measured as it is.
    """
    fresh = itertools.count()
    wires: dict[int, tuple[int, ...]] = {}
    blocks = []
    for box in (*scheme.boxes, *[CLASSIFIER._replace(inputs=scheme.outputs)] * bool(n_classes)):
        circuit, angles = bind(box)
        used = sum((wires.pop(wire) for wire in box.inputs), ())
        used += tuple(itertools.islice(fresh, circuit.n_qubits - len(used)))
        kept = tuple(used[place] for place in Ports.of(box.type, qubits, n_classes).kept)
        blocks.append(Block(circuit, angles, used, tuple(qubit for qubit in used if qubit not in kept)))
        wires |= {wire: kept[i * qubits : (i + 1) * qubits] for i, wire in enumerate(box.outputs)}
    return Program(tuple(blocks), kept, postselect, n_classes or 2 ** len(kept))


def lower_states(scheme: Scheme, bind: Binding, n_classes: int) -> Program:
    """The program of states joined by cups on one-qubit wires.

    A state turned into an effect by transposing its circuit acts on its neighbours' qubits and needs no cups.
    Each cup that remains is a Bell measurement, which halves the success probability.
    """
    effects = _effects(scheme)
    fresh = itertools.count()
    ends: dict[int, list[int]] = {}
    blocks = []
    for box in (box for i, box in enumerate(scheme.boxes) if i not in effects):
        used = tuple(itertools.islice(fresh, len(box.outputs)))
        blocks.append(Block(*bind(box), used))
        for wire, qubit in zip(box.outputs, used, strict=True):
            ends.setdefault(wire, []).append(qubit)
    for box in (scheme.boxes[i] for i in sorted(effects)):
        used = tuple(ends[wire][0] for wire in box.outputs)
        blocks.append(Block(*_transposed(*bind(box)), used, used))
    cups = [
        Block(_BELL_EFFECT, np.zeros(0), tuple(pair), tuple(pair)) for pair in ends.values() if len(pair) == 2
    ]
    label = tuple(ends[wire][0] for wire in scheme.outputs)
    return Program((*blocks, *cups), label, True, n_classes or 2 ** len(label))


def _effects(scheme: Scheme) -> set[int]:
    """Boxes to transpose: none holds an output or touches another. On a tree they remove every cup."""
    holders: dict[int, list[int]] = {}
    for i, box in enumerate(scheme.boxes):
        for wire in box.outputs:
            holders.setdefault(wire, []).append(i)
    neighbours = [
        [j for wire in box.outputs for j in holders[wire] if j != i] for i, box in enumerate(scheme.boxes)
    ]
    effects: set[int] = set()
    measured = {holders[wire][0] for wire in scheme.outputs}
    seen: set[int] = set()
    for first in (*sorted(measured), *range(len(scheme.boxes))):
        queue = deque([first])
        while queue:
            if (node := queue.popleft()) not in seen:
                seen.add(node)
                queue += neighbours[node]
                if node not in measured and effects.isdisjoint(neighbours[node]):
                    effects.add(node)
    return effects


def _transposed(circuit: Circuit, angles: Float[np.ndarray, " angles"]) -> tuple[Circuit, np.ndarray]:
    """The transpose up to a global phase: gates in reverse, with the sign of each lone Y flipped."""
    gates = []
    for gate in circuit.gates[::-1]:
        gates += [gate, Gate("Z", gate.qubits[0])] if gate.name == "CY" else [gate]
    signs = [-1 if gate.name in ("Ry", "CRy") else 1 for gate in gates if gate.is_rotation]
    return Circuit(circuit.n_qubits, gates), angles[::-1] * signs
