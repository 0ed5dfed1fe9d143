"""Train one model: split, encode, step, score, save."""

import dataclasses
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
from jaxtyping import PRNGKeyArray

from qtn_circuits.hardware.devices import Noise
from qtn_circuits.writing import PathLike

from ..boxes import seeds
from ..contraction import sharding
from ..data.generative import split_keeping_tokens
from ..models.building import extend, without_words_of
from ..models.encoding import Data, dataset_of
from ..models.model import Model
from .hardware import METRIC, Budget, for_device
from .holders import held
from .loop import Result, Training
from .options import ClassWeight, Loss, Metric, Options
from .recipe import class_shares
from .runs import check_folder, released_model, sole_writer

VAL_SHARE = 0.1
_FEWEST_TO_SPLIT = 100
_FEWEST_TO_JUDGE = 200  # validation rows from which a score near chance is worth a warning
_LITTLE = 0.15  # of the way from chance to a perfect score


def fit(
    model: Any,
    train: Data,
    val: Data | None = None,
    *,
    key: PRNGKeyArray,
    optimizer: optax.GradientTransformation | str | None = None,
    learning_rate: float | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    batch_size: int = 64,
    loss: Loss | None = None,
    metric: Metric | None = None,
    class_weight: ClassWeight | None = None,
    trainable: Callable[[Any], Any] | None = None,
    callback: Callable[[dict[str, Any]], Any] | None = None,
    node_labels: bool = False,
    dropout: float | None = None,
    sharpness: float | None = None,
    calibrate: bool = True,
    restarts: int = 1,
    hardware: str | Noise | None = None,
    shots: int | None = None,
    devices: sharding.Devices = None,
    out: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> Result:
    """Train a model, and return it as it was at its best on validation data, calibrated on that data.

    Words and classes of `train` that the model lacks are added first. Settings left at None follow the model
    and the data; see docs/training.md.

    Args:
        model: a qtn model or, given a `loss`, any equinox module that holds one.
        val: by default a seeded, stratified tenth of `train`. Under 100 rows, `train` itself serves.
        optimizer: "adamw" (the default), "spsa", or any optax optimiser.
        learning_rate: for the named optimisers. Under AdamW it is the words', and the others keep their
            ratios.
        patience: stop after this many epochs without a better validation score.
        loss: gives one number for `loss(model, batch)`, in place of the head's loss. It should ignore the
            rows where `batch.mask` is false.
        metric: chooses the epoch. It is the name of one that `evaluate` gives, or a function of the true and
            the predicted labels for which greater is better.
        class_weight: "balanced", "none", or a weight for each class by name.
        trainable: picks the arrays or parts to train, as in `lambda m: m.angles["merges"]`.
        callback: gets each epoch's record, with the current "model". Training stops if it returns True.
        node_labels: train on the label of every node of each tree. Validation reads the roots alone.
        dropout: the chance that training reads a word as the unknown token.
        sharpness: multiplies the head's outputs in the training loss.
        calibrate: fit the exponent and the offsets of the probabilities on validation data.
        restarts: train this many seeds side by side, drop the weak ones early, and keep the best.
        hardware: train for a device such as "H2-1", or for a `Noise`. See docs/hardware.md.
        shots: train for the vote among this many shots, the failed ones included; with `hardware`, 100.
        devices: as from `jax.devices()`. They share the restarts if there are enough, and else each batch.
        out: a folder for the model, a checkpoint, the history and its picture.
        resume: go on from the checkpoint in `out`. The result is that of an unbroken run.
        overwrite: replace a model that is already in `out`.
        progress: show a progress bar on standard error.
    """
    options = Options(
        *(optimizer, epochs, patience, batch_size, sharpness, restarts, loss, metric, class_weight),
        *(trainable, callback, node_labels, dropout, calibrate, devices, hardware, shots),
    )
    check_folder(out, resume, overwrite)
    folder = None if out is None else Path(out)

    if val is None:
        model, train, val = split(model, train, key)
    (model,), options = for_training([model], options, train, key, folder if resume else None)
    training = Training([(model, learning_rate)], train, val, options, key=key)

    with sole_writer(folder if sharding.writes_files(sharding.mesh_of(devices)) else None):
        check_folder(out, resume, overwrite)  # another run may have ended since
        (result,) = training.run(folder, resume, held(model).name if progress else None)
    if epochs is None and not result.diverged:
        _warn_if_no_better_than_chance(result, val)
    return result


def held_out(train: Data, key: PRNGKeyArray) -> tuple[Data, Data]:
    """Training and validation data. A small set cannot spare rows, and serves as both."""
    rows = dataset_of(train)
    return rows.split(VAL_SHARE, seeds.seed(key)) if len(rows) >= _FEWEST_TO_SPLIT else (train, train)


def split[T](module: T, data: Data, key: PRNGKeyArray) -> tuple[T, Data, Data]:
    """Hold out validation data.

    Words that then have no training row leave an untrained model's vocabulary. If the model has no unknown
    token, their rows go back to training instead.
    """
    train, val = held_out(data, key)
    if isinstance(module, Model) and train is not val:  # a module around a model may rely on its rows
        if module.reader.closed:
            train, val = split_keeping_tokens(dataset_of(data), VAL_SHARE, seeds.seed(key), module.reader)
        else:
            module = without_words_of(module, dataset_of(val), dataset_of(train))
    return module, train, val


def for_training(
    modules: Sequence[Any], options: Options, train: Data, key: PRNGKeyArray, resumed: Path | None
) -> tuple[list[Any], Options]:
    """The modules with the words and classes of `train`. A run that began in format 1 goes on as it began."""
    if released := released_model(resumed):
        then: dict[str, Any] = {
            "metric": "accuracy",
            "class_weight": "none",
            "dropout": 0,
            "calibrate": False,
        }
        return [released] * len(modules), dataclasses.replace(options, **then)
    if Budget.of(modules[0], options):
        keys = (jax.random.fold_in(key, i) for i in range(len(modules)))
        modules = [for_device(x, train, own) for x, own in zip(modules, keys, strict=True)]
    return [
        extend(x, train, key=key, node_labels=options.node_labels) if held(x) is x else x for x in modules
    ], options


def _warn_if_no_better_than_chance(result: Result, val: Data) -> None:
    rows = dataset_of(val)
    shares = class_shares(result.model, rows) if isinstance(result.model, Model) else None
    if (
        shares is None
        or len(rows) < _FEWEST_TO_JUDGE
        or result.metric not in ("accuracy", "balanced_accuracy", METRIC)
    ):
        return
    by_row = result.metric == "accuracy" or (result.metric == METRIC and not result.model.head.task.weights)
    chance = shares.max() if by_row else 1 / np.count_nonzero(shares)
    if result.val_score < chance + _LITTLE * (1 - chance):
        warnings.warn(
            f"The model learnt little or nothing: its validation {result.metric.replace('_', ' ')} is "
            f"{result.val_score:.1%}, and a constant answer has {chance:.1%}. Try another ansatz, or check "
            "the labels.",
            RuntimeWarning,
            stacklevel=3,
        )
