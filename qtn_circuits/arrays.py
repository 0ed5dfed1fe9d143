"""Arithmetic that runs on JAX arrays in the engines, and on NumPy arrays for the exporter's exact values.

Complex tensors are held as real ones with a leading axis of `parts`: one part if real, two if complex.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

AnyArray = Array | np.ndarray


def namespace(x: AnyArray) -> Any:
    """The module, `numpy` or `jax.numpy`, that makes arrays like this one."""
    return jnp if isinstance(x, jax.Array) else np


def product(a: AnyArray, b: AnyArray) -> Any:
    """A matrix product at full precision, which GPUs lack by default."""
    return jnp.matmul(a, b, precision=jax.lax.Precision.HIGHEST) if namespace(a) is jnp else a @ b


def as_numbers(x: Float[AnyArray, "parts *legs"]) -> Any:
    """Without the `parts` axis: complex if there are two."""
    if len(x) == 1:
        return x[0]
    return jax.lax.complex(x[0], x[1]) if namespace(x) is jnp else x[0] + 1j * x[1]


def as_parts(x: AnyArray) -> Any:
    """The inverse of `as_numbers`."""
    return namespace(x).stack([x.real, x.imag]) if np.iscomplexobj(x) else x[None]
