"""A model and an input as circuits for Quantinuum's ion traps."""

from qtn_circuits.hardware import Export, export_programs

from .encoding import Data
from .model import Model


def export(
    model: Model,
    example: Data,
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
    programs = model.programs(example)
    classes = model.head.task.classes or range(programs[0].n_classes)
    return export_programs(programs, classes=classes, reuse=reuse, device=device, feed_forward=feed_forward)
