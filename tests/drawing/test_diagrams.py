import pytest

import qtn
from qtn.drawing import symbols
from qtn_circuits import IQP, Circuit, Gate, Sim14
from qtn_parse import Diagram, LexiconParser, Word
from tests.drawing.pictures import LEXICON, assert_tidy, bare, boxes, extent, texts


def turns(picture):
    return sorted(extent(shape.points) for shape in picture.canvas.shapes if shape.commands == "MLCLCL")


def test_words_and_types():
    picture = qtn.draw(LexiconParser(LEXICON).parse("owls hunt mice"))
    assert texts(picture.svg()) == ["owls", "n", "hunt", "n", "r", "s", "n", "l", "mice", "n"]
    first, second = turns(picture)
    assert first[2] < second[0] and first[3] == second[3]
    assert_tidy(picture)


def test_cups_that_nest_or_cross_have_their_own_depths():
    words = [Word("a", ("n", "s", "p")), Word("b", ("p.r", "n.r", "s.r", "s"))]
    picture = qtn.draw(Diagram(words, [(0, 4), (1, 5), (2, 3)]))
    outer, crossing, inner = turns(picture)
    assert outer[0] < crossing[0] < inner[0] < inner[2] < outer[2] < crossing[2]
    assert inner[3] < outer[3] < crossing[3]
    assert_tidy(picture)


def test_caps_spiders_and_rules():
    words = [
        Word("", ("n", "n.l"), "spider"),
        Word("and", ("n.r", "n", "n.l"), "spider"),
        Word("n -> s", ("n.r", "s"), "rule"),
    ]
    picture = qtn.draw(Diagram(words, [(3, 5)]))
    cap, cup = turns(picture)
    assert cap[3] == pytest.approx(cup[1])
    assert len(boxes(picture.canvas, symbols.INK)) == 1 and "n → s" in texts(picture.svg())


def test_outputs_end_in_their_order():
    words = [Word("a", ("n", "s", "p"))]
    canvas = qtn.draw(Diagram(words, [], [2, 0, 1])).canvas
    moves = sorted((s.points[0][0], s.points[-1][0]) for s in canvas.shapes if s.commands == "MC")
    xs = [start for start, _ in moves]
    assert [xs.index(end) for _, end in moves] == [1, 2, 0]


def test_discocat_measures_its_output_and_dashes_empty_wires():
    words = [Word("owls", ("n", "s")), Word("that", ("s.r",))]
    row = qtn.Dataset(["owls that"], diagrams=[Diagram(words, [(1, 2)])])
    picture = qtn.draw(bare("DisCoCat", qubits={"n": 2, "s": 0}), row)
    assert [shape.commands for shape in picture.canvas.shapes if shape.dashed] == ["MLCLCL"]
    assert {"measure", "DisCoCat; qubits: n = 2, s = 0"} <= set(texts(picture.svg()))
    assert_tidy(picture)
    with pytest.raises(ValueError, match="no qubits"):
        qtn.draw(bare("DisCoCat", qubits={"n": 0, "s": 1}), row)


@pytest.mark.parametrize("ansatz", [Sim14(2), IQP(3), Sim14(6)], ids=repr)
def test_angles_are_numbered_in_time_order_on_their_qubits(ansatz):
    picture, circuit = qtn.draw(ansatz, qubits=3), ansatz.circuit(3)
    labels = picture.canvas.labels
    rows = sorted(label.y for label in labels if label.text == "q")
    numbers = [labels[i + 1] for i, label in enumerate(labels) if label.text == "θ"]
    assert [int(label.text) for label in numbers] == list(range(circuit.n_angles))
    places = [(min(range(len(rows)), key=lambda i: abs(rows[i] - label.y)), label.x) for label in numbers]
    assert [row % 3 for row, _ in places] == [gate.qubits[-1] for gate in circuit.gates if gate.is_rotation]
    for row in range(len(rows)):
        xs = [x for own, x in places if own == row]
        assert xs == sorted(set(xs))
    assert picture.width < 1100


def test_other_gates():
    gates = [Gate(name, (2, 0)) for name in ("CY", "CZ", "CX", "SWAP", "Rzz")]
    picture = qtn.draw(Circuit(3, gates))
    assert texts(picture.svg())[6:] == ["Y", *["R", "zz", "θ", "0"] * 2]
    assert len(boxes(picture.canvas, symbols.INK)) == 4


@pytest.mark.parametrize(
    ("subject", "arguments", "message"),
    [
        (Sim14(10**9), {"qubits": 2}, "Too large to draw"),
        (Sim14(), {"qubits": 10**9}, "Too large to draw"),
        (Diagram([Word("a", ("n",) * 5000)], []), {}, "Too large to draw"),
        (Sim14(), {"qubits": 0}, "whole number"),
        (Sim14(), {}, "qubits=3"),
        (Circuit(1, []), {"example": "a"}, "as it is"),
    ],
    ids=["layers", "qubits", "legs", "no qubits", "no width", "an input"],
)
def test_refusals(subject, arguments, message):
    with pytest.raises(ValueError, match=message):
        qtn.draw(subject, **arguments)
