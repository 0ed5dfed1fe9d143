import json
import random

import pytest

from qtn_parse import Diagram, Word

WORDS = [
    {"word": "woman", "type": ["n"]},
    {"word": "cooks", "type": ["n.r", "s", "n.l"]},
    {"word": "meal", "type": ["n"]},
]


def test_equal_diagrams_hash_alike_and_survive_json():
    diagram = Diagram.from_dict({"words": WORDS, "cups": [[4, 3], [0, 1]]})
    assert (diagram.cups, diagram.outputs, diagram.output_type) == (((0, 1), (3, 4)), (2,), ("s",))
    assert len({diagram, Diagram.from_dict(json.loads(json.dumps(diagram.to_dict())))}) == 1


def test_cups_may_cross_and_outputs_have_an_order():
    words = [Word("a", ("n", "s", "p")), Word("b", ("n.r", "s.l", "n"))]
    assert Diagram(words, [(0, 3), (1, 4)], [5, 2]).output_type == ("n", "p")


def test_no_word_has_the_key_of_a_rule():
    rule = Word("n -> s", ("n.r", "s"), "rule")
    assert rule.key not in {Word(text, rule.type).key for text in (rule.word, "[n -> s]", rule.key)}


@pytest.mark.parametrize(
    "change, message",
    [
        ({"cups": [[0, 4]]}, "adjoint, got n and n"),
        ({"cups": [[1, 3]]}, "adjoint, got n.r and n.l"),
        ({"cups": [[1, 2]]}, "adjoint, got n.r and s"),
        ({"cups": [[0, 1], [0, 3]]}, "several on position 0"),
        ({"cups": [[0, 5]]}, "from 0 to 4"),
        ({"cups": [[-1, 3]]}, "from 0 to 4"),
        ({"cups": [[0, True]]}, "from 0 to 4"),
        ({"cups": [[0]]}, "two positions"),
        ({"cups": None}, "Expected a diagram"),
        ({"outputs": [2, 2]}, "free positions"),
        ({"words": []}, "at least one word"),
        ({"words": ["woman"]}, "Expected a diagram"),
        ({"words": [{"word": 1, "type": ["n"]}]}, "as text"),
        ({"words": [{"word": "a", "type": "n"}]}, "as a list"),
        ({"words": [{"word": "a", "type": ["n.l.r"]}]}, "simple type"),
        ({"words": [{"word": "a", "type": ["n"], "kind": "cap"}]}, "kind"),
        ({"words": [{"word": "a", "type": ["n", "s"], "kind": "spider"}]}, "one base type"),
    ],
)
def test_malformed_diagrams(change, message):
    with pytest.raises(ValueError, match=message):
        Diagram.from_dict({"words": WORDS, "cups": [[0, 1], [3, 4]]} | change)


def test_fuzzed_dictionaries_are_refused_or_round_trip():
    rng, outcomes = random.Random(0), set()
    values = [
        None,
        True,
        -1,
        2,
        1.5,
        10**30,
        "",
        "n",
        "n.r",
        "spider",
        [],
        [[]],
        ["s"],
        [0, 1],
        {},
        {"word": 1},
    ]
    for _ in range(3000):
        data = json.loads(json.dumps({"words": WORDS, "cups": [[0, 1], [3, 4]], "outputs": [2]}))
        holder = root = [data]
        key = 0
        while isinstance(child := holder[key], list | dict) and rng.random() < 0.8:
            holder, key = child, rng.choice(list(child) if isinstance(child, dict) else range(len(child)))
        holder[key] = rng.choice(values)
        try:
            diagram = Diagram.from_dict(root[0])
        except ValueError:
            outcomes.add("refused")
        else:
            outcomes.add("read")
            assert {Diagram.from_dict(diagram.to_dict())} == {diagram}
    assert outcomes == {"read", "refused"}
