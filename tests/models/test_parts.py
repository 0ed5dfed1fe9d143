"""Users' own parts and subclasses, and the faults that they must not cause."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import qtn
from qtn.data.synthetic import reviews
from qtn.data.vocabulary import UNKNOWN
from qtn_circuits import SchemeBuilder
from qtn_circuits.part import PARTS

KEY = jax.random.key(0)
TRAIN, TEXT = reviews(128), "witty script , dull cast and warm music"


@pytest.fixture(scope="module")
def backwards():
    class Backwards(qtn.PTN):
        start_token: str = eqx.field(static=True)
        extra: jax.Array

        def __init__(self, train, *, key, start_token="<s>", **settings):
            self.start_token, self.extra = start_token, jnp.arange(3.0)
            super().__init__(train, key=key, **settings)

        def scheme(self, tokens, tree):
            wires = SchemeBuilder()
            root = wires.word(self.start_token)
            for token in reversed(tokens):
                root = wires.merge(wires.word(token), root)
            return wires.finish(root)

    before = set(PARTS)
    model = Backwards(TRAIN, key=KEY, start_token="<start>", sharing="height")
    yield qtn.fit(model, TRAIN, TRAIN, key=KEY, epochs=3).model
    for name in [name for name, cls in PARTS.items() if cls is Backwards or name not in before]:
        del PARTS[name]


def test_an_overridden_scheme_is_what_trains_and_what_exports(backwards):
    assert backwards.schemes(TEXT)[0].boxes[1].key == "music"
    np.testing.assert_allclose(
        qtn.export(backwards, TEXT).probabilities, backwards.shot_proba(TEXT)[0], atol=1e-5
    )


def test_an_own_scheme_keeps_its_token_and_its_sharing(backwards):
    assert "<start>" in backwards.table("words").keys
    assert len(backwards.table("merges").keys) == max(len(text.split()) for text in TRAIN.texts)


def test_a_subclass_keeps_its_fields_in_a_file(backwards, tmp_path):
    qtn.save(backwards, tmp_path)
    loaded = qtn.load(tmp_path)
    assert loaded.start_token == "<start>" and np.array_equal(loaded.extra, backwards.extra)
    assert np.array_equal(loaded.predict_proba(TEXT), backwards.predict_proba(TEXT))


def test_a_batch_of_another_vocabulary_is_refused():
    one, other = (qtn.TTN(qtn.Dataset([word, "c"], [0, 1]), key=KEY) for word in "ab")
    with pytest.raises(ValueError, match="another vocabulary"):
        other(next(one.batches(["a c"])))


def test_an_own_loop_trains_the_unknown_word():
    train = qtn.Dataset([f"a name{i}" for i in range(32)], labels=[0, 1] * 16)
    model = qtn.TTN(train, key=KEY)
    grads = eqx.filter_grad(qtn.Model.loss)(model, next(model.batches(train, key=KEY)))
    assert np.any(grads.angles["words"][model.table("words").rows[UNKNOWN]])


def test_words_of_the_held_out_rows_alone_leave_the_vocabulary():
    train = qtn.Dataset([f"a name{i}" for i in range(100)], labels=[0, 1] * 50)
    keys = qtn.fit(qtn.TTN(train, key=KEY), train, key=KEY, epochs=0).model.table("words").keys
    assert sum(key.startswith("name") for key in keys) == 90


def test_a_pair_is_parsed_once():
    from qtn_parse import LexiconParser

    parsed = []

    class Counting(LexiconParser):
        def parse_all(self, sentences, *args, **settings):
            parsed.extend(sentences)
            return super().parse_all(sentences, *args, **settings)

    parser = Counting(":- S, N\ncats => N\ndogs => N\nsleep => S\\N\nbark => S\\N")
    pairs = qtn.Dataset([("cats sleep", "dogs sleep"), ("cats bark", "dogs bark")], labels=[0, 1])
    model = qtn.build_model(pairs, "uSTN", qubits=1, parser=parser, key=KEY)
    qtn.fit(model, pairs, key=KEY, epochs=0)
    assert len(parsed) == 4


def test_a_repr_fits_on_a_screen():
    assert len(repr(qtn.STN(TRAIN, sharing="rule", key=KEY))) < 1000


def test_a_model_is_a_layer_of_a_larger_module():
    class Network(eqx.Module):
        table: jax.Array
        model: qtn.Model

    def loss(network, batch):
        return network.model.loss(batch, inputs=start + network.table[batch.tokens])

    model = qtn.TTN(TRAIN, key=KEY)
    start, batch = model.angles["words"][0], next(model.batches(TRAIN))
    same = model.state(batch, inputs=model.angles["words"][batch.tokens])
    np.testing.assert_allclose(same, model.state(batch), atol=1e-5)

    network = Network(jnp.zeros_like(model.angles["words"]), model)
    result = qtn.fit(network, TRAIN, TRAIN, key=KEY, loss=loss, optimizer=optax.adam(0.05), epochs=20)
    assert result.val_loss < 0.2 < loss(network, batch)
