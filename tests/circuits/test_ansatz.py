import numpy as np
import pytest

from qtn_circuits import IQP, Ansatz9, Ansatz14, Circuit, Gate, GateLists, Sim14, Sim15
from tests.simulator import Register, box_gates


@pytest.mark.parametrize("n", [1, 2, 3, 4])
@pytest.mark.parametrize(("name", "cls"), [("ansatz14", Ansatz14), ("ansatz9", Ansatz9)])
def test_the_papers_gate_lists(name, cls, n):
    expected = box_gates({"ansatz": name, "layers": 2}, n)
    assert cls(layers=2).circuit(n).to_list() == list(map(list, expected))


@pytest.mark.parametrize("ansatz", [Sim14(), Sim15(layers=2), IQP(layers=2)], ids=repr)
def test_unitaries(ansatz):
    circuit = ansatz.circuit(3)
    angles = np.random.default_rng(0).uniform(-3, 3, circuit.n_angles)
    register = Register({"ansatz": {"3": circuit.to_list()}})
    wire = register.fresh(3)
    register.state = np.eye(8).reshape(2, 2, 2, 8)
    register.run(wire, angles)
    np.testing.assert_allclose(circuit.unitary(angles), register.state.reshape(8, 8), atol=1e-5)


def test_gate_lists_know_their_widths():
    saved = GateLists.from_lists({"2": IQP().circuit(2).to_list()})
    assert saved.circuit(2) == IQP().circuit(2)
    with pytest.raises(ValueError, match="none for 3"):
        saved.circuit(3)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Gate("U3", 0), "Unknown gate"),
        (lambda: Gate("CX", (1, 1)), "distinct"),
        (lambda: Circuit(1, [Gate("H", 1)]), "outside"),
        (lambda: Ansatz14(layers=0), "from 1 up"),
        (lambda: Ansatz14().circuit(2).state([0.0]), "takes 8 angles"),
    ],
)
def test_mistakes(build, message):
    with pytest.raises(ValueError, match=message):
        build()
