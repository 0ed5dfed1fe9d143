"""Tokens, trees, CCG derivations, dependency trees, pregroup diagrams and parsers. It needs no JAX."""

from qtn_parse.ccg.depccg_parser import DepccgParser
from qtn_parse.ccg.derivation import Derivation
from qtn_parse.ccg.lexicon_parser import LexiconParser
from qtn_parse.ccg.readers import read_derivation, read_derivations
from qtn_parse.dependency.conllu import read_conllu
from qtn_parse.dependency.spacy_parser import SpacyParser
from qtn_parse.dependency.tree import DependencyTree
from qtn_parse.parser import AbstractParser
from qtn_parse.parsers import parser_from_dict
from qtn_parse.pregroup.diagram import Diagram, Word
from qtn_parse.pregroup.reshape import factor, lift
from qtn_parse.pregroup.rewrites import REWRITES
from qtn_parse.pregroup.translate import to_diagram
from qtn_parse.pregroup.types import split_type
from qtn_parse.tokens import Tokenizer
from qtn_parse.tree import Tree

__all__ = [
    "REWRITES",
    "AbstractParser",
    "DepccgParser",
    "DependencyTree",
    "Derivation",
    "Diagram",
    "LexiconParser",
    "SpacyParser",
    "Tokenizer",
    "Tree",
    "Word",
    "factor",
    "lift",
    "parser_from_dict",
    "read_conllu",
    "read_derivation",
    "read_derivations",
    "split_type",
    "to_diagram",
]
