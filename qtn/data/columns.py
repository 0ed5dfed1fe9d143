"""Which columns of a table hold the text, the tree, the features and the label."""

import dataclasses
import re
import reprlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from qtn.data.dataset import Dataset
from qtn.data.numerals import as_numbers, is_number
from qtn.data.table import Request, Table, column_key

# Names that only suggest a role: they decide where the cells leave a choice.
TEXT_HINTS = {"review", "message", "tweet", "comment", "content", "body", "document", "phrase", "utterance"}
LABEL_HINTS = {"target", "class", "category", "sentiment", "rating", "score", "tags", "quality", "y"}
_IDENTIFIER = re.compile(r"|(?i:(?:.*[\W_])?(?:id|idx|index|guid)|unnamed: \d+|no\.?|#)|.*[a-z]I[dD]")
_BIT_STRING = re.compile("[01]{4,}")
_SAMPLE = 1000  # Cells that are enough to tell what a column holds.
_PROSE_WORDS = 2.5  # Few names of classes average as many words.
_PROSE_LENGTH = 20  # Nor as many characters, for text without spaces.
_SHOWN = 12


class Column:
    """A column, and what a sample of its cells says about it."""

    def __init__(self, name: str, cells: Sequence[Any], number: int = 0) -> None:
        self.name, self.cells, self.number, self.key = name, cells, number, column_key(name)
        self._spread = cells[:: len(cells) // _SAMPLE + 1]

    def __str__(self) -> str:
        return f"column {self.number}" if self.name in ("", str(self.number)) else repr(self.name[:30])

    @cached_property
    def sample(self) -> list[str]:
        """Filled cells from all over the column."""
        return [text for cell in self._spread if cell is not None and (text := str(cell).strip())]

    @cached_property
    def numeric(self) -> bool:
        numbers = 2 * sum(map(is_number, self.sample)) > len(self.sample)
        return numbers and not all(map(_BIT_STRING.fullmatch, self.sample))

    @cached_property
    def varied(self) -> bool:
        return 2 * len(set(self.sample)) > len(self.sample)

    @cached_property
    def length(self) -> float:
        return sum(map(len, self.sample)) / max(len(self.sample), 1)

    @cached_property
    def words(self) -> float:
        return sum(len(cell.split()) for cell in self.sample) / max(len(self.sample), 1)

    @property
    def remarks(self) -> bool:
        """Whether the column is mostly blank, and holds no numbers."""
        return not self.numeric and 2 * len(self.sample) < len(self._spread)

    @property
    def constant(self) -> bool:
        return len(set(self.sample)) == 1 < len(self.sample)

    @property
    def prose(self) -> bool:
        long = self.words >= _PROSE_WORDS or self.length >= _PROSE_LENGTH
        return long and self.varied and not self.numeric


def to_dataset(table: Table, request: Request) -> Dataset:
    """The table's rows: one sentence, a pair or features, with any trees and labels."""
    if not table.lines:
        raise ValueError(f"{request.source} has no rows of data")
    if table.own_names:
        request = dataclasses.replace(request, text=None, label=None, tree=None)
    roles = _Roles(table, request)
    if roles.texts and roles.trees and len(roles.texts) != len(roles.trees):
        counts = f"{len(roles.texts)} text columns have {len(roles.trees)} tree columns"
        raise request.error(table.header_line, counts)
    labels = [] if request.labelled is False else roles.labels
    # A JSON number is a fine text: a CSV file would not tell the difference.
    texts = [[str(cell) if type(cell) in (int, float) else cell for cell in c.cells] for c in roles.texts]
    sequences = roles.texts and all(re.fullmatch("sequence[12]?", column.key) for column in roles.texts)
    taken = {"text": roles.texts, "trees": roles.trees, "features": roles.features, "labels": labels}
    data = Dataset(
        _rows(texts),
        _labels(labels, table, request),
        _rows([column.cells for column in roles.trees]),
        features=_features(roles.features, table, request),
        questions=roles.questions[0].cells if roles.questions else None,
        node_labels=roles.nodes[0].cells if roles.nodes else None,
        unit="char" if sequences else None,
        label_spellings=request.spellings,
        source=request.source,
        lines=table.lines,
        taken=None if table.own_names else ", ".join(f"{k} from {_list(x)}" for k, x in taken.items() if x),
    )
    if len(roles.features) > 1 and not all(column.name.isdecimal() for column in roles.features):
        data = data.replace(feature_names=tuple(column.name for column in roles.features))
    return data.replace(labels=None, node_labels=None) if request.labelled is False else data


class _Roles:
    """Gives out a table's columns: by name first, and then by what they hold, where that is plain."""

    def __init__(self, table: Table, request: Request) -> None:
        self.request, self.line = request, table.header_line
        self.columns = [Column(name, cells, i) for i, (name, cells) in enumerate(table.columns, 1)]
        self.texts, self.trees, self.labels = map(self._named, ("text", "tree", "label"))
        self.nodes = [column for column in self.columns if column.key == "nodelabels"]
        asked = (c for c in self.columns if c.key == "question" and c not in (*self.texts, *self.labels))
        self.questions = list(asked) if self.texts or self.trees else []
        self.features: list[Column] = []
        named = {*self.texts, *self.trees, *self.labels, *self.nodes, *self.questions}
        self.free = [c for c in self.columns if c not in named and not _IDENTIFIER.fullmatch(c.name)]
        if [column.key for column in self.texts] == ["features"] and request.text is None:
            self.texts, self.features = [], self.texts
        if not (self.texts or self.trees or self.features):
            self._find_input()
        elif not self.labels and request.labelled is not False:
            self._find_label(required=bool(request.labelled))
        if request.labelled and not self.labels:
            raise self._error("label", "no column 'label'")
        if request.label is None and not request.labelled:
            self.labels = [column for column in self.labels if _filled(column)]

    def _named(self, role: str) -> list[Column]:
        """The columns that the user chose for a role, by name or position, or that have its usual names."""
        chosen = getattr(self.request, role)
        for names in self.request.choices(role):
            found = [
                [c for c in self.columns if c.key == key] or [c for c in self.columns if str(c.number) == key]
                for key in map(column_key, names)
            ]
            if not all(found):
                continue
            for first, *others in found:
                if others:
                    raise self.request.error(self.line, f"two columns are called {first.key!r}; rename one")
            if role != "label" and len(found) > 2:
                raise ValueError(f"expected one {role} column or a pair, got {chosen!r}")
            if role != "tree" or chosen or any(_filled(column) for (column,) in found):
                return [column for (column,) in found]
        if chosen is not None and not (role == "label" and self.request.labelled is False):
            raise self._error(role, f"no column {chosen!r}")
        return []

    def _find_input(self) -> None:
        """The one column that reads like text, or else all the columns of numbers."""
        self.free = [c for c in self.free if c.key in TEXT_HINTS | LABEL_HINTS or not c.remarks]
        inputs = [c for c in self.free if self.labels or c.key not in LABEL_HINTS]
        numbers, words = [c for c in inputs if c.numeric], [c for c in inputs if not c.numeric]
        hinted = [column for column in words if column.key in TEXT_HINTS]
        if (
            numbers
            and not hinted
            and not any(c.prose for c in words)
            and len(numbers) > sum(not c.constant for c in words)
        ):
            self._find_features(words)
            return
        candidates = hinted or [column for column in words if column.varied] or words
        if not candidates:
            raise self._error("text", "no column 'text'")
        text = max(candidates, key=lambda column: column.length)
        if any(
            c.prose or (not text.prose and 2 * c.length > text.length) for c in candidates if c is not text
        ):
            raise self._error("text", "several columns could be the text")
        self.texts = [text]
        self.free.remove(text)
        if not self.labels and self.request.labelled is not False:
            self._find_label(required=True)

    def _find_label(self, required: bool) -> None:
        """The one column that is left, or whose name suggests it. If `required`, a choice is an error."""
        left = [column for column in self.free if _filled(column) and not column.prose]
        left = [column for column in left if column.key in LABEL_HINTS] or left
        if len(left) > 1:
            left = [
                column for column in left if not (_counts_rows(column) or column.remarks or column.constant)
            ]
        if len(left) > 1 and required:
            raise self._error("label", "several columns could be the label")
        # Unasked, a column with gaps is not taken, as its gaps would make the file unreadable.
        if len(left) == 1 and (required or all(cell not in (None, "") for cell in left[0].cells)):
            self.labels = left

    def _find_features(self, words: list[Column]) -> None:
        if not self.labels and self.request.label is None:
            is_space = any(column.key == "z" for column in self.free)  # Then y is a coordinate.
            hints = LABEL_HINTS - {"y"} if is_space else LABEL_HINTS
            self.labels = [column for column in self.free if column.key in hints] or words
            if len(self.labels) > 1:
                raise self._error("label", "several columns could be the label")
        for column in words:
            if column not in self.labels and not column.constant:
                raise self._error(
                    "text", f"{column} holds words among numbers; remove it, unless it is the text"
                )
        self.features = [column for column in self.free if column not in (*self.labels, *words)]

    def _error(self, role: str, cause: str) -> ValueError:
        shown = [
            f"{c} ({reprlib.repr(c.sample[0])})" if str(c).startswith("column") and c.sample else str(c)
            for c in self.columns[:_SHOWN]
        ]
        found = ", ".join(shown + ["..."] * (len(self.columns) > _SHOWN)) or "none"
        return self.request.error(self.line, f"{cause}; the columns are {found}. Set --{role}-column")


def _filled(column: Column) -> bool:
    return any(cell not in (None, "") for cell in column.cells)


def _counts_rows(column: Column) -> bool:
    """Whether the column holds whole numbers that never repeat, as identifiers do."""
    return all(map(str.isdecimal, column.sample)) and len(set(column.sample)) == len(column.sample) > 2


def _list(columns: Sequence[Column]) -> str:
    if len(columns) > 2:
        return f"{len(columns):,} columns ({columns[0]} to {columns[-1]})"
    return " and ".join(map(str, columns))


def _rows(sides: Sequence[Sequence[Any]]) -> Sequence[Any] | None:
    return list(zip(*sides, strict=True)) if len(sides) == 2 else next(iter(sides), None)


def _labels(columns: Sequence[Column], table: Table, request: Request) -> Sequence[Any] | None:
    """One column's cells; or, of several columns of 0 and 1, the names of those that hold 1."""
    if len(columns) < 2:
        return columns[0].cells if columns else None
    marks = _numbers(columns, table, request)
    for row in np.flatnonzero(~np.isin(marks, (0, 1)).all(axis=1))[:1].tolist():
        raise request.error(table.lines[row], "expected 0 or 1 in each of several label columns")
    return [{columns[i].name for i in np.flatnonzero(row).tolist()} for row in marks]


def _features(columns: Sequence[Column], table: Table, request: Request) -> Any:
    if [column.key for column in columns] == ["features"]:
        return columns[0].cells
    return _numbers(columns, table, request) if columns else None


def _numbers(columns: Sequence[Column], table: Table, request: Request) -> np.ndarray:
    numbers = np.stack([as_numbers(column.cells) for column in columns], axis=1)
    for row, i in np.argwhere(~np.isfinite(numbers))[:1].tolist():
        cell = reprlib.repr(columns[i].cells[row] or "")
        raise request.error(table.lines[row], f"expected a number such as 1234.5 in {columns[i]}, got {cell}")
    return numbers
