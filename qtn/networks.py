"""One input as a network: contracted whole by the general engine, or handed over as `tensornetwork` nodes."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
import opt_einsum
from jaxtyping import Array, Float, Int

from qtn_circuits import Box, Scheme
from qtn_circuits.lowering import CLASSIFIER

from .contraction import general
from .contraction.algebra import as_numbers
from .models.base import Example, Model, with_unseen
from .models.pairs import single
from .models.text import Roots, TextModel


def contract(
    model: Model, scheme: Scheme, words: Int[Array, "tokens batch"] | None = None
) -> Float[Array, "batch classes"]:
    """The log-probabilities of any scheme, compiled whole for its shape, under any JAX transformation.

    The batch has one row, unless `words` gives other rows of the table "words" for the scheme's tokens.
    """
    model = single(model, "contract")
    lookup = model.lookup()
    tensors: dict[Box, Array] = {}
    tables = {
        name: [box for box in scheme.boxes if box.table == name]
        for name in {box.table for box in scheme.boxes}
    }
    rows = {name: lookup(name, [box.key for box in boxes])[0] for name, boxes in tables.items()}
    angles = with_unseen(model.angles, lookup.unseen)
    for name, boxes in sorted(tables.items()):
        if boxes[0].inputs:
            used, places = np.unique(rows[name], return_inverse=True)
            built = jnp.unstack(model.tensors(name, angles[name][used]), axis=-1)
            tensors |= {box: built[place] for box, place in zip(boxes, places, strict=True)}
        else:
            chosen = rows[name][:, None] if words is None else words
            states = model.tensors(name, angles[name][chosen.ravel()])
            tensors |= dict(
                zip(
                    boxes,
                    jnp.unstack(states.reshape(*states.shape[:-1], *chosen.shape), axis=-2),
                    strict=True,
                )
            )
    network = tuple(box.outputs + (box.inputs or (general.BATCH,)) for box in scheme.boxes)
    state, log_factor = general.contract(
        [tensors[box] for box in scheme.boxes], network, scheme.outputs, model.space.rescaled
    )
    roots = Roots(state.reshape(len(state), -1, len(log_factor)), log_factor)
    return model.read_out(angles, roots, len(log_factor)).log_proba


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
        """The class probabilities, by contracting a copy with `tensornetwork`."""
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


def to_tensornetwork(model: Model, example: Example) -> Network:
    """The model's network for raw text or a `Dataset` of one row. CTNS has one circuit for each window."""
    model = single(model, "to_tensornetwork")
    circuits = [_nodes(model, scheme) for scheme in model.schemes(example)]
    return Network(circuits, model.space.parts == 2, len(model.class_names))


def _nodes(model: TextModel, scheme: Scheme) -> list[Any]:
    import tensornetwork as tn

    def tensor(box: Box) -> np.ndarray:
        value = np.asarray(as_numbers(model.tensors(box.table, jnp.asarray(model.bind(box)[1][None]))))[
            ..., 0
        ]
        return value.astype(np.result_type(value, float))

    built = {entry: tensor(Box(*entry, (), ())) for entry in {box[:2] for box in scheme.boxes}}
    boxes = [(f"{box.table}: {box.key}", built[box[:2]], box.outputs + box.inputs) for box in scheme.boxes]
    if "classifier" in model.angles:
        readout = tensor(CLASSIFIER)
        readout = readout if model.space.parts == 2 else readout[:: math.isqrt(len(readout)) + 1]
    else:
        readout = np.eye(2 ** len(scheme.outputs)).reshape(-1, *[2] * len(scheme.outputs))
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
