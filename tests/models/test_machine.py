"""Born machines against brute force over all texts of a small length."""

import itertools
from collections import Counter
from dataclasses import replace

import equinox as eqx
import jax
import numpy as np
import pytest
from pytket.circuit import Bit, OpType
from scipy.stats import chisquare

import qtn
from qtn_parse import Tokenizer
from tests.circuit_oracle import exact_probabilities

KEY, LENGTH = jax.random.key(0), 5
TEXTS = list(map("".join, itertools.product("abc", repeat=LENGTH)))
TRAIN = qtn.Dataset(["abcab", "cca", "bacca", "a", "ab"], ["x", "y", "x", "x", "y"])
SHAPES = [("path", "uniform"), ("tree", "position")]


def random_machine(wiring="path", sharing="uniform", train=TRAIN, unit="char"):
    model = qtn.BornMachine(
        train, wiring=wiring, sharing=sharing, qubits=2, tokenizer=Tokenizer(unit), key=KEY
    )
    rng = np.random.default_rng(1)
    vectors = rng.normal(size=model.head.vectors.shape).astype(model.head.vectors.dtype)
    return model.with_parts(
        boxes=model.boxes.jittered({"words": 0.5, "merges": 0.5}, rng),
        head=replace(model.head, vectors=jax.device_put(vectors)),
    )


def brute_force(model, texts=TEXTS):
    """P(text | class) from the stored numbers and each text's scheme, with a row for each class."""

    def tensor(box):
        row = np.asarray(model.angles[box.table], float)[model.table(box.table).rows[box.key]]
        if not box.inputs:
            row = row[:-1] * np.exp(row[-1])
        return ([1, 1j] @ row.reshape(2, -1)).reshape([4] * (1 + len(box.inputs)))

    roots = []
    for text in texts:
        wires = {}
        for box in model.wiring.scheme(model.reader.tokenizer.split(text), None).boxes:
            state = tensor(box)
            for wire in reversed(box.inputs):
                state = state @ wires[wire]
            wires[box.outputs[0]] = state
        roots.append(state)
    vectors = np.asarray(model.head.vectors, float)
    weights = abs((vectors[0] + 1j * vectors[1]) @ np.transpose(roots)) ** 2
    return weights / weights.sum(1, keepdims=True)


def assert_drawn_from(samples, texts, weights):
    counts, expected = Counter(samples), weights / weights.sum() * len(samples)
    assert counts.keys() <= {text for text, weight in zip(texts, weights, strict=True) if weight}
    cells = np.where(expected < 5, expected.argmax(), np.arange(len(texts)))  # rare texts are pooled
    seen, due = (np.bincount(cells, x)[np.unique(cells)] for x in ([counts[x] for x in texts], expected))
    assert chisquare(seen, due).pvalue > 1e-3


@pytest.fixture(scope="module", params=SHAPES, ids="-".join)
def machine(request):
    model = random_machine(*request.param)
    return model, brute_force(model)


