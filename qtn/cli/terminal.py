"""All that the commands print. Results go to standard output, and the rest to standard error."""

import contextlib
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import typer

# Control characters, line separators, overrides of the writing direction, and halves of surrogate pairs.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_INTERRUPTED = 130


def printable(value: object) -> str:
    r"""One line of text, with anything that a terminal would obey spelled out.

    >>> print(printable("café\t\x1b[2J"))
    café\t\x1b[2J
    """
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def show(*cells: object) -> None:
    """Print one line of results, with tabs between its cells."""
    print("\t".join(map(printable, cells)))


def show_json(record: Mapping[str, Any]) -> None:
    print(json.dumps(record))


def show_fields(fields: Mapping[str, object]) -> None:
    """Print names beside their values, leaving out those that are None."""
    width = max([20, *map(len, fields)])
    for name, value in fields.items():
        if value is not None:
            show(f"{name:<{width}} {value}")


def as_metric(name: str, value: float) -> str:
    """A metric's value as people write it."""
    return f"{value:.1%}" if "accuracy" in name else f"{value:.4f}"


def metric_title(name: str) -> str:
    """A metric's name as people write it within a sentence."""
    return name.upper() if name in ("f1", "mcc", "auroc", "rmse", "r2", "mae") else name.replace("_", " ")


def note(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


@contextlib.contextmanager
def short_messages() -> Iterator[None]:
    """Turn bad input and Ctrl-C into a message and an exit status, and warnings into one line each."""
    try:
        with warnings.catch_warnings():
            # The cache only saves time: a full disk or a damaged entry changes no result.
            warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
            warnings.showwarning = _show_warning
            yield
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants. Python flushes once more on exit, which must find somewhere to write.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        note("Interrupted.")
        raise typer.Exit(_INTERRUPTED) from None
    except (ValueError, OSError, ImportError, MemoryError) as error:
        note(f"Error: {_cause(error)}")
        raise typer.Exit(1) from None


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    note(f"Warning: {' '.join(str(message).split())}")


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}".strip()
    return str(error)
