"""The reader of CoNLL-U, the format of Universal Dependencies."""

import re
from itertools import groupby
from typing import NamedTuple

from qtn_parse.dependency.tree import DependencyTree, WordError

_COLUMNS = 10
# A token that stands for several words ("3-4") and an empty node ("5.1") are no part of the basic tree.
_NO_WORD = re.compile(r"[0-9]+[-.][0-9]+")


class Sentence(NamedTuple):
    """A sentence's first line (from 1), its tree, and its comments of the form `# name = value`."""

    line: int
    tree: DependencyTree
    comments: dict[str, str]


def read_conllu(text: str) -> list[Sentence]:
    r"""Read all sentences in a file's text. An error names its line.

    >>> (sentence,) = read_conllu("# label = yes\n1\tGo\tgo\tVERB\t_\t_\t0\troot\t_\t_")
    >>> sentence.tree.words, sentence.comments
    (('Go',), {'label': 'yes'})
    """
    lines = enumerate((line.lstrip("\ufeff").strip() for line in text.split("\n")), 1)
    blocks = (list(block) for filled, block in groupby(lines, lambda item: bool(item[1])) if filled)
    sentences, comments = [], []
    for block in blocks:
        if all(line.startswith("#") for _, line in block):  # These go with the next sentence.
            comments = block
        else:
            sentences.append(_sentence(comments, block))
            comments = []
    return sentences


def _sentence(earlier: list[tuple[int, str]], block: list[tuple[int, str]]) -> Sentence:
    comments = _named(earlier) | _named(block)
    numbers: list[int] = []
    words: list[tuple[str, int, str, str]] = []
    for number, line in block:
        fields = [field.strip() for field in line.split("\t")] if "\t" in line else line.split()
        if line.startswith("#") or _NO_WORD.fullmatch(fields[0]):
            continue
        if len(fields) != _COLUMNS:
            raise ValueError(
                f"line {number}: Expected {_COLUMNS} columns with tabs between them, or a comment that "
                f"starts with #, got {len(fields)} in {line[:60]!r}."
            )
        id_, form, _, tag, _, _, head, relation, _, _ = fields
        if id_ != str(len(words) + 1):
            raise ValueError(
                f"line {number}: Expected the word ID {len(words) + 1}, got {id_[:20]!r}. "
                "Number each sentence from 1, and leave a blank line between sentences."
            )
        if not re.fullmatch("[0-9]{1,9}", head):
            raise ValueError(
                f"line {number}: Expected the ID of a word, or 0, as the head of {form[:60]!r}, "
                f"got {head[:20]!r}."
            )
        numbers.append(number)
        words.append((form, int(head), relation, tag))
    if not words:
        raise ValueError(f"line {block[0][0]}: Expected a sentence with at least one word, got none.")
    try:
        return Sentence(block[0][0], DependencyTree(*zip(*words, strict=True)), comments)
    except WordError as error:
        raise ValueError(f"line {numbers[error.word]}: {error}") from None


def _named(block: list[tuple[int, str]]) -> dict[str, str]:
    parts = (line[1:].partition("=") for _, line in block if line.startswith("#"))
    return {name.strip(): value.strip() for name, equals, value in parts if equals}
