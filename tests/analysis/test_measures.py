import functools

import jax
import numpy as np
import pytest

import qtn
from qtn import analysis
from qtn_circuits import Ansatz9, Gate, Sim14, Sim15
from qtn_parse import Diagram

KEY = jax.random.key(0)
ADJECTIVE = Diagram.from_dict(
    {
        "words": [
            {"word": "very", "type": ["n", "n.l"]},
            {"word": "very", "type": ["n", "n.l"]},
            {"word": "good", "type": ["n"]},
        ],
        "cups": [[1, 2], [3, 4]],
    }
)


class Own:
    """A user's ansatz that is no subclass."""

    def __init__(self, *gates):
        self.list = gates

    def gates(self, n_qubits):
        return self.list


@pytest.mark.parametrize("qubits", [1, 2, 3])
def test_haar_states(qubits):
    states, dim = analysis.haar_states(qubits, key=KEY), 2**qubits
    result = analysis.expressibility(states)
    assert 0 < result.kl < 0.012 and result.kl == pytest.approx(result.floor, rel=0.5)
    middles = (np.arange(75) + 0.5) / 75
    np.testing.assert_allclose(result.haar, (dim - 1) * (1 - middles) ** (dim - 2) / 75, atol=1e-4)
    assert analysis.entangling_capability(states) == pytest.approx((dim - 2) / (dim + 1), abs=0.01)


def test_floor_is_the_bias_of_a_histogram():
    assert analysis.expressibility(analysis.haar_states(1, key=KEY)).floor == pytest.approx(74 / 10_000, 0.05)


@pytest.mark.parametrize("qubits", [2, 12])
def test_idle_circuit_reaches_the_upper_bound(qubits):
    states = analysis.ansatz_states(Own(), qubits, 10, key=KEY)
    assert analysis.expressibility(states).kl == pytest.approx((2**qubits - 1) * np.log(75))
    assert analysis.entangling_capability(states) == 0


def test_states_on_a_circle_follow_the_arcsine_law():
    states = analysis.ansatz_states(Own(Gate("H", 0), Gate("Rz", 0)), 2, 40_000, key=KEY)
    bins = np.diff(2 / np.pi * np.arcsin(np.sqrt(np.linspace(0, 1, 76))))
    result = analysis.expressibility(states[:, ::2])
    assert result.kl == pytest.approx(bins @ np.log(75 * bins), abs=0.015)


@pytest.mark.parametrize(
    ("amplitudes", "expected"),
    [
        ([1, 0, 0, 1], 1),
        ([1, 0, 0, 0, 0, 0, 0, 1j], 1),
        ([0, 1, 1, 0, 1, 0, 0, 0], 8 / 9),
        (np.kron([1, 0, 0, 1], [1, 2j]), 2 / 3),
        (functools.reduce(np.kron, [[1, 2], [3, 1j], [1, -1]]), 0),
    ],
    ids=["Bell", "GHZ", "W", "Bell and one", "product"],
)
def test_meyer_wallach(amplitudes, expected):
    assert analysis.meyer_wallach(amplitudes / np.linalg.norm(amplitudes)) == pytest.approx(expected)


def test_entangling_capability():
    assert analysis.entangling_capability(analysis.ansatz_states(Ansatz9(), 4, 50, key=KEY)) > 0.9999
    states = analysis.ansatz_states(Own(Gate("Ry", 0), Gate("CX", (0, 1))), 2, key=KEY)
    assert analysis.entangling_capability(states) == pytest.approx(0.5, abs=0.01)  # the mean of sin^2


@pytest.mark.parametrize("diagram", [analysis.states.TRANSITIVE, ADJECTIVE], ids=["transitive", "repeated"])
def test_discocat_states_are_the_model_s(diagram, monkeypatch):
    drawn = []

    def record(rng, *shape):
        drawn.append(rng.uniform(0, 2 * np.pi, shape))
        return drawn[-1]

    monkeypatch.setattr(analysis.states, "random_angles", record)
    qubits = {"n": 2, "s": 1}
    states = analysis.discocat_states(Sim14(), qubits, 2, diagram=diagram, key=KEY)
    keys = dict.fromkeys(word.key for word in diagram.words)
    words = {key: angles[1].tolist() for key, angles in zip(keys, drawn, strict=True)}
    model = qtn.from_dict({"model": "DisCoCat", "qubits": qubits, "angles": {"words": words}})
    (expected,) = model.read(qtn.Dataset(["text"], diagrams=[diagram]), "state")
    assert abs(np.vdot(expected, states[1])) == pytest.approx(1, abs=1e-5)


def test_complex_nouns_make_sim15_expressive():
    def kl(nouns):
        return analysis.expressibility(analysis.discocat_states(Sim15(2), {"n": nouns, "s": 2}, key=KEY)).kl

    assert kl(0) > 0.15 and kl(1) < 0.02


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analysis.expressibility(np.ones((4, 2))), "norm 1"),
        (lambda: analysis.expressibility(np.full((4, 2), np.nan)), "norm 1"),
        (lambda: analysis.expressibility(np.eye(3)), "2, 4, 8"),
        (lambda: analysis.expressibility(np.eye(2)[:1]), "two or more"),
        (lambda: analysis.expressibility(np.eye(2), bins=1), "bins"),
        (lambda: analysis.meyer_wallach([]), "2, 4, 8"),
        (lambda: analysis.ansatz_states("sim14", 0, key=KEY), "qubits"),
        (lambda: analysis.ansatz_states("sim14", 2, 0, key=KEY), "samples"),
        (lambda: analysis.ansatz_states("sim14", 10**9, key=KEY), "memory"),
        (lambda: analysis.haar_states(40, key=KEY), "memory"),
        (lambda: analysis.discocat_states("sim14", {"n": 20}, key=KEY), "memory"),
        (lambda: analysis.discocat_states("sim14", {"s": 0}, key=KEY), "no qubits"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
