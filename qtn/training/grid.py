"""Sweeps: a grid of settings, each trained from several seeds."""

import itertools
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from qtn_circuits.writing import PathLike

from .. import sharding
from ..data import Dataset
from ..models.base import Model
from ..models.settings import whole
from ..models.species import build_model
from ..saving import MODEL_FILE, save
from .fit import held_out
from .loop import Result, Training
from .metrics import evaluate
from .report import Row, write_report
from .runs import CHECKPOINT, check_folder

_OF_TRAINING = ("optimizer", "epochs", "patience", "batch_size", "sharpness", "restarts")


class Sweep(NamedTuple):
    """`best` is the row with the highest mean validation accuracy, and `model` its best seed's."""

    rows: list[Row]
    best: Row
    model: Model


def sweep(
    train: Dataset,
    val: Dataset | None = None,
    test: Dataset | None = None,
    *,
    key: PRNGKeyArray,
    seeds: int = 3,
    build: Callable[..., Model] = build_model,
    devices: sharding.Devices = None,
    out: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Sweep:
    """Train every combination of the settings that are given as lists. Test data is only reported.

    The seeds and learning rates of one shape train together, on the same batches.

    Args:
        settings: those of `build_model` and of `fit`, as in `model=["uTTN", "uSTN"], epochs=9`.
        build: makes each model, as `build(train, key=key, **settings)`, without the settings of `fit`.
        devices: as from `jax.devices()`. They share the runs of each shape.
        out: a folder for the table, its plot, the best model, and a run's folder for each shape.
    """
    check_folder(out, resume, overwrite, marker=f"*/{CHECKPOINT}")
    if val is None:
        train, val = held_out(train, key)
    keys = [jax.random.fold_in(jax.random.fold_in(key, 0), i) for i in range(whole(seeds, "seeds", 1))]
    axes = {name: values for name, x in settings.items() if (values := _axis(name, x))}
    rates = axes.get("learning_rate", [settings.get("learning_rate")])
    shape_axes = {name: values for name, values in axes.items() if name != "learning_rate"}
    points = [
        dict(zip(shape_axes, values, strict=True)) for values in itertools.product(*shape_axes.values())
    ]

    # Every setting and every row is checked before any training.
    trainings = []
    for point in points:
        given = {name: x for name, x in (settings | point).items() if name != "learning_rate"}
        options = {name: given.pop(name) for name in _OF_TRAINING if name in given}
        models = [build(train, key=each, **given) for each in keys]
        if test is not None:
            test.label_indices(models[0].classes)
            models[0].encode(test)
        runs = [(model, rate) for rate in rates for model in models]
        trainings.append(Training(runs, train, val, key=key, devices=devices, **options))
    writing = out is not None and sharding.writes_files(sharding.mesh_of(devices))
    folders = [None if out is None else Path(out) / _folder_name(point) for point in points]
    for stale in filter(None, folders if overwrite and writing else ()):
        (stale / CHECKPOINT).unlink(missing_ok=True)

    found: list[tuple[Row, Model]] = []
    for i, (point, training, folder) in enumerate(zip(points, trainings, folders, strict=True)):
        results = training.run(folder, resume, f"{i + 1} of {len(points)}" if progress else None)
        for j, rate in enumerate(rates):
            named = point | ({"learning_rate": rate} if "learning_rate" in axes else {})
            found.append(_row(named, results[j * seeds : (j + 1) * seeds], test))
    best, model = max(found, key=lambda pair: (round(np.mean(pair[0].val), 9), -pair[0].val_loss))
    result = Sweep([row for row, _ in found], best, model)
    if out is not None and writing:
        write_report(Path(out), result.rows, best)
        save(model, Path(out) / MODEL_FILE)
    return result


def _axis(name: str, value: Any) -> list[Any]:
    """The distinct values to try, or none for a fixed setting. An optax optimiser is a named tuple."""
    if name == "rewrites" or type(value) not in (list, tuple, range):
        return []
    if not value:
        raise ValueError(f"Expected at least one value for {name}.")
    return [x for i, x in enumerate(value) if x not in value[:i]]


def _folder_name(point: Mapping[str, Any]) -> str:
    words = [str(x) if name == "model" else f"{name}={x}" for name, x in point.items()]
    return re.sub(r"[^\w=.]+", "-", "_".join(words))[:200] or "runs"


def _row(settings: dict[str, Any], results: list[Result], test: Dataset | None) -> tuple[Row, Model]:
    best = max(results, key=lambda result: (result.val_accuracy, -result.val_loss))
    row = Row(
        settings={"model": best.model.name} | {name: x for name, x in settings.items() if name != "model"},
        n_parameters=best.model.n_parameters,
        val=[result.val_accuracy for result in results],
        test=[] if test is None else [evaluate(result.model, test).accuracy for result in results],
        val_loss=float(np.mean([result.val_loss for result in results])),
        diverged=sum(result.diverged for result in results),
    )
    return row, best.model
