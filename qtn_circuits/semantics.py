"""Semantics: what a box does to its wires, and so what a wire carries.

A pure wire carries amplitudes. A mixed wire carries a density matrix rho, written as the real vector
Re(rho) + Im(rho): that is as compact as the Pauli basis, and has the probabilities on its diagonal.
"""

import abc
import itertools
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from .forms import AbstractForm, channel
from .part import Part
from .ports import Ports

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": jnp.tanh,
    "softsign": jax.nn.soft_sign,
    "gelu": jax.nn.gelu,
}


class AbstractSemantics(Part):
    """Turns a box into the tensor that the engines contract. To write your own, define `tensor`.

    Attributes:
        mixed: whether wires carry density matrices, and not amplitudes.
        postselect: whether the qubits that a box drops are projected on 0, and not traced out.
        by_place: whether a box on two one-qubit wires gets a tensor for each of `noise.PLACES`.
    """

    # These have no annotations, so that a subclass may make either a field or a property.
    mixed = False
    postselect = True
    by_place = False

    @abc.abstractmethod
    def tensor(
        self, form: AbstractForm, angles: Float[Array, "rows angles"]
    ) -> Float[Array, "parts *legs rows"]:
        """A tensor for each row of angles, with a leg for each of `form.ports.legs`."""

    @property
    def activation(self) -> Callable[[Array], Array] | None:
        """The function that each wire passes through after each box, if there is one."""
        return None

    @property
    def effect(self) -> str:
        """The name of what becomes of dropped qubits."""
        return "postselect" if self.postselect else "discard"


class Pure(AbstractSemantics):
    """Dropped qubits are postselected on 0, so wires carry amplitudes.

    With a `nonlinearity` such as "tanh", each box's normalised output passes through it, amplitude by
    amplitude. The model is then classical.
    """

    nonlinearity: str | None = eqx.field(static=True, default=None)

    def __check_init__(self) -> None:
        if self.nonlinearity not in (None, *ACTIVATIONS):
            raise ValueError(
                f"Expected the activation to be one of {', '.join(ACTIVATIONS)}; got {self.nonlinearity!r}."
            )

    def tensor(
        self, form: AbstractForm, angles: Float[Array, "rows angles"]
    ) -> Float[Array, "parts *legs rows"]:
        operator = form.kraus(angles, all_outcomes=False)
        return operator.reshape(len(operator), *(2**qubits for qubits in form.ports.legs), len(angles))

    @property
    def activation(self) -> Callable[[Array], Array] | None:
        return ACTIVATIONS.get(self.nonlinearity or "")


class Mixed(AbstractSemantics):
    """Wires carry density matrices. Dropped qubits are discarded, unless `postselect`."""

    postselect: bool = eqx.field(static=True, default=False)
    mixed = True

    def tensor(self, form: AbstractForm, angles: Float[Array, "rows angles"]) -> Float[Array, "1 *legs rows"]:
        return real_channel(*channel(form.kraus(angles, all_outcomes=not self.postselect)), form.ports)


def real_channel(
    real: Float[Array, "entries entries rows"], imag: Float[Array, "entries entries rows"], ports: Ports
) -> Float[Array, "1 *legs rows"]:
    """A channel, in the form that `forms.channel` gives, as a real tensor on mixed wires."""
    legs, rows = len(ports.legs), real.shape[-1]
    real, imag = (x.reshape(*[2**qubits for qubits in ports.legs] * 2, rows) for x in (real, imag))
    # On each leg, the real form mixes a matrix with its transpose. To transpose all legs is to conjugate,
    # so the terms that transpose the first leg repeat the others.
    weights = np.where(np.arange(legs) < ports.n_outputs, 0.5 - 0.5j, 0.5 + 0.5j)
    total = jnp.zeros((), real.dtype)
    for swaps in itertools.product([False], *[[False, True]] * (legs - 1)):
        weight = complex(2 * np.where(swaps, weights.conj(), weights).prod())
        order = [leg + legs * (swaps[leg] ^ side) for leg in range(legs) for side in (0, 1)]
        term = sum(w * x for w, x in ((weight.real, real), (-weight.imag, imag)) if w)
        total += jnp.transpose(term, (*order, -1))
    return total.reshape(1, *(4**qubits for qubits in ports.legs), rows)


EFFECTS: dict[str, type[AbstractSemantics]] = {"postselect": Pure, "discard": Mixed}
