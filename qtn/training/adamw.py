"""The default optimiser.

It does the arithmetic of optax's chain of `clip`, `clip_by_global_norm`, `scale_by_adam` and
`add_decayed_weights`, and has the same state. That chain passes over the table of words more often, and on
wide wires it took longer than the contraction.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PyTree

_CLIP, _NORM = 10.0, 0.3  # two opposed, saturated inputs can give huge gradients
_BETA_1, _BETA_2 = 0.9, 0.999


class AdamW(NamedTuple):
    """AdamW on clipped gradients, with a learning rate for each array. Equal ones share a program."""

    rates: tuple[float, ...]
    weight_decay: float
    epsilon: float

    def init(self, params: PyTree) -> PyTree:
        empty = optax.EmptyState()
        return empty, empty, optax.scale_by_adam().init(params), empty

    def update(self, grads: PyTree, state: PyTree, params: PyTree, **_: Any) -> tuple[PyTree, PyTree]:
        grads = jax.tree.map(lambda x: jnp.clip(x, -_CLIP, _CLIP), grads)
        grads = optax.tree.scale(_NORM / jnp.maximum(optax.tree.norm(grads), _NORM), grads)
        count, means, squares = state[2]
        count += 1
        means = optax.tree.update_moment(grads, means, _BETA_1, 1)
        squares = optax.tree.update_moment(grads, squares, _BETA_2, 2)

        def update(rate: float, x: Array, mean: Array, square: Array) -> Array:
            first, second = ((1 / (1 - beta**count)).astype(x.dtype) for beta in (_BETA_1, _BETA_2))
            step = first * mean.ravel() / (jnp.sqrt(second * square.ravel()) + self.epsilon)
            # The barrier keeps the array flat, and only then does XLA take the roots in vector registers.
            return -rate * (jax.lax.optimization_barrier(step).reshape(x.shape) + self.weight_decay * x)

        rates = jax.tree.unflatten(jax.tree.structure(params), self.rates)
        updates = jax.tree.map(update, rates, params, means, squares)
        return updates, (*state[:2], optax.ScaleByAdamState(count, means, squares), state[3])
