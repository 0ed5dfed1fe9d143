"""Figures of the analyses, from their rows of results."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from qtn_circuits.writing import PathLike, figure_format, keep_earlier

from .sampling import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Destination = PathLike | None

_STYLE: Any = {"svg.fonttype": "none", "pdf.fonttype": 42, "font.size": 9, "axes.titlesize": 9}
_MARKERS, _DASHES = "os^Dv<>PX*", ("-", "--", ":", "-.")
_SETTINGS = ("model", "effect", "start", "ansatz", "layers", "qubits", "noun_qubits", "loss", "boxes")
_WORDING = {
    "layers": "{} layer(s)",
    "qubits": "{} qubit(s)",
    "noun_qubits": "{} noun qubit(s)",
    "start": "{} start",
}


class _Axis(NamedTuple):
    field: str
    label: str
    scale: str = "linear"
    error: str | None = None  # the field with its standard error
    reference: tuple[str, str] | None = None  # the field and the label of a line to compare with
    shared: bool = True  # whether all columns have one range


_VARIANCE = _Axis("variance", "Variance of the gradient", "log")
_MEDIAN = _Axis("median_square", "Median squared gradient", "log")


def plot_gradients(rows: Sequence[Row], path: Destination = None, *, overwrite: bool = False) -> "Figure":
    """Rows of `gradients_by_qubits`: a column for each ansatz, and a colour for each loss."""
    ys = _VARIANCE, _MEDIAN, _Axis("mean", "Mean of the gradient", "symlog", "mean_error")
    return _plot(rows, _Axis("qubits", "Qubits"), ys, "loss", ["layers"], path, overwrite)


def plot_length(rows: Sequence[Row], path: Destination = None, *, overwrite: bool = False) -> "Figure":
    """Rows of `gradients_by_length`: a column for each model and effect, a colour for each kind of box."""
    x = _Axis("length", "Tokens", "log")
    ys = [y._replace(shared=False) for y in (_VARIANCE, _MEDIAN)]
    return _plot(rows, x, ys, "boxes", ["start"], path, overwrite)


def plot_expressibility(
    rows: Sequence[Row], path: Destination = None, *, overwrite: bool = False
) -> "Figure":
    """Rows with "ansatz", "layers", "qubits" and "kl", and perhaps "floor" and "noun_qubits"."""
    y = _Axis("kl", "KL divergence from Haar", "log", reference=("floor", "Haar-random states"))
    return _against_layers(rows, y, path, overwrite)


def plot_entanglement(rows: Sequence[Row], path: Destination = None, *, overwrite: bool = False) -> "Figure":
    """Rows with "ansatz", "layers", "qubits" and "entanglement", and perhaps "haar" and "noun_qubits"."""
    y = _Axis("entanglement", "Entangling capability", reference=("haar", "Haar-random states"))
    return _against_layers(rows, y, path, overwrite)


def check_destination(path: PathLike, overwrite: bool) -> None:
    """Refuse a file that a figure cannot or may not be saved in."""
    path = Path(path)
    figure_format(path)
    if path.is_dir():
        raise ValueError(f"Expected a file; {path} is a folder.")
    if not path.parent.is_dir():
        raise ValueError(f"There is no folder {path.parent} to save {path.name} in.")
    keep_earlier([path], overwrite)


def _against_layers(rows: Sequence[Row], y: _Axis, path: Destination, overwrite: bool) -> "Figure":
    drawn = [row for row in rows if row.get("ansatz") != "haar"] or rows  # the reference line shows those
    rows = [row | {"layers": row.get("layers") or 1} for row in drawn]
    colour = "noun_qubits" if len({row.get("noun_qubits") for row in rows}) > 1 else "ansatz"
    return _plot(rows, _Axis("layers", "Layers"), [y], colour, [], path, overwrite)


def _label(row: Row, fields: Iterable[str]) -> str:
    parts = (_WORDING.get(name, "{}").format(row[name]) for name in fields if row.get(name) is not None)
    return ", ".join(part.replace("(s)", "" if part.startswith("1 ") else "s") for part in parts)


def _groups(rows: Sequence[Row], fields: Sequence[str]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(_label(row, fields), []).append(row)
    return groups


def _plot(
    rows: Sequence[Row],
    x: _Axis,
    ys: Sequence[_Axis],
    colour: str,
    dash: Sequence[str],
    path: Destination,
    overwrite: bool,
) -> "Figure":
    """A row of panels for each of `ys`, and a column for each setting that colours and dashes do not show."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    needed = [x.field, colour, *(y.field for y in ys)]
    if not rows or any(field not in row for row in rows for field in needed):
        raise ValueError(f"Expected one or more rows, each with the fields {', '.join(needed)}.")
    if path is not None:
        check_destination(path, overwrite)
    others = [field for field in _SETTINGS if field not in (x.field, colour)]
    shared = [field for field in others if len(_groups(rows, [field])) == 1]
    dash = [field for field in dash if field not in shared]
    columns = _groups(rows, [field for field in others if field not in (*shared, *dash)])
    colours, dashes = list(_groups(rows, [colour])), list(_groups(rows, dash))

    with rc_context(_STYLE):
        figure = Figure(layout="constrained")
        stacks = _stacks(figure, len(columns), ys)
        for column, (title, shown) in zip(stacks, columns.items(), strict=True):
            for label, line in _groups(shown, [colour, *dash]).items():
                c, d = colours.index(_label(line[0], [colour])), dashes.index(_label(line[0], dash))
                style = {"color": f"C{c}", "marker": _MARKERS[c % 10], "ls": _DASHES[d % 4], "label": label}
                for panel, y in zip(column, ys, strict=True):
                    _line(panel, sorted(line, key=lambda row: row[x.field]), x, y, style)
            for panel, y in zip(column, ys, strict=True):
                _frame(panel, shown, x, y)
                if y.reference and (level := shown[0].get(y.reference[0])) is not None:
                    panel.axhline(level, color="0.3", ls="--", lw=1, label=y.reference[1])
            column[0].set_title(title)
            column[-1].set_xlabel(x.label)
        legend = {line.get_label(): line for panel in figure.axes for line in panel.lines}
        figure.legend(handles=legend.values(), loc="outside right center", frameon=False)
        figure.suptitle(_label(rows[0], shared), fontsize=10)
        if path is not None:
            figure.savefig(path, dpi=150)
    return figure


