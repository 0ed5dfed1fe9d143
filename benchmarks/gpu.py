"""Checks the reference values, and times every family of models at a small and a large batch.

It runs on whatever device JAX finds, and names it. It needs no data and no installation: from the checkout,
`PYTHONPATH=. python benchmarks/gpu.py`. Its sentences are random, and shaped like those of Rotten Tomatoes.
"""

import functools
import json
from pathlib import Path

import jax
import numpy as np
import padded
from common import arguments, build, report, timed_fit

import qtn
from qtn_circuits import Ansatz14

SENTENCES, VOCABULARY, RULES = 8192, 16_000, 8
TREES = [(s, q, e) for s, q in (("rSTN", 1), ("rSTN", 2), ("uSTN", 3)) for e in ("postselect", "discard")]
TREES += [("uTTN", 1, "postselect"), ("uPTN", 1, "postselect")]


@functools.cache
def sentences():
    """22 words on average and at most 63, with Zipf's frequencies, in trees that lean to the right."""
    rng = np.random.default_rng(0)
    chances = 1 / np.arange(1, VOCABULARY + 1)
    words = iter(rng.choice(VOCABULARY, 63 * SENTENCES, p=chances / chances.sum()).tolist())

    def tree(size):
        if size == 1:
            return f"w{next(words)}"
        left = 1 if rng.random() < 0.5 else int(rng.integers(1, size))
        return f"(R{min(RULES, rng.geometric(0.5))} {tree(left)} {tree(size - left)})"

    sizes = rng.gamma(5, 22 / 5, SENTENCES).round().clip(2, 63).astype(int).tolist()
    return qtn.Dataset(None, rng.integers(2, size=SENTENCES), list(map(tree, sizes)))


def at_sizes(model, data, large, baseline=False):
    """A row for batches of 64 and of `large`, which shrinks on a CPU. The data repeats to fill 4 batches."""
    batch = padded.padded_batch(model, data) if baseline else None
    for size in (64, large // 16 if jax.default_backend() == "cpu" else large):
        rows = data[np.arange(max(4 * size, 1024)) % len(data)]
        found = timed_fit(model, rows, 4, size)
        row = {"batch": size, **found, "examples_per_s": len(rows) / found["epoch_s"]}
        if baseline:
            row["padded_ms"] = padded.step_ms(model, batch, size)
            row["speedup"] = row["padded_ms"] / row["step_ms"]
        yield row


def reference(args):
    """The worst error of any probability, in single and in double precision."""
    files = (Path(__file__).parents[1] / "tests/reference").glob("*.jsonl")
    cases = [json.loads(line) for file in sorted(files) for line in file.read_text().splitlines()]
    for double, tolerance in ((False, 1e-4), (True, 1e-9)):
        with jax.enable_x64(double):
            found = (
                qtn.from_dict(x).predict_proba(qtn.Dataset([x["text"]], trees=x.get("tree") and [x["tree"]]))
                for x in cases
            )
            error = np.max([abs(p - x["probabilities"]).max() for p, x in zip(found, cases, strict=True)])
        yield {"double": double, "cases": len(cases), "error": float(error)}
        if not error <= tolerance:
            raise SystemExit(f"A reference value is off by {error}, and {tolerance} is allowed.")


def trees(args):
    for species, qubits, effect in TREES:
        model = build(species, sentences(), qubits=qubits, effect=effect, ansatz=Ansatz14(layers=2))
        large = 65_536 // (4 if effect == "discard" else 2) ** (qubits - 1)
        for row in at_sizes(model, sentences(), large, baseline=True):
            yield {"model": species, "qubits": qubits, "effect": effect, **row}


def convolutions(args):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("ACGT"), 64)) for _ in range(1024)]
    dna = qtn.Dataset(texts, labels=rng.integers(2, size=len(texts)), unit="char")
    for species, data, effect, large in (
        ("uCTN", dna, "postselect", 16_384),
        ("uCTN", dna, "discard", 2048),
        ("uCTNS", sentences(), "postselect", 16_384),
        ("rSCTN", sentences(), "postselect", 4096),
    ):
        for row in at_sizes(build(species, data, effect=effect, ansatz=Ansatz14(layers=1)), data, large):
            yield {"model": species, "effect": effect, **row}


if __name__ == "__main__":
    report(arguments(__doc__, (reference, trees, convolutions)))
