"""Labels: classes with one spelling each, numbers, or several classes for a row."""

import math
import re
import reprlib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from qtn.data.numerals import as_numbers, is_number, is_placeholder

Label = int | str
Labels = tuple[Any, ...]  # All integers, all text, all measurements, or all tuples of one of these.
Spellings = Literal["keep", "merge"] | None
Where = Callable[[int], str]  # Names a row in an error.

MAX_LABEL = 1000
_MANY_VALUES = 20  # Rating scales and grades have fewer steps.
_STRAY = 0.01  # Up to this share of measurements may be mistyped.
_RARE = 0.1  # A spelling with up to this share of the commonest one's rows is a slip.

_SEVERAL = (list, tuple, Set, np.ndarray)
_SEPARATOR = re.compile("[,;|]")
_INTEGER = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,17}))(?:\.0*)?(?:e\+?0+)?")  # 1, +1, 1.0, 1.000e+00, not 01
_COMMA_ZERO = re.compile(r"([+-]?\d+)[,.]00?")  # A spreadsheet's 1,00.
_FULL_STOP = re.compile(r"(?<=[^\W\d])\.$")


def label_key(label: Label) -> Label:
    """What all spellings of one class have in common.

    >>> label_key(" Very  Good."), label_key("1.0"), label_key("01")
    ('very good', 1, '01')
    """
    text = unicodedata.normalize("NFKC", " ".join(str(label).split()).casefold()).replace("\u2212", "-")
    number = _INTEGER.fullmatch(text)
    return int(number[1]) if number else _FULL_STOP.sub("", text)


def read_labels(values: Sequence[Any], where: Where, *, from_file: bool = False) -> Labels:
    """Integers if all the values are, floats for measurements, tuples for lists, or else text as written.

    In a file, text that spells an integer is an integer.
    """
    if any(issubclass(kind, _SEVERAL) for kind in set(map(type, values))):
        return _read_lists(values, where, from_file)
    if from_file and _some_have_none(values):
        return read_nested([_parts(value or "") for value in values], where, from_file=True)
    labels = [_read_label(value, where, i) for i, value in enumerate(values)]
    distinct = dict.fromkeys(labels)
    if all(isinstance(label, int) for label in distinct):
        return tuple(labels)
    if not any(isinstance(value, str) for value in values) and are_continuous(labels):
        return tuple(map(float, labels))
    if not from_file:
        return tuple(map(str, labels))
    if all(_COMMA_ZERO.fullmatch(str(label)) for label in distinct):
        return tuple(int(str(label).replace(",", ".").partition(".")[0]) for label in labels)
    keys = {label: label_key(label) for label in distinct}
    words = [label for label, key in keys.items() if isinstance(key, str)]
    gaps = {word for word in words if is_placeholder(str(keys[word]))}
    if 0 < len(gaps) < len(keys) and all(word in gaps or is_number(str(word)) for word in words):
        row = next(i for i, label in enumerate(labels) if label in gaps)
        raise ValueError(
            f"{where(row)}: the label is missing: the others are numbers, "
            f"and this is {labels[row]!r:.60}; label the row or remove it"
        )
    return tuple(map(str, labels) if words else map(keys.__getitem__, labels))


def unify_spellings(labels: Labels, where: Where, spellings: Spellings) -> Labels:
    """Labels that differ only in case or a full stop, under their commonest spelling.

    A rare spelling is a slip. Several common ones may be classes of their own, as the genotypes AA, Aa and aa
    are: they are if the labels have no other class, and otherwise `spellings` must say.
    """
    several = bool(labels) and isinstance(labels[0], tuple)
    counts = Counter(x for row in labels for x in row) if several else Counter(labels)
    groups = defaultdict(list)
    for label in sorted(
        (x for x in counts if isinstance(x, str)), key=lambda x: (counts[x], x), reverse=True
    ):
        groups[label_key(label)].append(label)
    renamed: dict[str, str] = {}
    for key, (usual, *others) in groups.items():
        # In a handful of rows, a single use is a slip too, if the usual spelling has the majority.
        lead = 2 * counts[usual] - sum(counts[x] for x in (usual, *others)) + (len(groups) > 1)
        common = [x for x in others if counts[x] > max(_RARE * counts[usual], lead > 0)]
        if isinstance(key, int) or spellings == "merge" or (spellings is None and not common):
            renamed |= dict.fromkeys(others, usual)
        elif spellings is None and len(groups) > 1:
            row = next(i for i, x in enumerate(labels) if common[0] in (x if several else [x]))
            uses = " and ".join(f"{x!r:.60} ({counts[x]:,} rows)" for x in (usual, common[0]))
            raise ValueError(
                f"{where(row)}: the labels {uses} could be one class or two; "
                "set --label-spellings merge or --label-spellings keep"
            )
    if not renamed:
        return labels
    if several:
        return tuple(tuple(renamed.get(x, x) for x in row) for row in labels)
    return tuple(renamed.get(label, label) for label in labels)


