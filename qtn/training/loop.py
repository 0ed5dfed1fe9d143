"""The training loop, for any number of runs of one shape: step, score, save."""

import dataclasses
import math
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jax.experimental import multihost_utils
from jaxtyping import PRNGKeyArray
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from qtn_circuits.checks import whole

from ..boxes import seeds
from ..boxes.base import start_noise
from ..contraction import sharding
from ..heads.calibration import Calibration
from ..models import encoding, plain
from ..models.model import Model
from .generative import generative_pass, generative_recipe
from .hardware import Budget, ShotValidation, device_recipe
from .holders import held, holding, with_task
from .optimizers import Optimizer
from .options import Options
from .recipe import class_shares, class_weights, default_metric, default_recipe
from .runs import Folder, Member, fingerprint, read_checkpoint
from .steps import Learner, Objective, Steps
from .team import Team
from .validation import Score, Validation

_SETTINGS = ("model", "qubits", "ansatz", "effect", "window", "comparison", "tokenizer", "semantics")
_SAVING_SHARE = 0.05  # of the time; an epoch that a kill loses is simply run again
_RESTART_STEPS = 7  # a restart differs from its model by about as much as this many steps would move it


class Result(NamedTuple):
    """`model` is that of the epoch with the best validation score, calibrated. Epoch 0 is the start.

    The validation figures are those of `model`, and `val_score` is its `metric`. `history` has a record for
    each epoch: epoch, train_loss, val_loss, val_accuracy, val_<metric> and seconds.
    """

    model: Any
    history: list[dict[str, Any]]
    best_epoch: int
    val_accuracy: float | None
    val_loss: float
    diverged: bool
    metric: str
    val_score: float


