"""From a dependency tree to a binary tree."""

import unicodedata
from collections.abc import Sequence

from qtn_parse.dependency.order import top_down

SENTENCE = "sentence"  # the relation of a further sentence to the first

_NOMINALS = ("NOUN", "PROPN", "PRON", "NUM", "ADJ")


def is_mark(word: str) -> bool:
    """Whether a token is made of punctuation alone."""
    return all(unicodedata.category(character)[0] == "P" for character in word)


def binarise(
    words: Sequence[str], parents: Sequence[int], relations: Sequence[str], tags: Sequence[str]
) -> tuple[tuple[tuple[int, int], ...], tuple[str, ...]]:
    """The merges of a `Tree`, and as their labels the relation of the part that each one adds.

    From the deepest up, each head takes in the neighbouring phrases that descend from it. A phrase that is
    cut off from its head (a crossing arc) thus joins the first ancestor that reaches it. Sentences join from
    left to right.
    """
    count = len(words)
    parents = [-1 if relations[word] == SENTENCE else parent for word, parent in enumerate(parents)]
    order = top_down(parents)
    rank = {word: place for place, word in enumerate(order)}
    size, subtree_end = [1] * (count + 1), list(range(1, count + 2))
    for word in reversed(order):
        size[parents[word]] += size[word]
        subtree_end[parents[word]] = max(subtree_end[parents[word]], subtree_end[word])
    sentence_ends = {subtree_end[word] for word in order if parents[word] < 0}

    starting = {word: (word + 1, word) for word in order}  # a phrase's end and head, by its start
    ending = {word + 1: (word, word) for word in order}  # its start and head, by its end
    merges: list[tuple[int, int, int, str]] = []  # each one's start, middle, end and label
    for head in reversed(order):
        start, end, descendants = head, head + 1, range(rank[head] + 1, rank[head] + size[head])
        while True:
            (new_start, left), (new_end, right) = ending.get(start, (0, head)), starting.get(end, (0, head))
            has_left, has_right = rank[left] in descendants, rank[right] in descendants
            # As in CCG, a noun starts with its determiner, a verb with its object, and a full stop is last.
            left_first = tags[head] in _NOMINALS or (new_end in sentence_ends and is_mark(words[right]))
            if has_left and (left_first or not has_right):
                merges.append((new_start, start, end, relations[left]))
                start = new_start
            elif has_right:
                merges.append((start, end, new_end, relations[right]))
                end = new_end
            else:
                break
        starting[start], ending[end] = (end, head), (start, head)
    middle = starting[0][0]
    while middle < count:
        merges.append((0, middle, starting[middle][0], SENTENCE))
        middle = starting[middle][0]

    merges.sort(key=lambda merge: (merge[2], -merge[0]))  # post-order
    spans = [(leaf, leaf + 1) for leaf in range(count)] + [(start, end) for start, _, end, _ in merges]
    node = {span: index for index, span in enumerate(spans)}
    children = tuple((node[start, middle], node[middle, end]) for start, middle, end, _ in merges)
    return children, tuple(label for *_, label in merges)
