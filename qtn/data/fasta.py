"""FASTA files, with labels in their headers."""

import re
from collections.abc import Sequence

from qtn.data.table import Request, Table
from qtn_parse.decoding import filled_lines

_TOO_FEW_TO_REPEAT = 3  # Up to this many sequences may well have a class each.


def read_fasta(text: str, request: Request) -> Table:
    """Sequences, wrapped or not, under headers such as `>id label=x`, `>id|x` and `>id x`."""
    lines, headers = [], []
    sequences: list[list[str]] = []
    for number, line in filled_lines(text):
        if line.startswith(">"):
            lines.append(number)
            headers.append(line[1:])
            sequences.append([])
        elif line.startswith(";"):
            continue
        elif not sequences or re.search(r"[^A-Za-z*.\-\s]", line):
            expected = "a sequence's letters or a header" if sequences else "a header"
            raise request.error(number, f"expected {expected} such as '>id label=1', got {line[:40]!r}")
        else:
            sequences[-1].append(line)
    labels = _labels(headers, lines[0], request) if headers and request.labelled is not False else []
    request.expect_labels(labels, lines, "write headers as '>id label=x', or keep each class in its own file")
    return Table([("sequence", list(map("".join, sequences))), ("label", labels)], lines, own_names=True)


def _labels(headers: list[str], line: int, request: Request) -> Sequence[str | None]:
    """The labels: tagged, in the field that the user chose, or in the only field that can hold them."""
    name = re.escape(request.label) if request.label else "label|class"
    tag = re.compile(rf"""\b(?:{name}) ?= ?(?:"([^"]*)"|([^\s|;,\]]*))""", re.IGNORECASE)
    if any(tags := list(map(tag.search, headers))):
        return [found and (found[1] or found[2]) for found in tags]

    rows = [[x.strip() for x in header.split("|")] if "|" in header else header.split() for header in headers]

    def field(i: int) -> list[str | None]:
        return [row[i] if -len(row) <= i < len(row) else None for row in rows]

    chosen = int(request.label) - 1 if request.label and request.label.isdecimal() else None
    if chosen is not None and 0 <= chosen < len(rows[0]):
        return field(chosen)
    # A field that holds classes has several values, and repeats them.
    width = len(rows[0])
    classes = [i for i in range(width) if 1 < len(set(field(i))) <= max(2, len(rows) // 2)]
    few = len(rows) <= _TOO_FEW_TO_REPEAT
    if request.label in (None, "label") and width > 1 and (width == 2 or "|" in headers[0]):
        repeats = len(set(field(-1))) < len(rows)
        if few or (repeats and set(classes) <= {width - 1}):
            return field(-1) if "|" in headers[0] else [" ".join(row[1:]) for row in rows]
    if request.label in (None, "label") and not (request.labelled and width > 1) and (few or not classes):
        return []
    fields = ", ".join(f"{i} {value[:30]!r}" for i, value in enumerate(rows[0][:12], 1))
    raise request.error(
        line,
        f"cannot tell which field of the header is the label: {fields}. "
        "Set --label-column to its number, or keep each class in its own file",
    )
