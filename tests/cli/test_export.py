import json

import jax
import numpy as np
import pytest
from pytket import Circuit

import qtn


@pytest.fixture(autouse=True)
def saved(here):
    words = {"fine": [0.3, 1.0, 0.2], "dull": [2.0, 0.4, 1.1], "film": [0.9, 0.1, 2.2]}
    data = qtn.Dataset(["fine film", "dull film"], ["pos", "neg"])
    plain = qtn.PTN(data, effect="discard", key=jax.random.key(0)).to_dict()
    plain["angles"]["words"] |= words
    qtn.save(qtn.from_dict(plain), "model.safetensors")
    (here / "inputs.txt").write_text("fine film\ndull film\n")


def test_a_text_becomes_files_that_are_replaced_only_when_asked(cli, here):
    command = "export", "model.safetensors", "fine dull film", "--out", "out"
    (narrow,) = cli.json(*command, "--device", "H2-1", "--shots", 50)
    assert (narrow["qubits"], narrow["shots"], narrow["device"]) == (2, 50, "H2-1")
    assert (here / "out/circuit-0.qasm").read_text().startswith("OPENQASM")
    assert "--overwrite" in cli.error(*command)
    assert "P(pos)" in cli.text(*command, "--no-reuse", "--overwrite")
    assert Circuit.from_dict(json.loads((here / "out/circuit-0.json").read_text())).n_qubits == 3


def test_emulated_samples_match_the_model(cli, here):
    command = "export", "model.safetensors", "--file", "inputs.txt", "--emulate", "--out", "out"
    rows = cli.json(*command)
    exact = [row["probabilities"] for row in cli.json("predict", "model.safetensors", "inputs.txt")]
    np.testing.assert_allclose([row["probabilities"] for row in rows], exact, atol=1e-5)
    np.testing.assert_allclose([row["sampled"] for row in rows], exact, atol=0.12)
    assert sorted(path.name for path in (here / "out").iterdir()) == ["input-1", "input-2", "samples.png"]
    assert "sampled" in cli.text(*command, "--overwrite", "--shots", 5)


def test_bad_requests_write_nothing(cli, here):
    command = "export", "model.safetensors", "--out", "out"
    assert "'H9'" in cli.error(*command, "fine film", "--device", "H9")
    assert "either" in cli.error(*command)
    assert "either" in cli.error(*command, "fine film", "--file", "inputs.txt")
    assert not (here / "out").exists()


def test_helios_retries_the_shots_that_would_almost_all_fail(cli, here):
    qtn.save(qtn.TTN(qtn.Dataset(["fine", "dull"], [0, 1]), key=jax.random.key(0)), "tree.safetensors")
    (here / "long.txt").write_text("fine\n" + "fine dull " * 8)
    command = "export", "tree.safetensors", "--file", "long.txt", "--device", "Helios-1", "--shots", 20
    result = cli.run(*command, "--no-retry", "--emulate", "--noisy", "--out", "out", "--json")
    assert "almost all shots of 1 of 2 inputs would fail" in result.stderr
    assert [json.loads(line)["shots_kept"] for line in result.stdout.splitlines()] == [20, 0]
    assert (here / "out/input-2/circuit-0.hugr").exists()
    result = cli.run(*command)
    assert "Retries" in result.stdout and not result.stderr
    assert "--noisy needs --emulate" in cli.error(*command, "--noisy")


def test_a_regression_model_exports_its_number(cli, here):
    data = qtn.Dataset(["fine film", "dull film"], [4.5, 1.25])
    model = qtn.TTN(data, head="regression", key=jax.random.key(0))
    qtn.save(model, "stars.safetensors")
    (record,) = cli.json("export", "stars.safetensors", "fine film", "--emulate", "--out", "out")
    assert record["lower"] < record["values"] < record["upper"]
    assert (here / "out/samples.png").exists()
