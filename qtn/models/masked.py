"""The loss of a Born machine on masked tokens.

The amplitude is linear in each token's state. Its derivative there, the token's *environment*, gives the
amplitude of every word in that place, so one reverse pass masks each token of a text in turn.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from qtn_circuits.arrays import as_numbers, product
from qtn_circuits.indexing import take
from qtn_circuits.scheme import WORDS

from ..contraction.batches import Batch
from ..contraction.engine import LeafStates
from ..heads.likelihood import Likelihood, log_ratio
from . import running
from .model import Model


def masked_loss(model: Model, batch: Batch) -> Float[Array, ""]:
    """The sum over a text's tokens of -log P(token | all others, class), in nats, as a mean over the rows.

    Give it to `fit` as `loss`, to train a Born machine on masked tokens.
    """
    if not model.head.generative:
        raise ValueError(f"Only a Born machine predicts masked tokens, and this is a {model.name}.")
    return running.mean_over_rows(model, batch, _losses, None)


def _losses(model: Model, part: running.Contracted) -> Float[Array, " lanes"]:
    assert isinstance(model.head, Likelihood) and model.head.vectors is not None
    store, engine = part.batch.store, part.batch.shape.engine
    states, index, slots = part.leaves[WORDS]

    def amplitudes(arrays: PyTree, fixed: PyTree) -> Array:
        (states, boxes, vectors), (plan, rows, slots) = arrays, fixed
        leaves = {WORDS: LeafStates(states, jnp.arange(len(slots.lane), dtype=jnp.int32), slots)}
        roots = as_numbers(engine(plan, rows, leaves, boxes).values)
        return ((as_numbers(vectors).T * roots).real * (rows >= 0)).sum()

    vectors = model.head.vectors[:, take(jnp.asarray(store.targets), jnp.maximum(part.rows, 0))]
    own = states[:, :, index]
    found, _, _ = _gradient(amplitudes, (own, part.boxes, vectors), (store.plan, part.rows, slots))
    environments, words = as_numbers(found), as_numbers(part.boxes[WORDS])
    totals = (environments.conj() * product(product(words, words.conj().T), environments)).real.sum(0)
    each = -log_ratio((environments.conj() * as_numbers(own)).sum(0), totals)
    return jax.ops.segment_sum(jnp.where(slots.live, each, 0), slots.lane, len(part.rows))


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _gradient(function: Callable[[PyTree, PyTree], Array], arrays: PyTree, fixed: PyTree) -> PyTree:
    """`jax.grad`, differentiable through the engine's loops.

    Those cannot be reversed twice. But the Hessian is symmetric, so forward mode gives the same product.
    """
    return jax.grad(function)(arrays, fixed)


def _forward(function: Callable, arrays: PyTree, fixed: PyTree) -> PyTree:
    return _gradient(function, arrays, fixed), (arrays, fixed)


def _reverse(function: Callable, saved: PyTree, cotangent: PyTree) -> PyTree:
    arrays, fixed = saved
    return jax.jvp(lambda x: jax.grad(function)(x, fixed), (arrays,), (cotangent,))[1], None


_gradient.defvjp(_forward, _reverse)
