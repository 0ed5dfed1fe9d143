"""Every engine's outputs against the simulator, and its gradients against finite differences."""

from functools import partial

import jax
import numpy as np
import pytest

import qtn
from tests.models.sampling import OWN_GATES, dataset, random_inputs, random_model, simulated

MIXED = [5, 1, 7, 2, 3, 7, 4, 6, 1, 5, 3]
SHORT = [4, 1, 3, 2, 3, 4, 4, 2, 1, 4, 3]
CASES = [
    ("uPTN", "postselect", 1, 3, MIXED, {}),
    ("hPTN", "discard", 2, 3, MIXED, {"ansatz": "ansatz9", "layers": 2}),
    ("uTTN", "postselect", 2, 5, MIXED, {"ansatz": OWN_GATES}),
    ("uTTN", "discard", 1, 6, MIXED, {}),
    ("hTTN", "postselect", 3, 4, SHORT, {"ansatz": "ansatz9"}),
    ("rSTN", "postselect", 1, 2, MIXED, {}),
    ("hSTN", "discard", 1, 2, MIXED, {"layers": 2}),
    ("rSTN", "postselect", 2, 2, MIXED, {}),
    ("rSTN", "discard", 2, 2, MIXED, {"ansatz": OWN_GATES}),
    ("hCTN", "postselect", 1, 2, [16, 1, 11, 2, 1, 2, 2, 1, 2, 2, 1], {}),
    ("uCTN", "discard", 1, 3, [13, 3, 4, 3, 4, 4, 3, 3, 4, 3, 4], {}),
    ("uCTN", "postselect", 2, 2, [5, 6, 3, 4, 3, 4, 4, 3, 4, 3, 3], {"ansatz": OWN_GATES}),
    ("uCTNS", "postselect", 1, 4, MIXED, {"window": 4}),
    ("hCTNS", "discard", 2, 2, [5, 3, 7, 4, 3, 6, 4, 3, 4, 5, 3], {"window": 4, "ansatz": OWN_GATES}),
    ("rSCTN", "postselect", 1, 3, [*MIXED[:-1], 12], {}),
    ("hSCTN", "discard", 1, 2, MIXED, {}),
    ("uSCTN", "postselect", 2, 2, SHORT, {"ansatz": OWN_GATES}),
    ("rSCTN", "discard", 2, 2, SHORT, {"ansatz": OWN_GATES}),
]


@jax.jit
@partial(jax.value_and_grad, has_aux=True)
def measured(model, batch):
    log_proba = model.log_proba(batch)
    return qtn.cross_entropy(log_proba, batch), log_proba


def check(described, inputs):
    model, n = qtn.from_dict(described), len(inputs)
    (batch,) = model.batches(dataset(inputs), n + 2)
    (_, log_proba), gradient = measured(model, batch)
    proba = np.exp(np.asarray(log_proba)[:n])
    np.testing.assert_allclose(proba, simulated(described, inputs)[0], rtol=0, atol=1e-9)

    rng, step = np.random.default_rng(0), 1e-6
    for name, angles in model.angles.items():
        direction = rng.normal(size=angles.shape)
        up, down = (
            float(measured(model.with_angles(model.angles | {name: jax.device_put(x)}), batch)[0][0])
            for x in (np.asarray(angles) + step * direction, np.asarray(angles) - step * direction)
        )
        slope = np.vdot(gradient.angles[name], direction)
        assert slope == pytest.approx((up - down) / (2 * step), rel=1e-5, abs=1e-7), name
    return batch


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, case[:4])))
def test_outputs_and_gradients(x64, case):
    *settings, lengths, more = case
    seed = CASES.index(case)
    check(random_model(*settings, seed=seed, **more), random_inputs(lengths, seed))


@pytest.mark.parametrize(
    ("name", "effect", "lengths"),
    [
        ("rSTN", "postselect", MIXED),
        ("uTTN", "discard", MIXED),
        ("uCTNS", "postselect", [3, 7, 4, 6]),
        ("hSCTN", "postselect", MIXED),
    ],
)
def test_success_and_state(x64, name, effect, lengths):
    described = random_model(name, effect, classes=3, **({"window": 4} if name == "uCTNS" else {}))
    model, inputs = qtn.from_dict(described), random_inputs(lengths)
    (batch,) = model.batches(dataset(inputs), len(inputs) + 2)
    log_success, state = (np.asarray(read(batch))[batch.mask] for read in (model.log_success, model.state))
    _, success, density = simulated(described, inputs)
    np.testing.assert_allclose(log_success, np.log(success), rtol=0, atol=1e-9)
    state = state if state.ndim == 3 else state[:, :, None] * state[:, None].conj()
    np.testing.assert_allclose(state, density, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["rSTN", "uCTNS", "uSCTN"])
def test_a_batch_in_parts(x64, monkeypatch, name):
    monkeypatch.setattr("qtn.contraction.tuning.PART_BYTES", 1500)
    described = random_model(name, **({"window": 2} if name == "uCTNS" else {}))
    batch = check(described, random_inputs(SHORT))
    assert len(batch.rows) > 1


def test_networks_in_blocks_with_further_searches(x64, monkeypatch):
    monkeypatch.setattr("qtn.contraction.network.products.BLOCK_BOXES", 40)
    monkeypatch.setattr("qtn.contraction.network.search.ORDER_SEARCHES", ((-1, 1), (100, 3)))
    described, inputs = random_model("hSCTN"), random_inputs(MIXED)
    proba = qtn.from_dict(described).predict_proba(dataset(inputs))
    np.testing.assert_allclose(proba, simulated(described, inputs)[0], rtol=0, atol=1e-9)


def test_windows_in_chunks(x64, monkeypatch):
    monkeypatch.setattr("qtn.contraction.convolution.plan.CHUNK_NUMBERS", 1000)
    batch = check(random_model("uCTNS", window=4), random_inputs([4, 9, 5, 12, 6]))
    assert batch.shape.engine.buckets[0].chunks > 1


@pytest.mark.parametrize("name", ["rSTN", "hCTNS", "rSCTN"])
def test_a_row_ignores_its_batch_mates(name):
    described = random_model(name, classes=3, **({"window": 4} if name == "hCTNS" else {}))
    inputs = random_inputs([3, 9, 4, 6, 5, 8] * 5)
    model, expected = qtn.from_dict(described), simulated(described, inputs)[0]
    data, orders = dataset(inputs), []
    for seed in (0, 1):
        batches = list(model.batches(data, 12, key=jax.random.key(seed)))
        proba = np.concatenate([np.asarray(model(batch))[batch.mask] for batch in batches])
        labels = np.concatenate([batch.labels[batch.mask] for batch in batches])
        distances = abs(proba[:, None] - expected).max(-1) + (labels[:, None] != data.label_indices([0, 1]))
        assert len(proba) == len(inputs)
        assert distances.min(0).max() < 1e-4 and distances.min(1).max() < 1e-4
        orders.append(distances.argmin(1).tolist())
    assert orders[0] != orders[1]