def test_likelihoods_and_bayes_rule(machine):
    model, exact = machine
    joint = exact.T * [0.6, 0.4]
    data = model.encode(TEXTS)
    np.testing.assert_allclose(np.exp(model.log_likelihood(data, label="y")), exact[1], rtol=1e-3)
    np.testing.assert_allclose(np.exp(model.log_likelihood(data)), joint.sum(1), rtol=1e-3)
    np.testing.assert_allclose(model.predict_proba(data), joint / joint.sum(1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize("label", ["x", None])
@pytest.mark.parametrize("pattern", ["_____", "a_c__", "_bca_"])
def test_masks_and_samples(machine, pattern, label):
    model, exact = machine
    fits = np.array([all(x in (y, "_") for x, y in zip(pattern, text, strict=True)) for text in TEXTS])
    weights, text = fits * (exact[0] if label else [0.6, 0.4] @ exact), pattern.replace("_", "<mask>")
    places = [i for i, x in enumerate(pattern) if x == "_"]
    for place, found in zip(places, model.fill(text, label=label), strict=True):
        due = {x: weights[[y[place] == x for y in TEXTS]].sum() / weights.sum() for x in "abc"}
        assert found == pytest.approx(due, abs=1e-6)
        assert list(found.values()) == sorted(found.values(), reverse=True)
    assert_drawn_from(model.sample(20_000, given=text, label=label, key=KEY), TEXTS, weights)


def test_samples_from_a_large_vocabulary():
    words = [f"w{i}" for i in range(70)]
    model = random_machine(train=[" ".join(words)] * 2, unit="word")
    texts = [f"{first} {second}" for first in words for second in words]
    assert_drawn_from(model.sample(100_000, length=2, key=KEY), texts, brute_force(model, texts)[0])


def test_lengths_are_as_frequent_as_in_training():
    model = random_machine()
    assert_drawn_from(list(map(len, model.sample(2000, key=KEY))), [1, 2, 3, 5], np.array([1, 1, 1, 2]))
    assert set(map(len, model.sample(50, label="y", key=KEY))) == {2, 3}


def test_long_texts_stay_finite():
    model = random_machine()
    (text,) = model.sample(1, length=10_000, label="x", key=KEY)
    others = [x + text[1:] for x in "abc"]
    nats = model.log_likelihood(others, label="x")
    assert (-10_000 * np.log(3) < nats).all() and (nats < 0).all()
    (found,) = model.fill("<mask>" + text[1:], label="x")
    np.testing.assert_allclose(jax.nn.softmax(nats), [found[x] for x in "abc"], atol=0.02)


def test_masked_loss_and_its_gradient(x64):
    model = random_machine("tree", "height")
    batch = next(model.batches(TRAIN, 8))

    def by_filling(model):
        return -sum(
            np.log(model.fill(f"{text[:i]}<mask>{text[i + 1 :]}", label=label)[0][x])
            for text, label in zip(TRAIN.texts, TRAIN.labels, strict=True)
            for i, x in enumerate(text)
        ) / len(TRAIN)

    loss, grads = eqx.filter_jit(eqx.filter_value_and_grad(qtn.masked_loss))(model, batch)
    assert float(loss) == pytest.approx(by_filling(model))
    moved = (eqx.apply_updates(model, jax.tree.map(lambda x: step * x, grads)) for step in (1e-8, -1e-8))  # noqa: B023
    slope = np.subtract(*map(by_filling, moved)) / 2e-8
    assert slope == pytest.approx(sum(float((x**2).sum()) for x in jax.tree.leaves(grads)), rel=1e-4)


def test_bad_requests_get_clear_errors():
    model = random_machine()
    silent = model.with_angles(
        model.angles | {"words": model.angles["words"].at[model.table("words").rows["c"]].set(0)}
    )
    for request, message in [
        (lambda: model.fill("az<mask>"), "Unknown token 'z'"),
        (lambda: model.log_likelihood(["ab", "az"]), "row 2: unknown token 'z'"),
        (lambda: model.fill("ab"), "has no <mask>"),
        (lambda: model.sample(1, length=3, label="z", key=KEY), "Unknown class 'z'"),
        (lambda: model.sample(1, length=0, key=KEY), "the length"),
        (lambda: silent.fill("c<mask>"), "probability zero"),
        (lambda: silent.sample(1, given="<mask>c", key=KEY), "probability zero"),
        (lambda: qtn.BornMachine(TRAIN, wiring=qtn.wiring.Syntax(), key=KEY), "length alone"),
    ]:
        with pytest.raises(ValueError, match=message):
            request()


def test_saving_keeps_everything(machine, tmp_path):
    model, _ = machine
    qtn.save(model, tmp_path)
    assert eqx.tree_equal(qtn.load(tmp_path), model)
    assert qtn.from_dict(model.to_dict()).sample(9, key=KEY) == model.sample(9, key=KEY)


@pytest.mark.parametrize("label", ["y", None])
def test_the_sampler_has_the_distribution_of_the_model(machine, label):
    model, _ = machine
    texts = list(map("".join, itertools.product(model.vocabulary, repeat=3)))
    exact, sampler = brute_force(model, texts), qtn.export_sampler(model, 3, label=label)
    (circuit,) = sampler.circuits
    assert circuit.n_qubits < 6 + (label is None) + 2 and circuit.n_gates_of_type(OpType.Reset)
    circuit.rename_units({bit: Bit("label", bit.index) for bit in circuit.bits})
    found, success = exact_probabilities(circuit, 4**3)
    assert success == pytest.approx(1)
    due = exact[1] if label else [0.6, 0.4] @ exact
    np.testing.assert_allclose(found.reshape(4, 4, 4)[:3, :3, :3].ravel(), due, atol=1e-9)


@pytest.mark.parametrize("device", ["H2-1", "Helios-1"])
def test_emulated_shots_decode_to_texts(device):
    pytest.importorskip("selene_sim")
    model = random_machine("tree")
    texts = list(map("".join, itertools.product("abc", repeat=3)))
    shots = qtn.export_sampler(model, 3, label="x", device=device).emulate(300)
    assert len(shots) == 300
    assert_drawn_from(shots, texts, brute_force(model, texts)[0])
