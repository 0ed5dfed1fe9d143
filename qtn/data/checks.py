"""Checks the columns that a `Dataset` is given, and stores them in the form that it keeps."""

import reprlib
from collections.abc import Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any

import numpy as np

from qtn.data.features import read_features
from qtn.data.labels import read_labels, read_nested, unify_spellings
from qtn.data.syntax import Syntax, read_syntax, roots_are_classes, separate_classes

if TYPE_CHECKING:
    from qtn.data.dataset import Dataset

MAX_CHARACTERS = 10_000_000

# The fields that have one entry for each row. Each side of a pair has its own of the first four.
SENTENCE_COLUMNS = ("texts", "trees", "derivations", "diagrams")
COLUMNS = (
    *SENTENCE_COLUMNS,
    "labels",
    "written_labels",
    "node_labels",
    "features",
    "questions",
    "lines",
    "files",
)


def fill(data: "Dataset", fields: dict[str, Any]) -> None:
    """Check and store fields, on a data set that nobody else holds yet."""
    for name in (*COLUMNS, "second"):
        if fields.get(name) is not None and len(fields[name]) != len(data):
            raise ValueError(f"expected {len(data)} {name}, one for each row, got {len(fields[name])}")
    if fields.get("unit") not in (None, "char"):
        raise ValueError(f"expected 'char' or None as the unit, got {fields['unit']!r}")
    if fields.get("label_spellings") not in (None, "keep", "merge"):
        raise ValueError(f"expected keep or merge for label spellings, got {fields['label_spellings']!r}")
    vars(data).update(**fields)
    if fields.get("features") is not None:
        features = read_features(fields["features"], data.where)
        vars(data).update(features=features)
        if "texts" not in fields:
            vars(data).update(texts=(" x ".join(map(str, features.shape[1:])) + " numbers",) * len(data))
    if "texts" in fields:
        vars(data).update(texts=tuple(_read_text(data, text, i) for i, text in enumerate(data.texts)))
    if fields.get("labels") is not None:
        written = read_labels(fields["labels"], data.where, from_file=data.source is not None)
        vars(data).update(
            labels=unify_spellings(written, data.where, data.label_spellings), written_labels=written
        )
    elif "labels" in fields:
        vars(data).update(written_labels=None)
    if fields.get("derivations") is not None:
        _fill_syntax(data, fields["derivations"])
        if data.derivations is None:
            raise ValueError("expected CCG derivations, got plain trees; give those as trees")
    if fields.get("trees") is not None:
        derivations = data.derivations
        _fill_syntax(data, fields["trees"])
        vars(data).update(derivations=derivations or data.derivations)
    elif "texts" in fields and data.trees is not None:
        _read_syntax(data, data.trees)
    if fields.get("node_labels") is not None:
        _fill_node_labels(data, fields["node_labels"])


def _fill_syntax(data: "Dataset", values: Sequence[Any]) -> None:
    rows = _read_syntax(data, values)
    if roots_are_classes(rows):
        rows = separate_classes(rows)
        nodes = read_nested([row.nodes for row in rows], data.where, from_file=True)
        if data.labels is None or data.labels == tuple(row[-1] for row in nodes):
            vars(data).update(node_labels=nodes)
    derivations = None if rows and rows[0].derivation is None else tuple(row.derivation for row in rows)
    vars(data).update(trees=tuple(row.tree for row in rows), derivations=derivations)


def _fill_node_labels(data: "Dataset", rows: Sequence[Any]) -> None:
    if data.trees is None:
        raise ValueError("node labels need trees; give those too")
    for row, (tree, labels) in enumerate(zip(data.trees, rows, strict=True)):
        nodes = len(tree.leaves) + len(tree.merges)
        if not isinstance(labels, list | tuple | np.ndarray) or len(labels) != nodes:
            raise ValueError(
                f"{data.where(row)}: expected {nodes} node labels, for the leaves and then the merges, "
                f"got {reprlib.repr(labels)}"
            )
    vars(data).update(node_labels=read_nested(rows, data.where, from_file=data.source is not None))


def _read_text(data: "Dataset", text: Any, row: int) -> str:
    if text is None or (isinstance(text, str) and not text.strip()):
        raise ValueError(f"{data.where(row)}: the text is empty; fill it in or remove the row")
    if not isinstance(text, str):
        raise ValueError(f"{data.where(row)}: expected a string as the text, got {reprlib.repr(text)}")
    if len(text) > MAX_CHARACTERS:
        raise ValueError(
            f"{data.where(row)}: the text has {len(text):,} characters, over the limit of "
            f"{MAX_CHARACTERS:,}; split it"
        )
    return "".join(text.upper().split()) if data.unit == "char" else str(text)


def _read_syntax(data: "Dataset", values: Sequence[Any]) -> list[Syntax]:
    texts = getattr(data, "texts", None)
    rows: list[Syntax] = []
    for i, value in enumerate(values):
        try:
            rows.append(read_syntax(value, texts[i] if texts else None))
            if (rows[-1].derivation is None) != (rows[0].derivation is None):
                raise ValueError("plain trees and CCG derivations are mixed; give all rows one kind")
        except ValueError as error:
            raise ValueError(f"{data.where(i)}: {error}") from None
    if texts is None:
        vars(data).update(
            texts=tuple(_read_text(data, " ".join(r.tree.leaves), i) for i, r in enumerate(rows))
        )
    return rows


def unzip(data: "Dataset", name: str, pairs: Sequence[Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The first and the second halves of a column of pairs."""
    for row, pair in zip(range(len(data)), pairs, strict=False):
        if not is_pair(pair):
            raise ValueError(f"{data.where(row)}: expected a pair of {name}, got {reprlib.repr(pair)}")
    first, second = zip(*pairs, strict=True)
    return first, second


def column(name: str, values: Any) -> Any:
    """Any list-like argument as a tuple, or for features as an array."""
    if name == "features" and hasattr(values, "__array__") and np.ndim(values):
        return np.asarray(values)
    if isinstance(values, str | bytes | Mapping | Set) or not np.iterable(values):
        raise ValueError(f"expected a list of {name}, got one {type(values).__name__}; put it in a list")
    return tuple(values.tolist() if hasattr(values, "tolist") else values)


def is_pair(value: Any) -> bool:
    return type(value) in (tuple, list) and len(value) == 2
