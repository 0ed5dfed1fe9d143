"""What qtn 0.1.0 stored keeps opening, and gives the same results."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import qtn

RELEASED = Path(__file__).parent / "reference" / "released"
EXPECTED = json.loads((RELEASED / "expected.json").read_text("utf-8"))


@pytest.fixture
def released(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "released"))


@pytest.mark.parametrize("folder", ["run", "sweep"])
def test_a_folder_gives_its_model(released, folder):
    proba = qtn.load(folder).predict_proba(qtn.read_dataset("data/test.jsonl")[:4])
    np.testing.assert_allclose(proba, EXPECTED[folder]["probabilities"], atol=1e-5)


def test_text_is_cut_as_it_was_in_training():
    proba = qtn.load(RELEASED / "scripts.safetensors").predict_proba(EXPECTED["scripts"]["texts"])
    np.testing.assert_allclose(proba, EXPECTED["scripts"]["probabilities"], atol=1e-5)


@pytest.mark.parametrize("name", ["embed-raw", "embed-nn"])
def test_a_model_that_started_from_embeddings_finds_them_beside_itself(name):
    proba = qtn.load(RELEASED / f"{name}.safetensors").predict_proba(EXPECTED[name]["texts"])
    np.testing.assert_allclose(proba, EXPECTED[name]["probabilities"], atol=1e-5)


def test_a_checkpoint_resumes_as_the_released_version_would_have(released, cli):
    command = *EXPECTED["run"]["command"], "--out", "run", "--resume"
    cli.text(*command, "--epochs", 5)
    cli.text(*command, "--epochs", 8)  # the checkpoint is now in format 2
    with open("run/history.csv") as file:
        losses = [float(row["val_loss"]) for row in csv.DictReader(file)]
    np.testing.assert_allclose(losses, EXPECTED["run"]["val_loss_of_8_epochs"], atol=1e-4)
    proba = qtn.load("run").predict_proba(qtn.read_dataset("data/test.jsonl")[:4])
    np.testing.assert_allclose(proba, EXPECTED["run"]["probabilities_after_8_epochs"], atol=1e-3)


def test_a_checkpoint_refuses_other_validation_data(released, cli):
    result = cli.run(*EXPECTED["run"]["command"], "--out", "run", "--resume", "--val", "data/test.jsonl")
    assert result.exit_code == 1 and "other data or settings" in result.stderr


def test_a_sweep_resumes_to_its_table(released, cli):
    (report,) = cli.json(*EXPECTED["sweep"]["command"], "--out", "sweep", "--resume")
    for row, before in zip(report["rows"], EXPECTED["sweep"]["rows"], strict=True):
        assert (row["model"], row["learning_rate"]) == (before["model"], before["learning_rate"])
        assert (row["val"], row["test"]) == (before["val"], before["test"])
    proba = qtn.load("sweep").predict_proba(qtn.read_dataset("data/test.jsonl")[:4])
    np.testing.assert_allclose(proba, EXPECTED["sweep"]["probabilities"], atol=1e-5)
