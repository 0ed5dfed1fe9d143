"""Named columns of raw cells, which every file format is read into."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qtn.data.labels import Spellings

MAX_CELLS = 50_000_000

# The names that settle a column's role, best first. A pair has two.
_NAMES = {
    "text": "text sequence text1,text2 sequence1,sequence2 sentence1,sentence2 question1,question2 "
    "premise,hypothesis question,sentence sentenceA,sentenceB #1String,#2String sentence features",
    "tree": "tree tree1,tree2",
    "label": "label labels gold_label is_duplicate",
}


def column_key(name: str) -> str:
    """A column's name without case, spaces and underscores."""
    return re.sub(r"[\s_\ufeff]", "", name).casefold()


@dataclass(frozen=True)
class Table:
    """A file's columns, as names and cells, and the line on which each row starts.

    `own_names` says that the reader named the columns, so that the user's choice of columns does not apply.
    """

    columns: Sequence[tuple[str, Sequence[Any]]]
    lines: Sequence[int]
    header_line: int = 1
    own_names: bool = False


@dataclass(frozen=True)
class Request:
    """The file to read, and what the caller asked of it, as `read_dataset` explains."""

    source: str
    text: str | None = None
    label: str | None = None
    tree: str | None = None
    delimiter: str | None = None
    labelled: bool | None = None
    header: bool | None = None
    sheet: str | None = None
    spellings: Spellings = None

    def error(self, line: int, cause: object) -> ValueError:
        return ValueError(f"{self.source}, line {line}: {cause}")

    def choices(self, role: str) -> Sequence[tuple[str, ...]]:
        """The columns that may hold the "text", "tree" or "label", best first; a pair has two names."""
        name = getattr(self, role)
        if name is None:
            return [tuple(names.split(",")) for names in _NAMES[role].split()]
        return [(name,), tuple(name.split(","))]

    @cached_property
    def wanted(self) -> set[str]:
        """The keys of all names that settle a role. A number is a position, and no name."""
        names = (name for role in _NAMES for choice in self.choices(role) for name in choice)
        return {key for key in map(column_key, names) if not key.isdecimal()}

    def check_size(self, rows: int, columns: int) -> None:
        if rows * columns > MAX_CELLS:
            raise ValueError(
                f"{self.source} has {rows:,} rows of {columns:,} columns, over {MAX_CELLS:,} cells, "
                "the limit; split it or remove unused columns"
            )

    def expect_labels(self, labels: Sequence[Any], lines: Sequence[int], advice: str) -> None:
        """Refuse a file without labels, if they are required."""
        if self.labelled and lines and not any(labels):
            raise self.error(lines[0], f"found no labels; {advice}")
