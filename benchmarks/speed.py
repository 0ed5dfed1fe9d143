"""Speed, host time included. Prints one JSON line for each row. Runs on whatever device JAX finds."""

import functools
import itertools
import resource
import subprocess
import sys
import time

import equinox as eqx
import export
import interfaces
import jax
import numpy as np
import optax
import thesis
from common import arguments, build, files, report, splits, timed, timed_fit

import qtn
from qtn.models import encoding
from qtn_circuits import Ansatz14

BATCH, ROUNDS = 64, 3
TREES = [(s, q, e) for s, q in (("rSTN", 1), ("rSTN", 2), ("uSTN", 3)) for e in ("postselect", "discard")]
CTNS = [(n, 1, e) for n in (16, 64) for e in ("postselect", "discard")]
CTNS += [(64, 2, "postselect"), (256, 1, "postselect")]


def timed_loop(model, loss, batches, epochs=4, jit=jax.jit):
    """Milliseconds per step of a user's own loop, and the seconds of its first epoch."""
    optimizer = optax.adamw(2e-3)
    state = optimizer.init(eqx.filter(model, eqx.is_inexact_array))

    @jit
    def step(model, state, batch):
        grads = eqx.filter_grad(loss)(model, batch)
        updates, state = optimizer.update(grads, state, eqx.filter(model, eqx.is_inexact_array))
        return eqx.apply_updates(model, updates), state

    seconds = []
    for epoch in range(epochs):
        began, steps = time.perf_counter(), 0
        for batch in batches(epoch):
            model, state = step(model, state, batch)
            steps += 1
        jax.block_until_ready(model)
        seconds.append(time.perf_counter() - began)
    return 1e3 * float(np.median(seconds[1:])) / steps, seconds[0]


def padded(args, *model):
    command = sys.executable, args.padded, *map(str, model)
    return {"padded_ms": float(subprocess.check_output(command))} if args.padded else {}


def best_of_rounds(*measurements):
    """Each measurement gives a dict of times. They take turns, as a shared machine's speed drifts.

    Returns the least of each time, but the first of those for planning and compiling.
    """
    rounds = [{k: x for measure in measurements for k, x in measure().items()} for _ in range(ROUNDS)]
    return {k: x if k in ("plan_s", "compile_s") else min(r[k] for r in rounds) for k, x in rounds[0].items()}


