"""What the sequence models of Harvey, Yeung and Meichanetzidis (2023) share."""

import abc
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import equinox as eqx
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from qtn_circuits import Ansatz, Circuit, Program, Scheme
from qtn_circuits.lowering import Binding, lower_sequence
from qtn_circuits.scheme import label_width, measured_qubits, merged_qubits
from qtn_parse import AbstractParser, Tokenizer, Tree

from .. import memory
from ..batching import number_bytes
from ..contraction.algebra import multiply
from ..contraction.network_planner import NetworkPlanner
from ..contraction.planning import Planner
from ..contraction.tensors import EFFECTS, Effect
from ..data import Dataset
from ..data.parsing import all_sentences
from ..data.vocabulary import PAD, UNKNOWN, Tokens, tokenise
from . import start
from .base import Angles, Example, assemble, one_row, training_classes
from .settings import (
    ansatz_from_dict,
    ansatz_to_dict,
    checked_ansatz,
    one_of,
    read_table,
    read_text_settings,
    whole,
)
from .tables import Lookup, Table
from .text import TextModel

SHARED = "shared"
PREFIXES = {"uniform": "u", "height": "h", "rule": "r"}
_MOST_QUBITS = 64  # far beyond any memory; it keeps the estimate a number


class SequenceModel(TextModel):
    """Words on wires, filters and merges down to one wire, and a classifier.

    To try a wiring of your own, subclass this and define `scheme`.

    Args:
        train: gives the vocabulary, the classes and the keys of the boxes.
        sharing: which boxes share angles: "uniform" (all), "height", or "rule" (by a tree's labels).
        qubits: the width of a wire.
        ansatz: an ansatz, or the name of a built-in one to take it in the fewest layers that train well.
        effect: "postselect" or "discard", for the qubits that a box does not keep.
        tokenizer: by default words, or characters for a `sequence` column.
        min_count: rarer words count as unknown.
        parser: gives trees to data that has none.
        key: seeds the noise on the starting angles.
    """

    sharing: str = eqx.field(static=True)
    qubits: int = eqx.field(static=True)
    ansatz: Ansatz = eqx.field(static=True)
    effect: str = eqx.field(static=True)

    sharings: ClassVar[tuple[str, ...]] = ("uniform", "height")
    syntactic: ClassVar[bool] = False  # whether the model follows trees, whose leaves are then its tokens
    special_tokens: ClassVar[tuple[str, ...]] = (UNKNOWN,)

    def __init__(
        self,
        train: Dataset,
        *,
        sharing: str = "uniform",
        qubits: int = 1,
        ansatz: Ansatz | str = "ansatz14",
        effect: str = "postselect",
        tokenizer: Tokenizer | None = None,
        min_count: int = 1,
        parser: AbstractParser | None = None,
        key: PRNGKeyArray,
    ) -> None:
        self.class_names = training_classes(train)
        self.sharing = one_of(sharing, f"the sharing of {type(self).__name__}", self.sharings)
        self.qubits, self.effect = whole(qubits, "qubits", 1), one_of(effect, "the effect", EFFECTS)
        self.tokenizer, self.parser, self.unknown = train.tokenizer(tokenizer), parser, None
        self._check_memory({"merges": [SHARED]}, layers_of=None)

        train = self.prepared(all_sentences(train))
        words = self._tokens(train).vocabulary(whole(min_count, "min_count", 1))
        keys = {"words": (*words, *self.special_tokens), **self._box_keys(train), "classifier": (SHARED,)}
        self._check_memory(keys, layers_of=None if isinstance(ansatz, str) else checked_ansatz(ansatz))
        if isinstance(ansatz, str):
            ansatz = start.trainable_ansatz(ansatz, qubits, effect == "postselect")
        self.ansatz = checked_ansatz(ansatz)
        self.tables = tuple(Table(name, tuple(names), self._circuit(name)) for name, names in keys.items())
        self.angles = start.jittered(self.start_angles(), start.noise(self.span(train)), key)

    @abc.abstractmethod
    def scheme(self, tokens: Sequence[str], tree: Tree | None) -> Scheme:
        """The boxes and wires for these tokens. See `qtn_circuits.SchemeBuilder`."""

    @property
    def name(self) -> str:
        return PREFIXES[self.sharing] + type(self).__name__

    @property
    def space(self) -> Effect:
        return EFFECTS[self.effect]

    def schemes(self, example: Example) -> list[Scheme]:
        return list(self._schemes(self.prepared(one_row(example))))

    def lower(self, scheme: Scheme, bind: Binding) -> Program:
        return lower_sequence(scheme, bind, self.qubits, self.effect == "postselect", len(self.class_names))

    def span(self, data: Dataset) -> float:
        return float(self._tokens(self.prepared(data)).lengths.mean())

    def word_tables(self) -> list[Table]:
        return [self.table("words")]

    @staticmethod
    def spelling(key: str) -> str | None:
        return None if key in (PAD, UNKNOWN) else key

    def tensors(self, name: str, angles: Float[Array, "rows angles"]) -> Float[Array, "parts *legs rows"]:
        q, circuit, n_classes = self.qubits, self.table(name).circuit, len(self.class_names)
        if name == "words":
            return self.space.states(circuit, angles)
        if name == "filters":
            return self.space.boxes(circuit, angles, range(2 * q), (q, q, q, q), inputs=2)
        if name == "merges":
            return self.space.boxes(circuit, angles, merged_qubits(q), (q, q, q), inputs=2)
        return self.space.boxes(
            circuit, angles, measured_qubits(q, n_classes), (label_width(n_classes), q), inputs=1
        )

    def classify(self, angles: Angles, state: Array) -> Array:
        return multiply(self.tensors("classifier", angles["classifier"])[..., 0], "oi", state, "in", "on")

    def _planner(self, data: Dataset, lookup: Lookup) -> Planner:
        schemes = self._schemes(self.prepared(data))
        return NetworkPlanner(schemes, lookup, self.space.parts, self.space.dimension(self.qubits))

    def prepared(self, data: Dataset) -> Dataset:
        data = self._single(data)
        return self._parsed(data, "a tree for each text") if self.syntactic and data.trees is None else data

    def _tokens(self, data: Dataset) -> Tokens:
        return tokenise(data, self.tokenizer, self.syntactic)

    def _schemes(self, data: Dataset) -> Iterator[Scheme]:
        return map(self.scheme, self._tokens(data).lists(), data.trees or [None] * len(data))

    def _box_keys(self, train: Dataset) -> dict[str, Sequence[str]]:
        """The keys of the merges and filters to train, commonest first."""
        counts: dict[str, Counter[str]] = {"merges": Counter(), "filters": Counter(), "words": Counter()}
        for scheme in self._schemes(train):
            for box in scheme.boxes:
                counts[box.table][box.key] += 1
        return {name: [key for key, _ in counts[name].most_common()] for name in ("merges", "filters")}

    def _stand_in(self, table: Table, key: str) -> str:
        if table.name == "words":
            return super()._stand_in(table, key)
        if self.sharing == "height" and key.isdecimal():
            return table.highest_key
        return table.keys[0] if table.keys else SHARED

    def _circuit(self, table: str) -> Circuit:
        widths = {"words": self.qubits, "classifier": max(self.qubits, label_width(len(self.class_names)))}
        return self.ansatz.circuit(widths.get(table, 2 * self.qubits))

    def _start(self, table: Table) -> Float[np.ndarray, " angles"]:
        postselect = self.effect == "postselect"
        if table.name == "classifier":
            return start.classifier(table.circuit, self.qubits, postselect).angles
        find = {"words": start.word, "merges": start.merge, "filters": start.filter_}[table.name]
        return find(table.circuit, postselect).angles

    def _check_memory(self, keys: Mapping[str, Sequence[str]], layers_of: Ansatz | None) -> None:
        """Refuse boxes whose tensors and gradients cannot fit, before anything is built."""
        q = min(self.qubits, _MOST_QUBITS)
        gates = 8 * q if layers_of is None else len(layers_of.circuit(2 * q).gates)
        numbers = 0.0
        for name, legs in (("merges", 3), ("filters", 4)):
            columns = 2.0**q if (name, self.effect) == ("merges", "postselect") else 4.0**q
            tensor = float(self.space.dimension(q)) ** legs
            numbers += len(keys.get(name, ())) * (4 * gates * 4.0**q * columns + 24 * tensor)
        what = f"{self.name} with {self.qubits} qubits per wire and {self.effect}"
        memory.require(numbers * number_bytes(), what, "Use fewer qubits.")

    def to_dict(self) -> dict[str, Any]:
        angles: dict[str, Any] = {table.name: self._angle_lists([table]) for table in self.tables}
        commonest = {table.name: table.keys[0] for table in self.tables[1:3] if table.keys}
        return {
            "model": self.name,
            "qubits": self.qubits,
            **ansatz_to_dict(self.ansatz, (table.circuit.n_qubits for table in self.tables)),
            "effect": self.effect,
            **self._text_settings(),
            **({"commonest": commonest} if len(self.table("merges").keys) > 1 else {}),
            "angles": angles | {"classifier": angles["classifier"][SHARED]},
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], **fields: Any) -> Self:
        sharing = {prefix: name for name, prefix in PREFIXES.items()}.get(data["model"][0].lower())
        fields |= read_text_settings(data) | {
            "sharing": one_of(sharing, f"the sharing of {cls.__name__}", cls.sharings),
            "qubits": whole(data.get("qubits", 1), "qubits", 1),
            "ansatz": ansatz_from_dict(data, "ansatz14"),
            "effect": one_of(data.get("effect", "postselect"), "the effect", EFFECTS),
            "class_names": tuple(data.get("classes", (0, 1))),
        }
        whole(len(fields["class_names"]), "the number of classes", 2)
        bare = assemble(cls, **fields)
        groups = {name: data["angles"].get(name, {}) for name in ("words", "merges", "filters")}
        groups["classifier"] = {SHARED: data["angles"]["classifier"]}
        bare._check_memory({**groups, "merges": groups["merges"] or [SHARED]}, layers_of=None)
        for name, key in data.get("commonest", {}).items():
            groups[name] = {key: groups[name][key], **groups[name]}
        tables, angles = zip(
            *(read_table(name, bare._circuit(name), rows) for name, rows in groups.items()), strict=True
        )
        return assemble(cls, **fields, tables=tables, angles=dict(zip(groups, angles, strict=True)))
