"""What all live parsers share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from importlib import import_module
from types import ModuleType
from typing import Any, ClassVar, TypeVar

from qtn_parse.ccg.derivation import Derivation
from qtn_parse.tree import Tree

Parse = TypeVar("Parse", bound=Derivation | Tree)


@dataclass(frozen=True)
class AbstractParser[Parse: Derivation | Tree](ABC):
    """Turns raw text into derivations or trees. Its fields are its settings, all plain JSON data."""

    name: ClassVar[str]

    def parse(self, text: str) -> Parse:
        """Parse one text, or raise ValueError with the reason why it has no parse."""
        (result,) = self.parse_all([text])
        if isinstance(result, ValueError):
            raise result
        return result

    def parse_all(self, texts: Iterable[str]) -> list[Parse | ValueError]:
        """Parse many texts. One that has no parse gets a ValueError in its place."""
        texts = [" ".join(text.split()) for text in texts]
        distinct = list(dict.fromkeys(filter(None, texts)))
        results = dict(zip(distinct, self._parse_batch(distinct), strict=True)) if distinct else {}
        results[""] = ValueError("Expected a text to parse, got an empty one.")
        return [results[text] for text in texts]

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data for `parser_from_dict`."""
        return {"parser": self.name, **asdict(self)}

    @abstractmethod
    def _parse_batch(self, texts: list[str]) -> Iterable[Parse | ValueError]:
        """One result for each text. None is empty, and single spaces are their only white space."""


def import_extra(module: str) -> ModuleType:
    """Import a module of an optional library, whose extra has the library's name."""
    extra = module.partition(".")[0]
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f'This parser needs {extra}: run `pip install ".[{extra}]"` in a clone.') from error
