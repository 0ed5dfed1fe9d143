import jax
import jax.numpy as jnp
import numpy as np
import pytest

from qtn_circuits import Gate, Sim14, simulate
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


def test_wide_circuits_work_out_their_rows_alike(monkeypatch):
    gates = (*Sim14().gates(3), Gate("H", 1), Gate("SWAP", (2, 0)), Gate("T", 2), Gate("CY", (0, 2)))
    angles = np.random.default_rng(0).uniform(0, 6, (12, 2)).astype(np.float32)

    def value_and_gradient():
        simulate._tables.cache_clear()
        return jax.value_and_grad(lambda x: (simulate.evolve(gates, 3, x, (0, 5)) ** 3).sum())(angles)

    tabled = value_and_gradient()
    monkeypatch.setattr(simulate, "_WIDEST_TABLES", 0)
    for a, b in zip(tabled, value_and_gradient(), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-5)
    simulate._tables.cache_clear()
