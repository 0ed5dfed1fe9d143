"""The models with layers of filters and merges."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import equinox as eqx
import numpy as np
from jaxtyping import Array, PyTree

from qtn_circuits import Scheme
from qtn_circuits.indexing import take
from qtn_parse import Tree

from ..contraction.convolution import ConvolutionPlanner, contract_windows
from ..contraction.planning import Planner
from ..data import Dataset
from ..data.vocabulary import PAD, UNKNOWN
from ..schemes import convolution_scheme, windows
from .base import Angles
from .sequence import SHARED, SequenceModel
from .settings import whole
from .tables import Lookup
from .text import Roots


class ConvolutionalModel(SequenceModel):
    """A model that reads windows of a power of two of tokens."""

    window: eqx.AbstractVar[int | None]
    special_tokens = (UNKNOWN, PAD)

    def scheme(self, tokens: Sequence[str], tree: Tree | None) -> Scheme:
        size, _, left = map(int, windows(np.array(len(tokens)), None))
        padded = [PAD] * left + list(tokens) + [PAD] * (size - left - len(tokens))
        return convolution_scheme(padded, self._layer_keys(size))

    def span(self, data: Dataset) -> float:
        return min(super().span(data), self.window or np.inf)

    def _layer_keys(self, size: int) -> list[str]:
        return [
            SHARED if self.sharing == "uniform" else str(height) for height in range(1, size.bit_length())
        ]

    def _schemes(self, data: Dataset) -> Iterator[Scheme]:
        for tokens in self._tokens(data).lists():
            size, count, _ = map(int, windows(np.array(len(tokens)), self.window))
            yield from (self.scheme(tokens[first : first + size], None) for first in range(count))

    def _box_keys(self, train: Dataset) -> dict[str, Sequence[str]]:
        keys = self._layer_keys(int(windows(self._tokens(train).lengths.max(), self.window).size))
        return {"merges": list(dict.fromkeys(keys)), "filters": list(dict.fromkeys(keys[:-1]))}

    def _planner(self, data: Dataset, lookup: Lookup) -> Planner:
        tokens = self._tokens(self.prepared(data))
        padded = (windows(tokens.lengths, self.window).size > tokens.lengths).any()
        words, n_words = lookup("words", tokens.keys + [PAD] * int(padded))
        keys = self._layer_keys(int(windows(tokens.lengths.max(), self.window).size))
        layers = tuple(
            tuple(lookup(name, used)[0].tolist()) for name, used in (("filters", keys[:-1]), ("merges", keys))
        )
        space = self.space.parts, self.space.dimension(self.qubits)
        return ConvolutionPlanner(
            words[tokens.numbers], n_words, tokens.lengths, words[-1], self.window, layers, *space
        )

    def _roots(self, angles: Angles, plan: PyTree) -> Roots:
        words = self.tensors("words", take(angles["words"], plan.words))
        filters, merges = (self.tensors(name, angles[name]) for name in ("filters", "merges"))
        return Roots(*contract_windows(words, filters, merges, plan, self.space.rescaled))


class CTN(ConvolutionalModel):
    """Convolutional tensor network on the whole input, padded to its own power of two.

    See `SequenceModel` for the arguments.
    """

    @property  # type: ignore[misc]
    def window(self) -> None:  # type: ignore[override]
        return None


def _checked_window(window: Any) -> int:
    if whole(window, "the window", 1) & (window - 1):
        raise ValueError(f"Expected the window to be a power of two, such as 4 or 8; got {window}.")
    return int(window)


class CTNS(ConvolutionalModel):
    """The mean of a CTN's probabilities over all windows of `window` tokens.

    Its `state` is the mean density matrix of the windows, and `log_success` the log of their mean success
    probability. See `SequenceModel` for the other arguments.
    """

    window: int = eqx.field(static=True)

    def __init__(self, train: Dataset, *, window: int = 4, **settings: Any) -> None:
        self.window = _checked_window(window)
        SequenceModel.__init__(self, train, **settings)

    def _mixable(self, state: Array) -> Array:
        return state if state.ndim == 3 else state[:, :, None] * state[:, None].conj()

    def to_dict(self) -> dict[str, Any]:
        return {"window": self.window} | super().to_dict()

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], **fields: Any) -> Self:
        return super().from_dict(data, window=_checked_window(data.get("window", 4)), **fields)
