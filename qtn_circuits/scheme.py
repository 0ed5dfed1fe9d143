"""Schemes: the typed boxes and the wires that a model lays out for one input."""

import enum
from typing import NamedTuple

SHARED = "shared"  # the key of boxes that all take the same angles


class Kind(enum.StrEnum):
    """What a box does with its wires."""

    STATE = "state"  # prepares its outputs from |0..0>
    COPY = "copy"  # the fixed state |0..0> + |1..1>, also called a spider
    UNITARY = "unitary"  # acts on its inputs and keeps them all
    MERGE = "merge"  # acts on its inputs and keeps one wire's worth of qubits
    READOUT = "readout"  # acts on the root and keeps the qubits that name a class


class BoxType(NamedTuple):
    """What the boxes of one table have in common: their kind and their numbers of wires."""

    kind: Kind
    inputs: int
    outputs: int


class Box(NamedTuple):
    """One box. `table` and `key` name its angles; `inputs` and `outputs` are wire numbers."""

    table: str
    key: str
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    kind: Kind = Kind.STATE

    @property
    def type(self) -> BoxType:
        return BoxType(self.kind, len(self.inputs), len(self.outputs))


# The tables of sequence models, and the box that reads out their root.
WORDS, MERGES, FILTERS = "words", "merges", "filters"
SEQUENCE_TABLES = {
    WORDS: BoxType(Kind.STATE, 0, 1),
    MERGES: BoxType(Kind.MERGE, 2, 1),
    FILTERS: BoxType(Kind.UNITARY, 2, 2),
}
CLASSIFIER = Box("classifier", SHARED, (0,), (1,), Kind.READOUT)


class Scheme(NamedTuple):
    """Boxes in an order that can run, and the wires left open.

    All wires are equally wide. A wire that is an output of two boxes is a cup between them.
    """

    boxes: tuple[Box, ...]
    outputs: tuple[int, ...]


class SchemeBuilder:
    """Lays out a sequence model's scheme box by box. Each wire is used exactly once.

    Boxes of one table with the same `key` share their angles.

    >>> wires = SchemeBuilder()
    >>> a, b = wires.filter(wires.word("good"), wires.word("film"))
    >>> [box.table for box in wires.finish(wires.merge(a, b)).boxes]
    ['words', 'words', 'filters', 'merges']
    """

    def __init__(self) -> None:
        self._boxes: list[Box] = []
        self._open: set[int] = set()
        self._count = 0

    def word(self, token: str) -> int:
        """A new wire in the token's state."""
        return self._add(WORDS, token, ())[0]

    def filter(self, left: int, right: int, key: str = SHARED) -> tuple[int, ...]:
        """A unitary on two wires. Returns the two new wires."""
        return self._add(FILTERS, key, (left, right))

    def merge(self, left: int, right: int, key: str = SHARED) -> int:
        """A unitary on two wires, of which one wire's worth of qubits is kept. Returns the new wire."""
        return self._add(MERGES, key, (left, right))[0]

    def finish(self, root: int) -> Scheme:
        """The scheme whose last wire, `root`, goes to the head."""
        if self._open != {root}:
            raise ValueError(
                f"A scheme must merge down to its root, wire {root}; open are {sorted(self._open)}."
            )
        return Scheme(tuple(self._boxes), (root,))

    def _add(self, table: str, key: str, inputs: tuple[int, ...]) -> tuple[int, ...]:
        if not isinstance(key, str):
            advice = " A box takes two wires: merge three with two merges." * bool(inputs)
            raise TypeError(f"Expected text as the key of a box in {table}; got {key!r}.{advice}")
        for wire in inputs:
            if wire not in self._open:
                raise ValueError(f"Wire {wire} is not open: use each wire that a box returns exactly once.")
            self._open.remove(wire)
        kind, _, n_outputs = SEQUENCE_TABLES[table]
        outputs = tuple(range(self._count, self._count + n_outputs))
        self._count += n_outputs
        self._open.update(outputs)
        self._boxes.append(Box(table, key, inputs, outputs, kind))
        return outputs
