"""Excel, Parquet and NumPy files, measured before they are unpacked."""

import contextlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from qtn.data.grids import grid_table
from qtn.data.table import Request, Table
from qtn_parse import decoding

MAX_WORKBOOK = 2**28  # Bytes of XML. A sheet of a million short rows has half as many.
_BATCH = 1024  # Rows of Parquet between two looks at their size.

_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d{1,7})""")
_SHARED_USE = re.compile(rb"""\bt=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})""")
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")


def read_excel(data: bytes, request: Request) -> Table:
    """The chosen sheet, or the only visible one that holds a table."""
    import fastexcel

    with _refusing(request, "an Excel workbook", fastexcel.FastExcelError):
        if zipfile.is_zipfile(io.BytesIO(data)):
            _measure_workbook(data, request)
        book = fastexcel.read_excel(data)
        names = ", ".join(map(repr, book.sheet_names))
        if request.sheet not in (None, *book.sheet_names):
            raise ValueError(f"{request.source} has no sheet {request.sheet!r}; its sheets are {names}")
        chosen = [request.sheet] if request.sheet else book.sheet_names
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in chosen]
        grids = [sheet.to_polars() for sheet in sheets if request.sheet or sheet.visible == "visible"]
    grids = [grid for grid in grids if not grid.is_empty()]
    grids = [grid for grid in grids if min(grid.shape) > 1] or grids  # A sheet of notes has one column.
    if len(grids) > 1:
        raise ValueError(f"{request.source} has tables on several of its sheets, {names}; set --sheet")
    return grid_table(grids[0], request) if grids else Table([], [])


def read_parquet(data: bytes, request: Request) -> Table:
    import polars as pl

    with _refusing(request, "a Parquet file", pl.exceptions.PolarsError, pl.exceptions.PanicException):
        scan = pl.scan_parquet(io.BytesIO(data))
        schema = scan.collect_schema()
        request.check_size(scan.select(pl.len()).collect().item(), len(schema))
        # Pictures and sound are never read, and a text that is stored once may fill a million rows.
        scan = scan.select(name for name, kind in schema.items() if kind not in (pl.Binary, pl.Struct))
        size = 0
        for part in scan.collect_batches(chunk_size=_BATCH):
            texts = part.select(pl.col(pl.String, pl.Categorical, pl.Enum))
            lengths = texts.select(pl.all().cast(pl.String).str.len_bytes().cast(pl.Int64))
            size += int(part.drop(lengths.columns).estimated_size()) + sum(int(x.sum()) for x in lengths)
            _check_unpacked(size, decoding.MAX_BYTES, request)
        frame = scan.collect()
    return frame_table(frame)


def read_numpy(data: bytes, request: Request) -> Table:
    """An array of features, or an archive of `features` and `labels`, which may be called `x` and `y`."""
    with _refusing(request, "a NumPy file of numbers", ValueError, MemoryError):
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        arrays = {"features": loaded}
    else:
        _check_unpacked(sum(part.file_size for part in loaded.zip.infolist()), decoding.MAX_BYTES, request)
        with loaded, _refusing(request, "a NumPy file of numbers", ValueError, MemoryError):
            arrays = {{"x": "features", "y": "label"}.get(key.lower(), key): loaded[key] for key in loaded}
    rows = {array.shape[:1] for array in arrays.values()}
    if len(rows) != 1 or rows == {()}:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise ValueError(f"{request.source}: expected arrays with one entry for each row, got {shapes}")
    request.check_size(count := rows.pop()[0], sum(array[:1].size or 1 for array in arrays.values()))
    return Table([(name, array.tolist()) for name, array in arrays.items()], range(1, count + 1))


def frame_table(frame: Any) -> Table:
    """The table in a data frame of pandas or polars, with None for what is missing."""
    if hasattr(frame, "iloc"):
        plain = frame.astype(object).where(frame.notna(), None)
        cells = [[x.tolist() if hasattr(x, "tolist") else x for x in column] for _, column in plain.items()]
    else:
        cells = [column.to_list() for column in frame.iter_columns()]
    return Table(list(zip(map(str, frame.columns), cells, strict=True)), range(1, len(frame) + 1))


@contextlib.contextmanager
def _refusing(request: Request, kind: str, *errors: type[BaseException]) -> Iterator[None]:
    errors += (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
    try:
        yield
    except errors as error:
        cause = str(error).partition("\n")[0][:200]
        raise ValueError(f"{request.source} is damaged or not {kind}: {cause}") from None


def _check_unpacked(size: int, limit: int, request: Request) -> None:
    if size > limit:
        raise ValueError(f"{request.source} unpacks to over {limit:,} bytes, the limit; split it")


def _measure_workbook(data: bytes, request: Request) -> None:
    """Refuse a workbook that is small only while packed, through far-flung cells or much-repeated texts."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_unpacked(sum(part.file_size for part in archive.infolist()), MAX_WORKBOOK, request)
        parts = {part.filename.lower(): archive.read(part) for part in archive.infolist()}
    shared = [len(text) for text in _SHARED_STRING.split(parts.pop("xl/sharedstrings.xml", b""))[1:]]
    for xml in parts.values():
        rows, letters = 0, b""
        for cell in _CELL.finditer(xml):
            if xml[xml.find(b">", cell.end()) - 1] != ord("/"):  # An empty cell only has a style.
                rows, letters = max(rows, int(cell[2])), max(letters, cell[1].rjust(3, b"@"))
        request.check_size(rows, sum((letter - ord("@")) * 26**i for i, letter in enumerate(letters[::-1])))
        uses = (int(use[1]) for use in _SHARED_USE.finditer(xml))
        _check_unpacked(sum(shared[i] for i in uses if i < len(shared)), decoding.MAX_BYTES, request)
