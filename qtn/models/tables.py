"""Which row of which table holds each box's angles."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from qtn_circuits import Circuit

from ..contraction.planning import power_of_two


@dataclass(frozen=True, repr=False)
class Table:
    """Boxes that share a circuit. Row i of the model's `angles[name]` belongs to `keys[i]`."""

    name: str
    keys: tuple[str, ...]
    circuit: Circuit

    @functools.cached_property
    def rows(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys)}

    @functools.cached_property
    def highest_key(self) -> str:
        """The greatest height, if the keys are heights."""
        return max(self.keys, key=lambda key: (len(key), key), default="1")

    def __hash__(self) -> int:
        return hash((self.name, len(self.keys)))  # jit hashes a model at every call

    def __repr__(self) -> str:
        return f"Table({self.name!r}, {len(self.keys)} keys, {self.circuit.n_qubits} qubits)"


class Lookup:
    """Finds the rows for one data set's keys.

    A key that its table lacks takes the row of `stand_in(table, key)`. Without such a row it gets a new one
    after the table's last, with the angles that `untrained(table, keys)` gives; batches carry those.
    """

    def __init__(
        self,
        table: Callable[[str], Table],
        stand_in: Callable[[Table, str], str],
        untrained: Callable[[Table, Sequence[str]], Float[np.ndarray, "keys angles"]],
    ) -> None:
        self._table, self._stand_in, self._untrained = table, stand_in, untrained
        self.unseen: dict[str, Float[np.ndarray, "rows angles"]] = {}

    def __call__(self, name: str, keys: Iterable[str]) -> tuple[Int[np.ndarray, " keys"], int]:
        """The rows of all the keys that the data set uses from one table, and how many rows there are."""
        table, keys = self._table(name), list(keys)
        rows: dict[str, int] = {}
        new: dict[str, int] = {}
        for key in dict.fromkeys(keys):
            known = key if key in table.rows else self._stand_in(table, key)
            rows[key] = (
                table.rows[known]
                if known in table.rows
                else new.setdefault(known, len(table.keys) + len(new))
            )
        spare = power_of_two(len(new)) if new or not table.keys else 0
        if spare:
            self.unseen[name] = np.zeros((spare, table.circuit.n_angles))
            if new:
                self.unseen[name][: len(new)] = self._untrained(table, list(new))
        return np.fromiter(map(rows.__getitem__, keys), np.int32, len(keys)), len(table.keys) + spare
