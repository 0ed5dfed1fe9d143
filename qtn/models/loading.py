"""A model from plain data: the inverse of `plain.py`.

Format 1 is the subset of format 2 that has only the documented keys, so one reader serves both.
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from qtn_circuits import Kind
from qtn_circuits.checks import whole
from qtn_circuits.free import FREE_ANSATZE
from qtn_circuits.scheme import CLASSIFIER, WORDS, BoxType

from ..boxes import AbstractBoxes, FreeBoxes, GateBoxes
from ..boxes.gates import ansatz_from_dict
from ..boxes.unknown import UnknownWords
from ..wiring import Pregroup
from . import encoding, fields, plain
from .building import Parts
from .discocat import word_boxes
from .model import Model
from .pairs import Pairs
from .sequence import SequenceModel
from .species import model_class


def from_dict(data: Mapping[str, Any]) -> Model:
    """A model from the plain data of `model.to_dict()`. Settings that are left out take their defaults."""
    try:
        return _model(data)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"Expected a model in the form of `to_dict()`; it lacks or garbles {error}."
        ) from error


def _model(data: Mapping[str, Any]) -> Model:
    given = {role: fields.read(data[role]) for role in plain.ROLES if role in data}
    own = {name: fields.read(value) for name, value in data.get("fields", {}).items()}
    if "wiring" in given:
        cls, wiring = fields.find_class(data["class"], Model), given["wiring"]
    else:
        cls, implied = model_class(data["model"])
        wiring = cls.default_wiring(implied.get("sharing", "uniform"), data)
        if issubclass(cls, SequenceModel):
            wiring = cls.own_wiring(wiring, own, data.get("qubits", 1))
        wiring = wiring.sized(data.get("start") == "splitter")
    cups = isinstance(wiring, Pregroup)
    semantics = given.get("semantics") or plain.read_semantics(data)
    boxes = given.get("boxes") or _boxes(data, cups)
    boxes = dataclasses.replace(
        boxes,
        start=data.get("start") or ("product" if semantics.postselect else "sum"),
        unknown=UnknownWords.from_dict(data["unknown"]) if data.get("unknown") else None,
        word_map=fields.read(data.get("word_map")),
    )
    head = given.get("head") or plain.read_head(data, () if cups else (0, 1))
    parts = Parts(given.get("reader") or plain.read_reader(data, wiring), wiring, boxes, semantics, head)
    parts = parts._replace(boxes=_with_angles(parts, data))
    return fields.restore(Pairs if "comparison" in data else cls, parts._asdict() | own)


def _boxes(data: Mapping[str, Any], cups: bool) -> AbstractBoxes:
    qubits, name = 1 if cups else whole(data.get("qubits", 1), "qubits", 1), data.get("ansatz")
    if isinstance(name, str) and name in FREE_ANSATZE:
        return FreeBoxes(FREE_ANSATZE[name](data.get("complex", False)), qubits=qubits)
    if not cups:
        return GateBoxes(ansatz_from_dict(data, "ansatz14"), qubits=qubits)
    by_type = {
        type_: ansatz_from_dict(x, "sim14") for type_, x in sorted(data.get("ansatz_by_type", {}).items())
    }
    return word_boxes(ansatz_from_dict(data, "sim14"), by_type)


def _with_angles(parts: Parts, data: Mapping[str, Any]) -> AbstractBoxes:
    _, wiring, boxes, semantics, head = parts
    groups = {name: (type_, rows) for name, type_, rows in _groups(parts, data)}
    sizes = {
        name: (type_, max(len(rows), type_.kind == Kind.MERGE)) for name, (type_, rows) in groups.items()
    }
    encoding.check_size(wiring, semantics, boxes.qubits, sizes)
    for name, (type_, rows) in groups.items():
        if key := data.get("commonest", {}).get(name):
            rows = {key: rows[key], **rows}
        table = boxes.new_table(name, type_, semantics.postselect, head.measured_classes or 2)
        for key, row in rows.items():
            if len(row) != table.form.n_angles:
                raise ValueError(
                    f"Expected {table.form.n_angles} angles for {key!r} in {name}; got {len(row)}."
                )
        if not np.isfinite(angles := np.array(list(rows.values()), float)).all():
            raise ValueError(f"Expected finite angles in {name}.")
        boxes = boxes.with_rows(table, list(rows), angles)
    return boxes


def _groups(
    parts: Parts, data: Mapping[str, Any]
) -> Iterator[tuple[str, BoxType, Mapping[str, Sequence[float]]]]:
    """Each table's name, its type, and its rows by key."""
    wiring, angles = parts.wiring, data["angles"]
    if isinstance(wiring, Pregroup):
        yield from _by_width(wiring, angles.get(WORDS, {}))
    others = {name: BoxType(Kind(kind), *wires) for name, (kind, *wires) in data.get("tables", {}).items()}
    yield from ((name, type_, angles.get(name, {})) for name, type_ in {**wiring.tables, **others}.items())
    if wiring.has_classifier and parts.head.measured_classes is not None:
        yield CLASSIFIER.table, CLASSIFIER.type, {CLASSIFIER.key: angles[CLASSIFIER.table]}


def _by_width(wiring: Pregroup, words: Mapping[str, Any]) -> Iterator[tuple[str, BoxType, Mapping[str, Any]]]:
    groups: dict[tuple[str, int], dict[str, Any]] = {}
    for key, angles in words.items():
        type_ = key.rpartition(":" if ":" in key else "] ")[2]
        width = wiring.width(type_.split())
        groups.setdefault((wiring.table_name(type_, width), width), {})[key] = angles
    return ((name, BoxType(Kind.STATE, 0, width), groups[name, width]) for name, width in sorted(groups))
