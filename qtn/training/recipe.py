"""The default settings of training, which depend on the model and the data."""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import PyTree

from ..data import Dataset
from ..models.base import Model


class Recipe(NamedTuple):
    word_rate: float
    box_rate: float
    sharpness: float
    epochs: int
    patience: int


def default_recipe(model: Model, train: Dataset, batch_size: int) -> Recipe:
    steps = math.ceil(len(train) / batch_size)
    span = model.span(train)
    word_rate = 0.002 * min(1, 40 / span)
    return Recipe(
        word_rate=word_rate,
        box_rate=word_rate,
        sharpness=8.0 if getattr(model, "effect", "") == "discard" else 1.0,
        epochs=max(30, math.ceil(2000 / steps)),
        patience=max(5, math.ceil(400 / steps)),
    )


@functools.cache
def adamw(word_rate: float, box_rate: float) -> optax.GradientTransformation:
    """AdamW with one learning rate for words and one for the other boxes, on clipped gradients."""

    def scale(updates: PyTree, params: PyTree) -> PyTree:
        return jax.tree.map_with_path(
            lambda path, x: -x * (word_rate if path[-1].key.startswith("words") else box_rate), updates
        )

    def clip(updates: PyTree, params: PyTree) -> PyTree:
        return jax.tree.map(lambda x: jnp.clip(x, -_CLIP, _CLIP), updates)

    return optax.chain(
        optax.stateless(clip), optax.scale_by_adam(), optax.add_decayed_weights(1e-4), optax.stateless(scale)
    )


_CLIP = 10.0
