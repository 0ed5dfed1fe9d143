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

from .derivatives import Inputs, with_reverse
from .gates import Gate
from .indexing import take


class _Tables(NamedTuple):
    """Gate g maps x to (w[0] + w[1] cos) x + (w[2] + w[3] sin) x[partner[g]], where w is weights[g]."""

    partner: Int[np.ndarray, "gates size"]
    weights: Float[np.ndarray, "gates 5 size"]  # w[4] is w[2] of the inverse gate


def _row(gate: Gate, n_qubits: int, transpose: bool) -> tuple[np.ndarray, np.ndarray]:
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
    other = off[::2, local, local_partner[local]]
    return index ^ flips, np.array([*diagonal[:2, local], *other, other[0, index ^ flips]])


@functools.cache
def _tables(gates: tuple[Gate, ...], n_qubits: int, transpose: bool) -> _Tables:
    rows = {gate: _row(gate, n_qubits, transpose) for gate in set(gates)}
    partner, weights = zip(*(rows[gate] for gate in gates), strict=True)
    return _Tables(np.array(partner, np.int32), np.array(weights))


def evolve(
    gates: tuple[Gate, ...],
    n_qubits: int,
    angles: Float[Array, "angles rows"],
    basis: tuple[int, ...],
    transpose: bool = False,
) -> Float[Array, "2 dim basis rows"]:
    """The real and imaginary parts of the unitary's columns `basis`, or with `transpose` of its rows."""
    size, rows = 2 ** (n_qubits + 1), angles.shape[1]
    start = jnp.arange(size)[:, None] == np.repeat(basis, rows)
    state = start.astype(angles.dtype)
    if gates and rows:
        rotations = np.flatnonzero([gate.is_rotation for gate in gates])
        if len(rotations) < len(gates):
            angles = jnp.zeros((len(gates), rows), angles.dtype).at[rotations].set(angles)
        order = slice(None, None, -1 if transpose else 1)
        partner, weights = _tables(gates[order], n_qubits, transpose)
        state, _ = _run((angles[order] / 2,), (partner, jnp.asarray(weights[..., None], angles.dtype), state))
    return state.reshape(2, size // 2, len(basis), rows)


def _forward(inputs: Inputs, plan: tuple[Array, Array, Array]) -> tuple[Array, Array, tuple[Array, ...]]:
    (half,), (partner, weights, start) = inputs, plan
    cos, sin = (jnp.tile(f(half), start.shape[1] // half.shape[1]) for f in (jnp.cos, jnp.sin))

    def apply(x: Array, gate: tuple[Array, ...]) -> tuple[Array, None]:
        partner, w, cos, sin = gate
        return (w[0] + w[1] * cos) * x + (w[2] + w[3] * sin) * take(x, partner), None

    state, _ = jax.lax.scan(apply, start, (partner, weights, cos, sin))
    return state, jnp.zeros(()), (state, cos, sin)


def _reverse(
    inputs: Inputs, plan: tuple[Array, Array, Array], saved: tuple[Array, ...], cotangent: Array
) -> Inputs:
    """Undo the gates one by one, on the state and its cotangent, so that no intermediate state is stored."""
    state, cos, sin = saved

    def undo(carry: tuple[Array, Array], gate: tuple[Array, ...]) -> tuple[tuple[Array, Array], Array]:
        partner, w, cos, sin = gate
        x, d_x = carry
        before = [(w[0] + w[1] * cos) * y + (w[4] - w[3] * sin) * take(y, partner) for y in carry]
        return (before[0], before[1]), (w[3] * d_x * take(x, partner)).sum(0)

    _, d_half = jax.lax.scan(undo, (state, cotangent), (*plan[:2], cos, sin), reverse=True)
    return (d_half.reshape(len(d_half), -1, inputs[0].shape[1]).sum(1),)


_run = with_reverse(_forward, _reverse)
