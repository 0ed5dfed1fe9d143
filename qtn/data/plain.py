"""Text files with one example on each line, and the forms in which the field labels them."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

from qtn.data.delimited import count_names, head_lines, read_delimited
from qtn.data.formats import read_trees
from qtn.data.numerals import is_number
from qtn.data.table import Request, Table
from qtn_parse.decoding import filled_lines

WHOLE_LINE = "line"  # As the text column, it says that no part of a line is a label.

_TREE = re.compile(r"(?:[^\t(]*\t|\d+ )?\(\s*+(?:\(|[^\sa-z()]+\s).*\)(?:\t.*)?")
_FASTTEXT = re.compile(r"(?<!\S)__label__(\S+?),?(?!\S)(?: , )?")
_LAMBEQ = re.compile(r"([-+]?\d+(?:\.\d+)?|[^\W\d][\w-]*)(\s+)(\S.*)")
_ENDS_IN_CLASS = re.compile(r".*\D\d{0,4}(?<!\d)([,;|])\d{1,2}")


def read_plain(text: str, request: Request) -> Table:
    """A .txt file, which may hold a table, trees, or lines of text with or without labels."""
    head = head_lines(text)
    if request.text != WHOLE_LINE and head:
        delimiter = request.delimiter or _delimiter(head, request)
        if _TREE.fullmatch(head[0].strip()) and len(head[0].split()) > 1:  # "(())" is a string
            return read_trees(text, request)
        if delimiter and not _most([_FASTTEXT.search(line) for line in head]):
            return read_delimited(text, dataclasses.replace(request, delimiter=delimiter))
    filled = list(filled_lines(text))
    lines, texts = [number for number, _ in filled], [line for _, line in filled]
    labels: Sequence[Any] = []
    if request.text != WHOLE_LINE:
        texts, labels = _fasttext(texts) or _lambeq(texts, request) or (texts, [])
    request.expect_labels(
        labels, lines, "write each line as text<TAB>label, or keep each class in its own file"
    )
    return Table([("text", texts), ("label", labels)], lines, own_names=True)


def _most(found: Sequence[object]) -> bool:
    return 2 * sum(map(bool, found)) > len(found)


def _delimiter(head: list[str], request: Request) -> str | None:
    """The delimiter, if the lines are a table: under a header, with tabs, or each ending in `,0` or `,1`."""
    for delimiter in "\t,;|":
        if count_names(head, delimiter, request) > 1:
            return delimiter
    if _most(["\t" in line.strip() for line in head]):
        return "\t"
    marks = {found and found[1] for found in map(_ENDS_IN_CLASS.fullmatch, head)}
    return marks.pop() if len(marks) == 1 else None


def _fasttext(lines: list[str]) -> tuple[list[str], list[Any]] | None:
    """`__label__x text`, where a line may have several labels, anywhere."""
    if not _most(["__label__" in line for line in lines]):
        return None
    labels = [set(_FASTTEXT.findall(line)) for line in lines]
    texts = [_FASTTEXT.sub("", line).strip() for line in lines]
    return texts, labels if any(len(row) > 1 for row in labels) else [
        min(row, default=None) for row in labels
    ]


def _lambeq(lines: list[str], request: Request) -> tuple[list[str], list[Any]] | None:
    """`1  text`. After a single space, a first word is a label only if it is a number that looks like one."""
    found = list(filter(None, map(_LAMBEQ.fullmatch, lines)))
    set_off = [match for match in found if len(match[2]) > 1 and match[2] not in match[3]]
    numbered = [match for match in found if is_number(match[1])]
    # Rows of numbers, as in a table of categories, have no label.
    worded = any(not all(map(is_number, match[3].split())) for match in numbered)
    if 2 * len(set_off) > len(lines) and 2 * len(numbered) > len(lines):
        kept = numbered
    elif 2 * len(set_off) > len(lines) and _begin_alike(set_off):
        kept = set_off
    elif len(numbered) > 0.9 * len(lines) and worded and (request.labelled or _begin_alike(numbered)):
        kept = numbered
    else:
        return None
    parts = {match.string: (match[3], match[1]) for match in kept}
    rows = [parts.get(line, (line, None)) for line in lines]
    return [text for text, _ in rows], [label for _, label in rows]


def _begin_alike(lines: list[re.Match[str]]) -> bool:
    """Whether the first words repeat as classes do."""
    firsts = {match[1] for match in lines}
    return 2 * len(firsts) <= len(lines) or firsts == {"0", "1"}
