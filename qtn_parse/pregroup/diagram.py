"""Pregroup diagrams: states side by side, and cups between their legs."""

import reprlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from qtn_parse.pregroup.types import Type, are_adjoint, split_type

Kind = Literal["word", "rule", "spider"]


@dataclass(frozen=True, slots=True)
class Word:
    """A state with one leg for each simple type.

    A "word" is trained. So is a "rule": the box of a unary rule, whose legs are the right adjoint of its
    input type and then its output type. A "spider" is a fixed copy tensor; with two legs it is a cap.

    >>> Word("cooks", ("n.r", "s", "n.l")).key
    'cooks:n.r s n.l'
    """

    word: str
    type: Type
    kind: Kind = "word"

    def __post_init__(self) -> None:
        if not isinstance(self.word, str):
            raise ValueError(f"Expected a word as text, got {reprlib.repr(self.word)}.")
        if self.kind not in get_args(Kind):
            raise ValueError(f"Expected a kind among {get_args(Kind)}, got {reprlib.repr(self.kind)}.")
        listed = isinstance(self.type, list | tuple) and all(isinstance(leg, str) for leg in self.type)
        if not listed or not self.type:
            raise ValueError(
                f"Expected the type of {self.word!r:.60} as a list such as ['n.r', 's'], "
                f"got {reprlib.repr(self.type)}."
            )
        object.__setattr__(self, "type", tuple(self.type))
        bases = {split_type(leg)[0] for leg in self.type}
        if self.kind == "spider" and len(bases) > 1:
            raise ValueError(
                f"Expected a spider's legs to have one base type, got {' '.join(self.type):.60}."
            )

    @property
    def key(self) -> str:
        """The name of this state's angles. Only a word's has its type straight after a colon."""
        legs = " ".join(self.type)
        return f"{self.word}:{legs}" if self.kind == "word" else f"[{self.word}] {legs}"


@dataclass(frozen=True, slots=True, init=False)
class Diagram:
    """States, cups and outputs. Positions count the legs of all states, from 0.

    Cups may cross, and may join two legs of one state. `outputs` orders the legs that no cup touches, by
    default from left to right.

    >>> Diagram([Word("Ada", ("n",)), Word("runs", ("n.r", "s"))], [(0, 1)]).output_type
    ('s',)
    """

    words: tuple[Word, ...]
    cups: tuple[tuple[int, int], ...]
    outputs: tuple[int, ...]

    def __init__(
        self, words: Iterable[Word], cups: Iterable[Iterable[int]], outputs: Iterable[int] | None = None
    ) -> None:
        object.__setattr__(self, "words", tuple(words))
        if not self.words:
            raise ValueError("Expected a diagram with at least one word, got none.")
        legs = self.legs
        object.__setattr__(self, "cups", tuple(sorted(_checked_cup(cup, legs) for cup in cups)))
        uses = Counter(position for cup in self.cups for position in cup)
        if shared := [position for position, count in uses.items() if count > 1]:
            raise ValueError(f"Expected at most one cup on each leg, got several on position {shared[0]}.")
        free = tuple(position for position in range(len(legs)) if position not in uses)
        object.__setattr__(self, "outputs", free if outputs is None else _positions(outputs, len(legs)))
        if tuple(sorted(self.outputs)) != free:
            raise ValueError(
                f"Expected the outputs to be the free positions {reprlib.repr(free)} in some order, "
                f"got {reprlib.repr(self.outputs)}."
            )

    @property
    def legs(self) -> Type:
        """The simple type at each position."""
        return tuple(leg for word in self.words for leg in word.type)

    @property
    def output_type(self) -> Type:
        """The simple types of the outputs."""
        legs = self.legs
        return tuple(legs[position] for position in self.outputs)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Diagram":
        """Read the form of `to_dict`, in which "kind" and "outputs" are optional."""
        try:
            words = [Word(word["word"], word["type"], word.get("kind", "word")) for word in data["words"]]
            return cls(words, data["cups"], data.get("outputs"))
        except (KeyError, TypeError) as error:
            raise ValueError(
                'Expected a diagram as {"words": [{"word": ..., "type": [...]}, ...], '
                f'"cups": [[i, j], ...]}}, got {reprlib.repr(data)}.'
            ) from error

    def to_dict(self) -> dict[str, Any]:
        """The diagram as plain JSON data."""
        return {
            "words": [{"word": word.word, "type": list(word.type), "kind": word.kind} for word in self.words],
            "cups": [list(cup) for cup in self.cups],
            "outputs": list(self.outputs),
        }


def _positions(values: Iterable[int], count: int) -> tuple[int, ...]:
    positions = tuple(values)
    if not all(type(position) is int and 0 <= position < count for position in positions):
        raise ValueError(f"Expected positions from 0 to {count - 1}, got {reprlib.repr(positions)}.")
    return positions


def _checked_cup(cup: Iterable[int], legs: Type) -> tuple[int, int]:
    ends = sorted(_positions(cup, len(legs)))
    if len(ends) != 2:
        raise ValueError(f"Expected a cup to join two positions, got {reprlib.repr(ends)}.")
    left, right = ends
    if not are_adjoint(legs[left], legs[right]):
        raise ValueError(
            f"Expected the cup {ends} to join a type and its adjoint, "
            f"got {legs[left]:.60} and {legs[right]:.60}."
        )
    return left, right