def trees(args):
    train = splits(args.data / "rotten_tomatoes")[0]
    for species, qubits, effect in TREES:
        model = build(species, train, qubits=qubits, effect=effect, ansatz=Ansatz14(layers=2))
        rows = train[: len(train) // 4] if (qubits, effect) == (3, "discard") else train
        epochs = {1: 20, 2: 6, 3: 4}[qubits]
        row = best_of_rounds(
            functools.partial(timed_fit, model, rows, epochs),
            functools.partial(own_loops, model, rows, epochs),
            functools.partial(padded, args, species, qubits, effect),
        )
        speedup = args.padded and row["padded_ms"] / row["step_ms"]
        yield {"model": species, "qubits": qubits, "effect": effect, **row, "speedup": speedup}


def own_loops(model, train, epochs):
    def passes(epoch):
        return model.batches(train, BATCH, key=jax.random.key(epoch))

    jits = {"loop_ms": jax.jit, "filter_jit_loop_ms": eqx.filter_jit}
    return {name: timed_loop(model, qtn.Model.loss, passes, epochs, jit)[0] for name, jit in jits.items()}


def batches(args):
    """rSTN on Rotten Tomatoes, with its rows repeated to fill the large batches."""
    train = splits(args.data / "rotten_tomatoes")[0]
    model = build("rSTN", train, ansatz=Ansatz14(layers=2))
    for size in (512, 4096, 32_768):
        rows = train[np.arange(max(32_768, 2 * size)) % len(train)]
        row = best_of_rounds(
            functools.partial(timed_fit, model, rows, 8, size),
            functools.partial(padded, args, "rSTN", 1, "postselect"),
        )
        rate = len(rows) / row["epoch_s"]
        speedup = args.padded and rate * row["padded_ms"] / (1e3 * BATCH)
        yield {"batch": size, **row, "examples_per_s": rate, "speedup": speedup}


def host(args):
    """Encoding, and the host's own work in an epoch: on Rotten Tomatoes, and on ten times as much."""
    train = splits(args.data / "rotten_tomatoes")[0]
    for species, times in itertools.product(("uTTN", "rSTN"), (1, 10)):
        model, picks = build(species, train), np.arange(times * len(train)) % len(train)
        encoded, seconds = min(
            (timed(functools.partial(model.encode, train[picks])) for _ in range(3)), key=lambda x: x[1]
        )
        row = {"model": species, "rows": len(picks), "encoded_per_s": len(picks) / seconds}
        extras, rng = encoding.labelled_pass(model, encoded), np.random.default_rng(0)
        for size in (BATCH, 4096):
            passes = (encoding.epoch(encoded, size, extras, rng) for _ in range(5))
            row[f"host_per_s_{size}"] = len(picks) / np.median(
                [timed(functools.partial(list, x))[1] for x in passes]
            )
        yield row | timed_fit(model, encoded.data, 3)


def _random_dna(length, qubits, effect):
    rng, rows = np.random.default_rng(0), 4096 if length == 16 or (length, qubits, effect) == CTNS[2] else 512
    texts = ["".join(rng.choice(list("ACGT"), length)) for _ in range(rows)]
    train = qtn.Dataset(texts, labels=rng.integers(2, size=rows), unit="char")
    return build("uCTN", train, qubits=qubits, effect=effect, ansatz=Ansatz14(layers=1)), train


def ctn(args):
    for length, qubits, effect in CTNS:
        row = best_of_rounds(functools.partial(timed_fit, *_random_dna(length, qubits, effect)))
        yield {"tokens": length, "qubits": qubits, "effect": effect, **row}


def general(args):
    """The compile-per-shape engine on the first three rows of `ctn`, with batches made beforehand."""
    for length, qubits, effect in CTNS[:3]:
        model, train = _random_dna(length, qubits, effect)
        (scheme,) = model.schemes(train[0])
        words = np.random.default_rng(0).integers(4, size=(20, length, BATCH))
        step, first = timed_loop(
            model, lambda m, x, s=scheme: -qtn.contract(m, s, x)[:, 0].mean(), lambda _, x=words: x
        )
        yield {"tokens": length, "effect": effect, "compile_s": first, "step_ms": step}


def sctn(args):
    train = splits(args.data / "rotten_tomatoes")[0]
    for effect in ("postselect", "discard"):
        row = timed_fit(build("rSCTN", train, effect=effect, ansatz=Ansatz14(layers=1)), train, 2)
        yield {"effect": effect, **row, "peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6}


def imdb(args):
    train = files(args.data / "imdb")["train"]
    for species in ("uCTNS", "uTTN"):
        yield {"model": species, **timed_fit(build(species, train), train, 3)}


def sick(args):
    """DisCoCat on all 500 pairs: with words that share their weights, and as in the thesis."""
    for share_words in (True, False):
        pairs = thesis.sick(args.data)
        model, seconds = timed(functools.partial(build, "DisCoCat", pairs, share_words=share_words))
        yield {"share_words": share_words, "build_s": seconds, **timed_fit(model, pairs)}


if __name__ == "__main__":
    sections = trees, batches, host, ctn, general, sctn, imdb, sick, *interfaces.SECTIONS, *export.SECTIONS
    args = arguments(
        __doc__,
        sections,
        padded=(None, "a script that prints the padded method's ms for MODEL QUBITS EFFECT"),
        lambeq=(None, "the Python of an environment that has lambeq 0.5.0 and JAX"),
    )
    report(args)
