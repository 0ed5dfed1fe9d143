"""Class labels: one spelling for each class, however the rows write it."""

import math
import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Label = int | str
Labels = tuple[int, ...] | tuple[str, ...]

MAX_LABEL = 1000

# 1, +1, 1.0, a spreadsheet's 1,00 and NumPy's 1.000e+00.
_INTEGER = re.compile(r"([+-]?[0-9]{1,18})(?:,00?|\.0*)?(?:e\+?0+)?")
_FULL_STOP = re.compile(r"(?<=[^\W\d])\.$")
_PLACEHOLDER = re.compile(r"#?n/?a|nan|-?inf(?:inity)?|null|none|[?-]|#.+[!?]")


def label_key(label: Label) -> Label:
    """What all spellings of one class have in common.

    >>> label_key(" Very  Good."), label_key("1.0")
    ('very good', 1)
    """
    text = unicodedata.normalize("NFKC", " ".join(str(label).split()).casefold())
    number = _INTEGER.fullmatch(text)
    return int(number[1]) if number else _FULL_STOP.sub("", text)


def read_labels(values: Sequence[Any], where: Callable[[int], str], *, from_file: bool = False) -> Labels:
    """Integers if all the values are, or else text, each class in its commonest spelling.

    In a file, text that spells an integer is an integer.
    """
    labels = [_read_label(value, where, i) for i, value in enumerate(values)]
    counts = Counter(labels)
    keys = {label: label_key(label) for label in counts}
    words = [label for label, key in keys.items() if isinstance(key, str)]
    placeholders = all(_PLACEHOLDER.fullmatch(str(keys[word])) for word in words)
    if from_file and 0 < len(words) < len(keys) and placeholders:
        raise ValueError(
            f"{where(labels.index(words[0]))}: the label is missing: the others are numbers, "
            f"and this is {words[0]!r:.60}; label the row or remove it"
        )
    if all(isinstance(label, int) for label in counts):
        return tuple(int(label) for label in labels)
    if from_file and not words:
        return tuple(int(keys[label]) for label in labels)
    spellings = {keys[label]: str(label) for label in sorted(counts, key=lambda x: (counts[x], str(x)))}
    return tuple(spellings[keys[label]] for label in labels)


def _read_label(value: Any, where: Callable[[int], str], row: int) -> Label:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    if isinstance(value, float) and not math.isnan(value):
        return str(value)
    if isinstance(value, str) and len(value) > MAX_LABEL:
        raise ValueError(f"{where(row)}: the label has over {MAX_LABEL:,} characters; check --label-column")
    if isinstance(value, str) and value.strip():
        return " ".join(value.split())
    if value is None or isinstance(value, str | float):
        raise ValueError(f"{where(row)}: the label is missing; label the row or remove it")
    raise ValueError(f"{where(row)}: expected one integer or text as the label, got {reprlib.repr(value)}")
