import jax
import numpy as np
import pytest
from pytket.circuit import OpType

import qtn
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
