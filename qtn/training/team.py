"""Models of one shape that work side by side: under `vmap` on each device, and across devices."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import PyTree

from ..contraction import memory, sharding
from ..contraction.encoded import Encoded

_CPU_WORK = 2**20  # multiply-adds in a step; beyond them `vmap` gains nothing on a CPU
_MOST_LANES = 64


class Team:
    """Packs members into groups of one width, so that one compiled program serves however many are left."""

    def __init__(
        self, n_members: int, data: Encoded, batch_size: int, mesh: Mesh | None, by_member: bool
    ) -> None:
        """The devices of `mesh` share out the members if `by_member`, and otherwise each has them all."""
        fitting = memory.available() / 4 / (data.numbers.mean() * batch_size * memory.number_bytes())
        if jax.default_backend() == "cpu":
            fitting = min(fitting, 8, _CPU_WORK / (1 + data.multiply_adds.mean() * batch_size))
        self._devices, self.mesh = mesh, mesh if by_member else None
        each = math.ceil(n_members / sharding.count(self.mesh))
        lanes = math.ceil(each / math.ceil(each / int(np.clip(fitting, 1, _MOST_LANES))))
        self.width = lanes * sharding.count(self.mesh)
        self.is_plain = self.width == 1 and mesh is None  # one member at a time, on one device

    def placed(self, members: Sequence[PyTree]) -> list[PyTree]:
        """The members' arrays stacked in groups, on the devices if there are several."""
        filled = [*members, *[members[-1]] * (-len(members) % self.width)]
        groups = [
            jax.tree.map(lambda *arrays: np.array(arrays), *filled[first : first + self.width])
            for first in range(0, len(filled), self.width)
        ]
        return groups if self._devices is None else sharding.replicated(groups, self._devices)

    def unpack(self, groups: Sequence[PyTree], n_members: int) -> list[PyTree]:
        """Each member's arrays, on the host."""
        structure = jax.tree.structure(groups[0])
        members = (x for group in groups for x in zip(*map(np.asarray, jax.tree.leaves(group)), strict=True))
        return [jax.tree.unflatten(structure, leaves) for leaves in itertools.islice(members, n_members)]

    def apply(self, function: Any, groups: Sequence[PyTree], *shared: Any) -> list[PyTree]:
        """`function(member, *shared)` for every member of each group."""
        return [_side_by_side(function, self.mesh, group, shared) for group in groups]


@functools.partial(jax.jit, static_argnums=(0, 1))
def _side_by_side(function: Callable, mesh: Mesh | None, group: PyTree, shared: tuple[Any, ...]) -> PyTree:
    def on_device(group: PyTree, shared: tuple[Any, ...]) -> PyTree:
        if len(jax.tree.leaves(group)[0]) > 1:
            return jax.vmap(lambda member: function(member, *shared))(group)
        return jax.tree.map(lambda x: x[None], function(jax.tree.map(lambda x: x[0], group), *shared))

    return sharding.split(on_device, mesh, group, shared)
