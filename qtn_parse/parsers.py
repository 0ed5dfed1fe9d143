"""Parsers by name, as saved models hold them."""

import reprlib
from collections.abc import Mapping
from typing import Any

from qtn_parse.ccg.depccg_parser import DepccgParser
from qtn_parse.ccg.lexicon_parser import LexiconParser
from qtn_parse.dependency.spacy_parser import SpacyParser
from qtn_parse.parser import AbstractParser

_PARSERS: dict[str, type[AbstractParser[Any]]] = {
    parser.name: parser for parser in (LexiconParser, SpacyParser, DepccgParser)
}


def parser_from_dict(data: Mapping[str, Any]) -> AbstractParser[Any]:
    """The parser that `to_dict` described. No library or model loads until it parses.

    >>> parser_from_dict({"parser": "spacy"})
    SpacyParser(model='en_core_web_sm')
    """
    try:
        settings = {**data}
        return _PARSERS[settings.pop("parser")].from_settings(**settings)
    except (KeyError, TypeError) as error:
        raise ValueError(
            f"Expected a 'parser' among {', '.join(_PARSERS)} with its settings, got {reprlib.repr(data)}."
        ) from error
