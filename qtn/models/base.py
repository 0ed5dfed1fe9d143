"""What every model does."""

import abc
import dataclasses
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Complex, Float, PRNGKeyArray, PyTree

from qtn_circuits import Scheme

from .. import sharding
from ..batching import Batch, Encoded, gather, number_bytes, unstack
from ..contraction.planning import Cost, Planner
from ..data import Dataset
from .start import generator
from .tables import Lookup, Table

Angles = dict[str, Float[Array, "rows angles"]]
Example = str | Dataset


class Outputs(NamedTuple):
    log_proba: Float[Array, "batch classes"]
    log_success: Float[Array, " batch"]
    state: Complex[Array, "batch ..."]


class Model(eqx.Module):
    """An immutable classifier. Its only arrays are `angles`, one matrix for each of its `tables`."""

    angles: eqx.AbstractVar[Angles]
    tables: eqx.AbstractVar[tuple[Table, ...]]
    class_names: eqx.AbstractVar[tuple[Any, ...]]

    def __call__(self, batch: Batch) -> Float[Array, "batch classes"]:
        """Class probabilities."""
        return jnp.exp(self.log_proba(batch))

    def log_proba(self, batch: Batch) -> Float[Array, "batch classes"]:
        """The logarithms of the class probabilities, finite at any length."""
        return _evaluate(self, batch, "log_proba")

    def log_success(self, batch: Batch) -> Float[Array, " batch"]:
        """The log of the probability that a shot passes postselection and names a class."""
        return _evaluate(self, batch, "log_success")

    def state(self, batch: Batch) -> Complex[Array, "batch dim"] | Complex[Array, "batch dim dim"]:
        """The root's normalised state: a vector under postselection, a density matrix under discard."""
        return _evaluate(self, batch, "state")

    def batches(
        self,
        data: Dataset,
        batch_size: int = 64,
        *,
        key: PRNGKeyArray | None = None,
        devices: sharding.Devices = None,
    ) -> Iterator[Batch]:
        """One pass over the data: in order, or shuffled by `key`. The last batch is filled up.

        Several `devices`, as from `jax.devices()`, each evaluate a share of every batch.
        """
        labels = None if data.labels is None else data.label_indices(self.classes)
        order = np.arange(len(data)) if key is None else generator(key).permutation(len(data))
        stacks = self.encode(data).stacks(order, batch_size, labels, sharding.mesh_of(devices))
        return (batch for stack, count in stacks for batch in unstack(stack, count))

    def predict_proba(self, data: Dataset | Sequence[str] | str) -> Float[np.ndarray, "examples classes"]:
        """Class probabilities for every row, in order."""
        data = as_dataset(data)
        if not len(data):
            return np.zeros((0, len(self.classes)))
        return np.exp(self.read(data, "log_proba"))

    def predict(self, data: Dataset | Sequence[str] | str) -> list[Any]:
        """The likeliest class of every row."""
        return [
            self.class_names[i] if self.class_names else i
            for i in self.predict_proba(data).argmax(1).tolist()
        ]

    def read(self, data: Dataset, output: str) -> np.ndarray:
        """`log_proba`, `log_success` or `state` for every row."""
        results = [(evaluate_stack(self, stack, output), count) for stack, count in self.reading_stacks(data)]
        return gather(results, len(data))

    def reading_stacks(self, data: Dataset, mesh: Mesh | None = None) -> Iterator[tuple[Batch, int]]:
        encoded = self.encode(data)
        return encoded.stacks(np.arange(len(data)), encoded.reading_size(len(data)), None, mesh)

    def cost(self, example: Example) -> Cost:
        """The multiply-adds and the bytes that one input needs, without running it."""
        planner = self._encode(one_row(example)).planner
        return Cost(int(planner.multiply_adds[0]), int(planner.numbers[0]) * number_bytes())

    @property
    def classes(self) -> list[Any]:
        """The class names, in the order of the probabilities."""
        return list(self.class_names)

    @property
    def n_parameters(self) -> int:
        return sum(angles.size for angles in self.angles.values())

    def with_angles(self, angles: Angles) -> Self:
        """The same model with other angles."""
        return eqx.tree_at(lambda model: model.angles, self, angles)

    def encode(self, data: Dataset) -> Encoded:
        """Tokenise and plan a data set, or recall that. An input that cannot fit is refused here."""
        known = _encodings.setdefault(data, {})
        settings = jax.tree.structure(self), number_bytes()
        if settings not in known:
            encoded = self._encode(data)
            encoded.check_memory(data)
            known[settings] = encoded
        return known[settings]

    def _encode(self, data: Dataset) -> Encoded:
        if not len(data):
            raise ValueError(f"{data.source or 'The data set'} has no rows.")
        lookup = self.lookup()
        return Encoded(self._planner(data, lookup), lookup.unseen)

    @property
    @abc.abstractmethod
    def name(self) -> str:
        """The species, such as "rSTN"."""

    @abc.abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The whole model as plain JSON data, for `qtn.from_dict`."""

    @abc.abstractmethod
    def schemes(self, example: Example) -> list[Scheme]:
        """The boxes and wires for one input: one scheme, or one for each window."""

    @abc.abstractmethod
    def span(self, data: Dataset) -> float:
        """The mean number of tokens that one circuit reads. Noise and learning rates shrink with it."""

    @abc.abstractmethod
    def _planner(self, data: Dataset, lookup: Lookup) -> Planner: ...

    @abc.abstractmethod
    def _outputs(self, angles: Angles, plan: PyTree, size: int) -> Outputs:
        """Read out one part of a batch."""

    @abc.abstractmethod
    def lookup(self) -> Lookup:
        """A fresh finder of this model's rows."""


