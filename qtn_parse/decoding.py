"""A file's bytes as text."""

import contextlib
import gzip
import os
import re
import zlib
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path

MAX_BYTES = 2**30
MAX_LINES = 20_000_000
MAX_LINE = 50_000_000

_CHUNK = 2**20
_LINE = re.compile(r".+\n?|\n")


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[BufferedReader | gzip.GzipFile]:
    """A file's content, unpacked if it is gzipped. A failure to read it is a ValueError."""
    if os.path.exists(path) and not os.path.isfile(path):  # A device or a pipe may never end.
        raise ValueError(f"{path} is a folder, a device or a pipe; name a regular file")
    try:
        with path.open("rb") as file, gzip.open(file) as unpacked:
            yield unpacked if file.peek().startswith(b"\x1f\x8b") else file
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise ValueError(f"{path}: the gzip data is damaged or cut short; copy the file again") from None
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None


def read_bytes(path: Path, max_bytes: int | None = None, *, lines: bool = False) -> bytes:
    """A plain or gzipped file's content. It is measured first, with its `lines` if asked, piece by piece."""
    limit = max_bytes or MAX_BYTES
    size = feeds = returns = unbroken = 0
    with open_bytes(path) as file:
        while chunk := file.read(min(_CHUNK, MAX_LINE)):
            if (size := size + len(chunk)) > limit:
                raise ValueError(f"{path} holds over {limit:,} bytes, the limit; split it")
            if not lines:
                continue
            if b"\n" in chunk or b"\r" in chunk:
                feeds += chunk.count(b"\n")
                returns += chunk.count(b"\r") if b"\r" in chunk else 0
                unbroken = len(chunk) - 1 - max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
            elif (unbroken := unbroken + len(chunk)) > MAX_LINE and ".json" not in path.suffixes:
                line = max(feeds, returns) + 1
                raise ValueError(f"{path}, line {line}: it has over {MAX_LINE:,} bytes, the limit; split it")
            if max(feeds, returns) > MAX_LINES:
                raise ValueError(f"{path} has over {MAX_LINES:,} lines, the limit; split it")
        file.seek(0)
        return file.read(size)


def read_text(path: Path, encoding: str | None = None, max_bytes: int | None = None) -> str:
    """The text of a plain or gzipped file, with every line ending as a line feed."""
    return decode(path, encoding, max_bytes)[0]


def decode(path: Path, encoding: str | None = None, max_bytes: int | None = None) -> tuple[str, str]:
    """As `read_text`, with the name of the encoding that was given or found."""
    import chardet

    data = read_bytes(path, max_bytes, lines=True)
    name = (
        encoding or chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"] or "utf-8"
    )
    try:
        text = data.decode(name)
    except LookupError:
        raise ValueError(f"expected an encoding such as utf-8 or cp1252, got {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path}, line {line}: this is not {name} text; save it as UTF-8 or set --encoding"
        ) from None
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"{path}, line {line}: expected text, got a NUL byte; save the file as UTF-8 text")
    return text, name


def lines_of(text: str) -> Iterator[str]:
    """The lines with their line feeds, one at a time, without a copy of the whole text."""
    return (match[0] for match in _LINE.finditer(text))


def filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    for number, line in enumerate(lines_of(text), 1):
        if line := line.lstrip("\ufeff").strip():
            yield number, line
