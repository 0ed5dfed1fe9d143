"""The optimiser that the settings ask for, and the arrays that it trains."""

import math
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PyTree

from qtn_circuits.checks import one_of

from .adamw import AdamW
from .recipe import Recipe, rate_ratios
from .spsa import GAIN, spsa


class Optimizer:
    """A named optimiser at a rate of 1, whose updates each learner scales, or an optax one as it is."""

    def __init__(
        self, module: Any, choice: Any, trainable: Callable[[Any], Any] | None, recipe: Recipe
    ) -> None:
        self._choice: Any = choice or "adamw"
        self._recipe = recipe
        if not isinstance(self._choice, optax.GradientTransformation):
            one_of(self._choice, "the optimiser", ("adamw", "spsa"))
        self._is_trained = _mask(module, trainable)
        ratios = jax.tree.leaves(rate_ratios(module, recipe))
        flags = [
            flag
            for x, flag in zip(jax.tree.leaves(module), self._is_trained, strict=True)
            if eqx.is_inexact_array(x)
        ]
        self._ratios = tuple(ratio for ratio, flag in zip(ratios, flags, strict=True) if flag)

    def transformation(self, seed: int) -> Any:
        if self._choice == "adamw":
            return AdamW(self._ratios, self._recipe.weight_decay, self._recipe.epsilon)
        return spsa(1.0, seed=seed) if self._choice == "spsa" else self._choice

    def rate(self, given: float | None) -> float:
        """The factor on the transformation's updates."""
        named = isinstance(self._choice, str)
        if given is None:
            return {"adamw": self._recipe.word_rate, "spsa": GAIN}[self._choice] if named else 1.0
        if not 0 < given < math.inf:
            raise ValueError(f"Expected a positive learning rate; got {given}.")
        if not named:
            raise ValueError("An optax optimiser has its own learning rate; leave out `learning_rate`.")
        return given

    def split(self, module: Any) -> tuple[PyTree, PyTree]:
        """The arrays to train, and the other arrays."""
        trained, rest = eqx.partition(
            module, jax.tree.unflatten(jax.tree.structure(module), self._is_trained)
        )
        return trained, eqx.filter(rest, eqx.is_array)

    def state(self, trained: PyTree, seed: int) -> PyTree:
        transformation = self.transformation(seed)
        if isinstance(transformation, AdamW):  # all zeros, which need no compiling
            return jax.tree.map(
                lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(transformation.init, trained)
            )
        return jax.jit(transformation.init)(trained)

    def trace(self, trained: PyTree) -> list[float]:
        """Numbers that tell this optimiser from another: for optax's, its first steps in a bowl."""
        if isinstance(self._choice, str):
            return [float(self._choice == "adamw"), sum(self._ratios), len(self._ratios)]
        init, update = optax.with_extra_args_support(self._choice)

        def bowl(x: PyTree) -> Array:
            return optax.tree.norm(jax.tree.map(lambda x: x - 1, x), squared=True)

        def step(carry: PyTree, scale: Array) -> tuple[PyTree, Array]:
            x, state = carry
            value, grads = jax.value_and_grad(lambda x: scale * bowl(x))(x)
            updates, state = update(grads, state, x, value=value, grad=grads, value_fn=bowl)
            return (optax.apply_updates(x, updates), state), optax.tree.norm(updates)

        sizes = jax.jit(lambda x: jax.lax.scan(step, (x, init(x)), jnp.array([1, -0.3, 0.1]))[1])(trained)
        return np.nan_to_num(np.asarray(sizes, float)).tolist()


def _mask(module: Any, trainable: Callable[[Any], Any] | None) -> list[bool]:
    """For each leaf of the module, whether it is trained."""
    leaves, structure = jax.tree.flatten(module)
    if trainable is None:
        return list(map(eqx.is_inexact_array, leaves))
    # Each leaf becomes a box of its own, so that two which happen to be one array are told apart.
    markers = [np.empty(0) for _ in leaves]
    chosen = set(map(id, jax.tree.leaves(trainable(jax.tree.unflatten(structure, markers)))))
    flags = [
        id(marker) in chosen and eqx.is_inexact_array(x) for marker, x in zip(markers, leaves, strict=True)
    ]
    if not any(flags) or not chosen <= set(map(id, markers)):
        raise ValueError(
            'Expected `trainable` to pick whole arrays or parts, as in lambda m: m.angles["merges"].'
        )
    return flags
