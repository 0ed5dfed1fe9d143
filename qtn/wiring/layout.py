"""A layout: the schemes of a whole data set as flat arrays, in a form that one of the engines can run.

A *sentence* is one input, or one side of a pair. It has one circuit, or several whose results are averaged.
A *leaf* is a box without inputs.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from qtn_circuits.scheme import SEQUENCE_TABLES, WORDS, BoxType, Kind, Scheme

from ..data.vocabulary import Tokens


class Leaves(NamedTuple):
    """The leaves of one table, sentence by sentence. A leaf that the wiring added has position -1."""

    tokens: Tokens
    positions: Int[np.ndarray, " leaves"]


class Forest(NamedTuple):
    """Sentences as merges of two nodes each. Within a sentence, merge j is node j and leaf i is node ~i.

    "a (b c)" has the children [[~1, ~2], [~0, 0]], the heights [1, 2] and the root 1.
    """

    counts: Int[np.ndarray, " sentences"]  # of merges
    children: Int[np.ndarray, "merges 2"]
    heights: Int[np.ndarray, " merges"]
    boxes: Int[np.ndarray, " merges"]  # each merge's place in the layout's `boxes`
    outputs: Int[np.ndarray, " merges"]  # which output of that box it is: 1 only for a filter's right one
    circuits: Int[np.ndarray, " merges"]  # which circuit of its sentence it is in
    roots: Int[np.ndarray, " circuits"]


class Windows(NamedTuple):
    """Sentences as runs of leaves, each read by windows of `sizes` leaves that slide by one."""

    sizes: Int[np.ndarray, " sentences"]
    filters: tuple[int, ...]  # each layer's place in the layout's `boxes`
    merges: tuple[int, ...]


class Networks(NamedTuple):
    """Circuits of any shape. The legs of all boxes are numbered in one run, with each box's outputs first.

    Two words and their merge have the legs [1, 1, 3], the wires [[0, 1], [3, 4]] and the outputs [[2]].
    """

    counts: Int[np.ndarray, " circuits"]  # of boxes
    legs: Int[np.ndarray, " boxes"]  # how many each has
    wires: Int[np.ndarray, "2 wires"]  # the two legs that each joins, circuit by circuit
    outputs: Int[np.ndarray, "circuits outputs"]  # the open legs
    tables: Int[np.ndarray, " boxes"]  # each box's place in the layout's `types`
    places: Int[np.ndarray, " boxes"]  # among its sentence's leaves of that table, or in the layout's `boxes`


class Layout(NamedTuple):
    """The boxes that a data set uses, and how they are joined.

    Attributes:
        types: of each table.
        leaves: of each table of states.
        boxes: the table and the key of each distinct box that has inputs.
        uses: how often each of those occurs.
        circuits: how many each sentence has.
        n_outputs: the number of wires that a circuit leaves open.
        variants: if the semantics makes several tensors of a row, which one each box takes, or else -1.
    """

    types: dict[str, BoxType]
    leaves: dict[str, Leaves]
    boxes: list[tuple[str, str]]
    uses: Int[np.ndarray, " boxes"]
    circuits: Int[np.ndarray, " sentences"]
    n_outputs: int
    structure: Forest | Windows | Networks
    variants: Int[np.ndarray, " boxes"] | None = None

    def inner_boxes(self) -> Bool[np.ndarray, " boxes"]:
        """Which boxes of its networks are no leaves."""
        assert isinstance(self.structure, Networks)
        return np.array([name not in self.leaves for name in self.types])[self.structure.tables]

    def refined(
        self, numbers: Int[np.ndarray, " uses"], marks: Int[np.ndarray, " uses"]
    ) -> tuple["Layout", Int[np.ndarray, " boxes"]]:
        """The layout with each box listed once for each mark that its uses have, and those marks.

        `numbers` says which box each use is. A mark lies between -128 and 127.
        """
        found, new, uses = np.unique(256 * numbers + marks + 128, return_inverse=True, return_counts=True)
        structure = self.structure
        if isinstance(structure, Networks):
            structure = structure._replace(places=structure.places.copy())
            structure.places[self.inner_boxes()] = new
        else:
            assert isinstance(structure, Forest)
            structure = structure._replace(boxes=new.astype(np.int32))
        boxes = [self.boxes[number] for number in (found // 256).tolist()]
        return self._replace(boxes=boxes, uses=uses, structure=structure), found % 256 - 128


def offsets(counts: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
    """Where each run starts, when runs of these lengths are laid end to end."""
    return np.cumsum(counts) - counts


def ranges(starts: Int[np.ndarray, " n"] | int, counts: Int[np.ndarray, " n"]) -> Int[np.ndarray, " total"]:
    """The concatenation of arange(start, start + count).

    >>> ranges(np.array([10, 20]), np.array([2, 3])).tolist()
    [10, 11, 20, 21, 22]
    """
    return np.repeat(starts - offsets(counts), counts) + np.arange(counts.sum())


def ranks(
    counts: Int[np.ndarray, " sentences"], groups: Int[np.ndarray, " items"]
) -> Int[np.ndarray, " items"]:
    """For each item, how many earlier ones of its sentence are in the same group."""
    # NumPy sorts narrow integers in linear time.
    groups = groups.astype(np.min_scalar_type(groups.max(initial=0)))
    order = np.argsort(groups, kind="stable")
    sentences, groups = np.arange(len(counts), dtype=np.int32).repeat(counts).take(order), groups.take(order)
    places, found = np.arange(len(groups), dtype=np.int32), np.empty(len(groups), np.int32)
    starts = places.copy()  # of each run of one group and one sentence
    starts[1:] *= (sentences[1:] != sentences[:-1]) | (groups[1:] != groups[:-1])
    found[order] = places - np.maximum.accumulate(starts)
    return found


def layout_of(sentences: Iterable[Sequence[Scheme]], *, split_filters: bool = False) -> Layout:
    """The layout of any schemes, given sentence by sentence. Schemes of merges alone make a forest.

    With `split_filters` each output of a filter becomes a merge, so that wires keep states of their own.
    """
    types: dict[str, BoxType] = {}
    leaves: dict[str, list[tuple[int, str]]] = defaultdict(list)  # the sentence and the key of each
    boxes: dict[tuple[str, str], int] = {}
    schemes: list[Scheme] = []
    circuits, places = [], []
    for sentence, own in enumerate(sentences):
        before = {name: len(found) for name, found in leaves.items()}
        seen: dict[tuple[str, str, int], int] = {}  # windows that overlap share their tokens
        for scheme in own:
            for table, key, inputs, outputs, kind in scheme.boxes:
                if table not in types:
                    types[table] = BoxType(kind, len(inputs), len(outputs))
                if inputs or kind == Kind.COPY:
                    places.append(boxes.setdefault((table, key), len(boxes)))
                    continue
                new = len(leaves[table]) - before.get(table, 0)
                position = getattr(key, "position", -1)
                places.append(new if position < 0 else seen.setdefault((table, key, position), new))
                if places[-1] == new:
                    leaves[table].append((sentence, key))
        schemes += own
        circuits.append(len(own))

    numbers = {name: i for i, name in enumerate(types)}
    tables = np.array([numbers[box.table] for scheme in schemes for box in scheme.boxes])
    inner = np.array(places)[np.array([name not in leaves for name in types])[tables]]
    ordinary = all(SEQUENCE_TABLES.get(name) == type_ for name, type_ in types.items())
    entangling = any(type_.kind == Kind.UNITARY for type_ in types.values())
    structure: Forest | Networks
    if ordinary and WORDS in leaves and (split_filters or not entangling):
        structure = _forest(schemes, circuits, places)
    else:
        legs = np.array([type_.inputs + type_.outputs for type_ in types.values()])[tables]
        structure = _networks(schemes, legs, tables, np.array(places))
    return Layout(
        types,
        {name: _leaves(found, len(circuits)) for name, found in leaves.items()},
        list(boxes),
        np.bincount(inner, minlength=len(boxes)),
        np.array(circuits),
        len(schemes[0].outputs),
        structure,
    )


def _leaves(found: list[tuple[int, str]], n_sentences: int) -> Leaves:
    sentences, keys = zip(*found, strict=True)
    tokens = Tokens.of([map(str, keys)])._replace(lengths=np.bincount(sentences, minlength=n_sentences))
    return Leaves(tokens, np.array([getattr(key, "position", -1) for key in keys], np.int32))


def _networks(
    schemes: Sequence[Scheme], legs: np.ndarray, tables: np.ndarray, places: np.ndarray
) -> Networks:
    counts = np.array([len(scheme.boxes) for scheme in schemes])
    wires = np.array(
        [wire for scheme in schemes for box in scheme.boxes for wire in box.outputs + box.inputs]
    )
    outputs, circuits = np.array([scheme.outputs for scheme in schemes]), np.arange(len(schemes))
    # Sorting brings the two ends of each wire together. An open wire's second end comes after all legs.
    owners = np.append(circuits.repeat(counts).repeat(legs), circuits.repeat(outputs.shape[1]))
    labels = np.append(wires, outputs) + (owners << 32)
    order = np.argsort(labels, kind="stable")
    if not np.array_equal(labels[order][::2], labels[order][1::2]):
        raise ValueError("Expected each wire of a scheme to join two boxes, or to be one of its outputs.")
    ends = order.reshape(-1, 2).T
    is_open = ends[1] >= len(wires)
    outputs.flat[ends[1, is_open] - len(wires)] = ends[0, is_open]
    return Networks(counts, legs, ends[:, ~is_open], outputs, tables, places)


def _forest(schemes: Iterable[Scheme], circuits: Sequence[int], places: Iterable[int]) -> Forest:
    schemes, places = iter(schemes), iter(places)
    counts, merges, roots = [], [], []
    for n_circuits in circuits:
        count = 0
        for circuit, scheme in zip(range(n_circuits), schemes, strict=False):
            nodes: dict[int, tuple[int, int]] = {}  # each wire's node and height
            for box, place in zip(scheme.boxes, places, strict=False):
                if not box.inputs:
                    nodes[box.outputs[0]] = ~place, 0
                    continue
                (left, a), (right, b) = map(nodes.__getitem__, box.inputs)
                for output, wire in enumerate(box.outputs):
                    nodes[wire] = count, 1 + max(a, b)
                    merges.append((left, right, 1 + max(a, b), place, output, circuit))
                    count += 1
            roots.append(nodes[scheme.outputs[0]][0])
        counts.append(count)
    table = np.array(merges, np.int32).reshape(-1, 6)
    heights, boxes, outputs, own = table[:, 2:].T
    return Forest(np.array(counts), table[:, :2], heights, boxes, outputs, own, np.array(roots))
