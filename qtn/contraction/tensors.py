"""Box tensors and readout: what all engines share.

Every tensor is real, with a leading axis of `parts`. Under postselection a wire carries amplitudes, and the
two parts are their real and imaginary parts. Under discard a wire carries a density matrix rho, written as
the real vector Re(rho) + Im(rho), and there is one part. The batch axis comes last, where it vectorises.
"""

import abc
import itertools
import math
from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from qtn_circuits import Circuit
from qtn_circuits.simulate import evolve

from .algebra import as_numbers, conjugate, multiply


def _placed(values: np.ndarray, qubits: Sequence[int], n_qubits: int) -> np.ndarray:
    """The basis states in which `qubits` spell `values` and all others are 0."""
    bits = (values[:, None] >> np.arange(len(qubits))[::-1]) & 1
    return bits @ (1 << (n_qubits - 1 - np.array(qubits, int)))


class Effect(eqx.Module):
    """What becomes of the qubits that a box does not keep, and so what a wire carries."""

    parts: eqx.AbstractClassVar[int]
    rescaled: eqx.AbstractClassVar[bool]

    @abc.abstractmethod
    def dimension(self, qubits: int) -> int:
        """The length of a leg for a wire of `qubits`."""

    @abc.abstractmethod
    def states(self, circuit: Circuit, angles: Float[Array, "n angles"]) -> Float[Array, "parts dim n"]:
        """The circuit's state on all its qubits, for each row of angles."""

    @abc.abstractmethod
    def boxes(
        self,
        circuit: Circuit,
        angles: Float[Array, "n angles"],
        kept: Sequence[int],
        shape: Sequence[int],
        inputs: int,
    ) -> Float[Array, "parts *legs n"]:
        """The circuit as a tensor: legs for the `kept` qubits, then `inputs` legs. `shape` has their qubits.

        Qubits beyond the inputs start in |0>.
        """

    @abc.abstractmethod
    def outcomes(self, state: Float[Array, "parts dim rows"]) -> Float[Array, "outcomes rows"]:
        """The weight of each basis outcome, above a floor that leaves logarithms and gradients finite."""

    @abc.abstractmethod
    def normalised(self, state: Float[Array, "parts dim rows"]) -> Complex[Array, "rows ..."]:
        """State vectors of unit norm, or density matrices of unit trace."""


def _kraus(
    circuit: Circuit, angles: Array, kept: Sequence[int], n_inputs: int, all_outcomes: bool
) -> Float[Array, "2 outcomes kept inputs n"]:
    """One operator for each outcome of the dropped qubits, or for the outcome 0 alone."""
    n = circuit.n_qubits
    dropped = [qubit for qubit in range(n) if qubit not in kept] if all_outcomes else []
    rows = _placed(np.arange(2 ** (len(dropped) + len(kept))), [*dropped, *kept], n)
    stride = 2 ** (n - n_inputs)
    if len(rows) <= 2**n_inputs:
        matrix = evolve(circuit.gates, n, angles.T, tuple(rows.tolist()), transpose=True)[
            :, ::stride
        ].swapaxes(1, 2)
    else:
        matrix = evolve(circuit.gates, n, angles.T, tuple(range(0, 2**n, stride)))[:, rows]
    return matrix.reshape(2, 2 ** len(dropped), 2 ** len(kept), 2**n_inputs, len(angles))


class Postselect(Effect):
    parts = 2
    rescaled = True

    def dimension(self, qubits: int) -> int:
        return 2**qubits

    def states(self, circuit: Circuit, angles: Array) -> Array:
        return evolve(circuit.gates, circuit.n_qubits, angles.T, (0,))[:, :, 0]

    def boxes(
        self, circuit: Circuit, angles: Array, kept: Sequence[int], shape: Sequence[int], inputs: int
    ) -> Array:
        operator = _kraus(circuit, angles, kept, sum(shape[len(shape) - inputs :]), all_outcomes=False)
        return operator.reshape(2, *map(self.dimension, shape), len(angles))

    def outcomes(self, state: Array) -> Array:
        return state[0] ** 2 + state[1] ** 2 + float(jnp.finfo(state.dtype).tiny) ** 0.75

    def normalised(self, state: Array) -> Array:
        return (as_numbers(state) * jax.lax.rsqrt(self.outcomes(state).sum(0))).T


class Discard(Effect):
    parts = 1
    rescaled = False  # channels keep the trace

    def dimension(self, qubits: int) -> int:
        return 4**qubits

    def states(self, circuit: Circuit, angles: Array) -> Array:
        real, imag = Postselect().states(circuit, angles)
        return ((real + imag)[:, None] * real + (imag - real)[:, None] * imag).reshape(1, -1, len(angles))

    def boxes(
        self, circuit: Circuit, angles: Array, kept: Sequence[int], shape: Sequence[int], inputs: int
    ) -> Array:
        kraus = _kraus(circuit, angles, kept, sum(shape[len(shape) - inputs :]), all_outcomes=True)
        kraus = kraus.reshape(2, kraus.shape[1], -1, len(angles))
        legs = len(shape)
        channel = multiply(kraus, "kan", conjugate(kraus), "kbn", "abn")
        real, imag = channel.reshape(2, *[2**qubits for qubits in shape] * 2, len(angles))

        # On each leg, the real form mixes a matrix with its transpose. To transpose all legs is to conjugate,
        # so the terms that transpose the first leg repeat the others.
        weights = np.where(np.arange(legs) < legs - inputs, 0.5 - 0.5j, 0.5 + 0.5j)
        total = jnp.zeros((), real.dtype)
        for swaps in itertools.product([False], *[[False, True]] * (legs - 1)):
            weight = complex(2 * np.where(swaps, weights.conj(), weights).prod())
            order = [leg + legs * (swaps[leg] ^ side) for leg in range(legs) for side in (0, 1)]
            term = sum(w * x for w, x in ((weight.real, real), (-weight.imag, imag)) if w)
            total += jnp.transpose(term, (*order, -1))
        return total.reshape(1, *map(self.dimension, shape), len(angles))

    def outcomes(self, state: Array) -> Array:
        diagonal = state[0, :: math.isqrt(state.shape[1]) + 1]
        return abs(diagonal) + jnp.finfo(state.dtype).eps ** 2

    def normalised(self, state: Array) -> Array:
        side = math.isqrt(state.shape[1])
        real = (state[0] / self.outcomes(state).sum(0)).T.reshape(-1, side, side)
        return jax.lax.complex(real + real.mT, real - real.mT) / 2


EFFECTS: dict[str, Effect] = {"postselect": Postselect(), "discard": Discard()}
