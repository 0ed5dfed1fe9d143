"""A pregroup diagram: states in a row, and cups under them."""

from collections.abc import Collection, Sequence

from qtn_parse import Diagram, Word, split_type

from . import symbols
from .canvas import Canvas, bend, check_size, scripted_width
from .lettering import legible

MOST_LEGS = 4096

_TYPES, _LEVEL, _RADIUS = 20, 12, 11  # the band that holds the types, and a cup's depth and corners


def _type_label(simple: str) -> tuple[str, str]:
    base, winding = split_type(simple)
    return legible(base), legible(("r" if winding > 0 else "l") * abs(winding))


def _levels(cups: Sequence[tuple[int, int]], n_legs: int) -> dict[tuple[int, int], int]:
    """Each cup hangs under all the shorter ones that it encloses or crosses."""
    lowest, levels = [0] * n_legs, {}
    for left, right in sorted(cups, key=lambda cup: cup[1] - cup[0]):
        levels[left, right] = level = 1 + max(lowest[left : right + 1])
        lowest[left : right + 1] = [level] * (right + 1 - left)
    return levels


def _turn(canvas: Canvas, left: float, right: float, start: float, level: float, dashed: bool) -> None:
    """A cup or a cap, with its ends at the height `start`."""
    radius = min(_RADIUS, (right - left) / 2)
    knee = level - radius if level > start else level + radius
    down = bend((left, knee), (left, level), (left + radius, level))
    up = bend((right - radius, level), (right, level), (right, knee))
    points = [(left, start), (left, knee), *down, (right - radius, level), *up, (right, start)]
    canvas.path("MLCLCL", points, dashed=dashed)


def _spider(canvas: Canvas, xs: Sequence[float], dashed: bool) -> None:
    top, middle = -symbols.STATE_HEIGHT + 6, (xs[0] + xs[-1]) / 2
    if len(xs) == 2:
        return _turn(canvas, xs[0], xs[1], 0, top, dashed)
    for x in xs:
        canvas.path("MC", [(x, 0), *bend((x, 0), (x, top), (middle, top))], dashed=dashed)
    canvas.circle(middle, top, 3)


def _state(canvas: Canvas, word: Word, left: float, empty: Collection[str]) -> tuple[list[float], float]:
    """Draw a state and its types from `left` on. Returns the x of each leg, and where it all ends."""
    labels = [_type_label(simple) for simple in word.type]
    widths = [scripted_width(*label) for label in labels]
    pitch = max(22, max(widths) + 9)
    text = legible(word.word.replace("->", "→") if word.kind == "rule" else word.word)
    width = pitch * (len(labels) - 1)
    if word.kind != "spider":
        width = max(width + 22, symbols.state_width(text))
    middle = left + width / 2
    xs = [middle + pitch * (i - (len(labels) - 1) / 2) for i in range(len(labels))]
    if word.kind == "spider":
        _spider(canvas, xs, word.type[0] in empty)
    else:
        symbols.state(canvas, middle, width, text, symbols.WORD if word.kind == "word" else symbols.MERGE)
    for x, label, label_width in zip(xs, labels, widths, strict=True):
        canvas.scripted(x + 3 + label_width / 2, 12, *label, raised=True)
    return xs, max(left + width, xs[-1] + widths[-1])


def draw_diagram(diagram: Diagram, empty: Collection[str] = ()) -> Canvas:
    """The diagram, with its outputs as ports. Wires whose type is in `empty` are dashed and give none."""
    legs = diagram.legs
    check_size(len(legs), MOST_LEGS, "legs")
    canvas, left = Canvas(), 0.0
    xs: list[float] = []
    for word in diagram.words:
        own, right = _state(canvas, word, left, empty)
        xs += own
        left = right + 10
    levels = _levels(diagram.cups, len(legs))
    for (first, second), level in levels.items():
        _turn(canvas, xs[first], xs[second], 0, _TYPES + 4 + _LEVEL * level, legs[first] in empty)
    bottom = _TYPES + 4 + _LEVEL * (1 + max(levels.values(), default=0))
    ordered = sorted(diagram.outputs)
    end = bottom if ordered == list(diagram.outputs) else bottom + 4 * _LEVEL
    for position, place in zip(diagram.outputs, ordered, strict=True):
        dashed = legs[position] in empty
        canvas.line((xs[position], 0), (xs[position], bottom), dashed=dashed)
        if end > bottom:
            canvas.sweep((xs[position], bottom), (xs[place], end), dashed)
        if not dashed:
            canvas.ports.append((xs[place], end))
    return canvas
