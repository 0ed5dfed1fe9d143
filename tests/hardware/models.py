"""Real models at random angles, each with the data that it was made from."""

import numpy as np

import qtn
from qtn_circuits import Ansatz14, Sim14
from qtn_parse import Diagram, LexiconParser, Word, to_diagram

SPECIES = [
    *(prefix + name for name in ("PTN", "TTN", "CTN", "CTNS") for prefix in "uh"),
    *(prefix + name for name in ("STN", "SCTN") for prefix in "uhr"),
]
TREE = "(S (NP old owls) (VP see (NP old mice)))"
SENTENCE = qtn.Dataset(["old owls see old mice"], labels=[1], trees=[TREE])
_LEXICON = r"""
:- S, N
owls => N
mice => N
the => N/N
see => (S\N)/N
hoot => S\N
and => var\.,var/.,var
"""


def _angles(rng, circuit, keys):
    return {key: rng.uniform(-np.pi, np.pi, circuit.n_angles).tolist() for key in keys}


def sequence_model(name, effect, words=("old", "owls", "see", "mice"), layers=1, **settings):
    rng, narrow, wide = (
        np.random.default_rng(0),
        Ansatz14(layers=layers).circuit(1),
        Ansatz14(layers=layers).circuit(2),
    )
    keys = {"u": ["shared"], "h": ["1", "2", "3"], "r": ["S", "NP", "VP"]}[name[0]]
    angles = {
        "words": _angles(rng, narrow, words),
        "merges": _angles(rng, wide, keys),
        "filters": _angles(rng, wide, keys if "C" in name else []),
        **_angles(rng, narrow, ["classifier"]),
    }
    return qtn.from_dict({"model": name, "effect": effect, "layers": layers, "angles": angles, **settings})


def discocat_model(diagram, q_n=1):
    rng, words = np.random.default_rng(0), {}
    for word in (word for word in diagram.words if word.kind != "spider"):
        width = sum(q_n if leg.startswith("n") else 1 for leg in word.type)
        words |= _angles(rng, Sim14().circuit(width), [word.key])
    settings = {"model": "DisCoCat", "ansatz": "sim14", "layers": 1, "qubits": {"n": q_n, "s": 1}}
    return qtn.from_dict(settings | {"angles": {"words": words}}), qtn.Dataset(
        ["text"], labels=[1], diagrams=[diagram]
    )


def parsed(text, *rewrites):
    return to_diagram(LexiconParser(_LEXICON).parse(text), rewrites)


def triangle():
    """Three words that each touch the other two."""
    words = [Word("a", ("n", "n")), Word("b", ("n.r", "n")), Word("c", ("n.r", "n.r", "s"))]
    return Diagram(words, [(1, 2), (3, 4), (0, 5)])
