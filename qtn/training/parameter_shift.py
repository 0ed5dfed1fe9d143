"""Gradients from circuit runs alone, as on a device (Schuld et al. 2019; Anselmetti et al. 2021)."""

import math
from collections.abc import Callable, Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, Float

from qtn_circuits import Box, Circuit, Program, Scheme
from qtn_circuits.forms import GateForm
from qtn_circuits.lowering import Binding
from qtn_circuits.outcomes import outcomes

from ..data import Dataset
from ..models import encoding
from ..models.model import Model
from ..models.programs import binding, expect_measurement, expect_single, lower

Run = Callable[[Sequence[Program]], Float[ArrayLike, "programs classes"]]

# Each shift with its weight. A controlled rotation's generator has a third eigenvalue, 0, and so needs four.
_NEAR, _FAR = (2 + math.sqrt(2)) / 8, (2 - math.sqrt(2)) / 8
_TWO_TERMS = {math.pi / 2: 0.5, -math.pi / 2: -0.5}
_FOUR_TERMS = {math.pi / 2: _NEAR, -math.pi / 2: -_NEAR, 3 * math.pi / 2: -_FAR, -3 * math.pi / 2: _FAR}


def parameter_shift[AnyModel: Model](model: AnyModel, data: Dataset, run: Run | None = None) -> AnyModel:
    """The gradient of the mean cross-entropy on `data`, shaped like the model, by the parameter-shift rule.

    Every occurrence of a trained rotation costs two circuits, or four if it is controlled.

    Args:
        run: gives each class's share of all the shots of each program, so a row sums to the program's success
            probability. By default the shares are exact.
    """
    run = run or _exact_shares
    expect_single(model, "parameter_shift")
    expect_measurement(model)
    if model.boxes.word_map or not all(isinstance(table.form, GateForm) for table in model.tables):
        raise ValueError(
            "The parameter-shift rule needs a model all of whose parameters are the angles of gates."
        )
    if data.labels is None or not len(data):
        raise ValueError(f"Expected labelled rows for a gradient; {data.source or 'the data'} has none.")
    bind = binding(model)
    gradient = {name: np.zeros(angles.shape) for name, angles in model.angles.items()}
    for row, label in enumerate(data.label_indices(model.classes)):
        schemes = model.schemes(data[row : row + 1])
        shares = _shares(run, [lower(model, scheme, bind) for scheme in schemes])
        totals = shares.sum(axis=1, keepdims=True)
        if not (totals.all() and shares[:, label].any()):
            raise ValueError(
                f"{data.where(row)}: a circuit kept no shot, or none gave the label, so the loss has no "
                "gradient. Run more shots, or use the discard effect."
            )
        # The quotient rule, for the loss -log(mean of share / total) as a function of the shares.
        chosen = shares[:, [label]] / totals
        slopes = (chosen - np.eye(shares.shape[1])[label]) / totals / chosen.sum() / len(data)
        for scheme, slope in zip(schemes, slopes, strict=True):
            for box, place in _trained_boxes(model, scheme, bind):
                gradient[box.table][place] += _derivatives(model, scheme, bind, box, run) @ slope
    zeros = jax.tree.map(jnp.zeros_like, model)  # the loss is that of the shots, which no calibration changes
    return zeros.with_angles({name: jnp.asarray(gradient[name], x.dtype) for name, x in model.angles.items()})


def _exact_shares(programs: Sequence[Program]) -> Float[np.ndarray, "programs classes"]:
    return outcomes(programs).shares


def _shares(run: Run, programs: Sequence[Program]) -> Float[np.ndarray, "programs classes"]:
    shares, shape = np.asarray(run(programs), float), (len(programs), programs[0].n_classes)
    if shares.shape != shape:
        raise ValueError(f"Expected `run` to give shares of shape {shape}, by program; got {shares.shape}.")
    return shares


def _trained_boxes(model: Model, scheme: Scheme, bind: Binding) -> Iterator[tuple[Box, int]]:
    """The circuit's boxes that take angles from the model's tables, each with its row."""
    boxes: list[Box] = []

    def record(box: Box) -> tuple[Circuit, np.ndarray]:
        boxes.append(box)
        return bind(box)

    lower(model, scheme, record)
    lookup = encoding.lookup(model)
    for box in boxes:
        table = lookup.table(box.table, box.type)
        (row,) = lookup.rows(table, [box.key])
        if row < len(table.keys) and table.form.n_angles:
            yield box, int(row)


def _derivatives(
    model: Model, scheme: Scheme, bind: Binding, box: Box, run: Run
) -> Float[np.ndarray, "angles classes"]:
    """The derivatives of the shares by the angles of this one box, though others may share its row."""
    circuit, angles = bind(box)
    rotations = (gate for gate in circuit.gates if gate.is_rotation)
    terms = [
        (unit * shift, unit * weight)
        for gate, unit in zip(rotations, np.eye(len(angles)), strict=True)
        for shift, weight in (_FOUR_TERMS if gate.name.startswith("C") else _TWO_TERMS).items()
    ]

    def shifted(shift: np.ndarray) -> Program:
        return lower(model, scheme, lambda each: (circuit, angles + shift) if each == box else bind(each))

    shifts, weights = zip(*terms, strict=True)
    return np.transpose(weights) @ _shares(run, [*map(shifted, shifts)])
