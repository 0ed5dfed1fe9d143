"""A data set's networks as lists of small matrix products, sorted into stages of independent ones.

A word w, a word v and a merge M become two products: M w, with two row wires and one shared, and then (M w)
v, with one of each. A round runs the sizes of product from small to large, so chains advance far in each.
"""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Int

from ...wiring.layout import Layout, Networks, ranges
from ..engine import AbstractPlan, Arithmetic
from ..ragged import Ragged, power_of_two
from ..tuning import LEAST_BUFFER, LEAST_ROOM, STEP_ENTRIES
from .classes import entries, pool_classes, standard_classes
from .products import Products, products_of
from .run import NetworkArrays, NetworkEngine

_LEAST_WIRES = 8  # in the table of strides, so that small inputs share one compiled program


class NetworkPlan(AbstractPlan):
    def __init__(
        self, layout: Layout, networks: Networks, box_rows: np.ndarray, arithmetic: Arithmetic, averaged: bool
    ) -> None:
        dim = self._dim = arithmetic.wire.dim
        self._averaged, self._tables = averaged, tuple(sorted(layout.types))
        self._rescaled, products = arithmetic.rescaled, products_of(networks, dim)
        natural, circuit = products.sizes, products.circuits
        sentence = np.repeat(np.arange(len(layout.circuits)), layout.circuits)  # of each circuit
        per_sentence = np.bincount(sentence[circuit], minlength=len(layout.circuits))
        self._pool(natural, len(layout.circuits))
        padded = np.array(self._classes)[self._class]
        stages = self._rounds(products) * len(self._classes) + self._class

        # On the device, products are in the order of their sentences, and each sentence counts its own.
        order = np.argsort(circuit, kind="stable")
        own_numbers = np.empty_like(order)
        own_numbers[order] = ranges(0, per_sentence)
        sources = np.array([self._tables.index(name) for name in layout.types])[networks.tables]
        numbers = networks.places.copy()
        has_row = np.array([name not in layout.leaves for name in self._tables])[sources]
        numbers[has_row] = box_rows[numbers[has_row]]
        # These arrays list the products, and then the boxes backwards, so that an operand can index them.
        sources = np.append(np.full(len(order), len(self._tables)), sources[::-1])
        operands = np.stack([sources, np.append(own_numbers, numbers[::-1])], 1).astype(np.int32)
        columns, added = np.zeros((2, len(sources)), np.int8)
        columns[: len(order)], added[: len(order)] = natural[:, 2], padded[:, 2] - natural[:, 2]

        def exponents(places: np.ndarray, of: np.ndarray) -> np.ndarray:
            """The strides as powers of the dimension. A result's rows lie above its padded columns."""
            return places + (places >= columns[of][..., None]) * added[of][..., None]

        wires = max(_LEAST_WIRES, int(padded.max(initial=0)))
        strides = exponents(products.places, products.operands.repeat(2, 1)).take(order, 0)
        strides = np.pad(strides, [(0, 0), (0, 0), (0, max(0, wires - strides.shape[2]))], constant_values=-1)
        own_circuits = ranges(0, layout.circuits)[circuit[order]]
        padding = padded[:, 1] - natural[:, 1]
        about = np.stack([own_circuits, stages[order], padding[order]], 1)
        roots = (
            operands[products.roots],
            exponents(products.outputs[:, ::-1].astype(np.int8), products.roots),
            np.bincount(circuit, padding, len(sentence)) * np.log(dim),
        )
        self.arrays = NetworkArrays(
            Ragged.of(per_sentence, (operands.take(products.operands.take(order, 0), 0), about, strides)),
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
            rescaled=self._rescaled,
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

    def _rounds(self, products: Products) -> Int[np.ndarray, " products"]:
        """The earliest round of each product. It may share one with an operand of a smaller class."""
        rounds, classes = np.zeros(len(self._class) + 1, int), np.append(self._class, -1)
        for now in products.passes:
            before = products.operands[now].clip(-1).T
            rounds[now] = (rounds[before] + (classes[before] >= classes[now])).max(0)
        self._n_rounds = int(rounds.max()) + 1
        return rounds[:-1]
