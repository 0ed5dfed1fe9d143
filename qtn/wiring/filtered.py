"""SCTN: a syntax tree with filters (Harvey, Yeung and Meichanetzidis 2023, section 2)."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from qtn_circuits import Scheme, SchemeBuilder
from qtn_circuits.scheme import FILTERS, MERGES, SEQUENCE_TABLES, WORDS
from qtn_parse import Tree

from ..data.readers import Reading
from .base import AbstractWiring
from .layout import Layout, Leaves, Networks, offsets, ranges
from .trees import as_arrays, heights_of, merge_keys


class FilteredSyntax(AbstractWiring):
    """The tree's merges by height, then from the left. Before each, its inputs meet their outer neighbours.

    A filter takes the key of the merge that it precedes.
    """

    family = "SCTN"
    syntactic = True
    sharings = ("uniform", "height", "position", "rule")
    applies_sharing = True

    def scheme(self, tokens: Sequence[str], tree: Tree) -> Scheme:
        n, heights, scheme = len(tokens), np.array(heights_of(tree.merges), int), SchemeBuilder()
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

    def layout(self, reading: Reading) -> Layout:
        """The boxes of `scheme` in the same order, for all sentences at once."""
        lengths, trees, names = reading.tokens.lengths, reading.syntax or (), list(SEQUENCE_TABLES)
        if lengths.max() < 3 or self.by_size:  # there are no filters, or the keys need the schemes
            return super().layout(reading)
        children, heights = as_arrays([tree.merges for tree in trees], lengths)
        keys, sentence = merge_keys(self.sharing, heights, lengths - 1, trees), _owners(lengths - 1)
        order = np.lexsort((heights, sentence))
        left, right = _first_tokens(children, lengths)[order].T
        inputs = _inputs(left, right, lengths)
        merge, step = np.nonzero(inputs.min(2) >= 0)
        inputs, is_filter = inputs[merge, step], step < 2

        counts = lengths + np.bincount(sentence[merge], minlength=len(lengths))
        words, boxes = ranges(offsets(counts), lengths), ranges(offsets(counts) + lengths, counts - lengths)
        legs, tables, places = np.ones((3, counts.sum()), int)
        legs[boxes], tables[words] = 3 + is_filter, names.index(WORDS)
        tables[boxes] = np.where(is_filter, names.index(FILTERS), names.index(MERGES))
        used, places[boxes], uses = np.unique(
            keys.numbers[order[merge]] * len(names) + tables[boxes], return_inverse=True, return_counts=True
        )
        places[words] = positions = ranges(0, lengths)

        # Each input takes the leg that was last filed under its token: its word's, or an earlier output.
        first_legs = offsets(legs)
        given = np.append(first_legs[words], first_legs[boxes, None] + [0, 1])
        tokens = np.append(np.arange(len(words)), inputs)
        by_token = np.argsort(tokens, kind="stable")
        previous = np.empty_like(given)
        previous[by_token[1:]] = given[by_token[:-1]]
        taken = (first_legs[boxes] + 1 + is_filter)[:, None] + [0, 1]
        wires, roots = np.stack([previous[len(words) :], taken.ravel()]), first_legs[counts.cumsum() - 1]
        return Layout(
            dict(SEQUENCE_TABLES),
            {WORDS: Leaves(reading.tokens, positions)},
            [(names[x % len(names)], keys.keys[x // len(names)]) for x in used.tolist()],
            uses,
            np.ones_like(lengths),
            1,
            Networks(counts, legs, wires, roots[:, None], tables, places),
        )


def _owners(counts: Int[np.ndarray, " sentences"]) -> Int[np.ndarray, " items"]:
    return np.repeat(np.arange(len(counts)), counts)


def _first_tokens(
    children: Int[np.ndarray, "merges 2"], lengths: Int[np.ndarray, " sentences"]
) -> Int[np.ndarray, "merges 2"]:
    """The first token under each input of each merge. Tokens are numbered through the whole data set."""
    sentence, found = _owners(lengths - 1)[:, None], children.astype(int)
    to_merge = (offsets(lengths - 1) - lengths)[sentence]
    while (inner := found >= lengths[sentence]).any():
        found[inner] = found[(found + to_merge)[inner], 0]
    return found + offsets(lengths)[sentence]


def _inputs(
    lefts: Int[np.ndarray, " merges"],
    rights: Int[np.ndarray, " merges"],
    lengths: Int[np.ndarray, " sentences"],
) -> Int[np.ndarray, "merges 3 2"]:
    """The tokens whose wires enter the two filters and then the merge. A missing neighbour is -1."""
    tokens, starts = np.arange(lengths.sum() + 1), offsets(lengths - 1)
    before, after, inputs = tokens - 1, tokens + 1, np.zeros((len(lefts), 6), int)
    before[offsets(lengths)] = after[lengths.cumsum() - 1] = -1
    for j in range(lengths.max() - 1):
        merges = starts[lengths - 1 > j] + j
        left, right = lefts[merges], rights[merges]
        inputs[merges] = np.stack([before[left], left, right, after[right], left, right], 1)
        after[left], before[after[right]] = after[right], left
    return inputs.reshape(-1, 3, 2)
