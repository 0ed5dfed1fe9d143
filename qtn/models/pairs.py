"""Sentence pairs (Khatri 2022, chapter 5): one encoder reads both sides, and their states are compared."""

from dataclasses import replace

import numpy as np
from jaxtyping import PRNGKeyArray

from ..boxes import GateBoxes
from ..boxes.seeds import generator
from ..boxes.unknown import Spread
from ..contraction.encoded import span_of
from ..heads import Classes, Comparison
from . import encoding
from .building import Parts, is_untrained, prepare
from .model import Model
from .sequence import PAIR_QUBITS

_GATE_SPREAD = 1.5  # radians, summed in quadrature over a sentence's angles
_FREE_SPREAD = 4.0  # the length of a word's vector beside its amplitude on |0..0>, which should matter little


class Pairs(Model):
    """Says whether two texts mean the same. The second of the two classes is "the same".

    It has its encoder's parts, with `qtn.heads.Comparison` as the head. Its `state` holds both sides' states,
    as (batch, 2, ...).

    Args:
        encoder: any model of single texts, made from the training pairs or trained on another task.
        train: the training pairs.
        comparison: "fidelity" or "circuit"; see `qtn.heads.Comparison`.
        key: an untrained encoder has all words alike, and so all pairs equal. This seeds their spread.
    """

    def __init__(
        self, encoder: Model, train: encoding.Data, *, comparison: str = "fidelity", key: PRNGKeyArray
    ) -> None:
        train = encoding.dataset_of(train)
        if train.second is None:
            raise ValueError(
                f"{train.source or 'The data'} has single texts; this model reads pairs (text1, text2)."
            )
        task = (
            Classes().prepare(train)
            if len(set(train.labels or ())) > 1
            else Classes(classes=tuple(encoder.classes))
        )
        if task.size != 2:
            raise ValueError(f"Pairs have two classes, different and the same; got {list(task.classes)}.")
        parts = Parts(encoder.reader, encoder.wiring, encoder.boxes, encoder.semantics, encoder.head)
        if is_untrained(encoder):
            if (
                comparison == "circuit" and parts.boxes.qubits == PAIR_QUBITS
            ):  # the default width suits fidelity
                parts = prepare(parts._replace(boxes=GateBoxes()), train, key)
            parts = _spread(parts, train, key)
        self.reader, self.wiring, self.boxes, self.semantics, _ = parts
        self.head = Comparison(parts.head, comparison, task=task)

    @property
    def name(self) -> str:
        return f"{self.wiring.name} pairs"

    @property
    def encoder(self) -> Model:
        """The model of single texts that reads each side."""
        assert isinstance(self.head, Comparison)
        return Model(self.reader, self.wiring, self.boxes, self.semantics, self.head.single)

    comparison = property(lambda self: self.head.comparison)


def _spread(parts: Parts, train: encoding.Dataset, key: PRNGKeyArray) -> Parts:
    """The parts with their words moved apart at random."""
    reader, wiring, boxes, semantics, _ = parts
    tables = [table for table in boxes.tables if table.holds_words]
    n_angles = max(table.form.n_angles for table in tables)
    if boxes.adds_vectors:  # the overlap is then the cosine of two sums of random vectors, unseen words' too
        deviation = _FREE_SPREAD / np.sqrt(n_angles)
        # The seed is fixed, as the runs of a sweep share their data, and with it their unseen words.
        boxes = replace(boxes, unknown=boxes.unknown or Spread(0, float(deviation)))
    else:
        span = span_of(encoding.laid_out(reader, wiring, semantics, train)[0], wiring.window)
        deviation = _GATE_SPREAD / np.sqrt(span * n_angles)
    moved = boxes.jittered(
        {table.name: deviation * boxes.step_size(table) for table in tables}, generator(key)
    )
    if boxes.adds_vectors:  # each word keeps its amplitude on |0..0>
        for table in tables:
            angles = np.array(moved.angles[table.name])
            angles[:, 0] = 1
            moved = moved.with_rows(table, table.keys, angles)
    return parts._replace(boxes=moved)
