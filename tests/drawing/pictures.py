"""Models without angles, and readers of pictures."""

import itertools
from xml.etree import ElementTree

import qtn
from qtn_circuits import Ansatz14

LEXICON = r"""
:- S, N
the => N/N
owls => N
mice => N
hunt => (S\N)/N
"""


def bare(name, **settings):
    qubits = 1 if name == "DisCoCat" else settings.get("qubits", 1)
    angles = {"words": {}, "classifier": [0] * Ansatz14().circuit(qubits).n_angles}
    return qtn.from_dict({"model": name, "angles": angles, **settings})


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def extent(points):
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def boxes(canvas, fill=None):
    return [extent(s.points) for s in canvas.shapes if s.commands[-1] == "Z" and fill in (None, s.fill)]


def overlap(a, b):
    return all(a[i] + 0.01 < b[i + 2] and b[i] + 0.01 < a[i + 2] for i in (0, 1))


def assert_tidy(picture):
    """Boxes and labels keep apart, no wire runs under either, and a label is inside a box or clear of it."""
    canvas = picture.canvas
    solids, labels = boxes(canvas), [extent(label.corners) for label in canvas.labels]
    wires = [extent(shape.points) for shape in canvas.shapes if shape.commands == "ML"]
    assert not any(overlap(a, b) for group in (solids, labels) for a, b in itertools.combinations(group, 2))
    assert not any(overlap(wire, other) for wire in wires for other in solids + labels)
    for label, box in itertools.product(labels, solids):
        assert not overlap(label, box) or (box[0] < label[0] and label[2] < box[2])
    left, top, right, bottom = canvas.bounds()
    assert 0 < left < right < picture.width and 0 < top < bottom < picture.height
