import jax
import jax.numpy as jnp
import numpy as np
import pytest

from qtn_circuits.derivatives import with_reverse


def plain(x, repeats):
    return jnp.sin(x * repeats)


def forward(inputs, repeats):
    """A loop of unknown length, which JAX cannot reverse by itself."""
    total = jax.lax.fori_loop(0, repeats, lambda _, total: total + inputs[0], jnp.zeros_like(inputs[0]))
    return jnp.sin(total), jnp.zeros(()), total


def reverse(inputs, repeats, total, cotangent):
    return (cotangent * jnp.cos(total) * repeats,)


def looped(x, repeats):
    return with_reverse(forward, reverse)((x,), repeats)[0]


@pytest.mark.parametrize(
    "transform",
    [jax.jacrev, jax.jacfwd, jax.hessian, lambda f: jax.vmap(jax.grad(f), (0, None))],
    ids=["reverse", "forward", "hessian", "vmap"],
)
def test_derivatives_match_plain_jax(transform):
    got, expected = (jax.jit(transform(f))(np.array([0.1, 0.7]), 3) for f in (looped, plain))
    np.testing.assert_allclose(got, expected, atol=1e-5)
