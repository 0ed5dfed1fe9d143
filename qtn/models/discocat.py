"""DisCoCat (Khatri 2022, chapters 3 and 4): word states joined by the cups of a pregroup diagram."""

import functools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import equinox as eqx
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from qtn_circuits import Ansatz, Circuit, Gate, Program, Scheme, named_ansatz
from qtn_circuits.lowering import Binding, lower_states
from qtn_circuits.search import search
from qtn_parse import REWRITES, AbstractParser, Diagram, Tokenizer, Word, split_type

from .. import memory
from ..batching import number_bytes
from ..contraction.network_planner import NetworkPlanner
from ..contraction.planning import Planner
from ..contraction.tensors import EFFECTS, Effect
from ..data import Dataset
from ..data.diagrams import common_output, with_diagrams
from ..data.parsing import all_sentences
from ..data.vocabulary import UNKNOWN, word_key
from ..schemes import diagram_scheme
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

_WIDEST_COPY = 6  # qubits; beyond it the search is slow and seldom succeeds


class DisCoCat(TextModel):
    """Each word is a state on the wires of its type, and the wire that no cup touches is measured.

    Args:
        train: has diagrams, or CCG derivations as its trees, unless there is a `parser`.
        qubits: for every base type, or by base type as in {"n": 1, "s": 0}. Unlisted types are as wide as n.
        ansatz: an ansatz, or the name of a built-in one.
        ansatz_by_type: other ansätze for some word types, as in {"n.r s n.l": IQP()}.
        rewrites: names from `qtn_parse.REWRITES`, applied when a derivation becomes a diagram.
        tokenizer: its `lower` and `lemmas` apply to the words.
        min_count: rarer words count as unknown.
        key: seeds the noise on the starting angles.
    """

    type_qubits: tuple[tuple[str, int], ...] = eqx.field(static=True)
    ansatz: Ansatz = eqx.field(static=True)
    type_ansatze: tuple[tuple[str, Ansatz], ...] = eqx.field(static=True)
    rewrites: tuple[str, ...] = eqx.field(static=True)
    output_type: tuple[str, ...] | None = eqx.field(static=True)

    def __init__(
        self,
        train: Dataset,
        *,
        qubits: int | Mapping[str, int] = 1,
        ansatz: Ansatz | str = "sim14",
        ansatz_by_type: Mapping[str, Ansatz] | None = None,
        rewrites: Iterable[str] = (),
        tokenizer: Tokenizer | None = None,
        min_count: int = 1,
        parser: AbstractParser | None = None,
        key: PRNGKeyArray,
    ) -> None:
        self.class_names = training_classes(train)
        self.type_qubits = checked_qubits(qubits)
        self.ansatz = named_ansatz(ansatz)() if isinstance(ansatz, str) else checked_ansatz(ansatz)
        self.type_ansatze = tuple(
            (type_, checked_ansatz(a)) for type_, a in sorted((ansatz_by_type or {}).items())
        )
        self.rewrites = tuple(one_of(name, "a rewrite", REWRITES) for name in rewrites)
        self.tokenizer, self.parser, self.unknown = tokenizer or Tokenizer(), parser, None
        pairs, train = train.second is not None, self.prepared(all_sentences(train))
        self.output_type = common_output(train, None)
        width = self.width(self.output_type)
        if 2**width < (2 if pairs else len(self.class_names)):
            raise ValueError(
                f"The output type {' '.join(self.output_type)!r} has {width} qubit(s), "
                f"too few for {len(self.class_names)} classes. Give that type more qubits."
            )
        counts: Counter[tuple[str, str]] = Counter()
        for row, diagram in enumerate(train.diagrams or ()):
            self._check_memory(diagram, train.where(row))
            counts.update(self._entry(word) for word in diagram.words if word.kind != "spider")
        least = whole(min_count, "min_count", 1)
        entries = [
            (name, key)
            for (name, key), count in counts.items()
            if count >= least or self.spelling(key) is None
        ]
        entries += [(name, self.unknown_key(key)) for name, key in counts if self.spelling(key) is not None]
        keys: dict[str, dict[str, None]] = {}
        for name, entry in entries:
            keys.setdefault(name, {})[entry] = None
        self.tables = tuple(Table(name, tuple(keys[name]), self._circuit(name)) for name in sorted(keys))
        self.angles = start.jittered(self.start_angles(), start.noise(self.span(train)), key)

    @property
    def name(self) -> str:
        return "DisCoCat"

    @property
    def qubits(self) -> dict[str, int]:
        return dict(self.type_qubits)

    @property
    def classes(self) -> list[Any]:
        output = self.output_type or ("s" if self.qubits["s"] else "n",)
        return list(self.class_names or range(2 ** self.width(output)))

    @property
    def space(self) -> Effect:
        return EFFECTS["postselect"]

    def schemes(self, example: Example) -> list[Scheme]:
        return self._schemes(one_row(example))

    def lower(self, scheme: Scheme, bind: Binding) -> Program:
        return lower_states(scheme, bind, len(self.class_names) or 2 ** len(scheme.outputs))

    def span(self, data: Dataset) -> float:
        return float(np.mean([len(diagram.words) for diagram in self.prepared(data).diagrams or ()]))

    def table(self, name: str) -> Table:
        trained = (table for table in self.tables if table.name == name)
        return next(trained, None) or Table(name, (), self._circuit(name))

    def word_tables(self) -> list[Table]:
        return list(self.tables)

    @staticmethod
    def spelling(key: str) -> str | None:
        word = key.rpartition(":")[0]
        return word if word and word != UNKNOWN else None

    @staticmethod
    def unknown_key(key: str) -> str:
        return f"{UNKNOWN}:{key.rpartition(':')[2]}"

    def tensors(self, name: str, angles: Float[Array, "rows angles"]) -> Float[Array, "parts *legs rows"]:
        circuit = self.table(name).circuit
        return self.space.states(circuit, angles).reshape(2, *[2] * circuit.n_qubits, len(angles))

    def width(self, type_: Iterable[str]) -> int:
        return sum(map(functools.partial(wire_width, self.qubits), type_))

    def _table_name(self, type_: Sequence[str]) -> str:
        """Words share a table if they share a circuit."""
        return f"words {' '.join(type_) if ' '.join(type_) in dict(self.type_ansatze) else self.width(type_)}"

    def _entry(self, word: Word) -> tuple[str, str]:
        """The table and the key of a word or a rule."""
        if word.kind == "word":
            word = Word(word_key(self.tokenizer.normalise(word.word)), word.type)
        return self._table_name(word.type), word.key

    def _circuit(self, table: str) -> Circuit:
        kind, _, which = table.partition(" ")
        if kind == "spiders":
            return Circuit(int(which), [Gate("H", 0), *(Gate("CX", (0, i)) for i in range(1, int(which)))])
        if which.isdecimal():
            return self.ansatz.circuit(int(which))
        return dict(self.type_ansatze)[which].circuit(self.width(which.split()))

    def _start(self, table: Table) -> Float[np.ndarray, " angles"]:
        return _neutral(table.circuit)

    def prepared(self, data: Dataset) -> Dataset:
        data = self._single(data)
        if data.diagrams is None and data.derivations is None:
            data = self._parsed(data, "CCG derivations with categories")
        return with_diagrams(data, self.rewrites)[0]

    def _check_memory(self, diagram: Diagram, where: str) -> None:
        word = max(diagram.words, key=lambda word: self.width(word.type) * (word.kind != "spider"))
        if (width := self.width(word.type)) > 12 and word.kind != "spider":
            what = f"{where}: {word.word!r}, a state of {width} qubits,"
            size = 256 * width * 2.0 ** min(width, 256) * number_bytes()
            memory.require(size, what, "Use fewer qubits, or the coordination rewrite.")

    def _schemes(self, data: Dataset) -> list[Scheme]:
        data = self.prepared(data)
        if not self.width(common_output(data, self.output_type)):
            raise ValueError(f"{data.where(0)}: the output type has no qubits to measure.")
        for row, diagram in enumerate(data.diagrams or ()):
            self._check_memory(diagram, data.where(row))
        return [
            diagram_scheme(diagram, lambda simple: self.width([simple]), self._entry)
            for diagram in data.diagrams or ()
        ]

    def _planner(self, data: Dataset, lookup: Lookup) -> Planner:
        return NetworkPlanner(self._schemes(data), lookup, parts=2, dim=2)

    def classify(self, angles: Angles, state: Array) -> Array:
        return state

    def to_dict(self) -> dict[str, Any]:
        widths = range(max(table.circuit.n_qubits for table in self.tables) + 1)
        return {
            "model": self.name,
            "qubits": self.qubits,
            **ansatz_to_dict(self.ansatz, widths),
            "ansatz_by_type": {
                type_: ansatz_to_dict(a, [self.width(type_.split())]) for type_, a in self.type_ansatze
            },
            "rewrites": list(self.rewrites),
            "output_type": self.output_type and list(self.output_type),
            **self._text_settings(),
            "angles": {"words": self._angle_lists(self.tables)},
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        by_type = sorted(data.get("ansatz_by_type", {}).items())
        fields = read_text_settings(data) | {
            "type_qubits": checked_qubits(data.get("qubits", 1)),
            "ansatz": ansatz_from_dict(data, "sim14"),
            "type_ansatze": tuple((type_, ansatz_from_dict(ansatz, "sim14")) for type_, ansatz in by_type),
            "rewrites": tuple(one_of(name, "a rewrite", REWRITES) for name in data.get("rewrites", ())),
            "output_type": tuple(data.get("output_type") or ()) or None,
            "class_names": tuple(data.get("classes", ())),
        }
        bare = assemble(cls, **fields)
        groups: dict[str, dict[str, Any]] = {}
        for key, angles in data["angles"]["words"].items():
            type_ = key.rpartition(":" if ":" in key else "] ")[2]
            groups.setdefault(bare._table_name(type_.split()), {})[key] = angles
        read = {name: read_table(name, bare._circuit(name), groups[name]) for name in sorted(groups)}
        tables = tuple(table for table, _ in read.values())
        return assemble(
            cls, **fields, tables=tables, angles={name: angles for name, (_, angles) in read.items()}
        )


@functools.cache
def _neutral(circuit: Circuit) -> Float[np.ndarray, " angles"]:
    """A word that favours no class: |0..0> + |1..1> where the circuit reaches it, and else |+..+>.

    Real, positive amplitudes are preferred, because no sentence's can then cancel.
    """
    if circuit.n_qubits <= _WIDEST_COPY:
        zero, ones = np.eye(2**circuit.n_qubits)[[0, -1], None]
        found = search(circuit, zero, (zero + ones) / np.sqrt(2), "common")
        if found.exact or (found := start.copy_state(circuit)).exact:
            return found.angles
    rotations = [gate for gate in circuit.gates if gate.is_rotation]
    first = [gate.name == "Ry" and rotations.index(gate) == i for i, gate in enumerate(rotations)]
    return np.array(first) * np.pi / 2


def wire_width(qubits: Mapping[str, int], simple: str) -> int:
    """The qubits of a simple type. Base types that are not listed are as wide as n."""
    return qubits.get(split_type(simple)[0], qubits["n"])


def checked_qubits(qubits: int | Mapping[str, int]) -> tuple[tuple[str, int], ...]:
    if not isinstance(qubits, Mapping):
        qubits = dict.fromkeys("ns", whole(qubits, "qubits", 1))
    widths = {"n": 1, "s": 1, **qubits}
    return tuple((base, whole(widths[base], f"the qubits of type {base}", 0)) for base in sorted(widths))
