import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import qtn
from qtn_circuits import Ansatz14
from tests.models.sampling import dataset, random_inputs, random_model, simulated

INPUTS = random_inputs([3, 4, 3])
ENGINES = [("rSTN", "postselect"), ("uCTN", "discard"), ("uSCTN", "postselect")]


def loss(model, batch):
    return qtn.cross_entropy(model.log_proba(batch), batch)


def simulated_loss(model):
    proba = simulated(model.to_dict(), INPUTS)[0]
    return -np.log(proba[np.arange(len(proba)), np.arange(len(proba)) % 2]).mean()


def direction(model, seed):
    rng = np.random.default_rng(seed)
    return jax.tree.map(lambda x: rng.normal(size=x.shape), model)


def differences(model, along, step=1e-4):
    """The first and second derivatives of the simulator's loss along a direction."""
    down, here, up = (
        simulated_loss(jax.tree.map(lambda x, d, t=t: np.asarray(x) + t * d, model, along))
        for t in (-step, 0, step)
    )
    return (up - down) / (2 * step), (up - 2 * here + down) / step**2


@pytest.mark.parametrize(("name", "effect"), ENGINES)
def test_vmap_of_grad_over_models(x64, name, effect):
    models = [qtn.from_dict(random_model(name, effect, seed=seed)) for seed in (0, 1)]
    (batch,) = models[0].batches(dataset(INPUTS), 3)
    stacked = jax.tree.map(lambda *xs: np.stack(xs), *models)
    values, gradients = jax.jit(jax.vmap(jax.value_and_grad(loss), (0, None)))(stacked, batch)
    for i, model in enumerate(models):
        along = direction(model, i)
        slope = sum(np.vdot(np.asarray(gradients.angles[k])[i], d) for k, d in along.angles.items())
        assert np.asarray(values)[i] == pytest.approx(simulated_loss(model), abs=1e-9)
        assert slope == pytest.approx(differences(model, along)[0], rel=1e-4)


@pytest.mark.parametrize(("name", "effect"), ENGINES)
def test_jvp_and_hessian(x64, name, effect):
    model = qtn.from_dict(random_model(name, effect))
    (batch,) = model.batches(dataset(INPUTS), 3)
    along = direction(model, 0)

    def line(t):
        return loss(jax.tree.map(lambda x, d: x + t * d, model, along), batch)

    slope, curvature = jax.jit(lambda t: (jax.jvp(line, (t,), (1.0,))[1], jax.hessian(line)(t)))(0.0)
    np.testing.assert_allclose([slope, curvature], differences(model, along), rtol=1e-4)


def test_contract_under_reverse_over_reverse(x64):
    model = qtn.from_dict(random_model("uSCTN"))
    along, data = direction(model, 0), dataset(INPUTS)
    (scheme,) = model.schemes(data[0])

    def line(t):
        return qtn.contract(jax.tree.map(lambda x, d: x + t * d, model, along), scheme)[0, 0]

    down, here, up = (
        np.log(simulated(jax.tree.map(lambda x, d, t=t: x + t * d, model, along).to_dict(), INPUTS)[0][0, 0])
        for t in (-1e-4, 0, 1e-4)
    )
    assert jax.jit(jax.grad(jax.grad(line)))(0.0) == pytest.approx((up - 2 * here + down) / 1e-8, rel=1e-4)


def test_contract_many_texts_of_one_shape():
    described = random_model("hCTN", "discard")
    model, texts = qtn.from_dict(described), [["red", "fish", "old", "dog"], ["dog", "dog", "sees", "red"]]
    (scheme,) = model.schemes("red red red red")
    words = np.array([[model.table("words").rows[token] for token in text] for text in texts]).T
    proba = jax.jit(lambda model: jnp.exp(qtn.contract(model, scheme, words)))(model)
    np.testing.assert_allclose(proba, simulated(described, [(text, None) for text in texts])[0], atol=1e-5)


def test_a_custom_loop_learns():
    trees = [f"(S {a} (NP {b} film))" for a in ("a", "the", "this") for b in ("good", "fine", "bad", "dull")]
    train = qtn.Dataset(None, labels=["pos", "pos", "neg", "neg"] * 3, trees=trees)
    model = qtn.STN(train, sharing="rule", ansatz=Ansatz14(layers=2), key=jax.random.key(0))
    optimizer = optax.adamw(2e-2)
    state = optimizer.init(eqx.filter(model, eqx.is_inexact_array))

    @eqx.filter_jit
    def step(model, state, batch):
        grads = eqx.filter_grad(loss)(model, batch)
        updates, state = optimizer.update(grads, state, eqx.filter(model, eqx.is_inexact_array))
        return eqx.apply_updates(model, updates), state

    for epoch in range(20):
        for batch in model.batches(train, 8, key=jax.random.key(epoch)):
            model, state = step(model, state, batch)
    assert model.predict(train) == ["pos", "pos", "neg", "neg"] * 3
