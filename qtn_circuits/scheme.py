"""Schemes: the boxes and wires that a model lays out for one input."""

from typing import NamedTuple


class Box(NamedTuple):
    """One box. `table` and `key` name its angles; `inputs` and `outputs` are wire numbers.

    The tables of sequence models are "words", "filters", "merges" and "classifier".
    """

    table: str
    key: str
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


class Scheme(NamedTuple):
    """Boxes in an order that can run, and the wires left open.

    All wires are equally wide. A wire that is an output of two boxes is a cup between them.
    """

    boxes: tuple[Box, ...]
    outputs: tuple[int, ...]


class SchemeBuilder:
    """Lays out a sequence model's scheme box by box. Each wire is used exactly once.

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
        return self._add("words", token, (), 1)[0]

    def filter(self, left: int, right: int, key: str = "shared") -> tuple[int, ...]:
        """A unitary on two wires. Returns the two new wires."""
        return self._add("filters", key, (left, right), 2)

    def merge(self, left: int, right: int, key: str = "shared") -> int:
        """A unitary on two wires, of which one wire's worth of qubits is kept."""
        return self._add("merges", key, (left, right), 1)[0]

    def finish(self, root: int) -> Scheme:
        """The scheme whose last wire, `root`, goes to the classifier."""
        if self._open != {root}:
            raise ValueError(
                f"A scheme must merge down to its root, wire {root}; open are {sorted(self._open)}."
            )
        return Scheme(tuple(self._boxes), (root,))

    def _add(self, table: str, key: str, inputs: tuple[int, ...], n_outputs: int) -> tuple[int, ...]:
        for wire in inputs:
            if wire not in self._open:
                raise ValueError(f"Wire {wire} is not open: use each wire that a box returns exactly once.")
            self._open.remove(wire)
        outputs = tuple(range(self._count, self._count + n_outputs))
        self._count += n_outputs
        self._open.update(outputs)
        self._boxes.append(Box(table, key, inputs, outputs))
        return outputs


def merged_qubits(qubits: int) -> tuple[int, ...]:
    """The qubits that a merge of two wires keeps: the even ones."""
    return tuple(range(0, 2 * qubits, 2))


def label_width(n_classes: int) -> int:
    """The number of qubits whose outcomes can name `n_classes` classes."""
    return max(1, (n_classes - 1).bit_length())


def measured_qubits(qubits: int, n_classes: int) -> tuple[int, ...]:
    """The middle qubits that a classifier measures. If the wire is too narrow, fresh qubits follow it."""
    width = label_width(n_classes)
    first = max(0, (qubits - width + 1) // 2)
    return tuple(range(first, first + width))
