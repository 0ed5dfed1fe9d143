import json
from collections import defaultdict
from pathlib import Path

import jax
import numpy as np
import pytest

import qtn
from qtn_circuits import IQP, Sim14, named_ansatz
from qtn_parse import Diagram, LexiconParser, Word

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "discocat.json").read_text())
KEY = jax.random.key(0)
TURN = 2 * np.pi
PRECISIONS = pytest.mark.parametrize(("x64", "tolerance"), [(False, 1e-4), (True, 1e-9)])
PARSER = LexiconParser(":- S, N\nowls => N\nmice => N\nvoles => N\nhunt => (S\\N)/N\nflee => (S\\N)/N")
TRAIN = qtn.Dataset(["owls hunt mice", "mice flee owls"], labels=["hunter", "prey"])

# Base types are renamed by their width, so that sentences of all widths share a model and a compile.
BASES = "zsn"
GROUPS = defaultdict(list)
for case in REFERENCE["sentences"] + REFERENCE["sentences_cups_removed"]:
    GROUPS[case["ansatz"], case["layers"], len(case["probabilities"])].append(case)


def dataset(*diagrams, labels=None):
    return qtn.Dataset(["text"] * len(diagrams), labels=labels, diagrams=diagrams)


def scrambled(model):
    rng = np.random.default_rng(0)
    return model.with_angles(jax.tree.map(lambda x: x + rng.uniform(0, TURN, x.shape), model.angles))


@PRECISIONS
def test_unitaries_match_lambeq(x64, tolerance):
    for case in REFERENCE["circuits"]:
        circuit = named_ansatz(case["ansatz"])(layers=case["layers"]).circuit(case["qubits"])
        with jax.enable_x64(x64):
            unitary = np.asarray(circuit.unitary(TURN * np.array(case["parameters"])))
        expected = np.array(case["unitary"]["re"]) + 1j * np.array(case["unitary"]["im"])
        np.testing.assert_allclose(unitary, expected, atol=tolerance, rtol=0)


@PRECISIONS
@pytest.mark.parametrize("group", GROUPS, ids=str)
def test_sentences_match_lambeq(group, x64, tolerance):
    ansatz, layers, _ = group
    diagrams, angles = [], {}
    for i, case in enumerate(GROUPS[group]):
        types = ([BASES[case[f"q_{leg[0]}"]] + leg[1:] for leg in word["type"]] for word in case["words"])
        words = [Word(f"w{i}x{j}", type_) for j, type_ in enumerate(types)]
        angles |= {w.key: TURN * np.array(c["parameters"]) for w, c in zip(words, case["words"], strict=True)}
        diagrams.append(Diagram(words, case["cups"]))
    settings = {"model": "DisCoCat", "ansatz": ansatz, "layers": layers, "qubits": {"z": 0, "s": 1, "n": 2}}
    with jax.enable_x64(x64):
        model = qtn.from_dict(settings | {"angles": {"words": {k: v.tolist() for k, v in angles.items()}}})
        proba = model.predict_proba(dataset(*diagrams))
    expected = [case["probabilities"] for case in GROUPS[group]]
    np.testing.assert_allclose(proba, expected, atol=tolerance, rtol=0)


def test_spiders_self_cups_and_nesting_match_numpy():
    noun, other = Word("a", ("n",)), Word("b", ("n",))
    verb, loop = Word("v", ("n.r", "s")), Word("loop", ("n", "n.r", "s"))
    copy, cap = Word("", ("n.r", "n.r", "n"), "spider"), Word("", ("n.r", "n"), "spider")
    data = dataset(
        Diagram([noun, verb], [(0, 1)]),
        Diagram([noun, cap, verb], [(0, 1), (2, 3)]),
        Diagram([noun, other, copy, verb], [(0, 3), (1, 2), (4, 5)]),
        Diagram([loop], [(0, 1)]),
    )
    model = scrambled(qtn.DisCoCat(data, qubits={"n": 2, "s": 1}, key=KEY))
    angles = model.to_dict()["angles"]["words"]
    a, b, v, t = (
        np.asarray(Sim14().circuit(n).state(angles[word.key])).reshape([2] * n)
        for word, n in [(noun, 2), (other, 2), (verb, 3), (loop, 5)]
    )
    plain = np.einsum("ij,jis->s", a, v)
    weights = abs(np.array([plain, plain, np.einsum("ij,jis->s", a * b, v), np.einsum("ijjis->s", t)])) ** 2
    np.testing.assert_allclose(model.predict_proba(data), weights / weights.sum(1, keepdims=True), atol=1e-4)


