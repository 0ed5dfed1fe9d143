"""Isometries and tensors in place of gates."""

import jax
import numpy as np
import pytest

import qtn
from qtn.data.synthetic import reviews

KEY = jax.random.key(0)
TRAIN, VAL, TEXT = reviews(256), reviews(64, 1), "witty script , dull cast and warm music"


@pytest.mark.parametrize("ansatz", ["isometry", "tensor"])
def test_the_start_adds_up_word_vectors_on_any_tree(ansatz):
    data = qtn.Dataset(None, [0, 1], ["(S a (S b (S c d)))", "(S (S a b) (S c d))"])
    model = qtn.STN(data, qubits=3, ansatz=ansatz, head="linear", key=KEY)
    angles = {table.name: model.boxes.start_angles(table, table.keys) for table in model.tables}
    angles["words"][:, 1:] = np.random.default_rng(0).normal(0, 1e-3, (len(angles["words"]), 7))
    roots = model.with_angles(jax.device_put(angles)).embed(data)
    total = sum(angles["words"][model.table("words").rows[word], 1:] for word in "abcd")
    np.testing.assert_allclose(roots[:, 1:] / roots[:, :1], [total, total], atol=1e-6)


@pytest.mark.parametrize(
    ("species", "settings"),
    [
        ("pTTN", {"ansatz": "tensor", "head": "linear", "activation": "tanh"}),
        ("rSTN", {"ansatz": "isometry", "head": "observables", "qubits": 3}),
        ("hCTN", {"ansatz": "tensor", "activation": "tanh"}),
        ("uCTNS", {"ansatz": "isometry"}),
        ("uPTN", {"ansatz": "isometry", "effect": "discard"}),
    ],
)
def test_they_learn_and_survive_saving(species, settings, tmp_path):
    model = qtn.fit(
        qtn.build_model(TRAIN, species, key=KEY, **settings), TRAIN, VAL, key=KEY, epochs=25
    ).model
    assert qtn.evaluate(model, VAL).accuracy > 0.9
    qtn.save(model, tmp_path)
    assert np.array_equal(qtn.load(tmp_path).predict_proba(VAL), model.predict_proba(VAL))


def test_many_classes_get_boxes_that_train():
    rng, labels = np.random.default_rng(0), np.arange(600) % 12
    data = qtn.Dataset([f"w{rng.integers(80)} key{label} w{rng.integers(80)}" for label in labels], labels)
    model = qtn.fit(qtn.TTN(data[:480], key=KEY), data[:480], key=KEY, epochs=10).model
    assert model.qubits == 4 and qtn.evaluate(model, data[480:]).accuracy > 0.95


@pytest.mark.parametrize("settings", [{"ansatz": "tensor"}, {"activation": "tanh"}])
def test_a_classical_model_says_why_it_does_not_export(settings):
    with pytest.raises(ValueError, match="no quantum circuit"):
        qtn.export(qtn.TTN(TRAIN, key=KEY, **settings), TEXT)


def test_node_labels_train_every_phrase_and_evaluation_ignores_them():
    """Each word is good (2) or bad (0), and "not" turns it round."""
    words = {f"w{i}": 2 * (i % 2) for i in range(8)}
    trees = [f"({label} (1 it) ({label} {word}))" for word, label in words.items()]
    trees += [f"({2 - label} (1 not) ({label} {word}))" for word, label in words.items()]
    data = qtn.Dataset(trees=trees * 8)
    model = qtn.STN(data, qubits=2, ansatz="isometry", head="observables", key=KEY)
    model = qtn.fit(model, data, data, key=KEY, node_labels=True, calibrate=False, metric="loss").model
    assert model.predict_phrases(data[9:10]) == [[("not", 1), ("w1", 2), ("not w1", 0)]]
    assert np.array_equal(model.predict_proba(data), model.predict_proba(data.replace(node_labels=None)))


def test_an_unseen_word_gets_a_state_from_its_vector(tmp_path):
    rng, names = np.random.default_rng(0), [f"w{i}" for i in range(300)]
    rows = (f"{name} {i % 2} {rng.normal():.3f} {rng.normal():.3f}\n" for i, name in enumerate(names))
    (tmp_path / "words.vec").write_text("".join(rows))
    data = qtn.Dataset([f"a {name}" for name in names], labels=np.arange(300) % 2)
    model = qtn.TTN(data[:200], ansatz="isometry", embeddings=tmp_path / "words.vec", key=KEY)
    model = qtn.fit(model, data[:200], data[200:250], key=KEY, epochs=30).model
    qtn.save(model, tmp_path / "run")
    assert qtn.evaluate(qtn.load(tmp_path / "run"), data[250:]).accuracy > 0.8
