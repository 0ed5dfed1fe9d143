"""Simultaneous perturbation stochastic approximation (Spall 1992)."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Int, PyTree

GAIN = 1.97


class SPSAState(NamedTuple):
    steps: Int[Array, ""]
    seed: Int[Array, ""]
    loss: Float[Array, ""]  # the mean of the last step's two evaluations


class SPSA(optax.GradientTransformationExtraArgs):
    """An optimiser that needs no gradients, so that `fit` computes none."""


@functools.cache
def spsa(a: float = GAIN, c: float = 0.377, stability: float = 1.0, *, seed: int = 0) -> SPSA:
    """An optax optimiser that takes two evaluations of the loss for each step, whatever the number of angles.

    Call it as `update(None, state, model, value_fn=loss)`. Step k, from 1, probes at a distance of
    c / k^0.101 and moves by a / (k + stability)^0.602 times the slope. The defaults are those of Khatri's
    thesis, in radians.
    """

    def init(params: PyTree) -> SPSAState:
        return SPSAState(jnp.asarray(0, jnp.int32), jnp.asarray(seed, jnp.uint32), jnp.asarray(0.0, float))

    update: Any = functools.partial(_update, a, c, stability)
    return SPSA(init, update)


def _update(
    a: float,
    c: float,
    stability: float,
    _: Any,
    state: SPSAState,
    params: PyTree,
    *,
    value_fn: Callable,
    **__: Any,
) -> tuple[PyTree, SPSAState]:
    flat, unravel = ravel_pytree(params)
    k = state.steps + 1
    direction = jax.random.rademacher(
        jax.random.fold_in(jax.random.key(state.seed), k), flat.shape, flat.dtype
    )
    distance = c / k**0.101
    up, down = jax.lax.map(
        lambda sign: value_fn(unravel(flat + sign * distance * direction)), jnp.array([1.0, -1.0])
    )
    step = a / (k + stability) ** 0.602 * (up - down) / (2 * distance)
    return unravel((-step * direction).astype(flat.dtype)), SPSAState(k, state.seed, (up + down) / 2)
