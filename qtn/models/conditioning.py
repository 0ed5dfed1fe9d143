"""A Born machine's distribution over the masks of one text, given its other tokens and perhaps its class."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Complex, Float

from qtn_circuits.arrays import as_numbers
from qtn_circuits.checks import whole
from qtn_circuits.scheme import MERGES, WORDS

from ..contraction import memory
from ..contraction.isometries import ZERO, Isometries
from ..contraction.ragged import power_of_two
from ..data.generative import MASK
from ..data.labels import match_classes
from ..data.readers import Reading
from ..data.vocabulary import Tokens
from ..wiring.layout import Forest
from . import encoding

if TYPE_CHECKING:
    from .machine import BornMachine

Pattern = Sequence[int | None]  # each token's row in the table of words, or None for a mask

_SAMPLE_BYTES = 32  # for each token of a sample: its number, its place in a list, and its text


def class_number(model: "BornMachine", label: Any) -> int | None:
    """A class's place in `model.classes`, however it is spelled, or None for no label."""
    if label is None:
        return None
    if not model.classes:
        raise ValueError(f"Unknown class {label!r:.60}: this Born machine was made without labels.")
    label = label.item() if isinstance(label, np.generic) else label
    if (number := match_classes((label,), model.classes)[label]) is None:
        raise ValueError(f"Unknown class {label!r:.60}; the model's classes are {model.classes!r:.200}.")
    return number


def pattern(model: "BornMachine", text: str | None, length: int | None) -> Pattern:
    """The pattern of a text with masks, or else of `length` masks."""
    if text is None:
        dim = 2**model.boxes.qubits
        needed = whole(length, "the length", 1) * 16 * (dim**3 + 64)
        memory.require(needed, f"A text of {length:,} tokens", "Use a shorter length.")
        return [None] * int(length)  # type: ignore[arg-type]
    tokens, rows = model.reader.read_masked(text), model.table(WORDS).rows
    if None not in tokens:
        raise ValueError(f"The text has no {MASK}. Write one for each token that is to be found.")
    if length not in (None, len(tokens)):
        raise ValueError(
            f"The length is {length}, and the given text has {len(tokens)} tokens. Give only one."
        )
    for token in tokens:
        if token is not None and token not in rows:
            raise ValueError(f"Unknown token {token!r:.60}: the model has no such token. Replace or mask it.")
    return [None if token is None else rows[token] for token in tokens]


class Condition:
    """The state of a pattern's masks: a tree of isometries, and a mixture of states at its root.

    Attributes:
        roots: the normalised state of the root's bond, for each class that is possible.
        weights: the probability of each of those classes, given the tokens.
    """

    def __init__(
        self, model: "BornMachine", tokens: Pattern, number: int | None, *, padded: bool = False
    ) -> None:
        """With `padded`, tokens of amplitude zero fill the vocabulary up to a power of two."""
        self._model, self.tokens = model, tokens
        words = tensors_of(model, WORDS)
        if padded:
            words = np.pad(words, ((0, power_of_two(max(2, len(words))) - len(words)), (0, 0)))
        merges = _merges(model, len(tokens))
        self.tree = Isometries.of(words, tokens, *merges)
        classes = list(range(model.head.task.size)) if number is None else [number]
        vectors = as_numbers(np.asarray(model.head.vectors, float))[classes]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(ZERO)

        roots = self.tree.top @ vectors.T
        norms = np.linalg.norm(roots, axis=0)
        if not np.isfinite(norms).all():
            raise ValueError(
                "The model has numbers that are not finite. Use one whose training did not diverge."
            )
        if not (possible := norms > ZERO).any():
            what = "these tokens in these places" if any(x is not None for x in tokens) else "this length"
            what += " and this class" * (number is not None)
            raise ValueError(f"The condition has probability zero: no text has {what}.")
        self.roots: Complex[np.ndarray, "bond classes"] = roots[:, possible] / norms[possible]
        self.weights: Float[np.ndarray, " classes"] = model.head.task.prior[classes][possible]
        if len(self.weights) > 1 and any(x is not None for x in tokens):  # Bayes' rule
            totals = Isometries.of(words, [None] * len(tokens), *merges).top @ vectors[possible].T
            self.weights *= (norms[possible] / np.linalg.norm(totals, axis=0)) ** 2
        self.weights /= self.weights.sum()

    def marginals(self) -> list[Float[np.ndarray, " words"]]:
        """The distribution of each mask."""
        found = self.tree.marginals(self.roots * self.weights @ self.roots.conj().T)
        return [x for x, token in zip(found, self.tokens, strict=True) if token is None]

    def texts(self, count: int, rng: np.random.Generator) -> list[str]:
        """Exact samples."""
        what = f"A list of {count:,} texts of {len(self.tokens):,} tokens"
        memory.require(count * (len(self.tokens) + 8) * _SAMPLE_BYTES, what, "Draw fewer at a time.")
        drawn = self.tree.draw(self.roots[:, rng.choice(len(self.weights), count, p=self.weights)], rng)
        rows = drawn + np.array([token or 0 for token in self.tokens], np.int32)
        return list(map(self._model.reader.write, np.array(self._model.vocabulary, object)[rows].tolist()))


def tensors_of(
    model: "BornMachine", table: str, unseen: np.ndarray | None = None
) -> Complex[np.ndarray, "rows *legs"]:
    """A table's tensors in double precision, and after them those of any `unseen` rows."""
    angles = np.concatenate([x for x in (model.angles[table], unseen) if x is not None], dtype=float)
    found = model.semantics.tensor(model.table(table).form, angles)  # type: ignore[arg-type]
    return np.ascontiguousarray(np.moveaxis(as_numbers(found), -1, 0))


def _merges(model: "BornMachine", length: int) -> tuple[list[list[int]], list[np.ndarray]]:
    """The two nodes of each merge over this many tokens, and its tensor."""
    layout = model.wiring.layout(Reading(Tokens([MASK], np.zeros(length, np.int32), np.array([length]))))
    forest, lookup = layout.structure, encoding.lookup(model)
    assert isinstance(forest, Forest)
    rows = lookup.rows(model.table(MERGES), [key for _, key in layout.boxes])[forest.boxes]
    tensors = tensors_of(model, MERGES, lookup.unseen.get(MERGES))
    children = np.where(forest.children < 0, ~forest.children, forest.children + length)
    return children.tolist(), [tensors[row] for row in rows.tolist()]
