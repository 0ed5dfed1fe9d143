import jax
import numpy as np
import pytest

import qtn
from qtn_parse import LexiconParser

KEY = jax.random.key(0)
PARSER = LexiconParser(":- S, N\nowls => N\nmice => N\nhunt => (S\\N)/N\nchase => (S\\N)/N\nflee => (S\\N)/N")
TEXTS = [
    ("owls hunt mice", "owls hunt mice"),
    ("owls hunt mice", "owls chase mice"),
    ("owls hunt mice", "owls flee mice"),
    ("mice flee owls", "mice chase owls"),
]
PAIRS = qtn.Dataset(TEXTS, labels=[1, 1, 0, 0])
ENCODERS = {
    "discocat": lambda: qtn.DisCoCat(PAIRS, parser=PARSER, key=KEY),
    "discard": lambda: qtn.TTN(PAIRS, effect="discard", key=KEY),
}


def densities(encoder, texts):
    states = encoder.read(qtn.Dataset(texts), "state")
    return states if states.ndim == 3 else np.einsum("bi,bj->bij", states, states.conj())


def trace(a, b):
    return np.einsum("bij,bji->b", a, b).real


@pytest.mark.parametrize("comparison", ["fidelity", "circuit"])
@pytest.mark.parametrize("encoder", ENCODERS)
def test_comparisons_match_numpy(encoder, comparison):
    model = qtn.Pairs(ENCODERS[encoder](), PAIRS, comparison=comparison, key=KEY)
    rng = np.random.default_rng(0)
    model = model.with_angles(jax.tree.map(lambda x: x + rng.normal(size=x.shape), model.angles))
    a, b = (densities(model.encoder, side) for side in zip(*TEXTS, strict=True))
    flip = np.array([[0, 1], [1, 0]])
    if comparison == "fidelity":
        same = trace(a, b) / np.sqrt(trace(a, a) * trace(b, b))
    else:
        same = trace(a, b) / (trace(a, b) + trace(a, flip @ b @ flip))
    np.testing.assert_allclose(model.predict_proba(PAIRS), np.stack([1 - same, same], 1), atol=1e-4)


def test_pairs_learn_and_survive_saving(tmp_path):
    model = qtn.Pairs(ENCODERS["discocat"](), PAIRS, key=KEY)
    trained = qtn.fit(model, PAIRS, key=KEY, learning_rate=0.05, epochs=60).model
    assert qtn.evaluate(model, PAIRS).accuracy < qtn.evaluate(trained, PAIRS).accuracy == 1
    qtn.save(trained, tmp_path)
    np.testing.assert_array_equal(qtn.load(tmp_path).predict_proba(PAIRS), trained.predict_proba(PAIRS))


def test_pairs_and_single_texts_are_not_confused():
    encoder = ENCODERS["discocat"]()
    with pytest.raises(ValueError, match=r"Use qtn\.Pairs"):
        encoder.predict(PAIRS)
    with pytest.raises(ValueError, match="has single texts"):
        qtn.Pairs(encoder, PAIRS, key=KEY).predict(["owls hunt mice"])


def test_the_circuit_takes_one_qubit():
    encoder = qtn.DisCoCat(PAIRS, parser=PARSER, qubits={"s": 2}, key=KEY)
    with pytest.raises(ValueError, match="one qubit"):
        qtn.Pairs(encoder, PAIRS, comparison="circuit", key=KEY).predict(PAIRS)


def test_seeds_of_free_boxes_train_in_one_sweep():
    found = qtn.sweep(PAIRS, PAIRS, key=KEY, model="uTTN", qubits=2, ansatz="isometry", seeds=2, epochs=1)
    assert len(found.best.val) == 2 and found.model.name == "uTTN pairs"
