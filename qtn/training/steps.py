"""The compiled part of training: many optimiser steps in one call."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax
import optax
from jaxtyping import Array, Float, PyTree

from qtn_circuits.arrays import AnyArray

from ..contraction.batches import Batch, Stack
from .options import Loss
from .spsa import SPSA


class Learner(NamedTuple):
    """A module's arrays, split into those that training changes and the rest, and its optimiser's state."""

    trained: PyTree
    frozen: PyTree
    state: PyTree
    rate: Float[AnyArray, ""]  # multiplies the optimiser's updates, so that all rates share one program
    loss: Float[AnyArray, ""]  # summed over the examples so far

    @property
    def arrays(self) -> PyTree:
        return eqx.combine(self.trained, self.frozen)


@dataclass(frozen=True)
class Objective:
    """The loss of a module's arrays on a batch. `fixed` is the rest of the module, flattened."""

    fixed: tuple[tuple[Any, ...], Any]
    loss: Loss | None
    sharpness: float

    @classmethod
    def of(cls, module: Any, loss: Loss | None, sharpness: float) -> "Objective":
        leaves, structure = jax.tree.flatten(eqx.filter(module, eqx.is_array, inverse=True))
        return cls((tuple(leaves), structure), loss, sharpness)

    def module(self, arrays: PyTree) -> Any:
        return eqx.combine(arrays, jax.tree.unflatten(self.fixed[1], self.fixed[0]))

    def __call__(self, arrays: PyTree, batch: Batch) -> Float[Array, ""]:
        module = self.module(arrays)
        if self.loss is None:
            return module.loss(batch, sharpness=self.sharpness)
        if (value := self.loss(module, batch)).shape:
            raise ValueError(f"Expected the loss to be one number for the batch; got shape {value.shape}.")
        return value


class Steps(NamedTuple):
    optimizer: Any  # with optax's `update`, which takes extra arguments
    objective: Objective

    def __call__(self, learner: Learner, stack: Stack, decay: Float[Array, ""]) -> Learner:
        """One step on each batch of the stack, at `decay` times the learner's rate."""
        return jax.lax.fori_loop(
            0, stack.n_batches, lambda i, x: self._step(x, stack.batch(i), decay), learner
        )

    def _step(self, learner: Learner, batch: Batch, decay: Float[Array, ""]) -> Learner:
        trained, frozen, state, rate, total = learner

        def objective(trained: PyTree) -> Array:
            return self.objective(eqx.combine(trained, frozen), batch)

        if isinstance(self.optimizer, SPSA):
            updates, state = self.optimizer.update(None, state, trained, value_fn=objective)
            loss = state.loss  # type: ignore[union-attr]
        else:
            loss, grads = jax.value_and_grad(objective)(trained)
            update = (
                optax.with_extra_args_support(self.optimizer).update
                if self._is_plain
                else self.optimizer.update
            )
            updates, state = update(grads, state, trained, value=loss, grad=grads, value_fn=objective)
        trained = jax.tree.map(lambda x, update: x + rate * decay * update, trained, updates)
        return Learner(trained, frozen, state, rate, total + loss * batch.mask.sum())

    @property
    def _is_plain(self) -> bool:
        return isinstance(self.optimizer, optax.GradientTransformation)
