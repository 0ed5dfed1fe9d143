"""DisCoCat in which a word shares what it learns between its types."""

from collections.abc import Iterator, Sequence

import equinox as eqx

from qtn_circuits import Box
from qtn_parse import Word, split_type

from .pregroup import Leg, Pregroup, aligned

SHARED_WORDS = "shared words"
ANY_WORD = "any word"


class SharedPregroup(Pregroup):
    """A word's state is the state of its type, with the word's weights on its output leg.

    The weights are a state of their own, sum_k w_k |k>|k>, which a cup joins to that leg. They are the same
    in every type, and are in the table "shared words" under keys such as "hunt:". The states of types are in
    tables such as "types 1 1 1", named for the qubits of each leg, under keys such as "[any word] n.r s n.l".

    Attributes:
        own_states: the keys of words that have a type's state to themselves, such as "[not] s s.l".
    """

    own_states: tuple[str, ...] = eqx.field(static=True, default=(), repr=False)

    def word_boxes(self, token: str, word: Word, legs: Sequence[Leg], fresh: Iterator[int]) -> list[Box]:
        legs, boxes = aligned(word, legs), []
        if word.kind == "word":
            # The output is the leg that is no adjoint. The weights lie on as many qubits as every leg has.
            place = min(range(len(legs)), key=lambda i: (not legs[i], abs(split_type(word.type[i])[1])))
            width = min(width for _, width in self.qubits if width)
            inner = tuple(next(fresh) for _ in range(width))
            boxes.append(Box(SHARED_WORDS, f"{token}:", (), legs[place][:width] + inner))
            legs[place] = inner + legs[place][width:]
        key = key if (key := state_key(token, word)) in self.own_states else state_key(ANY_WORD, word)
        table = " ".join(["types", *(str(len(leg)) for leg in legs if leg)])
        return [Box(table, key, (), sum(legs, ())), *boxes]

    @staticmethod
    def split_key(key: str) -> tuple[str | None, str]:
        return Pregroup.split_key(key) if key.endswith(":") else (None, "")


def state_key(token: str, word: Word) -> str:
    """The key of the state that this word would have to itself in its type."""
    return f"[{token}] {' '.join(word.type)}"
