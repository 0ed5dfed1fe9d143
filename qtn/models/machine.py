"""Born machines: the generative use of the networks of Harvey, Yeung and Meichanetzidis (2023, figure 7)."""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float, PRNGKeyArray

from qtn_circuits import Pure
from qtn_circuits.checks import one_of, whole
from qtn_circuits.scheme import WORDS
from qtn_parse import Tokenizer

from ..boxes.amplitudes import AmplitudeBoxes
from ..boxes.seeds import generator
from ..data.generative import GenerativeReader
from ..heads.likelihood import Likelihood
from ..wiring import AbstractTreeWiring, Balanced, Path
from . import conditioning, encoding
from .building import Parts, prepare, with_labels
from .encoding import Data
from .model import Model

WIRINGS: dict[str, type[AbstractTreeWiring]] = {"path": Path, "tree": Balanced}


class BornMachine(Model):
    """A distribution over the texts of each length: a tree's squared amplitude, normalised exactly.

    With labels there is a distribution for each class, and `predict` classifies by Bayes' rule.

    Args:
        train: gives the vocabulary, any classes, and the frequencies of the lengths.
        key: seeds the start.
        wiring: "path", "tree" (balanced), or any tree wiring that depends on the length alone.
        sharing: which merges share a tensor: "uniform" (all), "height" or "position".
        qubits: the width of a wire; by default 3, for a bond dimension of 8.
        tokenizer: by default words, or characters for strings of symbols.
        min_count: from 2 up, rarer tokens count as one unknown token.
    """

    reader: GenerativeReader
    head: Likelihood

    def __init__(
        self,
        train: Data,
        *,
        key: PRNGKeyArray,
        wiring: AbstractTreeWiring | str = "path",
        sharing: str | None = None,
        qubits: int | None = None,
        tokenizer: Tokenizer | None = None,
        min_count: int = 1,
    ) -> None:
        train = encoding.dataset_of(train)
        if train.second is not None:
            raise ValueError(f"{train.source or 'The data'} holds pairs; a Born machine reads single texts.")
        head = with_labels(Likelihood(), train)
        boxes = AmplitudeBoxes(
            qubits=head.choose_qubits(None if qubits is None else whole(qubits, "qubits", 1))
        )
        reader = GenerativeReader(train.tokenizer(tokenizer), min_count=min_count)
        parts = prepare(Parts(reader, _wiring(wiring, sharing), boxes, Pure(), head), train, key)
        self.reader, self.wiring, boxes, self.semantics, self.head = parts  # type: ignore[assignment]
        assert isinstance(boxes, AmplitudeBoxes)
        self.boxes = boxes.spread(_counts(parts, train), generator(key, 1))

    @property
    def name(self) -> str:
        return f"{self.wiring.name} Born machine"

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The tokens that it can draw."""
        return self.table(WORDS).keys

    def log_likelihood(self, data: Data, *, label: Any = None) -> Float[np.ndarray, " rows"]:
        """log P(text | length) for each row, in nats; or with a `label`, log P(text | label, length).

        The data's own labels are not used.
        """
        number = conditioning.class_number(self, label)
        outputs = self._outputs(data).astype(float)
        return (
            np.logaddexp.reduce(self.head.task.log_joint(outputs), 1)
            if number is None
            else outputs[:, number]
        )

    def sample(
        self,
        count: int = 1,
        *,
        length: int | None = None,
        label: Any = None,
        given: str | None = None,
        key: PRNGKeyArray,
    ) -> list[str]:
        """Texts drawn exactly and independently.

        Args:
            length: in tokens. By default lengths are as frequent as in the training data.
            label: the class to draw from. By default classes are as frequent as in the training data.
            given: a text with masks, such as "a <mask> <mask>". Only the masks are drawn.
        """
        count, rng, number = (
            whole(count, "the count", 0),
            generator(key),
            conditioning.class_number(self, label),
        )
        if given is not None or length is not None:
            return conditioning.Condition(self, conditioning.pattern(self, given, length), number).texts(
                count, rng
            )
        counts = np.asarray(self.head.task.counts).astype(float)
        if number is not None:
            counts[np.arange(len(counts)) != number] = 0
        cells, texts = (
            rng.choice(counts.size, count, p=counts.ravel() / counts.sum()),
            np.empty(count, object),
        )
        for cell in np.unique(cells).tolist():
            number, length = divmod(cell, counts.shape[1])
            rows = np.flatnonzero(cells == cell)
            texts[rows] = conditioning.Condition(self, [None] * length, number).texts(len(rows), rng)
        return texts.tolist()

    def fill(self, text: str, *, label: Any = None) -> list[dict[str, float]]:
        """For each `<mask>` in the text, every token's probability there, likeliest first.

        Each is conditional on the given tokens, with the other masks summed out. To fill all masks together,
        use `sample(given=text)`.
        """
        tokens = conditioning.pattern(self, text, None)
        found = conditioning.Condition(self, tokens, conditioning.class_number(self, label)).marginals()
        words = self.vocabulary
        return [{words[i]: float(x[i]) for i in np.argsort(-x, kind="stable").tolist()} for x in found]


def _wiring(wiring: AbstractTreeWiring | str, sharing: str | None) -> AbstractTreeWiring:
    if isinstance(wiring, str):
        wiring = WIRINGS[one_of(wiring, "the wiring", WIRINGS)]()
    if type(wiring).layout is not AbstractTreeWiring.layout or wiring.syntactic:
        raise ValueError(
            "A Born machine needs a tree that depends on the length alone, as in PTN or TTN; "
            f"got {wiring.family}."
        )
    return wiring if sharing is None else replace(wiring, sharing=sharing)


def _counts(parts: Parts, train: encoding.Dataset) -> Float[np.ndarray, " words"]:
    """How often each word occurs. The unknown token counts the rare words, and so occurs at least once."""
    tokens = encoding.laid_out(parts.reader, parts.wiring, parts.semantics, train)[0].tokens
    counts = np.bincount(tokens.numbers)
    rare = max(1, counts[counts < max(2, parts.reader.min_count)].sum())
    found = dict(zip(tokens.keys, counts.tolist(), strict=True))
    table = parts.boxes.table(WORDS)
    assert table is not None
    return np.array([found.get(key, rare) for key in table.keys], float)
