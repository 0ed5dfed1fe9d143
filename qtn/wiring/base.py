"""What every wiring does."""

import abc
import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import equinox as eqx

from qtn_circuits import Program, Scheme
from qtn_circuits.checks import one_of
from qtn_circuits.lowering import Binding, lower_sequence
from qtn_circuits.part import Part
from qtn_circuits.scheme import SEQUENCE_TABLES, BoxType

from ..data.readers import Reading
from ..data.vocabulary import PAD, UNKNOWN
from .layout import Layout, layout_of
from .sharing import PREFIXES, shared_by, stand_in
from .splits import split_scheme, split_stand_in


class AbstractWiring(Part):
    """The one statement of a model's structure. To write your own, define `scheme`.

    A subclass may also set these class attributes:

        syntactic       True if `scheme` needs each input's tree, whose leaves are then the tokens
        sharings        the sharings that it allows
        window          the most tokens that one circuit reads, if a long input is cut into several
        is_path         True if a change to one merge compounds along the whole input
        special_tokens  words that the model trains even if no training row uses them

    Attributes:
        sharing: which boxes share their angles: "uniform", "height", "position" or "rule".
        by_size: whether merges share angles only if their inputs' sizes have about the same ratio, too.
    """

    sharing: str = eqx.field(static=True, default="uniform", kw_only=True)
    by_size: bool = eqx.field(static=True, default=False, kw_only=True)

    # These have no annotations, so that a subclass may make any of them a field or a property.
    syntactic = False
    sharings = tuple[str, ...](("uniform", "height", "position"))
    window = None
    is_path = False
    special_tokens = tuple[str, ...]((UNKNOWN,))
    follows_tree = False  # whether its merges are exactly the nodes of each input's tree
    applies_sharing = False  # whether `scheme` keys its boxes by the sharing itself
    has_classifier = True  # whether a box reads out the root, which is otherwise measured as it is

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """A faster `layout` serves only the class that it was written for, and not one that changes that."""
        super().__init_subclass__(**kwargs)
        if "layout" not in vars(cls) and vars(cls).keys() & {"scheme", "schemes", "pieces"}:
            cls.layout = AbstractWiring.layout  # type: ignore[method-assign]
            cls.follows_tree = False

    def __check_init__(self) -> None:
        one_of(self.sharing, f"the sharing of {self.family}", self.sharings)

    @abc.abstractmethod
    def scheme(self, tokens: Sequence[str], tree: Any) -> Scheme:
        """The boxes and wires of one circuit. `tree` is the input's tree or diagram, or None."""

    def pieces(self, tokens: Sequence[str]) -> Sequence[Sequence[str]]:
        """The tokens of each circuit of one input. The circuits' results are averaged."""
        return [tokens]

    def schemes(self, reading: Reading) -> Iterator[list[Scheme]]:
        """Each row's circuits, with their boxes keyed by the sharing."""
        scheme, pieces = self.scheme, self.pieces
        sharing = "uniform" if self.applies_sharing else self.sharing
        for tokens, tree in reading.rows():
            own = [shared_by(sharing, scheme(piece, tree)) for piece in pieces(tokens)]
            yield list(map(split_scheme, own)) if self.by_size else own

    def layout(self, reading: Reading) -> Layout:
        """All rows' schemes as arrays. A wiring may do this faster, without building the schemes."""
        return layout_of(self.schemes(reading))

    def lower(self, scheme: Scheme, bind: Binding, qubits: int, postselect: bool, n_classes: int) -> Program:
        """A scheme's circuit on qubits, with the gates and angles that `bind` gives each box."""
        return lower_sequence(scheme, bind, qubits, postselect, n_classes)

    def stand_in(self, keys: Sequence[str], key: str) -> str:
        """Which of a table's trained `keys` serves for a box that training never saw.

        Any other key leaves the box untrained.
        """
        return (split_stand_in if self.by_size else stand_in)(self.sharing, keys, key)

    def sized(self, by_size: bool) -> Self:
        """The wiring with `by_size` set, whatever its constructor takes."""
        wiring = copy.copy(self)
        vars(wiring)["by_size"] = by_size
        return wiring

    @property
    def family(self) -> str:
        """The name of the models with this wiring, such as "TTN"."""
        return type(self).__name__

    @property
    def name(self) -> str:
        """The family with its sharing, such as "hTTN"."""
        return PREFIXES[self.sharing] + self.family

    @property
    def tables(self) -> Mapping[str, BoxType]:
        """The tables that a model has even if no training row uses them."""
        return SEQUENCE_TABLES

    @staticmethod
    def split_key(key: str) -> tuple[str | None, str]:
        """A leaf's key as its word, or None if it is no word, and the rest of the key."""
        return None if key in (PAD, UNKNOWN) else key, ""
