"""The reader of NLTK's CCG lexicon format.

NLTK's own reader is several times slower, names no line in its errors, and fails on a word such as "C#".
"""

import re
from typing import NamedTuple

from qtn_parse.ccg.category import Category, check_size, is_slash, parse_category, split_atom

VARIABLE = "var"

_DEFINITION = re.compile(r"(?P<name>\S+?)\s*(?P<arrow>::|[-=]{1,8}>)(?P<category>[^#{]*)(?:[#{].*)?")


class Lexicon(NamedTuple):
    """The categories that a sentence may have, and those of each word, both from the preferred one down."""

    goals: tuple[Category, ...]
    entries: dict[str, tuple[Category, ...]]


def read_lexicon(text: str) -> Lexicon:
    r"""Read primitives (`:- S, N`), families (`Det :: NP/N`) and entries (`the => Det`).

    Comments (`# ...`) and semantics (`{...}`) are passed over.

    >>> print(*read_lexicon(":- S, N \n Verb :: S\\N \n runs => Verb \n runs => Verb/N").entries["runs"])
    S\N (S\N)/N
    """
    primitives: dict[str, Category] = {}
    families: dict[str, Category] = {}
    entries: dict[str, dict[Category, None]] = {}
    for number, line in enumerate(map(str.strip, text.removeprefix("\ufeff").splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        try:
            if definition := _DEFINITION.fullmatch(line):
                category = _expand(parse_category(definition["category"].strip()), primitives, families)
                if definition["arrow"] == "::":
                    families[definition["name"]] = category
                else:
                    entries.setdefault(definition["name"], {})[category] = None
            else:
                primitives |= _read_primitives(line)
        except ValueError as error:
            raise ValueError(f"line {number} of the lexicon: {error}") from error
    if not primitives or not entries:
        raise ValueError("Expected a lexicon with primitives (':- S, N') and entries ('word => N').")
    start, *others = primitives.values()
    goals = (start, *(category for category in others if category.type == ("n",)))
    return Lexicon(goals, {word: tuple(categories) for word, categories in entries.items()})


def _read_primitives(line: str) -> dict[str, Category]:
    names = [name.strip() for name in line[2:].partition("#")[0].split(",")]
    if not line.startswith(":-") or not all(name.isalnum() for name in names):
        raise ValueError(
            f"Expected ':- S, N', 'Family :: category' or 'word => category', got {line[:60]!r}."
        )
    return {name: parse_category(name) for name in names}


def _expand(category: Category, primitives: dict[str, Category], families: dict[str, Category]) -> Category:
    """Write out the families in a category, and check that its other atoms are declared."""
    symbols: list[str] = []
    for symbol in category.symbols:
        name = split_atom(symbol)[0]
        if name in families:
            symbols += families[name].symbols
        elif is_slash(symbol) or symbol == VARIABLE or name in primitives or name in ",.;:":
            symbols.append(symbol)
        else:
            raise ValueError(f"Expected a primitive or a family, got {name!r:.60}. Declare it above.")
    return check_size(Category(tuple(symbols)))
