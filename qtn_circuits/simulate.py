"""Run a gate list on basis states, for many rows of angles at once.

A state is a real vector: all real parts, then all imaginary parts. In that form every gate mixes each
entry with one partner, so a circuit is a scan over index tables and compiles in the same time at any depth.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from .gates import Gate


class _Tables(NamedTuple):
    """Gate g maps x to (own[g, 0] + own[g, 1] cos) x + (other[g, 0] + other[g, 1] sin) x[partner[g]]."""

    partner: Int[np.ndarray, "gates size"]
    own: Float[np.ndarray, "gates 2 size"]
    other: Float[np.ndarray, "gates 2 size"]


def _row(gate: Gate, n_qubits: int, transpose: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    terms = gate.terms().swapaxes(1, 2) if transpose else gate.terms()
    real = np.block([[terms.real, -terms.imag], [terms.imag, terms.real]])
    diagonal = np.einsum("tii->ti", real)
    off = real - diagonal[:, :, None] * np.eye(real.shape[1])
    local_partner = np.where(off.any((0, 2)), abs(off).sum(0).argmax(1), np.arange(real.shape[1]))

    # The real-or-imaginary flag acts as one more qubit, above the others.
    shifts = np.array([n_qubits, *(n_qubits - 1 - qubit for qubit in gate.qubits)])[::-1, None]
    places = np.arange(len(shifts))[:, None]
    index = np.arange(2 ** (n_qubits + 1))
    local = (((index >> shifts) & 1) << places).sum(0)
    flips = ((((local ^ local_partner[local]) >> places) & 1) << shifts).sum(0)
    return index ^ flips, diagonal[:2, local], off[::2, local, local_partner[local]]


@functools.cache
def _tables(gates: tuple[Gate, ...], n_qubits: int, transpose: bool) -> _Tables:
    partner, own, other = map(
        np.array, zip(*(_row(gate, n_qubits, transpose) for gate in gates), strict=True)
    )
    return _Tables(partner.astype(np.int32), own, other)


def evolve(
    gates: tuple[Gate, ...],
    n_qubits: int,
    angles: Float[Array, "angles rows"],
    basis: tuple[int, ...],
    transpose: bool = False,
) -> Float[Array, "2 dim basis rows"]:
    """The real and imaginary parts of the unitary's columns `basis`, or with `transpose` of its rows."""
    start = np.zeros((2 ** (n_qubits + 1), len(basis), 1))
    start[basis, np.arange(len(basis))] = 1
    state = jnp.broadcast_to(jnp.asarray(start, angles.dtype), (*start.shape[:2], angles.shape[1]))
    if gates:
        rotations = np.flatnonzero([gate.is_rotation for gate in gates])
        if len(rotations) < len(gates):
            angles = jnp.zeros((len(gates), angles.shape[1]), angles.dtype).at[rotations].set(angles)
        partner, own, other = _tables(gates, n_qubits, transpose)
        weights = (jnp.asarray(table[..., None, None], angles.dtype) for table in (own, other))

        def apply(x: Array, gate: tuple[Array, ...]) -> tuple[Array, None]:
            partner, own, other, cos, sin = gate
            return (own[0] + own[1] * cos) * x + (other[0] + other[1] * sin) * x[partner], None

        steps = (partner, *weights, jnp.cos(angles / 2), jnp.sin(angles / 2))
        state, _ = jax.lax.scan(apply, state, steps, reverse=transpose)
    return state.reshape(2, 2**n_qubits, *state.shape[1:])
