"""DisCoCat on dependency trees, where a word shares its weights between its types."""

import itertools
import json

import jax
import numpy as np
import pytest

import qtn
from qtn_circuits import Ansatz14
from qtn_parse import DependencyTree, SpacyParser, factor, to_diagram
from tests.hardware.programs import assert_right
from tests.simulator import Register, gate_matrix

KEY = jax.random.key(0)
needs_spacy = pytest.mark.skipif(not SpacyParser().is_installed(), reason="needs en_core_web_sm")


def tree(text):
    words, heads, relations = zip(*(word.split("/") for word in text.split()), strict=True)
    return DependencyTree(words, map(int, heads), relations)


# A crossing arc, a fragment, and a verb of four legs.
TREES = [
    tree("talk/2/nsubj starts/0/root on/1/prep owls/3/pobj"),
    tree("old/2/amod owls/0/root"),
    tree("owls/2/nsubj give/0/root mice/2/iobj talk/2/obj"),
]
DATA = qtn.Dataset(trees=TREES, labels=[0, 1, 0])


def scrambled(model, *tables):
    rng = np.random.default_rng(0)
    moved = {
        name: model.angles[name] + rng.normal(size=model.angles[name].shape)
        for name in tables or model.angles
    }
    return model.with_angles(model.angles | moved)


def simulated(angles, diagram):
    """The probabilities on one qubit a wire, from each word's gates."""
    wires = list(range(len(diagram.legs)))
    for left, right in diagram.cups:
        wires[right] = left
    remaining, operands = iter(wires), []
    for word in diagram.words:
        register, legs = Register({}), len(word.type)
        wire = register.fresh(legs)
        register.state[(1,) * legs] = 1
        register.run(wire, angles["types" + " 1" * legs][f"[{word.word}] {' '.join(word.type)}"])
        own = list(itertools.islice(remaining, legs))
        operands += [register.state, own]
        if word.kind == "word":
            turns = iter(angles["shared words"][f"{word.word}:"])
            size, phase = gate_matrix("Ry", turns), gate_matrix("Rz", turns)
            output = next(wire for wire, leg in zip(own, word.type, strict=True) if "." not in leg)
            operands += [(phase @ size)[:, 0], [output]]
    weights = abs(np.einsum(*operands, [wires[diagram.outputs[0]]], optimize=True)) ** 2
    return weights / weights.sum()


def test_the_model_and_its_exports_agree_with_the_simulator(x64, tmp_path):
    qtn.save(scrambled(qtn.DisCoCat(DATA, ansatz=Ansatz14(), key=KEY)), tmp_path)
    model = qtn.load(tmp_path)
    expected = [simulated(model.to_dict()["angles"], factor(to_diagram(each), 3)) for each in TREES]
    np.testing.assert_allclose(model.predict_proba(DATA), expected, atol=1e-9)
    for row in range(len(DATA)):
        exported = qtn.export(model, DATA[row])
        assert_right(exported, expected[row], np.exp(exported.log_success))
    assert "starts" in qtn.draw(model, DATA[0]).svg() and "old" in qtn.draw(TREES[1]).svg()


@pytest.mark.parametrize("ansatz", ["isometry", "sim15"])
def test_the_start_is_a_bag_of_words_on_wide_wires(x64, ansatz):
    alone = qtn.Dataset(trees=[tree(f"{word}/0/root") for word in TREES[2].words], labels=range(4))
    model = qtn.DisCoCat(alone, ansatz=ansatz, key=KEY)
    starts = {table.name: model.boxes.start_angles(table, table.keys) for table in model.tables}
    model = scrambled(model.with_angles(starts), "shared words")
    *words, sentence = model.predict_proba(qtn.Dataset(trees=[*alone.trees, TREES[2]]))
    product = np.prod(words, 0)
    np.testing.assert_allclose(sentence, product / product.sum(), atol=1e-9)
    assert np.ptp(words, 0).min() > 0.01
    np.testing.assert_allclose(qtn.export(model, DATA[2]).probabilities, sentence, atol=1e-6)


def test_what_a_word_learns_in_one_type_serves_in_another_with_any_number_of_classes():
    topics = [f"topic{i}" for i in range(12)]
    train = [tree(f"{topic}/2/nsubj {verb}/0/root") for topic in topics for verb in ("runs", "ends", "rules")]
    data = qtn.Dataset(trees=train, labels=[each.words[0] for each in train])
    model = qtn.fit(qtn.DisCoCat(data, key=KEY), data, key=KEY, epochs=60).model
    modifiers = [tree(f"{topic}/2/amod news/3/nsubj ends/0/root") for topic in topics]
    assert model.predict(qtn.Dataset(trees=modifiers)) == topics


@needs_spacy
def test_raw_text_goes_to_spacy_by_default(tmp_path):
    train = qtn.Dataset(["A fine film.", "The plot is dull. Why?"], labels=["good", "bad"])
    assert qtn.STN(train, key=KEY).parser == SpacyParser()
    qtn.save(qtn.DisCoCat(train, key=KEY), tmp_path)
    model = qtn.load(tmp_path)
    assert set(model.to_dict()["parser"]) == {"parser", "model", "version"}
    assert "/" not in json.dumps(model.to_dict()["parser"])
    np.testing.assert_allclose(model.predict_proba(["?!", "Zxq brillig toves gyre"]), 0.5, atol=0.1)


@pytest.mark.parametrize("cls", [qtn.DisCoCat, qtn.STN])
def test_without_spacy_the_error_says_how_to_install_it(cls, monkeypatch):
    monkeypatch.setattr(SpacyParser, "is_installed", lambda self: False)
    with pytest.raises(ValueError, match="python -m spacy download en_core_web_sm"):
        cls(qtn.Dataset(["a b", "c"], labels=[0, 1]), key=KEY)
