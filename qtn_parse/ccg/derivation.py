"""The one type of CCG derivation, whichever parser or format it came from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from qtn_parse.ccg.category import Category
from qtn_parse.ccg.rules import name_rule
from qtn_parse.tree import Tree


class Node(NamedTuple):
    """A word (arity 0) or the use of a rule on the last one or two constituents."""

    category: Category
    arity: int = 0
    rule: str = ""
    word: str = ""


@dataclass(frozen=True, slots=True, init=False)
class Derivation:
    r"""A CCG derivation: its nodes in post-order, with rule names made normal or inferred.

    >>> from qtn_parse import read_derivation
    >>> derivation = read_derivation(r"(<T S 1 2> (<L NP X X Ada NP>) (<L S\NP X X runs S\NP>))")
    >>> derivation.words, derivation.tree().labels
    (('Ada', 'runs'), ('BA',))
    """

    nodes: tuple[Node, ...]

    def __init__(self, nodes: Iterable[Node]) -> None:
        named = tuple(
            node._replace(rule=name_rule(node.rule if children else "", children, node.category))
            for node, children in _with_children(nodes)
        )
        object.__setattr__(self, "nodes", named)

    @property
    def words(self) -> tuple[str, ...]:
        """The tokens, punctuation included."""
        return tuple(node.word for node in self.nodes if not node.arity)

    def steps(self) -> Iterator[tuple[Node, tuple[Category, ...]]]:
        """Each node with the categories of its children."""
        return _with_children(self.nodes)

    def tree(self) -> Tree:
        """The binary tree, labelled with rule names. Unary rules are skipped."""
        words = self.words
        leaves = iter(range(len(words)))
        merges: list[tuple[int, int]] = []
        stack: list[int] = []
        for node in self.nodes:
            if node.arity == 0:
                stack.append(next(leaves))
            elif node.arity == 2:
                merges.append((stack[-2], stack[-1]))
                stack[-2:] = [len(words) + len(merges) - 1]
        return Tree(words, tuple(merges), tuple(node.rule for node in self.nodes if node.arity == 2))

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data for `read_derivation`. It is flat, as JSON libraries refuse deep nesting."""
        return {
            "nodes": [
                {"cat": str(node.category)}
                | ({"rule": node.rule, "arity": node.arity} if node.arity else {"word": node.word})
                for node in self.nodes
            ]
        }


def _with_children(nodes: Iterable[Node]) -> Iterator[tuple[Node, tuple[Category, ...]]]:
    stack: list[Category] = []
    for node in nodes:
        if node.arity not in (0, 1, 2):
            raise ValueError(f"Expected one or two children under {node.category}, got {node.arity}.")
        if node.arity > len(stack):
            raise ValueError(f"Expected {node.arity} children under {node.category}, got {len(stack)}.")
        if not node.arity and not node.word.strip():
            raise ValueError(f"Expected a word or children under {node.category}, got neither.")
        first = len(stack) - node.arity
        yield node, tuple(stack[first:])
        stack[first:] = [node.category]
    if len(stack) != 1:
        raise ValueError(f"Expected a derivation with one root, got {len(stack)}.")
