"""The compiled part of training: many optimiser steps in one call."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import jax
import numpy as np
import optax
from jax.sharding import Mesh
from jaxtyping import Array, Float, Int, PyTree

from ..batching import Batch, Encoded
from ..contraction.planning import Planned
from ..data import Dataset
from ..models.base import Model
from ..models.pairs import encoder_of
from .losses import cross_entropy
from .spsa import SPSA

_UNKNOWN_SHARE = 0.5


class Learner(NamedTuple):
    model: Model
    state: PyTree  # of the optimiser
    rate: Float[Planned, ""]  # multiplies the optimiser's updates, so that all rates share one program
    loss: Float[Planned, ""]  # summed over the examples so far


class Steps(NamedTuple):
    optimizer: optax.GradientTransformation
    sharpness: float

    def __call__(self, learner: Learner, stack: Batch, count: int) -> Learner:
        """One step on each of the first `count` batches."""
        return jax.lax.fori_loop(
            0, count, lambda i, learner: self._step(learner, jax.tree.map(lambda x: x[i], stack)), learner
        )

    def _step(self, learner: Learner, batch: Batch) -> Learner:
        model, state, rate, total = learner

        def objective(model: Model) -> Array:
            return cross_entropy(model.log_proba(batch), batch, sharpness=self.sharpness)

        if isinstance(self.optimizer, SPSA):
            updates, state = self.optimizer.update(None, state, model, value_fn=objective)
            loss = state.loss  # type: ignore[union-attr]
        else:
            loss, grads = jax.value_and_grad(objective)(model)
            update = optax.with_extra_args_support(self.optimizer).update
            updates, state = update(grads, state, model, value=loss, grad=grads, value_fn=objective)
        model = jax.tree.map(lambda x, update: x + rate * update, model, updates)
        return Learner(model, state, rate, total + loss * batch.mask.sum())


class Epochs:
    """The stacks of each epoch.

    Half the time a word that occurs once is read as the unknown token, which so learns from them.
    """

    def __init__(self, model: Model, train: Dataset, batch_size: int, mesh: Mesh | None) -> None:
        self._encoded, self._size, self._mesh = model.encode(train), batch_size, mesh
        self._labels = train.label_indices(model.classes)
        self._rare, self._unknown = _rare_words(model, self._encoded)
        unchanging = batch_size >= len(train) and not len(self._rare)
        self._fixed = kept(self._stacks(self._encoded, np.arange(len(train)))) if unchanging else None

    def __call__(self, rng: np.random.Generator) -> Iterator[tuple[Batch, int]]:
        if self._fixed:
            yield from self._fixed
            return
        order = rng.permutation(len(self._labels))
        hidden = rng.random(len(self._rare)) < _UNKNOWN_SHARE
        words = self._encoded.planner.words.copy()
        words[self._rare[hidden]] = self._unknown[hidden]
        yield from self._stacks(Encoded(self._encoded.planner.with_words(words), self._encoded.unseen), order)

    def _stacks(self, encoded: Encoded, order: Int[np.ndarray, " examples"]) -> Iterator[tuple[Batch, int]]:
        return encoded.stacks(order, self._size, self._labels, self._mesh)


def kept(stacks: Iterable[tuple[Batch, int]]) -> list[tuple[Batch, int]]:
    """Stacks for repeated use, already on the device unless several share them."""
    return [(jax.device_put(stack) if stack.mesh is None else stack, count) for stack, count in stacks]


def _rare_words(model: Model, encoded: Encoded) -> tuple[Int[np.ndarray, " rare"], Int[np.ndarray, " rare"]]:
    """Where the planner holds words that occur once, and the row of the unknown token for each."""
    encoder, planner = encoder_of(model), encoded.planner
    found = []
    for table in encoder.word_tables() if encoder.unknown is None else ():
        if table.name in planner.tables:
            items = np.arange(len(planner.words))[planner.tables[table.name]]
            rows = planner.words[items]
            once = np.flatnonzero((np.bincount(rows)[rows] == 1) & (rows < len(table.keys)))
            for item, row in zip(items[once].tolist(), rows[once].tolist(), strict=True):
                key = table.keys[row]
                if encoder.spelling(key) is not None and encoder.unknown_key(key) in table.rows:
                    found.append((item, table.rows[encoder.unknown_key(key)]))
    items, unknown = np.array(found, int).reshape(-1, 2).T
    return items, unknown
