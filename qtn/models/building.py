"""From parts that hold only settings to parts that are ready to train, and on to more words and classes."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from qtn_circuits import AbstractSemantics, Kind
from qtn_circuits.scheme import CLASSIFIER, MERGES, BoxType

from ..boxes import AbstractBoxes
from ..boxes.base import start_noise
from ..boxes.embeddings import Embedding
from ..boxes.seeds import generator, on_device
from ..boxes.word_map import WordMap
from ..contraction import memory
from ..contraction.encoded import span_of
from ..data import Dataset
from ..data.readers import AbstractReader, Reading
from ..data.vocabulary import UNKNOWN
from ..heads import AbstractHead, Wire
from ..wiring import AbstractWiring
from ..wiring.layout import Layout
from . import encoding
from .encoding import Data
from .model import Model

_NOISE_LIMIT = 6.5  # deviations; noise passes it once in ten billion draws
_MOST_OWN_WEIGHTS = 2**20  # up to here each token key gets its own map of features
_FEATURE_WEIGHT = 0.3  # the deviation of a feature's effect on an angle, summed in quadrature over a row
_VECTOR_LENGTH = 1.0  # the root mean square length of a pretrained vector, once it is centred


class Parts(NamedTuple):
    reader: AbstractReader
    wiring: AbstractWiring
    boxes: AbstractBoxes
    semantics: AbstractSemantics
    head: AbstractHead


def with_labels(head: AbstractHead, train: Dataset) -> AbstractHead:
    """The head with a task that knows the training labels."""
    if not isinstance(head, AbstractHead):
        raise TypeError(f"Expected a head such as qtn.heads.Regression(); got {head!r}.")
    if not len(train):
        raise ValueError(f"{train.source or 'The training data'} has no rows.")
    return eqx.tree_at(lambda head: head.task, head, head.task.prepare(train))


def prepare(
    parts: Parts, train: Dataset, key: PRNGKeyArray, embeddings: str | os.PathLike[str] | None = None
) -> Parts:
    """The parts with their vocabulary and starting angles. The head must come from `with_labels`."""
    reader, wiring, boxes, semantics, head = parts
    reader = reader.prepare(encoding.parsed(reader, train))
    wiring = wiring.sized(True) if boxes.start == "splitter" else wiring
    reading, layout = encoding.laid_out(reader, wiring, semantics, train)
    tables = _tables(parts._replace(reader=reader), layout)
    sizes = {
        name: (type_, max(len(keys), type_.kind == Kind.MERGE)) for name, (type_, keys) in tables.items()
    }
    encoding.check_size(wiring, semantics, boxes.qubits, sizes)

    boxes = boxes.prepare(boxes.suited_start(semantics.postselect))
    new = [
        boxes.new_table(name, type_, semantics.postselect, head.task.size)
        for name, (type_, _) in tables.items()
    ]
    needed = sum(table.form.working_size * len(tables[table.name][1]) for table in new if table.type.inputs)
    what = f"{wiring.name} with {boxes.qubits} qubits per wire"
    memory.require(needed * memory.number_bytes(), what, "Use fewer qubits.")
    for table, (_, keys) in zip(new, tables.values(), strict=True):
        boxes = boxes.with_rows(table, keys, boxes.start_angles(table, keys) if keys else np.zeros(0))
    rng = generator(key)
    boxes = boxes.jittered(start_noise(span_of(reading, wiring.window)), rng)
    boxes = replace(boxes, word_map=_word_map(boxes, wiring, reading, embeddings, rng))
    head = head.prepare(Wire(boxes.qubits * layout.n_outputs, semantics.mixed, boxes.real), rng)
    return Parts(reader, wiring, boxes, semantics, _observed(head, train, reading))


def compose(
    train: Data,
    reader: AbstractReader,
    wiring: AbstractWiring,
    boxes: AbstractBoxes,
    semantics: AbstractSemantics,
    head: AbstractHead,
    *,
    key: PRNGKeyArray,
) -> Model:
    """An untrained model of any five parts. `train` gives its vocabulary and its classes."""
    train = encoding.dataset_of(train)
    head = with_labels(head, train)
    head.choose_qubits(boxes.qubits if wiring.has_classifier else None)
    return Model(*prepare(Parts(reader, wiring, boxes, semantics, head), train, key))


def extend[M: Model](model: M, data: Data, *, key: PRNGKeyArray, node_labels: bool = False) -> M:
    """The model with rows for the words, boxes and classes of `data` that it lacks. Its angles stay.

    A new word starts where the model read it until now, such as at the unknown token. New classes come after
    the old ones. If they need more measured qubits, the classifier box starts again. With
    `node_labels`, the labels of the trees' inner nodes are classes too.
    """
    data, rng = encoding.dataset_of(data), generator(key)
    head = model.head if data.labels is None else with_labels(model.head, data)
    if node_labels and data.node_labels:
        labels = [x for x in dict.fromkeys(itertools.chain(*data.node_labels)) if x is not None]
        head = with_labels(head, Dataset(list(map(str, labels)), labels))
    reading, layout = encoding.laid_out(model.reader, model.wiring, model.semantics, data)
    grown = model.classes and head.task.size > len(model.classes)
    boxes, lookup = model.boxes, encoding.lookup(model)
    if grown:
        qubits = boxes.qubits * layout.n_outputs
        head.choose_qubits(qubits)
        wider = head.prepare(Wire(qubits, model.semantics.mixed, boxes.real), rng)
        head = jax.tree.map(_into_corner, head, wider)

    for name, (type_, keys) in _tables(
        Parts(model.reader, model.wiring, boxes, model.semantics, head), layout
    ).items():
        table = lookup.table(name, type_)
        if grown and type_.kind == Kind.READOUT:
            fresh = boxes.new_table(name, type_, model.semantics.postselect, head.task.size)
            if fresh.form != table.form:
                boxes = boxes.with_rows(fresh, keys, boxes.start_angles(fresh, keys))
        elif new := [key for key in keys if key not in table.rows]:
            rows, empty = lookup.rows(table, new), np.zeros((0, table.form.n_angles))
            old = np.asarray(boxes.angles.get(name, empty))
            noise = start_noise(span_of(reading, model.wiring.window)) * boxes.step_size(table)
            added = rng.normal(
                np.concatenate([old, lookup.unseen.get(name, empty)])[rows], noise * table.holds_words
            )
            boxes = boxes.with_rows(table, (*table.keys, *new), np.concatenate([old, added]))
    return model.with_parts(boxes=boxes, head=_observed(head if grown else model.head, data, reading))


def with_splitter_start[M: Model](model: M, train: Data, *, key: PRNGKeyArray) -> M:
    """The model with the same vocabulary and ansatz, at the splitter start.

    An untrained word keeps its distance from the start, which may come from a pretrained vector.
    """
    old, wiring, untrained = model.boxes, model.wiring.sized(True), is_untrained(model)
    reading, layout = encoding.laid_out(model.reader, wiring, model.semantics, encoding.dataset_of(train))
    wanted = _tables(Parts(model.reader, wiring, old, model.semantics, model.head), layout)
    boxes, noise = replace(old, start="splitter", tables=(), angles={}), {}
    for before in old.tables:
        table = boxes.new_table(before.name, before.type, model.semantics.postselect, model.head.task.size)
        keys = wanted[table.name][1] if table.name == MERGES else before.keys
        angles = boxes.start_angles(table, keys) if keys else np.zeros(0)
        if table.holds_words and untrained:
            angles = angles + np.asarray(old.angles[table.name]) - old.start_angles(before, keys)
        else:
            noise[table.name] = start_noise(span_of(reading, wiring.window)) * boxes.step_size(table)
        boxes = boxes.with_rows(table, keys, angles)
    return model.with_parts(wiring=wiring, boxes=boxes.jittered(noise, generator(key)))


def without_words_of[M: Model](model: M, held_out: Dataset, train: Dataset) -> M:
    """The model without the untrained words that only `held_out` has. It then reads them as unseen words."""
    if not is_untrained(model):
        return model
    boxes, word = model.boxes, encoding.lookup(model).word
    rare, kept = (
        encoding.laid_out(model.reader, model.wiring, model.semantics, x)[1].leaves for x in (held_out, train)
    )
    for name in rare.keys() & boxes.angles.keys() - (boxes.word_map.own.keys() if boxes.word_map else set()):
        table, used = model.table(name), set(kept[name].tokens.keys if name in kept else ())
        gone = {key for key in rare[name].tokens.keys if key not in used and word(key) is not None}
        rows = [row for row, key in enumerate(table.keys) if key not in gone]
        boxes = boxes.with_rows(
            table, [table.keys[row] for row in rows], np.asarray(boxes.angles[name])[rows]
        )
    return model.with_parts(boxes=boxes)


def is_untrained(model: Model) -> bool:
    """Whether `fit` has not calibrated the model, and every word still lies within the noise of its start."""
    if model.head.untrained is not None:
        return model.head.untrained
    boxes, embedding = model.boxes, getattr(model.boxes.unknown, "embedding", None)
    limit = _NOISE_LIMIT * start_noise(1) + (4 * _NOISE_LIMIT * embedding.scale if embedding else 0)
    return model.head.task.calibration is None and all(
        abs(np.asarray(boxes.angles[table.name]) - boxes.start_angles(table, table.keys)).max(initial=0)
        < limit
        for table in boxes.tables
        if table.holds_words and table.keys
    )


def _observed(head: AbstractHead, train: Dataset, reading: Reading) -> AbstractHead:
    return eqx.tree_at(lambda head: head.task, head, head.task.observe(train, reading.tokens.lengths))


def _tables(parts: Parts, layout: Layout) -> dict[str, tuple[BoxType, list[str]]]:
    """The type and the keys of each table that a layout trains, commonest first."""
    reader, wiring, *_, head = parts
    types = {**wiring.tables, **dict(sorted(layout.types.items()))}
    tables = {name: (type_, list[str]()) for name, type_ in types.items() if type_.kind != Kind.COPY}
    for name, leaves in layout.leaves.items():
        keys = dict.fromkeys(_leaf_keys(leaves.tokens, wiring, reader.min_count))
        tables[name][1].extend(key for key in keys if not (reader.closed and key == UNKNOWN))
    for i in np.argsort(-layout.uses, kind="stable").tolist():
        if (name := layout.boxes[i][0]) in tables:
            tables[name][1].append(layout.boxes[i][1])
    if wiring.has_classifier and head.measured_classes is not None:
        tables[CLASSIFIER.table] = CLASSIFIER.type, [CLASSIFIER.key]
    return tables


def _leaf_keys(tokens: Any, wiring: AbstractWiring, min_count: int) -> Iterator[str]:
    """The words that are common enough, an unknown token for each kind of word, and all that are no words."""
    splits = dict(zip(tokens.keys, map(wiring.split_key, tokens.keys), strict=True))
    yield from (key for key in tokens.vocabulary(min_count) if splits[key][0] is not None)
    yield from (UNKNOWN + rest for word, rest in splits.values() if word is not None)
    yield from wiring.special_tokens
    yield from (key for key, (word, _) in splits.items() if word is None)


def _word_map(
    boxes: AbstractBoxes, wiring: AbstractWiring, reading: Reading, source: Any, rng: np.random.Generator
) -> WordMap | None:
    tables = [table for table in boxes.tables if table.holds_words]
    if source is not None:
        if reading.features is not None:
            raise ValueError("Pretrained vectors are for words, and this model reads rows of numbers.")
        words = {
            word for table in tables for word, _ in map(wiring.split_key, table.keys) if word is not None
        }
        embedding, _ = Embedding.fit(os.fspath(source), sorted(words), None, _VECTOR_LENGTH)
        shapes = {table.name: (len(embedding.mean), table.form.n_angles) for table in tables}
        return WordMap({name: on_device(np.zeros(shape)) for name, shape in shapes.items()}, {}, embedding)
    if reading.features is None:
        return boxes.word_map
    width, shared, own = reading.features.shape[1], {}, {}
    deviation = _FEATURE_WEIGHT / np.sqrt(width * span_of(reading, wiring.window))
    for table in tables:
        shared[table.name] = on_device(np.zeros((width, table.form.n_angles)))
        if np.prod(shape := (len(table.keys), width, table.form.n_angles)) <= _MOST_OWN_WEIGHTS:
            own[table.name] = on_device(rng.normal(0, deviation, shape))
    return WordMap(shared, own)


def _into_corner(old: Any, new: Any) -> Any:
    """The new array, with the old one in place of its first entries along each axis."""
    if not eqx.is_array(new):
        return new
    grown = np.array(new)
    grown[tuple(map(slice, old.shape))] = old
    return jax.device_put(grown)
