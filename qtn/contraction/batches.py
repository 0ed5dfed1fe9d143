"""A batch: some row numbers, and the whole encoded data set that they point into."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float, Int, PyTree, UInt32

from qtn_circuits.arrays import AnyArray, namespace
from qtn_circuits.indexing import take
from qtn_circuits.scheme import WORDS

from ..boxes import Table
from .engine import AbstractEngine
from .leaves import LeafArrays, LeafShape
from .ragged import Ragged


class Store(NamedTuple):
    """An encoded data set's arrays."""

    plan: PyTree  # the engine's
    leaves: dict[str, LeafArrays]
    unseen: Mapping[str, Float[AnyArray, "rows angles"]]  # fixed rows that follow a table's trained ones
    targets: AnyArray | None = None
    node_targets: Ragged | None = None  # each node's class, or -1
    seed: UInt32[AnyArray, ""] | None = None  # in training, decides which words are hidden
    penalty: Float[AnyArray, ""] | None = None  # in training, the weight of a Born machine's slack


class BatchShape(NamedTuple):
    """All that is static about a batch."""

    structure: Any  # of the `Store`
    engine: AbstractEngine
    leaves: tuple[tuple[str, LeafShape], ...]
    tables: tuple[Table, ...]  # those that the data uses
    size: int  # rows, with filler
    sides: int  # sentences in a row
    length: int  # at least the tokens of any sentence
    dropout: float
    mesh: Mesh | None
    signature: tuple[Hashable, Hashable]  # of the models that can read it, and the classes of its labels


@jax.tree_util.register_dataclass
@dataclass(frozen=True, repr=False)
class Batch:
    """The examples of one optimiser step, as a pytree of arrays. `model.batches` makes them.

    Its `rows` are cut into parts that are evaluated independently: one after another where memory is short,
    or on several devices. The other arrays are the data set's, which all its batches share on the device.
    """

    rows: Int[AnyArray, "parts lanes"]
    arrays: tuple[AnyArray, ...]
    shape: BatchShape = field(metadata={"static": True})

    @property
    def store(self) -> Store:
        return jax.tree.unflatten(self.shape.structure, self.arrays)

    @property
    def mask(self) -> Bool[AnyArray, " batch"]:
        """False on the rows that only fill the batch up."""
        return self.rows.reshape(-1)[: self.shape.size] >= 0

    @property
    def labels(self) -> Any:
        """Each row's target: the number of its class, its number, or a flag for each label.

        None if unlabelled.
        """
        targets, xp = self.store.targets, namespace(self.rows)
        rows = xp.maximum(self.rows.reshape(-1)[: self.shape.size], 0)
        return None if targets is None else xp.asarray(targets)[rows]

    @property
    def tokens(self) -> Int[Array, "batch length"] | Int[Array, "batch 2 length"]:
        """Each token's row in the model's table of words, with zeros after a text's end."""
        if WORDS not in dict(self.shape.leaves):
            raise ValueError("This model's words have several types, so its tokens have no single table.")
        return _tokens(self)

    def sentences(self, rows: Int[Array, " lanes"]) -> Int[Array, " lanes*sides"]:
        """The sentences of some of the rows, with the sides of a pair next to each other."""
        sides = self.shape.sides
        return jnp.where(
            rows[:, None] < 0, -1, rows[:, None] * sides + np.arange(sides, dtype=np.int32)
        ).ravel()

    def __repr__(self) -> str:
        return f"Batch({self.shape.size} rows)"


@jax.jit
def _tokens(batch: Batch) -> Array:
    shape, leaves = batch.shape, batch.store.leaves[WORDS]
    n_words = next(len(table.keys) for table in shape.tables if table.name == WORDS)

    @jax.vmap
    def of_part(rows: Any) -> Array:
        rows = batch.sentences(rows)
        (entries, positions, _), slots, _ = leaves.tokens.gather(rows, dict(shape.leaves)[WORDS].room)
        places = slots.lane, jnp.where(slots.live & (positions >= 0), positions, shape.length)
        ids = jnp.minimum(take(leaves.rows, entries), n_words - 1)
        return jnp.zeros((len(rows), shape.length), jnp.int32).at[places].set(ids, mode="drop")

    return of_part(batch.rows).reshape(-1, *[2] * (shape.sides - 1), shape.length)[: shape.size]


class Stack(NamedTuple):
    """Batches of one shape that run in one call.

    The first `n_batches` along the rows' first axis are real.
    """

    batches: Batch
    n_batches: Int[AnyArray, ""]

    def batch(self, i: Int[Array, ""] | int) -> Batch:
        return Batch(self.batches.rows[i], self.batches.arrays, self.batches.shape)
