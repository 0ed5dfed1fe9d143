"""Changes that fit a finished diagram to a model: another output type, and narrower words."""

from collections.abc import Callable

from qtn_parse.pregroup.builder import DiagramBuilder
from qtn_parse.pregroup.diagram import Diagram, Word
from qtn_parse.pregroup.types import Type, split_type

MIN_LEGS = 3  # A link of a chain needs one leg of the word and a bond on either side.


def lift(diagram: Diagram, output_type: Type) -> Diagram:
    """The diagram with a trained box from its own output type to this one, if they differ.

    >>> [word.key for word in lift(Diagram([Word("owls", ("n",))], []), ("s",)).words]
    ['owls:n', '[n -> s] n.r s']
    """
    if diagram.output_type == output_type:
        return diagram
    wiring = DiagramBuilder()
    outputs = _copy(diagram, wiring, wiring.add)
    return wiring.finish(wiring.change_type(outputs, output_type))


def factor(diagram: Diagram, max_legs: int, bond: str = "n") -> Diagram:
    """The diagram with each trained state of more than `max_legs` legs as a chain of narrower ones.

    The links are joined by cups of the base type `bond`. The one with the word's output keeps its name.

    >>> wide = Diagram([Word("gives", ("n.r", "s", "p.l", "n.l"))], [])
    >>> [word.key for word in factor(wide, 3).words]
    ['gives:n.r s n.l', '[part 2] n p.l n.l']
    """
    if max_legs < MIN_LEGS:
        raise ValueError(f"Expected to factor words into parts of at least {MIN_LEGS} legs, got {max_legs}.")
    if all(len(word.type) <= max_legs or word.kind == "spider" for word in diagram.words):
        return diagram
    wiring = DiagramBuilder()

    def add(word: Word) -> list[int]:
        if len(word.type) <= max_legs or word.kind == "spider":
            return wiring.add(word)
        links, rest = [word.type[: max_legs - 1]], word.type[max_legs - 1 :]
        while rest:
            size = len(rest) if len(rest) < max_legs else max_legs - 2
            links, rest = [*links, rest[:size]], rest[size:]
        main = next((i for i, link in enumerate(links) if any(not split_type(leg)[1] for leg in link)), 0)
        legs: list[int] = []
        for i, link in enumerate(links):
            type_ = (bond,) * (i > 0) + link + (f"{bond}.l",) * (i < len(links) - 1)
            name, kind = (word.word, word.kind) if i == main else (f"part {i + 1}", "rule")
            new = wiring.add(Word(name, type_, kind))
            if i:
                wiring.join([legs.pop()], new[:1])
            legs += new[1:] if i else new
        return legs

    return wiring.finish(_copy(diagram, wiring, add))


def _copy(diagram: Diagram, wiring: DiagramBuilder, add: Callable[[Word], list[int]]) -> list[int]:
    """Add each of a diagram's states with `add`, and then its cups. Returns its output legs."""
    legs = [leg for word in diagram.words for leg in add(word)]
    for left, right in diagram.cups:
        wiring.join([legs[left]], [legs[right]])
    return [legs[position] for position in diagram.outputs]
