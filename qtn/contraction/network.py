"""The engine for networks of any shape: one compiled program, with the schedule as data.

Every pairwise contraction is a small matrix product, whose operands are gathered from one flat buffer by
address and strides. Products of one class (their numbers of row, shared and column wires) run side by side.
A product can run in any larger class, because the added wires get stride 0: that repeats entries, or scales
the result by a known factor.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Inexact, Int, PyTree

from qtn_circuits.derivatives import Inputs, with_reverse
from qtn_circuits.indexing import put, window

from .algebra import as_numbers, as_parts, inner, matmul, rescale
from .ordering import Class
from .planning import Planned


class Products(NamedTuple):
    addresses: Int[Planned, "products 2"]
    exponents: Int[
        Planned, "products 4 wires"
    ]  # of the strides: left rows, left shared, right shared, right columns
    owners: Int[Planned, " products"]


class NetworkPlan(eqx.Module):
    """A stage is one class in one round. The buffer holds the used rows of each table, then the results."""

    used: dict[str, Int[Planned, " rows"]]
    products: Products
    n_rounds: Int[Planned, ""]
    bounds: Int[Planned, " stages_and_end"]  # each stage's first product
    results: Int[Planned, " stages"]  # the address of each stage's first result
    roots: Int[Planned, " examples"]
    root_exponents: Int[Planned, "examples outputs"]
    log_padding: Float[Planned, " examples"]
    dim: int = eqx.field(static=True)
    classes: tuple[tuple[Class, int], ...] = eqx.field(static=True)  # each with its products per step
    buffer_size: int = eqx.field(static=True)


def contract_networks(
    tensors: Mapping[str, Float[Array, "parts *legs rows"]], plan: NetworkPlan
) -> tuple[Float[Array, "parts dim examples"], Float[Array, " examples"]]:
    """Each network's open wires as one leg, and the log of the factor by which it was scaled up."""
    boxes = jnp.concatenate(
        [jnp.moveaxis(as_numbers(tensors[name]), -1, 0).ravel() for name in sorted(plan.used)]
    )
    roots, factors = _sweep((boxes,), plan)
    logs = jnp.where(jnp.arange(len(factors)) < plan.bounds[-1], jnp.log(factors), 0)
    return as_parts(roots.T), plan.log_padding + jax.ops.segment_sum(logs, plan.products.owners, len(roots))


def _offsets(exponents: Int[Array, "lanes wires"], dim: int) -> Int[Array, "lanes entries"]:
    """The distance from a tensor's address to each entry along these wires."""
    wires = exponents.shape[1]
    digits = np.arange(dim**wires) // dim ** np.arange(wires)[:, None] % dim
    strides = jnp.where(exponents < 0, 0, 1 << (dim.bit_length() - 1) * exponents.astype(jnp.int32))
    return strides @ digits.astype(np.int32)


def _root_entries(plan: NetworkPlan) -> Int[Array, "examples dim"]:
    return plan.roots[:, None] + _offsets(plan.root_exponents, plan.dim)


class _Step(NamedTuple):
    first: Int[Array, ""]  # product
    end: Int[Array, ""]  # of the stage
    result: Int[Array, ""]  # address
    left: Int[Array, "lanes rows shared"]
    right: Int[Array, "lanes shared columns"]


def _step(plan: NetworkPlan, round_: Array, index: int, step: Array) -> _Step:
    (rows, shared, columns), width = plan.classes[index]
    stage = round_ * len(plan.classes) + index
    first = plan.bounds[stage] + step * width
    addresses, exponents = (window(x, first, width) for x in plan.products[:2])
    a, b, c, d = (
        _offsets(exponents[:, i, :n], plan.dim) for i, n in enumerate((rows, shared, shared, columns))
    )
    left = (addresses[:, :1] + a)[:, :, None] + b[:, None]
    right = (addresses[:, 1:] + c)[:, :, None] + d[:, None]
    result = plan.results[stage] + step * width * plan.dim ** (rows + columns)
    return _Step(first, plan.bounds[stage + 1], result, left, right)


def _run(
    plan: NetworkPlan, visit: Callable[[_Step, PyTree], PyTree], carry: PyTree, backward: bool
) -> PyTree:
    """Call `visit(step, carry)` on all steps, in order or with the stages reversed."""

    def run_round(count: Array, carry: PyTree) -> PyTree:
        round_ = plan.n_rounds - 1 - count if backward else count
        for index in sorted(range(len(plan.classes)), reverse=backward):
            stage = round_ * len(plan.classes) + index
            n_steps = -((plan.bounds[stage] - plan.bounds[stage + 1]) // plan.classes[index][1])
            carry = jax.lax.fori_loop(
                0, n_steps, lambda step, carry, i=index: visit(_step(plan, round_, i, step), carry), carry
            )
        return carry

    return jax.lax.fori_loop(0, plan.n_rounds, run_round, carry)


def _product(a: Inexact[Array, "lanes m k"], b: Inexact[Array, "lanes k n"]) -> Inexact[Array, "lanes m n"]:
    return inner(a[..., None], b[:, None], 2) if a.shape[2] <= 8 else matmul(a, b)


def _read(buffer: Array, entries: Array) -> Array:
    return buffer.at[entries].get(mode="clip", wrap_negative_indices=False)


def _forward(inputs: Inputs, plan: NetworkPlan) -> tuple[Array, Array, tuple[Array, Array]]:
    (boxes,) = inputs

    def visit(step: _Step, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        buffer, factors = carry
        result, factor = rescale(
            _product(_read(buffer, step.left), _read(buffer, step.right)).reshape(len(step.left), -1), 1
        )
        buffer = put(buffer, step.result, result.ravel())
        return buffer, put(factors, step.first, factor)

    empty = (
        jnp.pad(boxes, (0, plan.buffer_size - len(boxes))),
        jnp.ones(len(plan.products.owners), boxes.real.dtype),
    )
    buffer, factors = _run(plan, visit, empty, backward=False)
    return buffer[_root_entries(plan)], factors, (buffer, factors)


def _reverse(inputs: Inputs, plan: NetworkPlan, saved: tuple[Array, Array], cotangent: Array) -> Inputs:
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

    d_buffer = _run(plan, visit, jnp.zeros_like(buffer).at[_root_entries(plan)].add(cotangent), backward=True)
    return (d_buffer[: len(inputs[0])],)


_sweep = with_reverse(_forward, _reverse)
