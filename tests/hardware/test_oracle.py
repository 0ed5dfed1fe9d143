import numpy as np
import pytest
from pytket.circuit import Bit, Circuit

from tests.circuit_oracle import exact_probabilities


def test_the_oracle_follows_resets_conditions_and_checks():
    circuit = Circuit(2)
    label, check, feed = (
        circuit.add_c_register(*spec) for spec in (("label", 2), ("check0", 1), ("feed", 1))
    )
    circuit.Ry(1 / 3, 0).Measure(circuit.qubits[0], feed[0]).Reset(0)  # Reads 1 a quarter of the time.
    circuit.X(1, condition=Bit("feed", 0))
    circuit.H(0).Measure(circuit.qubits[0], check[0])
    circuit.Measure(circuit.qubits[1], label[0]).Measure(circuit.qubits[0], label[1])
    probabilities, success = exact_probabilities(circuit, 3)
    np.testing.assert_allclose(probabilities, [0.75, 0, 0.25], atol=1e-14)
    assert success == pytest.approx(0.5)
    assert exact_probabilities(circuit, 2)[1] == pytest.approx(0.375)
