"""SCTN: a syntax tree with filters (Harvey, Yeung and Meichanetzidis 2023, section 2)."""

from collections.abc import Sequence

import numpy as np

from qtn_circuits import Scheme, SchemeBuilder
from qtn_parse import Tree

from .base import AbstractWiring
from .trees import Merges, merge_keys


class FilteredSyntax(AbstractWiring):
    """The tree's merges by height, then from the left. Before each, its inputs meet their outer neighbours.

    A filter takes the key of the merge that it precedes.
    """

    family = "SCTN"
    syntactic = True
    sharings = ("uniform", "height", "position", "rule")
    applies_sharing = True

    def scheme(self, tokens: Sequence[str], tree: Tree) -> Scheme:
        n, heights, scheme = len(tokens), Merges.of(tree.merges).heights, SchemeBuilder()
        (keys,) = merge_keys(self.sharing, heights, np.array([n - 1]), [tree]).lists()
        # A node's wire is filed under its first token. The live ones form a doubly linked list.
        wires = [scheme.word(token) for token in tokens]
        before, after, first = list(range(-1, n - 1)), list(range(1, n + 1)), list(range(n))
        for left, _ in tree.merges:
            first.append(first[left])
        for j in np.argsort(heights, kind="stable").tolist():
            left, right = first[tree.merges[j][0]], first[tree.merges[j][1]]
            for a, b in ((before[left], left), (right, after[right])):
                if a >= 0 and b < n:
                    wires[a], wires[b] = scheme.filter(wires[a], wires[b], keys[j])
            wires[left] = scheme.merge(wires[left], wires[right], keys[j])
            after[left] = after[right]
            if after[left] < n:
                before[after[left]] = left
        return scheme.finish(wires[0])
