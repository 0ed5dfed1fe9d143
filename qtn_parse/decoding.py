"""A file's bytes as text."""

import contextlib
import gzip
import os
import re
import warnings
import zlib
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path

MAX_BYTES = 2**30
MAX_LINES = 20_000_000

# Short files hold too little to tell one legacy code page from another, so only the commonest is a candidate.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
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


def read_text(path: Path, encoding: str | None = None, max_bytes: int | None = None) -> str:
    """The text of a plain or gzipped file, with every line ending as a line feed."""
    data = _read_bytes(path, max_bytes or MAX_BYTES)
    name = encoding or _detect(data)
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
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"{path} has over {MAX_LINES:,} lines, the limit; split it")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"{path}, line {line}: expected text, got a NUL byte; save the file as UTF-8 text")
    if name == "cp1252" and not encoding and (accent := re.search(r"[^\0-\x7f]", text)):
        sample = text[max(0, accent.start() - 15) : accent.end() + 15]
        warnings.warn(
            f"{path} is not UTF-8 and was read as Windows-1252: if {sample!r} looks wrong, "
            "save it as UTF-8 or set --encoding",
            UnicodeWarning,
            stacklevel=3,
        )
    return text


def lines_of(text: str) -> Iterator[str]:
    """The lines with their line feeds, one at a time, without a copy of the whole text."""
    return (match[0] for match in _LINE.finditer(text))


def _detect(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)
    return found["encoding"] or "utf-8"


def _read_bytes(path: Path, limit: int) -> bytes:
    with open_bytes(path) as file:
        # Seeking measures packed data without holding it.
        size = file.seek(limit + 1) if isinstance(file, gzip.GzipFile) else path.stat().st_size
        if size > limit:
            raise ValueError(f"{path} holds over {limit:,} bytes of text, the limit; split it")
        file.seek(0)
        return file.read()
