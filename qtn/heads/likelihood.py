"""The head of a Born machine: the probability of each text among all texts of its length."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float, Int

from qtn_circuits.arrays import AnyArray, as_numbers, namespace, product

from ..boxes.seeds import on_device
from ..data import Dataset
from .base import AbstractHead
from .metrics import ClassEvaluation, Evaluation
from .states import States, Wire
from .tasks import AbstractTask, Classes, Outputs

_QUBITS = 3


class Texts(AbstractTask):
    """The outputs are log P(text | class, length) for each class, and then the length.

    A task that first saw no labels has one nameless class, and ignores labels from then on.

    Attributes:
        counts: how many training rows each class has of each length.
    """

    counts: Int[Array, "classes lengths"] | None = None

    @property
    def size(self) -> int:
        return len(self.classes) or 1

    @property
    def needs_labels(self) -> bool:
        return bool(self.classes)

    @property
    def prior(self) -> Any:
        """Each class's share of the training rows."""
        counts = np.asarray(self.counts).sum(1)
        return counts / counts.sum()

    def prepare(self, train: Dataset) -> Self:
        if train.labels is None or (self.counts is not None and not self.classes):
            return self
        if train.looks_continuous and not self.classes:
            raise ValueError(
                f"{train.source or 'The training data'} has measurements such as {train.labels[0]} as its "
                "labels, and not classes. Leave them out (--ignore-labels)."
            )
        return self._with_classes(train.classes)

    def observe(self, train: Dataset, lengths: Int[np.ndarray, " rows"]) -> Self:
        counts = np.zeros((self.size, lengths.max() + 1), np.int32)
        np.add.at(counts, (self.targets(train), lengths), 1)
        if self.counts is not None:  # a class that the data lacks keeps its counts
            old = np.asarray(self.counts)
            counts = np.pad(counts, ((0, 0), (0, max(0, old.shape[1] - counts.shape[1]))))
            absent = np.flatnonzero(~counts[: len(old)].any(1))
            counts[absent, : old.shape[1]] = old[absent]
        return replace(self, counts=jax.device_put(counts))

    def targets(self, data: Dataset) -> Int[np.ndarray, " rows"]:
        return data.label_indices(self.classes) if self.classes else np.zeros(len(data), np.int32)

    def loss(self, outputs: Outputs, targets: Any) -> Any:
        own = targets[:, None] == np.arange(self.size)
        return -namespace(outputs).where(own, outputs[:, : self.size], 0).sum(1)

    def log_joint(self, outputs: Outputs) -> Any:
        """log P(text, class | length)."""
        xp = namespace(outputs)
        counts = xp.asarray(self.counts).sum(1)
        return outputs[:, : self.size] + xp.log(counts / counts.sum())

    def log_proba(self, outputs: Outputs) -> Any:
        """Bayes' rule."""
        if not self.classes:
            raise ValueError(
                "This Born machine was made without labels, so it has no classes to predict. "
                "For the probability of each text, use `log_likelihood` (qtn score)."
            )
        return Classes().log_proba(self.log_joint(outputs))

    def values(self, outputs: Outputs) -> Any:
        return namespace(outputs).exp(self.log_proba(outputs))

    def predictions(self, outputs: np.ndarray) -> list[Any]:
        return [self.classes[i] for i in self.log_proba(outputs).argmax(1).tolist()]

    def evaluate(self, outputs: np.ndarray, targets: np.ndarray) -> Evaluation:
        outputs = outputs.astype(float)
        own = {"nats": self.loss(outputs, targets), "lengths": outputs[:, -1]}
        if not self.classes:
            return TextEvaluation(targets, targets, **own)
        log_proba = self.log_proba(outputs)
        return LabelledTextEvaluation(targets, log_proba.argmax(1), log_proba, self.classes, **own)


class Likelihood(AbstractHead):
    """P(text | class, length) is |vector . root|^2, over the sum of that for all texts of the length.

    Attributes:
        vectors: one for each class, as its real and imaginary parts.
    """

    vectors: Float[Array, "parts classes dim"] | None = None
    task: Texts = eqx.field(default=Texts(), kw_only=True)

    generative = True

    def __call__(self, states: States) -> Float[Array, "rows classes+1"]:
        if states.totals is None:
            raise ValueError("A Born machine normalises over all texts of a length. Use `log_likelihood`.")
        assert self.vectors is not None
        vectors, (sums, log_factor, lengths, _) = as_numbers(self.vectors), states.totals
        amplitudes = product(vectors, as_numbers(states.values)).T
        totals = (product(vectors, sums) * vectors.conj()).real.sum(-1)
        own = log_ratio(amplitudes, totals)
        return jnp.column_stack([own + (log_factor - 2 * states.log_factor)[:, None], lengths])

    def prepare(self, wire: Wire, rng: np.random.Generator) -> Self:
        return replace(self, vectors=on_device(_start(self.task.size, wire.dim)))

    def choose_qubits(self, wanted: int | None) -> int:
        return wanted or _QUBITS

    @property
    def untrained(self) -> bool:
        assert self.vectors is not None
        return np.array_equal(self.vectors, on_device(_start(*self.vectors.shape[1:])))


def log_ratio(amplitudes: Complex[Array, "*shape"], totals: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """log(|amplitudes|^2 / totals), with floors that leave it and its gradient finite."""
    limits = jnp.finfo(totals.dtype)
    weights = amplitudes.real**2 + amplitudes.imag**2 + float(limits.tiny) ** 0.75
    return jnp.log(weights) - jnp.log(abs(totals) + limits.eps**2)


def _start(n_classes: int, dim: int) -> Float[AnyArray, "parts classes dim"]:
    return np.stack([np.ones((n_classes, dim)), np.zeros((n_classes, dim))])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TextEvaluation(Evaluation):
    """How likely some texts are. `nats` is each row's negative log-likelihood, given its length."""

    names: ClassVar[tuple[str, ...]] = ("loss", "perplexity")
    leading: ClassVar[tuple[str, ...]] = names

    nats: Float[np.ndarray, " rows"]
    lengths: Float[np.ndarray, " rows"]

    @property
    def loss(self) -> float:
        """The mean over the rows, in nats."""
        return float(self.nats.mean())

    @property
    def perplexity(self) -> float:
        """The exponential of the loss for each token."""
        return float(np.exp(self.nats.sum() / self.lengths.sum()))


@dataclass(frozen=True, eq=False, repr=False)
class LabelledTextEvaluation(TextEvaluation, ClassEvaluation):
    """How likely some texts are given their labels, and how well Bayes' rule finds those labels."""

    names = (*ClassEvaluation.names, "perplexity")
    leading = ("accuracy", "loss", "perplexity")
