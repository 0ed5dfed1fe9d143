"""`qtn export`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import qtn
from qtn_circuits.writing import keep_earlier

from . import options
from .inputs import Layout, takes_layout
from .options import argument, flag, option
from .terminal import note, show, show_fields, show_json

if TYPE_CHECKING:
    from qtn_circuits.hardware import Estimate, Export

_PLOT = "samples.png"
_FILES = ("summary.json", "circuit-[0-9]*.qasm", "circuit-[0-9]*.json")


@takes_layout
def export(
    saved: options.Saved,
    text: Annotated[str | None, argument("TEXT", "The input, unless there is --file.")] = None,
    file: Annotated[Path | None, option("Export each row of this data file.", "PATH")] = None,
    out: Annotated[Path | None, option("A folder for the pytket JSON and the OpenQASM.", "DIR")] = None,
    device: Annotated[str | None, option("Compile for this machine, such as H2-1.", "NAME")] = None,
    reuse: Annotated[bool, option("Reset finished qubits and use them again.")] = True,
    feed_forward: Annotated[bool, flag("--feed-forward", "Trade two-qubit gates for measurements.")] = False,
    shots: Annotated[int, option("Shots of each circuit, to price and to emulate.", "N", min=1)] = 300,
    emulate: Annotated[bool, flag("--emulate", f"Run on the local H2-1LE, and draw {_PLOT}.")] = False,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
    *,
    layout: Layout,
) -> None:
    """Make and price circuits for Quantinuum's ion traps, offline."""
    import numpy as np

    from qtn_circuits.hardware import plot_samples

    if emulate and out is None:
        raise ValueError("--emulate needs --out, a folder for its plot.")
    if out:
        keep_earlier(_earlier_files(out), overwrite, f"{out} already holds an export")
    data, model = layout.read_inputs(file, () if text is None else [text]), qtn.load(saved)
    model.encode(data)

    exports, estimates = [], []
    for row in range(len(data)):
        with _naming(data, row):
            exports.append(
                qtn.export(model, data[row], reuse=reuse, device=device, feed_forward=feed_forward)
            )
            if emulate:
                estimates.append(exports[row].emulate(shots, seed + row))
    if out:
        for path in _earlier_files(out):
            path.unlink()
        for number, exported in enumerate(exports, 1):
            exported.write(out / f"input-{number:0{len(str(len(data)))}}" if file else out, shots=shots)
        if emulate:
            plot_samples(np.array([exported.probabilities for exported in exports]), estimates, out / _PLOT)
    for row, exported in enumerate(exports):
        estimate = estimates[row] if emulate else None
        if as_json:
            show_json({"classes": model.classes} | _record(exported, shots, estimate))
        else:
            _describe(data.texts[row], exported, shots, estimate)
    if out:
        note(f"Saved in {out}")


def _earlier_files(folder: Path) -> list[Path]:
    patterns = _PLOT, *_FILES, *(f"input-[0-9]*/{name}" for name in _FILES)
    return [path for pattern in patterns for path in folder.glob(pattern)]


@contextlib.contextmanager
def _naming(data: "qtn.Dataset", row: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{data.where(row)}: {error}" if data.source else error) from None


def _record(exported: "Export", shots: int, estimate: "Estimate | None") -> dict[str, Any]:
    record = {"probabilities": exported.probabilities.tolist(), **exported.summarise(shots).to_dict()}
    if estimate is None:
        return record
    return record | {
        "sampled": estimate.probabilities.tolist(),
        "lower": estimate.lower.tolist(),
        "upper": estimate.upper.tolist(),
        "shots_kept": estimate.shots_kept,
    }


def _describe(text: str, exported: "Export", shots: int, estimate: "Estimate | None") -> None:
    show_fields({"Input": text})
    for line in str(exported.summarise(shots)).splitlines():
        show(line)
    for i, name in enumerate(exported.classes):
        value = f"{exported.probabilities[i]:.4f}"
        if estimate is not None:
            interval = f"{estimate.lower[i]:.4f} to {estimate.upper[i]:.4f}"
            value += f" exact, {estimate.probabilities[i]:.4f} sampled ({interval})"
        show_fields({f"P({name})": value})
    show()
