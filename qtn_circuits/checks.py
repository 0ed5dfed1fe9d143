"""Checks on settings, with errors that say what was expected and what came."""

import numbers
from collections.abc import Iterable
from typing import Any


def whole(value: Any, name: str, least: int) -> int:
    """The value, if it is a whole number from `least` up."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"Expected {name} to be a whole number from {least} up; got {value!r}.")
    return int(value)


def one_of(value: Any, name: str, options: Iterable[str]) -> str:
    """The value, if it is among the options."""
    if value not in tuple(options):
        raise ValueError(f"Expected {name} to be one of {', '.join(options)}; got {value!r}.")
    return value
