"""Models made from training data: their tables, their start, and users' own ansätze and schemes."""

import jax
import numpy as np
import pytest

import qtn
from qtn_circuits import Ansatz, Gate, SchemeBuilder
from qtn_parse import Tokenizer
from tests.models.sampling import OWN_GATES, dataset, random_inputs, random_model, simulated
from tests.simulator import follow, simulate


class Twisted(Ansatz):
    def gates(self, n_qubits):
        return [Gate(name, qubits) for name, *qubits in OWN_GATES[str(n_qubits)]]


class FromTheRight(qtn.SequenceModel):
    def scheme(self, tokens, tree):
        wires = SchemeBuilder()
        *rest, root = map(wires.word, tokens)
        for left in reversed(rest):
            root = wires.merge(left, root)
        return wires.finish(root)


def scrambled(model):
    rng = np.random.default_rng(0)
    return jax.tree.map(lambda x: jax.device_put(rng.uniform(-3, 3, x.shape).astype(x.dtype)), model)


def test_own_scheme_and_ansatz(tmp_path):
    inputs = random_inputs([5, 1, 7, 2, 3, 7, 4, 6, 1, 5, 3])
    model = scrambled(FromTheRight(dataset(inputs), ansatz=Twisted(), key=jax.random.key(0)))
    expected = []
    for tokens, _ in inputs:
        tree = tokens[-1]
        for token in reversed(tokens[:-1]):
            tree = ("", token, tree)
        expected.append(follow(model.to_dict(), tokens, tree, filters=False).proba)
    np.testing.assert_allclose(model.predict_proba(dataset(inputs)), expected, atol=1e-4)

    qtn.save(model, tmp_path / "model")
    loaded = qtn.load(tmp_path / "model")
    assert type(loaded) is FromTheRight and not isinstance(loaded.ansatz, Twisted)
    assert loaded.to_dict() == model.to_dict()


def test_an_unseen_rule_takes_the_commonest():
    train = qtn.Dataset(None, labels=[0, 1], trees=["(A x y)", "(B x (B y x))"])
    model = qtn.STN(train, sharing="rule", key=jax.random.key(0))
    (scheme,) = model.schemes(qtn.Dataset(None, trees=["(NEW x y)"]))
    assert model.bind(scheme.boxes[-1])[1].tolist() == model.to_dict()["angles"]["merges"]["B"]


def test_a_typed_pad_is_an_unknown_word():
    described = random_model("uCTN") | {"tokenizer": {"unit": "kmer", "k": 5}}
    assert Tokenizer("kmer", k=5).split("<pad>") == ["<pad>"]
    (proba,) = qtn.from_dict(described).predict_proba("<pad>")
    np.testing.assert_allclose(proba, simulate(described, ["<unk>"]).proba, atol=1e-5)
    assert abs(proba - simulate(described, ["<pad>"]).proba).max() > 0.01


def test_unseen_words_are_neutral_without_an_unknown_token():
    described = random_model("uTTN")
    del described["angles"]["words"]["<unk>"]
    described["angles"] |= {"merges": {"shared": [0, 0, 0, np.pi, 0, 0, 0, 0]}, "classifier": [0, 0, 0]}
    proba = qtn.from_dict(described).predict_proba(["red fish", "zebra red yak fish"])
    np.testing.assert_allclose(proba, [simulate(described, ["red", "fish"]).proba] * 2, atol=1e-5)


@pytest.mark.parametrize("cls", [qtn.CTN, qtn.SCTN])
def test_a_model_trained_without_filters_reads_longer_inputs(cls):
    model = cls(dataset(random_inputs([2, 2])), sharing="height", key=jax.random.key(0))
    inputs, described = random_inputs([4], seed=1), model.to_dict()
    assert described["angles"]["filters"] == {}
    (scheme,) = model.schemes(dataset(inputs))
    filter_ = next(box for box in scheme.boxes if box.table == "filters")
    described["angles"]["filters"] = {"1": model.bind(filter_)[1].tolist()}
    np.testing.assert_allclose(
        model.predict_proba(dataset(inputs)), simulated(described, inputs)[0], atol=1e-4
    )
