"""A file's bytes as text."""

import gzip
import re
import warnings
import zlib
from pathlib import Path

MAX_BYTES = 2**30
MAX_LINES = 20_000_000

# Short files hold too little to tell one legacy code page from another, so only the commonest is a candidate.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_text(path: Path, encoding: str | None = None) -> str:
    """The text of a plain or gzipped file, with every line ending as a line feed."""
    import chardet

    data = _read_bytes(path)
    name = (
        encoding
        or (chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False))[
            "encoding"
        ]
    )
    try:
        text = data.decode(name or "utf-8")
    except LookupError:
        raise ValueError(f"expected an encoding such as utf-8 or cp1252, got {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path}, line {line}: this is not {name or 'utf-8'} text; save it as UTF-8 or set --encoding"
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
            f"{path} is not UTF-8 and was read as Windows-1252: if {sample!r} looks wrong, set --encoding",
            UnicodeWarning,
            stacklevel=3,
        )
    return text


def _read_bytes(path: Path) -> bytes:
    too_large = ValueError(f"{path} holds over {MAX_BYTES:,} bytes of text, the limit; split it")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        with path.open("rb") as file:
            if not file.peek().startswith(b"\x1f\x8b"):
                return file.read()
            with gzip.open(file) as unpacked:
                if unpacked.seek(MAX_BYTES + 1) > MAX_BYTES:  # Measures it without holding it.
                    raise too_large
                unpacked.seek(0)
                return unpacked.read()
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise ValueError(f"{path}: the gzip data is damaged or cut short; copy the file again") from None
    except OSError as error:
        raise ValueError(f"{path}: cannot read the file: {error.strerror}") from None
