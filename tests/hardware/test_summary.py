import json
import math

import pytest
from pytket.circuit import OpType

from tests.hardware import programs
from tests.hardware.programs import coin, export


def test_the_summary_describes_the_compiled_circuit():
    program = programs.ctn(4)
    compiled = export(program, device="H2-1")
    (circuit,), summary = compiled.circuits, compiled.summarise(shots=500)
    count = circuit.n_gates_of_type
    readings = count(OpType.Measure) + count(OpType.Reset)
    weight = count(OpType.PhasedX) + 10 * count(OpType.ZZPhase) + 5 * (circuit.n_qubits + readings)
    assert summary.credits == pytest.approx(5 + 500 * weight / 5000)
    assert (summary.gates, summary.depth) == (circuit.n_gates - readings, circuit.depth())
    assert "estimate" not in str(summary)

    before = export(program).summarise(shots=500)
    assert "an estimate before compilation" in str(before)
    assert summary.credits <= before.credits < 2 * summary.credits


@pytest.mark.parametrize(("heads", "success", "shots"), [(0.5, 1, 625), (0.8, 0.1, 4000), (1, 0.5, 100)])
def test_shots_needed(heads, success, shots):
    summary = export(coin(heads, [success])).summarise(error=0.02)
    assert (summary.shots_needed, summary.note) == (shots, None)


def test_windows_share_the_error_and_add_their_prices():
    one, two = export(coin(0.5, [1])), export(coin(0.5, [1]), coin(0.5, [0.5]))
    assert two.summarise(error=0.01).shots_needed == (0.25 + 0.5) / 4 * 100**2
    assert two.summary.credits == 2 * one.summary.credits
    assert two.summary.success_probability == pytest.approx(0.5)


def test_only_a_postselected_circuit_is_pointed_to_discard():
    hopeless = export(coin(0.5, [1e-6] * 500)).summary
    assert "1.00e-3000" in str(hopeless)
    assert "2.78e+3002" in str(hopeless)
    assert "discard" in hopeless.note
    assert json.loads(json.dumps(hopeless.to_dict(), allow_nan=False))["shots_needed"] is None
    assert "several jobs" in export(programs.path(2)).summarise(error=0.001).note


@pytest.mark.parametrize("arguments", [{"shots": 0}, {"shots": 1.5}, {"error": 0}, {"error": math.nan}])
def test_bad_arguments_are_named(arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))} must"):
        export(programs.path(2)).summarise(**arguments)
