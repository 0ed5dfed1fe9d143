"""A training run in progress, and its folder."""

import csv
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ..data import Dataset
from ..models.base import Model
from ..saving import MODEL_FILE, read_tensors, replacing, save, write_tensors
from .metrics import Score
from .steps import Learner

_CHECKPOINT, _FORMAT = "checkpoint.safetensors", "qtn checkpoint"
COLUMNS = ("epoch", "train_loss", "val_loss", "val_accuracy", "seconds")


@dataclass
class Member:
    """One restart: its state now, and its best epoch so far. Epoch 0 is the start."""

    learner: Learner
    best: Model
    score: Score
    best_epoch: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    dropped: bool = False
    diverged: bool = False

    def is_active(self, patience: int) -> bool:
        return not (self.dropped or self.diverged) and len(self.history) - self.best_epoch < patience


def winner(members: Iterable[Member]) -> Member:
    return max(members, key=lambda member: member.score.rank())


def fingerprint(model: Model, data: Iterable[Dataset], settings: Any) -> str:
    """What a resumed run must have in common with the one that it continues."""
    digest = hashlib.sha256(json.dumps([model.to_dict(), settings]).encode())
    for side in (side for rows in data for side in (rows, rows.second) if side):
        digest.update(
            json.dumps([side.texts, side.labels, [(t.merges, t.labels) for t in side.trees or ()]]).encode()
        )
    return digest.hexdigest()


def check_folder(folder: Path, resume: bool, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; the output must be a folder.")
    has_checkpoint = (folder / _CHECKPOINT).exists()
    if (has_checkpoint or (folder / MODEL_FILE).exists()) and not (overwrite or (resume and has_checkpoint)):
        how = "Continue it with --resume, replace" if has_checkpoint else "Replace"
        raise ValueError(
            f"{folder} already holds a model. {how} it with --overwrite, or choose another folder."
        )


class Folder:
    """Holds the best model so far, its history, and the checkpoint from which the run can go on."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path, self._fingerprint = path, fingerprint
        self._saved: Model | None = None
        path.mkdir(parents=True, exist_ok=True)

    def write(self, members: list[Member]) -> None:
        arrays = jax.tree.leaves([(member.learner, member.best) for member in members])
        records = [
            {name: x for name, x in vars(member).items() if name not in ("learner", "best")}
            for member in members
        ]
        tensors = {str(i): np.asarray(x) for i, x in enumerate(arrays)}
        write_tensors(
            self.path / _CHECKPOINT, _FORMAT, {"run": self._fingerprint, "members": records}, tensors
        )
        best = winner(members)
        if best.best is not self._saved:
            save(best.best, self.path / MODEL_FILE)
            self._saved = best.best
        with replacing(self.path / "history.csv") as partial, partial.open("w", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS)
            writer.writeheader()
            writer.writerows(best.history)

    def restore(self, members: list[Member]) -> list[Member]:
        """The members as the checkpoint left them, or as they are if there is none."""
        if not (self.path / _CHECKPOINT).exists():
            return members
        data, tensors = read_tensors(self.path / _CHECKPOINT, _FORMAT)
        if data["run"] != self._fingerprint:
            raise ValueError(
                f"{self.path} holds a run with other data or settings. Resume with the same ones; "
                "only epochs and patience may change."
            )
        structure = jax.tree.structure([(member.learner, member.best) for member in members])
        states = jax.tree.unflatten(structure, jax.device_put([tensors[str(i)] for i in range(len(tensors))]))
        return [
            Member(learner, best, **record | {"score": Score(*record["score"])})
            for (learner, best), record in zip(states, data["members"], strict=True)
        ]

    def plot(self, member: Member) -> None:
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        figure = Figure(figsize=(8, 3.2))
        losses, accuracy = figure.subplots(
            1, 2, gridspec_kw={"left": 0.09, "right": 0.98, "bottom": 0.16, "top": 0.88, "wspace": 0.28}
        )
        epochs, train_loss, val_loss, val_accuracy, _ = (
            [row[name] for row in member.history] for name in COLUMNS
        )
        marker = "." if len(epochs) < 40 else ""
        losses.plot(epochs, train_loss, marker=marker, label="training")
        losses.plot(epochs, val_loss, marker=marker, label="validation")
        accuracy.plot(epochs, val_accuracy, marker=marker, color="C1")
        for axes, label in ((losses, "loss"), (accuracy, "validation accuracy")):
            axes.set(xlabel="epoch", ylabel=label)
            axes.axvline(member.best_epoch, color="0.6", linestyle=":", label="saved model")
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        figure.legend(handles=losses.lines, frameon=False, loc="upper center", ncols=3)
        with replacing(self.path / "learning_curve.png") as partial:
            figure.savefig(partial, format="png", dpi=120)
