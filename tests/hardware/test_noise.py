"""The noisy semantics against the oracle, which puts each error after its gate in the exported circuit."""

import equinox as eqx
import jax
import numpy as np
import pytest

import qtn
from qtn.models.noise import class_shares, log_shares
from qtn.models.running import read_all
from tests.circuit_oracle import exact_probabilities
from tests.hardware.models import discocat_model, parsed, sequence_model

TEXTS = ["old owls see old mice", "old mice", "old"]


def both(model, noise, device="H2-1"):
    """Each class's share of all shots: by the semantics, and by the oracle."""
    noisy = model.with_noise(noise)
    shares, _ = class_shares(read_all(noisy, noisy.encode(TEXTS), log_shares), 2)
    circuits = [circuit for text in TEXTS for circuit in qtn.export(model, text, device=device).circuits]
    return shares, np.array([np.multiply(*exact_probabilities(circuit, 2, noise)) for circuit in circuits])


@pytest.mark.parametrize(
    ("name", "effect", "device"),
    [("hTTN", "postselect", "H2-1"), ("uPTN", "discard", "Helios-1"), ("uCTNS", "postselect", "Helios-1")],
)
def test_errors_of_two_qubit_gates_are_exact(name, effect, device):
    np.testing.assert_allclose(
        *both(sequence_model(name, effect), qtn.Noise(two_qubit=0.1), device), atol=1e-5
    )


def test_errors_of_reading_are_exact_under_discard():
    np.testing.assert_allclose(
        *both(sequence_model("uCTN", "discard"), qtn.Noise(measurement=0.1)), atol=1e-5
    )


@pytest.mark.parametrize(
    ("effect", "noise", "missed"),
    [("discard", qtn.Noise(one_qubit=0.03), 0.15), ("postselect", qtn.Noise(measurement=0.03), 0.35)],
)
def test_errors_that_depend_on_the_compiler_are_nearly_right(effect, noise, missed):
    model = sequence_model("uTTN", effect)
    (shares, expected), (ideal, _) = both(model, noise), both(model, qtn.Noise())
    assert (abs(shares - expected).max(1) < missed * abs(ideal - expected).max(1)).all()


@pytest.mark.parametrize(
    ("name", "effect", "device"), [("uTTN", "discard", "H2-1"), ("uCTN", "postselect", "Helios-1")]
)
def test_the_noisy_model_agrees_with_the_noisy_emulator(name, effect, device):
    model, noise, shots = sequence_model(name, effect), qtn.Noise(0.02, 0.1, 0.03), 4000
    noisy, exported = (
        model.with_noise(noise),
        qtn.export(model, "old owls see mice", device=device, retry=False),
    )
    expected, _ = class_shares(read_all(noisy, noisy.encode(["old owls see mice"]), log_shares), 2)
    sampled, errors = (
        exported.shares(exported.sample(shots, noisy=noise)),
        np.sqrt(expected * (1 - expected) / shots),
    )
    assert (abs(sampled - expected) < 4 * errors).all()
    assert (abs(sampled - exported.exact * np.exp(exported.log_success)) > 4 * errors).any()


def test_noise_is_differentiable_and_saved(x64, tmp_path):
    noisy = sequence_model("uTTN", "postselect").with_noise(qtn.Noise(0.01, 0.05, 0.02))
    (batch,) = noisy.batches(qtn.Dataset(TEXTS, labels=[0, 1, 1]), 3)
    loss = eqx.filter_jit(eqx.filter_value_and_grad(lambda model: model.loss(batch)))
    ends = [loss(jax.tree.map(lambda x, step=step: x + step, noisy))[0] for step in (1e-6, -1e-6)]
    slope = sum(x.sum() for x in jax.tree.leaves(loss(noisy)[1]))
    assert float(slope) == pytest.approx(float(ends[0] - ends[1]) / 2e-6, rel=1e-6)
    qtn.save(noisy, tmp_path)
    assert eqx.tree_equal(qtn.load(tmp_path), noisy)


def test_noise_refuses_what_it_cannot_model():
    model, data = sequence_model("uTTN", "discard"), qtn.Dataset(TEXTS, labels=[0, 1, 1])
    assert model.with_noise("H2-1").semantics == model.with_noise(qtn.Noise.of("H2-1E")).semantics
    with pytest.raises(ValueError, match="H1-1 was retired"):
        model.with_noise("H1-1")
    with pytest.raises(ValueError, match="from 0 to 1"):
        qtn.Noise(two_qubit=1.5)
    with pytest.raises(TypeError, match=r"Expected a qtn\.Noise"):
        model.with_noise(0.1)
    with pytest.raises(ValueError, match="boxes of gates"):
        qtn.TTN(data, ansatz="isometry", key=jax.random.key(0)).with_noise("H2-1")
    with pytest.raises(ValueError, match="not for DisCoCat"):
        discocat_model(parsed("owls hoot"))[0].with_noise("H2-1")
