"""Born machines: the figures of docs/generation.md.

grammars     the share of samples that are grammatical
categorical  the loss beside hidden Markov models; it needs the extra `benchmarks`
pretraining  a classifier of 500 labelled rows, with and without a Born machine's words
sampler      the exported circuit's shots beside the model's distribution
time         a grammar's whole training process, and sampling
memory       training on 16,000 words
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import jax
import numpy as np
from common import arguments, report, splits, timed
from grammars import GRAMMARS

import qtn
from qtn_parse import Tokenizer

LENGTH, SAMPLES, RANK, LABELLED = 15, 1000, 8, 500
CATEGORICAL = ("biofam", "flare", "lymphography", "spect", "tumor", "votes")


def trained(texts, seed=0, *, val=None, unit="char", **settings):
    data, key = qtn.Dataset(texts), jax.random.key(seed)
    return qtn.fit(
        qtn.BornMachine(data, tokenizer=Tokenizer(unit), key=key, **settings), data, val, key=key
    ).model


def training_strings(name, seed, by_length=True):
    if name == "Motzkin":
        return GRAMMARS[name].strings(10_000, [LENGTH], seed)
    return GRAMMARS[name].strings(1000, range(1, LENGTH + 1), seed, by_length=by_length)


def grammars(args):
    for name in args.grammars.split(",") if args.grammars else GRAMMARS:
        runs, length = [], 50 if name == "Motzkin" else 30
        for seed in range(int(args.seeds)):
            texts = training_strings(name, seed, args.draw == "lengths")
            model, key = trained(texts, seed), jax.random.key(seed)
            long, short = (
                model.sample(SAMPLES, length=n, key=key) for n in (length, len(max(texts, key=len)))
            )
            counts = sum(map(GRAMMARS[name].accepts, long)), len(set(long)), len(set(short) - set(texts))
            runs.append([100 * count / SAMPLES for count in counts])
        medians = zip(
            ("grammatical", "distinct", "distinct_and_new_when_short"), np.median(runs, 0), strict=True
        )
        yield {"grammar": name, "length": length, **dict(medians), "by_seed": [run[0] for run in runs]}


def hidden_markov(rows, by_position, starts):
    """The best of some fits. With boxes `by_position`, each position has `RANK` states of its own."""
    from hmmlearn.hmm import CategoricalHMM

    length, values, fits = rows.shape[1], rows.max() + 1, []
    for seed in range(starts):
        settings = {"n_features": values, "n_iter": 100, "tol": 1e-3 * len(rows), "implementation": "scaling"}
        model = CategoricalHMM(RANK, random_state=seed, **settings)
        if by_position:  # transitions that start at zero stay there
            rng, size = np.random.default_rng(seed), RANK * length
            model = CategoricalHMM(size, init_params="", **settings)
            allowed = np.kron(np.roll(np.eye(length), 1, 1), np.ones((RANK, RANK)))
            first, steps = np.arange(size) < RANK, allowed * rng.random((size, size)) ** 4
            model.startprob_, model.transmat_ = first / RANK, steps / steps.sum(1, keepdims=True)
            model.emissionprob_ = rng.dirichlet(np.ones(values), size)
            model.transmat_prior = 1 + 1e-6 * allowed
        model.emissionprob_prior = 1.001  # so that no held-out row is impossible
        fits.append(model.fit(rows.reshape(-1, 1), [length] * len(rows)))
    return min(fits, key=lambda model: markov_loss(model, rows))


def markov_loss(model, rows):
    return -model.score(rows.reshape(-1, 1), [rows.shape[1]] * len(rows)) / len(rows)


def categorical(args):
    """The loss on the whole set, on which each model also trains, as in Glasser et al. (2019)."""
    for name in CATEGORICAL:
        rows = np.loadtxt(args.data / "categorical" / f"{name}.txt", int)
        texts = [" ".join(map(str, row)) for row in rows]
        model = trained(texts, val=texts, unit="word", sharing="position")
        yield {
            "set": name,
            "born_machine": float(-model.log_likelihood(texts).mean()),
            "hmm": markov_loss(hidden_markov(rows, False, 3), rows),
            "hmm_by_position": markov_loss(hidden_markov(rows, True, 1), rows),
        }


def pretraining(args):
    """The machines see all training texts and no label. Validation takes a tenth of the labelled rows."""
    train, _, test = splits(args.data / "rotten_tomatoes")
    texts, key = qtn.Dataset(train.texts), jax.random.key(0)
    machines = {"nothing": None} | {
        name: qtn.fit(qtn.BornMachine(texts, key=key), texts, loss=loss, key=key).model
        for name, loss in (("likelihood", None), ("masked tokens", qtn.masked_loss))
    }
    for name, machine in machines.items():
        scores = []
        for seed in range(int(args.seeds)):
            rows, key = (
                train[np.random.default_rng(seed).permutation(len(train))[:LABELLED]],
                jax.random.key(seed),
            )
            rows, val = rows.split(0.1, seed)
            model = qtn.TTN(rows, key=key)
            model = qtn.start_from_machine(model, machine) if machine else model
            scores.append(100 * qtn.evaluate(qtn.fit(model, rows, val, key=key).model, test).accuracy)
        yield {
            "pretrained_on": name,
            "accuracy": statistics.mean(scores),
            "by_seed": np.round(scores, 1).tolist(),
        }


def sampler(args):
    from scipy.stats import chisquare

    length, shots = 6, 1000
    texts = list(map("".join, itertools.product("01", repeat=length)))
    for wiring in ("path", "tree"):
        model = trained(training_strings("Tomita 4", 0), wiring=wiring)
        exported = qtn.export_sampler(model, length, device="H2-1")
        found, exact = Counter(exported.emulate(shots)), np.exp(model.log_likelihood(texts))
        cells = np.where(exact * shots < 5, exact.argmax(), np.arange(len(texts)))  # rare texts are pooled
        seen, due = (np.bincount(cells, x)[np.unique(cells)] for x in ([found[x] for x in texts], exact))
        size = exported.summarise(shots)
        yield {
            "wiring": wiring,
            "qubits": size.qubits,
            "two_qubit_gates": size.two_qubit_gates,
            "chi_square_p": float(chisquare(seen, due * shots / due.sum()).pvalue),
        }


def process(texts, *options):
    """The seconds and the peak gigabytes of `qtn train`, with nothing compiled beforehand."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "texts.jsonl")
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        command = [
            sys.executable,
            "-m",
            "qtn",
            "train",
            path,
            "--generative",
            "--out",
            f"{folder}/out",
            *options,
        ]
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
        child = subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        (_, status, usage), seconds = timed(lambda: os.wait4(child.pid, 0))
        child.returncode = status
        if status:
            raise subprocess.CalledProcessError(status, command)
        return {
            "seconds": seconds,
            "cpu_seconds": usage.ru_utime + usage.ru_stime,
            "gigabytes": usage.ru_maxrss / 2**20,
        }


