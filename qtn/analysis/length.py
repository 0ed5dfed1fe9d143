"""The gradients of sequence models against the length of their input."""

from collections.abc import Iterable, Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from qtn_circuits.checks import one_of, whole
from qtn_circuits.scheme import WORDS, Kind

from ..boxes.base import Angles, start_noise
from ..boxes.seeds import generator
from ..contraction import memory
from ..contraction.batches import Batch
from ..data import Dataset
from ..models.sequence import SequenceModel
from ..training.losses import cross_entropy
from .gradients import statistics
from .sampling import Row, describe, random_angles, sizes

STARTS = ("random", "default")
_TREES = 8  # for each length, if the model follows trees
_RULES = 4


def gradients_by_length(
    species: type[SequenceModel],
    lengths: Iterable[int] | int = (2, 4, 8, 16, 32, 64),
    samples: int = 200,
    *,
    starts: Iterable[str] | str = STARTS,
    key: PRNGKeyArray,
    **settings: Any,
) -> list[Row]:
    """One row of statistics for each start, length and kind of box, for the cross-entropy of one input.

    A sample has fresh angles and a text of distinct words; half the samples have each of two labels.

    Args:
        species: a class such as `qtn.TTN`, or your own.
        starts: "random" draws angles uniformly from [0, 2 pi); "default" draws them as a new model does.
        settings: passed to the class, such as `sharing`, `qubits`, `ansatz` and `effect`.
    """
    if not (isinstance(species, type) and issubclass(species, SequenceModel)):
        raise ValueError(f"Expected the class of a sequence model, such as qtn.TTN; got {species!r}.")
    lengths, samples = sizes(lengths, "the length"), whole(samples, "samples", 2)
    starts = [one_of(name, "a start", STARTS) for name in ([starts] if isinstance(starts, str) else starts)]
    what, advice = f"A text of {lengths[-1]:,} tokens, sampled {samples:,} times,", "Use less of either."
    memory.require(lengths[-1] * (2e4 + 100.0 * samples), what, advice)
    data = _texts(lengths, _TREES if species.syntactic else 1, generator(key))
    model = species(data, key=key, **settings)
    memory.require(24.0 * samples * model.n_parameters, what, advice)
    fields = {"model": model.name, "effect": model.effect, "qubits": model.qubits} | describe(model.ansatz)

    rows = []
    with jax.enable_x64(True):  # a distant word's gradient is soon below float32's rounding
        batches = list(model.batches(data, 1))
        for name in starts:
            for length, inputs in zip(lengths, np.arange(len(data)).reshape(len(lengths), -1), strict=True):
                cases = [(batches[i], _used_rows(model, data[i])) for i in inputs]
                draws = _draws(model, name, data[inputs], generator(key, length))
                for boxes, values in _sample(model, cases, draws, samples).items():
                    rows.append(fields | {"start": name, "length": length, "boxes": boxes} | values)
    return rows


def _texts(lengths: list[int], trees: int, rng: np.random.Generator) -> Dataset:
    """For each length, the words w0, w1, .. under `trees` random trees, each under both labels."""

    def tree(first: int, end: int) -> str:
        if end - first == 1:
            return f"w{first}"
        cut = int(rng.integers(first + 1, end))
        return f"(R{rng.integers(_RULES)} {tree(first, cut)} {tree(cut, end)})"

    brackets = [f"(S {tree(0, length)})" for length in lengths for _ in range(trees)]
    return Dataset(None, [0, 1] * len(brackets), [bracket for bracket in brackets for _ in range(2)])


def _used_rows(model: SequenceModel, example: Dataset) -> dict[str, tuple[str, list[int]]]:
    """For each kind of box that an input has, its table and its rows there."""
    used: dict[str, set[int]] = {table.name: set() for table in model.tables}
    word = model.wiring.split_key
    for scheme in model.schemes(example):
        for box in scheme.boxes:
            if box.inputs or word(box.key)[0] is not None:
                used[box.table].add(model.table(box.table).rows[box.key])
    used |= {table.name: {0} for table in model.tables if table.type.kind == Kind.READOUT}
    groups = {"first word": (WORDS, [model.table(WORDS).rows["w0"]])}
    groups |= {name: (name, sorted(rows)) for name, rows in used.items() if rows}
    return {boxes: group for boxes, group in groups.items() if model.table(group[0]).form.n_angles}


def _draws(model: SequenceModel, name: str, data: Dataset, rng: np.random.Generator) -> Iterator[Any]:
    """Endless angles for the model. The default's noise is that of a model made for `data`."""
    centres = {table.name: model.boxes.start_angles(table, table.keys) for table in model.tables}
    noise = start_noise(model.encode(data).span)
    while True:
        yield {
            table: random_angles(rng, *x.shape) if name == "random" else rng.normal(x, noise)
            for table, x in centres.items()
        }


def _sample(
    model: SequenceModel,
    cases: list[tuple[Batch, dict[str, tuple[str, list[int]]]]],
    draws: Iterator[Angles],
    samples: int,
) -> dict[str, Row]:
    """The statistics of each kind of box, over samples that take the cases in turn."""
    found: dict[str, list[Float[np.ndarray, " angles"]]] = {}
    for sample, angles in zip(range(samples), draws, strict=False):
        batch, groups = cases[sample % len(cases)]
        gradients = jax.device_get(_gradient(angles, model, batch))
        for boxes, (table, rows) in groups.items():
            found.setdefault(boxes, []).append(gradients[table][rows].ravel())
    return {boxes: statistics(each) for boxes, each in found.items() if len(each) > 1}


@jax.jit
@jax.grad
def _gradient(angles: Angles, model: SequenceModel, batch: Batch) -> Any:
    return cross_entropy(model.with_angles(angles).log_proba(batch), batch)
