"""A data set as one model reads it, and its way into batches."""

import functools
import itertools
import math
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Float, Int

from qtn_circuits.checks import whole
from qtn_circuits.noise import PLACES

from ..boxes import AbstractBoxes
from ..boxes.lookup import Lookup
from ..data import Dataset
from ..data.readers import Reading
from ..wiring.layout import Forest, Layout, Networks, Windows, offsets
from . import memory, sharding, tuning
from .batches import Batch, BatchShape, Stack, Store
from .convolution.plan import ConvolutionPlan
from .engine import AbstractPlan, Arithmetic
from .forest.plan import ForestPlan
from .leaves import LeafPlan, LeafShape
from .network.plan import NetworkPlan
from .ragged import Load, Ragged, padded, power_of_two
from .totals import TotalsPlan

_PLANS: dict[type, Any] = {Forest: ForestPlan, Windows: ConvolutionPlan, Networks: NetworkPlan}


class Cost(NamedTuple):
    """What one input needs: multiply-adds to evaluate it, and bytes to evaluate and differentiate it."""

    multiply_adds: int
    memory: int


class Pass(NamedTuple):
    """What one pass over a data set carries beside its rows."""

    targets: np.ndarray | None = None  # padded, as `ragged.padded` does
    node_targets: Ragged | None = None
    seed: int | None = None  # for hiding words, in training
    dropout: float = 0.0
    mesh: Mesh | None = None
    classes: Hashable = None  # that the targets number
    exact_length: bool = False  # whether `batch.tokens` is exactly as long as the longest sentence
    penalty: float | None = None  # the weight of a Born machine's slack in its loss
    chances: np.ndarray | None = None  # of each row to be drawn, in place of a shuffle


