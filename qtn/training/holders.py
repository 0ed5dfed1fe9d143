"""Training takes a model, or any equinox module that holds one. These reach the model inside."""

from typing import Any

import equinox as eqx
import jax

from ..models.model import Model


def _is_model(node: Any) -> bool:
    return isinstance(node, Model)


def held(module: Any) -> Model:
    """The module's first qtn model. Its reader and wiring make the batches."""
    for node in jax.tree.leaves(module, is_leaf=_is_model):
        if _is_model(node):
            return node
    raise TypeError(
        f"Expected a qtn model, or an equinox module that holds one; got {type(module).__name__}."
    )


def holding[T](module: T, model: Model) -> T:
    """The module with another model in place of the one that `held` gives."""
    nodes, structure = jax.tree.flatten(module, is_leaf=_is_model)
    nodes[list(map(_is_model, nodes)).index(True)] = model
    return jax.tree.unflatten(structure, nodes)


def with_task(model: Model, task: Any) -> Model:
    """The model with another task in its head."""
    return model.with_parts(head=eqx.tree_at(lambda head: head.task, model.head, task))