def time(args):
    for name in ("Tomita 4", "Motzkin"):
        row = process(training_strings(name, 0), "--tokens", "char")
        yield {"what": f"train on {name}", **row, "met": row["seconds"] < 15}
    for wiring in ("path", "tree"):
        key = jax.random.key(0)
        model = qtn.BornMachine(
            training_strings("Motzkin", 0), wiring=wiring, tokenizer=Tokenizer("char"), key=key
        )
        model.sample(1, length=100, key=key)
        for length in (100, 1000):
            seconds = timed(lambda: model.sample(10_000, length=length, key=key))[1]  # noqa: B023
            row = {"what": f"10,000 samples of {length} tokens from a {wiring}", "seconds": seconds}
            yield row | ({"met": seconds < 2} if length == 100 else {})


def memory(args):
    rng, words = np.random.default_rng(0), np.array([f"w{i}" for i in range(16_000)])
    weights = 1 / np.arange(1, len(words) + 1)
    stream = np.concatenate([words, words, rng.choice(words, 168_000, p=weights / weights.sum())])
    row = process([" ".join(text) for text in rng.permutation(stream).reshape(-1, 20)])
    yield {"words": len(words), **row, "met": row["gigabytes"] < 2}


if __name__ == "__main__":
    report(
        arguments(
            __doc__,
            [grammars, categorical, pretraining, sampler, time, memory],
            seeds=(5, "runs of each grammar and classifier"),
            grammars=(None, "names with commas between them; by default all"),
            draw=("lengths", "what is equally likely in the training data: lengths, or strings"),
        )
    )
