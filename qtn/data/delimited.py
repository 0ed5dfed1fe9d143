"""CSV and TSV."""

import csv
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from qtn.data.table import Request, Table, column_key
from qtn_parse.decoding import MAX_BYTES, lines_of

Cells = tuple[str, ...]  # Not lists, which the garbage collector would walk again and again.

_TITLE_LINES = 30
_HEAD_CHARACTERS = 1_000_000
_TOTAL_COLUMNS = 30
_DELIMITERS = ",\t;|"


class Header(NamedTuple):
    """The line that names the columns, the delimiter that splits it, and the names."""

    line: int
    delimiter: str
    names: list[str]


def find_header(text: str, request: Request) -> Header:
    """The first line and delimiter that give the most wanted columns; failing that, the first line."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    wanted = request.keys("text", "tree", "label")
    head = lines_of(text[:_HEAD_CHARACTERS])
    filled = ((number, line) for number, line in enumerate(head, 1) if line.strip(' \t\n,;"'))
    best, most = Header(1, ",", []), (-1, False, 0)
    for rank, (number, line) in enumerate(islice(filled, _TITLE_LINES)):
        for delimiter in request.delimiter or _DELIMITERS:
            names = [cell.strip() for cell in next(_reader([line], delimiter))]
            while names and not names[-1]:
                names.pop()
            known = len(wanted.intersection(map(column_key, names)))
            # One known name further down may be mere data, unless it is wider than the first line or set off.
            if rank and known < 2 and len(names) <= len(best.names) and number == best.line + rank:
                continue
            score = (known, not rank, len(names) if not rank else 0)
            if score > most:
                best, most = Header(number, delimiter, names), score
    return best


def read_delimited(text: str, request: Request) -> Table:
    """The rows under the header. Lines above it are a title."""
    header = find_header(text, request)
    keys, width = [column_key(name) for name in header.names], len(header.names)
    if keys and request.keys("text", "tree").isdisjoint(keys):
        raise request.missing("text", header.line, header.names)
    lines, rows, names = [], [], tuple(header.names)
    for line, cells in _records(text, header, request):
        cells = tuple(map(str.strip, cells))
        if any(cells[width:]):
            raise request.error(
                line,
                f"{len(cells)} cells, but the header has {width}; "
                f"put double quotes around a text that holds {header.delimiter!r}",
            )
        if width > 1 and cells[:width] == names:
            raise request.error(line, "the header is repeated; remove this line")
        if any(cells):
            lines.append(line)
            rows.append(cells[:width])
    if width > 1 and len(rows) > 2 and _is_total(rows):
        raise request.error(lines[-1], "this is a spreadsheet's total, not an example; remove the row")
    used = {keys.index(key) for key in request.keys("text", "tree", "label") | {"question"} if key in keys}
    columns = [(name, _column(rows, i) if i in used else []) for i, name in enumerate(names)]
    return Table(columns, lines, header.line)


def _column(rows: list[Cells], index: int) -> list[str]:
    return [row[index] if index < len(row) else "" for row in rows]


def _is_total(rows: list[Cells]) -> bool:
    """Whether the last row is called Total and holds a number that no other row has, and nothing else."""
    name, *others = rows[-1]
    numbers = [(i, cell) for i, cell in enumerate(others, 1) if cell]
    return (
        name.casefold().rstrip(":") == "total"
        and all(cell.isdecimal() for _, cell in numbers)
        and any(cell not in _column(rows[:-1], i) for i, cell in numbers[:_TOTAL_COLUMNS])
    )


def _records(text: str, header: Header, request: Request) -> list[tuple[int, Cells]]:
    def parse(delimiter: str, **options: Any) -> list[tuple[int, Cells]]:
        reader = _reader(islice(lines_of(text), header.line, None), delimiter, strict=True, **options)
        records, line = [], header.line + 1
        try:
            for cells in reader:
                records.append((line, tuple(cells)))
                line = header.line + reader.line_num + 1
        except csv.Error:
            raise request.error(
                line, 'a cell opens with a quote and does not end with one; write a quote in a text as ""'
            ) from None
        return records

    if header.delimiter == "\t":
        # Spreadsheets quote the cells of a TSV file, and corpora do not. If quotes are text, reading them
        # as quoting fails or runs rows together.
        with suppress(ValueError):
            records = parse("\t")
            if not any("\t" in cell and "\n" in cell for _, cells in records for cell in cells):
                return records
        raw = parse("\t", quoting=csv.QUOTE_NONE)
        if all(len(cells) >= len(header.names) for _, cells in raw if any(cells)):
            return raw
    return parse(header.delimiter)


def _reader(lines: Any, delimiter: str, **options: Any) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **options)
