"""The tables and plots that training leaves in its folder."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from qtn_circuits.writing import PathLike, figure_format, replacing

from ..data.spreadsheets import inert

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Row(NamedTuple):
    """One setting of a sweep. `val` and `test` hold each seed's `metric`."""

    settings: dict[str, Any]
    n_parameters: int
    val: list[float]
    test: list[float]
    val_loss: float  # the mean
    diverged: int  # seeds
    metric: str = "accuracy"

    def summary(self) -> dict[str, Any]:
        """The settings, and the means and sample deviations over seeds. What is undefined is None."""
        cells = {
            name: x if isinstance(x, int | float | None) else str(x) for name, x in self.settings.items()
        }
        cells |= {"n_parameters": self.n_parameters, "seeds": len(self.val), "diverged": self.diverged}
        cells |= {"metric": self.metric}
        for name, values in (("val", self.val), ("test", self.test)):
            cells[f"{name}_mean"] = float(np.mean(values)) if values else None
            cells[f"{name}_deviation"] = float(np.std(values, ddof=1)) if len(values) > 1 else None
        return cells


def write_table(path: Path, columns: Iterable[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(columns))
        writer.writeheader()
        writer.writerows({name: inert(cell) for name, cell in row.items()} for row in rows)


def write_report(folder: Path, rows: Sequence[Row], best: Row) -> None:
    table = [row.summary() | {"selected": row is best} for row in rows]
    write_table(folder / "results.csv", table[0], table)

    figure = _figure(8, 1.3 + 0.32 * min(len(rows), 500), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(rows))
    for name, label, shift in (("val", "validation", -0.13), ("test", "test", 0.13))[: 1 + bool(best.test)]:
        means, deviations = ([row[f"{name}_{x}"] or 0 for row in table] for x in ("mean", "deviation"))
        axes.errorbar(means, places + shift, xerr=deviations, fmt="o", markersize=4, capsize=2, label=label)
    labels = [", ".join(x if k == "model" else f"{k} {x}" for k, x in row.settings.items()) for row in rows]
    axes.set_yticks(places, labels, parse_math=False)
    axes.axhspan(rows.index(best) - 0.5, rows.index(best) + 0.5, color="0.92", label="selected on validation")
    axes.set(
        xlabel=f"{best.metric.replace('_', ' ')}: mean and deviation over seeds", ylim=(len(rows) - 0.5, -0.5)
    )
    figure.legend(frameon=False, loc="outside upper center", ncols=3)
    _save(figure, folder / "results.png")


def plot_history(path: Path, history: Sequence[Mapping[str, float]], best_epoch: int, metric: str) -> None:
    from matplotlib.ticker import MaxNLocator

    figure = _figure(8, 3.2)
    losses, score = figure.subplots(
        1, 2, gridspec_kw={"left": 0.09, "right": 0.98, "bottom": 0.16, "top": 0.88, "wspace": 0.28}
    )
    columns = "epoch", "train_loss", "val_loss", f"val_{metric}"
    epochs, train_loss, val_loss, val_score = ([row.get(name, np.nan) for row in history] for name in columns)
    marker = "." if len(epochs) < 40 else ""
    losses.plot(epochs, train_loss, marker=marker, label="training")
    losses.plot(epochs, val_loss, marker=marker, label="validation")
    score.plot(epochs, val_score, marker=marker, color="C1")
    for axes, label in ((losses, "loss"), (score, f"validation {metric.replace('_', ' ')}")):
        axes.set(xlabel="epoch", ylabel=label)
        axes.axvline(best_epoch, color="0.6", linestyle=":", label="saved model")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    figure.legend(handles=losses.lines, frameon=False, loc="upper center", ncols=3)
    _save(figure, path)


def plot_confusion(evaluation: Any, path: PathLike) -> None:
    """Draw an evaluation's confusion matrix, as SVG, PNG or PDF by the suffix of `path`."""
    from matplotlib import rc_context
    from sklearn.metrics import ConfusionMatrixDisplay

    if "confusion" not in evaluation.names:
        raise ValueError("A confusion matrix needs a model that gives each row one class.")
    format_, size = figure_format(path), len(evaluation.classes)
    with rc_context({"text.parse_math": False, "svg.fonttype": "none"}):  # class names are users' text
        figure = _figure(*np.clip(np.array([3.2, 2.4]) + 0.45 * size, 0, 24), layout="constrained")
        display = ConfusionMatrixDisplay(
            evaluation.confusion, display_labels=list(map(str, evaluation.classes))
        )
        display.plot(
            ax=figure.subplots(), cmap="Blues", xticks_rotation="vertical", include_values=size <= 40
        )
        _save(figure, Path(path), format_)


def _figure(width: float, height: float, **settings: Any) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), **settings)


def _save(figure: "Figure", path: Path, format_: str = "png") -> None:
    with replacing(path) as partial:
        figure.savefig(partial, format=format_, dpi=120)