def match_classes(labels: Iterable[Label], classes: Sequence[Label]) -> dict[Label, int | None]:
    """Each label's position in `classes`: as written, or else as the only class that it is a spelling of."""
    exact = {str(name): i for i, name in enumerate(classes)}
    keys = list(map(label_key, classes))
    counts = Counter(keys)
    loose = {key: i for i, key in enumerate(keys) if counts[key] == 1}
    numbered = all(isinstance(name, int) for name in classes)  # Then 01 can only mean 1.

    def position(label: Label) -> int | None:
        key = label_key(label)
        key = int(key) if numbered and str(key).isdecimal() else key
        return exact.get(str(label), loose.get(key))

    return {label: position(label) for label in dict.fromkeys(labels)}


def read_numbers(labels: Sequence[Any], where: Where) -> NDArray[np.float64]:
    """The labels as finite numbers."""
    numbers = as_numbers(labels)
    for row in np.flatnonzero(~np.isfinite(numbers))[:1].tolist():
        got = reprlib.repr(labels[row])
        raise ValueError(f"{where(row)}: expected a number such as 1234.5 as the label, got {got}")
    return numbers


def are_continuous(labels: Sequence[Any]) -> bool:
    """Whether the labels are measurements: numbers that take many values, or that seldom repeat.

    A stray cell such as "about 3" does not turn them into classes.
    """
    counts = Counter(labels)
    numbers = as_numbers(list(counts))
    is_stray = ~np.isfinite(numbers)
    if np.fromiter(counts.values(), int)[is_stray].sum() > max(_STRAY * len(labels), len(counts) > 3):
        return False
    numbers = numbers[~is_stray]
    many, seldom_repeat = len(numbers) > _MANY_VALUES, 2 * len(numbers) > len(labels)
    if not (numbers % 1).any():
        return many and seldom_repeat
    return many or (seldom_repeat and bool((numbers % 0.5).any()))


def read_label_sets(labels: Labels, where: Where) -> Labels:
    """Each row's labels. Text is split at commas, semicolons and bars."""
    if labels and not isinstance(labels[0], tuple):
        return read_nested([_parts(str(label)) for label in labels], where, from_file=True)
    return labels


def read_nested(rows: Sequence[Sequence[Any]], where: Where, from_file: bool) -> Labels:
    """Rows of labels, all of one type. None stays None."""
    owners = [i for i, row in enumerate(rows) for label in row if label is not None]
    flat = [label for row in rows for label in row if label is not None]
    read = iter(read_labels(flat, lambda i: where(owners[i]), from_file=from_file))
    return tuple(tuple(None if label is None else next(read) for label in row) for row in rows)


def _parts(cell: str) -> list[str]:
    """The labels in `a, b`, `a|b` or, as pandas writes a list, `['a', 'b']`."""
    listed = cell.startswith("[") and cell.endswith("]")
    parts = _SEPARATOR.split(cell[1:-1] if listed else cell)
    return list(filter(None, (part.strip(" '\"" if listed else None) for part in parts)))


def _some_have_none(cells: Sequence[Any]) -> bool:
    """Whether blank cells are rows without any label, as other cells list labels that recur."""
    if "" not in cells and None not in cells:
        return False
    if not all(isinstance(cell, str | None) for cell in cells):
        return False
    lists = [_parts(cell) for cell in set(cells) if cell]
    uses = Counter(label for labels in lists for label in labels)
    several = [labels for labels in lists if len(labels) > 1]
    return any(uses[labels[0]] > 1 and uses[labels[1]] > 1 for labels in several)


def _read_lists(values: Sequence[Any], where: Where, from_file: bool) -> Labels:
    """Several labels for each row. A matrix of 0 and 1 marks them by column."""
    for i, value in enumerate(values):
        if not isinstance(value, _SEVERAL) or any(x is None or isinstance(x, _SEVERAL) for x in value):
            raise ValueError(f"{where(i)}: expected a list of labels in every row, got {reprlib.repr(value)}")
    rows = [sorted(value, key=str) if isinstance(value, Set) else list(value) for value in values]
    matrix = len(set(map(len, rows))) == 1 and len(rows[0]) > 1 and not isinstance(values[0], Set)
    if matrix and all(x in (0, 1) for row in rows for x in row):
        return tuple(tuple(np.flatnonzero(row).tolist()) for row in rows)
    return read_nested(rows, where, from_file)


def _read_label(value: Any, where: Where, row: int) -> Label:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    if isinstance(value, float) and not math.isnan(value):
        return str(value)
    if isinstance(value, str) and len(value) > MAX_LABEL:
        raise ValueError(f"{where(row)}: the label has over {MAX_LABEL:,} characters; check --label-column")
    if isinstance(value, str) and value.strip():
        return unicodedata.normalize("NFC", " ".join(value.split()))
    if value is None or isinstance(value, str | float):
        raise ValueError(f"{where(row)}: the label is missing; label the row or remove it")
    raise ValueError(f"{where(row)}: expected a number or text as the label, got {reprlib.repr(value)}")
