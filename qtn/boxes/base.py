"""What all boxes do."""

import abc
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import Array, Float

from qtn_circuits import AbstractForm, Circuit, Gate, Kind
from qtn_circuits.checks import one_of, whole
from qtn_circuits.forms import GateForm
from qtn_circuits.part import Part
from qtn_circuits.ports import Ports
from qtn_circuits.scheme import BoxType

from .seeds import on_device
from .unknown import UnknownWords
from .word_map import WordMap

Angles = dict[str, Float[Array, "rows angles"]]
STARTS = ("product", "sum", "splitter")


@dataclass(frozen=True, repr=False)
class Table:
    """Boxes of one type and form. Row i of the model's `angles[name]` belongs to the box with `keys[i]`."""

    name: str
    keys: tuple[str, ...]
    type: BoxType
    form: AbstractForm

    @functools.cached_property
    def rows(self) -> dict[str, int]:
        """The row of each key."""
        return {key: row for row, key in enumerate(self.keys)}

    @property
    def holds_words(self) -> bool:
        return self.type.kind == Kind.STATE

    def __hash__(self) -> int:
        return hash((self.name, len(self.keys)))  # jit hashes a model at every call

    def __repr__(self) -> str:
        return f"Table({self.name!r}, {len(self.keys):,} keys, {self.form.n_angles:,} angles each)"


class AbstractBoxes(Part):
    """Tables of angles, and the form that makes a box of each row. To write your own, define two methods.

    Attributes:
        qubits: the width of a wire.
        start: how an untrained merge joins its inputs: as their element-wise "product", or as the "sum" of
            their small deviations from |0..0>. "splitter" is a sum that weighs the inputs by their sizes.
            Each makes the model a bag of words. None leaves it open.
        tables: which box each row of `angles` belongs to. They come from the training data.
        unknown: gives angles to words that training never saw, in place of the unknown token.
        word_map: adds a function of each token's features or pretrained vector to its angles.
    """

    qubits: int = eqx.field(static=True, default=1, kw_only=True)
    start: str | None = eqx.field(static=True, default=None, kw_only=True)
    tables: tuple[Table, ...] = eqx.field(static=True, default=(), kw_only=True)
    angles: Angles = eqx.field(default_factory=dict, kw_only=True)
    unknown: UnknownWords | None = eqx.field(static=True, default=None, kw_only=True)
    word_map: WordMap | None = eqx.field(default=None, kw_only=True)

    free = False  # whether a row holds a matrix's entries, which train at other rates than angles do

    def __check_init__(self) -> None:
        whole(self.qubits, "qubits", 1)
        if self.start is not None:
            one_of(self.start, "the start", STARTS)

    @abc.abstractmethod
    def form(self, table: str, ports: Ports, postselect: bool) -> AbstractForm:
        """How a row of angles gives an operator to each box of this table."""

    @abc.abstractmethod
    def start_angles(self, table: Table, keys: Sequence[str]) -> Float[np.ndarray, "keys angles"]:
        """The angles at which these boxes start, without noise."""

    def prepare(self, start: str) -> Self:
        """The boxes with every open setting decided. `start` is the one that suits the other parts."""
        return replace(self, start=self.start or start)

    def suited_start(self, postselect: bool) -> str:
        """The start to take if none is set."""
        return "product" if postselect else "sum"

    @property
    def adds_vectors(self) -> bool:
        """Whether an untrained merge adds its inputs' amplitudes exactly, however large they are."""
        return False

    def step_size(self, table: Table) -> float:
        """The factor on the noise and the learning rate of a table's angles, beside those of a gate."""
        return 1.0

    def table(self, name: str) -> Table | None:
        """The table of this name, if the model has it."""
        return next((table for table in self.tables if table.name == name), None)

    def new_table(self, name: str, type_: BoxType, postselect: bool, n_classes: int = 2) -> Table:
        """A table that has no rows yet."""
        ports = Ports.of(type_, self.qubits, n_classes)
        if type_.kind != Kind.COPY:
            return Table(name, (), type_, self.form(name, ports, postselect))
        gates = [Gate("H", 0), *(Gate("CX", (0, i)) for i in range(1, ports.n_qubits))]
        return Table(name, (), type_, GateForm(ports, Circuit(ports.n_qubits, gates)))

    def with_rows(self, table: Table, keys: Sequence[str], angles: Float[np.ndarray, "keys angles"]) -> Self:
        """The boxes with one table added or replaced."""
        tables = {each.name: each for each in self.tables} | {table.name: replace(table, keys=tuple(keys))}
        angles = np.reshape(angles, (len(keys), table.form.n_angles))
        return replace(
            self, tables=tuple(tables.values()), angles=self.angles | {table.name: on_device(angles)}
        )

    def jittered(self, noise: Mapping[str, float] | float, rng: np.random.Generator) -> Self:
        """The boxes with Gaussian noise of this deviation on their angles, or on those of some tables."""
        angles = dict(self.angles)
        for table in sorted(self.tables, key=lambda table: table.name):
            scale = noise.get(table.name, 0) if isinstance(noise, Mapping) else noise * self.step_size(table)
            angles[table.name] = on_device(rng.normal(np.asarray(angles[table.name]), scale))
        return replace(self, angles=angles)

    @property
    def real(self) -> bool:
        """Whether amplitudes have no imaginary parts."""
        return all(table.form.real for table in self.tables)


def start_noise(span: float) -> float:
    """The deviation of the noise on a start. It shrinks with the number of tokens that one circuit reads."""
    return min(0.02, 0.5 / span)
