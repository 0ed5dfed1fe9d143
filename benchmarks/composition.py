"""Models beside their bag-of-words controls. Prints one JSON line for each task, with scores from 0 to 1.

Every model has its default training. To try out a change, pass `--score val`, which leaves test data unread.
"""

import re
import time

import jax
import numpy as np
from common import arguments, build, report, splits
from sklearn import metrics
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression

import qtn
from qtn_parse import Tokenizer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
WORDS = re.compile(r"\w+|[^\w\s]").findall


def runs(args, data, species, score, seeds=5, fit=lambda model: {}, **settings):
    """The mean and the deviation over the seeds of each figure that `score(model, held_out)` gives."""
    train, val, _ = data
    found = []
    for seed in range(int(args.seeds or seeds)):
        began = time.perf_counter()
        model = build(species, train, seed, **settings)
        result = qtn.fit(model, train, val, key=jax.random.key(seed), **fit(model))
        figures = score(result.model, held_out(args, data))
        found.append(figures | {"best_epoch": result.best_epoch, "seconds": time.perf_counter() - began})
    jax.clear_caches()
    return {
        name: [round(float(f([x[name] for x in found])), 4) for f in (np.mean, np.std)] for name in found[0]
    }


def held_out(args, data):
    return data[{"val": 1, "test": 2}[args.score]]


def scores(*names):
    def score(model, rows):
        found = qtn.evaluate(model, rows)
        return {name: getattr(found, name) for name in names}

    return score


def logistic(args, data, metric=metrics.accuracy_score, analyzer=WORDS, class_weight=None):
    """Logistic regression on which words a text has. Validation data chooses the penalty."""
    train, val, _ = data
    bag = CountVectorizer(binary=True, analyzer=analyzer)
    x, x_val, x_last = (
        bag.fit_transform(train.texts),
        *(bag.transform(r.texts) for r in (val, held_out(args, data))),
    )
    fitted = [
        LogisticRegression(alpha=alpha, class_weight=class_weight, max_iter=1000).fit(x, train.labels)
        for alpha in (0.1, 1, 3, 10, 100)
    ]
    best = max(fitted, key=lambda control: metric(val.labels, control.predict(x_val)))
    rows = held_out(args, data)
    return {
        "control": metric(rows.labels, best.predict(x_last)),
        "control_loss": metrics.log_loss(rows.labels, best.predict_proba(x_last)),
    }


def sst(args):
    """For two classes, neutral sentences are left out, and the classes on either side are summed."""

    def score(model, rows):
        labels, proba = rows.label_indices(model.classes), model.predict_proba(rows)
        positive = proba[:, 3:].sum(1) > proba[:, :2].sum(1)
        return {
            "five": np.mean(proba.argmax(1) == labels),
            "two": np.mean((positive == (labels > 2))[labels != 2]),
        }

    def all_but_merges(model):
        return model.angles["words"], model.boxes.word_map, model.head

    data = splits(args.data / "sst")
    settings = {"qubits": 4, "ansatz": "isometry", "head": "observables", "embeddings": MINILM}
    control = logistic(args, data)
    for merge, trainable in (("trained", None), ("frozen as a sum", all_but_merges)):
        fit = {"node_labels": True, "trainable": trainable}
        yield {
            "merge": merge,
            **runs(args, data, "uSTN", score, 3, lambda _, fit=fit: fit, **settings),
        } | control


def promoters(args):
    def by_position(text):
        return [f"{i} {text[i : i + 3]}" for i in range(len(text) - 2)]

    data = splits(args.data / "gue_core_promoter")
    settings = {"tokenizer": Tokenizer("kmer", 3), "qubits": 3, "ansatz": "tensor", "head": "linear"}
    yield runs(args, data, "hTTN", scores("mcc"), **settings) | logistic(
        args, data, metrics.matthews_corrcoef, by_position
    )


def keywords(args):
    """Each text has 3 of its class's 10 keywords, and 9 of 500 words that all classes share."""
    for n_classes in (20, 100):
        rng = np.random.default_rng(n_classes)

        def rows(each, rng=rng, n_classes=n_classes):
            labels = np.tile(np.arange(n_classes), each)
            words = (
                [f"key{label}x{i}" for i in rng.integers(10, size=3)]
                + [f"word{i}" for i in rng.integers(500, size=9)]
                for label in labels
            )
            return qtn.Dataset([" ".join(rng.permutation(x)) for x in words], labels=labels)

        data = rows(40), rows(5), rows(10)
        yield {"classes": n_classes} | runs(args, data, "uTTN", scores("accuracy")) | logistic(args, data)


