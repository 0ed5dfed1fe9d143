"""One input as a network: contracted whole by the general engine, or handed over as `tensornetwork` nodes."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
import opt_einsum
from jaxtyping import Array, Float, Int

from qtn_circuits import Box, Scheme
from qtn_circuits.arrays import as_numbers
from qtn_circuits.scheme import CLASSIFIER

from ..contraction import general
from ..contraction.engine import Roots
from . import encoding
from .model import Model
from .programs import expect_single
from .running import states_of, tensors


def contract(
    model: Model, scheme: Scheme, words: Int[Array, "tokens batch"] | None = None
) -> Float[Array, "batch classes"]:
    """The log-probabilities of any scheme, compiled whole for its shape, under any JAX transformation.

    The batch has one row, unless `words` gives other rows of the table "words" for the scheme's tokens.
    """
    _expect_network(model, "contract")
    lookup, built = encoding.lookup(model), dict[Box, Array]()
    for name in sorted({box.table for box in scheme.boxes}):
        boxes = [box for box in scheme.boxes if box.table == name]
        table = lookup.table(name, boxes[0].type)
        rows = lookup.rows(table, [box.key for box in boxes])
        angles = jnp.concatenate([x[name] for x in (model.angles, lookup.unseen) if name in x])
        if table.type.inputs:
            used, places = np.unique(rows, return_inverse=True)
            each = jnp.unstack(tensors(model, table, angles[used]), axis=-1)
            built |= {box: each[place] for box, place in zip(boxes, places, strict=True)}
            continue
        chosen = rows[:, None] if words is None else words
        angles = angles[chosen.ravel()]
        if model.boxes.word_map and table.holds_words:
            if words is not None:
                raise ValueError(
                    "This model maps each token's features, so `words` cannot stand for its tokens."
                )
            angles += model.boxes.word_map(
                name, rows, jnp.asarray([*map(lookup.features, boxes)], angles.dtype)
            )
        states = tensors(model, table, angles)
        built |= dict(
            zip(boxes, jnp.unstack(states.reshape(*states.shape[:-1], *chosen.shape), axis=-2), strict=True)
        )
    network = tuple(box.outputs + (box.inputs or (general.BATCH,)) for box in scheme.boxes)
    rescaled = encoding.arithmetic(model).rescaled
    state, log_factor = general.contract(
        [built[box] for box in scheme.boxes], network, scheme.outputs, rescaled
    )
    roots = Roots(state.reshape(len(state), -1, len(log_factor)), log_factor)
    return model.head.task.log_proba(model.head(states_of(model, roots, len(log_factor))))


def _expect_network(model: Model, what: str) -> None:
    expect_single(model, what)
    if model.semantics.by_place:
        raise ValueError(f"The noise of a box depends on its place, so {what} takes the model without noise.")
    if model.semantics.activation is not None:
        raise ValueError(f"A model with an activation is no tensor network, so {what} does not take it.")


class Network(list):
    """Connected `tensornetwork` nodes, one for each box, with one open edge in `outputs` for each circuit.

    Under postselection that edge holds the amplitudes of the outcomes, and under discard their probabilities.
    There a wire's density matrix rho is the real vector Re(rho) + Im(rho).
    """

    def __init__(self, circuits: list[list[Any]], amplitudes: bool, n_classes: int) -> None:
        super().__init__(node for nodes in circuits for node in nodes)
        self._circuits, self._amplitudes, self._n_classes = circuits, amplitudes, n_classes
        self.outputs = [nodes[-1][0] for nodes in circuits]

    def probabilities(self) -> Float[np.ndarray, " classes"]:
        """The shares of the shots, before any calibration, by contracting a copy with `tensornetwork`."""
        import tensornetwork as tn

        each = []
        for nodes in self._circuits:
            value = tn.contractors.custom(
                tn.replicate_nodes(nodes), opt_einsum.RandomGreedy(max_repeats=32)
            ).tensor
            weights = abs(value / abs(value).max())[: self._n_classes or None] ** (
                2 if self._amplitudes else 1
            )
            each.append(weights / weights.sum())
        return np.mean(each, 0)


def to_tensornetwork(model: Model, example: encoding.Data) -> Network:
    """The model's network for raw text or a `Dataset` of one row. CTNS has one circuit for each window."""
    _expect_network(model, "to_tensornetwork")
    circuits = [_nodes(model, scheme) for scheme in model.schemes(example)]
    return Network(circuits, not model.semantics.mixed, model.head.measured_classes or 0)


def _nodes(model: Model, scheme: Scheme) -> list[Any]:
    import tensornetwork as tn

    lookup = encoding.lookup(model)

    def tensor(box: Box) -> np.ndarray:
        found = tensors(model, lookup.table(box.table, box.type), jnp.asarray(lookup.angles(box)[None]))
        value = np.asarray(as_numbers(found))[..., 0]
        return value.astype(np.result_type(value, float))

    built = {box[:2]: box for box in scheme.boxes}
    values = {entry: tensor(box) for entry, box in built.items()}
    boxes = [(f"{box.table}: {box.key}", values[box[:2]], box.outputs + box.inputs) for box in scheme.boxes]
    dim = encoding.arithmetic(model).wire.dim
    if CLASSIFIER.table in model.angles:
        readout = tensor(CLASSIFIER)
    else:
        readout = np.eye(dim ** len(scheme.outputs)).reshape(-1, *[dim] * len(scheme.outputs))
    if model.semantics.mixed:  # the diagonal
        readout = readout[:: math.isqrt(len(readout)) + 1]
    nodes = []
    loose: dict[int, Any] = {}
    for name, value, wires in (*boxes, ("readout", readout, (-1, *scheme.outputs))):
        nodes.append(tn.Node(value, name=name, backend="numpy"))
        for axis, wire in enumerate(wires):
            if wire in loose:
                tn.connect(loose.pop(wire), nodes[-1][axis])
            else:
                loose[wire] = nodes[-1][axis]
    return nodes
