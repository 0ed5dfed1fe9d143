"""The loop over a batch's matrix products, with its hand-written reverse pass.

A product's operands are gathered from one flat buffer by address and strides. Products of one class run side
by side. A product can run in any larger class, because the added wires get stride 0: that repeats entries, or
scales the result by a known factor.

XLA compiles each kernel of each class apart, so a step is written to make few of them.
"""

from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Inexact, Int, PyTree

from qtn_circuits.algebra import inner, matmul, rescale
from qtn_circuits.derivatives import Inputs, with_reverse
from qtn_circuits.indexing import put, take, window

from .classes import Size


class Schedule(eqx.Module):
    """Products in the order of their stages. The buffer holds the boxes, and then the results in that order.

    The products start at `first`, and have the stage -1 before and after them. Stage s is of class s modulo
    the number of classes. Each product has the strides of its left operand's rows and shared wires, and of
    its right operand's shared wires and columns.
    """

    stages: Int[Array, " products"]
    operands: Int[Array, "products 2"]  # addresses
    results: Int[Array, " products"]  # addresses
    strides: Int[Array, "products 4 wires"]
    factors: Float[Array, " products"]  # that scale the results, unless they are `rescaled` to norm 1
    roots: Int[Array, "circuits entries"]  # addresses
    rescaled: bool = eqx.field(static=True)
    dim: int = eqx.field(static=True)
    classes: tuple[tuple[Size, int], ...] = eqx.field(static=True)  # each size, with its products per step
    first: int = eqx.field(static=True)
    buffer_size: int = eqx.field(static=True)


def entry_offsets(strides: Int[Array, "... wires"], dim: int) -> Int[Array, "... entries"]:
    """The distance from a tensor's address to each entry along these wires."""
    wires = strides.shape[-1]
    digits = np.arange(dim**wires) // dim ** np.arange(wires)[:, None] % dim
    return inner(strides[..., None], jnp.asarray(digits, jnp.int32), -2)


class _Step(NamedTuple):
    first: Int[Array, ""]  # product
    live: Bool[Array, " lanes"]  # whether each product belongs to this step's stage
    result: Int[Array, ""]  # address
    left: Int[Array, "lanes rows shared"]
    right: Int[Array, "lanes shared columns"]


def _step(schedule: Schedule, product: Int[Array, ""], index: int, backward: bool) -> _Step:
    """The step that starts with this product or, going backward, that ends with it."""
    size, width = schedule.classes[index]
    rows, shared, columns = (schedule.dim**wires for wires in size)
    before = (width - 1) * backward
    stages, operands, strides = (
        window(x, product - before, width) for x in (schedule.stages, schedule.operands, schedule.strides)
    )
    offsets = jax.lax.optimization_barrier(entry_offsets(strides[..., : max(1, *size)], schedule.dim))
    left = (operands[:, :1] + offsets[:, 0, :rows])[:, :, None] + offsets[:, 1, None, :shared]
    right = (operands[:, 1:] + offsets[:, 2, :shared])[:, :, None] + offsets[:, 3, None, :columns]
    result = take(schedule.results, product) - before * rows * columns
    return _Step(product - before, stages == stages[before], result, left, right)


def _run(
    schedule: Schedule, visit: Callable[[_Step, PyTree], PyTree], start: Array, carry: PyTree, backward: bool
) -> tuple[Int[Array, ""], PyTree]:
    """Call `visit(step, carry)` from the product `start` on. Returns the place beyond the last one."""
    n_classes, direction = len(schedule.classes), -1 if backward else 1
    classes = jnp.where(schedule.stages < 0, -1, schedule.stages % n_classes)

    def run_class(index: int, state: tuple[Array, PyTree]) -> tuple[Array, PyTree]:
        def advance(state: tuple[Array, PyTree]) -> tuple[Array, PyTree]:
            step = _step(schedule, state[0], index, backward)
            return state[0] + direction * step.live.sum(dtype=jnp.int32), visit(step, state[1])

        return jax.lax.while_loop(lambda state: take(classes, state[0]) == index, advance, state)

    def run_round(state: tuple[Array, PyTree]) -> tuple[Array, PyTree]:
        for index in range(n_classes)[::direction]:
            state = run_class(index, state)
        return state

    return jax.lax.while_loop(lambda state: take(classes, state[0]) >= 0, run_round, (start, carry))


def _product(a: Inexact[Array, "lanes m k"], b: Inexact[Array, "lanes k n"]) -> Inexact[Array, "lanes m n"]:
    return inner(a[..., None], b[:, None], 2) if a.shape[2] <= 8 else matmul(a, b)


def _read(buffer: Array, entries: Array) -> Array:
    return buffer.at[entries].get(mode="clip", wrap_negative_indices=False)


def _forward(inputs: Inputs, schedule: Schedule) -> tuple[Array, Array, tuple[Array, Array, Array]]:
    (boxes,) = inputs

    def visit(step: _Step, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        (buffer, factors), lanes = carry, len(step.left)
        result = _product(_read(buffer, step.left), _read(buffer, step.right)).reshape(lanes, -1)
        if schedule.rescaled:
            result, factor = rescale(result, 1)
            factors = put(factors, step.first, factor)
        else:
            result *= window(factors, step.first, lanes)[:, None]
        # What lanes beyond the stage write is overwritten when their own turn comes.
        return put(buffer, step.result, result.ravel()), factors

    empty = jnp.pad(boxes, (0, schedule.buffer_size - len(boxes))), schedule.factors
    end, (buffer, factors) = _run(schedule, visit, jnp.int32(schedule.first), empty, backward=False)
    return _read(buffer, schedule.roots), factors, (buffer, factors, end - 1)


def _reverse(
    inputs: Inputs, schedule: Schedule, saved: tuple[Array, Array, Array], cotangent: Array
) -> Inputs:
    buffer, factors, last = saved

    def visit(step: _Step, d_buffer: Array) -> Array:
        left, right = _read(buffer, step.left), _read(buffer, step.right)
        shape = *left.shape[:2], right.shape[2]
        factor = jnp.where(step.live, window(factors, step.first, len(left)), 0)
        d_result = window(d_buffer, step.result, int(np.prod(shape))).reshape(shape)
        d_result = d_result * factor[:, None, None]
        # With a single scatter, all reading precedes it and XLA updates the buffer in place.
        entries = jnp.concatenate([step.left.ravel(), step.right.ravel()])
        values = jnp.concatenate([_product(d_result, right.mT).ravel(), _product(left.mT, d_result).ravel()])
        return d_buffer.at[entries].add(values, mode="drop", wrap_negative_indices=False)

    d_roots = jnp.zeros_like(buffer).at[schedule.roots].add(cotangent)
    return (_run(schedule, visit, last, d_roots, backward=True)[1][: len(inputs[0])],)


sweep = with_reverse(_forward, _reverse)
