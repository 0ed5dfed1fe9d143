"""The training loop, for any number of runs of one shape."""

import math
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import optax
from jax.experimental import multihost_utils
from jaxtyping import PRNGKeyArray
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from .. import sharding
from ..batching import Batch, gather
from ..data import Dataset
from ..models import start
from ..models.base import Model, evaluate_stack
from ..models.settings import one_of, whole
from .metrics import Score
from .recipe import adamw, default_recipe
from .runs import Folder, Member, fingerprint, winner
from .spsa import GAIN, spsa
from .steps import Epochs, Learner, Steps, kept
from .team import Team

_SAVING_SHARE = 0.05  # of the time; an epoch that a kill loses is simply run again


class Result(NamedTuple):
    """`model` is that of the epoch with the best validation accuracy; epoch 0 is the start."""

    model: Model
    history: list[dict[str, float]]  # for each epoch: epoch, train_loss, val_loss, val_accuracy, seconds
    best_epoch: int
    val_accuracy: float
    val_loss: float
    diverged: bool


class Training:
    """Runs that differ in their starting angles and learning rates. They share batches and a program.

    The arguments are those of `fit`.
    """

    def __init__(
        self,
        runs: Sequence[tuple[Model, float | None]],
        train: Dataset,
        val: Dataset,
        *,
        key: PRNGKeyArray,
        optimizer: optax.GradientTransformation | str | None = None,
        epochs: int | None = None,
        patience: int | None = None,
        batch_size: int = 64,
        sharpness: float | None = None,
        restarts: int = 1,
        devices: sharding.Devices = None,
    ) -> None:
        model = self._model = runs[0][0]
        self._data, self._seed = (train, val), start.seed(key)
        self._batch_size = min(whole(batch_size, "the batch size", 1), len(train))
        recipe = self._recipe = default_recipe(model, train, self._batch_size)
        self._epochs = recipe.epochs if epochs is None else whole(epochs, "epochs", 0)
        self._patience = recipe.patience if patience is None else whole(patience, "patience", 1)
        self._optimizer = optimizer or "adamw"
        if not isinstance(self._optimizer, optax.GradientTransformation):
            self._optimizer = one_of(self._optimizer, "the optimiser", ("adamw", "spsa"))
        self._steps = Steps(
            self._transformation(0), float(recipe.sharpness if sharpness is None else sharpness)
        )

        # A restart differs from its model by about as much as a few steps would move it.
        noise = max(start.noise(model.span(train)), 7 * recipe.word_rate)
        self._starts: list[tuple[int, Model, float]] = []
        for run, (first, rate) in enumerate(runs):
            for i in range(whole(restarts, "restarts", 1)):
                angles = first.angles
                if i:
                    angles = start.jittered(angles, noise, jax.random.fold_in(key, run * restarts + i))
                self._starts.append((run, model.with_angles(angles), self._rate(rate)))

        # Devices take whole members if there are enough of them, and otherwise shares of each batch.
        self._mesh = sharding.mesh_of(devices)
        by_member = len(self._starts) >= max(2, sharding.count(self._mesh))
        member_mesh, batch_mesh = (self._mesh, None) if by_member else (None, self._mesh)
        self._team = Team(len(self._starts), model.encode(train).planner, self._batch_size, member_mesh)
        self._stacks_of = Epochs(model, train, self._batch_size, batch_mesh)
        self._val_labels = val.label_indices(model.classes)
        self._val_stacks = kept(model.reading_stacks(val, batch_mesh))

    def _transformation(self, member: int) -> optax.GradientTransformation:
        """The optimiser at a learning rate of 1. Each learner scales its updates."""
        if self._optimizer == "adamw":
            return adamw(self._recipe.box_ratio)
        return spsa(1.0, seed=member) if self._optimizer == "spsa" else self._optimizer

    def _rate(self, rate: float | None) -> float:
        named = isinstance(self._optimizer, str)
        if rate is None:
            return {"adamw": self._recipe.word_rate, "spsa": GAIN}[self._optimizer] if named else 1.0
        if not 0 < rate < math.inf:
            raise ValueError(f"Expected a positive learning rate; got {rate}.")
        if not named:
            raise ValueError("An optax optimiser has its own learning rate; leave out `learning_rate`.")
        return rate

    def run(self, out: Path | None = None, resume: bool = False, progress: str | None = None) -> list[Result]:
        """Train to the end. `progress` names a progress bar."""
        members, folder = self._members(out, resume)
        runs = [[m for m in members if m.run == run] for run in range(members[-1].run + 1)]
        next_save, done = 0.0, max(len(member.history) for member in members)
        if sharding.spans_hosts(self._mesh) and np.ptp(multihost_utils.process_allgather(np.array(done))):
            raise ValueError(f"The hosts see different checkpoints in {out}. Use a folder that all share.")
        columns, console = (*Progress.get_default_columns(), MofNCompleteColumn()), Console(stderr=True)
        console.quiet = progress is None
        with Progress(*columns, console=console, disable=progress is None) as bar:
            task = bar.add_task(f"{progress}: compiling", total=self._epochs, completed=done)
            for epoch in range(done + 1, self._epochs + 1):
                active = [m for m in members if m.is_active(self._patience) and len(m.history) == epoch - 1]
                if not active:
                    break
                self._train_epoch(active, epoch)
                if epoch % (self._recipe.patience // 2) == 0:
                    for run in runs:
                        _drop_weak(run)
                best = f"{progress}: best validation accuracy {winner(members).score.accuracy:.1%}"
                bar.update(task, completed=epoch, description=best)
                if folder and (now := time.perf_counter()) >= next_save:
                    folder.write(members)
                    next_save = now + (time.perf_counter() - now) / _SAVING_SHARE
        if folder:
            folder.write(members)
            folder.plot(winner(members))
        return list(map(_result, runs))

    def _members(self, out: Path | None, resume: bool) -> tuple[list[Member], Folder | None]:
        dtype = jax.dtypes.canonicalize_dtype(float)
        members = []
        for i, (run, model, rate) in enumerate(self._starts):
            state = jax.jit(self._transformation(self._seed + i).init)(model)
            learner = jax.device_get(Learner(model, state, np.array(rate, dtype), np.zeros((), dtype)))
            members.append(Member(learner, learner.model, Score(0.0, math.inf), run))
        folder = restored = None
        if out is not None:
            settings = self._seed, self._batch_size, self._steps.sharpness, [m.run for m in members]
            arrays = jax.tree.leaves([member.learner for member in members])
            folder = Folder(out, fingerprint(self._model, self._data, settings, arrays))
            restored = folder.restore(members) if resume else None
        if restored is None:
            for member, score in zip(
                members, self._validate(self._packed(members), len(members)), strict=True
            ):
                member.score = score
        return restored or members, folder if sharding.writes_files(self._mesh) else None

    def _packed(self, members: list[Member]) -> list[Learner]:
        learners = [member.learner._replace(loss=np.zeros_like(member.learner.loss)) for member in members]
        return sharding.replicated(self._team.pack(learners), self._mesh)

    def _validate(self, groups: list[Learner], n_members: int) -> list[Score]:
        team, labels = self._team, self._val_labels
        outputs = [team.apply(_log_proba, [x.model for x in groups], stack) for stack, _ in self._val_stacks]
        counts = [count for _, count in self._val_stacks]
        by_member = zip(*(team.unpack(output, n_members) for output in outputs), strict=True)
        return [Score.of(gather(zip(own, counts, strict=True), len(labels)), labels) for own in by_member]

    def _train_epoch(self, members: list[Member], epoch: int) -> None:
        """One pass for each member, over the same batches."""
        began, groups = time.perf_counter(), self._packed(members)
        for stack, count in self._stacks_of(np.random.default_rng([self._seed, epoch])):
            groups = self._team.apply(self._steps, groups, stack, count)
        learners = self._team.unpack(groups, len(members))
        seconds = time.perf_counter() - began
        for member, learner, score in zip(
            members, learners, self._validate(groups, len(members)), strict=True
        ):
            member.record(learner, score, len(self._data[0]), seconds)


def _log_proba(model: Model, stack: Batch) -> jax.Array:
    return evaluate_stack(model, stack, "log_proba")


def _drop_weak(restarts: list[Member]) -> None:
    """Successive halving: only the better half goes on."""
    running = sorted((m for m in restarts if not m.dropped), key=lambda member: member.score.rank())
    for member in running[: len(running) // 2]:
        member.dropped = True


def _result(restarts: list[Member]) -> Result:
    best = winner(restarts)
    diverged = all(member.diverged for member in restarts if not member.dropped)
    if diverged:
        warnings.warn(
            f"The loss stopped being finite in epoch {len(best.history) + 1}, so training ended with "
            f"the model of epoch {best.best_epoch}. Try a lower learning rate.",
            RuntimeWarning,
            stacklevel=4,
        )
    return Result(jax.device_put(best.best), best.history, best.best_epoch, *best.score, diverged)
