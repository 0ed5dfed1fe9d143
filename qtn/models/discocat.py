"""DisCoCat (Khatri 2022, chapters 3 and 4). The class only chooses five parts."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from jaxtyping import PRNGKeyArray

from qtn_circuits import Ansatz, Pure, named_ansatz
from qtn_circuits.free import FREE_ANSATZE, FreeAnsatz
from qtn_circuits.ports import label_width
from qtn_parse import AbstractParser, DependencyTree, Tokenizer, split_type
from qtn_parse.pregroup.reshape import MIN_LEGS

from ..boxes import AbstractBoxes, FreeBoxes, GateBoxes
from ..boxes.copies import CopyBoxes
from ..boxes.gates import checked_ansatz
from ..data import Dataset
from ..data.readers import DiagramReader, Reading, default_parser
from ..heads import AbstractHead, Observables
from ..wiring import AbstractWiring, Pregroup
from ..wiring.shared_words import SharedPregroup, state_key
from .building import Parts, prepare, with_labels
from .encoding import Data, dataset_of, parsed
from .model import Model
from .sequence import choose_head

_WIDEST_WIRE = 3  # qubits, by default; a verb on three such wires has 512 amplitudes
_WIDEST_WORD = 12  # qubits; a wider word is factored
_OWN_STATES = 256  # The commonest words in each type get a state of their own. Rarer ones would overfit it.
_SLOW_TYPES = 0.1  # With a large vocabulary, a change to a type moves most words of a sentence at once.


class DisCoCat(Model):
    """Each word is a state on the wires of its type, and the wires that no cup touches are measured.

    Args:
        train: has diagrams, or dependency trees or CCG derivations as its trees. Raw text goes to the
            `parser`, which by default is spaCy.
        key: seeds the noise on the starting angles.
        qubits: for every base type, or by base type as in {"n": 1, "s": 0}. Unlisted types are as wide as n.
            By default there are as few as can name every class.
        share_words: whether a word shares its weights between its types. By default it does, unless the
            diagrams come from a grammar that gives each word one type and there are two classes.
        ansatz: an ansatz, or the name of a built-in one. By default it is "sim14", or "isometry" where words
            share their weights on wires of several qubits.
        ansatz_by_type: other ansätze for some word types, as in {"n.r s n.l": IQP()}.
        rewrites: names from `qtn_parse.REWRITES`, applied when a parse becomes a diagram.
        tokenizer: its `lower` and `lemmas` apply to the words.
        head, embeddings, min_count, parser: as for `SequenceModel`.
    """

    def __init__(
        self,
        train: Data,
        *,
        key: PRNGKeyArray,
        qubits: int | Mapping[str, int] | None = None,
        share_words: bool | None = None,
        ansatz: Ansatz | FreeAnsatz | str | None = None,
        ansatz_by_type: Mapping[str, Ansatz] | None = None,
        rewrites: Iterable[str] = (),
        head: AbstractHead | str | None = None,
        embeddings: str | os.PathLike[str] | None = None,
        tokenizer: Tokenizer | None = None,
        min_count: int = 1,
        parser: AbstractParser | None = None,
    ) -> None:
        train, by_type = dataset_of(train), dict(sorted((ansatz_by_type or {}).items()))
        wanted_head, head = head, with_labels(choose_head(head), train)
        parser = parser or default_parser(train, diagrams=True)
        reader = DiagramReader(tokenizer or Tokenizer(), parser, tuple(rewrites), min_count=min_count)
        rows = parsed(reader, train)
        reader = reader.prepare(rows)
        output, pairs = reader.output_type or (), train.second is not None
        if share_words is None:
            share_words = not by_type and (_has_free_types(rows) or (qubits is None and head.task.size > 2))
        elif share_words and by_type:
            raise ValueError("Ansätze by type go with share_words=False.")

        if qubits is None and share_words:
            qubits = _WIDEST_WIRE if pairs else min(head.choose_qubits(None), _WIDEST_WIRE)
            if wanted_head is None and not pairs and head.task.size > 2**_WIDEST_WIRE:
                head = with_labels(Observables(), train)
        elif qubits is None:
            width = -(-head.choose_qubits(None) // max(1, len(output)))
            qubits = {split_type(simple)[0]: width for simple in output}
        wiring = Pregroup(qubits, tuple(by_type))  # type: ignore[arg-type]
        needed = 1 if pairs else label_width(head.measured_classes or 2)
        if wiring.width(output) < needed:
            raise ValueError(
                f"The output type {' '.join(output)!r} has {wiring.width(output)} qubit(s), too few for "
                f"{head.task.size} classes. Give it {needed} or more."
            )
        widest = max(width for _, width in wiring.qubits)
        reader = replace(reader, max_legs=MIN_LEGS if share_words else max(MIN_LEGS, _WIDEST_WORD // widest))
        boxes: AbstractBoxes
        if share_words:
            counts = _state_counts(reader.read(rows))
            wiring = SharedPregroup(wiring.qubits, own_states=tuple(dict(counts.most_common(_OWN_STATES))))
            step = 1.0 if len(counts) <= _OWN_STATES else _SLOW_TYPES
            boxes = CopyBoxes(choose_ansatz(ansatz or ("sim14" if widest == 1 else "isometry")), step)
        else:
            boxes = word_boxes(ansatz or "sim14", by_type)
        parts = prepare(Parts(reader, wiring, boxes, Pure(), head), train, key, embeddings)
        self.reader, self.wiring, self.boxes, self.semantics, self.head = parts

    @classmethod
    def default_wiring(cls, sharing: str, settings: Mapping[str, Any]) -> AbstractWiring:
        """The wiring that these keys of `to_dict` stand for."""
        return Pregroup(settings.get("qubits", 1), tuple(sorted(settings.get("ansatz_by_type", ()))))

    def implies_wiring(self) -> bool:
        return type(self.wiring) is Pregroup and type(self.boxes) is GateBoxes

    @property
    def classes(self) -> list[Any]:
        """The class names. A model from `from_dict` that names none has one for each outcome."""
        wiring: Any = self.wiring
        output = getattr(self.reader, "output_type", None) or ("s" if wiring.width("s") else "n",)
        return list(self.head.task.classes or range(2 ** wiring.width(output)))

    # The settings, by the names of the constructor's arguments.
    qubits = property(lambda self: dict(self.wiring.qubits))
    share_words = property(lambda self: isinstance(self.wiring, SharedPregroup))
    ansatz = property(lambda self: self.boxes.ansatz)
    rewrites = property(lambda self: self.reader.rewrites)
    tokenizer = property(lambda self: self.reader.tokenizer)
    parser = property(lambda self: self.reader.parser)


def _has_free_types(rows: Dataset) -> bool:
    """Whether a word may turn up in many types: the parses are dependency trees, or some word has two."""
    words = {word for diagram in rows.diagrams or () for word in diagram.words if word.kind == "word"}
    from_dependencies = any(isinstance(tree, DependencyTree) for tree in rows.trees or ())
    return from_dependencies or len({word.word for word in words}) < len(words)


def _state_counts(reading: Reading) -> Counter[str]:
    """How often each word occurs in each type."""
    return Counter(
        state_key(token, word)
        for tokens, diagram in zip(reading.tokens.lists(), reading.syntax or (), strict=True)
        for token, word in zip(tokens, diagram.words, strict=True)
        if word.kind != "spider"
    )


def choose_ansatz(ansatz: Ansatz | FreeAnsatz | str) -> Ansatz | FreeAnsatz:
    """An ansatz as it is given, or a built-in one by name, in one layer."""
    if isinstance(ansatz, str):
        return (FREE_ANSATZE.get(ansatz.lower()) or named_ansatz(ansatz))()
    return ansatz if isinstance(ansatz, FreeAnsatz) else checked_ansatz(ansatz)


def word_boxes(ansatz: Ansatz | FreeAnsatz | str, by_type: Mapping[str, Ansatz]) -> AbstractBoxes:
    """The boxes of words that cups join."""
    ansatz = choose_ansatz(ansatz)
    if isinstance(ansatz, FreeAnsatz):
        if by_type:
            raise ValueError("Ansätze by type go with gates, and not with free boxes.")
        return FreeBoxes(ansatz, start="product")
    by_table = tuple((f"words {type_}", checked_ansatz(own)) for type_, own in by_type.items())
    return GateBoxes(ansatz, by_table, cups=True, start="product")
