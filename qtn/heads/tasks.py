"""Tasks: what a head's outputs stand for, and so their targets, loss, predictions and metrics.

Methods that take outputs work on JAX arrays within a step, and on NumPy arrays on the host.
"""

import abc
from collections import Counter
from dataclasses import replace
from typing import Any, Self

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from qtn_circuits.arrays import AnyArray, namespace
from qtn_circuits.part import Part

from ..data import Dataset
from ..data.labels import match_classes
from .calibration import Calibration
from .metrics import ClassEvaluation, Evaluation, LabelSetEvaluation, NumberEvaluation

Outputs = Float[AnyArray, "rows outputs"]


class AbstractTask(Part):
    """The meaning of a head's outputs.

    Attributes:
        classes: the names of the outputs, if they have names.
        calibration: applies to the outputs if they are logits. `fit` sets it.
    """

    classes: tuple[Any, ...] = eqx.field(static=True, default=(), kw_only=True)
    calibration: Calibration | None = eqx.field(default=None, kw_only=True)

    has_one_class = False  # whether a row's target is the number of its class
    link = "identity"  # what `values` does after scaling and shifting the outputs: also softmax or sigmoid

    @property
    def size(self) -> int:
        """The number of outputs for each row."""
        return len(self.classes)

    @property
    def needs_labels(self) -> bool:
        """Whether the loss needs labelled rows."""
        return True

    @abc.abstractmethod
    def prepare(self, train: Dataset) -> Self:
        """The task with what it learns from training labels. Classes that it has keep their places."""

    def observe(self, train: Dataset, lengths: Int[np.ndarray, " sentences"]) -> Self:
        """The prepared task with what it learns from the training texts' numbers of tokens."""
        return self

    @abc.abstractmethod
    def targets(self, data: Dataset) -> np.ndarray:
        """The labels as an array with one row for each row of data."""

    @abc.abstractmethod
    def loss(self, outputs: Outputs, targets: Any) -> Any:
        """Each row's loss."""

    @abc.abstractmethod
    def values(self, outputs: Outputs) -> Any:
        """What the outputs say: probabilities, or numbers in the labels' units."""

    @abc.abstractmethod
    def predictions(self, outputs: np.ndarray) -> list[Any]:
        """A label for each row."""

    @abc.abstractmethod
    def evaluate(self, outputs: np.ndarray, targets: np.ndarray) -> Evaluation:
        """The metrics of these outputs."""

    def log_proba(self, outputs: Outputs) -> Any:
        """The logarithms of the calibrated probabilities."""
        raise ValueError("This model predicts numbers, and so has no probabilities. Use `predict`.")

    def weigh(self, losses: Any, targets: Any) -> Any:
        """Each row's loss times the weight of its class."""
        return losses

    def calibrated(self, outputs: np.ndarray, targets: np.ndarray) -> Self:
        """The task with its calibration fitted to outputs on held-out rows."""
        return self

    def _logits(self, outputs: Outputs) -> Any:
        return outputs if self.calibration is None else self.calibration(outputs)

    def _with_classes(self, found: list[Any]) -> Self:
        # Labels that the data tells apart, such as AA and Aa, do not fall into one class.
        places = match_classes(found, self.classes)
        uses = Counter(places.values())
        new = [x for x, at in places.items() if at is None or (uses[at] > 1 and x != self.classes[at])]
        return replace(self, classes=(*self.classes, *new), calibration=None) if new else self


class Classes(AbstractTask):
    """Each row has one class, and the outputs are logits.

    Attributes:
        weights: how much each class's rows count, if training weighted them. The prediction is then the class
            with the greatest weight times probability.
    """

    weights: tuple[float, ...] = eqx.field(static=True, default=())

    has_one_class = True
    link = "softmax"

    def prepare(self, train: Dataset) -> Self:
        source = train.source or "The training data"
        if train.labels is None:
            return replace(self, classes=self.classes or (0, 1))
        if train.looks_continuous and not self.classes:
            raise ValueError(
                f"{source} has measurements such as {train.labels[0]} as its labels, and not classes. "
                "To predict them, use --head regression (qtn.heads.Regression())."
            )
        task = self._with_classes(train.classes)
        if task.size < 2:
            raise ValueError(f"{source} has a single class, {task.classes[0]!r}; it takes two or more.")
        return task if task is self else replace(task, weights=())

    def targets(self, data: Dataset) -> Int[np.ndarray, " rows"]:
        return data.label_indices(self.classes or range(1 + max(data.classes)))

    def log_proba(self, outputs: Outputs) -> Any:
        logits = self._logits(outputs)
        return logits - _log_sum_exp(logits)

    def loss(self, outputs: Outputs, targets: Any) -> Any:
        xp = namespace(outputs)
        return -xp.where(targets[:, None] == np.arange(outputs.shape[1]), self.log_proba(outputs), 0).sum(1)

    def values(self, outputs: Outputs) -> Any:
        return namespace(outputs).exp(self.log_proba(outputs))

    def weigh(self, losses: Any, targets: Any) -> Any:
        return losses * namespace(losses).asarray(self.weights)[targets] if self.weights else losses

    def choices(self, outputs: np.ndarray) -> Int[np.ndarray, " rows"]:
        """The number of each row's predicted class."""
        return (self._logits(outputs) + np.log(self.weights or 1)).argmax(1)

    def predictions(self, outputs: np.ndarray) -> list[Any]:
        return [self.classes[i] if self.classes else i for i in self.choices(outputs).tolist()]

    def evaluate(self, outputs: np.ndarray, targets: np.ndarray) -> ClassEvaluation:
        classes = self.classes or tuple(range(outputs.shape[1]))
        return ClassEvaluation(targets, self.choices(outputs), self.log_proba(outputs), classes)

    def calibrated(self, outputs: np.ndarray, targets: np.ndarray) -> Self:
        """Offsets are fitted only if they cost no accuracy, as they may where there are few rows.

        Rows that are all right say nothing of where a boundary should move, so they fit no offsets either.
        """
        weights, logits = np.array(self.weights or np.ones(outputs.shape[1])), self._logits(outputs)
        smoothed = _smoothed(targets[:, None] == np.arange(len(weights)), len(weights))
        hits = logits.argmax(1) == targets
        right = weights[targets] @ hits
        for free in (not hits.all(), False):
            found = Calibration.fit(logits, smoothed, _log_sum_exp, -np.log(weights), free_offsets=free)
            task = replace(self, calibration=found.after(self.calibration))
            if weights[targets] @ (task.choices(outputs) == targets) >= right:
                break
        return task


