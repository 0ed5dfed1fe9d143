"""Random models and inputs, in forms that both qtn and the simulator read."""

import math

import numpy as np

import qtn
from tests.simulator import box_gates, simulate

WORDS = ["red", "fish", "sees", "old", "dog"]
RULES = ["FA", "BA", "FC"]
OWN_GATES = {
    str(n): [
        *(["Ry", i] for i in range(n)),
        ["H", 0],
        ["Rzz", 0, n - 1],
        ["CX", n - 1, 0],
        ["CRy", 0, 1],
        *(["Rx", i] for i in range(n)),
    ]
    for n in (2, 3, 4)
}


def random_model(name, effect="postselect", qubits=1, classes=2, seed=0, **settings):
    """A model as plain data. It knows `WORDS`, `RULES` and the heights up to 2."""
    rng = np.random.default_rng(seed)
    model = {"model": name, "effect": effect, "qubits": qubits, "classes": list(range(classes)), **settings}

    def angles(width):
        return rng.uniform(-3, 3, sum("R" in gate[0] for gate in box_gates(model, width))).tolist()

    keys = {"u": ["shared"], "h": ["1", "2"], "r": RULES}[name[0]]
    tables = ["merges", "filters"] if "CTN" in name else ["merges"]
    if name[0] == "r":
        model["commonest"] = dict.fromkeys(tables, "BA")
    model["angles"] = {
        "words": {word: angles(qubits) for word in [*WORDS, "<unk>", "<pad>"]},
        **{table: {key: angles(2 * qubits) for key in keys} for table in tables},
        "classifier": angles(max(qubits, math.ceil(math.log2(classes)))),
    }
    return model


def random_inputs(lengths, seed=0):
    """Tokens and a tree for each length, with a word and a rule that no model knows."""
    rng, inputs = np.random.default_rng(seed), []
    for length in lengths:
        tokens = rng.choice([*WORDS, "zebra"], length).tolist()
        nodes = list(tokens)
        while len(nodes) > 1:
            i = rng.integers(len(nodes) - 1)
            nodes[i : i + 2] = [(str(rng.choice([*RULES, "NEW"])), *nodes[i : i + 2])]
        inputs.append((tokens, nodes[0]))
    return inputs


def brackets(tree):
    return f"(W {tree})" if isinstance(tree, str) else f"({tree[0]} {brackets(tree[1])} {brackets(tree[2])})"


def dataset(inputs):
    return qtn.Dataset(
        [" ".join(tokens) for tokens, _ in inputs],
        labels=[row % 2 for row in range(len(inputs))],
        trees=[brackets(tree) for _, tree in inputs],
    )


def simulated(model, inputs):
    """The probabilities, success probabilities and density matrices of all inputs."""
    return [np.array(values) for values in zip(*(simulate(model, *each) for each in inputs), strict=True)]
