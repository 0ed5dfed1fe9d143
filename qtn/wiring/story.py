"""Text circuits (Duneau et al. 2024): nouns are wires, and sentences act on them."""

import itertools
from collections.abc import Mapping, Sequence

from qtn_circuits import Box, Kind, Program, Scheme
from qtn_circuits.lowering import Binding, lower_sequence
from qtn_circuits.scheme import BoxType

from ..data.readers import Reading
from ..data.story_reader import Story
from .base import AbstractWiring
from .layout import Layout, layout_of

NOUNS, QUESTIONS, DISCARDS = "nouns", "questions", "discards"
SENTENCES = {1: "sentences 1", 2: "sentences 2"}  # by the number of nouns


class NounWires(AbstractWiring):
    """Each sentence is a box on its nouns' wires. The question merges its own, and the rest are discarded.

    A box's key is its sentence's pattern, such as "_ follows _". No box takes more than two wires: a sentence
    with more nouns has a box for the first with each of the others.
    """

    family = name = "TextCircuit"
    sharings = ("uniform",)  # type: ignore[assignment]
    special_tokens = ()  # type: ignore[assignment]

    @property
    def tables(self) -> Mapping[str, BoxType]:
        return {}

    def scheme(self, tokens: Sequence[str], tree: Story) -> Scheme:
        wires, fresh = list(range(len(tokens))), itertools.count(len(tokens))  # each noun's latest wire
        boxes = [Box(NOUNS, token, (), (noun,)) for noun, token in enumerate(tokens)]
        for place, (pattern, (first, *others)) in enumerate((*tree.sentences, tree.question)):
            for step, nouns in enumerate([(first, other) for other in others] or [(first,)]):
                merges = place == len(tree.sentences) and len(nouns) == 2
                inputs = tuple(wires[noun] for noun in nouns)
                outputs = tuple(itertools.islice(fresh, 1 if merges else len(nouns)))
                table, kind = (QUESTIONS, Kind.MERGE) if merges else (SENTENCES[len(nouns)], Kind.UNITARY)
                boxes.append(
                    Box(table, f"{pattern} ({step + 1})" if step else pattern, inputs, outputs, kind)
                )
                for noun, wire in zip(nouns, outputs, strict=False):
                    wires[noun] = wire
        return _closed(boxes, wires[tree.question.wires[0]])

    def stand_in(self, keys: Sequence[str], key: str) -> str:
        return key  # No other sentence means the same.

    def layout(self, reading: Reading) -> Layout:
        return layout_of([_light_cone(scheme)] for (scheme,) in self.schemes(reading))

    def lower(self, scheme: Scheme, bind: Binding, qubits: int, postselect: bool, n_classes: int) -> Program:
        return lower_sequence(_light_cone(scheme), bind, qubits, postselect, n_classes)


def _light_cone(scheme: Scheme) -> Scheme:
    """The scheme without the boxes that do not lead to its output, which cannot change the answer."""
    needed, boxes = set(scheme.outputs), []
    for box in reversed(scheme.boxes):
        if not needed.isdisjoint(box.outputs):
            needed.update(box.inputs)
            boxes.append(box)
    return _closed(boxes[::-1], *scheme.outputs)


def _closed(boxes: list[Box], root: int) -> Scheme:
    """The scheme of these boxes, in which every other wire that would stay open is discarded at once."""
    used, closed = {root, *(wire for box in boxes for wire in box.inputs)}, []
    for box in boxes:
        closed += [box, *(Box(DISCARDS, "", (w,), (), Kind.MERGE) for w in box.outputs if w not in used)]
    return Scheme(tuple(closed), (root,))
