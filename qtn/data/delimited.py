"""CSV and TSV, read by polars."""

import re
from collections import Counter
from itertools import islice

from qtn.data.grids import TITLE_LINES, grid_table
from qtn.data.table import Request, Table, column_key
from qtn_parse.decoding import lines_of

_DELIMITERS = "\t;|,"  # Of two that fit equally, the one that is rarer in text is the delimiter.
_QUOTED = r'"(?:[^"]++|"")*+"'


def head_lines(text: str) -> list[str]:
    """The first lines that are not blank."""
    return list(islice((line.strip(" \n") for line in lines_of(text) if not line.isspace()), TITLE_LINES))


def count_names(lines: list[str], delimiter: str, request: Request) -> int:
    """The most names of wanted columns that the delimiter sets apart in any one line."""
    wanted = request.wanted
    rows = (line.replace('"', "").split(delimiter) for line in lines)
    return max((len(wanted.intersection(map(column_key, row))) for row in rows), default=0)


def read_delimited(text: str, request: Request) -> Table:
    """A table with or without a header."""
    import polars as pl

    head = head_lines(text)
    if not head:
        return Table([], [])
    delimiter = request.delimiter or _choose_delimiter(head, request)
    # One spare column shows a row with too many cells.
    width = 2 + max(line.count(delimiter) for line in _unquoted(head))
    request.check_size(text.count("\n") + 1, width - 1)
    grid = pl.read_csv(
        # The first line, of empty cells, tells polars the width, which a title would not.
        f"{delimiter * (width - 1)}\n".encode() + _mend_quotes(text, delimiter, request).encode(),
        has_header=False,
        separator=delimiter,
        infer_schema=False,
        truncate_ragged_lines=True,
    )[1:]
    heights = 1 + pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    return grid_table(grid, request, heights.cum_sum() - heights + 1)


def _unquoted(lines: list[str]) -> list[str]:
    return re.sub(rf"(?m)(?:^|(?<=[\t;|,])) *{_QUOTED}(?= *(?:[\t;|,]|$))", "", "\n".join(lines)).split("\n")


def _choose_delimiter(head: list[str], request: Request) -> str:
    """The one that sets apart the columns' names, or else cuts most lines into equally many cells."""
    lines = _unquoted(head)

    def fit(delimiter: str) -> tuple[int, int]:
        counts = Counter(filter(None, (line.count(delimiter) for line in lines)))
        return count_names(head, delimiter, request), max(counts.values(), default=0)

    best = max(_DELIMITERS, key=fit)
    # In a single column, no character cuts most lines. Its name then says what would be a delimiter.
    usual = "\t" if re.search(r"(?i)\.(tsv|tab|txt)(\.gz)?$", request.source) else ","
    return best if 2 * fit(best)[1] > len(lines) or fit(best)[0] > fit(usual)[0] else usual


def _mend_quotes(text: str, delimiter: str, request: Request) -> str:
    """Standard quoting, which polars insists on, from what people write: `5" disk` and `1, "a, b"`."""
    if '"' not in text:
        return text
    end = re.escape(delimiter) + r"\n"
    start, bare = f"(?<![^{end}])", f'(?P<bare>[^"{end}]*+"[^{end}]*+)'
    cell = re.compile(f"{start} *+(?:(?P<quoted>{_QUOTED}) *+(?![^{end}])|{bare})")
    if delimiter == "\t" and _quotes_are_text(text, cell):
        cell = re.compile(start + bare)
    elif re.fullmatch(f'(?:[^"]++|{start}{_QUOTED}(?![^{end}]))*+', text):
        return text
    names = count_names(head_lines(text), delimiter, request)

    def mend(match: re.Match[str]) -> str:
        if match["bare"] is None:
            return match["quoted"]
        if delimiter != "\t" and match["bare"].startswith('"'):
            above = text[: match.start()]
            if count_names(head_lines(above), delimiter, request) == names:  # It is not in a title.
                raise request.error(
                    above.count("\n") + 1,
                    'a cell opens with a quote and does not end with one; write a quote in a text as ""',
                )
        return '"' + match["bare"].replace('"', '""') + '"'

    return cell.sub(mend, text)


def _quotes_are_text(text: str, cell: re.Pattern[str]) -> bool:
    """Spreadsheets quote the cells of TSV, and corpora do not: a quote then stays open or joins rows."""
    widths = Counter(line.count("\t") for line in head_lines(text) if "\t" in line)
    joins_rows = []
    for match in cell.finditer(text):
        if match["bare"] and match["bare"].startswith('"'):
            return True
        if "\n" in match[0]:
            start, stop = text.rfind("\n", 0, match.start()) + 1, text.find("\n", match.end()) + 1 or None
            tabs = {line.count("\t") for line in lines_of(text[start:stop]) if line.strip()}
            joins_rows.append(tabs == {max(widths, key=widths.__getitem__, default=None)})
    return bool(joins_rows) and all(joins_rows)
