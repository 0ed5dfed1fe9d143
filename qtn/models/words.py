"""Start words from embeddings, and choose what unseen words get (Khatri 2022, chapter 6)."""

import dataclasses
import math
from collections.abc import Sequence
from os import PathLike, fspath
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from qtn_circuits.checks import one_of

from ..boxes import Table
from ..boxes.embeddings import Embedding, frozen
from ..boxes.seeds import generator
from ..boxes.unknown import EmbedNN, EmbedRaw, Random, UnknownWords, Zero, perceptron
from .model import Model

STRATEGY_NAMES = ("default", Zero.name, Random.name, EmbedRaw.name, EmbedNN.name)

_SCALE = 0.05  # radians
_FEWEST_FEATURES = 32  # the perceptron can use more features than a narrow word has angles
_HIDDEN = 64
_STEPS = 500


def start_from_embeddings[AnyModel: Model](
    model: AnyModel, source: str | PathLike[str], *, scale: float | None = None
) -> AnyModel:
    """The untrained model with each word moved by its vector. Unseen words then follow "embed-raw".

    Args:
        source: a fastText or GloVe text file, or a Hugging Face model's name or folder.
        scale: the typical change of an angle, in radians; by default 0.05.
    """
    scale = _SCALE if scale is None else float(scale)
    if not 0 < scale < math.inf:
        raise ValueError(f"Expected a positive scale, in radians; got {scale}.")
    spelled = _spelled(model)
    vocabulary = sorted({word for words in spelled.values() for word in words.values()})
    size = max([_FEWEST_FEATURES, *(table.form.n_angles for table in spelled)])
    embedding, features = Embedding.fit(fspath(source), vocabulary, size, scale)
    of_word = dict(zip(vocabulary, features, strict=True))

    angles = dict(model.angles)
    for table, words in spelled.items():
        moved = np.array(angles[table.name])
        moved[list(words)] += embedding.offsets(np.array([*map(of_word.get, words.values())]), moved.shape[1])
        angles[table.name] = jax.device_put(moved)
    return _changed(model, angles=angles, unknown=EmbedRaw(embedding))


def with_unknown_words[AnyModel: Model](model: AnyModel, strategy: str, *, key: PRNGKeyArray) -> AnyModel:
    """The trained model with another way to read words that it has no angles for.

    Args:
        strategy: "default" (the unknown token), "zero", "random", "embed-raw" or "embed-nn". The last two
            need a model from `start_from_embeddings`; the others make it forget its embedding.
        key: seeds "random" and "embed-nn".
    """
    rng, before = generator(key), model.boxes.unknown
    unknown: UnknownWords | None
    if one_of(strategy, "the strategy for unknown words", STRATEGY_NAMES) == "default":
        unknown = None
    elif strategy == Zero.name:
        unknown = Zero()
    elif strategy == Random.name:
        unknown = Random(int(rng.integers(2**31)))
    elif not isinstance(before, EmbedRaw | EmbedNN):
        raise ValueError(
            f"{strategy} needs a model that started from embeddings, and this one has none. "
            "Call qtn.start_from_embeddings before training."
        )
    elif strategy == EmbedRaw.name:
        unknown = EmbedRaw(before.embedding)
    else:
        unknown = _embed_nn(model, before.embedding, rng)
    return _changed(model, unknown=unknown)


def _changed[AnyModel: Model](model: AnyModel, **fields: Any) -> AnyModel:
    return model.with_parts(boxes=dataclasses.replace(model.boxes, **fields))


def _spelled(model: Model) -> dict[Table, dict[int, str]]:
    """The word in each row, for the tables that have real words with angles."""
    found = {
        table: {row: word for row, key in enumerate(table.keys) if (word := model.wiring.split_key(key)[0])}
        for table in model.tables
        if table.holds_words
    }
    return {table: words for table, words in found.items() if words and table.form.n_angles}


def _embed_nn(model: Model, embedding: Embedding, rng: np.random.Generator) -> EmbedNN:
    """Fit the perceptron to what training did to the known words."""
    spelled = _spelled(model)
    features = embedding.features([word for words in spelled.values() for word in words.values()])
    changes = [
        row
        for table, words in spelled.items()
        for row in np.asarray(model.angles[table.name])[list(words)]
        - model.boxes.start_angles(table, [table.keys[row] for row in words])
    ]
    sizes = np.array([len(change) for change in changes])
    groups = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
    unit = float(np.sqrt(np.mean(np.concatenate(changes) ** 2))) or 1.0
    targets = [np.array([changes[row] for row in rows]) / unit for rows in groups]

    n_inputs = features.shape[1] + 1
    hidden = rng.normal(0, n_inputs**-0.5, (n_inputs, _HIDDEN))
    heads = [np.zeros((_HIDDEN + 1, target.shape[1])) for target in targets]
    hidden, heads = jax.device_get(_regress((hidden, heads), [features[rows] for rows in groups], targets))
    return EmbedNN(embedding, frozen(hidden), frozen([head * unit for head in heads]))


@jax.jit
def _regress(
    weights: PyTree,
    features: Sequence[Float[Array, "words kept"]],
    targets: Sequence[Float[Array, "words angles"]],
) -> PyTree:
    """Least squares with a unit Gaussian prior on the weights, so that few words give a cautious map."""
    optimizer = optax.adam(1e-2)

    def loss(weights: PyTree) -> Array:
        hidden, heads = weights
        errors = [perceptron(jnp, hidden, h, x) - y for h, x, y in zip(heads, features, targets, strict=True)]
        return sum((jnp.sum(x**2) for x in (*errors, hidden, *heads)), jnp.zeros(()))

    def step(_: Array, carry: PyTree) -> PyTree:
        weights, state = carry
        updates, state = optimizer.update(jax.grad(loss)(weights), state)
        return optax.apply_updates(weights, updates), state

    return jax.lax.fori_loop(0, _STEPS, step, (weights, optimizer.init(weights)))[0]
