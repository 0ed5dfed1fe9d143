"""What the benchmark scripts share."""

import argparse
import functools
import json
import os
import platform
from pathlib import Path

import jax

import qtn
from qtn.data import find_splits


def arguments(description, sections, **options):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="+", choices=list(sections))
    parser.add_argument("--data", type=Path, required=True, help="a folder with one folder for each data set")
    for name, help_ in options.items():
        parser.add_argument(f"--{name}", type=Path, help=help_)
    args = parser.parse_args()
    device = jax.devices()[0].device_kind
    report(device=device, cores=os.cpu_count(), python=platform.python_version(), jax=jax.__version__)
    return args


def report(**fields):
    print(
        json.dumps({name: round(x, 4) if isinstance(x, float) else x for name, x in fields.items()}),
        flush=True,
    )


@functools.cache
def splits(folder):
    """Training, validation and test data. Without a validation file, a fixed tenth of training serves."""
    data = {name: qtn.read_dataset(path) for name, path in find_splits(folder).items()}
    train, val = (data["train"], data["val"]) if "val" in data else data["train"].split(0.1, 0)
    return train, val, data["test"]


def build(species, train, seed=0, **settings):
    return qtn.build_model(train, species, key=jax.random.key(seed), **settings)
