"""The qubits and the price of many programs, worked out box by box without compiling them."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex

from ..arrays import as_numbers
from ..forms import GateForm
from ..ports import Ports
from ..program import Block, Program
from .counting import box_weight
from .retries import Check, expected
from .schedule import is_tree, narrow_order


class ShotCost(NamedTuple):
    """`weight` sets a shot's price, and `merges` counts its boxes that drop qubits before the last one.

    With retries both are means, and a shot gets to its end with the chance `finished`, which is else NaN.
    """

    qubits: int
    weight: float
    merges: float
    finished: float


class _Plan(NamedTuple):
    """A program's blocks by number in their narrowest order, with the form and the costs of each."""

    order: list[int]
    forms: list[GateForm]
    costs: np.ndarray
    qubits: int
    is_tree: bool


class Costing:
    """Costs the programs of one model, which share shapes and boxes."""

    def __init__(self, max_retries: int) -> None:
        self._max_retries = max_retries
        self._plans: dict[Hashable, _Plan] = {}
        self._forms: dict[Hashable, tuple[GateForm, int]] = {}
        self._operators: dict[Hashable, Complex[np.ndarray, "kept taken"]] = {}

    def __call__(self, program: Program) -> ShotCost:
        shape = tuple((id(block.circuit), block.qubits) for block in program.blocks)
        if shape not in self._plans:
            self._plans[shape] = self._plan(program)
        plan = self._plans[shape]
        if not (self._max_retries and program.postselect and plan.is_tree):
            return ShotCost(plan.qubits, *plan.costs.sum(0).tolist(), np.nan)  # type: ignore[call-arg]
        checks = self._checks([program.blocks[number] for number in plan.order], plan.forms)
        shot = expected(checks, plan.costs, self._max_retries)
        return ShotCost(plan.qubits, *shot.costs.tolist(), shot.finished)  # type: ignore[call-arg]

    def _plan(self, program: Program) -> _Plan:
        numbers = {id(block): number for number, block in enumerate(program.blocks)}
        blocks = narrow_order(program)
        last_wide = next((block for block in reversed(blocks) if len(block.qubits) > 1), None)
        alive: set[int] = set()
        entangled: set[int] = set()
        forms, costs, qubits = [], [], 0
        for block in blocks:
            taken = tuple(place for place, qubit in enumerate(block.qubits) if qubit in alive)
            kept = tuple(place for place, qubit in enumerate(block.qubits) if qubit not in block.dropped)
            is_readout = block is program.blocks[-1]
            fresh = sum(block.qubits[place] not in entangled for place in taken)
            key = id(block.circuit), taken, kept, is_readout, fresh, block is last_wide
            if key not in self._forms:
                form = GateForm(Ports(len(block.qubits), taken, kept, (), 0, is_readout), block.circuit)
                self._forms[key] = form, box_weight(form, program.postselect, fresh, block is last_wide)
            form, weight = self._forms[key]
            forms.append(form)
            costs.append((weight, bool(block.dropped) and not is_readout))
            alive.update(block.qubits)
            qubits = max(qubits, len(alive))
            alive.difference_update(block.dropped)
            entangled.update(block.qubits if len(block.qubits) > 1 else ())
        return _Plan(
            [numbers[id(block)] for block in blocks], forms, np.array(costs), qubits, is_tree(program)
        )

    def _checks(self, blocks: list[Block], forms: list[GateForm]) -> list[Check]:
        """The chance that each block of a tree passes, once its inputs have."""
        waiting: dict[int, tuple[int, np.ndarray]] = {}  # by first qubit: a subtree's start and its state
        checks = []
        for position, (block, form, operator) in enumerate(
            zip(blocks, forms, self._kraus(blocks, forms), strict=True)
        ):
            start, state = position, np.ones(1)
            for first, child in (waiting.pop(qubit) for qubit in block.qubits if qubit in waiting):
                start, state = min(start, first), (state[:, None] * child).ravel()
            state = operator @ state
            chance = float(np.vdot(state, state).real)
            if block.dropped:
                checks.append(Check(start, position, min(chance, 1.0)))
            waiting[block.qubits[form.ports.kept[0]]] = start, state / math.sqrt(chance or 1)
        return checks

    def _kraus(self, blocks: list[Block], forms: list[GateForm]) -> list[Complex[np.ndarray, "kept taken"]]:
        """Each block's operator when it passes. New ones of one form are worked out together."""
        keys = [(id(form), block.angles.tobytes()) for block, form in zip(blocks, forms, strict=True)]
        new: dict[int, list[int]] = {}
        for number, key in enumerate(keys):
            if key not in self._operators:
                new.setdefault(key[0], []).append(number)
        for numbers in new.values():
            kraus = forms[numbers[0]].kraus(np.array([blocks[number].angles for number in numbers]), False)
            each = np.moveaxis(as_numbers(kraus)[0], -1, 0)
            self._operators.update(zip(map(keys.__getitem__, numbers), each, strict=True))
        return list(map(self._operators.__getitem__, keys))
