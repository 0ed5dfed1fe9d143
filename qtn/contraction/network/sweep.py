"""The loop over a batch's matrix products, with its hand-written reverse pass.

A product's operands are gathered from one flat buffer by address and strides. Products of one size run side
by side. A product can run at any larger size, because the added wires get stride 0: that repeats entries, or
scales the result by a known factor.
"""

from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Inexact, Int, PyTree

from qtn_circuits.algebra import inner, matmul, rescale
from qtn_circuits.derivatives import Inputs, with_reverse
from qtn_circuits.indexing import put, window

from .ordering import Size


class Schedule(eqx.Module):
    """A stage is one size of product in one round. The buffer holds the boxes, and then the results.

    A stride is a power of `dim`, given by its exponent or by -1 for 0. Each product has those of its left
    operand's rows and shared wires, and of its right operand's shared wires and columns.
    """

    addresses: Int[Array, "products 2"]
    exponents: Int[Array, "products 4 wires"]
    n_rounds: Int[Array, ""]
    bounds: Int[Array, " stages+1"]  # each stage's first product
    results: Int[Array, " stages"]  # the address of each stage's first result
    roots: Int[Array, " circuits"]
    root_exponents: Int[Array, "circuits outputs"]
    dim: int = eqx.field(static=True)
    classes: tuple[tuple[Size, int], ...] = eqx.field(static=True)  # each size, with its products per step
    buffer_size: int = eqx.field(static=True)


def _offsets(exponents: Int[Array, "lanes wires"], dim: int) -> Int[Array, "lanes entries"]:
    """The distance from a tensor's address to each entry along these wires."""
    wires = exponents.shape[1]
    digits = np.arange(dim**wires) // dim ** np.arange(wires)[:, None] % dim
    strides = jnp.where(exponents < 0, 0, 1 << (dim.bit_length() - 1) * exponents.astype(jnp.int32))
    return strides @ digits.astype(np.int32)


def _root_entries(schedule: Schedule) -> Int[Array, "examples dim"]:
    return schedule.roots[:, None] + _offsets(schedule.root_exponents, schedule.dim)


class _Step(NamedTuple):
    first: Int[Array, ""]  # product
    end: Int[Array, ""]  # of the stage
    result: Int[Array, ""]  # address
    left: Int[Array, "lanes rows shared"]
    right: Int[Array, "lanes shared columns"]


def _step(schedule: Schedule, round_: Array, index: int, step: Array) -> _Step:
    (rows, shared, columns), width = schedule.classes[index]
    stage = round_ * len(schedule.classes) + index
    first = schedule.bounds[stage] + step * width
    addresses, exponents = (window(x, first, width) for x in (schedule.addresses, schedule.exponents))
    a, b, c, d = (
        _offsets(exponents[:, i, :n], schedule.dim) for i, n in enumerate((rows, shared, shared, columns))
    )
    left = (addresses[:, :1] + a)[:, :, None] + b[:, None]
    right = (addresses[:, 1:] + c)[:, :, None] + d[:, None]
    result = schedule.results[stage] + step * width * schedule.dim ** (rows + columns)
    return _Step(first, schedule.bounds[stage + 1], result, left, right)


def _run(
    schedule: Schedule, visit: Callable[[_Step, PyTree], PyTree], carry: PyTree, backward: bool
) -> PyTree:
    """Call `visit(step, carry)` on all steps, in order or with the stages reversed."""

    def run_round(count: Array, carry: PyTree) -> PyTree:
        round_ = schedule.n_rounds - 1 - count if backward else count
        for index in sorted(range(len(schedule.classes)), reverse=backward):
            stage = round_ * len(schedule.classes) + index
            n_steps = -((schedule.bounds[stage] - schedule.bounds[stage + 1]) // schedule.classes[index][1])
            carry = jax.lax.fori_loop(
                0, n_steps, lambda step, carry, i=index: visit(_step(schedule, round_, i, step), carry), carry
            )
        return carry

    return jax.lax.fori_loop(0, schedule.n_rounds, run_round, carry)


def _product(a: Inexact[Array, "lanes m k"], b: Inexact[Array, "lanes k n"]) -> Inexact[Array, "lanes m n"]:
    return inner(a[..., None], b[:, None], 2) if a.shape[2] <= 8 else matmul(a, b)


def _read(buffer: Array, entries: Array) -> Array:
    return buffer.at[entries].get(mode="clip", wrap_negative_indices=False)


def _forward(inputs: Inputs, schedule: Schedule) -> tuple[Array, Array, tuple[Array, Array]]:
    (boxes,) = inputs

    def visit(step: _Step, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        buffer, factors = carry
        result, factor = rescale(
            _product(_read(buffer, step.left), _read(buffer, step.right)).reshape(len(step.left), -1), 1
        )
        buffer = put(buffer, step.result, result.ravel())
        return buffer, put(factors, step.first, factor)

    empty = (
        jnp.pad(boxes, (0, schedule.buffer_size - len(boxes))),
        jnp.ones(len(schedule.addresses), boxes.real.dtype),
    )
    buffer, factors = _run(schedule, visit, empty, backward=False)
    return buffer[_root_entries(schedule)], factors, (buffer, factors)


def _reverse(inputs: Inputs, schedule: Schedule, saved: tuple[Array, Array], cotangent: Array) -> Inputs:
    buffer, factors = saved

    def visit(step: _Step, d_buffer: Array) -> Array:
        left, right = _read(buffer, step.left), _read(buffer, step.right)
        shape = *left.shape[:2], right.shape[2]
        live = step.first + jnp.arange(len(left)) < step.end
        factor = jnp.where(live, window(factors, step.first, len(left)), 0)
        d_result = window(d_buffer, step.result, int(np.prod(shape))).reshape(shape)
        d_result = d_result * factor[:, None, None]
        # With a single scatter, all reading precedes it and XLA updates the buffer in place.
        entries = jnp.concatenate([step.left.ravel(), step.right.ravel()])
        values = jnp.concatenate([_product(d_result, right.mT).ravel(), _product(left.mT, d_result).ravel()])
        return d_buffer.at[entries].add(values, mode="drop", wrap_negative_indices=False)

    d_buffer = _run(
        schedule, visit, jnp.zeros_like(buffer).at[_root_entries(schedule)].add(cotangent), backward=True
    )
    return (d_buffer[: len(inputs[0])],)


sweep = with_reverse(_forward, _reverse)
