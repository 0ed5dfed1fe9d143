"""A row's tree or CCG derivation, read and checked against its text."""

from itertools import count
from typing import Any

from qtn_parse.ccg.derivation import Derivation
from qtn_parse.ccg.readers import read_derivation
from qtn_parse.tokens import composed
from qtn_parse.tree import Tree, unescape


def read_syntax(value: Any, text: str | None) -> tuple[Tree, Derivation | None]:
    """The tree in a `tree` cell, with its derivation if the cell holds one. The leaves must spell `text`."""
    if value is None or (isinstance(value, str) and not value.strip()):
        raise ValueError("the tree is missing; give every row a tree, or none")
    derivation = None
    if isinstance(value, Derivation):
        derivation = value
    elif isinstance(value, dict) or (isinstance(value, str) and value.lstrip().startswith(("(<", "{"))):
        derivation = read_derivation(value)
    tree = Tree.read(value) if derivation is None else derivation.tree()
    if text is not None:
        _check_leaves(" ".join(tree.leaves), text)
    return tree, derivation


def _check_leaves(leaves: str, text: str) -> None:
    if leaves == text:
        return
    found, wanted = ("".join(composed(unescape(s)).split()) for s in (leaves, text))
    if found != wanted:
        agreed = next(i for i in count() if found[i : i + 1] != wanted[i : i + 1])
        raise ValueError(
            f"the tree's leaves differ from the text: the tree has {_excerpt(leaves, agreed)} "
            f"where the text has {_excerpt(text, agreed)}"
        )


def _excerpt(text: str, skip: int) -> str:
    """A few words, from the one that holds the first character after `skip` visible ones."""
    words = unescape(text).split()
    for i, word in enumerate(words):
        skip -= len(word)
        if skip < 0:
            return repr(" ".join(words[i : i + 4])[:60])
    return "nothing more"
