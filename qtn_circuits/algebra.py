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

_SHORT_NORM = 16  # the longest norm that is written out
_SMALL_PRODUCT = 256  # multiply-adds for each example, up to which a product is written out
_BLOCK, _FEW_SUMS = 128, 8192  # a long sum is cut into blocks of this length, if it has so few results


def matmul(a: Array, b: Array) -> Array:
    """At full precision, which GPUs lack by default. The barriers keep transposes out of the kernel."""
    a, b = jax.lax.optimization_barrier((a, b))
    return jax.lax.optimization_barrier(product(a, b))


def summed_outer(a: Float[Array, "k m"], b: Float[Array, "k n"]) -> Float[Array, "m n"]:
    """a.T @ b for a long k. A CPU does that fastest as a batch of short sums."""
    blocks = len(a) // math.gcd(len(a), _BLOCK) if a.shape[1] * b.shape[1] <= _FEW_SUMS else 1
    a, b = (x.reshape(blocks, -1, x.shape[1]) for x in jax.lax.optimization_barrier((a, b)))
    return jax.lax.optimization_barrier(jnp.einsum("bkm,bkn->bmn", a, b, precision="highest")).sum(0)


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
        square = (fixed.real**2 + fixed.imag**2).sum(axis)
    factor = jax.lax.rsqrt(square + jnp.finfo(x.dtype).eps ** 2)
    return x * jnp.expand_dims(factor, axis), factor


def multiply(a: Array, a_legs: Legs, b: Array, b_legs: Legs, legs: Legs) -> Array:
    """Contract two tensors, in the manner of einsum. The legs name the axes after `parts`.

    Each leg must be in at least two of the three, and the examples should be the last. XLA joins the
    transpositions at the end of one product and the start of the next, so a large tensor stays in the layout
    of the matrix product that made it.
    """
    return multiply_rescaled(a, a_legs, b, b_legs, legs, False)[0]


def multiply_rescaled(
    a: Array, a_legs: Legs, b: Array, b_legs: Legs, legs: Legs, rescaled: bool
) -> tuple[Array, Float[Array, " examples"] | float]:
    """The same, and the log of the factor by which each example's results were scaled up.

    If `rescaled`, the result has norm 1 for each value of the legs that all three share, which must be last.
    """
    if a.size > b.size:
        a, a_legs, b, b_legs = b, b_legs, a, a_legs
    sizes = dict(zip((None, *a_legs, *b_legs), (*a.shape, *b.shape[1:]), strict=True))  # None is `parts`
    batch = [leg for leg in legs if leg in a_legs and leg in b_legs][::-1]
    shared = [leg for leg in b_legs if leg not in legs]
    rows, columns = [leg for leg in legs if leg not in b_legs], [leg for leg in legs if leg not in a_legs]
    parts, (k, m, n) = len(a), (math.prod(sizes[leg] for leg in x) for x in (shared, rows, columns))
    if batch and k * m * n * parts <= _SMALL_PRODUCT:
        out = _written_out(tuple(a_legs), tuple(b_legs), tuple(legs))((a, b), None)[0]
        if not rescaled:
            return out, 0.0
        scaled, factor = rescale(out.reshape(parts * m * n, -1), 0)
        return scaled.reshape(out.shape), jnp.log(factor).reshape(-1, out.shape[-1]).sum(0)

    def arranged(x: Array, own: Legs, *groups: Legs) -> Array:
        x = x.transpose([(None, *own).index(leg) for group in groups for leg in group])
        return x.reshape([math.prod(sizes[leg] for leg in group) for group in groups])

    if not batch:  # the examples go outermost, as they are where both tensors have them
        columns = [*columns[-1:], *columns[:-1]]
    left = arranged(b, b_legs, batch, columns, [None, *shared])
    operator = as_operator(arranged(a, a_legs, [None], batch, shared, rows))
    right = operator.transpose(2, 1, 3, 0, 4).reshape(-1, parts * k, parts * m)
    out = matmul(left, right) if batch else _tall_product((left[0], right[0]), None)[0]
    order = *batch, *columns, None, *rows
    logs: Array | float = 0.0
    if rescaled and batch:
        out, factor = rescale(out.reshape(len(out), -1), 1)
        logs = jnp.log(factor).reshape(sizes[batch[0]], -1).sum(1)
    out = out.reshape([sizes[leg] for leg in order])
    return out.transpose([order.index(leg) for leg in (None, *legs)]), logs


_tall_product = with_reverse(
    lambda inputs, _: (matmul(*inputs), jnp.zeros(()), None),
    lambda inputs, _, __, cotangent: (matmul(cotangent, inputs[1].T), summed_outer(inputs[0], cotangent)),
)


@functools.cache
def _written_out(a_legs: Legs, b_legs: Legs, legs: Legs) -> Callable[[Inputs, None], tuple[Array, Array]]:
    """A product as a sum of element-wise terms, with a reverse pass of the same kind."""

    def summed(a: Array, a_legs: Legs, b: Array, b_legs: Legs, legs: Legs) -> Array:
        shared = [leg for leg in b_legs if leg not in legs]

        def spread(x: Array, own: Legs) -> Array:
            shape = (x.shape[1 + own.index(leg)] if leg in own else 1 for leg in legs)
            order = (1 + own.index(leg) for leg in (*shared, *legs) if leg in own)
            return x.transpose(0, *order).reshape(len(x), -1, *shape)

        a, b = jax.lax.optimization_barrier((a, b))
        return jax.lax.optimization_barrier(times(spread(a, a_legs), spread(b, b_legs), axis=1))

    def forward(inputs: Inputs, _: None) -> tuple[Array, Array, None]:
        return summed(inputs[0], a_legs, inputs[1], b_legs, legs), jnp.zeros(()), None

    def reverse(inputs: Inputs, _: None, __: None, cotangent: Array) -> Inputs:
        a, b = map(conjugate, inputs)
        return summed(cotangent, legs, b, b_legs, a_legs), summed(a, a_legs, cotangent, legs, b_legs)

    return with_reverse(forward, reverse)
