"""A model and an input as circuits for Quantinuum's ion traps."""

import numpy as np

from qtn_circuits.hardware import Export, export_programs

from .models.base import Example, Model, one_row
from .models.convolutional import CTNS
from .models.pairs import single


def export(
    model: Model,
    example: Example,
    *,
    reuse: bool = True,
    device: str | None = None,
    feed_forward: bool = False,
) -> Export:
    """The pytket circuits for raw text or a `Dataset` of one row. Nothing contacts a host.

    Args:
        reuse: measure and reset qubits, to run on as few as possible.
        device: compile to the native gates of this machine, such as "H2-1".
        feed_forward: trade one two-qubit gate of each discarding merge for a measurement.
    """
    model, data = single(model, "export"), one_row(example)
    programs, log_costs = zip(
        *(model.lower(scheme, model.bind) for scheme in model.schemes(data)), strict=True
    )
    circuits = model.windows_of(data) if isinstance(model, CTNS) else (model, data)
    exact, log_success = (
        np.exp(circuits[0].read(circuits[1], "log_proba")),
        circuits[0].read(circuits[1], "log_success"),
    )
    return export_programs(
        programs,
        classes=model.class_names or range(exact.shape[1]),
        exact=exact,
        log_success=log_success + log_costs,
        reuse=reuse,
        device=device,
        feed_forward=feed_forward,
    )
