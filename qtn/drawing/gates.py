"""A circuit, from left to right, with its angles numbered in the order in which it takes them."""

import itertools
from collections.abc import Iterator, Sequence

from qtn_circuits import Ansatz, Circuit, Gate, LayeredAnsatz
from qtn_circuits.checks import whole

from . import symbols
from .canvas import Canvas, check_size

MOST_QUBITS, MOST_GATES = 64, 4096

_COLUMN, _ROW, _FOLD = 40, 38, 24  # a longer circuit than `_FOLD` columns goes on underneath


def ansatz_circuit(ansatz: Ansatz, qubits: int) -> Circuit:
    """An ansatz's circuit, refused before it is built if it is too large to draw."""
    check_size(whole(qubits, "qubits", 1), MOST_QUBITS, "qubits")
    if isinstance(ansatz, LayeredAnsatz) and qubits > 1:
        check_size(len(ansatz.layer(qubits)) * ansatz.layers, MOST_GATES, "gates")
    return ansatz.circuit(qubits)


def _span(gate: Gate) -> range:
    return range(min(gate.qubits), max(gate.qubits) + 1)


def _walls(gates: Sequence[Gate]) -> Iterator[list[Gate]]:
    """Runs of like gates that fit above one another."""
    for _, run in itertools.groupby(gates, lambda gate: gate.name):
        wall: list[Gate] = []
        taken: set[int] = set()
        for gate in run:
            if not taken.isdisjoint(_span(gate)):
                yield wall
                wall, taken = [], set()
            wall.append(gate)
            taken.update(_span(gate))
        yield wall


def _columns(circuit: Circuit) -> Iterator[int]:
    """Each gate's column: the first that its whole wall can take."""
    free = [0] * circuit.n_qubits
    for wall in _walls(circuit.gates):
        column = max(free[qubit] for gate in wall for qubit in _span(gate))
        for gate in wall:
            yield column
            for qubit in _span(gate):
                free[qubit] = column + 1


def _target(canvas: Canvas, x: float, y: float, name: str, angle: int) -> None:
    if name.startswith("R"):
        canvas.box(x - 15, y - 16, x + 15, y + 16, symbols.MERGE)
        canvas.scripted(x, y - 8.5, "R", name[1:])
        canvas.scripted(x, y + 7, "θ", str(angle))
    elif name == "SWAP":
        canvas.line((x - 5, y - 5), (x + 5, y + 5))
        canvas.line((x - 5, y + 5), (x + 5, y - 5))
    else:
        canvas.box(x - 11, y - 11, x + 11, y + 11, symbols.WORD)
        canvas.text(x, y, name)


def _gate(canvas: Canvas, gate: Gate, x: float, top: float, angle: int) -> None:
    ys = [top + _ROW * qubit for qubit in gate.qubits]
    if len(ys) == 2:
        canvas.line((x, ys[0]), (x, ys[1]))
    if gate.name.startswith("C"):
        canvas.circle(x, ys.pop(0), 3)
    for y in ys:
        if gate.name == "CZ":
            canvas.circle(x, y, 3)
        elif gate.name == "CX":
            canvas.circle(x, y, 8, "none")
            canvas.line((x, y - 8), (x, y + 8))
        else:
            _target(canvas, x, y, gate.name.removeprefix("C"), angle)


def draw_circuit(circuit: Circuit) -> Canvas:
    check_size(whole(circuit.n_qubits, "qubits", 1), MOST_QUBITS, "qubits")
    check_size(len(circuit.gates), MOST_GATES, "gates")
    canvas, columns = Canvas(), list(_columns(circuit))
    length = 1 + max(columns, default=0)
    n_bands = -(-length // _FOLD)
    fold, height = -(-length // n_bands), _ROW * (circuit.n_qubits + 0.7)
    for band, qubit in itertools.product(range(n_bands), range(circuit.n_qubits)):
        y, end = band * height + _ROW * qubit, _COLUMN * min(fold, length - band * fold) + 12
        canvas.scripted(-13, y - 2, "q", str(qubit))
        canvas.line((0, y), (end, y))
        if band < n_bands - 1:
            canvas.line((end + 3, y), (end + 18, y), dashed=True)
    angle = 0
    for gate, column in zip(circuit.gates, columns, strict=True):
        band, place = divmod(column, fold)
        _gate(canvas, gate, 6 + _COLUMN * (place + 0.5), band * height, angle)
        angle += gate.is_rotation
    return canvas
