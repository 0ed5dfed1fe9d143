"""A sequence model's scheme, with its words at the top."""

from collections.abc import Callable, Sequence

from qtn_circuits.scheme import SHARED, Box, Kind, Scheme

from . import symbols
from .canvas import SMALL, Canvas, scripted_width
from .lettering import legible
from .symbols import BOX_HEIGHT, Symbol

BOXES = {Kind.UNITARY: ("F", symbols.FILTER, "filter"), Kind.MERGE: ("M", symbols.MERGE, "merge")}

_GAP, _EFFECT_GAP, _PITCH, _ASIDE = 12, 23, 34, 16


class _Wires:
    """The open wires from left to right. Each runs straight down, and no two ever come closer."""

    def __init__(self, canvas: Canvas) -> None:
        self.canvas = canvas
        self.order: list[int] = []
        self.x: dict[int, float] = {}
        self.start: dict[int, float] = {}
        self.free: dict[int, float] = {}  # the least y at which a box may take the wire

    def open(self, wire: int, x: float, y: float, gap: float) -> None:
        self.x[wire], self.start[wire], self.free[wire] = x, y, y + gap

    def run(self, wires: Sequence[int], y: float) -> None:
        for wire in wires:
            self.canvas.line((self.x[wire], self.start[wire]), (self.x[wire], y))

    def gather(self, left: int, right: int) -> int:
        """Cross `right` over other wires until it follows `left`. Returns the place of `left`."""
        i, j = self.order.index(left), self.order.index(right)
        if j == i + 1:
            return i
        span = slice(i + 1, j + 1) if i < j else slice(j, i + 1)
        before = self.order[span]
        others = [wire for wire in before if wire != right]
        self.order[span] = [right, *others] if i < j else [*others, right]
        places, top = [self.x[wire] for wire in before], max(self.free[wire] for wire in before)
        bottom = top + 2 * BOX_HEIGHT + (places[-1] - places[0]) / 8
        self.run(before, top)
        for wire, x in zip(self.order[span], places, strict=True):
            self.canvas.sweep((self.x[wire], top), (x, bottom))
            self.open(wire, x, bottom, _GAP / 2)
        return self.order.index(left)


def _key(box: Box) -> str:
    return "" if box.key == SHARED else legible(box.key)


def draw_scheme(
    scheme: Scheme, word: Callable[[str, str], tuple[str, str]], effect: Symbol, labels: Sequence[str] = ()
) -> Canvas:
    """The scheme down to its root, which is left as a port.

    `word` gives the text and the colour for a table and a key. Any `labels` go beside the boxes' outputs.
    """
    canvas = Canvas()
    wires = _Wires(canvas)
    inner = [box for box in scheme.boxes if box.inputs]
    pitch = max([_PITCH, *(scripted_width(BOXES[box.kind][0], _key(box)) - 6 for box in inner)])
    x = reach = 0.0
    for box in scheme.boxes:
        if not box.inputs:
            text, fill = word(box.table, box.key)
            width = symbols.state_width(text)
            x, reach = x + max(pitch, reach + 8 + width / 2), width / 2
            symbols.state(canvas, x, width, text, fill)
            wires.order += box.outputs
            wires.open(box.outputs[0], x, 0, _GAP)
    for box in inner:
        place = wires.gather(*box.inputs)
        left, right = (wires.x[wire] for wire in box.inputs)
        top = max(wires.free[wire] for wire in box.inputs)
        name, fill, _ = BOXES[box.kind]
        wires.run(box.inputs, top)
        symbols.process(canvas, left, right, top, fill, name, _key(box))
        wires.order[place : place + 2] = box.outputs
        if box.kind == Kind.MERGE:
            wires.open(box.outputs[0], (left + right) / 2, top + BOX_HEIGHT, _EFFECT_GAP)
            effect(canvas, (left + right) / 2 + _ASIDE, top + BOX_HEIGHT)
        else:
            for wire, x in zip(box.outputs, (left, right), strict=True):
                wires.open(wire, x, top + BOX_HEIGHT, _GAP)
    for box, label in zip(scheme.boxes, labels, strict=False):
        canvas.text(wires.x[box.outputs[0]] - 3, wires.start[box.outputs[0]] + 6, label, SMALL, "end")
    for root in scheme.outputs:
        wires.run([root], wires.free[root])
        canvas.ports.append((wires.x[root], wires.free[root]))
    return canvas


def classify(canvas: Canvas, effect: Symbol | None) -> None:
    """Put a classifier and a meter on the port, and the effect if the classifier drops qubits."""
    x, top = canvas.ports.pop()
    symbols.process(canvas, x - _ASIDE, x + _ASIDE, top, symbols.CLASSIFIER, "C")
    bottom = top + BOX_HEIGHT
    if effect:
        effect(canvas, x + _ASIDE, bottom)
    end = bottom + (_EFFECT_GAP if effect else _GAP)
    canvas.line((x, bottom), (x, end))
    symbols.meter(canvas, x, end)


def join(canvas: Canvas, fill: str, name: str, key: str = "") -> None:
    """Lead all ports into one box, whose output becomes the only port."""
    top, xs = canvas.bounds().bottom + _GAP / 2, [x for x, _ in canvas.ports]
    for x, y in canvas.ports:
        canvas.line((x, y), (x, top))
    symbols.process(canvas, min(xs), max(xs), top, fill, name, key)
    middle, bottom = (min(xs) + max(xs)) / 2, top + BOX_HEIGHT
    canvas.line((middle, bottom), (middle, bottom + _GAP))
    canvas.ports = [(middle, bottom + _GAP)]
