import dataclasses

import jax
import numpy as np
import pytest
from pytket.circuit import OpType

import qtn
from qtn_circuits import Isometry
from tests.circuit_oracle import exact_probabilities
from tests.hardware.models import SENTENCE, SPECIES, discocat_model, parsed, sequence_model, triangle
from tests.hardware.programs import assert_right

TOKENS = [f"w{i}" for i in range(64)]


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


def check(model, data):
    (expected,) = model.predict_proba(data)
    plain = qtn.export(model, data)
    np.testing.assert_allclose(plain.probabilities, expected, atol=1e-9)
    for exported in (plain, qtn.export(model, data, device="H2-1")):
        assert_right(exported, expected, np.exp(exported.log_success))
    return plain


@pytest.mark.parametrize("effect", ["postselect", "discard"])
@pytest.mark.parametrize("name", SPECIES)
def test_every_species_exports_its_own_probabilities(name, effect):
    exported = check(sequence_model(name, effect), SENTENCE)
    assert len(exported.circuits) == (2 if name.endswith("CTNS") else 1)


@pytest.mark.parametrize("q_n", [1, 2])
def test_discocat_loses_its_cups(q_n):
    exported = check(*discocat_model(parsed("owls see mice"), q_n))
    assert exported.summary.qubits == exported.circuits[0].n_bits == 2 * q_n + 1


def test_discocat_with_spiders():
    diagram = parsed("the owls and mice hoot", "determiner", "coordination")
    assert any(word.kind == "spider" for word in diagram.words)
    check(*discocat_model(diagram))


def test_a_cup_on_a_cycle_halves_the_success_probability():
    model, data = discocat_model(triangle())
    assert check(model, data).log_success == pytest.approx(model.read(data, "log_success") - np.log(2))


@pytest.mark.parametrize(("feed_forward", "layers", "gates"), [(False, 1, 295), (True, 2, 232)])
def test_the_64_token_ctn_beats_the_papers_360_gates(feed_forward, layers, gates):
    model = sequence_model("uCTN", "discard", TOKENS, layers)
    exported = qtn.export(model, " ".join(TOKENS), device="H2-1", feed_forward=feed_forward)
    assert exported.circuits[0].n_qubits == 11
    assert exported.circuits[0].n_gates_of_type(OpType.ZZPhase) == exported.summary.two_qubit_gates <= gates
    assert_right(exported, exported.probabilities, 1)


def test_export_compiles_nothing(caplog):
    model = sequence_model("hTTN", "postselect")
    with jax.log_compiles():
        assert qtn.export(model, "old mice see owls").summary.qubits == 3
    assert not caplog.records


def scattered(model):
    """The model far from its start, so that a misplaced gate shows."""
    return model.with_parts(boxes=model.boxes.jittered(0.7, np.random.default_rng(0)))


@pytest.mark.parametrize(
    ("effect", "qubits", "complex_"),
    [("postselect", 2, False), ("postselect", 1, True), ("discard", 1, True)],
)
def test_an_isometry_model_exports_what_the_engine_computes(effect, qubits, complex_):
    data = qtn.Dataset(["old owls see", "mice"], labels=[0, 1])
    settings = {"ansatz": Isometry(complex_), "qubits": qubits, "effect": effect}
    model = scattered(qtn.TTN(data, key=jax.random.key(0), **settings))
    exported = check(model, data[0])
    assert exported.log_success == pytest.approx(model.read(data[0], "log_success"), abs=1e-9)


@pytest.mark.parametrize(
    ("head", "labels", "circuits"),
    [
        ("observables", ["a", "b", "c"], 2),
        ("regression", [1.5, 7.25, -3.5], 1),
        ("multilabel", [["a"], ["b"], []], 2),
    ],
)
def test_a_head_of_observables_is_measured_in_their_bases(head, labels, circuits):
    data = qtn.Dataset(["old owls see", "mice", "owls"], labels=labels)
    ansatz = "ansatz14" if head == "regression" else "isometry"
    model = scattered(qtn.TTN(data, head=head, ansatz=ansatz, key=jax.random.key(0)))
    task, outputs = model.head.task, model.read(data, "outputs")
    task = task.calibrated(outputs, task.targets(data))
    model = model.with_parts(head=dataclasses.replace(model.head, task=task))
    exported = qtn.export(model, data[0], device="H2-1")
    frequencies = [exact_probabilities(circuit, 2**model.qubits)[0] for circuit in exported.circuits]
    assert len(frequencies) == circuits
    for values in (exported.values, exported.observables.values(np.array(frequencies))):
        np.testing.assert_allclose(values, np.ravel(task.values(outputs)[0]), atol=1e-5)
    estimate = exported.emulate(400)
    assert (abs(estimate.values - exported.values) < 4 * estimate.standard_errors).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ansatz": "tensor"}, "no quantum circuit"),
        ({"activation": "tanh"}, "no quantum circuit"),
        ({"head": "linear"}, "no expectations of observables"),
    ],
)
def test_a_model_that_no_circuit_computes_is_refused(settings, message):
    data = qtn.Dataset(["old owls", "mice"], labels=[0, 1])
    with pytest.raises(ValueError, match=message):
        qtn.export(qtn.TTN(data, key=jax.random.key(0), **settings), "old owls")