def trec(args):
    data = splits(args.data / "trec")
    yield runs(args, data, "uTTN", scores("accuracy", "calibration_error")) | logistic(args, data)


def vectors(args):
    """Among the token tables of MiniLM, MPNet, RoBERTa and GPT-2, validation data chose GPT-2's."""
    data = splits(args.data / "rotten_tomatoes")
    for source in (None, MINILM, "openai-community/gpt2"):
        found = runs(args, data, "uTTN", scores("accuracy", "loss"), embeddings=source)
        yield {"embeddings": source} | found | logistic(args, data)


def clickbait(args):
    data = splits(args.data / "clickbait")
    found = runs(args, data, "uTTN", scores("accuracy", "loss", "calibration_error"), effect="discard")
    yield found | logistic(args, data)


def unbalanced(args):
    """Rotten Tomatoes with one positive row for 19 negative ones. Balanced accuracy needs no cut of test."""

    def cut(rows):
        positive, negative = (np.flatnonzero(np.array(rows.labels) == label) for label in (1, 0))
        return rows[np.sort(np.append(negative, positive[: round(len(negative) / 19)]))]

    train, val, test = splits(args.data / "rotten_tomatoes")
    data = cut(train), cut(val), test
    control = logistic(args, data, metrics.balanced_accuracy_score, class_weight="balanced")
    yield runs(args, data, "uTTN", scores("balanced_accuracy")) | control


def pairs(args):
    """MRPC as it is, and its paraphrases against as many pairs of sentences that were drawn at random."""

    def against_random(rows):
        same = rows[np.flatnonzero(np.array(rows.labels) == 1)]
        first, second = list(same.texts), list(same.second.texts)
        others = np.random.default_rng(0).permutation(second).tolist()
        return qtn.Dataset(
            list(zip(first * 2, second + others, strict=True)), labels=[1] * len(same) + [0] * len(same)
        )

    def shared_words(rows):
        sides = ([set(text.lower().split()) for text in side.texts] for side in (rows, rows.second))
        return [[len(a & b) / np.sqrt(len(a) * len(b))] for a, b in zip(*sides, strict=True)]

    mrpc = splits(args.data / "mrpc")
    for task, data in (("MRPC", mrpc), ("random negatives", tuple(map(against_random, mrpc)))):
        rows = held_out(args, data)
        control = LogisticRegression(alpha=0).fit(shared_words(data[0]), data[0].labels)
        found = runs(args, data, "uTTN", scores("accuracy", "majority_accuracy"))
        yield {"task": task} | found | {"control": control.score(shared_words(rows), rows.labels)}


def numbers(args):
    """Rows of numbers, beside linear models. The target of regression is x0 + x1 + x2 + x3 + 2 x4 x5."""

    def three_ways(x, y):
        parts = np.split(np.random.default_rng(0).permutation(len(x)), [len(x) * 7 // 10, len(x) * 8 // 10])
        return tuple(qtn.Dataset(features=x[part], labels=y[part]) for part in parts), parts

    x = np.random.default_rng(0).uniform(-1, 1, (3000, 8))
    tasks = (
        (
            "regression",
            x,
            x[:, :4].sum(1) + 2 * x[:, 4] * x[:, 5],
            "r2",
            {"qubits": 2, "head": "regression"},
            LinearRegression(),
        ),
        ("digits", *load_digits(return_X_y=True), "accuracy", {}, LogisticRegression(max_iter=5000)),
    )
    for task, x, y, metric, settings, control in tasks:
        data, parts = three_ways(x, y)
        last = held_out(args, parts)
        found = runs(args, data, "hTTN", scores(metric), **settings)
        yield (
            {"task": task}
            | found
            | {"control": control.fit(x[parts[0]], y[parts[0]]).score(x[last], y[last])}
        )


if __name__ == "__main__":
    args = arguments(
        __doc__,
        (sst, promoters, keywords, trec, vectors, clickbait, unbalanced, pairs, numbers),
        score=("test", "the split to report: test or val"),
        seeds=(None, "how many to run; by default 5, and 3 for the treebank"),
    )
    report(args)
