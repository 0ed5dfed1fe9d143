"""DisCoCat (Khatri 2022, chapters 3 and 4). The class only chooses five parts."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from jaxtyping import PRNGKeyArray

from qtn_circuits import Ansatz, Pure, named_ansatz
from qtn_circuits.free import FREE_ANSATZE, FreeAnsatz
from qtn_circuits.ports import label_width
from qtn_parse import AbstractParser, Tokenizer, split_type

from ..boxes import AbstractBoxes, FreeBoxes, GateBoxes
from ..boxes.gates import checked_ansatz
from ..data.readers import DiagramReader
from ..heads import AbstractHead
from ..wiring import AbstractWiring, Pregroup
from .building import Parts, prepare, with_labels
from .encoding import Data, dataset_of, parsed
from .model import Model
from .sequence import choose_head


class DisCoCat(Model):
    """Each word is a state on the wires of its type, and the wires that no cup touches are measured.

    Args:
        train: has diagrams, or CCG derivations as its trees, unless there is a `parser`.
        key: seeds the noise on the starting angles.
        qubits: for every base type, or by base type as in {"n": 1, "s": 0}. Unlisted types are as wide as n.
            By default each type has one, and the output type enough to name every class.
        ansatz: an ansatz, or the name of a built-in one.
        ansatz_by_type: other ansätze for some word types, as in {"n.r s n.l": IQP()}.
        rewrites: names from `qtn_parse.REWRITES`, applied when a derivation becomes a diagram.
        tokenizer: its `lower` and `lemmas` apply to the words.
        head, embeddings, min_count, parser: as for `SequenceModel`.
    """

    def __init__(
        self,
        train: Data,
        *,
        key: PRNGKeyArray,
        qubits: int | Mapping[str, int] | None = None,
        ansatz: Ansatz | FreeAnsatz | str = "sim14",
        ansatz_by_type: Mapping[str, Ansatz] | None = None,
        rewrites: Iterable[str] = (),
        head: AbstractHead | str | None = None,
        embeddings: str | os.PathLike[str] | None = None,
        tokenizer: Tokenizer | None = None,
        min_count: int = 1,
        parser: AbstractParser | None = None,
    ) -> None:
        train, by_type = dataset_of(train), dict(sorted((ansatz_by_type or {}).items()))
        head = with_labels(choose_head(head), train)
        reader = DiagramReader(tokenizer or Tokenizer(), parser, tuple(rewrites), min_count=min_count)
        output = reader.prepare(parsed(reader, train)).output_type or ()
        needed = 1 if train.second is not None else label_width(head.measured_classes or 2)
        if qubits is None:
            qubits = {split_type(simple)[0]: -(-head.choose_qubits(None) // len(output)) for simple in output}
        wiring = Pregroup(qubits, tuple(by_type))  # type: ignore[arg-type]
        if wiring.width(output) < needed:
            raise ValueError(
                f"The output type {' '.join(output)!r} has {wiring.width(output)} qubit(s), too few for "
                f"{head.task.size} classes. Give it {needed} or more."
            )
        parts = prepare(
            Parts(reader, wiring, word_boxes(ansatz, by_type), Pure(), head), train, key, embeddings
        )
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
    ansatz = property(lambda self: self.boxes.ansatz)
    rewrites = property(lambda self: self.reader.rewrites)
    tokenizer = property(lambda self: self.reader.tokenizer)
    parser = property(lambda self: self.reader.parser)


def word_boxes(ansatz: Ansatz | FreeAnsatz | str, by_type: Mapping[str, Ansatz]) -> AbstractBoxes:
    """The boxes of words that cups join."""
    if isinstance(ansatz, str):
        ansatz = (FREE_ANSATZE.get(ansatz.lower()) or named_ansatz(ansatz))()
    if isinstance(ansatz, FreeAnsatz):
        if by_type:
            raise ValueError("Ansätze by type go with gates, and not with free boxes.")
        return FreeBoxes(ansatz, start="product")
    by_table = tuple((f"words {type_}", checked_ansatz(own)) for type_, own in by_type.items())
    return GateBoxes(checked_ansatz(ansatz), by_table, cups=True, start="product")
