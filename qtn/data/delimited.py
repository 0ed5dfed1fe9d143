"""CSV and TSV."""

import csv
import io
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from qtn.data.decoding import MAX_BYTES
from qtn.data.table import Request, Table, column_key

_TITLE_LINES = 30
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
    filled = ((number, line) for number, line in enumerate(io.StringIO(text), 1) if line.strip(' \t\n,;"'))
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
    lines, rows = [], []
    for line, cells in _records(text, header, request):
        cells = [cell.strip() for cell in cells]
        if any(cells[width:]):
            raise request.error(
                line,
                f"{len(cells)} cells, but the header has {width}; "
                f"put double quotes around a text that holds {header.delimiter!r}",
            )
        if width > 1 and cells[:width] == header.names:
            raise request.error(line, "the header is repeated; remove this line")
        if any(cells):
            lines.append(line)
            rows.append(cells[:width] + [""] * (width - len(cells)))
    if width > 1 and len(rows) > 2 and _is_total(rows):
        raise request.error(lines[-1], "this is a spreadsheet's total, not an example; remove the row")
    return Table(list(zip(header.names, zip(*rows, strict=True), strict=False)), lines, header.line)


def _is_total(rows: list[list[str]]) -> bool:
    """Whether the last row is called Total and holds a number that no other row has, and nothing else."""
    name, *others = rows[-1]
    numbers = [(i, cell) for i, cell in enumerate(others, 1) if cell]
    return (
        name.casefold().rstrip(":") == "total"
        and all(cell.isdecimal() for _, cell in numbers)
        and any(all(row[i] != cell for row in rows[:-1]) for i, cell in numbers)
    )


def _records(text: str, header: Header, request: Request) -> list[tuple[int, list[str]]]:
    def parse(delimiter: str, **options: Any) -> list[tuple[int, list[str]]]:
        reader = _reader(islice(io.StringIO(text), header.line, None), delimiter, strict=True, **options)
        records, line = [], header.line + 1
        try:
            for cells in reader:
                records.append((line, cells))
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
