"""What the benchmark scripts share."""

import argparse
import functools
import json
import math
import os
import platform
import time
from importlib.metadata import version
from pathlib import Path

import jax
import numpy as np

import qtn
from qtn.data import find_splits


def arguments(description, sections, **options):
    """`sections` are generators of rows, and each option has its default and its help."""
    named = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(named)}; by default all")
    parser.add_argument(
        "--data", type=Path, default=Path("data"), help="a folder as `qtn download` writes it"
    )
    parser.add_argument("--out", type=Path, help="a JSON file for the rows, the hardware and the versions")
    for name, (default, help_) in options.items():
        parser.add_argument(f"--{name}", default=default, help=help_)
    args = parser.parse_args()
    if unknown := set(args.sections) - set(named):
        parser.error(f"unknown sections {', '.join(unknown)}; choose from {', '.join(named)}")
    args.sections = [named[name] for name in args.sections or named]
    return args


def machine():
    info = Path("/proc/cpuinfo")
    names = (x.partition(":")[2].strip() for x in info.read_text().splitlines() if x.startswith("model name"))
    return {
        "device": jax.devices()[0].device_kind,
        "devices": jax.device_count(),
        "cpu": next(names, platform.machine()) if info.exists() else platform.processor(),
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        "qtn": qtn.__version__,
        **{name: version(name) for name in ("jax", "jaxlib", "equinox", "optax", "numpy")},
    }


def report(args):
    """Run the sections. Each row is printed as it comes, and the file is kept up to date."""
    record = {"machine": machine(), "rows": []}
    print(json.dumps(record["machine"]), flush=True)
    for section in args.sections:
        for row in section(args):
            rounded = {name: float(f"{x:.4g}") if isinstance(x, float) else x for name, x in row.items()}
            record["rows"].append({"section": section.__name__, **rounded})
            print(json.dumps(record["rows"][-1]), flush=True)
            if args.out:
                args.out.write_text(json.dumps(record, indent=1))


def timed(function):
    """The function's result, and its seconds."""
    began = time.perf_counter()
    return function(), time.perf_counter() - began


def timed_fit(model, train, epochs=4, batch_size=64):
    """The planning and compiling ahead of the first step, and the median of the later epochs, in seconds."""
    _, planning = timed(lambda: model.encode(train))
    history = qtn.fit(
        model, train, train[:1], key=jax.random.key(0), epochs=epochs, patience=epochs, batch_size=batch_size
    ).history
    first, *later = (row["seconds"] for row in history)
    epoch = float(np.median(later))
    step = 1e3 * epoch / math.ceil(len(train) / batch_size)
    return {"plan_s": planning, "compile_s": first - epoch, "epoch_s": epoch, "step_ms": step}


@functools.cache
def files(folder):
    return {name: qtn.read_dataset(path) for name, path in find_splits(folder).items()}


@functools.cache
def splits(folder):
    """Training, validation and test data. Without a validation file, a fixed tenth of training serves."""
    data = files(folder)
    train, val = (data["train"], data["val"]) if "val" in data else data["train"].split(0.1, 0)
    return train, val, data["test"]


def build(model, train, seed=0, **settings):
    return qtn.build_model(train, model, key=jax.random.key(seed), **settings)
