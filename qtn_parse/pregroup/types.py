"""Pregroup types: tuples of simple types such as "n", "n.r" and "s.l.l"."""

import re
from functools import lru_cache

Type = tuple[str, ...]

_SIMPLE = re.compile(r"([A-Za-z]\w*)((?:\.l)*|(?:\.r)*)")


@lru_cache(maxsize=4096)
def split_type(simple: str) -> tuple[str, int]:
    """The base of a simple type and its winding: +1 for each right adjoint, -1 for each left one.

    >>> split_type("n.l.l")
    ('n', -2)
    """
    match = _SIMPLE.fullmatch(simple)
    if not match:
        raise ValueError(f"Expected a simple type such as 'n', 'n.r' or 's.l.l', got {simple[:40]!r}.")
    return match[1], match[2].count("r") - match[2].count("l")


def wind(simple: str, turns: int) -> str:
    """A simple type after `turns` right adjoints (left ones if negative)."""
    base, winding = split_type(simple)
    winding += turns
    return base + (".r" if winding > 0 else ".l") * abs(winding)


def left_adjoint(type: Type) -> Type:
    """The type that cancels `type` from its left."""
    return tuple(wind(simple, -1) for simple in reversed(type))


def right_adjoint(type: Type) -> Type:
    """The type that cancels `type` from its right.

    >>> right_adjoint(("n.r", "s"))
    ('s.r', 'n.r.r')
    """
    return tuple(wind(simple, 1) for simple in reversed(type))


@lru_cache(maxsize=4096)
def are_adjoint(first: str, second: str) -> bool:
    """Whether one simple type is the left or right adjoint of the other."""
    return second in (wind(first, -1), wind(first, 1))
