"""What qtn 0.1.0 stored keeps opening, and gives the same results."""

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
