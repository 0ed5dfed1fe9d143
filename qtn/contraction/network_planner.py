"""Schedules for the network engine."""

import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from jaxtyping import Int

from qtn_circuits import Scheme

from .network import NetworkPlan, Products
from .ordering import ROW_SIDE, contractions, entries, pool_classes, standard_classes
from .planning import Distinct, Planner, Ragged, Rows, offsets, power_of_two, ranges, stable_order

_STEP_ENTRIES = 8192  # a step does about this much, unless one product is larger
_LEAST_ROOM = 2**18

# For a table and keys: their rows, and the number of rows in the table.
Resolver = Callable[[str, list[str]], tuple[Int[np.ndarray, " keys"], int]]


class NetworkPlanner(Planner):
    """Orders each shape once. A round runs the classes from small to large, so chains advance far."""

    def __init__(self, schemes: Iterable[Scheme], resolve: Resolver, parts: int, dim: int) -> None:
        keys: dict[str, list[str]] = defaultdict(list)
        ranks: dict[str, int] = {}
        names, shapes = [], []
        for scheme in schemes:
            tensors = tuple(box.outputs + box.inputs for box in scheme.boxes)
            shapes.append((tensors, scheme.outputs))
            for box, wires in zip(scheme.boxes, tensors, strict=True):
                names.append(box.table)
                keys[box.table].append(box.key)
                ranks[box.table] = len(wires)
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:  # the search runs outside the GIL
            orders = list(pool.map(contractions, shapes, itertools.repeat(dim)))
        counts = np.array([len(order.operands) for order in orders])
        self._dim, self._products, self._leaves = dim, Ragged(counts), Ragged(counts + 1)
        self._index_tables(names, keys, ranks, resolve)

        self._operands = np.concatenate([order.operands for order in orders])
        natural = np.concatenate([order.classes for order in orders]).astype(int)
        self._pool(natural, len(orders))
        padded = np.array([*self._classes, (0, 0, 0)])[self._class]
        owner = np.repeat(np.arange(len(orders)), counts)
        # The product that made each operand, or -1 for a box.
        makers = self._operands - (counts + 1)[owner, None]
        makers = np.where(makers < 0, -1, makers + self._products.starts[owner, None])
        self._stages = self._rounds(makers) * len(self._classes) + self._class

        shifts = np.append(padded[:, 2], 0)  # rows lie above the padded columns
        places = np.concatenate([order.places for order in orders])
        self._exponents = _exponents(
            places, natural[:, [0, 1, 1, 2]], shifts[makers[:, [0, 0, 1, 1]]], padded
        )
        outputs = np.array([order.outputs for order in orders] + [(0,) * len(orders[0].outputs)])
        last = np.where(self._products.counts > 0, self._products.starts + self._products.counts - 1, -1)
        self._outputs = (outputs % ROW_SIDE + outputs // ROW_SIDE * shifts[last, None]).astype(np.int8)

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(owner, values, len(orders) + 1)

        self._log_padding = total(padded[:, 1] - natural[:, 1]) * np.log(dim)
        results = total(float(dim) ** (padded[:, 0] + padded[:, 2]))[:-1]
        self.load = Ragged(np.minimum(results, 2.0**52))
        self.multiply_adds = total(float(dim) ** natural.sum(1))[:-1]
        operands = total(float(dim) ** (padded[:, 0] + padded[:, 1]))[:-1]
        self.numbers = parts * (4 * results + 2 * operands)

    def _index_tables(
        self, names: list[str], keys: dict[str, list[str]], ranks: dict[str, int], resolve: Resolver
    ) -> None:
        numbers = {name: i for i, name in enumerate(sorted(keys))}
        self._table = np.array([numbers[name] for name in names], np.int16)
        self.tables = {name: np.flatnonzero(self._table == i) for name, i in numbers.items()}
        self.words = np.zeros(len(names), np.int32)
        self._distinct = {}
        for name, items in self.tables.items():
            self.words[items], n_rows = resolve(name, keys[name])
            size = self._dim ** ranks[name]
            grain = max(1, min(64, 1024 // size))
            self._distinct[name] = (
                Distinct(self.words[items], n_rows, len(self._leaves.counts) - 1, grain),
                size,
            )

    def _pool(self, natural: Int[np.ndarray, "products 3"], n_examples: int) -> None:
        _, firsts, inverse, counts = np.unique(
            natural @ [2**20, 2**10, 1], return_index=True, return_inverse=True, return_counts=True
        )
        pools = pool_classes(
            [tuple(of) for of in natural[firsts].tolist()], counts.tolist(), self._dim, n_examples
        )
        classes = {*pools, *standard_classes(self._dim, n_examples)}
        self._classes = sorted(classes, key=lambda of: (entries(of, self._dim), of))
        self._class = np.array([self._classes.index(pool) for pool in pools], int)[inverse]
        self._rates = np.bincount(self._class, minlength=len(self._classes)) / n_examples

    def _rounds(self, makers: Int[np.ndarray, "products 2"]) -> Int[np.ndarray, " products"]:
        """The earliest round of each product. All examples' j-th products are placed together."""
        rounds, classes = np.zeros(len(makers) + 1, int), np.append(self._class, -1)
        for j in range(self._products.counts.max()):
            products = self._products.starts[self._products.counts > j] + j
            before = makers[products]
            rounds[products] = (rounds[before] + (classes[before] >= classes[products, None])).max(1)
        self._n_rounds = int(rounds.max()) + 1
        return rounds[:-1]

    def plan(self, rows: Rows) -> NetworkPlan:
        n_batches, size = rows.shape
        n_leaves, n_products = self._leaves.counts[rows].ravel(), self._products.counts[rows].ravel()
        per_batch = n_products.reshape(rows.shape).sum(1)
        used, leaf_addresses, boxes_end = self._place_boxes(rows)

        products = self._products.items(rows)
        n_stages = max(128, power_of_two(self._n_rounds)) * len(self._classes)
        batch, stages = np.repeat(np.arange(n_batches), per_batch), self._stages[products]
        order = stable_order(batch * self._n_rounds * len(self._classes) + stages)
        sizes = np.array([self._dim ** (of[0] + of[2]) for of in self._classes], int)
        counts = np.bincount(batch * n_stages + stages, minlength=n_batches * n_stages).reshape(n_batches, -1)
        extents = counts * np.resize(sizes, n_stages)
        results = boxes_end + np.cumsum(extents, 1) - extents
        addresses = np.empty(len(products), np.int64)
        rank = ranges(np.zeros(counts.size, int), counts.ravel())
        addresses[order] = (
            np.repeat(results.ravel(), counts.ravel()) + rank * sizes[self._class[products[order]]]
        )

        first = offsets(n_leaves + n_products)
        nodes = np.zeros(len(leaf_addresses) + len(products), np.int32)
        nodes[ranges(first, n_leaves)], nodes[ranges(first + n_leaves, n_products)] = (
            leaf_addresses,
            addresses,
        )
        roots = np.where(rows >= 0, nodes[first + n_leaves + n_products - 1].reshape(rows.shape), 0)

        widths = tuple(self._width(i, size) for i in range(len(self._classes)))
        room = self._leaves.room(rows, least=256) + max(widths, default=0)
        cells = ranges(np.arange(n_batches) * room, per_batch)

        def laid_out(values: np.ndarray, dtype: type) -> np.ndarray:
            table: np.ndarray = np.zeros((n_batches * room, *values.shape[1:]), dtype)
            table[cells] = values
            return table.reshape(n_batches, room, *values.shape[1:])

        owners = np.repeat(np.arange(rows.size), n_products)[order]
        products = products[order]
        schedule = Products(
            laid_out(nodes[self._operands.take(products, 0) + first[owners, None]], np.int32),
            laid_out(self._exponents.take(products, 0), np.int8),
            laid_out(owners % size, np.int32),
        )
        bounds = np.pad(np.cumsum(counts, 1), ((0, 0), (1, 0)))
        n_rounds = ((bounds[:, :-1] < bounds[:, -1:]).sum(1) - 1) // max(1, len(self._classes)) + 1
        buffer = boxes_end + self.load.room(rows, _LEAST_ROOM) + int((sizes * widths).max(initial=0))
        return NetworkPlan(
            used,
            schedule,
            n_rounds.astype(np.int32),
            bounds.astype(np.int32),
            results.astype(np.int32),
            roots,
            self._outputs[rows],
            self._log_padding[rows],
            self._dim,
            tuple(zip(self._classes, widths, strict=True)),
            buffer,
        )

    def _place_boxes(self, rows: Rows) -> tuple[dict[str, np.ndarray], Int[np.ndarray, " boxes"], int]:
        """The rows that each table supplies, each box's address in the buffer, and where they end."""
        leaves = self._leaves.items(rows)
        batch = np.repeat(np.arange(len(rows)), self._leaves.counts[rows].sum(1))
        tables, words = self._table[leaves], self.words[leaves]
        used, addresses, end = {}, np.zeros(len(leaves), np.int32), 0
        for i, (name, (distinct, size)) in enumerate(self._distinct.items()):
            chosen = np.flatnonzero(tables == i)
            used[name], places = distinct(words[chosen], batch[chosen], rows)
            addresses[chosen] = end + places * size
            end += used[name].shape[1] * size
        return used, addresses, end

    def _width(self, index: int, batch_size: int) -> int:
        """How many products of a class share a step."""
        usual = (batch_size - 1) * self._rates[index] / self._n_rounds / 1.5
        return power_of_two(min(usual, _STEP_ENTRIES / entries(self._classes[index], self._dim)))


def _exponents(
    places: Int[np.ndarray, " places"],
    counts: Int[np.ndarray, "products 4"],
    shifts: Int[np.ndarray, "products 4"],
    padded: Int[np.ndarray, "products 3"],
) -> Int[np.ndarray, "products 4 wires"]:
    """Each wire's stride as a power of the dimension, and -1 for the wires that padding adds."""
    wires = max(8, int(padded.max(initial=0)))
    table = np.full(counts.size * wires, -1, np.int8)
    strides = places % ROW_SIDE + places // ROW_SIDE * np.repeat(
        shifts.ravel().astype(np.int16), counts.ravel()
    )
    table[ranges(np.arange(counts.size) * wires, counts.ravel())] = strides
    return table.reshape(-1, 4, wires)
