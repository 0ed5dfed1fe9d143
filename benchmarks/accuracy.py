"""The accuracy tables of Harvey, Yeung and Meichanetzidis (2023), and of Khatri's thesis (2022).

Prints one JSON line for each cell, with accuracies from 0 to 1. Each cell of the paper is a sweep: validation
data chooses among its listed settings, and the test figure is that of the chosen one.
"""

from collections import Counter

import jax
import numpy as np
import thesis
from common import arguments, report, splits

import qtn
from qtn_parse import SpacyParser, Tokenizer

TREES = ("uPTN", "hPTN", "uTTN", "hTTN", "uSTN", "hSTN", "rSTN")
WINDOWS = ("uCTNS", "hCTNS")
LOWER = {"tokenizer": Tokenizer(lower=True)}


def cells(task, data, models, published, settings_of):
    """`published` maps each effect to the paper's percentages for `models`."""
    for effect, figures in published.items():
        for model, figure in zip(models, figures, strict=True):
            settings = {"model": model, "effect": effect} | settings_of(model, effect)
            best = qtn.sweep(*data, key=jax.random.key(0), **settings).best
            lowest, paper = min(best.test), figure and figure / 100
            yield {"task": task, "effect": effect, **best.summary(), "lowest": lowest, "published": paper}
            jax.clear_caches()


def bag_of_words(task, data, tokenizer=None):
    """Multinomial naive Bayes with add-one smoothing, on a text's distinct words or on all its characters."""
    train, _, test = data
    tokenizer = train.tokenizer(tokenizer)

    def bag(text):
        tokens = map(tokenizer.normalise, tokenizer.split(text))
        return list(tokens) if tokenizer.unit == "char" else set(tokens)

    counts = {label: Counter() for label in train.classes}
    for text, label in zip(train.texts, train.labels, strict=True):
        counts[label].update(bag(text))
    words = {word: i for i, word in enumerate(set().union(*counts.values()))}
    table = np.array([[each[word] + 1.0 for each in counts.values()] for word in words])
    weights, prior = np.log(table / table.sum(0)), np.log(np.bincount(train.label_indices(train.classes)))
    scores = [
        prior + weights[[words[word] for word in bag(text) if word in words]].sum(0) for text in test.texts
    ]
    accuracy = np.mean(np.argmax(scores, 1) == test.label_indices(train.classes))
    return {"task": task, "model": f"bag of {tokenizer.unit}s", "test_mean": accuracy}


def table2(args):
    data = splits(args.data / "clickbait")
    yield bag_of_words("clickbait", data)
    published = {
        "discard": (98.2, 98.7, 98.6, 98.0, 98.9, 98.7, 98.6),
        "postselect": (99.2, 99.4, 98.7, 99.3, 99.5, 99.2, 99.4),
    }
    # The paper's training trees are not to be had, so spaCy parses all three splits.
    parsed = [
        qtn.parse_dataset(qtn.Dataset(x.texts, labels=x.labels), SpacyParser(args.spacy))[0] for x in data
    ]
    for rows, part in ((data, slice(4)), (parsed, slice(4, None))):
        figures = {effect: row[part] for effect, row in published.items()}
        yield from cells("clickbait", rows, TREES[part], figures, lambda *_: {"seeds": 5, "layers": [1, 2]})


def table3(args):
    def settings(model, effect):
        return {"seeds": 3, "window": [2, 4]} if model in WINDOWS else {"seeds": 5, "layers": [1, 2]}

    data = splits(args.data / "rotten_tomatoes")
    yield bag_of_words("rotten_tomatoes", data)
    published = {
        "discard": (72.6, 71.1, 72.7, 66.5, 69.8, 67.8, 70.7, 76.76, 75.63),
        "postselect": (74.3, 68.0, 70.7, 67.1, 72.8, 67.2, 70.5, 75.16, 74.51),
    }
    yield from cells("rotten_tomatoes", data, TREES + WINDOWS, published, settings)


def table4(args):
    data = splits(args.data / "clickbait_reduced")
    yield bag_of_words("clickbait_reduced", data)
    published = {"discard": (96.0, 95.0, 92.7, 86.0, 93.1), "postselect": (97.0, 94.9, 96.3, 82.8, 90.2)}
    models = "uCTN", "hCTN", "uSCTN", "hSCTN", "rSCTN"
    yield from cells("clickbait_reduced", data, models, published, lambda *_: {})


def dna_settings(model, effect):
    """Few seeds of a path find the motif, so paths get a wider search."""
    if "PTN" not in model:
        return {"qubits": [1, 2], "restarts": 4}
    if effect == "discard":
        return {"qubits": [1, 2], "restarts": 16}
    return {"qubits": [1, 2], "restarts": 8, "layers": [1, 2], "learning_rate": [0.003, 0.01]}


def table5(args):
    data = splits(args.data / "dna_binding")
    yield bag_of_words("dna_binding", data)
    yield bag_of_words("dna_binding", data, Tokenizer("kmer", 6))
    published = {"discard": (95.0, 85.5, 74.0, 87.5), "postselect": (72.5, 71.0, 81.5, 92.0)}
    yield from cells("dna_binding", data, TREES[:4], published, dna_settings)


def table6(args):
    def settings(model, effect):
        if model in WINDOWS:
            return {"epochs": 60}
        if model == "uTTN" or ("PTN" in model and effect == "postselect"):  # these stall at base counts
            return {
                "restarts": 4,
                "layers": [1, 2],
                "learning_rate": [0.01, 0.03 if model == "uTTN" else 0.003],
            }
        if model in TREES:
            return {"restarts": 8}
        return {"restarts": 32} if effect == "postselect" else {"epochs": 60}

    published = {
        "discard": (71.0, 70.0, 74.0, 72.5, 72.5, 80.0, 76.0, 81.0),
        "postselect": (72.5, 70.0, 74.0, 80.5, 89.0, 94.0, 79.0, 80.0),
    }
    models = *TREES[:4], "uCTN", "hCTN", *WINDOWS
    yield from cells("dna_binding", splits(args.data / "dna_binding"), models, published, settings)


def imdb(args):
    data = splits(args.data / "imdb")
    yield bag_of_words("imdb", data, **LOWER)
    grids = {"uTTN": {"learning_rate": [0.00015, 0.0003]}, "uCTNS": {"sharpness": [8, 32]}}
    yield from cells("imdb", data, grids, {"postselect": (None, 88)}, lambda model, _: grids[model] | LOWER)


def unpublished(args):
    """Cells that the paper lacks: SCTN on every tree of Rotten Tomatoes."""
    data = splits(args.data / "rotten_tomatoes")
    yield from cells("rotten_tomatoes", data, ("uSCTN", "rSCTN"), {"postselect": (None, None)}, lambda *_: {})


if __name__ == "__main__":
    sections = table2, table3, table4, table5, table6, imdb, unpublished, *thesis.SECTIONS
    args = arguments(
        __doc__,
        sections,
        spacy=("en_core_web_sm", "the spaCy model, by name or folder"),
        embeddings=("sentence-transformers/all-MiniLM-L6-v2", "a vector file or a Hugging Face model"),
    )
    report(args)
