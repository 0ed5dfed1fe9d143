"""A finished drawing, and its SVG."""

import html
from pathlib import Path

from qtn_circuits.writing import PathLike, figure_format, replacing

from .canvas import DASHES, INK, STROKE, Canvas, Label, Shape
from .lettering import FONT, SIZE
from .raster import render

_MARGIN = 6
_ARITY = {"M": 1, "L": 1, "C": 3, "Z": 0}


class Picture:
    """What `qtn.draw` returns. A notebook shows it. `width` and `height` are in points."""

    def __init__(self, canvas: Canvas) -> None:
        self.canvas = Canvas()
        bounds = self.canvas.paste(canvas, _MARGIN, _MARGIN)
        self.canvas.shapes.sort(key=lambda shape: shape.fill != "none")
        self.width, self.height = bounds.right + _MARGIN, bounds.bottom + _MARGIN

    def __repr__(self) -> str:
        return f"Picture({self.width:.0f} x {self.height:.0f} points)"

    def _repr_svg_(self) -> str:
        return self.svg()

    def svg(self) -> str:
        """The picture as an SVG document, in which words are text."""
        width, height = _number(self.width), _number(self.height)
        lines = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
            f'viewBox="0 0 {width} {height}">',
            f'<rect width="{width}" height="{height}" fill="#ffffff"/>',
            f'<g fill="none" stroke="{INK}" stroke-width="{STROKE}" stroke-linejoin="round">',
            *map(_path, self.canvas.shapes),
            "</g>",
            f'<g fill="{INK}" font-family="{FONT}, Verdana, sans-serif" font-size="{SIZE:g}" '
            'text-anchor="middle" xml:space="preserve">',
            *map(_text, self.canvas.labels),
            "</g>",
            "</svg>\n",
        ]
        return "\n".join(lines)

    def save(self, path: PathLike) -> None:
        """Write SVG, PNG or PDF, as the suffix says. A file of that name is replaced."""
        format_, path = figure_format(path), Path(path).expanduser()
        data = (
            self.svg().encode() if format_ == "svg" else render(self.canvas, self.width, self.height, format_)
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.write_bytes(data)


def _number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def _path(shape: Shape) -> str:
    points = (f"{_number(x)},{_number(y)}" for x, y in shape.points)
    data = "".join(name + " ".join(next(points) for _ in range(_ARITY[name])) for name in shape.commands)
    fill = f' fill="{shape.fill}"' * (shape.fill != "none")
    dashes = f' stroke-dasharray="{DASHES}"' * shape.dashed
    return f'<path d="{data}"{fill}{dashes}/>'


def _text(label: Label) -> str:
    size = f' font-size="{label.size:g}"' * (label.size != SIZE)
    anchor = f' text-anchor="{label.anchor}"' * (label.anchor != "middle")
    place = f'x="{_number(label.x)}" y="{_number(label.baseline)}"'
    return f"<text {place}{size}{anchor}>{html.escape(label.text, quote=False)}</text>"
