"""Numbers as files spell them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Marks between thousands are plain only before a decimal mark of another kind, as in 1,234.5 and 1.234,5.
_GROUPED = r"\d{1,3}(?:(?:[ \xa0\u202f]\d{3})+[.,]\d+|(?:,\d{3})+\.\d+|(?:\.\d{3})+,\d+)"
_NUMBER = re.compile(rf"[-+\u2212]?(?:\d++(?:[.,]\d*)?|\.\d+|{_GROUPED})(?:[eE][-+]?\d+)?")
_PLACEHOLDER = re.compile(r"#?n/?a|nan|-?inf(?:inity)?|null|none|[?-]|#.+[!?]", re.IGNORECASE)
_GROUP_MARK = re.compile(r"[ .,](?=\d{3}[ .,])")
_COULD_BE_THOUSANDS = re.compile(r"\D?[1-9]\d{0,2},\d{3}")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def is_placeholder(text: str) -> bool:
    """Whether a cell is what programs write for a number that is missing, such as NaN or #DIV/0!."""
    return _PLACEHOLDER.fullmatch(text) is not None


def as_numbers(cells: Sequence[Any]) -> NDArray[np.float64]:
    """A column as numbers, with NaN for each cell that is none.

    A comma is a decimal mark, unless all of them could as well mark thousands.

    >>> as_numbers(["1", "0,25", "n/a"]).tolist(), as_numbers(["1,250"]).tolist()
    ([1.0, 0.25, nan], [nan])
    """
    try:
        return np.fromiter(map(float, cells), np.float64, len(cells))
    except (TypeError, ValueError, OverflowError):
        texts = [unicodedata.normalize("NFKC", str(cell)).replace("\N{MINUS SIGN}", "-") for cell in cells]
    texts = [_GROUP_MARK.sub("", text) if is_number(text) else text for text in texts]
    if any("," in text and not _COULD_BE_THOUSANDS.fullmatch(text) for text in texts if is_number(text)):
        texts = [text.replace(",", ".") for text in texts]
    return np.array([float(text) if is_number(text) and "," not in text else math.nan for text in texts])
