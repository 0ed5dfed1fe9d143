"""A data set's way through a model's reader and wiring, to batches."""

from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import equinox as eqx
import numpy as np
from jax.sharding import Mesh

from qtn_circuits import AbstractSemantics, Scheme
from qtn_circuits.scheme import WORDS, BoxType

from ..boxes.lookup import Lookup
from ..contraction import memory
from ..contraction.batches import Stack
from ..contraction.encoded import Encoded, Pass
from ..contraction.engine import Arithmetic
from ..contraction.ragged import Ragged, padded
from ..data import Dataset, as_dataset
from ..data.labels import match_classes
from ..data.parsing import all_sentences
from ..data.readers import AbstractReader, Reading
from ..data.vocabulary import Tokens
from ..heads import Wire
from ..wiring import AbstractWiring
from ..wiring.layout import Forest, Layout, Windows, layout_of
from ..wiring.places import with_places

if TYPE_CHECKING:
    from .model import Model

Data = Dataset | Encoded | Sequence[Any] | str | np.ndarray

_COPIES = 24  # of a box's tensor that are alive at once: its parts, gradient, optimiser state and transposes
_STATES = 256  # words whose states are built at once
_MOST_QUBITS = 256  # far beyond any memory; it keeps the estimate a number


def dataset_of(data: Data) -> Dataset:
    """The rows behind anything that a model accepts."""
    return data.data if isinstance(data, Encoded) else as_dataset(data)


def one_row(example: Data | tuple[str, str]) -> Dataset:
    data = dataset_of([example] if isinstance(example, tuple) else example)
    if len(data) != 1:
        raise ValueError(f"Expected one example, as text or a Dataset of one row; got {len(data)} rows.")
    return data


def sentences(data: Dataset) -> Dataset:
    """The rows of single texts as they are. Of pairs, each first sentence and then its second."""
    if data.second is None:
        return data
    order = np.arange(2 * len(data)).reshape(2, -1).T.ravel()
    return data.derived("sentences", lambda: all_sentences(data)[order])


def parsed(reader: AbstractReader, data: Dataset) -> Dataset:
    """The data's sentences, with whatever trees or diagrams the reader needs."""
    return data.derived(("parsed", _settings(reader)), lambda: reader.parse(sentences(data))[0])


def laid_out(
    reader: AbstractReader, wiring: AbstractWiring, semantics: AbstractSemantics, data: Dataset
) -> tuple[Reading, Layout]:
    """The data's tokens and schemes. The data set remembers them, as a model reads it several times."""
    if not len(data):
        raise ValueError(f"{data.source or 'The data set'} has no rows.")
    activated = semantics.activation is not None

    def compute() -> tuple[Reading, Layout]:
        reading = reader.read(parsed(reader, data))
        if not activated:
            return reading, wiring.layout(reading)
        if not isinstance((layout := wiring.layout(reading)).structure, Forest):
            layout = layout_of(wiring.schemes(reading), split_filters=True)
        if not isinstance(layout.structure, Forest):
            raise ValueError(f"An activation acts on words, merges and filters, which {wiring.family} lacks.")
        return reading, layout

    return data.derived(("layout", _settings(reader), _settings(wiring), activated), compute)


def encode(model: "Model", data: Data, *, checked: bool = True) -> Encoded:
    key = signature(model)
    if isinstance(data, Encoded) and data.signature == key:
        return data
    rows = with_sides(model, dataset_of(data))

    def compute() -> Encoded:
        reading, layout = laid_out(model.reader, model.wiring, model.semantics, rows)
        if _has_places(model):
            if isinstance(layout.structure, Windows):  # whose engine has one box for a whole layer
                layout = layout_of(model.wiring.schemes(reading))
            layout = with_places(layout)
        if model.reader.closed:
            _expect_known(model, rows, reading.tokens)
        for name in layout.types.keys() - model.angles.keys():
            check_size(model.wiring, model.semantics, model.boxes.qubits, {name: (layout.types[name], 1)})
        return Encoded(
            rows, reading, layout, lookup(model), model.boxes, arithmetic(model), model.wiring.window, key
        )

    encoded = rows.derived(("encoded", key), compute)
    if checked:
        encoded.check_memory()
    return encoded


def schemes(model: "Model", example: Data) -> list[Scheme]:
    reading = model.reader.read(parsed(model.reader, with_sides(model, one_row(example))))
    return [scheme for sentence in model.wiring.schemes(reading) for scheme in sentence]


def lookup(model: "Model") -> Lookup:
    return Lookup(model.reader, model.wiring, model.boxes, model.semantics.postselect)


def arithmetic(model: "Model") -> Arithmetic:
    boxes, semantics = model.boxes, model.semantics
    keeps_trace = not semantics.postselect and all(table.form.unitary for table in boxes.tables)
    wire = Wire(boxes.qubits, semantics.mixed, boxes.real)
    return Arithmetic(wire, not keeps_trace, semantics.activation, model.head.generative)


