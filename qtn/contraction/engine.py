"""What every engine does."""

import abc
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from ..heads.states import Totals, Wire
from .ragged import Slots


class Arithmetic(NamedTuple):
    """What the semantics ask of an engine.

    If `rescaled`, states shrink or grow as they merge, and are scaled back as the contraction goes. With
    `totals`, each root comes with the sum over all texts of its length.
    """

    wire: Wire
    rescaled: bool
    activation: Callable[[Array], Array] | None
    totals: bool = False


class LeafStates(NamedTuple):
    """The states of one table's leaves in a batch. The leaf in slot i has the state `which[i]`."""

    states: Float[Array, "parts *legs states"]
    which: Int[Array, " room"]
    slots: Slots


class Nodes(NamedTuple):
    """Every node of a batch's trees. `slots.rank` numbers a tree's leaves and then its merges."""

    values: Float[Array, "parts dim nodes"]
    slots: Slots


class Roots(NamedTuple):
    """The open wires of a batch's circuits, each scaled up by a factor."""

    values: Float[Array, "parts dim circuits"]
    log_factor: Float[Array, " circuits"]
    owners: Int[Array, " circuits"] | None = None  # each circuit's lane, or -1; None if they correspond
    nodes: Nodes | None = None  # where each wire has a state of its own
    totals: Totals | None = None


class AbstractEngine(abc.ABC):
    """The static sizes with which batches of one shape run.

    It is hashable, and part of a batch's structure.
    """

    @abc.abstractmethod
    def __call__(
        self,
        arrays: PyTree,
        rows: Int[Array, " lanes"],
        leaves: Mapping[str, LeafStates],
        boxes: Mapping[str, Float[Array, "parts *legs rows"]],
    ) -> Roots:
        """Contract the sentences `rows` of a plan's `arrays`, given the tensors of each table."""


class AbstractPlan(abc.ABC):
    """One data set as an engine needs it.

    Attributes:
        arrays: ragged arrays with a row for each sentence, which go to the device.
        loads: the counts by sentence that decide the sizes of a batch's arrays.
        multiply_adds: to evaluate each sentence.
        numbers: the real numbers that each sentence's gradient holds in memory.
    """

    arrays: PyTree
    loads: dict[str, Int[np.ndarray, " sentences"]]
    multiply_adds: Float[np.ndarray, " sentences"]
    numbers: Float[np.ndarray, " sentences"]

    @abc.abstractmethod
    def engine(self, lanes: int, rooms: Mapping[str, int]) -> AbstractEngine:
        """The engine for batches of `lanes` sentences, with this much room for each of the `loads`."""

    def divisible(self) -> Float[np.ndarray, " sentences"]:
        """The share of `numbers` that adds up over the sentences of a batch."""
        return self.numbers

    def advice(self, sentence: int, numbers: float) -> str:
        """What would fit in `numbers`, given that this sentence does not."""
        return "Use fewer qubits, postselection or a shorter input."
