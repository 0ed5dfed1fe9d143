"""Users' text as it is drawn, and its width."""

import functools
import unicodedata
from pathlib import Path
from typing import Any

FONT = "DejaVu Sans"  # matplotlib ships it, and few fonts that a viewer might put in its place are wider
SIZE = 11.0
SMALL = 8.0

_LONGEST = 48
_JOINERS = "\u200c\u200d"


def legible(text: str) -> str:
    r"""The text with its invisible characters spelled out, and cut short if it is very long.

    >>> print(legible("café\x1b"), legible(" "))
    café\x1b ␣
    """
    shown = "".join(c if c.isprintable() or c in _JOINERS else ascii(c)[1:-1] for c in text[: _LONGEST + 1])
    if len(shown) > _LONGEST:
        return shown[: _LONGEST - 1] + "…"
    return shown if shown.strip() else "␣" * len(shown)


def text_width(text: str, size: float = SIZE) -> float:
    return size * sum(map(_advance, text))


def in_font(character: str) -> bool:
    return bool(_font().get_char_index(ord(character)))


@functools.cache
def _advance(character: str) -> float:
    """A character's width in ems. Those that the font lacks get room for a square glyph or an emoji."""
    if not in_font(character):
        return 0 if unicodedata.combining(character) else 1.25
    return _font().load_char(ord(character)).linearHoriAdvance / 2**16 / 100


@functools.cache
def _font() -> Any:
    import matplotlib
    from matplotlib.ft2font import FT2Font

    font = FT2Font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")))
    font.set_size(100, 72)
    return font
