"""Text circuits, also called DisCoCirc (Duneau et al. 2024). The class only chooses five parts."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable

from jaxtyping import PRNGKeyArray

from qtn_circuits import Ansatz, Mixed
from qtn_circuits.free import FreeAnsatz

from ..boxes.story import StoryBoxes
from ..contraction.encoded import Encoded
from ..data import Dataset
from ..data.story_reader import Story, StoryReader
from ..heads import AbstractHead
from ..wiring.story import DISCARDS, NounWires
from .building import Parts, prepare, with_labels
from .discocat import choose_ansatz
from .encoding import Data, dataset_of, laid_out
from .model import Model
from .sequence import choose_head


class TextCircuit(Model):
    """Answers a question about a text. Each noun is a wire, and each sentence a box on its nouns' wires.

    Args:
        train: has `questions`, or texts that end in their question. The labels are the answers.
        key: seeds the noise on the starting angles.
        qubits: for each noun. By default there are as few as can name every answer.
        ansatz: an ansatz, or the name of a built-in one.
        nouns: the common nouns that get a wire, as names always do. By default spaCy finds them.
        head: as for `SequenceModel`.
    """

    def __init__(
        self,
        train: Data,
        *,
        key: PRNGKeyArray,
        qubits: int | None = None,
        ansatz: Ansatz | FreeAnsatz | str = "isometry",
        nouns: Iterable[str] | None = None,
        head: AbstractHead | str | None = None,
    ) -> None:
        nouns = (nouns,) if isinstance(nouns, str) else nouns
        reader = StoryReader(None if nouns is None else tuple(nouns))
        train = reader.regroup(dataset_of(train))
        head, reader = with_labels(choose_head(head), train), reader.prepare(train)
        alike: tuple[tuple[str, int], ...] = ()
        if head.measured_classes:
            alike = _answers_when_alike(reader.read(train).syntax or (), head.task.targets(train).tolist())
        boxes = StoryBoxes(choose_ansatz(ansatz), alike, qubits=head.choose_qubits(qubits))
        parts = prepare(Parts(reader, NounWires(), boxes, Mixed(), head), train, key)
        self.reader, self.wiring, self.boxes, self.semantics, self.head = parts

    def encode(self, data: Data) -> Encoded:
        """As for any model. An untrained question is an error, and an untrained sentence gets a warning."""
        encoded = super().encode(data)
        if encoded is not data:
            self._check_patterns(encoded.data)
        return encoded

    def _check_patterns(self, data: Dataset) -> None:
        reading, layout = laid_out(self.reader, self.wiring, self.semantics, data)
        trained = {(table.name, key) for table in self.tables for key in table.keys}
        unseen = {key for table, key in layout.boxes if table != DISCARDS and (table, key) not in trained}
        for row, story in enumerate(reading.syntax or ()):
            if story.question.pattern in unseen:
                raise ValueError(
                    f"{data.where(row)}: the model was not trained on the question "
                    f"{story.question.pattern!r:.80}, where _ is a noun. Word it as the training data does."
                )
        if unseen:
            warnings.warn(
                f"{len(unseen):,} sentence pattern(s) were not in the training data, and are passed over; "
                f"one is {min(unseen)!r:.80}.",
                stacklevel=3,
            )

    # The settings, by the names of the constructor's arguments.
    qubits = property(lambda self: self.boxes.qubits)
    ansatz = property(lambda self: self.boxes.ansatz)
    nouns = property(lambda self: self.reader.nouns)


def _answers_when_alike(stories: Iterable[Story], answers: Iterable[int]) -> tuple[tuple[str, int], ...]:
    """For each question on two nouns, its commonest answer where the same things have happened to both.

    Such nouns are in the same state whatever the angles are. A question that starts with the wrong answer for
    them leaves training in a local minimum.
    """
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for (sentences, (question, nouns)), answer in zip(stories, answers, strict=True):
        if len(nouns) == 2:
            first, second = ([x.pattern for x in sentences if x.wires[0] == noun] for noun in nouns)
            alone = all(len(x.wires) == 1 for x in sentences if x.wires[0] in nouns)
            counts[question][answer] += alone and first == second
    # Without such rows the second class means "the same", as it does for pairs.
    return tuple((question, max([1, *found], key=found.__getitem__)) for question, found in counts.items())