_encodings: weakref.WeakKeyDictionary[Dataset, dict[Any, Encoded]] = weakref.WeakKeyDictionary()


def with_unseen(angles: Angles, unseen: Mapping[str, Any]) -> Angles:
    """The tables with the untrained rows that a `Lookup` added."""
    return angles | {
        name: jnp.concatenate([angles.get(name, rows[:0]), rows]) for name, rows in unseen.items()
    }


@jax.jit(static_argnums=2)
def _evaluate(model: Model, batch: Batch, output: str) -> Array:
    n_parts, size = len(jax.tree.leaves(batch.plan)[0]), len(batch.mask)

    def parts(plans: PyTree, angles: Angles) -> Array:
        def part(plan: PyTree) -> Array:
            return getattr(model._outputs(angles, plan, -(-size // n_parts)), output)

        if n_parts == sharding.count(batch.mesh):
            return part(jax.tree.map(lambda x: x[0], plans))
        return jnp.concatenate(jax.lax.map(jax.checkpoint(part), plans))

    return sharding.split(parts, batch.mesh, batch.plan, with_unseen(model.angles, batch.unseen))[:size]


@jax.jit(static_argnums=2)
def evaluate_stack(model: Model, stack: Batch, output: str) -> Array:
    return jax.lax.map(lambda batch: _evaluate(model, batch, output), stack)


def as_dataset(data: Dataset | Sequence[Any] | str) -> Dataset:
    return data if isinstance(data, Dataset) else Dataset([data] if isinstance(data, str) else data)


def one_row(example: Example) -> Dataset:
    data = example if isinstance(example, Dataset) else Dataset([example])
    if len(data) != 1:
        raise ValueError(f"Expected one example, as text or a Dataset of one row; got {len(data)} rows.")
    return data


def assemble(cls: type, **fields: Any) -> Any:
    """A module with these fields, made without its constructor, which wants training data."""
    model: Any = object.__new__(cls)
    for name, value in fields.items():
        object.__setattr__(model, name, value)
    return model


def replaced(model: Any, **fields: Any) -> Any:
    """A copy with other values in some fields, static ones too."""
    return assemble(
        type(model),
        **{field.name: getattr(model, field.name) for field in dataclasses.fields(model)} | fields,
    )


def training_classes(train: Dataset) -> tuple[Any, ...]:
    if not isinstance(train, Dataset):
        raise TypeError(f"Expected a qtn.Dataset of training data; got {type(train).__name__}.")
    if not len(train):
        raise ValueError(f"{train.source or 'The training data'} has no rows.")
    classes = train.classes if train.labels is not None else [0, 1]
    if len(classes) < 2:
        raise ValueError(
            f"{train.source or 'The training data'} has a single class, {classes[0]!r}; it takes two or more."
        )
    return tuple(classes)
