import json
from pathlib import Path

import jax
import nltk
import numpy as np
import pytest

import qtn
from tests.simulator import simulate

CASES = [
    json.loads(line)
    for name in ("sequence_models", "conventions")
    for line in (Path(__file__).parents[1] / "reference" / f"{name}.jsonl").read_text().splitlines()
]


def describe(case):
    return f"{case['model']}-{case['qubits']}-{case['effect']}-{len(case['text'].split())}"


def nested(tree):
    return tree if isinstance(tree, str) else (tree.label(), *map(nested, tree))


@pytest.mark.parametrize(("double", "tolerance"), [(False, 1e-4), (True, 1e-9)], ids=["float32", "float64"])
@pytest.mark.parametrize("case", CASES, ids=describe)
def test_reference(case, double, tolerance):
    if not double and jax.config.read("jax_disable_most_optimizations"):
        pytest.skip("test_optimised.py runs this with the optimisations on")
    data = qtn.Dataset([case["text"]], trees=[case["tree"]] if "tree" in case else None)
    with jax.enable_x64(double):
        (proba,) = qtn.from_dict(case).predict_proba(data)
    assert proba.dtype == (np.float64 if double else np.float32)
    np.testing.assert_allclose(proba, case["probabilities"], rtol=0, atol=tolerance)


@pytest.mark.parametrize("case", [case for case in CASES if len(case["text"].split()) <= 16], ids=describe)
def test_the_simulator(case):
    tree = nested(nltk.Tree.fromstring(case["tree"])) if "tree" in case else None
    proba = simulate(case, case["text"].split(), tree).proba
    np.testing.assert_allclose(proba, case["probabilities"], rtol=0, atol=1e-11)
