"""A batch's way through a model's boxes, semantics and engine, to its head."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from qtn_circuits.indexing import take
from qtn_circuits.scheme import CLASSIFIER, WORDS

from ..boxes import Table
from ..contraction import sharding
from ..contraction.batches import Batch, Stack
from ..contraction.encoded import Encoded, Pass
from ..contraction.engine import LeafStates, Nodes, Roots
from ..contraction.leaves import leaf_angles
from ..heads import States
from . import encoding

if TYPE_CHECKING:
    from .model import Model


class Contracted(NamedTuple):
    """One part of a batch, once the engine has run."""

    batch: Batch
    rows: Int[Array, " lanes"]
    states: States
    nodes: Nodes | None
    leaves: dict[str, LeafStates]
    boxes: dict[str, Float[Array, "parts *legs rows"]]


Read = Callable[["Model", Contracted], Any]  # gives arrays with one row for each lane


@eqx.filter_jit
def per_row(model: "Model", batch: Batch, read: Read, inputs: Array | None = None) -> Any:
    """What `read` gives for each row of a batch, with filler rows left in."""
    _check(model, batch, inputs)
    shape, (n_parts, lanes) = batch.shape, batch.rows.shape
    if inputs is not None:
        inputs = jnp.pad(inputs, [(0, n_parts * lanes - shape.size)] + [(0, 0)] * (inputs.ndim - 1))
        inputs = inputs.reshape(n_parts, lanes * shape.sides, *inputs.shape[-2:])
    arrays, fixed = eqx.partition(model, eqx.is_array)

    def on_device(own: Any, shared: Any) -> Any:
        def part(own: Any) -> Any:
            model, batch = eqx.combine(shared[0], fixed), Batch(own[0][None], shared[1], shape)
            return read(model, _contract(model, batch, *own))

        if n_parts == sharding.count(shape.mesh):
            return part(jax.tree.map(lambda x: x[0], own))
        return jax.tree.map(jnp.concatenate, jax.lax.map(jax.checkpoint(part), own))

    results = sharding.split(on_device, shape.mesh, (batch.rows, inputs), (arrays, batch.arrays))
    return jax.tree.map(lambda x: x[: shape.size], results)


def tensors(
    model: "Model", table: Table, angles: Float[Array, "rows angles"]
) -> Float[Array, "parts *legs rows"]:
    """The tensors of some of a table's boxes, with as many parts as the model's wires."""
    found, parts = model.semantics.tensor(table.form, angles), encoding.arithmetic(model).wire.parts
    return found[:parts] if len(found) >= parts else jnp.concatenate([found, 0 * found])


def states_of(model: "Model", roots: Roots, n_rows: int) -> States:
    """An engine's roots in the form that heads read."""
    wire, table = encoding.arithmetic(model).wire, model.boxes.table(CLASSIFIER.table)
    # A diagram may leave several wires open.
    wire = wire._replace(qubits=(roots.values.shape[1].bit_length() - 1) // (1 + wire.mixed))
    readout = tensors(model, table, model.angles[table.name])[..., 0] if table else None
    n_classes = model.head.measured_classes or 0
    return States(
        roots.values, roots.log_factor, wire, n_rows, roots.owners, readout, n_classes, roots.totals
    )


def _contract(model: "Model", batch: Batch, rows: Int[Array, " lanes"], inputs: Array | None) -> Contracted:
    shape, store, sentences = batch.shape, batch.store, batch.sentences(rows)
    hiding = None if store.seed is None else (store.seed, shape.dropout)
    leaf_shapes, leaves, boxes = dict(shape.leaves), {}, {}
    for table in shape.tables:
        name, own = table.name, [x[table.name] for x in (model.angles, store.unseen) if table.name in x]
        angles = jnp.concatenate(own) if own else jnp.zeros((1, table.form.n_angles))
        if name in leaf_shapes:
            angles, index, slots = leaf_angles(
                name,
                store.leaves[name],
                leaf_shapes[name],
                sentences,
                angles,
                model.boxes.word_map,
                hiding,
                inputs,
            )
            leaves[name] = LeafStates(tensors(model, table, angles), index, slots)
        else:
            boxes[name] = tensors(model, table, angles)
    if model.head.generative:
        boxes[WORDS] = tensors(model, model.table(WORDS), model.angles[WORDS])
    roots = shape.engine(store.plan, sentences, leaves, boxes)
    return Contracted(batch, rows, states_of(model, roots, len(sentences)), roots.nodes, leaves, boxes)


def _check(model: "Model", batch: Batch, inputs: Array | None) -> None:
    if not isinstance(batch, Batch):
        raise TypeError(
            f"Expected a batch from `model.batches(data)`; got {type(batch).__name__}. "
            "For texts or a Dataset, use `predict`, `predict_proba` or `embed`."
        )
    shape = batch.shape
    if shape.signature[0] != model.signature or shape.signature[1] not in (None, model.head.task.classes):
        raise ValueError(
            "This batch was made for a model with another vocabulary, other classes or other settings. "
            "Make it with this model's `batches`."
        )
    if inputs is not None:
        if [name for name, _ in shape.leaves] != [WORDS]:
            raise ValueError(f"Inputs replace the rows of one table of words, and {model.name} has several.")
        wanted = shape.size, *[2] * (shape.sides - 1), shape.length, model.table(WORDS).form.n_angles
        if (
            inputs.shape[:-2] != wanted[:-2]
            or inputs.shape[-2] < wanted[-2]
            or inputs.shape[-1] != wanted[-1]
        ):
            raise ValueError(f"Expected inputs of shape {wanted}: rows, tokens, angles. Got {inputs.shape}.")


# What can be read from a batch


def outputs(model: "Model", part: Contracted) -> Array:
    return model.head(part.states)


def log_success(model: "Model", part: Contracted) -> Array:
    return part.states.log_success().reshape(len(part.rows), -1).sum(1)


def state(model: "Model", part: Contracted) -> Array:
    states = part.states.normalised()
    return states.reshape(len(part.rows), *[2] * (model.head.sides - 1), *states.shape[1:])


def features(model: "Model", part: Contracted) -> Array:
    return part.states.features().reshape(len(part.rows), -1)


def _node_outputs(model: "Model", part: Contracted) -> Float[Array, "nodes outputs"]:
    assert part.nodes is not None
    values = part.nodes.values
    return model.head(
        part.states._replace(values=values, log_factor=0 * values[0, 0], n_rows=values.shape[-1])
    )


@dataclass(frozen=True)
class _Losses:
    """Reads each row's weighted loss.

    With labels on nodes that is the sum over its tree, over the mean size.
    """

    sharpness: float

    def __call__(self, model: "Model", part: Contracted) -> Float[Array, " lanes"]:
        store, head = part.batch.store, model.head
        if store.node_targets is None:
            targets = take(jnp.asarray(store.targets), jnp.maximum(part.rows, 0))
            each = head.task.weigh(head.loss(self.sharpness * outputs(model, part), targets), targets)
            totals = part.states.totals
            return each if totals is None or store.penalty is None else each + store.penalty * totals.slack
        assert part.nodes is not None
        lane, rank, live, _ = part.nodes.slots
        starts = store.node_targets.spans(part.rows)[0]
        targets = jnp.where(
            live, store.node_targets.values.at[take(starts, lane) + rank].get(mode="clip"), -1
        )
        each = head.task.weigh(
            head.loss(self.sharpness * _node_outputs(model, part), targets.clip(0)), targets
        )
        mean_size = jnp.maximum((targets >= 0).sum(), 1) / jnp.maximum((part.rows >= 0).sum(), 1)
        return jax.ops.segment_sum(jnp.where(targets >= 0, each, 0), lane, len(part.rows)) / mean_size


def mean_loss(model: "Model", batch: Batch, inputs: Array | None, sharpness: float) -> Float[Array, ""]:
    if isinstance(batch, Batch) and batch.store.targets is None:
        raise ValueError("The batch has no labels; make it from a labelled data set.")
    return mean_over_rows(model, batch, _Losses(sharpness), inputs)


def mean_over_rows(model: "Model", batch: Batch, read: Read, inputs: Array | None) -> Float[Array, ""]:
    each = per_row(model, batch, read, inputs)
    return jnp.where(batch.mask, each, 0).sum() / jnp.maximum(batch.mask.sum(), 1)


# Whole data sets


def over_stack(function: Callable[[Batch], Array], stack: Stack) -> Array:
    """The function's result for each real batch of a stack, and zeros for the others."""
    if len(stack.batches.rows) == 1:
        return function(stack.batch(0))[None]
    one = jax.eval_shape(function, stack.batch(0))
    empty = jnp.zeros((len(stack.batches.rows), *one.shape), one.dtype)
    return jax.lax.fori_loop(
        0, stack.n_batches, lambda i, out: out.at[i].set(function(stack.batch(i))), empty
    )


def gather(results: list[tuple[Any, Any]], n_rows: int) -> np.ndarray:
    """One row for each example, from the results of unshuffled stacks, each with its number of batches."""
    real = (np.asarray(x)[:count] for x, count in results)
    return np.concatenate([x.reshape(-1, *x.shape[2:]) for x in real])[:n_rows]


@eqx.filter_jit
def _read_stack(model: "Model", stack: Stack, read: Read) -> Array:
    return over_stack(lambda batch: per_row(model, batch, read), stack)


def read_all(model: "Model", encoded: Encoded, read: Read) -> np.ndarray:
    """What `read` gives for every row, in order."""
    return read_stacks(
        model, encoding.epoch(encoded, encoded.reading_size(), Pass(), None), read, len(encoded)
    )


def read_stacks(model: "Model", stacks: Iterable[Stack], read: Read, n_rows: int) -> np.ndarray:
    return gather([(_read_stack(model, stack, read), stack.n_batches) for stack in stacks], n_rows)


def _phrase_outputs(model: "Model", part: Contracted) -> Float[Array, "lanes nodes outputs"]:
    assert part.nodes is not None
    (lane, rank, live, _), each = part.nodes.slots, _node_outputs(model, part)
    empty = jnp.zeros((len(part.rows), 2 * part.batch.shape.length, each.shape[1]), each.dtype)
    return empty.at[jnp.where(live, lane, len(part.rows)), rank].set(each, mode="drop")


def phrases(model: "Model", encoded: Encoded) -> list[list[tuple[str, Any]]]:
    if not model.wiring.follows_tree or model.head.sides > 1:
        raise ValueError(f"Phrases have states of their own in STN, and not in {model.name}.")
    found, predictions = [], model.head.task.predictions
    trees = encoding.parsed(model.reader, encoded.data).trees or ()
    for tree, each in zip(trees, read_all(model, encoded, _phrase_outputs), strict=True):
        texts = list(tree.leaves)
        for left, right in tree.merges:
            texts.append(f"{texts[left]} {texts[right]}")
        found.append(list(zip(texts, predictions(each[: len(texts)]), strict=True)))
    return found
