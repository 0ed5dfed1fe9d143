"""The wiring of a subclass of `SequenceModel` that defines `scheme` as a method."""

from collections.abc import Mapping, Sequence
from typing import Any

import equinox as eqx
import jax

from qtn_circuits import Scheme

from ..boxes import GateBoxes
from ..wiring import AbstractWiring
from . import fields
from .plain import ROLES


class OwnWiring(AbstractWiring):
    """The settings of a direct subclass of `SequenceModel`, which has no wiring to inherit."""

    family: str = eqx.field(static=True, default="")  # type: ignore[assignment]
    syntactic: bool = eqx.field(static=True, default=False)
    sharings: tuple[str, ...] = eqx.field(static=True, default=())  # type: ignore[assignment]

    def scheme(self, tokens: Sequence[str], tree: Any) -> Scheme:
        raise NotImplementedError(f"{self.family} inherits no scheme.")


class SchemeMethod(AbstractWiring):
    """Calls the method, so that training, drawing and export all follow it.

    Attributes:
        owner: what the method gets as `self`: the subclass's own settings, the width of a wire and the wiring
            that it inherits, with no arrays.
    """

    owner: Any = eqx.field(static=True)

    @classmethod
    def of(
        cls, model_class: Any, own: Mapping[str, Any], inherited: AbstractWiring, qubits: int
    ) -> "SchemeMethod":
        parts = dict.fromkeys(ROLES) | {"wiring": inherited, "boxes": GateBoxes(qubits=qubits)}
        settings = {name: value for name, value in own.items() if not _has_arrays(value)}
        unset = dict.fromkeys(model_class.__dataclass_fields__.keys() - own.keys() - {*dir(model_class)})
        owner = fields.restore(model_class, unset | dict.fromkeys(own) | settings | parts)
        return cls(owner, sharing=inherited.sharing)

    def scheme(self, tokens: Sequence[str], tree: Any) -> Scheme:
        return self.owner.scheme(tokens, tree)

    def pieces(self, tokens: Sequence[str]) -> Sequence[Sequence[str]]:
        return self.owner.wiring.pieces(tokens)

    family = property(lambda self: type(self.owner).__name__)  # type: ignore[assignment]
    syntactic = property(lambda self: self.owner.syntactic)  # type: ignore[assignment]
    sharings = property(lambda self: self.owner.sharings)  # type: ignore[assignment]
    window = property(lambda self: self.owner.wiring.window)  # type: ignore[assignment]
    special_tokens = property(lambda self: self.owner.wiring.special_tokens)  # type: ignore[assignment]


def _has_arrays(value: Any) -> bool:
    return any(map(eqx.is_array, jax.tree.leaves(value)))
