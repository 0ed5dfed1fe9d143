"""A row's tree or CCG derivation, read and checked against its text."""

import dataclasses
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from qtn_parse.ccg.derivation import Derivation
from qtn_parse.ccg.readers import read_derivation
from qtn_parse.dependency.tree import DependencyTree
from qtn_parse.tokens import composed
from qtn_parse.tree import Tree, unescape


class Syntax(NamedTuple):
    """A row's tree, the labels that its source gives the nodes, and its derivation if it has one."""

    tree: Tree
    nodes: tuple[str | None, ...]
    derivation: Derivation | None = None


def read_syntax(value: Any, text: str | None) -> Syntax:
    """The tree in a `tree` cell, with its derivation if the cell holds one. The leaves must spell `text`."""
    if value is None or (isinstance(value, str) and not value.strip()):
        raise ValueError("the tree is missing; give every row a tree, or none")
    derivation = None
    if isinstance(value, dict) and "heads" in value:
        value = DependencyTree.from_dict(value)
    elif hasattr(value, "to_conll"):
        value = DependencyTree.from_nltk(value)
    if isinstance(value, Derivation):
        derivation = value
    elif isinstance(value, dict) or (isinstance(value, str) and value.lstrip().startswith(("(<", "{"))):
        derivation = read_derivation(value)
    tree, nodes = Tree.read_labelled(value if derivation is None else derivation.tree())
    if text is not None:
        _check_leaves(" ".join(tree.leaves), text)
    return Syntax(tree, nodes, derivation)


def roots_are_classes(rows: Sequence[Syntax]) -> bool:
    """Whether the roots are numbers, as in the Stanford Sentiment Treebank."""
    roots = {row.nodes[-1] for row in rows}
    return roots != {None} and bool(roots) and all(root is None or root.isdecimal() for root in roots)


def separate_classes(rows: Sequence[Syntax]) -> list[Syntax]:
    """Trees whose nodes are labelled with classes, with those kept in `nodes` alone.

    In the tree they become X, as a model that shares boxes by rule must not find the answer among the rules.
    """
    names = {label for row in rows for label in row.nodes if label}
    roots = {row.nodes[-1] for row in rows}
    classes = {name: name for name in names if name in roots or name.isdecimal()}
    return [
        Syntax(
            dataclasses.replace(tree, labels=tuple("X" if rule in classes else rule for rule in tree.labels)),
            tuple(map(classes.get, nodes)),  # type: ignore[arg-type]
        )
        for tree, nodes, _ in rows
    ]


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
