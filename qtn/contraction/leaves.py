"""The leaves of a batch: from its row numbers to the angles of its words.

An *entry* is one distinct key of the data set. The commonest entries occur in nearly every batch, so their
states are built once for it. Each other leaf gets a state of its own. No batch then needs a search for its
distinct words.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt32

from qtn_circuits.arrays import AnyArray
from qtn_circuits.indexing import take

from ..boxes import Table
from ..boxes.lookup import Lookup
from ..boxes.word_map import WordMap
from ..data.runs import number_items
from ..wiring.layout import Leaves, offsets
from .ragged import Ragged, Slots, padded, placed, power_of_two, running_sum
from .tuning import LEAST_ROOM, RARE_WORD_CHANCE


class LeafArrays(NamedTuple):
    """One table's leaves on the device. Unknown tokens are the first entries, and then come the commonest."""

    tokens: Ragged  # each leaf's entry, its position, and its features or None
    rows: Int[AnyArray, " entries"]  # in the table
    unknown: Int[AnyArray, " entries"]  # the entry that stands for this one when training hides it
    chance: Float[AnyArray, " entries"]  # that training hides it, before any dropout
    vectors: Float[AnyArray, "entries features"] | None


class LeafShape(NamedTuple):
    """The room for a batch's leaves, the number of common entries, and the room for the other leaves."""

    room: int
    n_common: int
    own_room: int


class LeafPlan:
    """One table's leaves on the host. `known` counts, for each sentence, the words that the model knows."""

    def __init__(
        self,
        leaves: Leaves,
        table: Table,
        lookup: Lookup,
        word_map: WordMap | None,
        features: Float[np.ndarray, "leaves features"] | None,
        hides: bool,
    ) -> None:
        keys, numbers, self.lengths = leaves.tokens
        stand_ins, kinds = number_items(lookup.unknown_keys(keys))  # a few distinct ones, and each key's
        special = [key for key in stand_ins if hides and key is not None and key in table.rows]
        counts = np.bincount(numbers, minlength=len(keys))
        order = np.argsort(-counts, kind="stable")
        entries = special + list(map(keys.__getitem__, order.tolist()))
        places = np.empty(len(keys), np.int32)
        places[order] = np.arange(len(special), len(entries))
        self._entries = places.take(numbers)
        self._counts = np.append(np.full(len(special), np.inf), counts[order])
        self._least_common = max(1, min(LEAST_ROOM, 1024 >> len(table.form.ports.kept)))

        rows, unknown = lookup.rows(table, entries), np.arange(len(entries))
        hidden = np.array([special.index(key) if key in special else -1 for key in stand_ins])[kinds]
        unknown[places] = np.where(hidden < 0, places, hidden)
        once = np.bincount(rows, np.minimum(self._counts, 2))[rows] == 1
        self.arrays = LeafArrays(
            Ragged.of(self.lengths, (self._entries, leaves.positions, features)),
            padded(rows),
            padded(unknown),
            padded(once * np.float32(RARE_WORD_CHANCE)),
            padded(word_map.vectors(list(map(lookup.word, entries))))
            if word_map and word_map.embedding
            else None,
        )
        is_word = np.array([key is not None for key in stand_ins])[kinds]
        trained = (rows < len(table.keys)) & ~np.isin(rows, rows[: len(special)])
        self.known = self._total((is_word & trained[places]).take(numbers))

    def common(self, lanes: int) -> tuple[int, Int[np.ndarray, " sentences"]]:
        """How many entries every batch of `lanes` sentences builds, and each sentence's other leaves."""
        worth = int(np.count_nonzero(self._counts * lanes >= len(self.lengths)))
        n_common = min(power_of_two(max(worth, self._least_common)), len(self.arrays.rows))
        return n_common, self._total(self._entries >= n_common)

    def _total(self, flags: np.ndarray) -> Int[np.ndarray, " sentences"]:
        sums = np.add.reduceat(np.append(flags, False), offsets(self.lengths), dtype=np.int64)
        return sums * (self.lengths > 0)


def leaf_angles(
    name: str,
    leaves: LeafArrays,
    shape: LeafShape,
    rows: Int[Array, " lanes"],
    angles: Float[Array, "rows angles"],
    word_map: WordMap | None,
    hiding: tuple[UInt32[AnyArray, ""], float] | None,
    inputs: Float[Array, "lanes length angles"] | None,
) -> tuple[Float[Array, "states angles"], Int[Array, " room"], Slots]:
    """The angles of the states that a batch needs, which state each leaf has, and whose the leaves are.

    Args:
        hiding: in training, a seed and the least chance with which a word is read as the unknown token.
        inputs: angles for each token, in place of the table's.
    """
    (entries, positions, features), slots, items = leaves.tokens.gather(rows, shape.room)
    if leaves.vectors is not None:  # a hidden word keeps its vector, as an unseen one has its own
        features = take(leaves.vectors, entries)
    if hiding is not None:
        hidden = _uniform(items, hiding[0]) < jnp.maximum(take(leaves.chance, entries), hiding[1])
        entries = jnp.where(hidden, take(leaves.unknown, entries), entries)

    if inputs is not None or (word_map and features is not None):
        table_rows = take(leaves.rows, entries)
        own = take(angles, table_rows)
        if word_map and features is not None:
            own += word_map(name, table_rows, features.astype(own.dtype))
        if inputs is not None:
            own = jnp.where((slots.live & (positions >= 0))[:, None], inputs[slots.lane, positions], own)
        return own, jnp.arange(shape.room, dtype=jnp.int32), slots

    used, index = leaves.rows[: shape.n_common], entries
    if shape.own_room:
        is_own = slots.live & (entries >= shape.n_common)
        places = jnp.where(is_own, running_sum(is_own) - 1, -1)
        used = jnp.concatenate([used, placed(take(leaves.rows, entries), places, shape.own_room)])
        index = jnp.where(is_own, shape.n_common + places, entries)
    return take(angles, used), jnp.where(slots.live, index, 0), slots


def _uniform(counters: Int[Array, " n"], seed: UInt32[AnyArray, ""]) -> Float[Array, " n"]:
    """A number in [0, 1] for each counter, from MurmurHash3's final mix. JAX's generator costs far more."""
    x = counters.astype(jnp.uint32) * np.uint32(0x9E3779B9) + seed
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        x = (x ^ (x >> shift)) * np.uint32(factor)
    return (x ^ (x >> 16)).astype(jnp.float32) / 2.0**32
