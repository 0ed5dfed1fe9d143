"""Boxes made of an ansatz's gates."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import equinox as eqx
import numpy as np
from jaxtyping import Float

from qtn_circuits import Ansatz, Circuit, GateLists, Kind, named_ansatz
from qtn_circuits.ansatz import ANSATZE
from qtn_circuits.forms import GateForm
from qtn_circuits.ports import Ports
from qtn_circuits.scheme import MERGES, SEQUENCE_TABLES

from . import splitter, start
from .base import AbstractBoxes, Table

_DEPTHS = (1, 2, 3)  # to try for an ansatz that is given by name


class GateBoxes(AbstractBoxes):
    """Each box is the ansatz's circuit, and a row holds the angles of its rotations.

    Attributes:
        ansatz: an ansatz, or the name of a built-in one to take it in the fewest layers that reach the start.
        by_table: other ansätze for some tables, by name.
        cups: whether words are joined by cups, as in DisCoCat, and so start as copy states.
    """

    ansatz: Ansatz | str = eqx.field(static=True, default="ansatz14")
    by_table: tuple[tuple[str, Ansatz], ...] = eqx.field(static=True, default=())
    cups: bool = eqx.field(static=True, default=False)

    def prepare(self, start: str) -> Self:
        boxes = super().prepare(start)
        if not isinstance(self.ansatz, str):
            return dataclasses.replace(boxes, ansatz=checked_ansatz(self.ansatz))
        return dataclasses.replace(boxes, ansatz=_trainable(self.ansatz, self.qubits, boxes.start or start))

    def form(self, table: str, ports: Ports, postselect: bool) -> GateForm:
        ansatz = dict(self.by_table).get(table, self.ansatz)
        ansatz = named_ansatz(ansatz)() if isinstance(ansatz, str) else ansatz
        circuit = ansatz.circuit(ports.n_qubits)
        if self._splits(table):
            circuit = Circuit(ports.n_qubits, [*splitter.splitters(ports), *circuit.gates])
        return GateForm(ports, circuit)

    def _splits(self, table: str) -> bool:
        """Whether beam splitters come before the ansatz, which then starts as the identity."""
        return self.start == "splitter" and table == MERGES

    def start_angles(self, table: Table, keys: Sequence[str]) -> Float[np.ndarray, "keys angles"]:
        assert isinstance(table.form, GateForm)
        if self._splits(table.name):
            ansatz = dataclasses.replace(self, start="sum").form(table.name, table.form.ports, True)
            identity = np.tile(start.nearest(ansatz, Kind.UNITARY, "sum").angles, (len(keys), 1))
            return np.hstack([np.tile(2 * splitter.turns(keys), self.qubits), identity])
        if self.cups and table.holds_words:
            angles = start.copy_state(table.form.circuit)
        else:
            angles = start.nearest(table.form, table.type.kind, self.start).angles
        return np.tile(angles, (len(keys), 1))

    def describe(self) -> dict[str, Any]:
        """The settings as keys of a model's `to_dict`."""
        widths = {table.name: table.form.ports.n_qubits for table in self.tables}
        # With cups, a new sentence may have a word of any width.
        needed = range(max(widths.values(), default=0) + 1) if self.cups else widths.values()
        own = {
            name.removeprefix("words "): ansatz_to_dict(ansatz, [widths.get(name, 0)])
            for name, ansatz in self.by_table
        }
        return ansatz_to_dict(self.ansatz, needed) | ({"ansatz_by_type": own} if self.cups else {})


def _trainable(name: str, qubits: int, wanted: str) -> Ansatz:
    """The named ansatz in the fewest layers that reach the start, or else in those that come nearest."""
    ports, tried = Ports.of(SEQUENCE_TABLES[MERGES], qubits), {}
    kind = Kind.UNITARY if wanted == "splitter" else Kind.MERGE
    for ansatz in map(named_ansatz(name), _DEPTHS):
        found = start.nearest(GateForm(ports, ansatz.circuit(ports.n_qubits)), kind, wanted)
        if found.exact:
            return ansatz
        tried[ansatz] = round(found.fidelity, 2)
    return max(tried, key=tried.__getitem__)


def ansatz_to_dict(ansatz: Any, widths: Iterable[int]) -> dict[str, Any]:
    """A built-in ansatz by its name and settings, and any other by its gate lists at these widths."""
    for name, cls in ANSATZE.items():
        if type(ansatz) is cls:
            return {"ansatz": name, **vars(ansatz)}
    return {"ansatz": {str(n): ansatz.circuit(n).to_list() for n in sorted(set(widths)) if n > 1}}


def ansatz_from_dict(data: Mapping[str, Any], default: str) -> Ansatz:
    """The inverse of `ansatz_to_dict`."""
    described = data.get("ansatz", default)
    if isinstance(described, Mapping):
        return GateLists.from_lists(described)
    cls = named_ansatz(described)
    return cls(**{field.name: data[field.name] for field in dataclasses.fields(cls) if field.name in data})


def checked_ansatz(ansatz: Any) -> Ansatz:
    """An ansatz as given, or one that wraps any object with a method `gates`."""
    if isinstance(ansatz, type) or not callable(getattr(ansatz, "gates", None)):
        raise TypeError(f"Expected an ansatz such as Ansatz14(layers=2), or its name; got {ansatz!r}.")
    return ansatz if isinstance(ansatz, Ansatz) else _Wrapped(ansatz)


class _Wrapped(Ansatz):
    inner: Any = eqx.field(static=True)

    def gates(self, n_qubits: int) -> Any:
        return self.inner.gates(n_qubits)
