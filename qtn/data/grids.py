"""From the grid of cells in a CSV file or a sheet to a table: its title, its header and its rows."""

import re
import reprlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from qtn.data.columns import LABEL_HINTS, TEXT_HINTS, Column
from qtn.data.numerals import is_number, is_placeholder
from qtn.data.table import Request, Table, column_key

if TYPE_CHECKING:
    import polars

TITLE_LINES = 30
_NAME = re.compile(r"(?:[^\s!?,]{1,30}(?: [^\s!?,]{1,30}){0,2})?")  # What a column may be called.
_HINTS = TEXT_HINTS | LABEL_HINTS | {"text", "label"}
_LINE = "line"


def grid_table(grid: "polars.DataFrame", request: Request, lines: "polars.Expr | None" = None) -> Table:
    """The table in a grid of strings. `lines` gives each row's first line, by default its position."""
    import polars as pl

    if grid.is_empty():
        return Table([], [])
    cells = pl.exclude(_LINE)
    grid = (
        grid.with_columns((pl.int_range(1, pl.len() + 1) if lines is None else lines).alias(_LINE))
        .with_columns(cells.fill_null("").str.strip_chars())
        .filter(pl.any_horizontal(cells != ""))
    )
    numbers = grid[_LINE].to_list()
    columns = [column.to_list() for column in grid.drop(_LINE)]
    while columns and not any(columns[-1]):
        columns.pop()
    if not columns:
        return Table([], [])

    top = _find_header(columns, numbers, request)
    if top is None:
        table = Table([(str(i), cells) for i, cells in enumerate(columns, 1)], numbers, numbers[0])
        _check_width(table, _usual_width(_head(columns)), request)
        _check_totals(table, request)
        return table
    table = Table([(x[top], x[top + 1 :]) for x in columns], numbers[top + 1 :], numbers[top])
    _check_width(table, _width([name for name, _ in table.columns]), request)
    _check_repeated_header(table, request)
    _check_totals(table, request)
    return table


def _head(columns: list[list[str]]) -> list[tuple[str, ...]]:
    return list(zip(*(column[:TITLE_LINES] for column in columns), strict=True))


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    widths = list(map(_width, rows))
    return max(sorted(set(widths), reverse=True), key=widths.count)


def _width(row: Sequence[str]) -> int:
    """The number of cells up to the last filled one."""
    return max((i for i, cell in enumerate(row, 1) if cell), default=0)


def _find_header(columns: list[list[str]], lines: list[int], request: Request) -> int | None:
    """The row that names the columns, if one does. Rows above it are a title."""
    if request.header is False:
        return None
    head = _head(columns)
    wanted = request.wanted
    known = [len(wanted.intersection(map(column_key, row))) for row in head]
    if max(known) > 1:
        return known.index(max(known))
    usual = _usual_width(head)
    top = next(i for i, row in enumerate(head) if _width(row) >= usual)
    # Under a title, a blank line sets off the header of a single column.
    if usual == 1 and any(known) and lines[i := known.index(1)] > lines[0] + i:
        return i
    if any(known[:top]):  # A header that is too narrow for its rows.
        return known.index(1)
    below = [Column("", column[top + 1 :]) for column in columns]
    verdict = request.header or _is_header(head[top], below, wanted)
    if verdict is None:
        raise request.error(
            lines[top],
            f"{reprlib.repr(list(head[top]))} could be a header or a row; set --header or --no-header",
        )
    if top and not verdict and request.labelled is not False:
        raise request.error(
            lines[0], "this row has fewer cells than the others; complete it, or remove a title"
        )
    return top if verdict else None


def _is_header(row: Sequence[str], below: Sequence[Column], wanted: set[str]) -> bool | None:
    """Whether a row differs from those below it as a header would. None means that nothing tells."""
    pairs = [(cell, column) for cell, column in zip(row, below, strict=True) if cell]
    novel = [(cell, column) for cell, column in pairs if cell not in column.cells]
    if any(column_key(cell) in wanted for cell, _ in novel):
        return True
    if above_numbers := [cell for cell, column in novel if column.numeric and not is_number(cell)]:
        if all(map(is_placeholder, above_numbers)):
            return False
        has_figure = any(map(is_number, row)) or any(map(is_number, " ".join(above_numbers).split()))
        return all(map(_NAME.fullmatch, row)) or not has_figure or None
    if len(novel) < len(pairs) or not all(_NAME.fullmatch(cell) and not is_number(cell) for cell in row):
        return False
    if any(_HINTS.intersection(re.split(r"[\W_]", cell.lower())) for cell in row):
        return True
    longest = max(pairs, key=lambda pair: pair[1].length)
    if " " not in longest[0] and 2 * len(longest[0]) < longest[1].length:
        return True
    return None if len(pairs) > 1 and longest[1].cells else False


def _check_width(table: Table, width: int, request: Request) -> None:
    """Refuse a row that spills past the header, or without one past the other rows."""
    for number, (_, cells) in enumerate(table.columns[width:], width + 1):
        for line, cell in zip(table.lines, cells, strict=True):
            if cell:
                raise request.error(
                    line,
                    f"{number} cells, but a row should have {width}; "
                    "put double quotes around a text that holds the delimiter, and give every column a name",
                )


def _check_repeated_header(table: Table, request: Request) -> None:
    if len(table.columns) < 2:
        return
    (first_name, first), *others = table.columns
    for row, cell in enumerate(first):
        if cell == first_name and all(cells[row] == name for name, cells in others):
            raise request.error(table.lines[row], "the header is repeated; remove this line")


def _check_totals(table: Table, request: Request) -> None:
    """A row of totals holds a number that no other row has, and nothing but numbers."""
    (_, first), *others = table.columns
    if len(first) > 2 and first[-1].casefold().rstrip(":") == "total":
        sums = [cells for _, cells in others if cells[-1]]
        if all(is_number(x[-1]) for x in sums) and any(x[-1] not in x[:-1] for x in sums):
            raise request.error(
                table.lines[-1], "this is a spreadsheet's total, not an example; remove the row"
            )
