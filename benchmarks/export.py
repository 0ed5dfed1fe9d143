"""Export's speed, gate counts and widths, as JSON: python benchmarks/export.py --data DIR"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

import qtn
from qtn_circuits import Ansatz14


def random_model(name, effect, words):
    rng = np.random.default_rng(0)

    def angles(qubits, keys):
        count = Ansatz14(layers=1).circuit(qubits).n_angles
        return {key: rng.uniform(-np.pi, np.pi, count).tolist() for key in keys}

    tables = {
        "words": angles(1, words),
        "merges": angles(2, ["shared"]),
        "filters": angles(2, ["shared"] if "C" in name else []),
        **angles(1, ["classifier"]),
    }
    return qtn.from_dict({"model": name, "effect": effect, "layers": 1, "angles": tables})


def distinct_words(name, effect, length):
    words = [f"w{i}" for i in range(length)]
    return random_model(name, effect, words), " ".join(words)


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def seconds(name, length):
    """The export, and then its summary, which contracts the circuit."""
    model, text = distinct_words(name, "discard", length)
    export, exporting = timed(lambda: qtn.export(model, text))
    return {"export": exporting, "summary": timed(export.summarise)[1]}


def gates(effect, feed_forward=False):
    summary = qtn.export(
        *distinct_words("uCTN", effect, 64), device="H2-1", feed_forward=feed_forward
    ).summary
    return {"qubits": summary.qubits, "ZZPhase": summary.two_qubit_gates, "credits": summary.credits}


def widths(name, data):
    model = random_model(name, "discard", ["<unk>"])
    qubits = [qtn.export(model, data[row : row + 1]).circuits[0].n_qubits for row in range(len(data))]
    return {"rows": len(qubits), "mean": np.mean(qubits), "median": np.median(qubits), "maximum": max(qubits)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds rotten_tomatoes/test.jsonl.gz")
    test = qtn.read_dataset(parser.parse_args().data / "rotten_tomatoes" / "test.jsonl.gz")
    results = {
        "import_seconds": timed(lambda: qtn.export)[1],
        "uCTN_64_seconds": seconds("uCTN", 64),
        "uTTN_seconds": {length: seconds("uTTN", length) for length in (250, 500, 1000, 2000)},
        "uCTN_64_gates": {
            "discard": gates("discard"),
            "feed_forward": gates("discard", feed_forward=True),
            "postselect": gates("postselect"),
        },
        "widths": {name: widths(name, test) for name in ("uSTN", "uSCTN")},
    }
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
