import json
import re
import socket
from dataclasses import astuple

import numpy as np
import pytest
from pytket.circuit import OpType

from qtn_circuits import IQP, Ansatz, Ansatz9, Ansatz14, Gate, Sim14, Sim15
from qtn_circuits.hardware import Noise, export_programs
from qtn_circuits.hardware.devices import Device
from qtn_circuits.hardware.native import offline_backend
from tests.hardware import programs
from tests.hardware.programs import assert_right, export


class EveryGate(Ansatz):
    def gates(self, n_qubits):
        singles = ["H", "S", "T", "X", "Y", "Z", "Rx", "Ry", "Rz", "H"]
        pairs = ["CX", "CY", "CZ", "SWAP", "CRx", "CRy", "CRz", "Rxx", "Ryy", "Rzz"]
        for i, (single, pair) in enumerate(zip(singles, pairs, strict=True)):
            yield from (Gate(single, i % n_qubits), Gate(pair, (i % n_qubits, (i + 1) % n_qubits)))


def identity(rng, role, count):
    return np.zeros(count)


def quarter_turns(rng, role, count):
    return rng.integers(-4, 5, count) * np.pi / 2


def near_product(noise):
    def draw(rng, role, count):
        angles = noise * rng.normal(size=count)
        angles[0] += np.pi / 2 * (role == "word")
        angles[3:4] += np.pi * (role == "merge")
        return angles

    return draw


CASES = {
    "one token": lambda **s: programs.path(1, **s),
    "path": lambda **s: programs.path(4, ansatz=Sim14(), **s),
    "right path": lambda **s: programs.tree([2, 1, 0], ansatz=Sim15(layers=2), **s),
    "ctn": lambda **s: programs.ctn(4, ansatz=Ansatz14(layers=2), **s),
    "sctn": lambda **s: programs.tree([1, 2, 0, 0], filters=True, ansatz=IQP(layers=3), **s),
    "three classes": lambda **s: programs.path(3, n_classes=3, **s),
    "five classes, q=2": lambda **s: programs.path(2, q=2, n_classes=5, ansatz=Ansatz9(layers=2), **s),
    "q=2": lambda **s: programs.path(3, q=2, **s),
    "q=3": lambda **s: programs.path(2, q=3, ansatz=IQP(), **s),
    "every gate": lambda **s: programs.path(3, ansatz=EveryGate(), **s),
    "every gate, q=2": lambda **s: programs.path(2, q=2, ansatz=EveryGate(), **s),
    "identity": lambda **s: programs.ctn(4, draw=identity, **s),
    "quarter turns": lambda **s: programs.ctn(8, draw=quarter_turns, **s),
    "product": lambda **s: programs.ctn(4, draw=near_product(0), **s),
    "near product": lambda **s: programs.ctn(4, draw=near_product(1e-4), **s),
    "nearer product": lambda **s: programs.ctn(8, draw=near_product(1e-6), seed=2, **s),
}


def check_every_form(program):
    expected = programs.simulate(program)
    plain, compiled = export(program), export(program, device="H2-1")
    np.testing.assert_allclose(
        [*plain.probabilities, np.exp(plain.log_success[0])], np.hstack(expected), atol=1e-12
    )
    assert_right(plain, *expected)
    assert_right(compiled, *expected)
    backend = offline_backend()
    assert backend.valid_circuit(compiled.circuits[0])
    assert compiled.summary.qubits <= plain.summary.qubits
    assert (
        compiled.summary.two_qubit_gates <= backend.get_compiled_circuit(plain.circuits[0], 2).n_2qb_gates()
    )
    if not program.postselect:
        fed = export(program, feed_forward=True)
        assert_right(fed, *expected)
        assert backend.valid_circuit(fed.circuits[0])
        assert fed.summary.two_qubit_gates <= compiled.summary.two_qubit_gates