class Training:
    """Runs that differ in their starting angles and learning rates. They share batches and a program.

    Each run is a module with its learning rate. The *members* are the restarts of all runs.
    """

    def __init__(
        self,
        runs: Sequence[tuple[Any, float | None]],
        train: encoding.Data,
        val: encoding.Data,
        options: Options,
        *,
        key: PRNGKeyArray,
    ) -> None:
        model = held(runs[0][0])
        if model is not runs[0][0] and options.loss is None:
            raise ValueError(
                "To train a module around a model, give `loss`, a function of the module and a batch."
            )
        self._key, self._seed, self._options = key, seeds.seed(key), options
        budget = self.budget = Budget.of(runs[0][0], options)
        self._train, self._val = (
            (budget.on_device(model) if budget else model).encode(train),
            model.encode(val),
        )
        self._batch_size = min(whole(options.batch_size, "the batch size", 1), len(self._train))
        recipe = default_recipe(model, self._train, self._batch_size, options.node_labels)
        if model.head.generative:
            recipe = generative_recipe(model, self._train, self._batch_size)
        recipe = self._recipe = device_recipe(model, recipe) if budget else recipe
        self._epochs = recipe.epochs if options.epochs is None else whole(options.epochs, "epochs", 0)
        self._patience = (
            recipe.patience if options.patience is None else whole(options.patience, "patience", 1)
        )
        shares = class_shares(model, self._train.data)
        weights = class_weights(
            options.class_weight if options.loss is None else _no_weight(options), model.classes, shares
        )

        modules = [holding(module, _ready(held(module), weights, options.calibrate)) for module, _ in runs]
        sharpness = float(recipe.sharpness if options.sharpness is None else options.sharpness)
        self._objective = Objective.of(modules[0], budget or options.loss, sharpness)
        self._optimizer = Optimizer(modules[0], options.optimizer, options.trainable, recipe)
        self._steps = Steps(self._optimizer.transformation(0), self._objective)
        self._starts = [
            (
                run,
                self._restart(module, run * options.restarts + i) if i else module,
                self._optimizer.rate(rate),
            )
            for run, (module, (_, rate)) in enumerate(zip(modules, runs, strict=True))
            for i in range(whole(options.restarts, "restarts", 1))
        ]

        # Devices take whole members if there are enough of them, and otherwise shares of each batch.
        self._mesh = sharding.mesh_of(options.devices)
        by_member = len(self._starts) >= max(2, sharding.count(self._mesh))
        batch_mesh = None if by_member else self._mesh
        self._team = Team(len(self._starts), self._train, self._batch_size, self._mesh, by_member)
        dropout = recipe.dropout if options.dropout is None else options.dropout
        self._pass = encoding.labelled_pass(model, self._train, options.node_labels, dropout, batch_mesh)
        metric = options.metric or ("loss" if options.loss else default_metric(shares))
        self._validation = (
            ShotValidation(modules[0], budget, self._val, options.metric, batch_mesh)
            if budget
            else Validation(
                modules[0],
                self._objective,
                self._val,
                metric,
                batch_mesh,
                options.node_labels and options.calibrate,
            )
        )

    def run(self, out: Path | None = None, resume: bool = False, progress: str | None = None) -> list[Result]:
        """Train to the end, and give each run's result. `progress` names a progress bar."""
        members, folder = self._members(out, resume)
        runs = [[m for m in members if m.run == run] for run in range(members[-1].run + 1)]
        next_save, saved, done = 0.0, None, max(len(member.history) for member in members)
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
                        self._drop_weak(run)
                best = self._winner(members)
                description = (
                    f"best validation {self._validation.name.replace('_', ' ')} {best.score.value:.4f}"
                )
                bar.update(task, completed=epoch, description=f"{progress}: {description}")
                if folder and (now := time.perf_counter()) >= next_save:
                    folder.write(members, best, None if best.best is saved else self._interim(best))
                    next_save, saved = now + (time.perf_counter() - now) / _SAVING_SHARE, best.best
                if self._should_stop(self._winner(active)):
                    break
        results = list(map(self._result, runs))
        if folder:
            best = self._winner(members)
            folder.write(members, best, results[best.run].model)
            folder.plot(best, self._validation.name)
        return results

    def _members(self, out: Path | None, resume: bool) -> tuple[list[Member], Folder | None]:
        """The members at the start or from the checkpoint, and the folder if this host writes it."""
        dtype = jax.dtypes.canonicalize_dtype(float)
        members = []
        for i, (run, module, rate) in enumerate(self._starts):
            trained, frozen = self._optimizer.split(module)
            state = self._optimizer.state(trained, self._seed + i)
            learner = jax.device_get(
                Learner(trained, frozen, state, np.array(rate, dtype), np.zeros((), dtype))
            )
            members.append(Member(learner, learner.arrays, Score(None, math.inf, math.nan), run))
        stored = read_checkpoint(out) if resume else None
        folder = None if out is None else Folder(out, self._identity(members, stored), stored is not None)
        if folder and stored:
            members = folder.restore(stored, members)
        if not stored or stored.version == 1:
            best = [member.best for member in members]
            for member, score in zip(
                members, self._validation.scores(self._team, best, self._team.placed(best)), strict=True
            ):
                if (
                    folder
                    and stored
                    and not math.isclose(score.loss, member.score.loss, rel_tol=1e-3, abs_tol=1e-5)
                ):
                    raise folder.mismatch()  # the validation data is another
                member.score = score
        return members, folder if sharding.writes_files(self._mesh) else None

    def _identity(self, members: list[Member], stored: Any) -> dict[str, Any]:
        released = stored is not None and (stored.version == 1 or stored.data["released"])
        module, options = self._starts[0][1], self._options
        model, starts = held(module), [None if released else member.learner.arrays for member in members]
        settings = [
            *(self._seed, self._batch_size, self._objective.sharpness, self._validation.name),
            *(
                self._pass.dropout,
                options.node_labels,
                getattr(options.loss, "__qualname__", bool(options.loss)),
            ),
            *([(run, rate) for run, _, rate in self._starts], getattr(model.head.task, "weights", None)),
            {name: repr(x) for name, x in plain.describe(model).items() if name in _SETTINGS},
            *([repr(self.budget)] if self.budget else []),
        ]
        data = self._train.data, self._val.data
        trace = self._optimizer.trace(members[0].learner.trained)
        return {"run": fingerprint(starts, data, settings), "optimizer": trace, "released": released}

    def _restart(self, module: Any, number: int) -> Any:
        model, noise = (
            held(module),
            max(start_noise(self._train.span), _RESTART_STEPS * self._recipe.word_rate),
        )
        boxes = model.boxes.jittered(noise, seeds.generator(jax.random.fold_in(self._key, number)))
        moved, _ = self._optimizer.split(holding(module, model.with_parts(boxes=boxes)))
        return eqx.combine(moved, module)  # what is frozen stays

    def _train_epoch(self, members: list[Member], epoch: int) -> None:
        """One pass for each member, over the same batches, and then its score."""
        began, team = time.perf_counter(), self._team
        groups = team.placed([m.learner._replace(loss=np.zeros_like(m.learner.loss)) for m in members])
        rng = np.random.default_rng([self._seed, epoch])
        decay = np.array(0.5 ** ((epoch - 1) / self._recipe.half_life), members[0].learner.rate.dtype)
        extras = generative_pass(self._pass, self._train, epoch, self._recipe)
        for stack in encoding.epoch(self._train, self._batch_size, extras, rng):
            groups = team.apply(self._steps, groups, stack, decay)
        learners = team.unpack(groups, len(members))
        seconds, arrays = time.perf_counter() - began, [learner.arrays for learner in learners]
        scores = self._validation.scores(team, arrays, [group.arrays for group in groups])

        for member, learner, own, score in zip(members, learners, arrays, scores, strict=True):
            member.learner = learner
            if not all(
                np.isfinite(x).all() for x in (learner.loss, score.loss, *jax.tree.leaves(learner.trained))
            ):
                member.diverged = True
                continue
            record = {
                "epoch": epoch,
                "train_loss": float(learner.loss) / len(self._train),
                "val_loss": score.loss,
            }
            record |= {} if score.accuracy is None else {"val_accuracy": score.accuracy}
            member.history.append(record | {f"val_{self._validation.name}": score.value, "seconds": seconds})
            improved = self._validation.rank(score) > self._validation.rank(member.score)
            if improved or epoch <= self._recipe.settling:
                member.best, member.score, member.best_epoch = own, score, epoch

    def _should_stop(self, member: Member) -> bool:
        """Tell the callback of the epoch that has just ended. It ends the run by returning True."""
        if self._options.callback is None or member.diverged:
            return False
        module = self._objective.module(jax.device_put(member.learner.arrays))
        stop = self._options.callback(member.history[-1] | {"model": module})
        return isinstance(stop, bool | np.bool_) and bool(stop)

    def _winner(self, members: Sequence[Member]) -> Member:
        return max(members, key=lambda member: self._validation.rank(member.score))

    def _drop_weak(self, restarts: list[Member]) -> None:
        """Successive halving: only the better half goes on."""
        running = sorted((m for m in restarts if not m.dropped), key=lambda m: self._validation.rank(m.score))
        for member in running[: len(running) // 2]:
            member.dropped = True

    def _interim(self, best: Member) -> Any:
        """The module to save in mid-run. Hosts that do not write would not join in calibrating it."""
        if sharding.spans_hosts(self._mesh) or not self._options.calibrate:
            return self._objective.module(best.best)
        return self._validation.finished(self._team, best.best, best.score)[0]

    def _result(self, restarts: list[Member]) -> Result:
        best = self._winner(restarts)
        diverged = all(member.diverged for member in restarts if not member.dropped)
        if diverged:
            warnings.warn(
                f"The loss stopped being finite in epoch {len(best.history) + 1}, so training ended with "
                f"the model of epoch {best.best_epoch}. Try a lower learning rate.",
                RuntimeWarning,
                stacklevel=4,
            )
        module, score = self._objective.module(best.best), best.score
        if self._options.calibrate:
            module, score = self._validation.finished(self._team, best.best, score)
        module = jax.tree.map(lambda x: jax.device_put(x) if eqx.is_array(x) else x, module)
        name = self._validation.name
        return Result(
            module, best.history, best.best_epoch, score.accuracy, score.loss, diverged, name, score.value
        )


def _no_weight(options: Options) -> str:
    if options.class_weight not in (None, "none"):
        raise ValueError(
            "Class weights apply to the head's loss. In a loss of your own, weigh the rows yourself."
        )
    return "none"


def _ready(model: Model, weights: tuple[float, ...], calibrate: bool) -> Model:
    """The model as it trains: with these class weights, and a calibration only if its head trains one."""
    task = model.head.task
    if not (calibrate and model.head.trains_calibration):
        calibration = None
    else:
        calibration = task.calibration or Calibration(
            seeds.on_device(0), seeds.on_device(np.zeros(task.size))
        )
    changes: dict[str, Any] = {"calibration": calibration} | (
        {"weights": weights} if task.has_one_class else {}
    )
    return with_task(model, dataclasses.replace(task, **changes))
