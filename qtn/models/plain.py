"""A model as plain data.

The common parts are written as the few documented keys, such as "effect" and "tokenizer". A part that those
keys would not bring back whole is also written field by field, under its role: "reader", "wiring", "boxes",
"semantics" or "head". `loading.py` reads both.
"""

import dataclasses
import reprlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import equinox as eqx
import numpy as np

from qtn_circuits import AbstractSemantics
from qtn_circuits.checks import one_of, whole
from qtn_circuits.scheme import CLASSIFIER, WORDS
from qtn_circuits.semantics import EFFECTS
from qtn_parse import Tokenizer, parser_from_dict

from ..boxes import FreeBoxes, GateBoxes
from ..data.readers import AbstractReader, DiagramReader, TextReader
from ..heads import AbstractHead, Born, Classes, Comparison
from ..wiring import AbstractWiring, Pregroup
from . import fields

if TYPE_CHECKING:
    from .model import Model

ROLES = ("reader", "wiring", "boxes", "semantics", "head")


def describe(model: "Model") -> dict[str, Any]:
    """What `to_dict` gives, but with NumPy arrays in place of lists of numbers."""
    reader, wiring, boxes = model.reader, model.wiring, model.boxes
    parser, tokenizer = (getattr(reader, name, None) for name in ("parser", "tokenizer"))
    data: dict[str, Any] = {
        "model": model.name.removesuffix(" pairs"),
        "qubits": dict(wiring.qubits) if isinstance(wiring, Pregroup) else boxes.qubits,
        "effect": model.semantics.effect,
        "start": boxes.start,
        "classes": list(model.head.task.classes),
        "tokenizer": tokenizer and dataclasses.asdict(tokenizer),
        "min_count": reader.min_count,
        "parser": parser and parser.to_dict(),
        "unknown": boxes.unknown and boxes.unknown.to_dict(),
    }
    optional = (
        (wiring, "window"),
        (reader, "rewrites"),
        (reader, "output_type"),
        (reader, "max_legs"),
        (model.head, "comparison"),
    )
    data |= {name: value for part, name in optional if (value := getattr(part, name, None)) is not None}
    if own := own_fields(model):
        data["fields"] = {name: fields.write(value) for name, value in own.items()}
    if type(boxes) in (GateBoxes, FreeBoxes):
        data |= boxes.describe()  # type: ignore[attr-defined]
    else:
        data["boxes"] = fields.write(
            dataclasses.replace(boxes, tables=(), angles={}, unknown=None, word_map=None)
        )
    if boxes.word_map:
        data["word_map"] = fields.write(boxes.word_map)

    implied = {
        "reader": read_reader(data, wiring),
        "semantics": read_semantics(data),
        "head": read_head(data),
    }
    for role, part in implied.items():
        if not eqx.tree_equal(part, getattr(model, role)):
            data[role] = fields.write(getattr(model, role))
    if not model.implies_wiring():
        data |= {"class": fields.qualified(type(model)), "wiring": fields.write(wiring)}
    return data | _tables(model)


def own_fields(model: Any) -> dict[str, Any]:
    """The fields that a subclass of a model has added, as far as they are set."""
    names = (field.name for field in dataclasses.fields(model) if field.name not in ROLES)
    return {name: getattr(model, name) for name in names if hasattr(model, name)}


def _tables(model: "Model") -> dict[str, Any]:
    groups: dict[str, Any] = {}
    types, commonest = {}, {}
    for table in model.tables:
        rows = dict(zip(table.keys, np.asarray(model.angles[table.name]), strict=True))
        if table.name == CLASSIFIER.table:
            groups[table.name] = rows[CLASSIFIER.key]
        elif isinstance(model.wiring, Pregroup) and table.name.startswith(f"{WORDS} "):
            groups.setdefault(WORDS, {}).update(rows)  # a key's type gives its table
        else:
            groups[table.name] = rows
            if table.name not in model.wiring.tables:
                types[table.name] = list(table.type)
            if len(rows) > 1 and not table.holds_words:
                commonest[table.name] = table.keys[0]
    return {name: x for name, x in (("tables", types), ("commonest", commonest)) if x} | {"angles": groups}


def read_reader(data: Mapping[str, Any], wiring: AbstractWiring) -> AbstractReader:
    # Format 1 knew only the first rules of cutting text, and so does not name them.
    tokenizer = Tokenizer(**{"rules": 1, **data["tokenizer"]}) if data.get("tokenizer") else Tokenizer()
    parser, min_count = (
        parser_from_dict(data["parser"]) if data.get("parser") else None,
        data.get("min_count", 1),
    )
    if not isinstance(wiring, Pregroup):
        return TextReader(tokenizer, wiring.syntactic, parser, min_count=min_count)
    rewrites, output = tuple(data.get("rewrites", ())), tuple(data.get("output_type") or ()) or None
    return DiagramReader(tokenizer, parser, rewrites, output, data.get("max_legs"), min_count=min_count)


def read_semantics(data: Mapping[str, Any]) -> AbstractSemantics:
    return EFFECTS[one_of(data.get("effect", "postselect"), "the effect", EFFECTS)]()


def read_head(data: Mapping[str, Any], default_classes: tuple[Any, ...] = (0, 1)) -> AbstractHead:
    classes = tuple(data.get("classes", default_classes))
    if len(classes) == 1:
        whole(1, "the number of classes", 2)
    head = Born(task=Classes(classes=classes))
    if "comparison" not in data:
        return head
    return Comparison(head, data["comparison"], task=Classes(classes=classes or (0, 1)))


def summary(model: "Model") -> str:
    """A few lines that name the model's parts and tables."""
    short = reprlib.Repr(maxlist=6, maxother=64, maxstring=40)
    lines = [f"{model.name}, {model.n_parameters:,} parameters"]
    for role in ROLES:
        part = getattr(model, role)
        shown = (
            f"{field.name}={' '.join(short.repr(value).split())}"
            for field in dataclasses.fields(part)
            if field.metadata.get("static")
            and field.name != "tables"
            and (value := getattr(part, field.name))
        )
        lines.append(f"  {role:<11}{type(part).__name__}({', '.join(shown)})"[:110])
    tables = ", ".join(f"{table.name} {model.angles[table.name].shape}" for table in model.tables)
    return "\n".join(
        [*lines, f"  {'angles':<11}{tables}"[:110], f"  {'classes':<11}{short.repr(model.classes)}"]
    )
