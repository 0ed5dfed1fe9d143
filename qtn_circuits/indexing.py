"""Indexing along the first axis, for indices that are known to be in range.

Inside a loop, JAX's checks and its handling of negative indices cost more than the work itself.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Int


def take(x: ArrayLike, indices: Int[ArrayLike, "..."]) -> Array:
    return jnp.asarray(x).at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)


def add_at(x: Array, indices: Int[Array, "..."], values: Array) -> Array:
    return x.at[indices].add(values, mode="promise_in_bounds", wrap_negative_indices=False)


def window(x: Array, start: Int[Array, ""], size: int) -> Array:
    return jax.lax.dynamic_slice_in_dim(x, start, size, allow_negative_indices=False)


def put(x: Array, start: Int[Array, ""], values: Array) -> Array:
    return jax.lax.dynamic_update_slice_in_dim(x, values, start, 0, allow_negative_indices=False)
