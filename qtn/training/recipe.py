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
from ..models.convolutional import CTNS
from ..models.pairs import encoder_of


class Recipe(NamedTuple):
    word_rate: float
    box_rate: float
    sharpness: float
    epochs: int
    patience: int


_CLIP = 10.0  # two opposed, saturated inputs can give huge gradients
_FEW_WORDS = 64


def default_recipe(model: Model, train: Dataset, batch_size: int) -> Recipe:
    """Rates fall with length, because every token adds to the log-odds. Epochs are counted to give enough steps."""
    steps, span, encoder = math.ceil(len(train) / batch_size), model.span(train), encoder_of(model)
    if sum(len(table.keys) for table in encoder.word_tables()) <= _FEW_WORDS:
        # As with DNA, the words alone say little, so the boxes must move far.
        word_rate = box_rate = 0.03 * min(1, 64 / span)
    else:
        word_rate = 0.002 * min(1, 30 / span) ** 0.8
        box_rate = word_rate / 10
    near_even = isinstance(encoder, CTNS) or not encoder.space.rescaled
    return Recipe(
        word_rate,
        box_rate,
        sharpness=8.0 if near_even and model is encoder else 1.0,
        epochs=max(30, min(500, math.ceil(2000 / steps))),
        patience=max(5, min(100, math.ceil(400 / steps))),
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
