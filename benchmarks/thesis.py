"""The experiments of Khatri's thesis (2022), which accuracy.py runs."""

import json
from collections import defaultdict
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from common import files, splits

import qtn
from qtn.heads.comparison import COMPARISONS
from qtn.models.words import STRATEGY_NAMES
from qtn_circuits import IQP, Sim14, Sim15
from qtn_parse import LexiconParser, Tokenizer

SEEDS, EPOCHS = 5, 1000
RP_QUBITS = {"n": 1, "s": 0}
RP_NOTE = "the parse alone determines the label; the thesis names the two labels the other way round"

# The thesis's tables 4.4 and 4.5: (task, q_n, layers) -> train, then test accuracy of IQP, Sim14 and Sim15.
THESIS = {
    ("mc", 1, 1): (0.904, 1.000, 1.000, 0.821, 1.000, 1.000),
    ("mc", 1, 2): (0.973, 1.000, 0.997, 0.943, 1.000, 0.986),
    ("mc", 1, 3): (1.000, 0.994, 1.000, 0.993, 1.000, 1.000),
    ("mc", 1, 4): (0.997, 1.000, 1.000, 0.971, 1.000, 1.000),
    ("mc", 2, 1): (0.934, 1.000, 0.982, 0.857, 0.986, 0.871),
    ("mc", 2, 2): (0.988, 0.997, 0.997, 0.907, 0.971, 0.986),
    ("mc", 2, 3): (0.997, 1.000, 1.000, 0.943, 1.000, 1.000),
    ("mc", 2, 4): (1.000, 0.991, 0.997, 0.900, 1.000, 0.993),
    ("mc", 3, 1): (0.976, 0.976, 1.000, 0.886, 0.971, 0.950),
    ("mc", 3, 2): (1.000, 0.997, 0.979, 0.886, 0.971, 0.900),
    ("mc", 3, 3): (1.000, 0.991, 0.916, 0.943, 0.964, 0.857),
    ("mc", 3, 4): (0.997, 0.934, 0.797, 0.929, 0.907, 0.764),
    ("rp", 1, 1): (0.930, 0.986, 0.989, 0.845, 0.910, 0.929),
    ("rp", 1, 2): (0.983, 0.986, 0.992, 0.890, 0.897, 0.910),
    ("rp", 1, 3): (0.980, 0.986, 0.994, 0.903, 0.910, 0.910),
    ("rp", 1, 4): (0.989, 0.994, 0.980, 0.923, 0.942, 0.890),
}


def deviation_of(values):
    return np.std(values, ddof=len(values) > 1)


def cell(accuracies, **settings):
    note = {"note": RP_NOTE} if settings["task"] == "rp" else {}
    mean, deviation = (round(float(f(accuracies)), 4) for f in (np.mean, deviation_of))
    return {**settings, "test_mean": mean, "test_deviation": deviation, "runs": len(accuracies), **note}


def tiny_splits(folder):
    """RP has no rows to spare for validation, so `fit` validates on its training rows."""
    return [files(folder).get(name) for name in ("train", "val", "test")]


def discocat(args, task, train, key, **settings):
    parser = LexiconParser.from_file(args.data / task / "lexicon.txt")
    standard = {"qubits": RP_QUBITS, "ansatz": Sim14(layers=4)} if task == "rp" else {}
    return qtn.DisCoCat(train, parser=parser, key=key, **standard | settings)


def keys(seeds=SEEDS):
    return map(jax.random.key, range(int(seeds)))


def trained(model, train, val, key, **settings):
    return qtn.fit(model, train, val, key=key, **settings).model


def discocat_defaults(args):
    for task in ("mc", "rp"):
        train, val, test = tiny_splits(args.data / task)
        models = (trained(discocat(args, task, train, key), train, val, key) for key in keys())
        yield cell([qtn.evaluate(model, test).accuracy for model in models], task=task)


def spsa_accuracies(model, train, test, seeds, epochs):
    """The last epoch's train and test accuracies for each seed, from uniformly random angles."""
    batches = [next(model.batches(data, len(data))) for data in (train, test)]
    optimizer = qtn.spsa()

    def loss(angles):
        return qtn.cross_entropy(model.with_angles(angles).log_proba(batches[0]), batches[0])

    def epoch(carry, _):
        angles, state = carry
        updates, state = optimizer.update(None, state, angles, value_fn=loss)
        return (optax.apply_updates(angles, updates), state), None

    def run(angles, seed):
        carry = angles, optimizer.init(angles)._replace(seed=seed)
        last = model.with_angles(jax.lax.scan(epoch, carry, length=epochs)[0][0])
        return [jnp.mean(last.log_proba(batch).argmax(1) == batch.labels) for batch in batches]

    rng = np.random.default_rng(0)
    starts = jax.tree.map(lambda x: rng.uniform(0, 2 * np.pi, (seeds, *x.shape)), model.angles)
    return jax.device_get(jax.jit(jax.vmap(run))(starts, np.arange(seeds, dtype=np.uint32)))


