"""The boxes of a Born machine: complex tensors, and words whose norms say how common they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from qtn_circuits.arrays import AnyArray, namespace
from qtn_circuits.free import FreeForm
from qtn_circuits.ports import Ports
from qtn_circuits.scheme import MERGES, WORDS

from .base import AbstractBoxes, Table

# The norms of the noise on a word, and on a row of a merge. Under a small start, a state that the data does
# not call for stays unused.
_WORD_NOISE, _MERGE_NOISE = 0.3, 0.05


@dataclass(frozen=True)
class WeightedState(FreeForm):
    """A vector that is not normalised. A row holds its entries, and last the log of a factor on them all.

    With that factor, one learning rate suits words of any frequency.
    """

    @property
    def n_angles(self) -> int:
        return super().n_angles + 1

    def _matrices(self, angles: Float[AnyArray, "rows angles"]) -> Any:
        entries = angles[:, :-1] * namespace(angles).exp(angles[:, -1:])
        return entries.T.reshape(*self.shape, len(angles))


class AmplitudeBoxes(AbstractBoxes):
    """Each merge is any complex tensor, and each word any complex vector."""

    def form(self, table: str, ports: Ports, postselect: bool) -> FreeForm:
        return (FreeForm if ports.taken else WeightedState)(ports, False, True, False)

    def start_angles(self, table: Table, keys: Sequence[str]) -> Float[np.ndarray, "keys angles"]:
        dim, row = 2**self.qubits, np.zeros(table.form.n_angles)
        if table.holds_words:
            row[0] = 1
        elif table.name == MERGES:
            row[: dim**3].reshape(dim, dim, dim)[:, :, 0] = np.eye(dim)
        return np.tile(row, (len(keys), 1))

    def spread(self, counts: Float[np.ndarray, " words"], rng: np.random.Generator) -> Self:
        """The boxes with noise that sets the words apart, and with each word's norm from its count.

        A merge starts by passing its left input on, so tokens start nearly independent, and as frequent as in
        the data.
        """
        dim, words, merges = 2**self.qubits, self.table(WORDS), self.table(MERGES)
        assert words and merges
        states = rng.normal(0, _WORD_NOISE * (2 * dim) ** -0.5, (len(counts), 2, dim))
        states[:, :, 0] = 1, 0
        rows = np.column_stack([states.reshape(len(counts), -1), np.log(counts / counts.mean()) / 2])
        noisy = rng.normal(self.start_angles(merges, merges.keys), _MERGE_NOISE * (2 * dim) ** -0.5)
        return self.with_rows(words, words.keys, rows).with_rows(merges, merges.keys, noisy)
