"""`qtn analyse`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import qtn

from . import options
from .options import flag, option
from .terminal import note, short_messages, show, show_json

if TYPE_CHECKING:
    import numpy as np

    from qtn_circuits import Ansatz

Row = dict[str, Any]

_THESIS_IQP, _HAAR = "thesis-iqp", "haar"
_COMPARED = ("iqp", "sim14", "sim15")
_NUMBERS = "One number, a range or a list, as in 3, 2-10 or 1,2,4."

Ansatze = Annotated[
    list[str] | None,
    option(f"An ansatz, or {_THESIS_IQP}; repeatable. By default iqp, sim14, sim15.", "NAME"),
]
Qubits = Annotated[str, option(_NUMBERS, "N")]
Layers = Annotated[str, option(_NUMBERS, "N")]
NounQubits = Annotated[
    str | None, option("Take DisCoCat states of subject, verb and object, with nouns this wide.", "N")
]
Samples = Annotated[int, option("The number of random draws.", "N", min=2)]
Out = Annotated[Path | None, option("Plot to this .svg, .png or .pdf file.", "FILE")]

analyse = typer.Typer(
    help="Measure gradients, expressibility and entanglement.", no_args_is_help=True, rich_markup_mode=None
)


@analyse.command()
@short_messages()
def gradients(
    ansatz: Ansatze = None,
    qubits: Qubits = "2-10",
    layers: Layers = "3",
    angle: Annotated[int, option("Differentiate by this angle of the circuit.", "N", min=0)] = 0,
    all_angles: Annotated[bool, flag("--all-angles", "Pool the derivatives by all angles instead.")] = False,
    samples: Samples = 1000,
    seed: options.Seed = 0,
    out: Out = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Gradients of three losses, against qubits."""
    from ..analysis.sampling import fitting_circuit

    if angle and all_angles:
        raise ValueError("Give either --angle or --all-angles, not both.")
    widths, chosen = _numbers(qubits, "--qubits"), None if all_angles else angle
    grid = list(itertools.product(_names(ansatz), _numbers(layers, "--layers")))
    for name, depth in grid:
        fitting_circuit(_ansatz(name, depth), widths[-1], samples, keep_states=False)

    def measure() -> Iterator[Row]:
        for name, depth in grid:
            rows = qtn.analysis.gradients_by_qubits(
                _ansatz(name, depth), widths, samples, angle=chosen, key=_key(seed)
            )
            yield from (row | {"ansatz": name, "layers": depth} for row in rows)
            if len(widths) > 1:
                factors = ", ".join(f"{x:.2f} for {loss}" for loss, x in qtn.analysis.decay(rows).items())
                note(f"{name}, {depth} layer(s): each qubit multiplies the variance by {factors}")

    _report(measure(), qtn.analysis.plot_gradients, out, overwrite, as_json)


