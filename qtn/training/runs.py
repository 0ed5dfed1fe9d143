"""A training run in progress, and its folder."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np

from qtn_circuits.writing import PathLike

from ..data import Dataset
from ..models.base import Model
from ..saving import MODEL_FILE, read_tensors, save, write_tensors
from .metrics import Score
from .report import COLUMNS, plot_history, write_table
from .steps import Learner

CHECKPOINT, _FORMAT = "checkpoint.safetensors", "qtn checkpoint"


@dataclass
class Member:
    """One restart of a run: its state now, and its best epoch so far. Epoch 0 is the start."""

    learner: Learner
    best: Model
    score: Score
    run: int
    best_epoch: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    dropped: bool = False
    diverged: bool = False

    def is_active(self, patience: int) -> bool:
        return not (self.dropped or self.diverged) and len(self.history) - self.best_epoch < patience

    def record(self, learner: Learner, score: Score, n_examples: int, seconds: float) -> None:
        """Note an epoch that has just ended."""
        model, _, _, loss = self.learner = learner
        if not all(np.isfinite(x).all() for x in (loss, score.loss, *model.angles.values())):
            self.diverged = True
            return
        epoch = len(self.history) + 1
        row = epoch, float(loss) / n_examples, score.loss, score.accuracy, seconds
        self.history.append(dict(zip(COLUMNS, row, strict=True)))
        if score.rank() > self.score.rank():
            self.best, self.score, self.best_epoch = model, score, epoch


def winner(members: Iterable[Member]) -> Member:
    return max(members, key=lambda member: member.score.rank())


def fingerprint(model: Model, data: Iterable[Dataset], settings: Any, arrays: Iterable[np.ndarray]) -> str:
    """What a resumed run must have in common with the one that it continues."""
    digest = hashlib.sha256(json.dumps([model.to_dict(), settings]).encode())
    for array in arrays:
        digest.update(array.tobytes())
    for side in (side for rows in data for side in (rows, rows.second) if side):
        digest.update(
            json.dumps([side.texts, side.labels, [(t.merges, t.labels) for t in side.trees or ()]]).encode()
        )
    return digest.hexdigest()


def check_folder(out: PathLike | None, resume: bool, overwrite: bool, marker: str = CHECKPOINT) -> None:
    """Refuse to lose earlier work. `marker` is the pattern of the files from which work can go on."""
    if resume and out is None:
        raise ValueError("To resume, name the run's folder with `out`.")
    if resume and overwrite:
        raise ValueError("Give either --resume or --overwrite, not both.")
    if out is None:
        return
    folder = Path(out)
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; the output must be a folder.")
    has_checkpoint = any(folder.glob(marker))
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
            self.path / CHECKPOINT, _FORMAT, {"run": self._fingerprint, "members": records}, tensors
        )
        best = winner(members)
        if best.best is not self._saved:
            save(best.best, self.path / MODEL_FILE)
            self._saved = best.best
        write_table(self.path / "history.csv", COLUMNS, best.history)

    def restore(self, members: list[Member]) -> list[Member] | None:
        """The members as the checkpoint left them, if there is one."""
        if not (self.path / CHECKPOINT).exists():
            return None
        data, tensors = read_tensors(self.path / CHECKPOINT, _FORMAT)
        if data["run"] != self._fingerprint:
            raise ValueError(
                f"{self.path} holds a run with other data or settings. Resume with the same ones; "
                "only epochs and patience may change."
            )
        structure = jax.tree.structure([(member.learner, member.best) for member in members])
        states = jax.tree.unflatten(structure, [tensors[str(i)] for i in range(len(tensors))])
        return [
            Member(learner, best, **record | {"score": Score(*record["score"])})
            for (learner, best), record in zip(states, data["members"], strict=True)
        ]

    def plot(self, member: Member) -> None:
        plot_history(self.path / "learning_curve.png", member.history, member.best_epoch)
