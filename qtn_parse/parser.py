"""What all live parsers share."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib import import_module
from itertools import islice
from types import ModuleType
from typing import Any, ClassVar, Self

from qtn_parse.ccg.derivation import Derivation
from qtn_parse.tree import Tree

# A parser forgets its oldest parses beyond this many, so that a service which runs for long stays bounded.
MAX_REMEMBERED = 500_000
_MANY_TEXTS = 100  # Fewer are parsed before a progress bar could be read.


@dataclass(frozen=True)
class AbstractParser[Parse: Derivation | Tree](ABC):
    """Turns raw text into derivations or trees. Its fields are its settings, all plain JSON data.

    A parser remembers what it has parsed. That memory is no part of its equality, its copies or `to_dict`.
    """

    name: ClassVar[str]

    def parse(self, text: str) -> Parse:
        """Parse one text, or raise ValueError with the reason why it has no parse."""
        (result,) = self.parse_all([text])
        if isinstance(result, ValueError):
            raise ValueError(*result.args)  # The remembered error must not collect tracebacks.
        return result

    def parse_all(self, texts: Iterable[str]) -> list[Parse | ValueError]:
        """Parse many texts. One that has no parse gets a ValueError in its place."""
        texts = [" ".join(text.split()) for text in texts]
        known = self._parses
        if new := [text for text in dict.fromkeys(texts) if text and text not in known]:
            known.update(zip(new, _with_progress(self._parse_batch(new), len(new)), strict=True))
        empty = ValueError("Expected a text to parse, got an empty one.")
        results = [known[text] if text else empty for text in texts]
        for text in list(islice(known, max(0, len(known) - MAX_REMEMBERED))):
            del known[text]
        return results

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data for `parser_from_dict`."""
        return {"parser": self.name, **asdict(self)}

    @classmethod
    def from_settings(cls, **settings: Any) -> Self:
        """The parser that `to_dict` described, less the key "parser"."""
        return cls(**settings)

    def __getstate__(self) -> dict[str, Any]:
        return asdict(self)

    @cached_property
    def _parses(self) -> dict[str, Parse | ValueError]:
        return {}

    @abstractmethod
    def _parse_batch(self, texts: list[str]) -> Iterable[Parse | ValueError]:
        """One result for each text. None is empty, and single spaces are their only white space."""


def _with_progress[T](results: Iterable[T], total: int) -> Iterable[T]:
    if total < _MANY_TEXTS or not (sys.stderr and sys.stderr.isatty()):
        return results
    from rich.console import Console
    from rich.progress import track

    return track(results, f"Parsing {total:,} texts", total, console=Console(stderr=True), transient=True)


def import_extra(module: str) -> ModuleType:
    """Import a module of an optional library, whose extra has the library's name."""
    extra = module.partition(".")[0]
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f'This parser needs {extra}: run `pip install ".[{extra}]"` in a clone.') from error
