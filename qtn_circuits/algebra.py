"""Arithmetic on tensors with a leading axis of `parts`: one if real, two if complex.

XLA's CPU kernels for small reductions and small batched products are slow, so short sums are written out as
element-wise operations, and everything else becomes a plain matrix product.
"""

import functools
import math
from collections.abc import Callable, Hashable, Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from .arrays import product
from .derivatives import Inputs, with_reverse

Legs = Sequence[Hashable]

_SHORT, _SHORT_NORM = 8, 16  # the longest sums that are written out, in a product of tensors and in a norm


def matmul(a: Array, b: Array) -> Array:
    """At full precision, which GPUs lack by default. The barriers keep transposes out of the kernel."""
    a, b = jax.lax.optimization_barrier((a, b))
    return jax.lax.optimization_barrier(product(a, b))


def inner(a: Array, b: Array, axis: int) -> Array:
    """(a * b).sum(axis) for a short axis, written out so that it fuses with what is around it."""
    return functools.reduce(jnp.add, map(jnp.multiply, jnp.unstack(a, axis=axis), jnp.unstack(b, axis=axis)))


def times(
    a: Float[Array, "parts ..."], b: Float[Array, "parts ..."], axis: int | None = None
) -> Float[Array, "parts ..."]:
    """The element-wise product, summed over a short `axis` if one is given."""
    each = jnp.multiply if axis is None else functools.partial(inner, axis=axis - 1)
    if len(a) == 1:
        return each(a[0], b[0])[None]
    return jnp.stack([each(a[0], b[0]) - each(a[1], b[1]), each(a[0], b[1]) + each(a[1], b[0])])


def conjugate(x: Float[Array, "parts ..."]) -> Float[Array, "parts ..."]:
    return x if len(x) == 1 else jnp.stack([x[0], -x[1]])


def as_operator(x: Float[Array, "parts *legs"]) -> Float[Array, "parts parts *legs"]:
    """The real matrices that multiply by the entries of x."""
    return x[None] if len(x) == 1 else jnp.stack([conjugate(x), x[::-1]])


def rescale(x: Float[Array, "a b"], axis: int) -> tuple[Float[Array, "a b"], Float[Array, " other"]]:
    """A matrix brought to unit norm along `axis`, and the factors that did it.

    A factor counts as a constant. Derivatives of every order stay exact, because probabilities do not depend
    on it, and the success probability divides it out again.
    """
    fixed = jax.lax.stop_gradient(x)
    if x.shape[axis] <= _SHORT_NORM:
        square = inner(fixed.conj(), fixed, axis).real
    else:
        square = (fixed.conj() * fixed).real.sum(axis)
    factor = jax.lax.rsqrt(square + jnp.finfo(x.dtype).eps ** 2)
    return x * jnp.expand_dims(factor, axis), factor


def multiply(a: Array, a_legs: Legs, b: Array, b_legs: Legs, legs: Legs) -> Array:
    """Contract two tensors, in the manner of einsum. The legs name the axes after `parts`.

    Each leg must be in at least two of the three.
    """
    return _bilinear(tuple(a_legs), tuple(b_legs), tuple(legs))((a, b), None)[0]


@functools.cache
def _bilinear(a_legs: Legs, b_legs: Legs, legs: Legs) -> Callable[[Inputs, None], tuple[Array, Array]]:
    def forward(inputs: Inputs, _: None) -> tuple[Array, Array, None]:
        return _multiply(inputs[0], a_legs, inputs[1], b_legs, legs), jnp.zeros(()), None

    def reverse(inputs: Inputs, _: None, __: None, cotangent: Array) -> Inputs:
        a, b = map(conjugate, inputs)
        return _multiply(cotangent, legs, b, b_legs, a_legs), _multiply(a, a_legs, cotangent, legs, b_legs)

    return with_reverse(forward, reverse)


def _multiply(a: Array, a_legs: Legs, b: Array, b_legs: Legs, legs: Legs) -> Array:
    if a.size > b.size:
        a, a_legs, b, b_legs = b, b_legs, a, a_legs
    sizes = dict(zip((*a_legs, *b_legs), (*a.shape[1:], *b.shape[1:]), strict=True))
    batch = [leg for leg in legs if leg in a_legs and leg in b_legs]
    shared = [leg for leg in b_legs if leg not in legs]
    rows, columns = [leg for leg in legs if leg not in b_legs], [leg for leg in legs if leg not in a_legs]
    parts, (n_batch, k, m, n) = (
        len(a),
        (math.prod(map(sizes.__getitem__, group)) for group in (batch, shared, rows, columns)),
    )

    def arranged(x: Array, own: Legs, order: Legs, shape: tuple[int, ...]) -> Array:
        return x.transpose([0 if leg is None else 1 + own.index(leg) for leg in order]).reshape(shape)

    if batch and k * parts <= _SHORT:
        left = arranged(a, a_legs, (None, *shared, *rows, *batch), (parts, k, m, 1, n_batch))
        right = arranged(b, b_legs, (None, *shared, *columns, *batch), (parts, k, 1, n, n_batch))
        out, order = (
            times(left, right, axis=1),
            (None, *rows, *columns, *batch),
        )
    elif k > m * n:  # a long sum: take all real products, and combine the few results
        left = arranged(a, a_legs, (*batch, None, *rows, *shared), (n_batch, parts * m, k))
        right = arranged(b, b_legs, (*batch, None, *columns, *shared), (n_batch, parts * n, k))
        out = (product(left, right.mT) if batch else product(left[0], right[0].T)).reshape(
            n_batch, parts, m, parts, n
        )
        out = (
            out[:, 0, :, 0]
            if parts == 1
            else jnp.stack([out[:, 0, :, 0] - out[:, 1, :, 1], out[:, 0, :, 1] + out[:, 1, :, 0]], 1)
        )
        order = (*batch, None, *rows, *columns)
    else:
        left = as_operator(arranged(a, a_legs, (None, *batch, *rows, *shared), (parts, n_batch, m, k)))
        left = left.transpose(2, 0, 3, 1, 4).reshape(n_batch, parts * m, parts * k)
        right = arranged(b, b_legs, (*batch, None, *shared, *columns), (n_batch, parts * k, n))
        out, order = (
            matmul(left, right) if batch else matmul(left[0], right[0]),
            (*batch, None, *rows, *columns),
        )
    out = out.reshape([parts if leg is None else sizes[leg] for leg in order])
    return out.transpose([order.index(leg) for leg in (None, *legs)])


def rescale_last(x: Float[Array, "..."], lanes: int) -> tuple[Float[Array, "..."], Float[Array, " lanes"]]:
    """Rescale each tensor along x's last `lanes` entries. Returns the logs of the factors."""
    scaled, factor = rescale(x.reshape(-1, lanes), 0)
    return scaled.reshape(x.shape), jnp.log(factor)
