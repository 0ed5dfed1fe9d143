"""Work split over several devices, of one host or, after `jax.distributed.initialize`, of many."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import PyTree

Devices = Sequence[Any] | None  # as from `jax.devices()`

_WHOLE, _SPLIT = PartitionSpec(), PartitionSpec("shards")


def mesh_of(devices: Devices) -> Mesh | None:
    if devices is None:
        return None
    if not (isinstance(devices, Sequence) and devices and all(isinstance(x, jax.Device) for x in devices)):
        raise ValueError(f"Expected a list of devices, such as jax.devices(); got {devices!r}.")
    return Mesh(np.array(devices), ("shards",))


def count(mesh: Mesh | None) -> int:
    return 1 if mesh is None else mesh.size


def split(
    function: Callable[[PyTree, PyTree], PyTree], mesh: Mesh | None, own: PyTree, shared: PyTree
) -> Any:
    """`function(own, shared)`, with each device taking its share of `own` along the first axis.

    Every device gets the whole result, so that every host can read it.
    """
    if mesh is None:
        return function(own, shared)
    mapped = jax.shard_map(function, mesh=mesh, in_specs=(_SPLIT, _WHOLE), out_specs=_SPLIT, check_vma=False)
    return jax.lax.with_sharding_constraint(mapped(own, shared), NamedSharding(mesh, _WHOLE))


def replicated(tree: PyTree, mesh: Mesh | None) -> PyTree:
    """Arrays that all hosts hold alike, on every device."""
    if mesh is None:
        return jax.device_put(tree)
    sharding = NamedSharding(mesh, _WHOLE)
    return jax.tree.map(lambda x: jax.make_array_from_process_local_data(sharding, np.asarray(x)), tree)


def spans_hosts(mesh: Mesh | None) -> bool:
    return mesh is not None and mesh.is_multi_process


def writes_files(mesh: Mesh | None) -> bool:
    """Of the hosts that share a run, only the first does."""
    return mesh is None or mesh.devices[0].process_index == jax.process_index()
