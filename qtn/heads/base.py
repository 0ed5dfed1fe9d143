"""What every head does."""

import abc
from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import Array, Complex, Float

from qtn_circuits.part import Part
from qtn_circuits.ports import label_width

from .states import States, Wire
from .tasks import AbstractTask, Classes


class AbstractHead(Part):
    """Turns states into outputs. To write your own, define `__call__`, and `prepare` if it has arrays.

    A head that compares the states of two texts sets `sides = 2`. They then alternate in `states`.

    Attributes:
        task: what the outputs stand for: `Classes` (logits), `Numbers` or `LabelSets`.
    """

    task: AbstractTask = eqx.field(default=Classes(), kw_only=True)

    sides = 1
    trains_calibration = False  # whether `fit` trains the calibration with the other arrays
    generative = False  # whether it gives the probability of the text itself, and so needs `states.totals`

    @abc.abstractmethod
    def __call__(self, states: States) -> Float[Array, "rows outputs"]:
        """`task.size` outputs for each row."""

    def prepare(self, wire: Wire, rng: np.random.Generator) -> Self:
        """The head with its arrays, for roots like `wire`. Its task already knows the training labels."""
        return self

    def loss(self, outputs: Float[Array, "rows outputs"], targets: Array) -> Float[Array, " rows"]:
        """Each row's loss. By default it is the task's: cross-entropy, or the squared error."""
        return self.task.loss(outputs, targets)

    def observables(self, wire: Wire) -> Complex[np.ndarray, "outputs dim dim"] | None:
        """Hermitian matrices whose expectations in the root's state are the outputs, if there are such."""
        return None

    def choose_qubits(self, wanted: int | None) -> int:
        """The width of a wire: the one that the user asked for if it serves, or else the default."""
        return wanted or max(2, label_width(self.task.size + 1))

    @property
    def untrained(self) -> bool | None:
        """Whether no training has taken place, if the head can tell."""
        return None

    @property
    def measured_classes(self) -> int | None:
        """How many classes it reads by measuring the root, or None if it does not measure it."""
        return None
