"""Long inputs, costs and refusals."""

from functools import partial

import jax
import numpy as np
import pytest

import qtn
from tests.models.sampling import WORDS, dataset, random_inputs, random_model


@pytest.mark.parametrize("effect", ["postselect", "discard"])
@pytest.mark.parametrize(("name", "length"), [("hCTN", 64), ("rSCTN", 60)])
def test_long_inputs_against_the_tensornetwork_view(x64, name, length, effect):
    model, data = qtn.from_dict(random_model(name, effect)), dataset(random_inputs([length]))
    expected = qtn.to_tensornetwork(model, data).probabilities()
    np.testing.assert_allclose(model.predict_proba(data)[0], expected, rtol=0, atol=1e-9)


@jax.jit
@partial(jax.value_and_grad, has_aux=True)
def measured(model, batch):
    log_proba = model.log_proba(batch)
    return qtn.cross_entropy(log_proba, batch), (log_proba, model.log_success(batch))


def finite_loss(model, data):
    (batch,) = model.batches(data, len(data))
    (loss, (log_proba, log_success)), gradient = measured(model, batch)
    assert all(np.isfinite(x).all() for x in jax.tree.leaves((loss, log_proba, log_success, gradient)))
    np.testing.assert_allclose(np.exp(log_proba).sum(1), 1, atol=1e-5)
    return loss, gradient


def deep_tree(tokens):
    return "".join(f"(FA {token} " for token in tokens[:-1]) + tokens[-1] + ")" * (len(tokens) - 1)


@pytest.mark.parametrize(
    ("name", "effect", "length"),
    [
        ("uPTN", "postselect", 10_000),
        ("uPTN", "discard", 10_000),
        ("uTTN", "postselect", 10_000),
        ("uSTN", "postselect", 3_001),
        ("uCTNS", "postselect", 10_000),
    ],
)
def test_very_long_inputs_stay_finite(name, effect, length):
    """The merge is a product and the words lean one way, so that the first row is confidently wrong."""
    described = random_model(name, effect)
    described["angles"] |= {
        "words": {word: [1.2, 0, 0] for word in WORDS},
        "merges": {"shared": [0, 0, 0, np.pi, 0, 0, 0, 0]},
        "filters": {"shared": [0] * 8} if name == "uCTNS" else {},
        "classifier": [0, 0, 0],
    }
    tokens = np.random.default_rng(0).choice(WORDS, length).tolist()
    trees = [deep_tree(tokens)] if name == "uSTN" else None
    data = qtn.Dataset([" ".join(tokens)], labels=[1], trees=trees)
    loss, _ = finite_loss(qtn.from_dict(described), data)
    assert loss > (10 if effect == "postselect" and name != "uCTNS" else 1)
    finite_loss(qtn.from_dict(random_model(name, effect)), data)


def test_opposed_certain_words_stay_finite():
    described = random_model("uPTN")
    described["angles"] |= {
        "words": {"yes": [0, 0, 0], "no": [np.pi, 0, 0]},
        "merges": {"shared": [0, 0, 0, np.pi, 0, 0, 0, 0]},
    }
    finite_loss(qtn.from_dict(described), qtn.Dataset(["yes no", "no yes yes no " * 20], labels=[0, 1]))


@pytest.mark.parametrize("name", ["uPTN", "uCTN", "uCTNS", "uSCTN"])
def test_cost_grows_with_length_and_width(name):
    short, long = (dataset(random_inputs([length])) for length in (6, 24))
    narrow, wide = (qtn.from_dict(random_model(name, qubits=qubits)) for qubits in (1, 2))
    costs = np.array([narrow.cost(short), narrow.cost(long), wide.cost(long)])
    assert (costs > 0).all() and (np.diff(costs, axis=0) > 0).all()


@pytest.mark.parametrize("qubits", [20, 10**6])
def test_a_huge_wire_is_refused(qubits):
    with pytest.raises(ValueError, match=r"needs about .* of memory.*fewer qubits"):
        qtn.TTN(qtn.Dataset(["a b", "c"], labels=[0, 1]), qubits=qubits, key=jax.random.key(0))


def test_an_input_that_cannot_fit_is_refused():
    model = qtn.from_dict(random_model("uCTN", "discard", qubits=2))
    with pytest.raises(ValueError, match=r"row 2 needs about .* Inputs of up to \d+ tokens would fit"):
        model.predict_proba(["red fish", "red " * 5000])


@pytest.mark.parametrize(
    ("cls", "settings", "message"),
    [
        (qtn.PTN, {"sharing": "rule"}, "uniform, height"),
        (qtn.TTN, {"effect": "measure"}, "postselect"),
        (qtn.TTN, {"qubits": 0}, "from 1 up"),
        (qtn.TTN, {"ansatz": "none"}, "Unknown ansatz"),
        (qtn.CTNS, {"window": 6}, "power of two"),
    ],
)
def test_bad_settings(cls, settings, message):
    with pytest.raises(ValueError, match=message):
        cls(qtn.Dataset(["a b", "c"], labels=[0, 1]), key=jax.random.key(0), **settings)
