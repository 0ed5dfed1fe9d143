"""Checks on a model's settings, and their form as plain data."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array

from qtn_circuits import Ansatz, Circuit, GateLists, named_ansatz
from qtn_circuits.ansatz import ANSATZE
from qtn_parse import Tokenizer, parser_from_dict

from ..unknown import UnknownWords
from .tables import Table


def read_text_settings(data: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "tokenizer": Tokenizer(**{"rules": 1, **data.get("tokenizer", {})}),
        "parser": parser_from_dict(data["parser"]) if data.get("parser") else None,
        "unknown": UnknownWords.from_dict(data["unknown"]) if data.get("unknown") else None,
    }


def read_table(name: str, circuit: Circuit, rows: Mapping[str, Sequence[float]]) -> tuple[Table, Array]:
    for key, row in rows.items():
        if len(row) != circuit.n_angles:
            raise ValueError(f"Expected {circuit.n_angles} angles for {key!r} in {name}; got {len(row)}.")
    angles = np.array(list(rows.values()), jax.dtypes.canonicalize_dtype(float)).reshape(
        len(rows), circuit.n_angles
    )
    if not np.isfinite(angles).all():
        raise ValueError(f"Expected finite angles in {name}.")
    return Table(name, tuple(rows), circuit), jax.device_put(angles)


def ansatz_to_dict(ansatz: Ansatz, widths: Iterable[int]) -> dict[str, Any]:
    """A built-in ansatz by its name and settings, and any other by its gate lists."""
    for name, cls in ANSATZE.items():
        if type(ansatz) is cls:
            return {"ansatz": name, **vars(ansatz)}
    return {"ansatz": {str(n): ansatz.circuit(n).to_list() for n in sorted(set(widths)) if n > 1}}


def ansatz_from_dict(data: Mapping[str, Any], default: str) -> Ansatz:
    described = data.get("ansatz", default)
    if isinstance(described, Mapping):
        return GateLists.from_lists(described)
    cls = named_ansatz(described)
    return cls(**{field.name: data[field.name] for field in dataclasses.fields(cls) if field.name in data})


def whole(value: Any, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"Expected {name} to be a whole number from {least} up; got {value!r}.")
    return int(value)


def one_of(value: Any, name: str, options: Iterable[str]) -> str:
    if value not in tuple(options):
        raise ValueError(f"Expected {name} to be one of {', '.join(options)}; got {value!r}.")
    return value


def checked_ansatz(ansatz: Any) -> Ansatz:
    """An ansatz as given, or one that wraps any object with a method `gates`."""
    if isinstance(ansatz, type) or not callable(getattr(ansatz, "gates", None)):
        raise TypeError(f"Expected an ansatz such as Ansatz14(layers=2), or its name; got {ansatz!r}.")
    return ansatz if isinstance(ansatz, Ansatz) else _Wrapped(ansatz)


class _Wrapped(Ansatz):
    inner: Any = eqx.field(static=True)

    def gates(self, n_qubits: int) -> Any:
        return self.inner.gates(n_qubits)
