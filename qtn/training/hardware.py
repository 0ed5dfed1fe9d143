"""Training for a device and a number of shots: its start, its loss, and the score that chooses an epoch."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from qtn_circuits import Kind
from qtn_circuits.arrays import AnyArray, namespace
from qtn_circuits.hardware.devices import Device, Noise, check_shots
from qtn_circuits.hardware.votes import DRAWS, vote_accuracy
from qtn_circuits.scheme import MERGES

from ..contraction.batches import Batch, Stack
from ..contraction.encoded import Encoded
from ..models import encoding, noise, programs, running
from ..models.building import is_untrained, with_splitter_start
from ..models.model import Model
from .options import Metric, Options
from .recipe import Recipe, has_few_words
from .steps import Objective
from .team import Team
from .validation import Score, Validation

METRIC = "shot_accuracy"
DEFAULT_SHOTS = 100
# The root of a count has a deviation of 1/2, so a vote among n shots picks a class about as
# softmax(2.4 sqrt(n share)) does. With the real n, that loss stops pulling once the training rows are safe,
# when new rows are not yet. On validation data a gain of 3 served best, at 30 shots and at 100.
_VOTE_GAIN = 3.0
# A word's effect on the root falls with length by itself, so its rate need not. Merges are best left near
# their start.
_WORD_RATE, _BOX_RATIO = 0.005, 0.02


@dataclass(frozen=True)
class Budget:
    """What a model is trained for, and as a function the loss of that.

    Attributes:
        noise: None for a machine that makes no errors.
        retries: whether a failed check costs only credits, and not the shot.
        gain: a class's logit is this times the root of its share of all shots.
    """

    noise: Noise | None
    shots: int
    retries: bool
    gain: float

    @classmethod
    def of(cls, model: Model, options: Options) -> "Budget | None":
        """The budget that the options ask for, if they ask for one. What does not go with it is refused."""
        hardware, shots = options.hardware, DEFAULT_SHOTS if options.shots is None else options.shots
        if hardware is None and options.shots is None:
            return None
        if not isinstance(model, Model) or options.loss is not None or options.node_labels:
            raise ValueError(
                "Training for a device has a loss of its own, on the root of a qtn model. Leave out `loss` "
                "and node labels, or train `model.with_noise(...)` without `hardware` and `shots`."
            )
        check_shots(shots)
        programs.expect_single(model, "training for a device")
        programs.expect_circuit(model)
        programs.expect_measurement(model)
        if hardware is not None:
            noise.noisy_semantics(model, hardware)
        is_tree = not any(table.keys for table in model.tables if table.type.kind == Kind.UNITARY)
        helios = isinstance(hardware, str) and Device.named(hardware).helios
        retries = helios and is_tree and model.wiring.has_classifier and model.semantics.postselect
        rates = Noise.of(hardware) if isinstance(hardware, str) else hardware
        return cls(rates, int(shots), retries, _VOTE_GAIN if options.sharpness is None else options.sharpness)

    def on_device(self, model: Model) -> Model:
        """The model as the loss runs it, which must also make its batches."""
        return model if self.noise is None else model.with_noise(self.noise)

    def __call__(self, model: Model, batch: Batch) -> Float[Array, ""]:
        return running.mean_over_rows(self.on_device(model), batch, self._read_losses, None)

    def _read_losses(self, model: Model, part: running.Contracted) -> Float[Array, " lanes"]:
        targets = jnp.asarray(part.batch.store.targets)[part.rows]
        return jnp.asarray(self.losses(model, noise.log_shares(model, part), targets))

    def losses(
        self, model: Model, logs: Float[AnyArray, "rows circuits outcomes"], targets: Int[AnyArray, " rows"]
    ) -> Float[AnyArray, " rows"]:
        """The cross-entropy of each row's vote. A failed shot counts for no class, so success is rewarded."""
        logs, task, xp = logs[..., : len(model.classes)], model.head.task, namespace(logs)
        pooled = np.logaddexp.reduce(logs, 1) if xp is np else jax.nn.logsumexp(logs, 1)
        return task.weigh(task.loss(self.gain * xp.exp(pooled / 2), targets), targets)

    def accuracy(
        self,
        model: Model,
        logs: Float[np.ndarray, "rows circuits outcomes"],
        targets: Int[np.ndarray, " rows"],
    ) -> float:
        """The expected accuracy of the vote, with each row weighted as its class is in training."""
        shares = noise.class_shares(logs, len(model.classes), 1.0 if self.retries else np.nan)
        right = vote_accuracy(*shares, targets, self.shots, DRAWS // 8)
        return float(np.average(right, weights=model.head.task.weigh(np.ones(len(targets)), targets)))

    def score(self, model: Model, data: encoding.Data) -> float:
        """`accuracy` on labelled data."""
        noisy = self.on_device(model)
        logs = running.read_all(noisy, noisy.encode(data), noise.log_shares)
        return self.accuracy(model, logs, model.head.task.targets(encoding.dataset_of(data)))


class ShotValidation(Validation):
    """Scores the vote's loss, and its accuracy unless there is another metric. `accuracy` stays exact."""

    def __init__(
        self, model: Model, budget: Budget, val: Encoded, metric: Metric | None, mesh: Mesh | None
    ) -> None:
        self._votes = metric in (None, METRIC)
        exact = "accuracy" if self._votes or metric is None else metric
        super().__init__(model, Objective.of(model, None, 1.0), val, exact, mesh)
        self.name, self._budget = METRIC if self._votes else self.name, budget
        self._noisy_stacks = self._stacks_of(budget.on_device(model), val, mesh)

    def scores(self, team: Team, members: Sequence[PyTree], groups: Sequence[PyTree]) -> list[Score]:
        read = _LogShares(self._objective, self._budget)
        each = self._read(team, read, groups, len(members), self._noisy_stacks)
        return list(map(self._with_votes, super().scores(team, members, groups), members, each))

    def finished(self, team: Team, arrays: PyTree, score: Score) -> tuple[Model, Score]:
        """Calibration changes what the model predicts in simulation, and no shot."""
        model, exact = super().finished(team, arrays, score)
        return model, score._replace(accuracy=exact.accuracy)

    def _with_votes(self, exact: Score, model: Model, logs: np.ndarray) -> Score:
        if not np.isfinite(logs).all():
            return Score(None, np.nan, np.nan)
        loss = float(self._budget.losses(model, logs, self._targets).mean())
        value = self._budget.accuracy(model, logs, self._targets) if self._votes else exact.value
        return Score(exact.accuracy, loss, loss if self.name == "loss" else value)


@dataclass(frozen=True)
class _LogShares:
    objective: Objective
    budget: Budget

    def __call__(self, arrays: PyTree, stack: Stack) -> Array:
        model = self.budget.on_device(self.objective.module(arrays))
        return running.over_stack(lambda batch: running.per_row(model, batch, noise.log_shares), stack)


def device_recipe(model: Model, recipe: Recipe) -> Recipe:
    """The usual recipe, with the rates that suit a large vocabulary at the splitter start."""
    if model.boxes.start != "splitter" or has_few_words(model):
        return recipe
    box_ratio = _BOX_RATIO if model.semantics.postselect else recipe.box_ratio
    return recipe._replace(word_rate=_WORD_RATE, box_ratio=box_ratio, dropout=0.0)


def for_device[M: Model](model: M, train: encoding.Data, key: PRNGKeyArray) -> M:
    """The model at the splitter start, unless it has been trained from a start whose shots pass."""
    start, untrained = model.boxes.start, is_untrained(model)
    hopeless = start == "product" and model.semantics.postselect
    if MERGES not in model.angles or start == "splitter" or not (untrained or hopeless):
        return model
    if not untrained:
        message = "Almost no shot of a model with the product start passes, so training starts afresh."
        warnings.warn(message, RuntimeWarning, stacklevel=5)
    return with_splitter_start(model, train, key=key)
