"""The heads whose outputs are linear in the root's state."""

import abc
import dataclasses
from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import Array, Complex, Float

from qtn_circuits.arrays import product

from ..boxes.seeds import on_device
from .base import AbstractHead
from .states import States, Wire
from .tasks import AbstractTask, LabelSets, Numbers

GAIN = 5.0  # a state has unit norm, so without a gain the weights would have to grow large
_START_WEIGHT = 0.1  # the deviation of the weights at the start


class AbstractLinearHead(AbstractHead):
    """Output c is GAIN * (inputs @ weights[:, c]) + bias[c]."""

    weights: Float[Array, "inputs outputs"] | None = None
    bias: Float[Array, " outputs"] | None = None

    @abc.abstractmethod
    def inputs(self, states: States) -> Float[Array, "rows inputs"]:
        """What the weights multiply."""

    def n_inputs(self, wire: Wire) -> int:
        return 4**wire.qubits

    def prepare(self, wire: Wire, rng: np.random.Generator) -> Self:
        weights = rng.normal(0, _START_WEIGHT, (self.n_inputs(wire), self.task.size))
        weights[0] = 0  # the sum start lies at |0..0>, which should favour no output
        return dataclasses.replace(self, weights=on_device(weights), bias=on_device(np.zeros(self.task.size)))

    def __call__(self, states: States) -> Float[Array, "rows outputs"]:
        assert self.weights is not None
        return GAIN * product(self.inputs(states), self.weights) + self.bias

    def observables(self, wire: Wire) -> Complex[np.ndarray, "outputs dim dim"] | None:
        if self.n_inputs(wire) != 4**wire.qubits:  # it reads amplitudes
            return None
        dim = 2**wire.qubits
        weights = GAIN * np.asarray(self.weights, float).T.reshape(-1, dim, dim)
        bias = np.asarray(self.bias, float)[:, None, None] * np.eye(dim)
        return ((1 + 1j) * weights + (1 - 1j) * weights.mT) / 2 + bias


class Linear(AbstractLinearHead):
    """A linear layer on `States.features`, which for real boxes are the root's amplitudes."""

    def inputs(self, states: States) -> Float[Array, "rows inputs"]:
        return states.features()

    def n_inputs(self, wire: Wire) -> int:
        return wire.n_features


class Observables(AbstractLinearHead):
    """Each class's logit is the expectation of a trained observable."""

    def inputs(self, states: States) -> Float[Array, "rows inputs"]:
        return states.expectations()


class Regression(AbstractLinearHead):
    """Predicts a number, as the expectation of a trained observable."""

    task: AbstractTask = eqx.field(default=Numbers(), kw_only=True)

    def inputs(self, states: States) -> Float[Array, "rows inputs"]:
        return states.expectations()


class MultiLabel(AbstractLinearHead):
    """Predicts any number of labels for a row. Each label's logit is the expectation of an observable."""

    task: AbstractTask = eqx.field(default=LabelSets(), kw_only=True)

    def inputs(self, states: States) -> Float[Array, "rows inputs"]:
        return states.expectations()