def signature(model: "Model") -> Hashable:
    boxes = model.boxes
    words = boxes.tables, boxes.start, boxes.unknown, boxes.word_map and boxes.word_map.embedding
    parts = _settings(model.reader), _settings(model.wiring), model.head.sides, _has_places(model)
    return *parts, *words, arithmetic(model), memory.number_bytes()


def _has_places(model: "Model") -> bool:
    return model.semantics.by_place and model.boxes.qubits == 1


def labelled_pass(
    model: "Model",
    encoded: Encoded,
    node_labels: bool = False,
    dropout: float = 0.0,
    mesh: Mesh | None = None,
) -> Pass:
    """What the batches of a pass carry: the labels as the model's head reads them, if there are any."""
    data, task = encoded.data, model.head.task
    if not 0 <= dropout < 1:
        raise ValueError(f"Expected the dropout to be from 0 up to below 1; got {dropout}.")
    targets = nodes = None
    if data.labels is not None or not task.needs_labels:
        targets = data.derived(("targets", type(task), task.classes), lambda: padded(task.targets(data)))
    if node_labels:
        nodes = data.derived(("node targets", task.classes), lambda: _node_targets(model, data))
    return Pass(targets, nodes, None, dropout, mesh, task.classes)


def epoch(
    encoded: Encoded, batch_size: int, extras: Pass, rng: np.random.Generator | None
) -> Iterator[Stack]:
    """One pass: in order, or with a generator as in training."""
    if rng is None:
        return encoded.stacks(np.arange(len(encoded)), batch_size, extras)
    n = len(encoded)
    order = rng.permutation(n) if extras.chances is None else rng.choice(n, n, p=extras.chances)
    return encoded.stacks(order, batch_size, extras._replace(seed=int(rng.integers(2**32))))


def check_size(
    wiring: AbstractWiring, semantics: AbstractSemantics, qubits: int, tables: dict[str, tuple[BoxType, int]]
) -> None:
    """Refuse tables, each given with its number of rows, whose tensors cannot fit.

    Nothing has been built yet.
    """
    numbers, widest = 0.0, 0
    for type_, rows in tables.values():
        width = (type_.inputs + type_.outputs) * qubits
        copies = _COPIES * rows if type_.inputs else _STATES * width
        numbers += copies * (4.0 if semantics.mixed else 2.0) ** min(width, _MOST_QUBITS)
        widest = max(widest, max(type_.inputs, type_.outputs) * qubits)
    what = f"{wiring.name} with {semantics.effect} and boxes on up to {widest} qubits"
    memory.require(numbers * memory.number_bytes(), what, "Use fewer qubits.")


def _settings(part: Any) -> Hashable:
    """A part without its arrays, which can serve as a key."""
    leaves, structure = eqx.tree_flatten_one_level(part)
    return structure, eqx.filter(part, eqx.is_array, inverse=True) if leaves else None


def with_sides(model: "Model", data: Dataset) -> Dataset:
    data, source = model.reader.regroup(data), data.source or "The data"
    if data.second is not None and model.head.sides == 1:
        raise ValueError(f"{source} holds pairs, and {model.name} reads single texts. Use qtn.Pairs.")
    if data.second is None and model.head.sides == 2:
        raise ValueError(f"{source} has single texts; this model reads pairs (text1, text2).")
    return data


def _expect_known(model: "Model", data: Dataset, tokens: Tokens) -> None:
    known = model.table(WORDS).rows
    for number in [i for i, key in enumerate(tokens.keys) if key not in known][:1]:
        row = int(np.searchsorted(tokens.lengths.cumsum(), np.argmax(tokens.numbers == number), "right"))
        raise ValueError(
            f"{data.where(row)}: unknown token {tokens.keys[number]!r:.60}; the training data never has it. "
            "For a model that reads such tokens as one unknown token, set min_count (--min-count) to 2."
        )


def _node_targets(model: "Model", data: Dataset) -> Ragged:
    if data.node_labels is None:
        raise ValueError(
            f"{data.source or 'The data'} has no labels on its nodes. They come from a treebank file."
        )
    if not model.wiring.follows_tree or model.head.sides > 1 or not model.head.task.has_one_class:
        raise ValueError(
            f"Labels on nodes need a classifier whose merges are the tree's own: STN, not {model.name}."
        )
    labels = [label for row in data.node_labels for label in row]
    places = match_classes((label for label in set(labels) if label is not None), model.classes)
    found = {None: -1} | {label: -1 if place is None else place for label, place in places.items()}
    return Ragged.of(
        np.array(list(map(len, data.node_labels))), np.array(list(map(found.__getitem__, labels)))
    )
