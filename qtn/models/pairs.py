"""Sentence pairs (Khatri 2022, chapter 5): one encoder reads both sides, and their states are compared."""

from collections.abc import Mapping, Sequence
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float, PRNGKeyArray, PyTree

from qtn_circuits import Scheme

from ..contraction.planning import Planner, Ragged, Rows
from ..data import Dataset
from ..data.parsing import all_sentences
from . import start
from .base import Angles, Example, Model, Outputs, assemble, one_row
from .settings import one_of
from .tables import Lookup, Table
from .text import TextModel

COMPARISONS = ("fidelity", "circuit")
_SPREAD = 1.5  # radians, summed in quadrature over a sentence


class Pairs(Model):
    """Says whether two texts mean the same. The second of the two classes is "the same".

    Its `state` holds both sides' states, as (batch, 2, ...).

    Args:
        encoder: any model of single texts, made from the training pairs.
        train: the training pairs.
        comparison: "fidelity" is Tr(rho sigma) / sqrt(Tr rho^2 Tr sigma^2), for any width. "circuit" is the
            thesis's C_eq on one qubit: it weighs |<a|b>|^2 against |<a|X|b>|^2, so |+> half matches itself.
        key: seeds the spread of the words. An encoder starts with its words alike, and so all pairs equal.
    """

    encoder: TextModel
    comparison: str = eqx.field(static=True)

    def __init__(
        self, encoder: TextModel, train: Dataset, *, comparison: str = "fidelity", key: PRNGKeyArray
    ) -> None:
        self.comparison = one_of(comparison, "the comparison", COMPARISONS)
        if len(encoder.classes) != 2:
            raise ValueError(f"Pairs have two classes, different and the same; got {encoder.classes}.")
        words: dict[str, Any] = {table.name: encoder.angles[table.name] for table in encoder.word_tables()}
        scale = _SPREAD / np.sqrt(encoder.span(_sentences(train)) * max(x.shape[1] for x in words.values()))
        self.encoder = encoder.with_angles(encoder.angles | start.jittered(words, scale, key))

    @property
    def name(self) -> str:
        return f"{self.encoder.name} pairs"

    @property  # type: ignore[misc]
    def angles(self) -> Angles:  # type: ignore[override]
        return self.encoder.angles

    @property  # type: ignore[misc]
    def tables(self) -> tuple[Table, ...]:  # type: ignore[override]
        return self.encoder.tables

    @property  # type: ignore[misc]
    def class_names(self) -> tuple[Any, ...]:  # type: ignore[override]
        return self.encoder.class_names or (0, 1)

    def lookup(self) -> Lookup:
        return self.encoder.lookup()

    def span(self, data: Dataset) -> float:
        return self.encoder.span(_sentences(data))

    def schemes(self, example: Example) -> list[Scheme]:
        both = _sentences(one_row(example))
        return self.encoder.schemes(both[0]) + self.encoder.schemes(both[1])

    def _planner(self, data: Dataset, lookup: Lookup) -> Planner:
        return _PairPlanner(self.encoder._planner(_sentences(data), lookup), len(data))

    def _outputs(self, angles: Angles, plan: PyTree, size: int) -> Outputs:
        _, log_success, states = self.encoder._outputs(angles, plan, 2 * size)
        a, b = states[:size], states[size:]
        same = _overlap(a, b)
        if self.comparison == "fidelity":
            same /= jnp.sqrt(_overlap(a, a) * _overlap(b, b) + jnp.finfo(same.dtype).eps ** 2)
            different = 1 - same
        elif a.shape[1] == 2:
            different = _overlap(a, jnp.flip(b, range(1, b.ndim)))
        else:
            raise ValueError(f"The comparison circuit takes states of one qubit; got dimension {a.shape[1]}.")
        weights = abs(jnp.stack([different, same], 1)) + jnp.finfo(same.dtype).eps
        log_proba = jnp.log(weights / weights.sum(1, keepdims=True))
        return Outputs(log_proba, log_success[:size] + log_success[size:], jnp.stack([a, b], 1))

    def to_dict(self) -> dict[str, Any]:
        return {"comparison": self.comparison} | self.encoder.to_dict()

    @classmethod
    def around(cls, encoder: TextModel, data: Mapping[str, Any]) -> "Pairs":
        return assemble(
            cls, encoder=encoder, comparison=one_of(data["comparison"], "the comparison", COMPARISONS)
        )


def single(model: Model, what: str) -> TextModel:
    """The model, if it reads single texts."""
    if not isinstance(model, TextModel):
        raise ValueError(
            f"A model of pairs compares two states in simulation, so {what} takes its `encoder`, "
            "one text at a time."
        )
    return model


def _sentences(data: Dataset) -> Dataset:
    if data.second is None:
        raise ValueError(
            f"{data.source or 'The data'} has single texts; this model reads pairs (text1, text2)."
        )
    return all_sentences(data)


def _overlap(a: Complex[Array, "batch ..."], b: Complex[Array, "batch ..."]) -> Float[Array, " batch"]:
    """Tr(rho sigma), for state vectors or density matrices."""
    inner = (a.conj() * b).reshape(len(a), -1).sum(1)
    return inner.real**2 + inner.imag**2 if a.ndim == 2 else inner.real


class _PairPlanner(Planner):
    """Plans each batch's first sentences and then its second ones."""

    def __init__(self, sentences: Planner, n_pairs: int) -> None:
        self._sentences, self._n_pairs = sentences, n_pairs
        self.words, self.tables = sentences.words, sentences.tables
        self.load = Ragged(self._both(sentences.load.counts[:-1]))
        self.multiply_adds, self.numbers = self._both(sentences.multiply_adds), self._both(sentences.numbers)

    def _both(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.reshape(values, (2, -1)).sum(0)

    def plan(self, rows: Rows) -> PyTree:
        both = np.concatenate([rows, np.where(rows >= 0, rows + self._n_pairs, -1)], 1)
        return self._sentences.with_words(self.words).plan(both)


def encoder_of(model: Model) -> TextModel:
    """The model itself, or the one inside a model of pairs."""
    return model.encoder if isinstance(model, Pairs) else single(model, "this")
