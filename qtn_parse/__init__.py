"""Tokens, trees, CCG derivations, pregroup diagrams and parsers. Nothing here needs JAX."""

from qtn_parse.ccg.depccg_parser import DepccgParser
from qtn_parse.ccg.derivation import Derivation
from qtn_parse.ccg.lexicon_parser import LexiconParser
from qtn_parse.ccg.readers import read_derivation, read_derivations
from qtn_parse.dependency.spacy_parser import SpacyParser
from qtn_parse.parser import AbstractParser
from qtn_parse.parsers import parser_from_dict
from qtn_parse.pregroup.diagram import Diagram, Word
from qtn_parse.pregroup.rewrites import REWRITES
from qtn_parse.pregroup.translate import to_diagram
from qtn_parse.pregroup.types import split_type
from qtn_parse.tokens import Tokenizer
from qtn_parse.tree import Tree

__all__ = [
    "REWRITES",
    "AbstractParser",
    "DepccgParser",
    "Derivation",
    "Diagram",
    "LexiconParser",
    "SpacyParser",
    "Tokenizer",
    "Tree",
    "Word",
    "parser_from_dict",
    "read_derivation",
    "read_derivations",
    "split_type",
    "to_diagram",
]
