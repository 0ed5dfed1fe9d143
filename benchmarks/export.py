"""Export's speed, gate counts and widths. speed.py runs these sections."""

import numpy as np
from common import files, timed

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


def export(args):
    """The export, and then its summary. The first row includes loading pytket."""
    for name, length in (
        ("uTTN", 8),
        ("uCTN", 64),
        ("uTTN", 250),
        ("uTTN", 500),
        ("uTTN", 1000),
        ("uTTN", 2000),
    ):
        model, text = distinct_words(name, "discard", length)
        exported, seconds = timed(lambda model=model, text=text: qtn.export(model, text))
        yield {
            "model": name,
            "tokens": length,
            "export_s": seconds,
            "summary_s": timed(exported.summarise)[1],
        }


def gates(args):
    for effect, feed_forward in (("discard", False), ("discard", True), ("postselect", False)):
        summary = qtn.export(
            *distinct_words("uCTN", effect, 64), device="H2-1", feed_forward=feed_forward
        ).summary
        counts = {"qubits": summary.qubits, "ZZPhase": summary.two_qubit_gates, "credits": summary.credits}
        yield {"model": "uCTN", "tokens": 64, "effect": effect, "feed_forward": feed_forward, **counts}


def widths(args):
    test = files(args.data / "rotten_tomatoes")["test"]
    for name in ("uSTN", "uSCTN"):
        model = random_model(name, "discard", ["<unk>"])
        qubits = [qtn.export(model, test[row]).circuits[0].n_qubits for row in range(len(test))]
        yield {"model": name, "mean": np.mean(qubits), "median": np.median(qubits), "maximum": max(qubits)}


SECTIONS = export, gates, widths
