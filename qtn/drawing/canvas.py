"""Paths and labels, in points, with y growing downwards."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from .lettering import SIZE, SMALL, text_width

INK, STROKE, DASHES = "#222222", 0.9, 2.5
MOST_SHAPES = 50_000

Point = tuple[float, float]
Anchor = Literal["start", "middle", "end"]

_ARC = 0.5523  # how far a cubic's handles reach towards the corner to trace a quarter of an ellipse


class Shape(NamedTuple):
    """A path in SVG's commands: M and L take one of the points, C three and Z none."""

    commands: str
    points: tuple[Point, ...]
    fill: str = "none"
    dashed: bool = False


class Label(NamedTuple):
    """A line of text, whose lower-case letters are centred on y."""

    x: float
    y: float
    text: str
    size: float = SIZE
    anchor: Anchor = "middle"

    @property
    def baseline(self) -> float:
        return self.y + 0.33 * self.size

    @property
    def corners(self) -> tuple[Point, Point]:
        width = text_width(self.text, self.size)
        left = self.x - width * {"start": 0, "middle": 0.5, "end": 1}[self.anchor]
        return (left, self.y - self.size / 2), (left + width, self.y + self.size / 2)


class Bounds(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def check_size(count: int, most: int, what: str) -> None:
    if count > most:
        raise ValueError(f"Too large to draw: {count:,} {what}, and the limit is {most:,}.")


def bend(start: Point, corner: Point, end: Point) -> tuple[Point, Point, Point]:
    """The points of a C command that rounds the corner between two points."""
    first, second = ((x + _ARC * (corner[0] - x), y + _ARC * (corner[1] - y)) for x, y in (start, end))
    return first, second, end


def scripted_width(text: str, script: str) -> float:
    return text_width(text) + text_width(script, SMALL)


class Canvas:
    """Wires lie under filled shapes, and those under labels. `ports` are where open wires end."""

    def __init__(self) -> None:
        self.shapes: list[Shape] = []
        self.labels: list[Label] = []
        self.ports: list[Point] = []

    def path(self, commands: str, points: Iterable[Point], fill: str = "none", dashed: bool = False) -> None:
        self.shapes.append(Shape(commands, tuple(points), fill, dashed))
        check_size(len(self.shapes), MOST_SHAPES, "or more boxes and wires")

    def line(self, *points: Point, dashed: bool = False) -> None:
        self.path("M" + "L" * (len(points) - 1), points, dashed=dashed)

    def sweep(self, start: Point, end: Point, dashed: bool = False) -> None:
        """A wire that moves sideways on its way down."""
        middle = (start[1] + end[1]) / 2
        self.path("MC", (start, (start[0], middle), (end[0], middle), end), dashed=dashed)

    def polygon(self, points: Sequence[Point], fill: str) -> None:
        self.path("M" + "L" * (len(points) - 1) + "Z", points, fill)

    def box(self, left: float, top: float, right: float, bottom: float, fill: str) -> None:
        self.polygon(((left, top), (right, top), (right, bottom), (left, bottom)), fill)

    def circle(self, x: float, y: float, radius: float, fill: str = INK) -> None:
        ends = [(x + radius * dx, y + radius * dy) for dx, dy in ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 0))]
        arcs = (bend(a, (a[0] + b[0] - x, a[1] + b[1] - y), b) for a, b in itertools.pairwise(ends))
        self.path("MCCCCZ", itertools.chain(ends[:1], *arcs), fill)

    def text(self, x: float, y: float, text: str, size: float = SIZE, anchor: Anchor = "middle") -> None:
        self.labels.append(Label(x, y, text, size, anchor))

    def scripted(self, x: float, y: float, text: str, script: str, raised: bool = False) -> None:
        """Centred text with a subscript or a superscript. They meet at one point, so in any font."""
        if not script:
            return self.text(x, y, text)
        joint = x + text_width(text) - scripted_width(text, script) / 2
        self.text(joint, y, text, anchor="end")
        self.text(joint, y + (-4 if raised else 3), script, SMALL, "start")

    def bounds(self) -> Bounds:
        outlines = [shape.points for shape in self.shapes] + [label.corners for label in self.labels]
        xs, ys = zip(*itertools.chain(*outlines), strict=True)
        return Bounds(min(xs), min(ys), max(xs), max(ys))

    def paste(self, other: "Canvas", left: float, top: float) -> Bounds:
        """Copy another canvas, with its upper left corner at this point. Returns the room that it takes."""
        bounds = other.bounds()
        dx, dy = left - bounds.left, top - bounds.top
        for commands, points, fill, dashed in other.shapes:
            self.path(commands, [(x + dx, y + dy) for x, y in points], fill, dashed)
        self.labels += [label._replace(x=label.x + dx, y=label.y + dy) for label in other.labels]
        self.ports += [(x + dx, y + dy) for x, y in other.ports]
        return Bounds(left, top, bounds.right + dx, bounds.bottom + dy)


def arranged(parts: Iterable[Canvas], width: float = float("inf"), gap: Point = (28, 24)) -> Canvas:
    """Canvases from left to right, in rows that wrap at `width`."""
    whole, x, y, bottom = Canvas(), 0.0, 0.0, 0.0
    for part in parts:
        bounds = part.bounds()
        if x and x + bounds.right - bounds.left > width:
            x, y = 0, bottom + gap[1]
        placed = whole.paste(part, x, y)
        x, bottom = placed.right + gap[0], max(bottom, placed.bottom)
    return whole