def test_gradients_match_finite_differences():
    with jax.enable_x64(True):
        model = scrambled(qtn.DisCoCat(TRAIN, parser=PARSER, key=KEY))
        (batch,) = model.batches(TRAIN, 2)

        def loss(angles):
            return qtn.cross_entropy(model.with_angles(angles).log_proba(batch), batch)

        for name, gradient in jax.grad(loss)(model.angles).items():
            step = 1e-6 * np.random.default_rng(1).normal(size=gradient.shape)
            up, down = (loss(model.angles | {name: model.angles[name] + x}) for x in (step, -step))
            assert float(up - down) / 2 == pytest.approx(np.vdot(gradient, step), rel=1e-5)


def test_a_type_has_its_own_ansatz_and_all_survives_saving(tmp_path):
    by_type = {"n.r s n.l": IQP(layers=2)}
    model = scrambled(qtn.DisCoCat(TRAIN, parser=PARSER, ansatz_by_type=by_type, key=KEY))
    assert len(model.to_dict()["angles"]["words"]["hunt:n.r s n.l"]) == 4
    qtn.save(model, tmp_path)
    loaded, texts = qtn.load(tmp_path), ["owls hunt mice", "voles flee owls"]
    assert loaded.classes == ["hunter", "prey"]
    assert loaded.to_dict() == model.to_dict()
    np.testing.assert_array_equal(loaded.predict_proba(texts), model.predict_proba(texts))


def test_a_word_too_wide_for_a_copy_state_starts_even():
    data = dataset(Diagram([Word("a", ("n",)), Word("v", ("n.r", "s"))], [(0, 1)]))
    model = qtn.DisCoCat(data, qubits={"n": 1, "s": 6}, key=KEY)
    state = Sim14().circuit(7).state(model.to_dict()["angles"]["words"]["v:n.r s"])
    assert abs(np.sum(state)) ** 2 / 2**7 > 0.98


def test_a_fragment_is_lifted_to_a_sentence_and_no_sentence_to_a_noun():
    sentence, noun = Diagram([Word("go", ("s",))], []), Diagram([Word("owls", ("n",))], [])
    model = qtn.DisCoCat(dataset(noun, noun, sentence), key=KEY)
    assert "[n -> s] n.r s" in model.to_dict()["angles"]["words"]
    with pytest.raises(ValueError, match="row 2: the output type is 's', where the model reads 'n'"):
        qtn.DisCoCat(dataset(noun), key=KEY).encode(dataset(noun, sentence))


def test_a_word_with_too_many_wires_is_factored():
    nouns = [Word(f"noun{i}", ("n",)) for i in range(40)]
    data = dataset(Diagram([*nouns, Word("v", ("n.r",) * 40 + ("s",))], [(i, 79 - i) for i in range(40)]))
    model = qtn.DisCoCat(data, ansatz="isometry", key=KEY)
    assert max(table.form.ports.n_qubits for table in model.tables) == 12
    assert model.predict_proba(data).sum() == pytest.approx(1)


def test_bad_input_is_explained():
    with pytest.raises(ValueError, match="too few for 2 classes"):
        qtn.DisCoCat(TRAIN, parser=PARSER, qubits={"s": 0}, key=KEY)
    with pytest.raises(ValueError, match="share_words=False"):
        qtn.DisCoCat(TRAIN, parser=PARSER, ansatz_by_type={"n": IQP()}, share_words=True, key=KEY)


def test_rows_without_a_parse_are_named_or_counted():
    data = qtn.Dataset(["owls hunt mice", "owls hunt bats", "owls mice"])
    with pytest.raises(ValueError, match=r"row 2: .*bats.*\nrow 3: "):
        qtn.parse_dataset(data, PARSER)
    kept, skipped = qtn.parse_dataset(data, PARSER, skip=True)
    assert (kept.texts, len(skipped)) == (("owls hunt mice",), 2)
