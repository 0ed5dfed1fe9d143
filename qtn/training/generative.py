"""The default settings for training a Born machine. See docs/generation.md."""

import math

import numpy as np

from ..contraction.encoded import Encoded, Pass
from ..models.model import Model
from .recipe import Recipe, has_few_words

_STEPS, _LEAST_EPOCHS, _MOST_EPOCHS = 1800, 8, 500
_HALVINGS = 8  # of the rate; the noise of the last steps would leak probability to impossible texts
_TOKENS_PER_PARAMETER = 2  # from here up validation would only pick a lucky, noisy epoch over the last
_WARM_UP = 0.4  # of the epochs
_PENALTY = 0.08  # on the slack; much more removes states that a grammar needs


def generative_recipe(model: Model, train: Encoded, batch_size: int) -> Recipe:
    """Over a few tokens and one merge, as for a grammar, training also sheds states that it does not need.

    A rule such as a parity shows only in short texts at first, and takes spare states to find. So texts of
    several lengths get a warm-up and then a penalty, and those of one length get weight decay.
    """
    epochs = min(_MOST_EPOCHS, max(_LEAST_EPOCHS, math.ceil(_STEPS / math.ceil(len(train) / batch_size))))
    recipe = Recipe(
        word_rate=0.02,
        box_ratio=1.0,
        head_ratio=1.0,
        map_ratio=1.0,
        weight_decay=1e-4,
        dropout=0.0,
        half_life=epochs / _HALVINGS,
        sharpness=1.0,
        epochs=epochs,
        patience=max(3, epochs // 3),
    )
    if not has_few_words(model) or model.wiring.sharing != "uniform":
        return recipe
    if _TOKENS_PER_PARAMETER * model.n_parameters <= train.lengths.sum():
        recipe = recipe._replace(patience=epochs, settling=epochs)
    if np.ptp(train.lengths):
        return recipe._replace(word_rate=0.05, half_life=epochs / 6, warm_up=math.ceil(_WARM_UP * epochs))
    return recipe._replace(word_rate=0.1, weight_decay=0.6)


def generative_pass(extras: Pass, train: Encoded, epoch: int, recipe: Recipe) -> Pass:
    """What a training pass carries in this epoch. Only a recipe with a warm-up changes it."""
    if not recipe.warm_up:
        return extras
    if epoch > recipe.warm_up:
        return extras._replace(penalty=_PENALTY)
    weights = 1 / np.bincount(train.lengths)[train.lengths]
    return extras._replace(penalty=0.0, chances=weights / weights.sum())
