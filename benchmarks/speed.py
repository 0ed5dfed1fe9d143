"""Speed, host time included. Prints one JSON line for each row. Runs on whatever device JAX finds."""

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
from qtn_circuits import Ansatz14

BATCH = 64
TREES = [(s, q, e) for s, q in (("rSTN", 1), ("rSTN", 2), ("uSTN", 3)) for e in ("postselect", "discard")]
CTNS = [(n, 1, e) for n in (16, 64) for e in ("postselect", "discard")]
CTNS += [(64, 2, "postselect"), (256, 1, "postselect")]


def timed_loop(model, loss, batches, epochs=4):
    """Milliseconds per step of a user's own loop, and the seconds of its first epoch."""
    optimizer = optax.adamw(2e-3)
    state = optimizer.init(eqx.filter(model, eqx.is_inexact_array))

    @eqx.filter_jit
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


def trees(args):
    train = splits(args.data / "rotten_tomatoes")[0]
    for species, qubits, effect in TREES:
        model = build(species, train, qubits=qubits, effect=effect, ansatz=Ansatz14(layers=2))
        epochs = {1: 20, 2: 8, 3: 4}[qubits]
        row = timed_fit(model, train, epochs)
        row["loop_ms"], _ = timed_loop(
            model,
            lambda model, batch: qtn.cross_entropy(model.log_proba(batch), batch),
            lambda epoch, model=model: model.batches(train, BATCH, key=jax.random.key(epoch)),
            epochs,
        )
        if args.padded:
            row["padded_ms"] = float(
                subprocess.check_output([sys.executable, args.padded, species, str(qubits), effect])
            )
            row["ratio"] = row["step_ms"] / row["padded_ms"]
        yield {"model": species, "qubits": qubits, "effect": effect, **row}


def batches(args):
    """rSTN on Rotten Tomatoes, with its rows repeated to fill the large batches."""
    train = splits(args.data / "rotten_tomatoes")[0]
    for qubits in (1, 2):
        model = build("rSTN", train, qubits=qubits, ansatz=Ansatz14(layers=2))
        for size in (64, 256, 1024, 4096, 16_384, 65_536):
            rows = train[np.arange(max(8192, 2 * size)) % len(train)]
            row = timed_fit(model, rows, 3, size)
            yield {"qubits": qubits, "batch": size, **row, "examples_per_s": len(rows) / row["epoch_s"]}


def _random_dna(length, qubits, effect):
    rng, rows = np.random.default_rng(0), 4096 if length == 16 or (length, qubits, effect) == CTNS[2] else 512
    texts = ["".join(rng.choice(list("ACGT"), length)) for _ in range(rows)]
    train = qtn.Dataset(texts, labels=rng.integers(2, size=rows), unit="char")
    return build("uCTN", train, qubits=qubits, effect=effect, ansatz=Ansatz14(layers=1)), train


def ctn(args):
    for length, qubits, effect in CTNS:
        row = timed_fit(*_random_dna(length, qubits, effect))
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
    """DisCoCat on all 500 pairs."""
    pairs = thesis.sick(args.data)
    model, seconds = timed(lambda: build("DisCoCat", pairs))
    yield {"build_s": seconds, **timed_fit(model, pairs)}


if __name__ == "__main__":
    sections = trees, batches, ctn, general, sctn, imdb, sick, *interfaces.SECTIONS, *export.SECTIONS
    args = arguments(
        __doc__,
        sections,
        padded=(None, "a script that prints the padded method's ms for MODEL QUBITS EFFECT"),
        lambeq=(None, "the Python of an environment that has lambeq 0.5.0 and JAX"),
    )
    report(args)
