"""The states that a head reads."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Complex, Float, Int

from qtn_circuits.algebra import multiply
from qtn_circuits.arrays import as_numbers


class Wire(NamedTuple):
    """What a wire carries: amplitudes, which may be `real`, or if `mixed` a density matrix."""

    qubits: int
    mixed: bool
    real: bool

    @property
    def dim(self) -> int:
        """The length of a tensor's leg."""
        return (4 if self.mixed else 2) ** self.qubits

    @property
    def parts(self) -> int:
        """One for real tensors, and two for real and imaginary parts."""
        return 1 if self.mixed or self.real else 2

    @property
    def n_features(self) -> int:
        """The number of columns of `States.features`."""
        return (2 if self.real and not self.mixed else 4) ** self.qubits


class Totals(NamedTuple):
    """For each row, the sum of |root><root| over all texts of its length, scaled up by a factor.

    A merge's *slack* is the log of its gain summed over all directions of its left input, over its gain on
    the inputs that occur. Weights that hardly any text uses add to it. `slack` is the mean over the merges.
    """

    values: Complex[Array, "rows dim dim"]
    log_factor: Float[Array, " rows"]
    lengths: Int[Array, " rows"]
    slack: Float[Array, " rows"]


class States(NamedTuple):
    """The open wires of a batch's circuits. Each method gives one result for each row.

    Where a row has several circuits, as with windows, the result is their mean.

    Attributes:
        values: the wires as the engine left them, each scaled up by a factor whose log is `log_factor`.
        owners: each circuit's row, or -1 for filler. It is None if each row has one circuit.
        readout: the tensor of the classifier box, if the model has one.
        n_classes: how many of the measured outcomes name a class, or 0 for all.
        totals: what a generative head normalises by.
    """

    values: Float[Array, "parts dim circuits"]
    log_factor: Float[Array, " circuits"]
    wire: Wire
    n_rows: int
    owners: Int[Array, " circuits"] | None = None
    readout: Float[Array, "parts outcomes dim"] | None = None
    n_classes: int = 0
    totals: Totals | None = None

    def normalised(self) -> Complex[Array, "rows dim"] | Complex[Array, "rows dim dim"]:
        """State vectors of unit norm. On mixed wires, or over several circuits, density matrices."""
        if self.wire.mixed or self.owners is not None:
            return self.density()
        return as_numbers(self._unit()).T + 0j

    def density(self) -> Complex[Array, "rows dim dim"]:
        """Density matrices of unit trace."""
        real = self.expectations().reshape(self.n_rows, *[2**self.wire.qubits] * 2)
        return jax.lax.complex(real + real.mT, real - real.mT) / 2

    def expectations(self) -> Float[Array, "rows dim*dim"]:
        """Re(rho) + Im(rho), flattened. Every observable's expectation is a linear function of this."""
        unit = self._unit()
        if not self.wire.mixed:
            real, imag = unit[0], unit[1] if len(unit) == 2 else 0 * unit[0]
            unit = (real + imag)[:, None] * real + (imag - real)[:, None] * imag
        return self._mean(unit.reshape(-1, unit.shape[-1]).T)

    def features(self) -> Float[Array, "rows features"]:
        """Real numbers that describe the state: its amplitudes if they are real, and else `expectations`."""
        return (
            self._mean(self._unit()[0].T) if self.wire.real and not self.wire.mixed else self.expectations()
        )

    def log_proba(self) -> Float[Array, "rows classes"]:
        """The log of each class's share of the shots that count, by the Born rule."""
        weights = self._class_weights()
        # Subtracting logs keeps the gradient finite at a zero norm, where dividing would not.
        log_proba = (jnp.log(weights) - jnp.log(weights.sum(0))).T
        if self.owners is None:
            return log_proba
        proba = self._mean(jnp.exp(log_proba)) + self._filler()[:, None]
        return jnp.log(proba / proba.sum(1, keepdims=True))  # a sum over thousands of circuits drifts

    def log_success(self) -> Float[Array, " rows"]:
        """The log of the chance that a shot passes postselection and names a class."""
        each = jnp.log(self._class_weights().sum(0)) - (1 if self.wire.mixed else 2) * self.log_factor
        if self.owners is None:
            return each
        filler = self._filler()
        peak = jnp.where(
            filler, 0, jax.ops.segment_max(jax.lax.stop_gradient(each), self.owners, self.n_rows)
        )
        return peak + jnp.log(self._mean(jnp.exp(jnp.minimum(each - peak[self.owners], 1))) + filler)

    def _class_weights(self) -> Float[Array, "classes circuits"]:
        values = (
            self.values if self.readout is None else multiply(self.readout, "oi", self.values, "in", "on")
        )
        return self._weights(values)[: self.n_classes or None]

    def _weights(self, values: Float[Array, "parts dim circuits"]) -> Float[Array, "outcomes circuits"]:
        """The weight of each basis outcome, above a floor that leaves logarithms and gradients finite."""
        limits = jnp.finfo(values.dtype)
        if self.wire.mixed:
            return abs(values[0, :: math.isqrt(values.shape[1]) + 1]) + limits.eps**2
        return sum(part**2 for part in values) + float(limits.tiny) ** 0.75

    def _unit(self) -> Float[Array, "parts dim circuits"]:
        total = self._weights(self.values).sum(0)
        return self.values / total if self.wire.mixed else self.values * jax.lax.rsqrt(total + 1e-24)

    def _mean(self, x: Float[Array, "circuits ..."]) -> Float[Array, "rows ..."]:
        if self.owners is None:
            return x
        count = jax.ops.segment_sum(jnp.ones_like(self.log_factor), self.owners, self.n_rows)
        return (jax.ops.segment_sum(x, self.owners, self.n_rows).T / jnp.maximum(count, 1)).T

    def _filler(self) -> Float[Array, " rows"]:
        """1 for the rows that have no circuit."""
        return 1 - self._mean(jnp.ones_like(self.log_factor))
