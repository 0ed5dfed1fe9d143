import jax
import numpy as np
import pytest

import qtn
from qtn import analysis
from qtn.analysis import length, sampling
from qtn.analysis.gradients import statistics
from qtn_circuits import Ansatz, Circuit, Gate, Sim14

KEY = jax.random.key(0)


class Product(Ansatz):
    def gates(self, n_qubits):
        return [Gate("Ry", i) for i in range(n_qubits)]


def dense_state(circuit, angles, state=None):
    state = np.eye(2**circuit.n_qubits)[0] if state is None else state
    state, angles = state.reshape([2] * circuit.n_qubits), iter(angles)
    for gate in circuit.gates:
        n = len(gate.qubits)
        matrix = gate.matrix(next(angles) if gate.is_rotation else 0).reshape([2] * 2 * n)
        state = np.moveaxis(
            np.tensordot(matrix, state, (range(n, 2 * n), gate.qubits)), range(n), gate.qubits
        )
    return state.ravel()


def differences(function, angles, step=1e-6):
    return (
        np.array([function(angles + d) - function(angles - d) for d in step * np.eye(len(angles))]) / 2 / step
    )


def test_gradients_match_finite_differences(monkeypatch):
    monkeypatch.setattr(sampling, "_CHUNK_AMPLITUDES", 16)
    circuit = Circuit(3, [Gate("H", 1), *Sim14().gates(3)])
    angles = np.random.default_rng(0).uniform(0, 6, (3, circuit.n_angles))

    def losses(angles):
        p = abs(dense_state(circuit, angles)[0]) ** 2
        return np.array([p, -np.log(p), -np.log(1 - p)])

    found = analysis.circuit_gradients(circuit, angles)
    assert list(found) == ["expectation", "y=0", "y=1"]
    expected = [differences(losses, row) for row in angles]
    np.testing.assert_allclose(np.stack(list(found.values()), -1), expected, atol=1e-4)


def test_product_circuit_has_its_exact_variance():
    rows = analysis.gradients_by_qubits(Product(), [2, 4], 20_000, angle=None, key=KEY)
    for row in rows:
        assert (row["ansatz"], row["layers"]) == ("product", None)
        if row["loss"] == "expectation":  # dP = -sin(t) / 2 times cos^2(t / 2) for each other qubit
            assert row["variance"] == pytest.approx((3 / 8) ** (row["qubits"] - 1) / 8, rel=0.05)
            assert abs(row["mean"]) < 4 * row["mean_error"]
    assert analysis.decay(rows)["expectation"] == pytest.approx(3 / 8, rel=0.03)


def test_only_label_0_escapes_the_plateau():
    rows = analysis.gradients_by_qubits(Sim14(2), [3, 7], key=KEY)
    factors = analysis.decay(rows)
    assert factors["expectation"] < 0.35 and factors["y=1"] < 0.35 and factors["y=0"] > 0.7
    assert analysis.decay(rows, "median_square")["y=0"] == pytest.approx(1, abs=0.1)


def test_statistics():
    values = np.random.default_rng(0).normal(3, 2, (9, 1))
    expected = values.mean(), values.std(ddof=1) / 3, values.var(ddof=1), np.median(values**2)
    assert tuple(statistics(values).values()) == pytest.approx(expected)


def test_length_matches_finite_differences(monkeypatch):
    drawn, draws = [], length._draws
    monkeypatch.setattr(length, "_draws", lambda *args: (drawn.append(x) or x for x in draws(*args)))
    rows = analysis.gradients_by_length(qtn.PTN, 3, 4, starts="random", ansatz=Sim14(), key=KEY)
    one, two = Sim14().circuit(1), Sim14().circuit(2)

    def loss(angles, label):
        words, merge, classifier = angles[:9].reshape(3, 3), angles[9:17], angles[17:]
        state = dense_state(one, words[0])
        for word in words[1:]:
            state = dense_state(two, merge, np.kron(state, dense_state(one, word)))[::2]
        p = abs(dense_state(one, classifier, state)) ** 2
        return -np.log(p[label] / p.sum())

    flat = [np.concatenate([x["words"][:3].ravel(), x["merges"][0], x["classifier"][0]]) for x in drawn]
    gradients = np.array([differences(lambda x, i=i: loss(x, i % 2), x) for i, x in enumerate(flat)])
    columns = {"first word": range(3), "words": range(9), "merges": range(9, 17), "classifier": range(17, 20)}
    assert [row["boxes"] for row in rows] == list(columns)
    for row in rows:
        expected = statistics(gradients[:, columns[row["boxes"]]])
        assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_default_start_keeps_distant_words_trainable():
    rows = analysis.gradients_by_length(qtn.STN, [1, 2, 32], 32, sharing="rule", key=KEY)
    size = {(row["start"], row["length"]): row["median_square"] for row in rows if row["boxes"] == "words"}
    assert size["default", 32] == pytest.approx(size["default", 2], rel=0.3)
    assert size["random", 32] < size["random", 2]
    assert {row["boxes"] for row in rows if row["length"] == 1} == {"first word", "words", "classifier"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analysis.gradients_by_qubits("sim14", [2, 60], key=KEY), "memory"),
        (lambda: analysis.gradients_by_qubits("sim14", [], key=KEY), "at least one"),
        (lambda: analysis.gradients_by_qubits("sim14", 2.5, key=KEY), "whole number"),
        (lambda: analysis.gradients_by_qubits("sim14", 2, 1, key=KEY), "samples"),
        (lambda: analysis.gradients_by_qubits("iqp", 2, angle=1, key=KEY), "no angle 1"),
        (lambda: analysis.circuit_gradients(Sim14().circuit(2), np.zeros(8)), "rows of 8 angles"),
        (lambda: analysis.decay([{"loss": "y=0", "qubits": 2, "variance": 1}]), "two or more"),
        (lambda: analysis.gradients_by_length(qtn.DisCoCat, key=KEY), "sequence model"),
        (lambda: analysis.gradients_by_length(qtn.TTN, starts=["zero"], key=KEY), "random, default"),
        (lambda: analysis.gradients_by_length(qtn.TTN, 10**10, key=KEY), "memory"),
        (lambda: analysis.gradients_by_length(qtn.TTN, qubits=20, key=KEY), "memory"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
