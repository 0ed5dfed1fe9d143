"""DisCoCat (Khatri 2022, chapters 3 and 4): word states joined by the cups of a pregroup diagram."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import equinox as eqx

from qtn_circuits import Box, Kind, Program, Scheme
from qtn_circuits.checks import whole
from qtn_circuits.lowering import Binding, lower_states
from qtn_circuits.scheme import BoxType
from qtn_parse import Diagram, Word, split_type

from ..data.vocabulary import UNKNOWN
from .base import AbstractWiring

Leg = tuple[int, ...]  # the wires of one simple type


def _widths(qubits: int | Mapping[str, int] | Iterable[tuple[str, int]]) -> tuple[tuple[str, int], ...]:
    if not isinstance(qubits, Mapping | tuple):
        qubits = dict.fromkeys("ns", whole(qubits, "qubits", 1))
    widths = {"n": 1, "s": 1, **dict(qubits)}
    return tuple((base, whole(widths[base], f"the qubits of type {base}", 0)) for base in sorted(widths))


class Pregroup(AbstractWiring):
    """Each word is a state on the wires of its type, and the wires that no cup touches are measured.

    Every wire of the scheme is one qubit, so a type takes as many wires as it has qubits. Words of one width
    share a table, such as "words 3". A key is a word with its type, such as "hunt:n.r s n.l".

    Attributes:
        qubits: for every base type, or by base type as in {"n": 1, "s": 0}. Unlisted types are as wide as n.
        own_tables: types that get a table of their own, such as "words n.r s n.l".
    """

    qubits: tuple[tuple[str, int], ...] = eqx.field(static=True, default=1, converter=_widths)
    own_tables: tuple[str, ...] = eqx.field(static=True, default=())

    family = name = "DisCoCat"
    syntactic = True
    sharings = ("uniform",)
    special_tokens = ()
    has_classifier = False

    @property
    def tables(self) -> Mapping[str, BoxType]:
        return {}

    def scheme(self, tokens: Sequence[str], tree: Diagram) -> Scheme:
        """Cups are nested: they join the first qubit of one leg to the last of the other."""
        fresh, widths = itertools.count(), dict(self.qubits)
        legs = [tuple(itertools.islice(fresh, _width(widths, [simple]))) for simple in tree.legs]
        holders = [i for i, word in enumerate(tree.words) for _ in word.type]
        boxes = []
        for left, right in tree.cups:
            if holders[left] == holders[right]:  # no tensor may hold one wire twice
                boxes += _spiders([legs[left], legs[right][::-1]])
            else:
                legs[right] = legs[left][::-1]
        remaining = iter(legs)
        for token, word in zip(tokens, tree.words, strict=True):
            own = list(itertools.islice(remaining, len(word.type)))
            if word.kind == "spider":
                boxes += _spiders(aligned(word, own))
            elif any(own):
                boxes += self.word_boxes(token, word, own, fresh)
        outputs = sum((legs[position] for position in tree.outputs), ())
        if not outputs:
            raise ValueError(f"The output type {' '.join(tree.output_type)!r} has no qubits to measure.")
        return Scheme(tuple(boxes), outputs)

    def word_boxes(self, token: str, word: Word, legs: Sequence[Leg], fresh: Iterator[int]) -> list[Box]:
        """The boxes that prepare a trained state on the wires of its legs. `fresh` gives unused wires."""
        type_, wires = " ".join(word.type), sum(legs, ())
        key = f"{token}:{type_}" if word.kind == "word" else word.key
        return [Box(self.table_name(type_, len(wires)), key, (), wires)]

    def lower(self, scheme: Scheme, bind: Binding, qubits: int, postselect: bool, n_classes: int) -> Program:
        return lower_states(scheme, bind, n_classes or 2 ** len(scheme.outputs))

    def table_name(self, type_: str, width: int) -> str:
        """The table of the words of a type, such as "n.r s", that has this many qubits."""
        return f"words {type_ if type_ in self.own_tables else width}"

    def width(self, type_: Iterable[str]) -> int:
        """The qubits of a type, which is a list of simple types."""
        return _width(dict(self.qubits), type_)

    @staticmethod
    def split_key(key: str) -> tuple[str | None, str]:
        word, colon, type_ = key.rpartition(":")
        return word if word and word != UNKNOWN else None, colon + type_


def aligned(word: Word, legs: Sequence[Leg]) -> list[Leg]:
    """The legs with each adjoint's wires reversed, so that nested cups join wires of the same rank."""
    return [
        leg[::-1] if split_type(simple)[1] % 2 else leg for leg, simple in zip(legs, word.type, strict=True)
    ]


def _width(widths: Mapping[str, int], type_: Iterable[str]) -> int:
    return sum(widths.get(split_type(simple)[0], widths["n"]) for simple in type_)


def _spiders(copies: Sequence[tuple[int, ...]]) -> list[Box]:
    return [Box(f"spiders {len(wires)}", "", (), wires, Kind.COPY) for wires in zip(*copies, strict=True)]
