"""What all writers of files share. It needs no JAX."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

PathLike = str | os.PathLike[str]

_FIGURE_SUFFIXES = (".svg", ".png", ".pdf")


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A temporary path to write to. It replaces `path` once the block ends well and it is on disk."""
    path = Path(path)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def figure_format(path: PathLike) -> str:
    """The format that a figure's name asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in _FIGURE_SUFFIXES:
        raise ValueError(
            f"Expected a name that ends in {', '.join(_FIGURE_SUFFIXES)}; got {os.fspath(path)}."
        )
    return suffix[1:]