@analyse.command()
@short_messages()
def length(
    model: Annotated[list[str] | None, option("A species; repeatable. By default uTTN.", "NAME")] = None,
    lengths: Annotated[str, option(_NUMBERS, "N")] = "2,4,8,16,32,64",
    effect: Annotated[list[str] | None, option("postselect or discard. By default both.", "NAME")] = None,
    start: Annotated[list[str] | None, option("Angles: random or default. By default both.", "NAME")] = None,
    ansatz: Annotated[list[str] | None, option("Repeatable. By default ansatz14.", "NAME")] = None,
    qubits: Annotated[int, option("The width of a wire.", "N", min=1)] = 1,
    layers: Annotated[int | None, option("By default as in training.", "N", min=1)] = None,
    window: Annotated[int | None, option("The window of CTNS.", "N")] = None,
    samples: Samples = 200,
    seed: options.Seed = 0,
    out: Out = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Gradients of sequence models, against length."""
    from qtn_circuits.checks import one_of
    from qtn_circuits.semantics import EFFECTS

    from ..analysis.length import STARTS
    from ..models.species import model_class

    tokens, starts = _numbers(lengths, "--lengths"), _names(start, STARTS)
    models = [model_class(name) for name in _names(model, ["uTTN"])]
    if any(cls is qtn.DisCoCat for cls, _ in models):
        raise ValueError("Expected --model to be a sequence model, such as uTTN; got DisCoCat.")
    if window is not None and not any(issubclass(cls, qtn.CTNS) for cls, _ in models):
        raise ValueError("--window does not apply to these models, only to CTNS.")
    effects = [one_of(name, "--effect", EFFECTS) for name in _names(effect, EFFECTS)]
    ansatze = {name: _ansatz(name, layers or 1) for name in _names(ansatz, ["ansatz14"])}

    def measure() -> Iterator[Row]:
        for (cls, implied), each_effect, each_ansatz in itertools.product(models, effects, ansatze):
            fixed = layers is not None or each_ansatz == _THESIS_IQP
            settings: Row = {**implied, "qubits": qubits, "effect": each_effect}
            settings |= {"ansatz": ansatze[each_ansatz] if fixed else each_ansatz}
            settings |= {"window": window} if window is not None and issubclass(cls, qtn.CTNS) else {}
            for row in qtn.analysis.gradients_by_length(
                cls, tokens, samples, starts=starts, key=_key(seed), **settings
            ):
                yield row | ({"ansatz": each_ansatz, "layers": layers or 1} if fixed else {})

    _report(measure(), qtn.analysis.plot_length, out, overwrite, as_json)


@analyse.command()
@short_messages()
def expressibility(
    ansatz: Ansatze = None,
    qubits: Qubits = "2",
    layers: Layers = "1",
    noun_qubits: NounQubits = None,
    samples: Annotated[int, option("The number of pairs of states.", "N", min=1)] = 5000,
    bins: Annotated[int, option("The bins of the histogram of fidelities.", "N", min=2)] = 75,
    seed: options.Seed = 0,
    out: Out = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Divergence from Haar-random states (--ansatz haar)."""

    def measure() -> Iterator[Row]:
        for row, states in _states(ansatz, qubits, layers, noun_qubits, 2 * samples, seed):
            result = qtn.analysis.expressibility(states, bins)
            yield row | {"kl": result.kl, "floor": result.floor}

    _report(measure(), qtn.analysis.plot_expressibility, out, overwrite, as_json)


@analyse.command()
@short_messages()
def entanglement(
    ansatz: Ansatze = None,
    qubits: Qubits = "2",
    layers: Layers = "1",
    noun_qubits: NounQubits = None,
    samples: Samples = 10_000,
    seed: options.Seed = 0,
    out: Out = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Entangling capability: the mean Meyer-Wallach measure."""

    def measure() -> Iterator[Row]:
        for row, states in _states(ansatz, qubits, layers, noun_qubits, samples, seed):
            values, dim = qtn.analysis.meyer_wallach(states), states.shape[1]
            yield row | {
                "entanglement": float(values.mean()),
                "error": float(values.std(ddof=1) / samples**0.5),
                "haar": (dim - 2) / (dim + 1),
            }

    _report(measure(), qtn.analysis.plot_entanglement, out, overwrite, as_json)


def _states(
    names: list[str] | None, qubits: str, layers: str, noun_qubits: str | None, samples: int, seed: int
) -> Iterator[tuple[Row, np.ndarray]]:
    """The fields and the states of each point of a grid. All points are checked before any is run."""
    from ..analysis.sampling import require_states
    from ..analysis.states import diagram_circuits

    widths, depths = _numbers(qubits, "--qubits"), _numbers(layers, "--layers")
    nouns, names = [0] if noun_qubits is None else _numbers(noun_qubits, "--noun-qubits", 0), _names(names)
    require_states(widths[-1], samples)
    for name in names:
        if name != _HAAR:
            diagram_circuits(_ansatz(name, depths[-1]), {"n": nouns[-1], "s": widths[-1]}, samples)
    for width, name in itertools.product(widths, names):
        for n, depth in [(None, None)] if name == _HAAR else itertools.product(nouns, depths):
            row = {"ansatz": name, "layers": depth, "qubits": width}
            if n is None or depth is None:
                states = qtn.analysis.haar_states(width, samples, key=_key(seed))
            else:  # without noun qubits the sentence is the verb's own state
                states = qtn.analysis.discocat_states(
                    _ansatz(name, depth), {"n": n, "s": width}, samples, key=_key(seed)
                )
            yield row | ({} if noun_qubits is None else {"noun_qubits": n}), states


def _report(
    results: Iterable[Row], plot: Callable[..., Any], out: Path | None, overwrite: bool, as_json: bool
) -> None:
    """Print each row as it comes, and then plot them all."""
    from ..analysis.plots import check_destination

    if out is not None:
        check_destination(out, overwrite)
    rows: list[Row] = []
    for row in results:
        if as_json:
            show_json(row)
        else:
            for cells in [row.values()] if rows else [row, row.values()]:
                show(" ".join(map(_cell, cells, row)).rstrip())
        rows.append(row)
    if out is not None:
        plot(rows, out, overwrite=overwrite)
        note(f"Saved {out}")


def _cell(value: Any, heading: str) -> str:
    text = f"{value:.4g}" if isinstance(value, float) else "-" if value is None else str(value)
    return text.ljust(len(heading) + 1 if heading in ("layers", "qubits", "length") else 11)


def _numbers(text: str, name: str, least: int = 1) -> list[int]:
    """The numbers in a list of numbers and ranges, in order.

    >>> _numbers("8, 2-4", "--qubits")
    [2, 3, 4, 8]
    """
    numbers: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,6})(?:-(\d{1,6}))?\s*", part)
        if not match or not least <= int(match[1]) <= int(match[2] or match[1]):
            raise ValueError(f"Expected {name} such as 3, 2-10 or 1,2,4, from {least} up; got {text!r}.")
        numbers.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return sorted(numbers)


def _names(given: list[str] | None, default: Iterable[str] = _COMPARED) -> list[str]:
    return list(dict.fromkeys([name.lower() for name in given] if given else default))


def _ansatz(name: str, layers: int) -> Ansatz:
    from qtn_circuits import IQP, named_ansatz

    return IQP(2 * layers, closing_hadamards=False) if name == _THESIS_IQP else named_ansatz(name)(layers)


def _key(seed: int) -> Any:
    import jax

    return jax.random.key(seed)
