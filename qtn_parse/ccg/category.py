"""CCG categories, and the pregroup types that they stand for."""

import re
from functools import lru_cache
from typing import NamedTuple

from qtn_parse.pregroup.types import Type, left_adjoint, right_adjoint

MAX_ATOMS = 128
CONJ_TAG = "[conj]"

# A slash may carry NLTK's restrictions; they differ from the categories "." and "," in what follows them.
_SYMBOL = re.compile(
    r"\s*(?:(?P<slash>[/\\](?:[.,_]{1,2}(?=\s*[A-Za-z(]))?)"
    r"|(?P<atom>[A-Za-z][A-Za-z0-9]{0,99}(?:\[[^\[\]\s]{1,200}\])?|[,.;:])"
    r"|(?P<other>\S))"
)
_PUNCTUATION = frozenset({",", ".", ";", ":", "lrb", "rrb", "lqu", "rqu", "punc"})
_MISPRINTS = {r"((S[b]\NP)/NP)/": r"(S[b]\NP)/NP"}  # in CCGbank itself
_BASES = {"np": "n", "pp": "p"}


class Category(NamedTuple):
    r"""A category, flat, in prefix order: a slash, then its result, then its argument.

    >>> verb = parse_category(r"(S[dcl]\NP)/NP")
    >>> verb.symbols
    ('/', '\\', 'S[dcl]', 'NP', 'NP')
    >>> print(verb.result, verb.plain, verb.type)
    S[dcl]\NP (s\n)/n ('n.r', 's', 'n.l')
    """

    symbols: tuple[str, ...]

    @property
    def slash(self) -> str:
        """The side on which a function takes its argument, or "" for an atom."""
        return self.symbols[0][0] if len(self.symbols) > 1 else ""

    @property
    def restrictions(self) -> str:
        """NLTK's marks on a function's slash: "," forbids composition and "." forbids crossing."""
        return self.symbols[0][1:]

    @property
    def result(self) -> "Category":
        """What a function returns."""
        return self.part(1)

    @property
    def argument(self) -> "Category":
        """What a function takes."""
        return self.part(1 + len(self.result.symbols))

    @property
    def plain(self) -> "Category":
        """The category without features or restrictions, and with base types for atoms."""
        return _plain(self)

    @property
    def type(self) -> Type:
        """The pregroup type. That of punctuation is empty."""
        return _type(self)

    @property
    def is_punctuation(self) -> bool:
        """Whether this is the category of a punctuation mark."""
        return self.plain.symbols[0] in _PUNCTUATION

    @property
    def is_conjunction(self) -> bool:
        """Whether this is the category `conj`."""
        return self.plain.symbols == ("conj",)

    def part(self, start: int) -> "Category":
        """The category that begins at one of the symbols."""
        end, missing = start, 1
        while missing:
            missing += 1 if is_slash(self.symbols[end]) else -1
            end += 1
        return Category(self.symbols[start:end])

    def taking(self, slash: str, argument: "Category") -> "Category":
        """The function from `argument` to this category."""
        return Category((slash, *self.symbols, *argument.symbols))

    def __str__(self) -> str:
        texts: list[str] = []
        for symbol in reversed(self.symbols):
            texts.append(f"({texts.pop()}{symbol}{texts.pop()})" if is_slash(symbol) else symbol)
        return texts[0][1:-1] if self.slash else texts[0]


def is_slash(symbol: str) -> bool:
    """Whether a symbol of a category is a slash, not an atom."""
    return symbol[0] in "/\\"


def split_atom(atom: str) -> tuple[str, frozenset[str]]:
    """An atom's name and features."""
    name, _, features = atom.removesuffix("]").partition("[")
    return name, frozenset(features.split(",")) - {""}


def check_size(category: Category) -> Category:
    """Refuse a category of more than `MAX_ATOMS` atoms."""
    if len(category.symbols) >= 2 * MAX_ATOMS:
        raise ValueError(f"Expected a category of at most {MAX_ATOMS} atoms, got a larger one.")
    return category


@lru_cache(maxsize=4096)
def parse_category(text: str) -> Category:
    r"""Read a category. Slashes group to the left, and CCGbank's `X[conj]` is `X\X`."""
    malformed = ValueError(rf"Expected a category such as (S\NP)/NP, got '{_shown(text)}'.")
    text = _MISPRINTS.get(text, text)
    body = text.strip().removesuffix(CONJ_TAG)
    # For each open bracket: the category so far, and the slash that waits for its argument.
    outer: list[tuple[Category | None, str]] = []
    current: Category | None = None
    slash = ""
    for match in _SYMBOL.finditer(body):
        complete = current is not None and not slash
        if match["slash"] and complete:
            slash = match["slash"]
            continue
        if match["other"] == "(" and not complete:
            outer.append((current, slash))
            current, slash = None, ""
            continue
        if match["atom"] and not complete:
            operand = Category((match["atom"],))
        elif match["other"] == ")" and current and complete and outer:
            operand = current
            current, slash = outer.pop()
        else:
            raise malformed
        current, slash = check_size(current.taking(slash, operand)) if current else operand, ""
    if current is None or slash or outer:
        raise malformed
    return current if body == text.strip() else check_size(current.taking("\\", current))


def _shown(text: str) -> str:
    """The start of a text, with control characters escaped but backslashes as they are."""
    return repr(text[:60])[1:-1].replace("\\\\", "\\")


@lru_cache(maxsize=4096)
def _plain(category: Category) -> Category:
    names = (symbol[0] if is_slash(symbol) else split_atom(symbol)[0].lower() for symbol in category.symbols)
    return Category(tuple(_BASES.get(name, name) for name in names))


@lru_cache(maxsize=4096)
def _type(category: Category) -> Type:
    types: list[Type] = []
    for symbol in reversed(category.plain.symbols):
        if is_slash(symbol):
            result, argument = types.pop(), types.pop()
            forward = symbol == "/"
            types.append(result + left_adjoint(argument) if forward else right_adjoint(argument) + result)
        else:
            types.append(() if symbol in _PUNCTUATION else (symbol,))
    return types[0]
