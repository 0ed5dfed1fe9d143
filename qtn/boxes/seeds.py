"""Random numbers on the host, from JAX keys. They cost no compiling."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray


def generator(key: PRNGKeyArray, *more: int) -> np.random.Generator:
    """A NumPy generator that depends on the key and on any further numbers."""
    return np.random.default_rng([*np.asarray(jax.random.key_data(key)).tolist(), *more])


def seed(key: PRNGKeyArray) -> int:
    """A whole-number seed for a key."""
    return int(generator(key).integers(2**31))


def on_device(values: Any) -> Array:
    """Numbers as a JAX array of the default float type."""
    return jax.device_put(np.asarray(values, jax.dtypes.canonicalize_dtype(float)))
