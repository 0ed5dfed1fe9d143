"""The default settings of training, which depend on the model and the data."""

import functools
import math
from typing import Any, NamedTuple

import jax
import optax
from jaxtyping import Array

from ..data import Dataset
from ..models.base import Model
from ..models.convolutional import CTNS
from ..models.pairs import encoder_of
from ..models.trees import PTN


class Recipe(NamedTuple):
    word_rate: float
    box_ratio: float  # the boxes' rate, as a share of the words'
    sharpness: float
    epochs: int
    patience: int


_CLIP, _NORM = 10.0, 0.3
_FEW_WORDS = 64


def default_recipe(model: Model, train: Dataset, batch_size: int) -> Recipe:
    """Rates fall with length, as every token adds to the log-odds. Epochs are set by the steps needed."""
    steps, span, encoder = math.ceil(len(train) / batch_size), model.span(train), encoder_of(model)
    if sum(len(table.keys) for table in encoder.word_tables()) <= _FEW_WORDS:
        # As with DNA, the words alone say little, so the boxes must move far.
        word_rate, box_ratio = 0.03 * min(1, 64 / span), 1.0
        if isinstance(encoder, PTN) and encoder.space.rescaled:  # a change compounds along the whole path
            word_rate /= 10
        most_steps, idle_steps = 5000, 1000
    else:
        word_rate = (0.001 if isinstance(encoder, CTNS) else 0.002) * min(1, 30 / span) ** 0.8
        # Under discard the start forgets tokens that lie deep in a tree, until the merges have moved.
        box_ratio = 0.1 if encoder.space.rescaled else 1.0
        most_steps, idle_steps = 2000, 400
        if model is not encoder:  # a fidelity responds to differences of angles only in second order
            word_rate *= 10
    near_even = isinstance(encoder, CTNS) or not encoder.space.rescaled
    return Recipe(
        word_rate,
        box_ratio,
        sharpness=8.0 if near_even and model is encoder else 1.0,
        epochs=max(30, min(200, math.ceil(most_steps / steps))),
        patience=max(5, min(100, math.ceil(idle_steps / steps))),
    )


@functools.cache
def adamw(box_ratio: float) -> optax.GradientTransformation:
    """AdamW with a learning rate of 1 for words, and of `box_ratio` for the other boxes.

    Two opposed, saturated inputs can give huge gradients, so each entry is clipped, and then the norm.
    """

    def scaled(path: Any, update: Array) -> Array:
        return -update * (1 if path[-1].key.startswith("words") else box_ratio)

    return optax.chain(
        optax.clip(_CLIP),
        optax.clip_by_global_norm(_NORM),
        optax.scale_by_adam(),
        optax.add_decayed_weights(1e-4),
        optax.stateless(lambda updates, _: jax.tree.map_with_path(scaled, updates)),
    )
