"""The binary tree that the sequence models follow."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Tree:
    """A binary tree, flat, so that no depth overflows the stack.

    With n leaves, leaf i is node i and merge j is node n + j. Merges are in post-order: the last is the root.
    """

    leaves: tuple[str, ...]
    merges: tuple[tuple[int, int], ...]
    labels: tuple[str, ...]
