import numpy as np
import pytest

from qtn_circuits import Block, Circuit, Gate, Program
from qtn_circuits.outcomes import outcomes
from tests.hardware import programs

GHZ = Circuit(18, [Gate("Ry", 0), *(Gate("CX", (0, i)) for i in range(1, 18))])


def test_nothing_underflows_at_10000_tokens():
    merge = Circuit(2, [Gate("Ry", 0), Gate("H", 1)])
    blocks = tuple(Block(merge, np.array([1e-4]), (0, i), (i,)) for i in range(1, 10_001))
    result = outcomes([Program(blocks, (0,), True, 2)])
    np.testing.assert_allclose(result.probabilities, [[np.cos(0.5) ** 2, np.sin(0.5) ** 2]])
    assert result.log_success == pytest.approx(-10_000 * np.log(2))


def test_wide_states_and_effects_are_vectors():
    effect = Block(Circuit(17, [Gate("H", i) for i in range(17)]), np.zeros(0), *[tuple(range(1, 18))] * 2)
    program = Program((Block(GHZ, np.array([np.pi / 3]), tuple(range(18))), effect), (0,), True, 2)
    np.testing.assert_allclose(outcomes([program]).shares, np.array([[0.75, 0.25]]) / 2**17)


def test_a_tensor_too_large_is_refused_but_its_circuit_is_exported():
    qubits = tuple(range(18))
    blocks = Block(GHZ, np.ones(1), qubits), Block(GHZ, np.ones(1), qubits, qubits[1:])
    exported = programs.export(Program(blocks, (0,), False, 2))
    assert exported.circuits[0].n_qubits == 18
    assert exported.summary.success_probability == 1
    with pytest.raises(ValueError, match=r"a tensor of 2\^36 numbers"):
        exported.probabilities  # noqa: B018


def test_an_impossible_program_has_no_shares():
    np.testing.assert_allclose(
        outcomes([programs.impossible(), programs.coin(0.2)]).shares, [[0, 0], [0.8, 0.2]]
    )
