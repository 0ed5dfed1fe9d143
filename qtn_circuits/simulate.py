"""Run a gate list on basis states, for many rows of angles at once.

A state is a real vector: all real parts, then all imaginary parts. In that form every gate mixes each
entry with one partner, so a circuit is a scan over index tables and compiles in the same time at any depth.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from .algebra import inner
from .arrays import AnyArray, namespace
from .derivatives import Inputs, with_reverse
from .gates import Gate
from .indexing import take

_BLOCKS = 16  # a sum over a state first adds so many blocks element-wise, which is faster than a reduction
_WIDEST_TABLES = 10  # qubits; for more, each gate's row is worked out when it is due


class _Rule(NamedTuple):
    """A gate on its own bits, which lie at `shifts` in an entry's index."""

    shifts: Int[Any, "3"]
    flips: Int[Any, "8"]  # of the index, to reach the partner
    weights: Float[Any, "5 8"]


class _Row(NamedTuple):
    """The gate maps x to (w[0] + w[1] cos) x + (w[2] + w[3] sin) x[partner], where w is `weights`."""

    partner: Int[Any, " size"]
    weights: Float[Any, "5 size 1"]  # w[4] is w[2] of the inverse gate


def _rule(gate: Gate, n_qubits: int, transpose: bool) -> _Rule:
    terms = gate.terms().swapaxes(1, 2) if transpose else gate.terms()
    real = np.block([[terms.real, -terms.imag], [terms.imag, terms.real]])
    diagonal = np.einsum("tii->ti", real)
    off = real - diagonal[:, :, None] * np.eye(real.shape[1])
    partner = np.where(off.any((0, 2)), abs(off).sum(0).argmax(1), np.arange(real.shape[1]))

    # The real-or-imaginary flag is one more qubit, above the others. A one-qubit gate ignores a third bit.
    shifts = np.array([n_qubits, *(n_qubits - 1 - qubit for qubit in gate.qubits)])[::-1]
    own = np.arange(8) % len(partner)
    flips = (((own ^ partner[own])[:, None] >> np.arange(len(shifts))) & 1) @ (1 << shifts)
    other = off[::2, own, partner[own]]
    weights = np.array([*diagonal[:2, own], *other, other[0, partner[own]]])
    return _Rule(np.resize(shifts, 3).astype(np.int32), flips.astype(np.int32), weights)


def _row(gate: _Rule | _Row, index: Int[Any, " size"]) -> _Row:
    if isinstance(gate, _Row):
        return gate
    own = sum(((index >> gate.shifts[bit]) & 1) << bit for bit in range(3))
    return _Row(index ^ gate.flips[own], gate.weights[:, own, None])


@functools.lru_cache(maxsize=512)
def gate_row(gate: Gate, n_qubits: int, transpose: bool = False) -> _Rule | _Row:
    """The gate in the form that `apply_gate` takes: worked out for each entry, unless there are too many."""
    rule = _rule(gate, n_qubits, transpose)
    return _row(rule, np.arange(2 << n_qubits, dtype=np.int32)) if n_qubits <= _WIDEST_TABLES else rule


def apply_gate(
    gate: _Rule | _Row, cos: Any, sin: Any, states: Float[AnyArray, "size columns"], inverse: bool = False
) -> Any:
    """A gate or its inverse on each column, given the cosine and the sine of half of each column's angle."""
    partner, w = _row(gate, namespace(states).arange(len(states)))
    across = w[4] - w[3] * sin if inverse else w[2] + w[3] * sin
    partners = states[partner] if isinstance(states, np.ndarray) else take(states, partner)
    return (w[0] + w[1] * cos) * states + across * partners


@functools.cache
def _tables(gates: tuple[Gate, ...], n_qubits: int, transpose: bool) -> _Rule | _Row:
    """The gates' rules or rows, stacked."""
    rows = (gate_row(gate, n_qubits, transpose) for gate in gates)
    return jax.tree.map(lambda *arrays: np.array(arrays), *rows)


def evolve(
    gates: tuple[Gate, ...],
    n_qubits: int,
    angles: Float[AnyArray, "angles rows"],
    basis: tuple[int, ...],
    transpose: bool = False,
) -> Any:
    """The unitary's columns `basis`, or with `transpose` its rows, as (2 parts, dim, basis, rows).

    JAX angles give one compiled scan. NumPy angles give a plain loop, which has nothing to compile.
    """
    xp, size, rows = namespace(angles), 2 ** (n_qubits + 1), angles.shape[1]
    state = (xp.arange(size)[:, None] == np.repeat(basis, rows)).astype(angles.dtype)
    if gates and rows:
        rotations = np.array([gate.is_rotation for gate in gates])
        if not rotations.all():  # a fixed gate reads an angle of 0
            angles = xp.pad(angles, ((1, 0), (0, 0)))[rotations.cumsum() * rotations]
        gates, half = (gates[::-1], angles[::-1] / 2) if transpose else (gates, angles / 2)
        if xp is np:
            for gate, own in zip(gates, np.tile(half, len(basis)), strict=True):
                state = apply_gate(gate_row(gate, n_qubits, transpose), np.cos(own), np.sin(own), state)
        else:
            tables = _tables(gates, n_qubits, transpose)
            state, _ = _run(
                (xp.asarray(half),), (tables._replace(weights=jnp.asarray(tables.weights, half.dtype)), state)
            )
    return state.reshape(2, size // 2, len(basis), rows)


def _forward(inputs: Inputs, plan: tuple[Any, Array]) -> tuple[Array, Array, tuple[Array, ...]]:
    (half,), (tables, start) = inputs, plan
    cos, sin = (jnp.tile(f(half), start.shape[1] // half.shape[1]) for f in (jnp.cos, jnp.sin))
    state, _ = jax.lax.scan(lambda x, gate: (apply_gate(*gate, x), None), start, (tables, cos, sin))
    return state, jnp.zeros(()), (state, cos, sin)


def _reverse(inputs: Inputs, plan: tuple[Any, Array], saved: tuple[Array, ...], cotangent: Array) -> Inputs:
    """Undo the gates one by one, on the state and its cotangent, so that no intermediate state is stored."""
    state, cos, sin = saved

    def undo(carry: tuple[Array, Array], gate: tuple[Any, ...]) -> tuple[tuple[Array, Array], Array]:
        x, d_x = carry
        row = _row(gate[0], jnp.arange(len(x)))
        before, d_before = (apply_gate(row, gate[1], gate[2], y, inverse=True) for y in carry)
        blocks = min(len(x), _BLOCKS), -1, x.shape[1]
        d_angle = inner((row.weights[3] * d_x).reshape(blocks), take(x, row.partner).reshape(blocks), 0)
        return (before, d_before), d_angle.sum(0)

    _, d_half = jax.lax.scan(undo, (state, cotangent), (plan[0], cos, sin), reverse=True)
    return (d_half.reshape(len(d_half), -1, inputs[0].shape[1]).sum(1),)


_run = with_reverse(_forward, _reverse)