class LabelSets(AbstractTask):
    """Each row has any number of labels, and each output is the logit of one."""

    link = "sigmoid"

    def prepare(self, train: Dataset) -> Self:
        found = {label for labels in train.label_sets() for label in labels}
        if not found:
            raise ValueError(f"No row of {train.source or 'the training data'} has a label.")
        return self._with_classes(sorted(found, key=lambda label: (isinstance(label, str), label)))

    def targets(self, data: Dataset) -> Bool[np.ndarray, "rows labels"]:
        rows = data.label_sets(as_written=True)
        columns = match_classes((label for labels in rows for label in labels), self.classes)
        targets = np.zeros((len(data), self.size), bool)
        for row, labels in enumerate(rows):
            for label in labels:
                if columns[label] is None:
                    raise ValueError(
                        f"{data.where(row)}: the label {label!r:.60} was not in the training data"
                    )
                targets[row, columns[label]] = True
        return targets

    def log_proba(self, outputs: Outputs) -> Any:
        return -_softplus(-self._logits(outputs))

    def loss(self, outputs: Outputs, targets: Any) -> Any:
        logits = self._logits(outputs)
        return (_softplus(logits) - targets * logits).sum(1)

    def values(self, outputs: Outputs) -> Any:
        return namespace(outputs).exp(self.log_proba(outputs))

    def predictions(self, outputs: np.ndarray) -> list[Any]:
        return [[self.classes[i] for i in np.flatnonzero(row > 0)] for row in self._logits(outputs)]

    def evaluate(self, outputs: np.ndarray, targets: np.ndarray) -> LabelSetEvaluation:
        loss = float(self.loss(outputs, targets).mean())
        return LabelSetEvaluation(targets, self._logits(outputs) > 0, self.values(outputs), loss)

    def calibrated(self, outputs: np.ndarray, targets: np.ndarray) -> Self:
        found = Calibration.fit(
            outputs, _smoothed(targets, 2), _softplus, np.zeros(self.size), free_offsets=True
        )
        return replace(self, calibration=found)


class Numbers(AbstractTask):
    """Each row has a number. The output is that number less the training `mean`, in units of `scale`."""

    mean: float = eqx.field(static=True, default=0.0)
    scale: float | None = eqx.field(static=True, default=None)

    @property
    def size(self) -> int:
        return 1

    def prepare(self, train: Dataset) -> Self:
        numbers = train.numbers()
        return (
            self
            if self.scale
            else replace(self, mean=float(numbers.mean()), scale=float(numbers.std()) or 1.0)
        )

    def targets(self, data: Dataset) -> Float[np.ndarray, " rows"]:
        return data.numbers()

    def loss(self, outputs: Outputs, targets: Any) -> Any:
        return (outputs[:, 0] - (targets - self.mean) / self.scale) ** 2

    def values(self, outputs: Outputs) -> Any:
        return outputs[:, 0] * (self.scale or 1) + self.mean

    def predictions(self, outputs: np.ndarray) -> list[Any]:
        return self.values(outputs.astype(float)).tolist()

    def evaluate(self, outputs: np.ndarray, targets: np.ndarray) -> NumberEvaluation:
        outputs = outputs.astype(float)
        return NumberEvaluation(targets, self.values(outputs), float(self.loss(outputs, targets).mean()))


def _log_sum_exp(logits: Any) -> Any:
    if isinstance(logits, np.ndarray):
        return np.logaddexp.reduce(logits, axis=1, keepdims=True)
    return jax.nn.logsumexp(logits, axis=1, keepdims=True)


def _softplus(logits: Any) -> Any:
    return namespace(logits).logaddexp(logits, 0)


def _smoothed(targets: Bool[np.ndarray, "rows outputs"], n_values: int) -> Float[np.ndarray, "rows outputs"]:
    """Targets as if two more rows had been labelled at random, so that few rows never prove certainty."""
    share = 2 / (len(targets) + 2)
    return (1 - share) * targets + share / n_values
