"""Angles for words that training never saw (Khatri 2022, chapter 6).

By default such a word takes a trained unknown token. `qtn.with_unknown_words` swaps in one of these.
"""

import abc
import dataclasses
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Float

from qtn_circuits.arrays import product

from .embeddings import Embedding, Matrix, frozen


@dataclass(frozen=True)
class UnknownWords(abc.ABC):
    """A strategy. Its fields are plain data, saved with the model."""

    name: ClassVar[str]

    @abc.abstractmethod
    def angles(
        self, words: Sequence[str], neutral: Float[np.ndarray, " angles"]
    ) -> Float[np.ndarray, "words angles"]:
        """Angles for these words. Each depends on its word alone."""

    def to_dict(self) -> dict[str, Any]:
        return {"strategy": self.name, **dataclasses.asdict(self)}

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> "UnknownWords":
        fields = {name: frozen(value) for name, value in data.items() if name != "strategy"}
        if "embedding" in fields:
            fields["embedding"] = Embedding(
                **{name: frozen(value) for name, value in data["embedding"].items()}
            )
        return STRATEGIES[data["strategy"]](**fields)


@dataclass(frozen=True)
class Zero(UnknownWords):
    """All angles are 0."""

    name = "zero"

    def angles(self, words: Sequence[str], neutral: np.ndarray) -> np.ndarray:
        return np.zeros((len(words), len(neutral)))


@dataclass(frozen=True)
class Random(UnknownWords):
    """Uniformly random angles, the same for a word wherever it occurs."""

    seed: int = 0
    name = "random"

    def angles(self, words: Sequence[str], neutral: np.ndarray) -> np.ndarray:
        return np.array([_generator(self.seed, word).uniform(0, 2 * np.pi, len(neutral)) for word in words])


@dataclass(frozen=True)
class Spread(UnknownWords):
    """A random vector beside the neutral word's amplitude on |0..0>, as models of pairs start their words."""

    seed: int
    deviation: float
    name = "spread"

    def angles(self, words: Sequence[str], neutral: np.ndarray) -> np.ndarray:
        deviations = self.deviation * (np.arange(len(neutral)) > 0)
        return np.array([_generator(self.seed, word).normal(neutral, deviations) for word in words])


def _generator(seed: int, word: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(word.encode(errors="replace"))])


@dataclass(frozen=True)
class EmbedRaw(UnknownWords):
    """The angles at which the word would have started: neutral ones, moved by its reduced embedding."""

    embedding: Embedding
    name = "embed-raw"

    def angles(self, words: Sequence[str], neutral: np.ndarray) -> np.ndarray:
        return neutral + self.embedding.offsets(self.embedding.features(words), len(neutral))


@dataclass(frozen=True)
class EmbedNN(UnknownWords):
    """A perceptron with one hidden layer maps a reduced embedding to what training would have made of it."""

    embedding: Embedding
    hidden: Matrix  # the last row of each layer is its bias
    heads: tuple[Matrix, ...]  # one for each number of angles that a trained word has
    name = "embed-nn"

    def angles(self, words: Sequence[str], neutral: np.ndarray) -> np.ndarray:
        for head in map(np.array, self.heads):
            if head.shape[1] == len(neutral):
                return neutral + perceptron(np, np.array(self.hidden), head, self.embedding.features(words))
        return np.tile(neutral, (len(words), 1))


def perceptron(xp: Any, hidden: Any, head: Any, features: Any) -> Any:
    """The network of `EmbedNN`, in NumPy or in JAX."""
    return product(xp.tanh(product(features, hidden[:-1]) + hidden[-1]), head[:-1]) + head[-1]


STRATEGIES: dict[str, type[UnknownWords]] = {
    cls.name: cls for cls in (Zero, Random, Spread, EmbedRaw, EmbedNN)
}
