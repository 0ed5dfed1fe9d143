"""Train one model."""

from pathlib import Path

import optax
from jaxtyping import PRNGKeyArray

from qtn_circuits.writing import PathLike

from ..data import Dataset
from ..models import start
from ..models.base import Model
from ..sharding import Devices
from .loop import Result, Training
from .runs import check_folder

VAL_SHARE = 0.1
_FEWEST_TO_SPLIT = 100


def fit(
    model: Model,
    train: Dataset,
    val: Dataset | None = None,
    *,
    key: PRNGKeyArray,
    optimizer: optax.GradientTransformation | str | None = None,
    learning_rate: float | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    batch_size: int = 64,
    sharpness: float | None = None,
    restarts: int = 1,
    devices: Devices = None,
    out: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> Result:
    """Train a model, and return it as it was at its best on validation data.

    Settings left at None follow the model and the data; see docs/training.md.

    Args:
        val: by default a seeded, stratified tenth of `train`. Under 100 rows, `train` itself serves.
        optimizer: "adamw" (the default), "spsa", or any optax optimiser.
        learning_rate: for the named optimisers. AdamW's boxes keep their default ratio to the words' rate.
        patience: stop after this many epochs without a better validation score.
        sharpness: see `cross_entropy`.
        restarts: train this many seeds side by side, drop the weak ones early, and keep the best.
        devices: as from `jax.devices()`. They share the restarts if there are enough, and else each batch.
        out: a folder for the model, a checkpoint, the history and its picture.
        resume: go on from the checkpoint in `out`. The result is that of an unbroken run.
        overwrite: replace a model that is already in `out`.
        progress: show a progress bar on standard error.
    """
    check_folder(out, resume, overwrite)
    if val is None:
        train, val = held_out(train, key)
    training = Training(
        [(model, learning_rate)],
        train,
        val,
        key=key,
        optimizer=optimizer,
        epochs=epochs,
        patience=patience,
        batch_size=batch_size,
        sharpness=sharpness,
        restarts=restarts,
        devices=devices,
    )
    return training.run(None if out is None else Path(out), resume, model.name if progress else None)[0]


def held_out(train: Dataset, key: PRNGKeyArray) -> tuple[Dataset, Dataset]:
    """Training and validation data. A small set cannot spare rows, and serves as both."""
    return train.split(VAL_SHARE, start.seed(key)) if len(train) >= _FEWEST_TO_SPLIT else (train, train)
