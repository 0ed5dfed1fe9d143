"""Give a loop a hand-written reverse pass without giving up forward mode.

`jax.custom_vjp` would reject `jvp`. Here the tangent map is a linear primitive instead: evaluated, it is the
loop's own `jvp`; transposed, as `grad` does, it is the hand-written pass.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array, PyTree

Inputs = tuple[Array, ...]


def with_reverse(
    forward: Callable[[Inputs, PyTree], tuple[Array, Array, PyTree]],
    reverse: Callable[[Inputs, PyTree, PyTree, Array], Inputs],
) -> Callable[[Inputs, PyTree], tuple[Array, Array]]:
    """A differentiable function from (inputs, plan) to (output, constant).

    `forward(inputs, plan)` returns the output, an array that counts as constant, and whatever it saves for
    `reverse(inputs, plan, saved, cotangent)`, which returns the cotangents of the inputs.
    """

    @jax.custom_jvp
    def run(inputs: Inputs, plan: PyTree) -> tuple[Array, Array]:
        return forward(inputs, plan)[:2]

    @run.defjvp
    def _(primals: tuple[Inputs, PyTree], tangents: tuple[Inputs, PyTree]) -> tuple[Any, Any]:
        output, constant, saved = forward(*primals)
        known, structure = jax.tree.flatten((*primals, saved))

        def push(known: Sequence[Array], tangents: Sequence[Array]) -> Array:
            inputs, plan, _ = jax.tree.unflatten(structure, known)
            return jax.jvp(lambda *inputs: forward(inputs, plan)[0], inputs, tuple(tangents))[1]

        def pull(known: Sequence[Array], cotangent: Array) -> Inputs:
            inputs, plan, saved = jax.tree.unflatten(structure, known)
            return reverse(inputs, plan, saved, cotangent)

        tangent = _tangent.bind(*known, *tangents[0], push=push, pull=pull, n=len(known), shape=output.shape)
        return (output, constant), (tangent, jnp.zeros_like(constant))

    return run


def _evaluate(*args: Array, push: Callable, n: int, **_: Any) -> Array:
    return push(args[:n], args[n:])


def _transpose(cotangent: Array, *args: Any, pull: Callable, n: int, **_: Any) -> list[Array | None]:
    pulled = tuple(pull(args[:n], ad.instantiate_zeros(cotangent)))
    return [
        x if ad.is_undefined_primal(arg) else None for x, arg in zip((None,) * n + pulled, args, strict=True)
    ]


def _jvp(primals: Sequence[Array], tangents: Sequence[Any], **params: Any) -> tuple[Array, Array]:
    dense = [
        ad.instantiate_zeros(t)
        if jnp.issubdtype(x.dtype, jnp.inexact)
        else np.zeros(x.shape, jax.dtypes.float0)
        for x, t in zip(primals, tangents, strict=True)
    ]
    return jax.jvp(lambda *args: _evaluate(*args, **params), list(primals), dense)


def _batch(
    args: Sequence[Array],
    axes: Sequence[int | None],
    *,
    push: Callable,
    pull: Callable,
    n: int,
    shape: tuple[int, ...],
) -> tuple[Array, int]:
    size = next(x.shape[axis] for x, axis in zip(args, axes, strict=True) if axis is not None)
    tangents = [
        jnp.broadcast_to(x, (size, *x.shape)) if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in zip(args[n:], axes[n:], strict=True)
    ]
    push, pull = (jax.vmap(f, (tuple(axes[:n]), 0)) for f in (push, pull))
    return _tangent.bind(*args[:n], *tangents, push=push, pull=pull, n=n, shape=(size, *shape)), 0


_tangent = Primitive("qtn_tangent")
_tangent.def_impl(_evaluate)
_tangent.def_abstract_eval(lambda *args, shape, **_: jax.core.ShapedArray(shape, args[-1].dtype))
mlir.register_lowering(_tangent, mlir.lower_fun(_evaluate, multiple_results=False))
ad.primitive_transposes[_tangent] = _transpose
ad.primitive_jvps[_tangent] = _jvp
batching.primitive_batchers[_tangent] = _batch
