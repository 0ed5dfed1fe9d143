"""What all writers of files share. It needs no JAX."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

PathLike = str | os.PathLike[str]

_FIGURE_SUFFIXES = (".svg", ".png", ".pdf")


class Occupied(FileExistsError, ValueError):
    """Writing would lose earlier work."""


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


def keep_earlier(
    earlier: Iterable[Path], overwrite: bool, what: str = "", advice: str = "Replace it with --overwrite"
) -> None:
    """Raise `Occupied` if one of the `earlier` files exists, unless the user asked to overwrite it.

    `what` says what would be lost, as in "runs/a already holds a model"; by default it names the file.
    """
    if not overwrite and (found := next(filter(Path.exists, earlier), None)):
        raise Occupied(f"{what or f'{found} exists'}. {advice}, or choose another name.")


def figure_format(path: PathLike) -> str:
    """The format that a figure's name asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in _FIGURE_SUFFIXES:
        raise ValueError(
            f"Expected a name that ends in {', '.join(_FIGURE_SUFFIXES)}; got {os.fspath(path)}."
        )
    return suffix[1:]
