"""Tells texts that are strings of symbols, such as DNA, from texts made of words."""

import re
from collections.abc import Sequence

_NUCLEOTIDES = re.compile(r"[ACGTUNRYKMSW\s.*-]+", re.IGNORECASE)
_RESIDUES = re.compile(r"[A-Z\s.*-]+|[a-z\s.*-]+")
_SAMPLE = 1000
# The mean length of a run without spaces from which it is hardly a word: in the letters ACGTU, in capitals
# or symbols, and in any letters.
_BASES, _SYMBOLS, _LETTERS = 6, 8, 20


def are_sequences(texts: Sequence[str]) -> bool:
    """Whether the texts are DNA, RNA or protein.

    >>> are_sequences(["acgtggca", "ttgacn"]), are_sequences(["MKVLAAGA", "MSTNPKPQ"])
    (True, True)
    """
    sample = _sample(texts)
    if not sample or not all(_NUCLEOTIDES.fullmatch(text) or _RESIDUES.fullmatch(text) for text in sample):
        return False
    runs = " ".join(sample).split()
    letters = "".join(runs)
    length = len(letters) / len(runs)
    if sum(map(letters.upper().count, "ACGTUN")) >= 0.9 * len(letters):
        return length >= _BASES
    return length >= (_SYMBOLS if letters.isupper() and len(runs) == len(sample) else _LETTERS)


def are_unbroken(texts: Sequence[str]) -> bool:
    """Whether most texts would be one word that no other row has, as bit strings and formulas would."""
    sample = _sample(texts)
    unbroken = {text for text in sample if text.isascii() and len(text.split()) == 1}
    return len(unbroken) > max(0.9 * len(set(sample)), 2) and sum(map(len, unbroken)) >= _SYMBOLS * len(
        unbroken
    )


def _sample(texts: Sequence[str]) -> Sequence[str]:
    return [text[:_SAMPLE] for text in texts[:: len(texts) // _SAMPLE + 1]]
