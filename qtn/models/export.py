"""A model and an input as circuits for Quantinuum's ion traps."""

import numpy as np

from qtn_circuits import Program
from qtn_circuits.hardware import Export, export_programs
from qtn_circuits.hardware.devices import MAX_RETRIES
from qtn_circuits.hardware.observables import NUMBER, Observables, measuring

from . import encoding
from .model import Model


def export(
    model: Model,
    example: encoding.Data,
    *,
    reuse: bool = True,
    device: str | None = None,
    feed_forward: bool = False,
    retry: bool = True,
    max_retries: int = MAX_RETRIES,
) -> Export:
    """The circuits for raw text or a `Dataset` of one row. Nothing contacts a host.

    Args:
        reuse: measure and reset qubits, to run on as few as possible.
        device: compile to the native gates of this machine, such as "H2-1" or "Helios-1".
        feed_forward: on H2, trade one two-qubit gate of each discarding merge for a measurement.
        retry: on Helios, let a postselected tree make a failed subtree again within the shot.
        max_retries: the most retries in one shot.
    """
    programs, observables = model.programs(example), None
    classes = model.head.task.classes or range(programs[0].n_classes)
    if model.head.measured_classes is None:
        programs, observables = _measuring(model, programs)
        classes = model.head.task.classes or (NUMBER,)
    return export_programs(
        programs,
        classes=classes,
        reuse=reuse,
        device=device,
        feed_forward=feed_forward,
        retry=retry,
        max_retries=max_retries,
        observables=observables,
    )


def _measuring(model: Model, programs: list[Program]) -> tuple[list[Program], Observables]:
    """Circuits that measure the head's observables, and the way from their counts to the model's values."""
    wire, task = encoding.arithmetic(model).wire._replace(qubits=len(programs[0].label)), model.head.task
    if (matrices := model.head.observables(wire)) is None:
        raise ValueError(
            f"The outputs of this {type(model.head).__name__} head are no expectations of observables, so "
            "no circuit measures them. Use --head born, observables, regression or multilabel."
        )
    affine = task.values if task.link == "identity" else task.calibration or np.asarray
    shift, end = np.reshape(affine(np.outer([0.0, 1.0], np.ones(len(matrices)))), (2, -1))
    return measuring(programs, matrices * (end - shift)[:, None, None], shift, task.link)
