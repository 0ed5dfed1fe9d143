"""A model is five parts. This class only passes work from one to the next."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, Self

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Complex, Float, PRNGKeyArray

from qtn_circuits import AbstractSemantics, Box, Circuit, Program, Scheme
from qtn_circuits.hardware.devices import Noise
from qtn_circuits.part import Part

from ..boxes import AbstractBoxes, Table
from ..boxes.base import Angles
from ..boxes.seeds import generator
from ..contraction import sharding
from ..contraction.batches import Batch
from ..contraction.encoded import Cost, Encoded
from ..data.readers import AbstractReader
from ..heads import AbstractHead
from ..wiring import AbstractWiring
from . import encoding, noise, plain, programs, running
from .encoding import Data

Inputs = Float[Array, "batch length angles"] | None


class Model(Part):
    """An immutable quantum tensor network. `qtn.TTN` and its siblings build one from training data.

    Methods that take a `Batch` are pure JAX functions. Given `inputs`, they use those angles for each token
    in place of the word table's rows, so a model can be a layer of a larger network. Methods that take `data`
    accept a `Dataset`, an `Encoded`, a data frame, a list of texts or one text, and return NumPy arrays.

    Attributes:
        reader: turns raw input into tokens, with a tree or a diagram.
        wiring: lays those out as boxes on wires.
        boxes: holds the angles, and turns them into an operator for each box.
        semantics: says what an operator does to a wire.
        head: turns the state of the root into outputs and a loss.
    """

    reader: AbstractReader
    wiring: AbstractWiring
    boxes: AbstractBoxes
    semantics: AbstractSemantics
    head: AbstractHead

    # Batches

    def batches(
        self,
        data: Data,
        batch_size: int = 64,
        *,
        key: PRNGKeyArray | None = None,
        dropout: float = 0.0,
        node_labels: bool = False,
        devices: sharding.Devices = None,
    ) -> Iterator[Batch]:
        """One pass over the data. The last batch is filled up.

        Args:
            key: makes it a training pass. The rows are shuffled, and words that occur once are read as the
                unknown token half the time, which so learns from them.
            dropout: in a training pass, the chance that any word is read as the unknown token.
            node_labels: let `loss` count the label of every node of each tree.
            devices: as from `jax.devices()`. Each evaluates a share of every batch.
        """
        encoded = self.encode(data)
        extras = encoding.labelled_pass(self, encoded, node_labels, dropout, sharding.mesh_of(devices))
        rng = None if key is None else generator(key)
        stacks = encoding.epoch(encoded, batch_size, extras._replace(exact_length=True), rng)
        return (stack.batch(i) for stack in stacks for i in range(stack.n_batches))

    def __call__(self, batch: Batch, *, inputs: Inputs = None) -> Float[Array, "batch ..."]:
        """Calibrated probabilities, or for regression the predicted numbers."""
        return self.head.task.values(self.outputs(batch, inputs=inputs))

    def outputs(self, batch: Batch, *, inputs: Inputs = None) -> Float[Array, "batch outputs"]:
        """What the head gives, before any calibration."""
        return running.per_row(self, batch, running.outputs, inputs)

    def log_proba(self, batch: Batch, *, inputs: Inputs = None) -> Float[Array, "batch classes"]:
        """The logarithms of the calibrated probabilities, finite at any length."""
        return self.head.task.log_proba(self.outputs(batch, inputs=inputs))

    def log_success(self, batch: Batch, *, inputs: Inputs = None) -> Float[Array, " batch"]:
        """The log of the probability that a shot passes postselection and names a class."""
        return running.per_row(self, batch, running.log_success, inputs)

    def state(self, batch: Batch, *, inputs: Inputs = None) -> Complex[Array, "batch ..."]:
        """The root's normalised state: a vector on pure wires, and a density matrix on mixed ones."""
        return running.per_row(self, batch, running.state, inputs)

    def loss(self, batch: Batch, *, inputs: Inputs = None, sharpness: float = 1.0) -> Float[Array, ""]:
        """The head's mean loss on the batch's real rows. `sharpness` multiplies its outputs first."""
        return running.mean_loss(self, batch, inputs, sharpness)

    # Whole data sets

    def encode(self, data: Data) -> Encoded:
        """Read and plan a data set. An input that cannot fit in memory is refused here."""
        return encoding.encode(self, data)

    def read(self, data: Data, output: str) -> np.ndarray:
        """For every row, one of "outputs", "log_success", "state" and "features"."""
        return running.read_all(self, self.encode(data), getattr(running, output))

    def predict(self, data: Data) -> list[Any]:
        """A class, a number or a list of labels for every row, as the head decides."""
        return self.head.task.predictions(self._outputs(data))

    def predict_proba(self, data: Data) -> Float[np.ndarray, "rows classes"]:
        """Calibrated probabilities for every row, in the order of `classes`."""
        return np.exp(self.head.task.log_proba(self._outputs(data)))

    def shot_proba(self, data: Data) -> Float[np.ndarray, "rows classes"]:
        """Each class's share of the shots that count, when a row's circuit is run."""
        programs.expect_measurement(self)
        return np.exp(self._outputs(data))

    def predict_phrases(self, data: Data) -> list[list[tuple[str, Any]]]:
        """For every row, each phrase of its tree with its prediction: the words, then the merges."""
        return running.phrases(self, self.encode(data))

    def embed(self, data: Data) -> Float[np.ndarray, "rows features"]:
        """The roots' states as real numbers, for use as features. See `qtn.heads.States.features`."""
        return self.read(data, "features")

    def _outputs(self, data: Data) -> Float[np.ndarray, "rows outputs"]:
        data = data if isinstance(data, Encoded) else encoding.dataset_of(data)
        return self.read(data, "outputs") if len(data) else np.zeros((0, len(self.classes) or 1))

    # One input

    def schemes(self, example: Data) -> list[Scheme]:
        """The boxes and wires for one input: a scheme for each of its circuits."""
        return encoding.schemes(self, example)

    def bind(self, box: Box) -> tuple[Circuit, Float[np.ndarray, " angles"]]:
        """The gates and angles of one box of a scheme."""
        return programs.binding(self)(box)

    def programs(self, example: Data) -> list[Program]:
        """One input's circuits on qubits, before qubit reuse."""
        return programs.lowered(self, example)

    def cost(self, example: Data) -> Cost:
        """The multiply-adds and the bytes that one input needs, without running it."""
        return encoding.encode(self, encoding.one_row(example), checked=False).cost(0)

    # What it is

    @property
    def name(self) -> str:
        """The species, such as "rSTN"."""
        return self.wiring.name

    @property
    def classes(self) -> list[Any]:
        """The class names, in the order of the probabilities."""
        return list(self.head.task.classes)

    @property
    def angles(self) -> Angles:
        """The boxes' trained numbers: a matrix for each table, with a row for each key."""
        return self.boxes.angles

    @property
    def tables(self) -> tuple[Table, ...]:
        return self.boxes.tables

    @property
    def n_parameters(self) -> int:
        """How many numbers training sets, apart from the calibration."""
        sizes = (jax.tree.leaves(eqx.filter(x, eqx.is_inexact_array)) for x in (self, self.head.task))
        return sum(sign * x.size for sign, leaves in zip((1, -1), sizes, strict=True) for x in leaves)

    @property
    def signature(self) -> Hashable:
        """Equal for two models if the one can run the other's batches."""
        return encoding.signature(self)

    def table(self, name: str) -> Table:
        """The table that says which box each row of `angles[name]` belongs to."""
        if (table := self.boxes.table(name)) is None:
            raise KeyError(f"The model has no table {name!r}; it has {', '.join(self.angles)}.")
        return table

    def with_parts(self, **parts: Any) -> Self:
        """The same model with other parts, as in `model.with_parts(semantics=Mixed())`."""
        return eqx.tree_at(lambda model: [getattr(model, role) for role in parts], self, list(parts.values()))

    def with_angles(self, angles: Angles) -> Self:
        """The same model with other angles."""
        return self.with_parts(boxes=replace(self.boxes, angles=angles))

    def with_noise(self, rates: Noise | str) -> Self:
        """The same model as its circuits would run at these error rates, or on the device of this name."""
        return self.with_parts(semantics=noise.noisy_semantics(self, rates))

    def implies_wiring(self) -> bool:
        """Whether the model's class and name say what its wiring is, so that a file need not."""
        return False

    def to_dict(self) -> dict[str, Any]:
        """The whole model as plain JSON data, for `qtn.from_dict`."""
        return _as_json(plain.describe(self))

    def __repr__(self) -> str:
        return plain.summary(self)


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_json(x) for key, x in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    return value.tolist() if isinstance(value, np.ndarray) else value
