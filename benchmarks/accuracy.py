"""Test accuracy of the sequence models, as the mean and deviation over seeds. One JSON line for each cell."""

import time

import jax
import numpy as np
from common import arguments, build, report, splits

import qtn
from qtn_circuits import Ansatz14
from qtn_parse import Tokenizer

DISCARD = {"effect": "discard", "ansatz": Ansatz14(layers=2)}
# Each cell: data set, species, seeds, settings of the model, settings of training.
SECTIONS = {
    "trees": [
        *(("rotten_tomatoes", species, 5, {}, {}) for species in ("uPTN", "uTTN", "uSTN", "rSTN")),
        ("rotten_tomatoes", "uSTN", 5, DISCARD, {}),
        *(("clickbait", species, 5, {}, {}) for species in ("uPTN", "uTTN")),
    ],
    "trec": [("trec", "uTTN", 5, {"qubits": 3, "tokenizer": Tokenizer(lower=True)}, {})],
    "dna": [("dna_binding", "hCTN", 3, {}, {"restarts": 32})],
    "windows": [("rotten_tomatoes", "uCTNS", 3, {}, {})],
    "sctn": [("rotten_tomatoes", species, 3, {}, {}) for species in ("uSCTN", "rSCTN")],
    "reduced": [
        ("clickbait_reduced", species, 3, {}, {}) for species in ("uCTN", "hCTN", "uSCTN", "hSCTN", "rSCTN")
    ],
    "imdb": [("imdb", "uTTN", 3, {"tokenizer": Tokenizer(lower=True)}, {})],
}


def cell(folder, species, seeds, settings, training):
    train, val, test = splits(folder)
    validation, accuracies, seconds = [], [], []
    for seed in range(seeds):
        began = time.perf_counter()
        result = qtn.fit(
            build(species, train, seed, **settings), train, val, key=jax.random.key(seed), **training
        )
        seconds.append(time.perf_counter() - began)
        validation.append(result.val_accuracy)
        accuracies.append(qtn.evaluate(result.model, test).accuracy)
    report(
        data=folder.name,
        model=species,
        effect=result.model.effect,
        val=float(np.mean(validation)),
        test=float(np.mean(accuracies)),
        deviation=float(np.std(accuracies, ddof=1)),
        lowest=min(accuracies),
        longest_run_s=max(seconds),
    )


if __name__ == "__main__":
    args = arguments(__doc__, SECTIONS)
    for name, *rest in (row for section in args.sections for row in SECTIONS[section]):
        cell(args.data / name, *rest)
