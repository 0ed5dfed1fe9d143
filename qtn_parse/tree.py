"""The binary tree that the sequence models follow."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import nltk

MAX_NODES = 2_000_000

# Reading with nltk and converting is slower. It also stops at a depth of 500, and cuts a leaf at a
# no-break space.
# An opening bracket with its label, a closing bracket, or a leaf. A no-break space does not end a leaf.
_PIECE = re.compile(r"\(\s*[^\s()]*|\)|[^\s()]+", re.ASCII)


@dataclass(frozen=True, slots=True)
class Tree:
    """A binary tree, flat, so that no depth overflows the stack.

    With n leaves, leaf i is node i and merge j is node n + j. Merges are in post-order: the last is the root.

    >>> tree = Tree.read("(S (NP dogs) (VP chase old cats))")
    >>> tree.leaves, tree.merges, tree.labels
    (('dogs', 'chase', 'old', 'cats'), ((2, 3), (1, 4), (0, 5)), ('VP', 'VP', 'S'))
    >>> tree.brackets()
    '(S dogs (VP chase (VP old cats)))'
    """

    leaves: tuple[str, ...]
    merges: tuple[tuple[int, int], ...]
    labels: tuple[str, ...]

    @staticmethod
    def read(source: Any) -> "Tree":
        """Read a bracket string, an `nltk.Tree` or a `Tree`.

        Unary nodes are skipped, and a node with more than two children is binarised to the right.
        """
        return source if isinstance(source, Tree) else Tree.read_labelled(source)[0]

    @staticmethod
    def read_labelled(source: Any) -> tuple["Tree", tuple[str | None, ...]]:
        """The tree, and for each of its nodes the outermost label that the source gives it, or None.

        >>> Tree.read_labelled("(3 (2 a) (4 fine) film)")[1]
        ('2', '4', None, None, '3')
        """
        if isinstance(source, Tree):
            return source, (None,) * len(source.leaves) + source.labels
        if isinstance(source, str):
            return _assemble(match[0] for match in _PIECE.finditer(source))
        if _is_nltk(source):
            return _assemble(_nltk_pieces(source))
        raise ValueError(f"expected a tree as a bracket string or an nltk.Tree, got {type(source).__name__}")

    def to_nltk(self) -> "nltk.Tree":
        """The `nltk.Tree` that `Tree.read` turns back into this tree. A lone word gets the label L."""
        import nltk

        nodes: list[Any] = list(self.leaves)
        for (left, right), label in zip(self.merges, self.labels, strict=True):
            nodes.append(nltk.Tree(label, [nodes[left], nodes[right]]))
        return nodes[-1] if self.merges else nltk.Tree("L", nodes)

    def brackets(self) -> str:
        """The bracket string that `Tree.read` turns back into this tree."""
        n = len(self.leaves)
        parts: list[str] = []
        pending: list[int | str] = [n + len(self.merges) - 1]
        while pending:
            node = pending.pop()
            if isinstance(node, str):
                parts.append(node)
            elif node >= n:
                left, right = self.merges[node - n]
                parts.append(f"({_escape(self.labels[node - n])} ")
                pending += [")", right, " ", left]
            elif not parts or parts[-1] == "( ":  # A bare leaf here would be no tree, or read as a label.
                parts.append(f"(L {_escape(self.leaves[node])})")
            else:
                parts.append(_escape(self.leaves[node]))
        return "".join(parts)


def unescape(text: str) -> str:
    """Restore the brackets and spaces that a bracket string cannot hold inside a token."""
    return text.replace("-LRB-", "(").replace("-RRB-", ")").replace("\N{NO-BREAK SPACE}", " ")


def _escape(token: str) -> str:
    return re.sub(r"\s", "\N{NO-BREAK SPACE}", token.replace("(", "-LRB-").replace(")", "-RRB-"), flags=re.A)


def _is_nltk(node: Any) -> bool:
    return isinstance(node, list) and hasattr(node, "label")


def _nltk_pieces(root: Any) -> Iterator[str]:
    close = object()
    pending = [root]
    while pending:
        node = pending.pop()
        if node is close:
            yield ")"
        elif _is_nltk(node):
            yield "(" + _escape(str(node.label()))
            pending += [close, *reversed(node)]
        elif isinstance(node, str) and node:
            yield _escape(node)
        else:
            raise ValueError(f"malformed tree: expected a word as each leaf, got {node!r:.40}")


def _assemble(pieces: Iterable[str]) -> tuple[Tree, tuple[str | None, ...]]:
    written: dict[int, str] = {}
    leaves: list[str] = []
    merges: list[tuple[int, int]] = []
    labels: list[str] = []
    finished: list[int] = []  # Subtrees that await their parent; merge j is ~j until the leaves are counted.
    opened: list[tuple[str, int]] = []  # Each open bracket's label, and where its children start in finished.
    for piece in pieces:
        if not opened and finished:
            raise ValueError(f"malformed tree: found {piece[:40]!r} after the last closing bracket")
        if not opened and piece[0] != "(":
            raise ValueError(f"malformed tree: expected '(' at the start, got {piece[:40]!r}")
        if len(leaves) + len(opened) > MAX_NODES:
            raise ValueError(f"the tree has over {MAX_NODES:,} leaves and open brackets; split the text")
        if piece[0] == "(":
            opened.append((sys.intern(unescape(piece[1:]).strip()), len(finished)))
        elif piece != ")":
            finished.append(len(leaves))
            leaves.append(sys.intern(unescape(piece)))  # Trees then share their words.
        else:
            label, start = opened.pop()
            if len(finished) == start:
                raise ValueError(
                    f"malformed tree: '({label[:40]})' is empty; write (LABEL child ...), with plain spaces"
                )
            while len(finished) > start + 1:
                merges.append((finished[-2], finished[-1]))
                labels.append(label)
                finished[-2:] = [-len(merges)]
            if label:
                written[finished[-1]] = label
    if opened:
        raise ValueError(f"malformed tree: {len(opened)} more '(' than ')'; in a word, write -LRB- and -RRB-")
    if not leaves:
        raise ValueError("expected a tree such as (S dogs bark), got an empty string")
    n = len(leaves)
    numbered = tuple((a if a >= 0 else n + ~a, b if b >= 0 else n + ~b) for a, b in merges)
    nodes = [*range(n), *range(-1, -n, -1)]
    return Tree(tuple(leaves), numbered, tuple(labels)), tuple(map(written.get, nodes))
