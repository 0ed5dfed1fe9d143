"""Sweeps: a grid of settings, each trained from several seeds."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from qtn_circuits.checks import whole
from qtn_circuits.writing import PathLike

from ..contraction import sharding
from ..heads.metrics import LOWER_IS_BETTER
from ..models.encoding import Data, dataset_of
from ..models.model import Model
from ..models.saving import MODEL_FILE, save
from ..models.species import build_model
from .fit import for_training, held_out
from .hardware import METRIC, Budget
from .loop import Result, Training
from .options import Options
from .report import Row, write_report
from .runs import begin_sweep, check_folder, sole_writer
from .validation import evaluate

_OF_TRAINING = tuple(field.name for field in dataclasses.fields(Options))


class Sweep(NamedTuple):
    """`best` is the row with the best mean validation score, and `model` its best seed's."""

    rows: list[Row]
    best: Row
    model: Model


def sweep(
    train: Data,
    val: Data | None = None,
    test: Data | None = None,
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
    check_folder(out, resume, overwrite, sweep=True)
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
    folders = [None if out is None else Path(out) / _folder_name(point) for point in points]
    trainings = []
    for point, folder in zip(points, folders, strict=True):
        given = {name: x for name, x in (settings | point).items() if name != "learning_rate"}
        options = Options(
            devices=devices, **{name: given.pop(name) for name in _OF_TRAINING if name in given}
        )
        models = [build(train, key=each, **given) for each in keys]
        models, options = for_training(models, options, train, key, folder if resume else None)
        if test is not None:
            models[0].head.task.targets(dataset_of(test))
            models[0].encode(test)
        runs = [(model, rate) for rate in rates for model in models]
        trainings.append(Training(runs, train, val, options, key=key))

    top = Path(out) if out is not None and sharding.writes_files(sharding.mesh_of(devices)) else None
    found: list[tuple[Row, Model]] = []
    with sole_writer(top):
        check_folder(out, resume, overwrite, sweep=True)  # another run may have ended since
        if top:
            begin_sweep(top, list(filter(None, folders)), overwrite)
        for i, (point, training, folder) in enumerate(zip(points, trainings, folders, strict=True)):
            with sole_writer(top and folder):
                results = training.run(folder, resume, f"{i + 1} of {len(points)}" if progress else None)
            for j, rate in enumerate(rates):
                named = point | ({"learning_rate": rate} if "learning_rate" in axes else {})
                own = results[j * seeds : (j + 1) * seeds]
                found.append(_row(named, own, test, settings.get("metric"), training.budget))
        best, model = max(found, key=lambda pair: _rank(pair[0].metric, pair[0].val, pair[0].val_loss))
        if top:
            save(model, top / MODEL_FILE)
            write_report(top, [row for row, _ in found], best)
    return Sweep([row for row, _ in found], best, model)


def _rank(metric: str, scores: list[float], loss: float) -> tuple[float, float]:
    """Greater is better: the mean score decides, and the loss breaks ties."""
    return round(float(np.mean(scores)), 9) * (-1 if metric in LOWER_IS_BETTER else 1), -loss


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


def _row(
    settings: dict[str, Any], results: list[Result], test: Data | None, metric: Any, budget: Budget | None
) -> tuple[Row, Model]:
    best = max(results, key=lambda result: _rank(result.metric, [result.val_score], result.val_loss))

    def score(model: Model, test: Data) -> float:
        if budget and best.metric == METRIC:
            return budget.score(model, test)
        found = evaluate(model, test)
        return metric(found.true, found.predicted) if callable(metric) else getattr(found, best.metric)

    row = Row(
        settings={"model": best.model.name} | {name: x for name, x in settings.items() if name != "model"},
        n_parameters=best.model.n_parameters,
        val=[result.val_score for result in results],
        test=[] if test is None else [score(result.model, test) for result in results],
        val_loss=float(np.mean([result.val_loss for result in results])),
        diverged=sum(result.diverged for result in results),
        metric=best.metric,
    )
    return row, best.model
