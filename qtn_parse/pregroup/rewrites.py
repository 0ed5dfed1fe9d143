"""Rewrites that replace function words by fixed wiring (Khatri 2022, appendix A, after lambeq)."""

from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType

from qtn_parse.pregroup.diagram import Word
from qtn_parse.pregroup.types import Type, left_adjoint, right_adjoint

# The states that stand for a word, each with the places that its legs take in the word's type.
Pieces = list[tuple[Word, tuple[int, ...]]]
Rewrite = Callable[[Word], Pieces | None]


def spider(legs: Type) -> Word:
    """A copy tensor; with two legs, a cap."""
    return Word("cap" if len(legs) == 2 else "spider", legs, "spider")


def _spider_on(word: Word, *places: int) -> tuple[Word, tuple[int, ...]]:
    return spider(tuple(word.type[place] for place in places)), places


def _determiner(word: Word) -> Pieces | None:
    """An article passes its noun through."""
    matches = word.type == ("n", "n.l") and word.word.lower() in ("a", "an", "the")
    return [_spider_on(word, 0, 1)] if matches else None


def _connector(word: Word) -> Pieces | None:
    """A connector passes its sentence through."""
    connectors = ("and", "but", "however", "if", "that", "whether")
    matches = word.type == ("s", "s.l") and word.word.lower() in connectors
    return [_spider_on(word, 0, 1)] if matches else None


def _coordination(word: Word) -> Pieces | None:
    """The word "and" multiplies its conjuncts element by element: one spider for each of their wires."""
    width = len(word.type) // 3
    conjunct = word.type[width : 2 * width]
    if word.word.lower() != "and" or word.type != right_adjoint(conjunct) + conjunct + left_adjoint(conjunct):
        return None
    return [_spider_on(word, width - 1 - wire, width + wire, 3 * width - 1 - wire) for wire in range(width)]


def _prepositional_phrase(word: Word) -> Pieces | None:
    """A preposition that modifies a verb phrase passes the subject through."""
    if word.type != ("s.r", "n.r.r", "n.r", "s", "n.l"):
        return None
    return [(Word(word.word, ("s.r", "s", "n.l")), (0, 3, 4)), _spider_on(word, 1, 2)]


REWRITES: Mapping[str, Rewrite] = MappingProxyType(
    {
        "determiner": _determiner,
        "connector": _connector,
        "coordination": _coordination,
        "prepositional_phrase": _prepositional_phrase,
    }
)


def find_rewrites(names: Iterable[str]) -> list[Rewrite]:
    """The rewrites with these names."""
    try:
        return [REWRITES[name] for name in ([names] if isinstance(names, str) else names)]
    except KeyError as error:
        raise ValueError(f"Expected rewrites among {', '.join(REWRITES)}, got {error}.") from None


def rewrite(word: Word, rewrites: Iterable[Rewrite]) -> Pieces:
    """The pieces of the first rewrite that matches a word, or else the word itself."""
    matches = filter(None, (candidate(word) for candidate in rewrites))
    return next(matches, [(word, tuple(range(len(word.type))))])