@pytest.mark.parametrize("postselect", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_every_form_is_right_and_no_worse_than_level_2(case, postselect):
    check_every_form(CASES[case](postselect=postselect))


def test_a_discocat_program_is_right():
    check_every_form(programs.discocat())


def test_compiling_without_reuse_resets_nothing():
    program = programs.tree([1, 0, 0])
    exported = export(program, reuse=False, device="H2-2", feed_forward=True)
    assert exported.circuits[0].n_gates_of_type(OpType.Reset) == 0
    assert_right(exported, *programs.simulate(program))


def test_export_and_compilation_open_no_socket(monkeypatch, tmp_path):
    attempts = []

    def refuse(*args, **kwargs):
        attempts.append(args)
        raise OSError("no network")

    monkeypatch.setattr(socket.socket, "__init__", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    assert export(programs.ctn(4), device="H2-1", feed_forward=True).write(tmp_path)
    assert not attempts


def test_a_wide_circuit_is_refused_before_compiling(monkeypatch):
    monkeypatch.delattr("qtn_circuits.hardware.export.compile_steps")
    with pytest.raises(ValueError, match=r"needs 57 qubits; H2-1 has 56\. Turn on qubit reuse"):
        export(programs.path(57), device="H2-1", reuse=False)
    with pytest.raises(ValueError, match=r"needs 33 qubits; H2-1E has 32\. Use a shorter"):
        export(programs.ctn(64, q=3), device="H2-1E")


def test_too_many_registers_are_refused(monkeypatch):
    monkeypatch.setattr("qtn_circuits.hardware.circuits.MAX_REGISTERS", 2)
    with pytest.raises(ValueError, match="needs 3 classical registers; H2-1 has 2"):
        export(programs.path(40, postselect=True), device="H2-1")


def test_error_rates_are_those_that_pytket_ships():
    for machine in offline_backend().api_handler.machine_list[1:]:
        specs, device = machine["noise_specs"], Device.named(machine["name"])
        reading = (specs["spam_error"]["p_meas_0"] + specs["spam_error"]["p_meas_1"]) / 2
        published = specs["1q_gate_error"]["p1"], specs["2q_gate_error"]["p2"], reading
        assert astuple(Noise.of(machine["emulator"])) == astuple(device.noise) == pytest.approx(published)
        assert device.qubits == machine["n_qubits"]


def test_qasm_keeps_rzz_in_its_native_range():
    for device in (None, "H2-1"):
        (text,) = export(programs.ctn(4, ansatz=EveryGate()), device=device).qasm()
        angles = [float(angle) for angle in re.findall(r"RZZ\((.*)\*pi\)", text)]
        assert min(angles) > -1 and max(angles) <= 1


def test_bad_arguments_are_named():
    program = programs.path(2)
    with pytest.raises(ValueError, match=r"Unknown device 'H9'\. Choose from H2-1, H2-2, Helios-1"):
        export(program, device="H9")
    with pytest.raises(ValueError, match="H1-1 was retired"):
        export(program, device="H1-1")
    with pytest.raises(ValueError, match="rate two_qubit to lie from 0 to 1"):
        Noise(two_qubit=float("nan"))
    with pytest.raises(ValueError, match="No shot of this input can count"):
        export(programs.impossible()).summarise()
    with pytest.raises(ValueError, match="angles are not finite"):
        export(programs.path(2, draw=lambda rng, role, count: np.full(count, np.nan)))
    with pytest.raises(ValueError, match="programs of 3 classes"):
        export_programs([program], classes="abc")


def test_writing_replaces_an_earlier_export_only_when_asked(tmp_path):
    assert len(export(programs.path(2), programs.path(3)).write(tmp_path)) == 5
    single = export(programs.path(4))
    with pytest.raises(FileExistsError):
        single.write(tmp_path)
    single.write(tmp_path, overwrite=True)
    assert {path.name for path in tmp_path.iterdir()} == {"circuit-0.qasm", "circuit-0.json", "summary.json"}
    assert (tmp_path / "circuit-0.qasm").read_text() == single.qasm()[0]
    assert json.loads((tmp_path / "summary.json").read_text())["classes"] == ["class 0", "class 1"]
