"""The head for pairs (Khatri 2022, chapter 5)."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Complex, Float

from qtn_circuits.checks import one_of

from .base import AbstractHead
from .states import States

COMPARISONS = ("fidelity", "circuit")


class Comparison(AbstractHead):
    """Says whether two texts mean the same, from the overlap of their roots. "The same" is the second class.

    Attributes:
        single: the head that the encoder has for single texts. Pairs do not use it.
        comparison: "fidelity" is Tr(rho sigma) / sqrt(Tr rho^2 Tr sigma^2), for any width. "circuit" is the
            thesis's C_eq on one qubit: it weighs |<a|b>|^2 against |<a|X|b>|^2, so |+> half matches itself.
    """

    single: AbstractHead
    comparison: str = eqx.field(static=True, default="fidelity")

    sides = 2
    trains_calibration = True  # its offsets are the threshold on the overlap

    def __check_init__(self) -> None:
        one_of(self.comparison, "the comparison", COMPARISONS)

    def __call__(self, states: States) -> Float[Array, "rows 2"]:
        both = states.normalised()
        a, b = both[::2], both[1::2]
        same = _overlap(a, b)
        if self.comparison == "fidelity":
            same /= jnp.sqrt(_overlap(a, a) * _overlap(b, b) + jnp.finfo(same.dtype).eps ** 2)
            different = 1 - same
        elif a.shape[1] == 2:
            different = _overlap(a, jnp.flip(b, range(1, b.ndim)))
        else:
            raise ValueError(f"The comparison circuit takes states of one qubit; got dimension {a.shape[1]}.")
        weights = abs(jnp.stack([different, same], 1)) + jnp.finfo(same.dtype).eps
        return jnp.log(weights / weights.sum(1, keepdims=True))

    @property
    def measured_classes(self) -> int | None:
        return self.single.measured_classes


def _overlap(a: Complex[Array, "rows ..."], b: Complex[Array, "rows ..."]) -> Float[Array, " rows"]:
    """Tr(rho sigma), for state vectors or density matrices."""
    inner = (a.conj() * b).reshape(len(a), -1).sum(1)
    return inner.real**2 + inner.imag**2 if a.ndim == 2 else inner.real
