"""Ordinary uses that must give the right result, or say what is wrong."""

import shutil
from dataclasses import replace

import jax
import numpy as np
import pytest

import qtn
from qtn.heads.calibration import Calibration
from qtn_circuits import SchemeBuilder

KEY = jax.random.key(0)
TRAIN = qtn.Dataset(["fine film", "dull film"], labels=["pos", "neg"])


def test_a_third_wire_is_no_key():
    wires = SchemeBuilder()
    with pytest.raises(TypeError, match="two merges"):
        wires.merge(*map(wires.word, "abc"))


def test_texts_where_a_batch_belongs():
    model = qtn.TTN(TRAIN, ansatz="isometry", key=KEY)
    assert len(model.encode(["fine film"])) == 1
    with pytest.raises(TypeError, match="use `predict`"):
        model.state(["fine film"])


def test_pairs_keep_the_words_of_a_trained_encoder():
    encoder = qtn.TTN(TRAIN, ansatz="isometry", key=KEY)
    task = replace(
        encoder.head.task, calibration=Calibration(np.zeros(()), np.zeros(2))
    )  # as `fit` leaves it
    encoder = encoder.with_parts(head=replace(encoder.head, task=task))
    pairs = qtn.Dataset([("fine film", "fine"), ("fine film", "dull")], labels=[1, 0])
    assert np.array_equal(qtn.Pairs(encoder, pairs, key=KEY).angles["words"], encoder.angles["words"])


def test_a_model_moves_with_its_vectors_and_names_no_absolute_path(tmp_path):
    (old := tmp_path / "old").mkdir()
    (old / "words.vec").write_text("fine 1 0\ndull -1 0\nfilm 0 1\n")
    qtn.save(qtn.TTN(TRAIN, ansatz="isometry", embeddings=old / "words.vec", key=KEY), old / "run/model")
    assert tmp_path.name.encode() not in (old / "run/model").read_bytes()
    new = shutil.move(old, tmp_path / "new")
    assert qtn.load(new / "run/model").boxes.word_map.vectors(["fine"])[0, 0] > 0


def test_a_run_that_learns_nothing_says_so():
    noise = qtn.Dataset(["same text"] * 200, labels=[0, 1] * 100)
    with pytest.warns(RuntimeWarning, match="learnt little or nothing"):
        qtn.fit(qtn.TTN(noise, ansatz="isometry", key=KEY), noise, noise, key=KEY, patience=1)
