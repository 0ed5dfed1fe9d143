"""The training loop."""

import math
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import optax
from jaxtyping import PRNGKeyArray
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ..batching import Batch
from ..data import Dataset
from ..models import start
from ..models.base import Model, read_stacks
from ..models.settings import one_of, whole
from ..saving import PathLike
from .metrics import Score
from .recipe import adamw, default_recipe
from .runs import Folder, Member, check_folder, fingerprint, winner
from .spsa import spsa
from .steps import Epochs, Learner, train_stack

VAL_SHARE = 0.1
_FEWEST_TO_SPLIT = 100
_SAVING_SHARE = 0.05  # of the time; an epoch that a kill loses is simply run again


class Result(NamedTuple):
    """`model` is that of the epoch with the best validation accuracy; epoch 0 is the start."""

    model: Model
    history: list[dict[str, float]]  # for each epoch: epoch, train_loss, val_loss, val_accuracy, seconds
    best_epoch: int
    val_accuracy: float
    diverged: bool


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
        out: a folder for the model, a checkpoint, the history and its picture.
        resume: go on from the checkpoint in `out`. The result is that of an unbroken run.
        overwrite: replace a model that is already in `out`.
        progress: show a progress bar on standard error.
    """
    if out is not None:
        check_folder(Path(out), resume, overwrite)
    elif resume:
        raise ValueError("To resume, name the run's folder with `out`.")
    seed = int(start.generator(key).integers(2**31))
    if val is None:
        train, val = train.split(VAL_SHARE, seed) if len(train) >= _FEWEST_TO_SPLIT else (train, train)
    batch_size = min(whole(batch_size, "the batch size", 1), len(train))
    stacks_of, val_labels = Epochs(model, train, batch_size), val.label_indices(model.classes)
    val_stacks = jax.device_put(list(model.reading_stacks(val)))

    recipe = default_recipe(model, train, batch_size)
    epochs = recipe.epochs if epochs is None else whole(epochs, "epochs", 0)
    patience = recipe.patience if patience is None else whole(patience, "patience", 1)
    sharpness = float(recipe.sharpness if sharpness is None else sharpness)
    chosen = _optimizer(optimizer, learning_rate, recipe.word_rate, recipe.box_rate, seed)

    def validate(model: Model) -> Score:
        return Score.of(read_stacks(model, val_stacks, "log_proba", len(val_labels)), val_labels)

    # A restart differs from the model by about as much as a few steps would move it.
    noise = max(start.noise(model.span(train)), 7 * recipe.word_rate)
    keys = (jax.random.fold_in(key, i) for i in range(1, whole(restarts, "restarts", 1)))
    starts = [model, *(model.with_angles(start.jittered(model.angles, noise, each)) for each in keys)]
    members = [Member(Learner(m, jax.jit(chosen.init)(m), _zero()), m, validate(m)) for m in starts]
    folder = None
    if out is not None:
        shapes = [x.shape for x in jax.tree.leaves(members[0].learner)]
        settings = seed, batch_size, restarts, sharpness, learning_rate, shapes
        folder = Folder(Path(out), fingerprint(model, (train, val), settings))
        members = folder.restore(members) if resume else members

    next_save = 0.0
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True, quiet=not progress), disable=not progress) as bar:
        done = max(len(member.history) for member in members)
        task = bar.add_task("compiling", total=epochs, completed=done)
        for epoch in range(done + 1, epochs + 1):
            active = [
                member
                for member in members
                if member.is_active(patience) and len(member.history) == epoch - 1
            ]
            if not active:
                break
            seconds = _train_epoch(active, stacks_of(np.random.default_rng([seed, epoch])), chosen, sharpness)
            for member in active:
                _record(member, validate(member.learner.model), len(train), seconds)
            _drop_weak(members, epoch, recipe.patience // 2)
            bar.update(
                task,
                completed=epoch,
                description=f"best validation accuracy {winner(members).score.accuracy:.1%}",
            )
            if folder and (now := time.perf_counter()) >= next_save:
                folder.write(members)
                next_save = now + (time.perf_counter() - now) / _SAVING_SHARE

    best = winner(members)
    if folder:
        folder.write(members)
        folder.plot(best)
    diverged = all(member.diverged for member in members if not member.dropped)
    if diverged:
        warnings.warn(
            f"The loss stopped being finite in epoch {len(best.history) + 1}, so training ended with "
            f"the model of epoch {best.best_epoch}. Try a lower learning rate.",
            RuntimeWarning,
            stacklevel=2,
        )
    return Result(best.best, best.history, best.best_epoch, best.score.accuracy, diverged)


def _zero() -> jax.Array:
    return jax.device_put(np.zeros((), jax.dtypes.canonicalize_dtype(float)))


def _optimizer(
    optimizer: optax.GradientTransformation | str | None,
    rate: float | None,
    word_rate: float,
    box_rate: float,
    seed: int,
) -> optax.GradientTransformation:
    if rate is not None and not 0 < rate < math.inf:
        raise ValueError(f"Expected a positive learning rate; got {rate}.")
    if isinstance(optimizer, optax.GradientTransformation):
        if rate is not None:
            raise ValueError("An optax optimiser has its own learning rate; leave out `learning_rate`.")
        return optimizer
    if one_of(optimizer or "adamw", "the optimiser", ("adamw", "spsa")) == "spsa":
        return spsa(seed=seed) if rate is None else spsa(rate, seed=seed)
    return adamw(rate or word_rate, (rate or word_rate) * box_rate / word_rate)


def _train_epoch(
    members: list[Member],
    stacks: Iterator[tuple[Batch, int]],
    optimizer: optax.GradientTransformation,
    sharpness: float,
) -> float:
    """One pass for each member, over the same batches. Returns the seconds that it took."""
    began = time.perf_counter()
    learners = [member.learner._replace(loss=_zero()) for member in members]
    for stack, count in stacks:
        learners = [train_stack(learner, stack, count, optimizer, sharpness) for learner in learners]
    for member, learner in zip(members, jax.block_until_ready(learners), strict=True):
        member.learner = learner
    return time.perf_counter() - began


def _record(member: Member, score: Score, n_examples: int, seconds: float) -> None:
    model, _, loss = member.learner
    if not all(np.isfinite(np.asarray(x)).all() for x in (loss, score.loss, *model.angles.values())):
        member.diverged = True
        return
    epoch = len(member.history) + 1
    row = {"train_loss": float(loss) / n_examples, "val_loss": score.loss, "val_accuracy": score.accuracy}
    member.history.append({"epoch": epoch, **row, "seconds": seconds})
    if score.rank() > member.score.rank():
        member.best, member.score, member.best_epoch = model, score, epoch


def _drop_weak(members: list[Member], epoch: int, interval: int) -> None:
    """Successive halving: after each interval only the better half goes on."""
    if epoch % interval == 0:
        running = sorted((m for m in members if not m.dropped), key=lambda member: member.score.rank())
        for member in running[: len(running) // 2]:
            member.dropped = True
