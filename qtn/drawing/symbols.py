"""The colours and symbols that the pictures share, and their legend."""

from collections.abc import Callable, Mapping

from .canvas import INK, Canvas, scripted_width
from .lettering import text_width

WORD, UNSEEN, PADDING = "#fdf0c8", "#ffffff", "#e2e2e2"
MERGE, FILTER, CLASSIFIER = "#bcd9f0", "#d8efcf", "#f6cfc8"
STATE_HEIGHT, BOX_HEIGHT = 22, 18

_LEGEND_SIZE = 9

Symbol = Callable[[Canvas, float, float], None]


def state_width(text: str) -> float:
    return max(24, text_width(text) + 14)


def state(canvas: Canvas, x: float, width: float, text: str, fill: str) -> None:
    """A word's box, which stands on y = 0."""
    left, right, top = x - width / 2, x + width / 2, -STATE_HEIGHT
    canvas.polygon(
        [(left, 0), (left, top + 6), (left + 6, top), (right - 6, top), (right, top + 6), (right, 0)], fill
    )
    canvas.text(x, top / 2, text)


def process(
    canvas: Canvas, left: float, right: float, top: float, fill: str, name: str, key: str = ""
) -> None:
    """A box over the wires from `left` to `right`."""
    x, reach = (left + right) / 2, max((right - left) / 2 + 9, scripted_width(name, key) / 2 + 6)
    canvas.box(x - reach, top, x + reach, top + BOX_HEIGHT, fill)
    canvas.scripted(x, top + BOX_HEIGHT / 2 - bool(key), name, key)


def postselection(canvas: Canvas, x: float, y: float) -> None:
    canvas.line((x, y), (x, y + 4))
    canvas.polygon([(x - 8, y + 4), (x + 8, y + 4), (x, y + 17.5)], "#ffffff")
    canvas.text(x, y + 8.8, "0", 7)


def discard(canvas: Canvas, x: float, y: float) -> None:
    canvas.line((x, y), (x, y + 7))
    for step in range(3):
        reach, level = 6.5 - 2.4 * step, y + 7 + 2.8 * step
        canvas.line((x - reach, level), (x + reach, level))


def meter(canvas: Canvas, x: float, y: float) -> None:
    canvas.box(x - 9, y, x + 9, y + 15, "#ffffff")
    dial = [(x - 6, y + 11.5), (x - 5, y + 3.5), (x + 5, y + 3.5), (x + 6, y + 11.5)]
    canvas.path("MCML", [*dial, (x, y + 11.5), (x + 4.5, y + 3)], "#ffffff")


def cup(canvas: Canvas, x: float, y: float) -> None:
    canvas.path("MC", [(x - 7, y + 3), (x - 7, y + 15), (x + 7, y + 15), (x + 7, y + 3)])


def spider(canvas: Canvas, x: float, y: float) -> None:
    canvas.circle(x, y + 8, 3, INK)


def swatch(fill: str) -> Symbol:
    return lambda canvas, x, y: canvas.box(x - 7, y + 3, x + 7, y + 13, fill)


EFFECTS: dict[str, Symbol] = {"postselect": postselection, "discard": discard}


def add_legend(canvas: Canvas, caption: str, entries: Mapping[str, Symbol]) -> None:
    """Put the meanings of some symbols under a picture, and a caption under them."""
    bounds = canvas.bounds()
    width = max(bounds.right - bounds.left, text_width(caption, _LEGEND_SIZE), 240)
    x, y = bounds.left, bounds.bottom + 16
    for meaning, symbol in entries.items():
        part = Canvas()
        symbol(part, 0, 0)
        part.text(13, 8, meaning, _LEGEND_SIZE, "start")
        left, top, right, _ = part.bounds()
        if x + right - left > bounds.left + width:
            x, y = bounds.left, y + 19
        x = canvas.paste(part, x, y + top).right + 14
    canvas.text(bounds.left, y + 28, caption, _LEGEND_SIZE, "start")
