"""A training run in progress, and its folder."""

import contextlib
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import equinox as eqx
import filelock
import jax
import numpy as np
from jaxtyping import PyTree

from qtn_circuits.writing import PathLike, keep_earlier, replacing

from ..data import Dataset
from ..models.model import Model
from ..models.saving import MODEL_FILE, Stored, load, read_tensors, save, write_tensors
from .report import plot_history, write_table
from .steps import Learner
from .validation import Score

CHECKPOINT, _FORMAT = "checkpoint.safetensors", "qtn checkpoint"
MODULE_FILE = "module.eqx"
_HISTORY, _CURVE, _LOCK = "history.csv", "learning_curve.png", ".lock"
_RUN_LIST = ".runs.json"  # the folders of a sweep's runs
# In the order in which they are removed: a report never outlasts the model that it describes.
_OF_RUN = (_CURVE, _HISTORY, CHECKPOINT, MODULE_FILE, MODEL_FILE)
_OF_SWEEP = ("results.png", "results.csv")


@dataclass
class Member:
    """One restart of a run: its state now, and the arrays of its best epoch so far. Epoch 0 is the start."""

    learner: Learner
    best: PyTree
    score: Score
    run: int
    best_epoch: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)
    dropped: bool = False
    diverged: bool = False

    def is_active(self, patience: int) -> bool:
        return not (self.dropped or self.diverged) and len(self.history) - self.best_epoch < patience


def fingerprint(module: Any, data: Iterable[Dataset], settings: Any) -> str:
    """What a resumed run must have in common with the one that it continues."""
    digest = hashlib.sha256(json.dumps(settings).encode())
    for rows in data:
        for side in filter(None, (rows, rows.second)):
            trees = [(tree.merges, tree.labels) for tree in side.trees or ()]
            digest.update(json.dumps([side.texts, side.labels, trees, side.node_labels]).encode())
            digest.update(b"" if side.features is None else side.features.tobytes())
    for array in jax.tree.leaves(module):
        digest.update(np.asarray(array).tobytes())
    return digest.hexdigest()


def check_folder(out: PathLike | None, resume: bool, overwrite: bool, sweep: bool = False) -> None:
    """Refuse to lose an earlier run or sweep, or a file of the user's that has the name of a report."""
    if resume and out is None:
        raise ValueError("To resume, name the run's folder with `out`.")
    if resume and overwrite:
        raise ValueError("Give either --resume or --overwrite, not both.")
    if out is None:
        return
    folder = Path(out)
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; the output must be a folder.")
    checkpoints = list(folder.glob(f"*/{CHECKPOINT}" if sweep else CHECKPOINT))
    how = "Continue it with --resume, replace it" if checkpoints else "Replace it"
    if not (resume and checkpoints):
        earlier = [*checkpoints, folder / CHECKPOINT, folder / MODULE_FILE, folder / MODEL_FILE]
        earlier += [run / CHECKPOINT for run in _listed_runs(folder)]
        keep_earlier(earlier, overwrite, f"{folder} already holds a model", f"{how} with --overwrite")
        keep_earlier([folder / name for name in (_OF_SWEEP if sweep else _OF_RUN)], overwrite)


@contextlib.contextmanager
def sole_writer(folder: Path | None) -> Iterator[None]:
    """Hold the folder's lock, which the system releases if the process dies.

    What a kill left half written goes.
    """
    if folder is None:
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / _LOCK, blocking=False).acquire()
    except filelock.Timeout:
        raise ValueError(
            f"Another run is writing to {folder}. Wait for it, or choose another folder."
        ) from None
    with lock:
        for partial in folder.glob(".*.partial"):
            partial.unlink()
        yield


def clear(folder: Path) -> None:
    """Remove the files of an earlier run or sweep, and no others."""
    runs = _listed_runs(folder)
    # Format 1 kept no list of runs. Its sweeps show by a model that has no checkpoint beside it.
    was_sweep = runs or ((folder / MODEL_FILE).exists() and not (folder / CHECKPOINT).exists())
    for name in (*_OF_SWEEP * bool(was_sweep), *_OF_RUN):
        (folder / name).unlink(missing_ok=True)
    for run in filter(Path.is_dir, runs):
        with sole_writer(run):
            clear(run)
        (run / _LOCK).unlink(missing_ok=True)
        if not any(run.iterdir()):
            run.rmdir()
    (folder / _RUN_LIST).unlink(missing_ok=True)


