"""Named columns of raw cells, which every file format is read into, and their way to a `Dataset`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from qtn.data.dataset import Dataset

_DEFAULTS = {
    "text": (("text",), ("sequence",), ("text1", "text2"), ("sequence1", "sequence2")),
    "tree": (("tree",), ("tree1", "tree2")),
    "label": (("label",),),
}


def column_key(name: str) -> str:
    """A column's name without case, spaces and underscores."""
    return re.sub(r"[\s_\ufeff]", "", name).casefold()


@dataclass(frozen=True)
class Table:
    """A file's columns, as names and cells, and the line on which each row starts."""

    columns: Sequence[tuple[str, Sequence[Any]]]
    lines: Sequence[int]
    header_line: int = 1


@dataclass(frozen=True)
class Request:
    """The file to read, and what the caller asked of it."""

    source: str
    text: str | None = None
    label: str | None = None
    tree: str | None = None
    delimiter: str | None = None
    labelled: bool | None = None

    def error(self, line: int, cause: object) -> ValueError:
        return ValueError(f"{self.source}, line {line}: {cause}")

    def choices(self, role: str) -> Sequence[tuple[str, ...]]:
        """The columns that may hold the "text", "tree" or "label", best first; a pair has two names."""
        name = getattr(self, role)
        return _DEFAULTS[role] if name is None else [(name,), tuple(name.split(",", 1))]

    def keys(self, *roles: str) -> set[str]:
        """The keys of all columns that may play these roles."""
        return {column_key(name) for role in roles for names in self.choices(role) for name in names}

    def missing(self, role: str, line: int, present: Sequence[str]) -> ValueError:
        wanted = self.choices(role)[0][0]
        found = ", ".join(repr(name[:30]) for name in present[:12]) or "none"
        return self.error(line, f"no column {wanted!r}; the columns are {found}. Set --{role}-column")


def to_dataset(table: Table, request: Request) -> Dataset:
    """Pick the text, tree and label columns, for one sentence or a pair."""
    if not table.lines:
        raise ValueError(f"{request.source} has no rows of data")
    trees = list(_pick(table, request, "tree").values())
    texts = _pick(table, request, "text", required=not trees)
    labels = {} if request.labelled is False else _pick(table, request, "label", bool(request.labelled))
    if texts and trees and len(texts) != len(trees):
        raise request.error(table.header_line, f"{len(texts)} text columns have {len(trees)} tree columns")
    if len(labels) > 1:
        raise ValueError(f"expected one label column, got {request.label!r}")
    # A JSON number is a fine text: a CSV file would not tell the difference.
    cells = [[str(cell) if type(cell) in (int, float) else cell for cell in side] for side in texts.values()]
    data = Dataset(
        _rows(cells),
        next(iter(labels.values()), None),
        _rows(trees),
        unit="char" if texts and all(re.fullmatch("sequence[12]?", key) for key in texts) else None,
        source=request.source,
        lines=table.lines,
        questions=next((c for name, c in table.columns if c and column_key(name) == "question"), None),
        node_labels=next((c for name, c in table.columns if c and column_key(name) == "nodelabels"), None),
    )
    return data.replace(labels=None, node_labels=None) if request.labelled is False else data


def _pick(table: Table, request: Request, role: str, required: bool = False) -> dict[str, Sequence[Any]]:
    """The role's column, or two, by key. An optional column that is all blank counts as absent."""
    required = required or getattr(request, role) is not None
    present = [column_key(name) for name, _ in table.columns]
    for names in request.choices(role):
        keys = [column_key(name) for name in names]
        if not set(keys) <= set(present):
            continue
        if repeated := [key for key in keys if present.count(key) > 1]:
            raise request.error(table.header_line, f"two columns are called {repeated[0]!r}; rename one")
        picked = {key: table.columns[present.index(key)][1] for key in keys}
        if required or any(cell not in (None, "") for cells in picked.values() for cell in cells):
            return picked
    if required:
        raise request.missing(role, table.header_line, [name for name, _ in table.columns])
    return {}


def _rows(sides: Sequence[Sequence[Any]]) -> Sequence[Any] | None:
    return list(zip(*sides, strict=True)) if len(sides) == 2 else next(iter(sides), None)
