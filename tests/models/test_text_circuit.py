import jax
import numpy as np
import pytest

import qtn
from qtn_circuits import Ansatz14
from qtn_parse import SpacyParser
from tests.hardware.programs import assert_right
from tests.models.test_shared_words import needs_spacy, scrambled
from tests.simulator import Register

KEY = jax.random.key(0)
SENTENCES = [
    ("_ walks north", "Alice"),
    ("_ follows _", "Bob", "Alice"),
    ("_ turns around", "Alice"),
    ("_ follows _", "Clara", "Bob"),
    ("_ follows _", "David", "Clara"),  # outside the light cone of the question
    ("_ follows _", "Alice", "Bob"),
]
TEXT = " ".join(pattern.replace("_", "{}").format(*names) + "." for pattern, *names in SENTENCES)
QUESTION = "Does Clara face the same way as Alice?"


@pytest.fixture(scope="module")
def train():
    return qtn.stories(600, people=(2, 5))


def test_the_model_and_its_export_agree_with_the_simulator(x64, train):
    model = scrambled(qtn.TextCircuit(train[:40], ansatz=Ansatz14(), nouns=(), key=KEY))
    angles = model.to_dict()["angles"]
    register = Register({"effect": "discard", "angles": angles})
    wires = {name: register.fresh(1) for name in ("Alice", "Bob", "Clara", "David")}
    for pattern, *names in SENTENCES:
        qubits = [wires[name][0] for name in names] + register.fresh(1)
        register.run(qubits, angles[f"sentences {len(names)}"][pattern])
    register.run(wires["Clara"] + wires["Alice"], angles["questions"]["does _ face the same way as _"])
    expected = register.classify(wires["Clara"]).proba

    np.testing.assert_allclose(model.predict_proba([(TEXT, QUESTION)]), [expected], atol=1e-9)
    assert_right(qtn.export(model, f"{TEXT} {QUESTION}"), expected, 1)


def test_it_learns_from_small_stories_and_answers_on_large_ones(train, tmp_path):
    qtn.save(qtn.fit(qtn.TextCircuit(train, nouns=(), key=KEY), train, key=KEY, epochs=20).model, tmp_path)
    model = qtn.load(tmp_path)
    assert qtn.evaluate(model, qtn.stories(40, seed=1, people=12)).accuracy >= 0.95

    example = qtn.Dataset([TEXT], questions=[QUESTION])
    exported = qtn.export(model, example)
    assert_right(exported, exported.probabilities, 1)
    assert model.classes[np.argmax(exported.probabilities)] == "yes"
    assert "David follows Clara" in qtn.draw(model, example).svg()


def test_a_question_starts_with_the_answer_that_alike_nouns_have(train):
    opposite = train.replace(labels=["no" if label == "yes" else "yes" for label in train.labels])
    outcomes = [qtn.TextCircuit(data, nouns=(), key=KEY).boxes.alike[0][1] for data in (train, opposite)]
    assert outcomes == [1, 0]


PETS = qtn.Dataset(
    ["The cats chase the dog. The dog bites Ada with a toy. The cat sleeps.", "The dog sleeps. Ada sleeps."],
    questions=["Is the cat tired?", "Is Ada near the dog?"],
    labels=["yes", "no"],
)


@pytest.mark.parametrize("nouns", [("cats", "dog"), pytest.param(None, marks=needs_spacy)])
def test_nouns_with_one_lemma_are_one_wire(nouns):
    (scheme,) = qtn.TextCircuit(PETS, nouns=nouns, key=KEY).schemes(PETS[0])
    assert [box.key for box in scheme.boxes if not box.inputs] == ["cat", "dog", "Ada"]
    assert "the _ bites _ with a toy" in [box.key for box in scheme.boxes]


def test_what_the_model_cannot_read_is_named(train, monkeypatch):
    monkeypatch.setattr(SpacyParser, "is_installed", lambda self: False)
    model = qtn.TextCircuit(train[:40], key=KEY)
    with pytest.warns(UserWarning, match="'_ sings'"):
        model.encode([("Zed sings. Bob follows Zed.", "Does Zed face the same way as Bob?")])
    for question, message in [("Is Bob tall?", "not trained on the question"), ("does?", "names no noun")]:
        with pytest.raises(ValueError, match=f"row 1: .*{message}"):
            model.encode([(TEXT, question)])
    with pytest.raises(ValueError, match="row 1: expected a question"):
        model.encode([TEXT])
