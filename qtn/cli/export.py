"""`qtn export`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import qtn
from qtn_circuits.hardware.devices import MAX_RETRIES, REMEDY, Device
from qtn_circuits.writing import keep_earlier

from . import options
from .generate import load_machine
from .inputs import Layout, takes_layout
from .options import argument, flag, option
from .terminal import note, show, show_fields, show_json

if TYPE_CHECKING:
    from qtn_circuits.hardware import Estimate, Export

_PLOT = "samples.png"


@takes_layout
def export(
    saved: options.Saved,
    text: Annotated[str | None, argument("TEXT", "The input, unless there is --file.")] = None,
    file: Annotated[Path | None, option("Export each row of this data file.", "PATH")] = None,
    length: Annotated[int | None, option("For a Born machine: a sampler of this many tokens.", "N")] = None,
    label: options.Label = None,
    out: Annotated[Path | None, option("A folder for the circuits and their summary.", "DIR")] = None,
    device: Annotated[
        str | None, option("Compile for this machine, such as H2-1 or Helios-1.", "NAME")
    ] = None,
    reuse: Annotated[bool, option("Reset finished qubits and use them again.")] = True,
    feed_forward: Annotated[bool, flag("--feed-forward", "Trade two-qubit gates for measurements.")] = False,
    retry: options.Retry = True,
    max_retries: Annotated[int, option("The most retries in one shot.", "N", min=0)] = MAX_RETRIES,
    shots: Annotated[int, option("Shots of each circuit, to price and to emulate.", "N", min=1)] = 300,
    emulate: Annotated[bool, flag("--emulate", f"Run on the local emulator, and draw {_PLOT}.")] = False,
    noisy: Annotated[bool, flag("--noisy", "Emulate the errors of --device.")] = False,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
    *,
    layout: Layout,
) -> None:
    """Make and price circuits for Quantinuum's ion traps, offline."""
    from qtn_circuits.hardware import plot_samples
    from qtn_circuits.hardware.estimate import NoShotCounts

    if emulate and out is None and length is None:
        raise ValueError("--emulate needs --out, a folder for its plot.")
    if noisy and not (emulate and device):
        raise ValueError("--noisy needs --emulate, and a --device whose error rates it takes.")
    if device is not None:
        Device.named(device)
    if out:
        keep_earlier(_earlier_files(out), overwrite, f"{out} already holds an export")
    if length is not None or label is not None:
        if length is None or text is not None or file or feed_forward:
            raise ValueError("A sampler needs --length, and takes no text, --file or --feed-forward.")
        sampler = qtn.export_sampler(load_machine(saved), length, label=label, reuse=reuse, device=device)
        texts = sampler.emulate(shots, seed, noisy=noisy) if emulate else None
        if out:
            _clear(out)
            sampler.write(out, shots=shots)
            note(f"Saved in {out}")
        return _describe_sampler(sampler.summarise(shots)._asdict(), texts, as_json)
    data, model = layout.read_inputs(file, () if text is None else [text]), qtn.load(saved)
    model.encode(data)

    exports, estimates = [], dict[int, "Estimate"]()
    retries: dict[str, Any] = {"retry": retry, "max_retries": max_retries}
    for row in range(len(data)):
        with _naming(data, row):
            exports.append(
                qtn.export(model, data[row], reuse=reuse, device=device, feed_forward=feed_forward, **retries)
            )
            try:
                estimates |= {row: exports[row].emulate(shots, seed + row, noisy=noisy)} if emulate else {}
            except NoShotCounts:  # a result like any other, unless it is that of every row
                if row == len(data) - 1 and not estimates:
                    raise
    if out:
        _clear(out)
        for number, exported in enumerate(exports, 1):
            exported.write(out / f"input-{number:0{len(str(len(data)))}}" if file else out, shots=shots)
        if emulate:
            exact = [exported.values for exported in exports]
            plot_samples(exact, list(map(estimates.get, range(len(data)))), out / _PLOT)
    for row, exported in enumerate(exports):
        if as_json:
            record = {"classes": model.classes} | _record(exported, shots)
            show_json(record | (_sampled(estimates.get(row)) if emulate else {}))
        else:
            _describe(data.texts[row], exported, shots, estimates.get(row))
            show_fields({"Sampled": "no shot counted" if emulate and row not in estimates else None})
            show()
    if failing := sum(exported.summarise(shots).mostly_fails for exported in exports):
        which = "this input" if len(data) == 1 else f"{failing:,} of {len(data):,} inputs"
        note(f"Warning: almost all shots of {which} would fail postselection. {REMEDY}")
    if out:
        note(f"Saved in {out}")


def _earlier_files(folder: Path) -> list[Path]:
    from qtn_circuits.hardware.circuits import FILES

    patterns = _PLOT, *FILES, *(f"input-[0-9]*/{name}" for name in FILES)
    return [path for pattern in patterns for path in folder.glob(pattern)]


def _clear(folder: Path) -> None:
    for path in _earlier_files(folder):
        path.unlink()


def _describe_sampler(summary: dict[str, Any], texts: list[str] | None, as_json: bool) -> None:
    if as_json:
        return show_json(summary | ({} if texts is None else {"texts": texts}))
    estimated = " (an estimate before compilation)" * summary.pop("credits_estimated")
    summary["credits"] = f"{summary['credits']:,.1f} HQC{estimated}"
    show_fields({name.replace("_", " ").capitalize(): value for name, value in summary.items()})
    for text in texts or ():
        show(text)


@contextlib.contextmanager
def _naming(data: "qtn.Dataset", row: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{data.where(row)}: {error}" if data.source else error) from None


def _record(exported: "Export", shots: int) -> dict[str, Any]:
    name = "values" if exported.gives_numbers else "probabilities"
    return {name: exported.values.tolist(), **exported.summarise(shots).to_dict()}


def _sampled(estimate: "Estimate | None") -> dict[str, Any]:
    if estimate is None:
        return {"sampled": None, "lower": None, "upper": None, "shots_kept": 0}
    return {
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
        show_fields({"Value" if exported.gives_numbers else f"P({name})": value})
