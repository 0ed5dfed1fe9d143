"""A diagram under construction."""

from qtn_parse.pregroup.diagram import Diagram, Word
from qtn_parse.pregroup.rewrites import Rewrite, rewrite
from qtn_parse.pregroup.types import Type, are_adjoint, right_adjoint


class DiagramBuilder:
    """States and cups, added one by one. A leg is known by its position."""

    def __init__(self) -> None:
        self._states: list[tuple[Word, list[int]]] = []
        self._types: list[str] = []
        self._partners: dict[int, int] = {}

    def add(self, state: Word) -> list[int]:
        """Add a state and return its legs."""
        legs = list(range(len(self._types), len(self._types) + len(state.type)))
        self._states.append((state, legs))
        self._types += state.type
        return legs

    def add_word(self, word: Word, rewrites: list[Rewrite]) -> list[int]:
        """Add a word, or the states of the first rewrite that matches it. Returns the word's legs."""
        legs: dict[int, int] = {}
        for state, places in rewrite(word, rewrites):
            legs.update(zip(places, self.add(state), strict=True))
        return [legs[place] for place in sorted(legs)]

    def change_type(self, legs: list[int], target: Type) -> list[int]:
        """Add a trained box from the type of some legs to another, unless they are the same."""
        source = tuple(self._types[leg] for leg in legs)
        if source == target:
            return legs
        box = self.add(
            Word(f"{' '.join(source)} -> {' '.join(target)}", right_adjoint(source) + target, "rule")
        )
        self.join(legs, box[: len(legs)])
        return box[len(legs) :]

    def join(self, left: list[int], right: list[int]) -> None:
        """Join the legs of a type to those of its adjoint with nested cups."""
        for first, second in zip(left, reversed(right), strict=True):
            self._partners[first], self._partners[second] = second, first

    def finish(self, outputs: list[int]) -> Diagram:
        """The diagram with these outputs, once the caps that meet a cup are pulled straight."""
        outputs = list(outputs)
        kept = [
            (state, legs)
            for state, legs in self._states
            if not (state.kind == "spider" and len(legs) == 2 and self._yank(legs, outputs))
        ]
        position = {leg: index for index, leg in enumerate(leg for _, legs in kept for leg in legs)}
        return Diagram(
            [state for state, _ in kept],
            [
                (position[first], position[second])
                for first, second in self._partners.items()
                if first < second
            ],
            [position[leg] for leg in outputs],
        )

    def _yank(self, cap: list[int], outputs: list[int]) -> bool:
        """Remove a cap, unless it meets no cup, closes a loop or twists its wire into another type."""
        near, far = cap if cap[0] in self._partners else cap[::-1]
        source, target = self._partners.get(near), self._partners.get(far)
        if source is None or source == far:
            return False
        if target is not None and are_adjoint(self._types[source], self._types[target]):
            del self._partners[near], self._partners[far]
            self.join([source], [target])
            return True
        if target is None and self._types[source] == self._types[far]:
            del self._partners[near], self._partners[source]
            outputs[outputs.index(far)] = source
            return True
        return False
