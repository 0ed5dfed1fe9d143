"""Formal languages as automata, from which strings are drawn at random."""

import functools
import random
from collections.abc import Callable, Hashable
from typing import NamedTuple


class Grammar(NamedTuple):
    """`step` gives the state after a symbol, or None if no string can go on so."""

    symbols: str
    start: Hashable
    step: Callable
    is_final: Callable = lambda state: True

    def accepts(self, text):
        state = self.start
        for symbol in text:
            if (state := self.step(state, symbol)) is None:
                return False
        return self.is_final(state)

    def strings(self, count, lengths, seed, *, by_length=False):
        """Distinct strings. All are equally likely, or else all lengths are, while their strings last."""
        rng, found = random.Random(seed), {}
        sizes = {length: size for length in lengths if (size := _endings(self, self.start, length))}
        while len(found) < min(count, sum(sizes.values())):
            (length,) = rng.choices(list(sizes), None if by_length else sizes.values())
            found[self._string(length, rng.randrange(sizes[length]))] = None
        return rng.sample(list(found), len(found))

    def _string(self, length, rank):
        text, state = "", self.start
        for left in reversed(range(length)):
            for symbol in self.symbols:
                if rank < (size := _endings(self, self.step(state, symbol), left)):
                    break
                rank -= size
            text, state = text + symbol, self.step(state, symbol)
        return text


@functools.cache
def _endings(grammar, state, length):
    """The number of ways to end a string from this state, with this many symbols."""
    if state is None or not length:
        return int(state is not None and grammar.is_final(state))
    return sum(_endings(grammar, grammar.step(state, symbol), length - 1) for symbol in grammar.symbols)


def _table(*rows):
    """A step over 0 and 1, from each state's two successors."""
    return lambda state, symbol: rows[state][int(symbol)]


def _depth(state, symbol):
    return None if (depth := state + (symbol == "(") - (symbol == ")")) < 0 else depth


def _brackets(stack, symbol):
    if symbol in "([":
        return stack + symbol if len(stack) < 2 else None
    return stack[:-1] if stack[-1:] + symbol in ("()", "[]") else None


GRAMMARS = {
    # No odd run of 0s right after an odd run of 1s.
    "Tomita 3": Grammar("01", 0, _table((0, 1), (2, 0), (3, None), (2, 1)), lambda state: state != 2),
    # No 000.
    "Tomita 4": Grammar("01", 0, _table((1, 0), (2, 0), (None, 0))),
    # An even number of each symbol.
    "Tomita 5": Grammar("01", 0, _table((1, 2), (0, 3), (3, 0), (2, 1)), lambda state: state == 0),
    # The two counts differ by a multiple of 3.
    "Tomita 6": Grammar("01", 0, _table((1, 2), (2, 0), (0, 1)), lambda state: state == 0),
    # 0*1*0*1*
    "Tomita 7": Grammar("01", 0, _table((0, 1), (2, 1), (2, 3), (None, 3))),
    # Balanced brackets, with a free third symbol.
    "Motzkin": Grammar("()*", 0, _depth, lambda depth: depth == 0),
    # The defaults were not chosen on the rest.
    "no 0110": Grammar("01", 0, _table((1, 0), (1, 2), (1, 3), (None, 0))),
    "binary multiples of 5": Grammar("01", 0, lambda rest, bit: (2 * rest + int(bit)) % 5, lambda x: x == 0),
    "no letter twice in a row": Grammar("abcd", "", lambda last, x: None if x == last else x),
    "two kinds of bracket, two deep": Grammar("()[]", "", _brackets, lambda stack: not stack),
}
