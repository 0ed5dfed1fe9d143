"""A data set's networks as lists of small matrix products, sorted into stages of independent ones.

A word w, a word v and a merge M become two products: M w, with two row wires and one shared, and then (M w)
v, with one of each. A round runs the sizes of product from small to large, so chains advance far in each.
"""

import itertools
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from jaxtyping import Int

from ...wiring.layout import Layout, Networks, offsets, ranges, ranks
from ..engine import AbstractPlan, Arithmetic
from ..ragged import Ragged, power_of_two
from ..tuning import LEAST_BUFFER, LEAST_ROOM, LEAST_STAGES, STEP_ENTRIES
from .ordering import ROW_SIDE, contractions, entries, pool_classes, standard_classes
from .run import NetworkArrays, NetworkEngine


class NetworkPlan(AbstractPlan):
    def __init__(
        self, layout: Layout, networks: Networks, box_rows: np.ndarray, arithmetic: Arithmetic, averaged: bool
    ) -> None:
        dim = self._dim = arithmetic.wire.dim
        self._averaged, self._tables = averaged, tuple(sorted(layout.types))
        distinct = list(dict.fromkeys(networks.shapes))
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:  # the search runs outside the GIL
            found = dict(zip(distinct, pool.map(contractions, distinct, itertools.repeat(dim)), strict=True))
        orders = [found[shape] for shape in networks.shapes]

        counts = np.array([len(order.operands) for order in orders])  # each circuit's products
        starts, circuit = offsets(counts), np.repeat(np.arange(len(orders)), counts)
        sentence = np.repeat(np.arange(len(layout.circuits)), layout.circuits)  # of each circuit
        per_sentence = np.bincount(sentence, counts).astype(int)
        natural = np.concatenate([order.classes for order in orders]).astype(int)
        self._pool(natural, len(layout.circuits))
        padded = np.array(self._classes)[self._class]

        # Nodes are numbered within each circuit: its boxes, and then its products.
        nodes = np.concatenate([order.operands for order in orders])
        makers = nodes - (counts + 1)[circuit, None]
        makers = np.where(makers < 0, -1, makers + starts[circuit, None])  # each operand's product, or -1
        stages = self._rounds(makers, starts, counts) * len(self._classes) + self._class
        last = np.where(counts > 0, starts + counts - 1, -1)

        sources = {name: i for i, name in enumerate(self._tables)}
        box_sources = np.fromiter(map(sources.__getitem__, networks.tables), np.int32, len(networks.tables))
        numbers = networks.places.copy()
        has_row = np.array([name not in layout.leaves for name in self._tables])[box_sources]
        numbers[has_row] = box_rows[numbers[has_row]]

        def operands(nodes: np.ndarray, makers: np.ndarray, circuit: np.ndarray) -> np.ndarray:
            boxes = np.where(makers < 0, nodes + offsets(counts + 1)[circuit], 0)
            product = makers - offsets(per_sentence)[sentence[circuit]]
            source = np.where(makers < 0, box_sources[boxes], len(sources))
            return np.stack([source, np.where(makers < 0, numbers[boxes], product)], -1)

        shifts = np.append(padded[:, 2], 0)  # rows lie above the padded columns
        places = np.concatenate([order.places for order in orders])
        exponents = _exponents(places, natural[:, [0, 1, 1, 2]], shifts[makers[:, [0, 0, 1, 1]]], padded)
        outputs = np.array([order.outputs for order in orders])
        about = np.stack([ranges(0, layout.circuits)[circuit], stages, ranks(per_sentence, stages)], 1)
        roots = (
            operands(np.zeros_like(last), last, np.arange(len(orders))),
            (outputs % ROW_SIDE + outputs // ROW_SIDE * shifts[last, None]).astype(np.int8),
            np.bincount(circuit, padded[:, 1] - natural[:, 1], len(orders)) * np.log(dim),
        )
        self.arrays = NetworkArrays(
            Ragged.of(per_sentence, (operands(nodes, makers, circuit[:, None]), about, exponents)),
            Ragged.of(layout.circuits, roots),
        )

        def total(wires: np.ndarray) -> np.ndarray:
            return np.bincount(sentence[circuit], float(dim) ** wires, len(layout.circuits))

        results = total(padded[:, 0] + padded[:, 2])
        self.loads = {
            "products": per_sentence,
            "results": np.minimum(results, 2.0**52),
            "circuits": layout.circuits,
        }
        self.multiply_adds = total(natural.sum(1))
        self.numbers = arithmetic.wire.parts * (4 * results + 2 * total(padded[:, 0] + padded[:, 1]))

    def engine(self, lanes: int, rooms: Mapping[str, int]) -> NetworkEngine:
        usual = (lanes - 1) * self._rates / self._n_rounds / 1.5  # products of each size in a round
        widths = (
            power_of_two(min(count, STEP_ENTRIES / entries(size, self._dim)))
            for size, count in zip(self._classes, usual, strict=True)
        )
        return NetworkEngine(
            self._dim,
            self._tables,
            tuple(zip(self._classes, widths, strict=True)),
            n_rounds=power_of_two(max(LEAST_STAGES, self._n_rounds)),
            room=max(4 * LEAST_ROOM, rooms["products"]),
            result_room=max(LEAST_BUFFER, rooms["results"]),
            circuit_room=rooms["circuits"] if self._averaged else None,
        )

    def _pool(self, natural: Int[np.ndarray, "products 3"], n_sentences: int) -> None:
        """Choose few sizes for all products to run at."""
        _, firsts, inverse, counts = np.unique(
            natural @ [2**20, 2**10, 1], return_index=True, return_inverse=True, return_counts=True
        )
        pools = pool_classes(
            [tuple(of) for of in natural[firsts].tolist()], counts.tolist(), self._dim, n_sentences
        )
        classes = {*pools, *standard_classes(self._dim, n_sentences)} or {(0, 0, 0)}
        self._classes = sorted(classes, key=lambda of: (entries(of, self._dim), of))
        self._class = np.array([self._classes.index(pool) for pool in pools], int)[inverse]
        self._rates = np.bincount(self._class, minlength=len(self._classes)) / n_sentences

    def _rounds(
        self, makers: Int[np.ndarray, "products 2"], starts: np.ndarray, counts: np.ndarray
    ) -> Int[np.ndarray, " products"]:
        """The earliest round of each product. All circuits' j-th products are placed together."""
        rounds, classes = np.zeros(len(makers) + 1, int), np.append(self._class, -1)
        for j in range(counts.max()):
            products = starts[counts > j] + j
            before = makers[products]
            rounds[products] = (rounds[before] + (classes[before] >= classes[products, None])).max(1)
        self._n_rounds = int(rounds.max()) + 1
        return rounds[:-1]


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