def thesis_tables(args):
    for (task, q_n, layers), figures in THESIS.items():
        train, _, test = tiny_splits(args.data / task)
        vocabulary = qtn.Dataset(train.texts + test.texts)  # words that only the test has stay random
        qubits = RP_QUBITS if task == "rp" else {"n": q_n, "s": 1}
        ansatze = IQP(layers=2 * layers, closing_hadamards=False), Sim14(layers=layers), Sim15(layers=layers)
        for i, ansatz in enumerate(ansatze):
            model = discocat(args, task, vocabulary, jax.random.key(0), qubits=qubits, ansatz=ansatz)
            on_train, on_test = spsa_accuracies(model, train, test, SEEDS, EPOCHS)
            row = cell(on_test, task=task, q_n=q_n, layers=layers, ansatz=type(ansatz).__name__)
            thesis = {"thesis_train": figures[i], "thesis_test": figures[3 + i]}
            yield row | {"train_mean": round(float(on_train.mean()), 4)} | thesis
            jax.clear_caches()


def sick(data):
    """SICK's 500 trial pairs. Relatedness of 4 or more counts as a paraphrase.

    They come from `qtn download`, or from a folder with the pairs and depccg's output for them.
    """
    if (folder := data / "sick_ccg").exists():
        paths, trees = [folder / "pairs.jsonl"], qtn.read_dataset(folder / "depccg.jsonl.gz").derivations
        trees = list(zip(trees[::2], trees[1::2], strict=True))
    else:
        paths = [data / "sick" / f"{name}.jsonl" for name in ("train", "val", "test")]
        trees = [
            x
            for rows in splits(data / "sick")
            for x in zip(rows.derivations, rows.second.derivations, strict=True)
        ]
    rows = [json.loads(line) for path in paths for line in path.read_text("utf-8").splitlines()]
    return qtn.Dataset(None, labels=[int(row["relatedness"] >= 4) for row in rows], trees=trees)


def overlaps(pairs):
    """The Jaccard index of each pair's sets of words."""
    first, second = (
        [set(Tokenizer().split(text.lower())) for text in side.texts] for side in (pairs, pairs.second)
    )
    return np.array([len(a & b) / len(a | b) for a, b in zip(first, second, strict=True)])


def baselines(task, train, test):
    labels, truth, seen = np.array(train.labels), np.array(test.labels), overlaps(train)
    threshold = max(np.unique(seen), key=lambda least: np.mean((seen >= least) == labels))
    yield cell([np.mean(truth == np.bincount(labels).argmax())], task=task, model="majority class")
    yield cell([np.mean((overlaps(test) >= threshold) == truth)], task=task, model="word overlap")


def paraphrase(args):
    """The comparison circuit takes one qubit, and fidelity has its default width."""
    pairs = sick(args.data)
    data = pairs[:300], pairs[300:400], pairs[400:]
    yield from baselines("sick", data[0], data[2])
    for model in ("DisCoCat", "uSTN"):
        for comparison in COMPARISONS:
            width = {} if comparison == "fidelity" else {"qubits": 1}
            settings = {"model": model, "comparison": comparison, "seeds": SEEDS, **width}
            best = qtn.sweep(*data, key=jax.random.key(0), **settings).best
            yield {"task": "sick", "model": model, "comparison": comparison, **best.summary()}


def by_strategy(task, models, data, embeddings, **settings):
    """Test accuracy under each way to read unseen words, for an untrained model of each seed."""
    (train, val, test), accuracies = data, defaultdict(list)
    for key, untrained in zip(keys(len(models)), models, strict=True):
        model = qtn.start_from_embeddings(untrained, embeddings)
        # Training under "default" also trains the unknown token, so one run serves all five strategies.
        best = trained(qtn.with_unknown_words(model, "default", key=key), train, val, key, **settings)
        best = model.with_angles(best.angles).with_parts(head=best.head)
        for strategy in STRATEGY_NAMES:
            reader = qtn.with_unknown_words(best, strategy, key=key)
            accuracies[strategy].append(qtn.evaluate(reader, test).accuracy)
    for strategy, values in accuracies.items():
        yield cell(values, task=task, model=model.name, strategy=strategy)


def unknown(args):
    for task in ("rp", "clickbait_reduced"):
        data = tiny_splits(args.data / task)
        build = partial(discocat, args, task, data[0]) if task == "rp" else partial(qtn.STN, data[0])
        yield from by_strategy(task, [build(key=key) for key in keys()], data, args.embeddings)


SECTIONS = discocat_defaults, thesis_tables, paraphrase, unknown
