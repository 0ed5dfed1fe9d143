import random
from collections import Counter

import jax
import pytest

import qtn
from qtn.drawing import Picture, symbols
from qtn.drawing.network import draw_scheme
from qtn_circuits import SchemeBuilder
from tests.drawing.pictures import assert_tidy, bare, boxes, texts

TREE = "(S (NP a (NP remarkably bold)) (VP (A_VERY_LONG_LABEL , (X i plot)) ends))"
ROW = qtn.Dataset(None, trees=[TREE])


@pytest.mark.parametrize("name", ["uPTN", "hTTN", "rSTN", "hCTN", "uCTNS", "rSCTN"])
def test_every_box_of_the_schemes_is_drawn(name):
    model = bare(name)
    picture, schemes = qtn.draw(model, ROW, legend=False), model.schemes(ROW)
    tables = Counter(box.table for scheme in schemes for box in scheme.boxes)
    words = [box.key for scheme in schemes for box in scheme.boxes if box.table == "words"]
    shown = texts(picture.svg())
    assert [text for text in shown if text in words] == words
    counts = [shown.count(text) for text in "MF0C"]
    assert counts == [tables["merges"], tables["filters"], tables["merges"], len(schemes)]
    assert_tidy(qtn.draw(model, ROW))


@pytest.mark.parametrize("seed", range(8))
def test_any_wiring_is_drawn_as_it_is(seed):
    """Wires are followed down the picture, from each word to the boxes that take it."""
    rng, builder = random.Random(seed), SchemeBuilder()
    live = [builder.word("w" * rng.randint(1, 9)) for _ in range(8)]
    while len(live) > 1:
        rng.shuffle(live)
        pair = live.pop(), live.pop()
        live += builder.filter(*pair) if rng.random() < 0.4 else [builder.merge(*pair)]
    scheme = builder.finish(live[0])
    canvas = draw_scheme(scheme, lambda _, key: (key, symbols.WORD), symbols.discard)
    assert_tidy(Picture(canvas))

    steps = {shape.points[0]: shape.points[-1] for shape in canvas.shapes if shape.fill == "none"}
    ends = {}
    for box, (left, top, right, bottom) in zip(scheme.boxes, boxes(canvas), strict=True):
        taken = [ends.pop(wire) for wire in box.inputs]
        assert taken == sorted(taken) and all(left < x < right and y == top for x, y in taken)
        starts = sorted((x, y) for x, y in steps if y == bottom and left < x < right)
        for wire, point in zip(box.outputs, starts, strict=False):
            while point in steps:
                point = steps[point]
            ends[wire] = point
    assert list(ends.values()) == canvas.ports


def test_the_effect_is_shown_wherever_qubits_are_dropped():
    def count(**settings):
        return texts(qtn.draw(bare("uTTN", **settings), "a b c", legend=False).svg()).count("0")

    assert (count(), count(qubits=2), count(effect="discard")) == (2, 3, 0)
    shown = texts(qtn.draw(bare("uTTN", effect="discard", qubits=2), "a b c").svg())
    assert "discard" in shown and "uTTN; 2 qubits per wire" in shown


def test_padding_and_unseen_words_stand_out():
    model = bare("uCTN", angles={"words": {"bold": [0] * 3}, "classifier": [0] * 3})
    canvas = qtn.draw(model, "bold bold plot", legend=False).canvas
    assert [len(boxes(canvas, fill)) for fill in (symbols.WORD, symbols.PADDING)] == [2, 1]
    assert "unseen word" in texts(qtn.draw(model, "bold plot").svg())
    typed = qtn.draw(bare("uSTN"), qtn.Dataset(None, trees=["(S a <pad>)"]))
    assert "<pad>" in texts(typed.svg()) and not boxes(typed.canvas, symbols.PADDING)


def test_pairs_meet_in_a_comparison():
    model = bare("uCTNS", window=2, comparison="fidelity")
    picture = qtn.draw(model, ("a bold plot", "dull cast"), legend=False)
    shown = [text for text in texts(picture.svg()) if text not in ("M", "0")]
    assert shown == ["a", "bold", "bold", "plot", "mean", "dull", "cast", "fidelity"]
    assert_tidy(picture)
    with pytest.raises(ValueError, match="two texts"):
        qtn.draw(model, "a bold plot")
    with pytest.raises(ValueError, match="pairs"):
        qtn.draw(model.encoder, ("a", "b"))


def test_windows_wrap():
    picture = qtn.draw(bare("uCTNS"), "word " * 20)
    assert picture.width < 1000 and "mean of 17 windows" in picture.svg()
    assert_tidy(picture)


@pytest.mark.parametrize(
    ("settings", "text", "unit"),
    [({}, "a " * 3000, "tokens"), ({}, "a" * 10**6, "characters"), ({"window": 64}, "a " * 200, "windows")],
    ids=["tokens", "characters", "windows"],
)
def test_long_inputs_are_refused(settings, text, unit):
    with pytest.raises(ValueError, match=f"Too large to draw: .*{unit}"):
        qtn.draw(bare("uCTNS", **settings), text)


def test_drawing_compiles_nothing(caplog):
    with jax.log_compiles():
        qtn.draw(bare("rSCTN", qubits=3), ROW).svg()
    assert "Compiling" not in caplog.text