def begin_sweep(folder: Path, runs: Sequence[Path], overwrite: bool) -> None:
    """List the folders of a sweep's runs, so that whatever replaces it can remove them.

    A resumed sweep may run for longer, so its old table goes until there is a new one.
    """
    names = {run.name for run in (*_listed_runs(folder), *runs)}
    _list_runs(folder, names)
    for name in _OF_SWEEP:
        (folder / name).unlink(missing_ok=True)
    if overwrite:
        clear(folder)
        _list_runs(folder, (run.name for run in runs))


def _list_runs(folder: Path, names: Iterable[str]) -> None:
    with replacing(folder / _RUN_LIST) as partial:
        partial.write_text(json.dumps(sorted(names)))


def _listed_runs(folder: Path) -> list[Path]:
    """The folders directly inside this one that an earlier sweep wrote."""
    if not (folder / _RUN_LIST).exists():
        return []
    names = json.loads((folder / _RUN_LIST).read_text())
    return [path for path in folder.iterdir() if path.name in names and not path.is_symlink()]


def read_checkpoint(folder: Path | None) -> Stored | None:
    return read_tensors(folder / CHECKPOINT, _FORMAT) if folder and (folder / CHECKPOINT).exists() else None


def released_model(folder: Path | None) -> Model | None:
    """The model of a run that began in format 1. Today's defaults might build another."""
    stored = read_checkpoint(folder)
    is_released = stored is not None and (stored.version == 1 or stored.data["released"])
    return load(folder) if folder and is_released and (folder / MODEL_FILE).exists() else None


class Folder:
    """Holds the best model so far, its history, and the checkpoint from which the run can go on.

    `identity` is what a resumed run must share with this one: a fingerprint, and a trace of its optimiser.
    """

    def __init__(self, path: Path, identity: dict[str, Any], resumed: bool) -> None:
        self.path, self._identity, self._resumed = path, identity, resumed
        self._written = False

    def write(self, members: list[Member], best: Member, module: Any | None) -> None:
        """Save the state of all members, and the best one's history and its module if that has changed."""
        if not self._written:
            (self.path / _CURVE).unlink(missing_ok=True) if self._resumed else clear(self.path)
            self._written = True
        arrays = jax.tree.leaves([(member.learner, member.best) for member in members])
        records = [
            {name: x for name, x in vars(m).items() if name not in ("learner", "best")} for m in members
        ]
        tensors = {str(i): np.asarray(x) for i, x in enumerate(arrays)}
        write_tensors(self.path / CHECKPOINT, _FORMAT, self._identity | {"members": records}, tensors)
        if isinstance(module, Model):
            save(module, self.path / MODEL_FILE)
        elif module is not None:  # its class is the user's to build, and equinox's to fill
            with replacing(self.path / MODULE_FILE) as partial, partial.open("wb") as file:
                eqx.tree_serialise_leaves(file, module)
        columns = (
            best.history[-1]
            if best.history
            else ("epoch", "train_loss", "val_loss", "val_accuracy", "seconds")
        )
        write_table(self.path / _HISTORY, columns, best.history)

    def restore(self, stored: Stored, members: list[Member]) -> list[Member]:
        """The members as the checkpoint left them. Format 1 has no identity that can be compared."""
        data, tensors, version = stored
        shapes, structure = jax.tree.flatten([(member.learner, member.best) for member in members])
        arrays = [tensors[str(i)] for i in range(len(tensors))]
        same = list(map(np.shape, shapes)) == list(map(np.shape, arrays))
        if version > 1:
            traces = data["optimizer"], self._identity["optimizer"]
            same &= data["run"] == self._identity["run"] and np.allclose(*traces, rtol=1e-4, atol=0)
        if not same:
            raise self.mismatch()
        return [
            Member(
                learner, best, **record | {"score": Score(*(record["score"] * 2)[:3])}
            )  # format 1 scored accuracy
            for (learner, best), record in zip(
                jax.tree.unflatten(structure, arrays), data["members"], strict=True
            )
        ]

    def mismatch(self) -> ValueError:
        return ValueError(
            f"{self.path} holds a run with other data or settings. Resume with the same ones; "
            "only epochs and patience may change."
        )

    def plot(self, member: Member, metric: str) -> None:
        plot_history(self.path / _CURVE, member.history, member.best_epoch, metric)