def _stacks(figure: "Figure", count: int, ys: Sequence[_Axis]) -> list[np.ndarray]:
    """`count` stacks of one panel for each of `ys`, at most four stacks across."""
    across = count if count <= 4 else min((4, 3), key=lambda n: -count % n)
    bands = -(-count // across)
    figure.set_size_inches(2.6 + 2.6 * across, 0.7 + 2.2 * len(ys) * bands)
    panels = figure.subplots(bands * len(ys), across, squeeze=False)
    stacks = [stack for band in np.split(panels, bands) for stack in band.T]
    for stack in stacks[count:]:
        for panel in stack:
            panel.remove()
    for i, stack in enumerate(stacks[:count]):
        for panel, first, y in zip(stack, stacks[0], ys, strict=True):
            panel.set_ylabel("" if i % across else y.label)
            if y.shared and i:
                panel.sharey(first)
    return stacks[:count]


def _line(panel: "Axes", rows: Sequence[Row], x: _Axis, y: _Axis, style: dict[str, Any]) -> None:
    xs, values = np.array([(row[x.field], row[y.field]) for row in rows], float).T
    if y.scale == "log":
        values[values <= 0] = np.nan
    panel.plot(xs, values, markersize=3.5, linewidth=1.2, **style)
    if y.error:
        errors = np.array([row.get(y.error, 0) for row in rows])
        panel.fill_between(xs, values - errors, values + errors, color=style["color"], alpha=0.15, lw=0)


def _frame(panel: "Axes", rows: Sequence[Row], x: _Axis, y: _Axis) -> None:
    if y.scale == "symlog":
        panel.set_yscale("symlog", linthresh=0.01)
    elif y.scale == "log" and any(row[y.field] > 0 for row in rows):
        panel.set_yscale("log")
    ticks = sorted({row[x.field] for row in rows})
    ticks = ticks[:: 1 + len(ticks) // 11]
    panel.set_xscale(x.scale)
    panel.set_xticks(ticks, map(str, ticks))
    panel.minorticks_off()
    panel.grid(color="0.92")
    panel.spines[["top", "right"]].set_visible(False)