class Encoded:
    """A data set that a model has read and planned. It can be passed wherever a `Dataset` goes.

    `model.encode(data)` makes one. A model that reads differently encodes its `data` again.

    Attributes:
        data: the rows that it was made from.
        signature: says which models read as its maker did.
        lengths: the number of tokens in each row.
        span: the mean number of tokens that one circuit reads.
        known_words: how many words of each row the model knows.
    """

    def __init__(
        self,
        data: Dataset,
        reading: Reading,
        layout: Layout,
        lookup: Lookup,
        boxes: AbstractBoxes,
        arithmetic: Arithmetic,
        window: int | None,
        signature: Hashable,
    ) -> None:
        self.data, self.signature, self.span = data, signature, span_of(reading, window)
        self._sides, self._longest = len(layout.circuits) // len(data), int(reading.tokens.lengths.max())
        self._tables = tuple(lookup.table(name, layout.types[name]) for name in _used_tables(layout))
        self._leaves = {}
        for name, leaves in layout.leaves.items():
            features = reading.features
            if features is not None:
                tokens = np.repeat(offsets(reading.tokens.lengths), leaves.tokens.lengths) + leaves.positions
                features = np.where(leaves.positions[:, None] < 0, 0, features[tokens])
            table = lookup.tables[name]
            self._leaves[name] = LeafPlan(
                leaves, table, lookup, boxes.word_map, features, boxes.unknown is None
            )

        box_rows = np.zeros(len(layout.boxes), np.int32)
        for name in {name for name, _ in layout.boxes}:
            places = [i for i, (table, _) in enumerate(layout.boxes) if table == name]
            box_rows[places] = lookup.rows(lookup.tables[name], [layout.boxes[i][1] for i in places])
        if layout.variants is not None:
            box_rows[:] = np.where(layout.variants < 0, box_rows, box_rows * len(PLACES) + layout.variants)
        averaged = window is not None or bool((layout.circuits > 1).any())
        plan: AbstractPlan = _PLANS[type(layout.structure)](
            layout, layout.structure, box_rows, arithmetic, averaged
        )
        if arithmetic.totals:
            plan = TotalsPlan(plan, layout, box_rows)

        # New rows come in a power of two, so that inputs with different numbers of them share a program.
        unseen = {name: np.resize(x, (power_of_two(len(x)), x.shape[1])) for name, x in lookup.unseen.items()}
        self._plan = plan
        self._store = Store(plan.arrays, {name: x.arrays for name, x in self._leaves.items()}, unseen)
        self.lengths = self._by_row(reading.tokens.lengths)
        self.known_words = self._by_row(sum(leaves.known for leaves in self._leaves.values()))
        self.multiply_adds, self.numbers = self._by_row(plan.multiply_adds), self._by_row(plan.numbers)
        self._divisible = Load(self._by_row(plan.divisible()).clip(max=2.0**52))
        self._tokens_per_row = float(reading.tokens.lengths.sum() / len(data))
        self._loads = functools.cache(self._find_loads)
        self._shape = functools.cache(self._find_shape)
        self._resident = functools.cache(lambda mesh: sharding.replicated(self._store, mesh))

    def __len__(self) -> int:
        return len(self.data)

    def __repr__(self) -> str:
        return f"Encoded({self.data!r})"

    def cost(self, row: int) -> Cost:
        return Cost(int(self.multiply_adds[row]), int(self.numbers[row]) * memory.number_bytes())

    def check_memory(self) -> None:
        """Refuse the first input that cannot fit."""
        size = memory.number_bytes()
        limit = min(memory.available() / size, 2.0**32)  # the engines' addresses have 32 bits
        for row in np.flatnonzero(self.numbers > limit)[:1].tolist():
            sentence = row * self._sides + int(self._plan.numbers.reshape(len(self), -1)[row].argmax())
            raise ValueError(
                f"{self.data.where(row)} needs about {memory.describe(self.numbers[row] * size)} of memory, "
                f"and {memory.describe(limit * size)} is available. {self._plan.advice(sentence, limit)}"
            )

    def reading_size(self) -> int:
        """A batch size for evaluation."""
        return min(
            power_of_two(len(self)), max(16, power_of_two(tuning.READING_TOKENS / self._tokens_per_row))
        )

    def stacks(self, order: Int[np.ndarray, " rows"], size: int, extras: Pass) -> Iterator[Stack]:
        """The rows in this order as batches of `size`, with consecutive batches of one shape stacked.

        Only a batch with unusually much to do gets larger arrays, so a pass has few distinct shapes.
        """
        rows = np.pad(
            order.astype(np.int32), (0, -len(order) % whole(size, "the batch size", 1)), constant_values=-1
        )
        rows = rows.reshape(-1, size)
        most = np.clip(tuning.STACK_TOKENS // (self._tokens_per_row * size), 1, tuning.STACK_BATCHES)
        height = math.ceil(len(rows) / math.ceil(len(rows) / most))
        seed = None if extras.seed is None else np.array(extras.seed, np.uint32)
        store = self._store._replace(targets=extras.targets, node_targets=extras.node_targets, seed=seed)
        store = store._replace(
            penalty=None if extras.penalty is None else np.array(extras.penalty, np.float32)
        )
        # For a few rows, putting the arrays on the device beforehand would take longer than the work.
        if not self._streams and (len(self) > tuning.FEW_EXAMPLES or extras.mesh is not None):
            once = len(rows) == 1 and extras.mesh is None
            own = store[3:] if once else sharding.replicated(store[3:], extras.mesh)
            store = Store(*self._resident(extras.mesh)[:3], *own)
        arrays, structure = jax.tree.flatten(store)

        for n_parts, same_parts in _runs(self._parts(rows, sharding.count(extras.mesh)), rows):
            parts = np.pad(same_parts, ((0, 0), (0, -size % n_parts)), constant_values=-1)
            parts = parts.reshape(len(parts), n_parts, -1)
            loads = self._loads(parts.shape[-1])[1].values()
            for doublings, alike in _runs(np.max([load.doublings(parts) for load in loads], 0), parts):
                shape = BatchShape(
                    structure,
                    *self._shape(parts.shape[-1], doublings),
                    self._tables,
                    size,
                    self._sides,
                    self._longest
                    if extras.exact_length
                    else power_of_two(max(self._longest, tuning.LEAST_ROOM)),
                    extras.dropout,
                    extras.mesh,
                    (self.signature, extras.classes),
                )
                step = 1 if doublings else height
                for first in range(0, len(alike), step):
                    stacked = np.full((step, *alike.shape[1:]), -1, np.int32)
                    stacked[: len(alike) - first] = alike[first : first + step]
                    if self._streams:
                        stacked, arrays = self._block(store, stacked)
                    yield Stack(Batch(stacked, tuple(arrays), shape), np.array(min(step, len(alike) - first)))

    @functools.cached_property
    def _streams(self) -> bool:
        """Whether the data is too large to stay on the device, and so goes there one stack at a time."""
        return (
            sum(x.nbytes for x in jax.tree.leaves(self._store)) > memory.available() * tuning.RESIDENT_SHARE
        )

    def _block(self, store: Store, rows: np.ndarray) -> tuple[np.ndarray, list[Any]]:
        """One stack's rows, renumbered, and the arrays of those rows alone."""
        chosen = rows[rows >= 0]
        sentences = (chosen[:, None] * self._sides + np.arange(self._sides)).ravel()
        store = jax.tree.map(
            lambda x: x.select(sentences) if isinstance(x, Ragged) else x,
            store._replace(
                targets=None if store.targets is None else padded(np.asarray(store.targets)[chosen])
            ),
            is_leaf=lambda x: isinstance(x, Ragged),
        )
        numbers = np.cumsum(rows >= 0, dtype=np.int32).reshape(rows.shape) - 1
        return np.where(rows >= 0, numbers, rows), jax.device_put(jax.tree.leaves(store))

    def _parts(self, rows: Int[np.ndarray, "batches size"], n_devices: int) -> Int[np.ndarray, " batches"]:
        """Into how many parts each batch must be cut, to fit in memory and to give each device its share."""
        budget = min(tuning.PART_BYTES, memory.available() / 4) / memory.number_bytes()
        counts, size = self._divisible.counts, rows.shape[1]
        if counts.max() * size <= budget:
            return np.full(len(rows), n_devices)
        needed = np.maximum(counts[rows].sum(1), counts.mean() * min(size, len(counts))) / budget / n_devices
        return n_devices * np.minimum(2 ** np.ceil(np.log2(needed.clip(1))), -(-size // n_devices)).astype(
            int
        )

    def _find_loads(self, lanes: int) -> tuple[dict[str, int], dict[Any, Load]]:
        """Each table's number of common entries, and all that decides the sizes of a batch's arrays."""
        counts: dict[Any, np.ndarray] = dict(self._plan.loads)
        n_common = {}
        for name, leaves in self._leaves.items():
            n_common[name], counts[name, "own"] = leaves.common(lanes * self._sides)
            counts[name, "all"] = leaves.lengths
        return n_common, {name: Load(self._by_row(x)) for name, x in counts.items()}

    def _find_shape(self, lanes: int, doublings: int) -> tuple[Any, tuple[tuple[str, LeafShape], ...]]:
        n_common, loads = self._loads(lanes)
        rooms = {name: load.room(lanes, doublings) for name, load in loads.items()}
        own = {name: rooms[name, "own"] * bool(loads[name, "own"].counts.any()) for name in n_common}
        leaves = tuple(
            (name, LeafShape(max(tuning.LEAST_ROOM, rooms[name, "all"]), n, own[name]))
            for name, n in n_common.items()
        )
        return self._plan.engine(lanes * self._sides, rooms), leaves

    def _by_row(self, by_sentence: Any) -> Float[np.ndarray, " rows"]:
        return np.reshape(by_sentence, (-1, self._sides)).sum(1)


def span_of(reading: Reading, window: int | None) -> float:
    """The mean number of tokens that one circuit reads. Noise and learning rates shrink with it."""
    return min(float(reading.tokens.lengths.mean()), window or math.inf)


def _used_tables(layout: Layout) -> list[str]:
    return sorted({*layout.leaves, *(name for name, _ in layout.boxes)})


def _runs(keys: Int[np.ndarray, " n"], items: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each run of equal keys, with its items."""
    cuts = [0, *(np.flatnonzero(np.diff(keys)) + 1).tolist(), len(keys)]
    return ((int(keys[first]), items[first:end]) for first, end in itertools.pairwise(cuts))
