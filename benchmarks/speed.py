"""Training speed, host time included. One JSON line for each row. Runs on whatever device JAX finds."""

import math
import resource
import subprocess
import sys
import time

import equinox as eqx
import jax
import numpy as np
import optax
from common import arguments, build, report, splits

import qtn
from qtn_circuits import Ansatz14

BATCH = 64
TREES = [(s, q, e) for s, q in (("rSTN", 1), ("rSTN", 2), ("uSTN", 3)) for e in ("postselect", "discard")]
CTNS = [(n, 1, e) for n in (16, 64) for e in ("postselect", "discard")]
CTNS += [(64, 2, "postselect"), (256, 1, "postselect")]


def timed_fit(model, train, epochs=4):
    """The planning and compiling ahead of the first step, and the median of the later epochs, in seconds."""
    began = time.perf_counter()
    model.encode(train)
    planning = time.perf_counter() - began
    history = qtn.fit(model, train, train[:1], key=jax.random.key(0), epochs=epochs, patience=epochs).history
    first, *later = (row["seconds"] for row in history)
    epoch = float(np.median(later))
    step = 1e3 * epoch / math.ceil(len(train) / BATCH)
    return {"plan_s": planning, "compile_s": first - epoch, "epoch_s": epoch, "step_ms": step}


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
        epochs = 2 if (qubits, effect) == (3, "discard") else 5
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
        report(model=species, qubits=qubits, effect=effect, **row)


def _random_dna(length, qubits, effect):
    rng, rows = np.random.default_rng(0), 4096 if length == 16 or (length, qubits, effect) == CTNS[2] else 512
    texts = ["".join(rng.choice(list("ACGT"), length)) for _ in range(rows)]
    train = qtn.Dataset(texts, labels=rng.integers(2, size=rows), unit="char")
    return build("uCTN", train, qubits=qubits, effect=effect, ansatz=Ansatz14(layers=1)), train


def ctn(args):
    for length, qubits, effect in CTNS:
        report(
            model="uCTN",
            tokens=length,
            qubits=qubits,
            effect=effect,
            **timed_fit(*_random_dna(length, qubits, effect)),
        )


def general(args):
    """The compile-per-shape engine on the first three rows of `ctn`, with batches made beforehand."""
    for length, qubits, effect in CTNS[:3]:
        model, train = _random_dna(length, qubits, effect)
        (scheme,) = model.schemes(train[0])
        words = np.random.default_rng(0).integers(4, size=(20, length, BATCH))
        step, first = timed_loop(
            model, lambda m, x, s=scheme: -qtn.contract(m, s, x)[:, 0].mean(), lambda _, x=words: x
        )
        report(engine="general", tokens=length, effect=effect, compile_s=first, step_ms=step)


def sctn(args):
    train = splits(args.data / "rotten_tomatoes")[0]
    for effect in ("postselect", "discard"):
        row = timed_fit(build("rSCTN", train, effect=effect, ansatz=Ansatz14(layers=1)), train, 2)
        report(
            model="rSCTN",
            effect=effect,
            **row,
            peak_gb=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
        )


def imdb(args):
    train = qtn.read_dataset(args.data / "imdb" / "train.jsonl.gz")
    report(model="uCTNS", data="imdb", **timed_fit(build("uCTNS", train), train, 3))


if __name__ == "__main__":
    sections = {run.__name__: run for run in (trees, ctn, general, sctn, imdb)}
    args = arguments(
        __doc__, sections, padded="a script that prints the padded method's ms for MODEL QUBITS EFFECT"
    )
    for section in args.sections:
        sections[section](args)
