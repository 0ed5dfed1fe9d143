"""What the models of single texts share: words, a parser, and their form as plain data."""

import abc
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from qtn_circuits import Box, Circuit, Program, Scheme
from qtn_circuits.lowering import Binding
from qtn_parse import AbstractParser, Tokenizer

from ..contraction.network import contract_networks
from ..contraction.tensors import Effect
from ..data import Dataset
from ..data.parsing import parse_dataset
from ..data.vocabulary import UNKNOWN
from ..unknown import UnknownWords
from .base import Angles, Model, Outputs
from .tables import Lookup, Table


class Roots(NamedTuple):
    """The open wires of a plan's circuits, each scaled up by a factor."""

    state: Float[Array, "parts dim circuits"]
    log_factor: Float[Array, " circuits"]
    owners: Int[Array, " circuits"] | None = None  # each circuit's example, or -1; None if they correspond


class TextModel(Model):
    """A model of one text at a time."""

    angles: Angles
    tables: tuple[Table, ...] = eqx.field(static=True)
    class_names: tuple[Any, ...] = eqx.field(static=True)
    tokenizer: Tokenizer = eqx.field(static=True)
    parser: AbstractParser | None = eqx.field(static=True)
    unknown: UnknownWords | None = eqx.field(static=True)

    @classmethod
    @abc.abstractmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`."""

    @abc.abstractmethod
    def lower(self, scheme: Scheme, bind: Binding) -> Program:
        """A scheme's circuit, with the gates and angles that `bind` gives each box."""

    @abc.abstractmethod
    def word_tables(self) -> list[Table]:
        """The tables whose keys are words."""

    @staticmethod
    def spelling(key: str) -> str | None:
        """The word behind a key of a word table, or None for a special token."""
        return None if key == UNKNOWN else key

    @staticmethod
    def unknown_key(key: str) -> str:
        """The key of the trained token that stands for words like this one."""
        return UNKNOWN

    @abc.abstractmethod
    def _start(self, table: Table) -> Float[np.ndarray, " angles"]:
        """The angles at which the table's boxes start, without noise."""

    @property
    @abc.abstractmethod
    def space(self) -> Effect: ...

    @abc.abstractmethod
    def classify(self, angles: Angles, state: Array) -> Float[Array, "parts dim circuits"]:
        """The state of the measured qubits, from the root's."""

    @abc.abstractmethod
    def tensors(self, name: str, angles: Float[Array, "rows angles"]) -> Float[Array, "parts *legs rows"]:
        """The tensors of a table's boxes: output legs, then input legs."""

    def _roots(self, angles: Angles, plan: PyTree) -> Roots:
        """By default on the network engine, which runs any scheme."""
        tensors = {name: self.tensors(name, angles[name][rows]) for name, rows in plan.used.items()}
        return Roots(*contract_networks(tensors, plan))

    def _outputs(self, angles: Angles, plan: PyTree, size: int) -> Outputs:
        return self.read_out(angles, self._roots(angles, plan), size)

    def read_out(self, angles: Angles, roots: Roots, size: int) -> Outputs:
        """Classify the roots. Several circuits of one example are averaged."""
        state, log_factor, owners = roots
        weights = self.space.outcomes(self.classify(angles, state))[: len(self.class_names) or None]
        total = weights.sum(0)
        log_success = jnp.log(total) - self.space.parts * log_factor
        # Subtracting logs keeps the gradient finite at a zero norm, where dividing would not.
        log_proba, state = (jnp.log(weights) - jnp.log(total)).T, self.space.normalised(state)
        if owners is None:
            return Outputs(log_proba, log_success, state)

        def mean(x: Array) -> Array:
            count = jax.ops.segment_sum(jnp.ones_like(total), owners, size)
            return (jax.ops.segment_sum(x, owners, size).T / jnp.maximum(count, 1)).T

        filler = 1 - mean(jnp.ones_like(total))
        peak = jnp.where(filler, 0, jax.ops.segment_max(jax.lax.stop_gradient(log_success), owners, size))
        log_success = peak + jnp.log(mean(jnp.exp(jnp.minimum(log_success - peak[owners], 1))) + filler)
        proba = mean(jnp.exp(log_proba)) + filler[:, None]
        proba /= proba.sum(1, keepdims=True)  # a sum over thousands of circuits drifts in float32
        return Outputs(jnp.log(proba), log_success, mean(self._mixable(state)))

    def _mixable(self, state: Array) -> Array:
        """Normalised states in a form that can be averaged over an example's circuits."""
        return state

    def table(self, name: str) -> Table:
        return next(table for table in self.tables if table.name == name)

    def bind(self, box: Box) -> tuple[Circuit, Float[np.ndarray, " angles"]]:
        """A box's gates and angles."""
        lookup = self.lookup()
        (row,), _ = lookup(box.table, [box.key])
        angles = lookup.unseen[box.table][0] if lookup.unseen else np.asarray(self.angles[box.table])[row]
        return self.table(box.table).circuit, angles.astype(float)

    def lookup(self) -> Lookup:
        return Lookup(self.table, self._stand_in, self._untrained)

    def _stand_in(self, table: Table, key: str) -> str:
        """The key that serves for one that the table lacks."""
        return key if self.unknown or self.spelling(key) is None else self.unknown_key(key)

    def _untrained(self, table: Table, keys: Sequence[str]) -> Float[np.ndarray, "keys angles"]:
        angles = np.tile(self._start(table), (len(keys), 1))
        words = {row: word for row, key in enumerate(keys) if (word := self.spelling(key)) is not None}
        if self.unknown and words and table.name.startswith("words"):
            angles[list(words)] = self.unknown.angles(list(words.values()), angles[0])
        return angles

    def start_angles(self) -> dict[str, Float[np.ndarray | Array, "rows angles"]]:
        return {table.name: np.tile(self._start(table), (len(table.keys), 1)) for table in self.tables}

    def _parsed(self, data: Dataset, what: str) -> Dataset:
        if self.parser is None:
            raise ValueError(
                f"{self.name} needs {what}, and {data.source or 'the data'} has none. Add a `tree` column "
                "(`qtn parse` writes one), or give the model a parser (--lexicon, --parser)."
            )
        return parse_dataset(data, self.parser)[0]

    def _single(self, data: Dataset) -> Dataset:
        if data.second is not None:
            raise ValueError(
                f"{data.source or 'The data'} holds pairs, and {self.name} reads single texts. Use qtn.Pairs."
            )
        return data

    def _angle_lists(self, tables: Iterable[Table]) -> dict[str, list[float]]:
        rows = (
            zip(table.keys, np.asarray(self.angles[table.name]).tolist(), strict=True) for table in tables
        )
        return {key: angles for pairs in rows for key, angles in pairs}

    def _text_settings(self) -> dict[str, Any]:
        return {
            "classes": list(self.class_names),
            "tokenizer": dataclasses.asdict(self.tokenizer),
            "parser": self.parser and self.parser.to_dict(),
            "unknown": self.unknown and self.unknown.to_dict(),
        }
