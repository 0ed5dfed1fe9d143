"""Labels: classes with one spelling each, numbers, or several classes for a row."""

import math
import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

Label = int | str
Labels = tuple[Any, ...]  # All integers, all text, all measurements, or all tuples of one of these.

MAX_LABEL = 1000
_MANY_VALUES = 20  # Rating scales and grades have fewer steps.
_SEPARATOR = re.compile("[,;|]")
_SEVERAL = (list, tuple, Set, np.ndarray)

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
    if any(issubclass(kind, _SEVERAL) for kind in set(map(type, values))):
        return _read_lists(values, where, from_file)
    labels = [_read_label(value, where, i) for i, value in enumerate(values)]
    counts = Counter(labels)
    if not any(isinstance(value, str) for value in values) and are_continuous(labels):
        return tuple(read_numbers(labels, where).tolist())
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


def read_numbers(labels: Sequence[Any], where: Callable[[int], str]) -> NDArray[np.float64]:
    """The labels as finite numbers."""
    numbers = np.array(list(map(_number, labels)), np.float64)
    for row in np.flatnonzero(~np.isfinite(numbers))[:1].tolist():
        raise ValueError(f"{where(row)}: expected a number as the label, got {reprlib.repr(labels[row])}")
    return numbers


def are_continuous(labels: Sequence[Any]) -> bool:
    """Whether the labels are measurements: numbers that take many values, or that seldom repeat."""
    numbers = np.array(list(map(_number, set(labels))))
    if not np.isfinite(numbers).all():
        return False
    many, seldom_repeat = len(numbers) > _MANY_VALUES, 2 * len(numbers) > len(labels)
    if not (numbers % 1).any():
        return many and seldom_repeat
    return many or (seldom_repeat and bool((numbers % 0.5).any()))


def read_label_sets(labels: Labels, where: Callable[[int], str]) -> tuple[tuple[Label, ...], ...]:
    """Each row's distinct labels. Text is split at commas, semicolons and bars."""
    if labels and not isinstance(labels[0], tuple):
        parts = [[part for part in _SEPARATOR.split(str(label)) if part.strip()] for label in labels]
        labels = read_nested(parts, where, from_file=True)
    return tuple(tuple(dict.fromkeys(row)) for row in labels)


def read_nested(rows: Sequence[Sequence[Any]], where: Callable[[int], str], from_file: bool) -> Labels:
    """Rows of labels, all spelled alike. None stays None."""
    owners = [i for i, row in enumerate(rows) for label in row if label is not None]
    flat = [label for row in rows for label in row if label is not None]
    read = iter(read_labels(flat, lambda i: where(owners[i]), from_file=from_file))
    return tuple(tuple(None if label is None else next(read) for label in row) for row in rows)


def _read_lists(values: Sequence[Any], where: Callable[[int], str], from_file: bool) -> Labels:
    """Several labels for each row. A matrix of 0 and 1 marks them by column."""
    for i, value in enumerate(values):
        if not isinstance(value, _SEVERAL) or any(x is None or isinstance(x, _SEVERAL) for x in value):
            raise ValueError(f"{where(i)}: expected a list of labels in every row, got {reprlib.repr(value)}")
    rows = [sorted(value, key=str) if isinstance(value, Set) else list(value) for value in values]
    matrix = len(set(map(len, rows))) == 1 and len(rows[0]) > 1 and not isinstance(values[0], Set)
    if matrix and all(x in (0, 1) for row in rows for x in row):
        return tuple(tuple(np.flatnonzero(row).tolist()) for row in rows)
    return read_nested(rows, where, from_file)


def _number(label: Any) -> float:
    try:
        return float(label)
    except (TypeError, ValueError, OverflowError):
        return math.nan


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
