"""Walks over a forest that is given by each word's parent, with -1 for a root."""

from collections.abc import Sequence


def children_of(parents: Sequence[int]) -> list[list[int]]:
    """Each word's children from left to right, and last, at index -1, the roots."""
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]
    for word, parent in enumerate(parents):
        children[parent].append(word)
    return children


def top_down(parents: Sequence[int]) -> list[int]:
    """The words that descend from a root, each followed at once by its descendants."""
    children, order = children_of(parents), []
    pending = children[-1]
    while pending:
        order.append(pending.pop())
        pending += children[order[-1]]
    return order
