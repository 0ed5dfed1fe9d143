"""Losses."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from ..contraction.batches import Batch


def cross_entropy(
    log_proba: Float[Array, "batch classes"], batch: Batch, *, sharpness: float = 1.0
) -> Float[Array, ""]:
    """The mean negative log-likelihood of the batch's real rows, in nats.

    With another `sharpness` s it is that of softmax(s log p), which rewards small margins. That suits
    discard, whose probabilities stay near even.
    """
    if batch.labels is None:
        raise ValueError("The batch has no labels; make it from a labelled data set.")
    if sharpness != 1:
        log_proba = jax.nn.log_softmax(sharpness * log_proba)
    chosen = (batch.labels[..., None] == jnp.arange(log_proba.shape[-1])) & batch.mask[..., None]
    return -jnp.where(chosen, log_proba, 0).sum() / jnp.maximum(batch.mask.sum(), 1)
