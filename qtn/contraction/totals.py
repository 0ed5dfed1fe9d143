"""The sum over all texts of a length, which normalises a Born machine.

It is the text's own tree on mixed wires, with the sum of |w><w| over the vocabulary at every leaf. Equal
subtrees then have equal states, so each distinct one is merged once, whichever lengths it is part of.

With one box for all merges, the balanced trees over three and four tokens take three steps together:

    pair = merge(leaf, leaf)    three = merge(pair, leaf)    four = merge(pair, pair)

States wait in a few *registers* until their last use. Register 0 holds the leaf.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float, Int, PyTree

from qtn_circuits.arrays import AnyArray, as_numbers, product
from qtn_circuits.scheme import MERGES, WORDS

from ..heads.states import Totals
from ..wiring.layout import Forest, Layout, offsets
from .engine import AbstractEngine, AbstractPlan, LeafStates, Roots
from .ragged import Ragged, power_of_two


class TotalsArrays(NamedTuple):
    plan: PyTree  # of the plan for the amplitudes
    steps: Int[AnyArray, "steps 4"]  # columns: left register, right register, merge's row, register to write
    roots: Ragged  # for each sentence, its length and its root: 0 for the leaf, and i + 1 for step i


class _Sum(NamedTuple):
    """A subtree's mixed state, the power of two that was taken out of it, and the slack of all its merges."""

    state: Complex[Array, "dim dim"]
    exponent: Int[Array, ""]
    slack: Float[Array, ""]


class TotalsPlan(AbstractPlan):
    """A plan for trees that also gives each row its `Totals`. A tree must depend on the length alone."""

    def __init__(self, plan: AbstractPlan, layout: Layout, box_rows: Int[np.ndarray, " boxes"]) -> None:
        self._plan, forest = plan, layout.structure
        assert isinstance(forest, Forest)
        self.loads, self.multiply_adds, self.numbers = plan.loads, plan.multiply_adds, plan.numbers
        counts, firsts, which = np.unique(forest.counts, return_index=True, return_inverse=True)
        subtrees: dict[tuple[int, int, int], int] = {}  # from two nodes and a merge's row, to a node
        roots = []
        for count, start in zip(counts.tolist(), offsets(forest.counts)[firsts].tolist(), strict=True):
            own, nodes = slice(start, start + count), [0]
            children = np.maximum(forest.children[own] + 1, 0).tolist()
            for (left, right), row in zip(children, box_rows[forest.boxes[own]].tolist(), strict=True):
                nodes.append(subtrees.setdefault((nodes[left], nodes[right], row), len(subtrees) + 1))
            roots.append(nodes[-1])
        steps = _in_registers(list(subtrees))
        self._n_registers = power_of_two(steps[:, 3].max(initial=0) + 1)
        steps = np.pad(steps, ((0, power_of_two(len(steps)) - len(steps)), (0, 0)))
        ends = np.column_stack([forest.counts + 1, np.array(roots)[which]])
        self.arrays = TotalsArrays(plan.arrays, steps, Ragged.of(np.ones_like(forest.counts), ends))

    def engine(self, lanes: int, rooms: Mapping[str, int]) -> "TotalsEngine":
        return TotalsEngine(self._plan.engine(lanes, rooms), self._n_registers)


def _in_registers(subtrees: list[tuple[int, int, int]]) -> Int[np.ndarray, "steps 4"]:
    """The steps that merge these subtrees in order. A register is free again once its state is used up."""
    last_use = {child: node for node, (*children, _) in enumerate(subtrees, 1) for child in children}
    registers, free, steps, highest = [0], list[int](), [], 0
    for node, (left, right, row) in enumerate(subtrees, 1):
        free += {registers[child] for child in (left, right) if child and last_use[child] == node}
        registers.append(free.pop() if free else (highest := highest + 1))
        steps.append((registers[left], registers[right], row, registers[node]))
        if node not in last_use:
            free.append(registers[node])
    return np.array(steps, np.int32).reshape(-1, 4)


@dataclass(frozen=True)
class TotalsEngine(AbstractEngine):
    """Beside the merges, `boxes` must hold the states of the whole vocabulary."""

    amplitudes: AbstractEngine
    n_registers: int

    def __call__(
        self,
        arrays: TotalsArrays,
        rows: Int[Array, " lanes"],
        leaves: Mapping[str, LeafStates],
        boxes: Mapping[str, Float[Array, "parts *legs rows"]],
    ) -> Roots:
        roots = self.amplitudes(arrays.plan, rows, leaves, {x: boxes[x] for x in boxes if x != WORDS})
        words = as_numbers(boxes[WORDS])
        leaf = _Sum(*_rescaled(product(words, words.conj().T)), jnp.zeros((), words.real.dtype))
        merges = (
            as_numbers(boxes[MERGES]) if MERGES in boxes else jnp.zeros((len(words),) * 3 + (1,), words.dtype)
        )
        sums = self._all_sums(leaf, jnp.moveaxis(merges, -1, 0), jnp.asarray(arrays.steps))
        starts, _ = arrays.roots.spans(rows)
        lengths, nodes = jnp.asarray(arrays.roots.values)[jnp.where(rows < 0, 0, starts)].T
        states, exponents, slack = (x[nodes] for x in sums)
        mean_slack = slack / jnp.maximum(lengths - 1, 1)
        return roots._replace(totals=Totals(states, exponents * -math.log(2), lengths, mean_slack))

    def _all_sums(self, leaf: _Sum, merges: Complex[Array, "rows dim dim dim"], steps: Array) -> _Sum:
        """The leaf's sum and each step's, stacked."""

        def step(registers: _Sum, own: tuple[Array, Array]) -> tuple[_Sum, _Sum]:
            (left, right, _, target), merge = own
            found = _merged(merge, *(_Sum(*(x[i] for x in registers)) for i in (left, right)))
            return jax.tree.map(lambda all_, x: all_.at[target].set(x), registers, found), found

        registers = jax.tree.map(lambda x: jnp.broadcast_to(x, (self.n_registers, *x.shape)), leaf)
        _, results = jax.lax.scan(step, registers, (steps, merges[steps[:, 2]]))
        return jax.tree.map(lambda first, rest: jnp.concatenate([first[None], rest]), leaf, results)


def _merged(merge: Complex[Array, "dim dim dim"], left: _Sum, right: _Sum) -> _Sum:
    """M (left (x) right) M^H, where the merge's legs are its output, its left input and its right one."""
    dim = len(merge)
    half = product(merge.reshape(-1, dim), right.state).reshape(merge.shape)
    whole = product(half.mT.reshape(-1, dim), left.state)
    state = product(whole.reshape(dim, -1), merge.conj().T.reshape(-1, dim))
    possible, used = (half * merge.conj()).real.sum() * jnp.trace(left.state).real, jnp.trace(state).real
    floor = jnp.finfo(used.dtype).eps ** 2
    slack = jnp.log(abs(possible) + floor) - jnp.log(abs(used) + floor)
    state, exponent = _rescaled(state)
    return _Sum(state, exponent + left.exponent + right.exponent, slack + left.slack + right.slack)


def _rescaled(state: Complex[Array, "dim dim"]) -> tuple[Complex[Array, "dim dim"], Int[Array, ""]]:
    """The state with a trace near 1. Whole exponents add up without rounding, at any length."""
    _, exponent = jnp.frexp(jax.lax.stop_gradient(jnp.trace(state).real))
    return state * jnp.exp2(-exponent.astype(state.real.dtype)), exponent
