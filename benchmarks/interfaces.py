"""Whole commands and single calls, as users meet them. speed.py runs these sections."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np
from common import build, files, timed

import qtn
from qtn.data import find_splits


def process(*command, cache=None):
    """A process's seconds, peak memory (never under this one's) and output. By default nothing is cached."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile() as out:
        env = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache or empty)}
        env["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # this process holds the GPU too
        began = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdout=out, stderr=subprocess.STDOUT, env=env)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, _ = time.perf_counter() - began, out.seek(0)
        output = out.read().decode()
    if status:
        raise RuntimeError(output)
    return {"seconds": seconds, "peak_gb": usage.ru_maxrss / 1e6}, output


def command(*arguments, cache=None):
    return process(sys.executable, "-m", "qtn", *arguments, cache=cache)


def commands(args):
    films, sentence = args.data / "rotten_tomatoes", "a warm , witty and wise film ."
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run, many = folder / "run", folder / "many.jsonl"
        texts = np.random.default_rng(0).choice(files(films)["train"].texts, 100_000).tolist()
        qtn.write_dataset(qtn.Dataset(texts), many)
        for what, arguments in {
            "--help": ["--help"],
            "train uTTN": ["train", films, "--out", run, "--overwrite"],
            "train rSTN": ["train", films, "--model", "rSTN", "--out", folder / "rstn", "--overwrite"],
            "evaluate": ["evaluate", run, find_splits(films)["test"]],
            "predict 1": ["predict", run, "--text", sentence],
            "predict 100,000": ["predict", run, many],
            "export": ["export", run, sentence, "--device", "H2-1"],
            "draw": ["draw", run, sentence, "--out", folder / "a.svg", "--overwrite"],
            "analyse gradients": ["analyse", "gradients", "--json"],
        }.items():
            cache = folder / f"cache {what}"
            first, again = (command(*arguments, cache=cache)[0] for _ in range(2))
            yield {"command": what, **first, "again_s": again["seconds"]}


def calls(args):
    def read_imdb():
        train, test = (qtn.read_dataset(path) for path in find_splits(args.data / "imdb").values())
        model = build("uTTN", train)
        return model.encode(train), model.encode(test)

    train = files(args.data / "rotten_tomatoes")["train"]
    model, rng = build("uTTN", train), np.random.default_rng(0)
    yield {"call": "read and encode IMDb", "seconds": timed(read_imdb)[1]}
    seconds = [timed(lambda text=text: model.predict_proba(text))[1] for text in train.texts[:200]]
    yield {"call": "predict_proba, 200 single texts", "seconds": sum(seconds), "median_s": np.median(seconds)}
    for rows in (10_000, 100_000):
        texts = rng.choice(train.texts, rows).tolist()
        first, again = (timed(lambda texts=texts: model.predict_proba(texts))[1] for _ in range(2))
        yield {"call": f"predict_proba, {rows:,} texts", "seconds": first, "again_s": again}
    with tempfile.TemporaryDirectory() as folder:
        yield {"call": "save", "seconds": timed(lambda: qtn.save(model, folder))[1]}
        yield {"call": "load", "seconds": timed(lambda: qtn.load(folder))[1]}
    jax.clear_caches()


def sweep(args):
    """Eight seeds as one sweep, and as eight commands that share a compilation cache or do not."""
    with tempfile.TemporaryDirectory() as folder:
        shared = (
            args.data / "rotten_tomatoes",
            "--model",
            "uSTN",
            "--out",
            Path(folder) / "run",
            "--overwrite",
        )
        together = command("sweep", *shared, "--seeds", 8)[0]["seconds"]
        for cache in (None, Path(folder) / "cache"):
            apart = sum(command("train", *shared, "--seed", i, cache=cache)[0]["seconds"] for i in range(8))
            yield {"cache": bool(cache), "sweep_s": together, "apart_s": apart, "ratio": together / apart}


def lambeq(args):
    """MC with Sim14 and 1,000 full-batch SPSA epochs, as whole processes with nothing cached.

    qtn's time is short enough for noise to matter, so it is the median of three.
    """
    mc = args.data / "mc"
    train = find_splits(mc)["train"]
    for q_n, layers in ((1, 1), (2, 2)):
        with tempfile.TemporaryDirectory() as folder:
            arguments = (
                *("train", train, "--val", train, "--model", "DisCoCat", "--lexicon", mc / "lexicon.txt"),
                *("--qubits", f"n={q_n},s=1", "--layers", layers, "--optimizer", "spsa", "--batch-size", 70),
                *("--epochs", 1000, "--patience", 1000, "--out", folder, "--overwrite", "--json"),
            )
            _, (ours, output), _ = sorted(
                (command(*arguments) for _ in range(3)), key=lambda x: x[0]["seconds"]
            )
        row = {"q_n": q_n, "layers": layers, "qtn_s": ours["seconds"], "qtn_accuracy": _accuracy(output)}
        if args.lambeq:
            theirs, output = process(
                args.lambeq, Path(__file__).with_name("lambeq_mc.py"), train, q_n, layers, 1000
            )
            row |= {"lambeq_s": theirs["seconds"], "lambeq_accuracy": _accuracy(output)}
            row["speedup"] = theirs["seconds"] / ours["seconds"]
        yield row


def _accuracy(output):
    return json.loads(next(line for line in output.splitlines() if line.startswith("{")))["val_accuracy"]


SECTIONS = commands, calls, sweep, lambeq
