"""Scores on held-out data: the metric that chooses an epoch, and the calibration that follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, PyTree

from ..contraction.batches import Stack
from ..contraction.encoded import Encoded
from ..heads.metrics import LOWER_IS_BETTER, Evaluation
from ..models import encoding, running
from ..models.model import Model
from .holders import held, with_task
from .options import Metric
from .steps import Objective
from .team import Team


def evaluate(model: Model, data: encoding.Data) -> Evaluation:
    """How well a model does on labelled data. The metrics are attributes, and depend on the head's task.

    Classes give accuracy, loss (nats), balanced_accuracy, majority_accuracy, f1, mcc, auroc,
    calibration_error and confusion. Numbers give rmse, r2, mae and loss.
    """
    targets = model.head.task.targets(encoding.dataset_of(data))
    return model.head.task.evaluate(model.read(data, "outputs"), targets)


class Score(NamedTuple):
    """`value` is the chosen metric's. There is an `accuracy` only where there are classes."""

    accuracy: float | None
    loss: float
    value: float


class Validation:
    """Scores many members on one data set.

    Attributes:
        name: of the metric.
        calibrates: whether every epoch is scored as it would be once calibrated. That matters where training
            sees other class shares than validation does, as with labels on nodes.
    """

    def __init__(
        self,
        module: Any,
        objective: Objective,
        val: Encoded,
        metric: Metric,
        mesh: Mesh | None,
        calibrates: bool = False,
    ) -> None:
        self.calibrates = calibrates
        model, self._objective, self._metric, self._n_rows = held(module), objective, metric, len(val)
        self.name = metric if isinstance(metric, str) else "metric"
        self._has_head = model is module and (val.data.labels is not None or not model.head.task.needs_labels)
        self._targets = model.head.task.targets(val.data) if self._has_head else np.zeros(0)
        self._needs_loss = objective.loss is not None or not self._has_head
        if not self._has_head and metric != "loss":
            raise ValueError("Only the loss can score a module around a model, or data that has no labels.")
        self._stacks = self._stacks_of(model, val, mesh)

    @staticmethod
    def _stacks_of(model: Model, data: Encoded, mesh: Mesh | None) -> list[Stack]:
        val = model.encode(data)
        return list(
            encoding.epoch(val, val.reading_size(), encoding.labelled_pass(model, val, mesh=mesh), None)
        )

    def rank(self, score: Score) -> tuple[float, float]:
        """Greater is better: the metric decides, and the loss breaks ties."""
        value = -score.value if self.name in LOWER_IS_BETTER else score.value
        return -np.inf if np.isnan(value) else value, -score.loss

    def scores(self, team: Team, members: Sequence[PyTree], groups: Sequence[PyTree]) -> list[Score]:
        """The score of each member's arrays, which `groups` holds as the team packed them."""
        outputs: Sequence[Any] = [None] * len(members)
        losses: Sequence[Any] = outputs
        if self._has_head:
            outputs = self._outputs(team, members, groups)
            if self.calibrates:
                members = list(map(self._calibrated, members, outputs))
        if self._needs_loss:
            losses = [
                float(x.mean()) for x in self._read(team, _Losses(self._objective), groups, len(members))
            ]
        return list(map(self._score, members, outputs, losses))

    def finished(self, team: Team, arrays: PyTree, score: Score) -> tuple[Any, Score]:
        """The module as training returns it, calibrated on this data, and its score then."""
        module = self._objective.module(arrays)
        if not self._has_head:
            return module, score
        (outputs,) = self._outputs(team, [arrays], team.placed([arrays]))
        module = self._calibrated(module, outputs)
        return module, self._score(module, outputs, score.loss if self._needs_loss else None)

    def _outputs(self, team: Team, members: Sequence[PyTree], groups: Sequence[PyTree]) -> list[np.ndarray]:
        if not team.is_plain:
            return self._read(team, _Outputs(self._objective), groups, len(members))
        # This is the program that predicts, so a compilation cache serves both.
        models = map(self._objective.module, members)
        return [running.read_stacks(model, self._stacks, running.outputs, self._n_rows) for model in models]

    def _calibrated(self, model: Any, outputs: np.ndarray) -> Any:
        if not np.isfinite(outputs).all():
            return model
        return with_task(model, model.head.task.calibrated(outputs, self._targets))

    def _read(
        self,
        team: Team,
        function: Any,
        groups: Sequence[PyTree],
        n_members: int,
        stacks: Sequence[Stack] = (),
    ) -> list[np.ndarray]:
        stacks = stacks or self._stacks
        by_stack = [team.unpack(team.apply(function, groups, stack), n_members) for stack in stacks]
        counts = [int(stack.n_batches) for stack in stacks]
        return [
            running.gather(list(zip(own, counts, strict=True)), self._n_rows)
            for own in zip(*by_stack, strict=True)
        ]

    def _score(self, model: Any, outputs: np.ndarray | None, loss: float | None) -> Score:
        if outputs is None:
            assert loss is not None
            return Score(None, loss, loss)
        if not np.isfinite(outputs).all():
            return Score(None, np.nan, np.nan)
        found = model.head.task.evaluate(outputs, self._targets)
        loss = found.loss if loss is None else loss
        if callable(self._metric):
            value = float(self._metric(found.true, found.predicted))
        elif self._metric in found.names and self._metric != "confusion":
            value = loss if self._metric == "loss" else getattr(found, self._metric)
        else:
            names = ", ".join(name for name in found.names if name not in ("confusion", "majority_accuracy"))
            raise ValueError(f"Expected the metric to be one of {names}; got {self._metric!r}.")
        return Score(getattr(found, "accuracy", None), loss, value)


@dataclass(frozen=True)
class _Outputs:
    objective: Objective

    def __call__(self, arrays: PyTree, stack: Stack) -> Array:
        return running.over_stack(self.objective.module(arrays).outputs, stack)


@dataclass(frozen=True)
class _Losses:
    """Gives each row its batch's loss, so that the mean over the rows weighs the batches rightly."""

    objective: Objective

    def __call__(self, arrays: PyTree, stack: Stack) -> Array:
        return running.over_stack(lambda batch: self.objective(arrays, batch) * batch.mask, stack)
