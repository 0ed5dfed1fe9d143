"""Keeps users' text from running as a formula when a spreadsheet opens a CSV file."""

import re
from typing import Any

from qtn.data.numerals import is_number

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@\uff0d\uff0b\uff1d\uff20]")


def inert(cell: Any) -> Any:
    """A cell for a CSV file. Text that would start a formula gains an apostrophe; numbers stay as they are.

    >>> inert("=1+1"), inert("-1"), inert(-0.5), inert("fine")
    ("'=1+1", '-1', -0.5, 'fine')
    """
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) and not is_number(cell) else cell
