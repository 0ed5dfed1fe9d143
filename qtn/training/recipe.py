"""The default settings of training, which follow the model's parts and the data. See docs/training.md."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np

from qtn_circuits.checks import one_of

from ..boxes.free import WIDE
from ..contraction.encoded import Encoded
from ..data import Dataset
from ..data.labels import match_classes
from ..models.model import Model
from .holders import held, holding
from .options import ClassWeight

_FEW_WORDS = 64  # up to here, as for DNA, the words alone say little
_SHORT = 16  # tokens; a shorter text has few words to spare
_SHARPNESS = 8.0  # for models whose probabilities stay near even
_UNEVEN = 0.6  # from this share of the commonest class up, a constant answer could win on accuracy
_VERY_UNEVEN = 0.8  # and from this share up, unweighted training would learn little else


class Recipe(NamedTuple):
    """Rates other than the words' are given as ratios to it."""

    word_rate: float
    box_ratio: float
    head_ratio: float  # also for the arrays of a module around the model
    map_ratio: float  # for the map of features or pretrained vectors
    weight_decay: float
    dropout: float
    half_life: float  # the rates fall by half in this many epochs
    sharpness: float
    epochs: int
    patience: int
    epsilon: float = 1e-8  # Adam's; a larger one keeps a rare word from moving as fast as a common one
    settling: int = 0  # up to this epoch the latest model counts as the best
    warm_up: int = 0  # epochs in which a Born machine sees all lengths equally often


def has_few_words(model: Model) -> bool:
    return sum(len(table.keys) for table in model.tables if table.holds_words) <= _FEW_WORDS


def default_recipe(model: Model, train: Encoded, batch_size: int, node_labels: bool = False) -> Recipe:
    """Rates fall with length, as every token adds to the log-odds. Epochs are set by the steps needed."""
    steps = math.ceil(len(train) / batch_size)
    recipe = _for_gates(model, train.span, steps)
    if model.boxes.free:
        n_labels = len(train) * (2 * train.span - 1 if node_labels else 1)
        recipe = _for_free_boxes(model, recipe, train.span, steps, n_labels)
    if model.boxes.word_map is None:
        return recipe
    if model.boxes.word_map.embedding is None:  # features, which have no unknown token to stand for them
        return recipe._replace(dropout=0.0, map_ratio=1.0)
    # A word's own row must often be missing, or the map of its vector has nothing left to learn.
    return recipe._replace(dropout=0.5 if node_labels else 0.2, half_life=min(recipe.half_life, 10.0))


def _for_free_boxes(model: Model, recipe: Recipe, span: float, steps: int, n_labels: float) -> Recipe:
    """Boxes learn the faster the more labels there are. With few, a bag of words is hard to beat."""
    few_words = has_few_words(model)
    word_rate = 0.02 * min(1, 30 / span) ** 0.8
    box_rate = float(np.clip(0.01 * math.sqrt(n_labels / 5000), 0.003, 0.07))
    # On wide wires the words alone carry the classes, and they learn in few steps.
    least_epochs, least_steps = (
        (4, 1500) if few_words else (1, 100) if model.boxes.qubits >= WIDE else (3, 400)
    )
    half_life = max(least_epochs, least_steps / steps)
    return recipe._replace(
        word_rate=word_rate,
        box_ratio=box_rate / word_rate,
        head_ratio=0.01 / word_rate,
        map_ratio=0.1 * box_rate / word_rate,
        epsilon=2e-4,
        dropout=0.0 if few_words or span < _SHORT else 0.1,
        half_life=half_life,
        epochs=min(200, math.ceil(6 * half_life)),
        patience=min(100, math.ceil(2 * half_life)),
    )


def _for_gates(model: Model, span: float, steps: int) -> Recipe:
    pairs = model.head.sides > 1
    postselect, windows = model.semantics.postselect, model.wiring.window is not None
    if has_few_words(model):
        word_rate, box_ratio, most_steps, idle_steps = 0.03 * min(1, 64 / span), 1.0, 5000, 1000
        if model.wiring.is_path and postselect:
            word_rate /= 10
    else:
        word_rate = (0.001 if windows else 0.002) * min(1, 30 / span) ** 0.8
        # Under discard the start forgets tokens that lie deep in a tree, until the merges have moved.
        box_ratio, most_steps, idle_steps = 0.1 if postselect else 1.0, 2000, 400
        if pairs:  # a fidelity responds to differences of angles only in second order
            word_rate *= 10
    near_even = (windows or not postselect) and model.head.measured_classes is not None and not pairs
    return Recipe(
        word_rate,
        box_ratio,
        head_ratio=max(1.0, 0.003 / word_rate),
        map_ratio=1.0,
        weight_decay=1e-4,
        dropout=0.0,
        half_life=math.inf,
        sharpness=_SHARPNESS if near_even else 1.0,
        epochs=max(30, min(200, math.ceil(most_steps / steps))),
        patience=max(5, min(100, math.ceil(idle_steps / steps))),
    )


def rate_ratios(module: Any, recipe: Recipe) -> Any:
    """The module with each array replaced by its learning rate, as a ratio to the words'."""

    def filled(part: Any, ratio: float) -> Any:
        return jax.tree.map(lambda x: ratio if eqx.is_inexact_array(x) else None, part)

    boxes = held(module).boxes
    angles: dict[str, Any] = {
        table.name: (1.0 if table.holds_words else recipe.box_ratio) * boxes.step_size(table)
        for table in boxes.tables
    }
    module = filled(module, recipe.head_ratio)
    model = held(module)
    own = dataclasses.replace(model.boxes, angles=angles, word_map=filled(boxes.word_map, recipe.map_ratio))
    return holding(module, model.with_parts(boxes=own))


def class_shares(model: Model, train: Dataset) -> np.ndarray | None:
    """Each class's share of the rows, if rows have one class each."""
    task = model.head.task
    if not task.has_one_class or train.labels is None:
        return None
    return np.bincount(task.targets(train), minlength=task.size) / len(train)


def default_metric(shares: np.ndarray | None) -> str:
    return "loss" if shares is None else "accuracy" if shares.max() < _UNEVEN else "balanced_accuracy"


def class_weights(
    choice: ClassWeight | None, classes: list[Any], shares: np.ndarray | None
) -> tuple[float, ...]:
    """A weight for each class, with a mean of 1 over the rows; or none. Very uneven classes are balanced."""
    if choice is None:
        choice = "balanced" if shares is not None and shares.max() >= _VERY_UNEVEN else "none"
    if not isinstance(choice, Mapping) and one_of(choice, "the class weight", ("balanced", "none")) == "none":
        return ()
    if shares is None:
        raise ValueError("Class weights need labelled data with one class for each row.")
    if isinstance(choice, Mapping):
        given = {place: float(choice[name]) for name, place in match_classes(choice, classes).items()}
        weights = np.array([given.pop(place, 1.0) for place in range(len(classes))])
        if given or not (np.isfinite(weights) & (weights > 0)).all():
            raise ValueError(f"Expected positive weights for some of the classes {classes}; got {choice}.")
    else:
        weights = 1 / np.where(shares > 0, shares, 1)
    return tuple((weights / (weights @ shares)).tolist())
