"""PNG and PDF, through matplotlib, whatever the user's settings for it."""

import contextlib
import io
import math
import warnings
from collections.abc import Iterable
from typing import Any

from .canvas import DASHES, INK, STROKE, Canvas
from .lettering import FONT, in_font

_FINEST, _COARSEST = 300, 96  # dots per inch
_AIM, _MOST_PIXELS, _LONGEST_SIDE = 4e6, 64e6, 2**15
_ALIGN = {"start": "left", "middle": "center", "end": "right"}


def _resolution(width: float, height: float) -> float:
    """Large pictures get fewer dots per inch, down to the least at which subscripts can be read."""
    finest = min(_FINEST, 72 * math.sqrt(_AIM / (width * height)), 72 * _LONGEST_SIDE / max(width, height))
    dpi = max(_COARSEST, math.floor(finest))
    across, down = round(width * dpi / 72), round(height * dpi / 72)
    if across * down > _MOST_PIXELS or max(across, down) > _LONGEST_SIDE:
        raise ValueError(f"Too large to draw as PNG: {across:,} by {down:,} pixels. Save it as SVG.")
    return dpi


def _families(texts: Iterable[str]) -> list[str]:
    """The usual font, and installed ones for the characters that it lacks."""
    from matplotlib.font_manager import fontManager
    from matplotlib.ft2font import FT2Font

    families, missing = [FONT], {character for character in set("".join(texts)) if not in_font(character)}
    for entry in sorted(fontManager.ttflist, key=lambda entry: ("Sans" not in entry.name, entry.name)):
        if missing and entry.style == "normal" and not entry.name.startswith("Last Resort"):
            with contextlib.suppress(OSError, RuntimeError):
                font = FT2Font(entry.fname)
                if font.scalable and (found := {c for c in missing if font.get_char_index(ord(c))}):
                    families.append(entry.name)
                    missing -= found
    if missing:
        warnings.warn(
            f"No installed font has {''.join(sorted(missing)[:10])!r}, so boxes stand in. "
            "Install one, such as Noto Sans, or save as SVG.",
            stacklevel=4,
        )
    return families


def render(canvas: Canvas, width: float, height: float, format_: str) -> bytes:
    dpi = _resolution(width, height) if format_ == "png" else 72

    import matplotlib
    from matplotlib.collections import PathCollection
    from matplotlib.figure import Figure
    from matplotlib.font_manager import FontProperties
    from matplotlib.path import Path
    from matplotlib.text import Text
    from matplotlib.transforms import Affine2D

    codes = {"M": [Path.MOVETO], "L": [Path.LINETO], "C": [Path.CURVE4] * 3, "Z": [Path.CLOSEPOLY]}
    paths = [
        Path(points + points[:1] * commands.endswith("Z"), [code for c in commands for code in codes[c]])
        for commands, points, *_ in canvas.shapes
    ]
    settings: Any = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    families, output = _families(label.text for label in canvas.labels), io.BytesIO()
    with matplotlib.rc_context(settings | {"pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure((width / 72, height / 72), dpi)
        points = Affine2D().translate(0, -height).scale(1 / 72, -1 / 72) + figure.dpi_scale_trans
        figure.add_artist(
            PathCollection(
                paths,
                transform=points,
                facecolors=[shape.fill for shape in canvas.shapes],
                edgecolors=INK,
                linewidths=STROKE,
                linestyles=[(0, (DASHES, DASHES)) if shape.dashed else "solid" for shape in canvas.shapes],
                joinstyle="round",
            )
        )
        style: Any = {"color": INK, "parse_math": False, "transform": points}
        for label in canvas.labels:
            font = FontProperties(family=families, size=label.size)
            figure.add_artist(
                Text(
                    label.x, label.baseline, label.text, ha=_ALIGN[label.anchor], fontproperties=font, **style
                )
            )
        figure.savefig(output, format=format_)
    return output.getvalue()
