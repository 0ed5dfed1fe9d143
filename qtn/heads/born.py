"""The head of both papers."""

from jaxtyping import Array, Float

from qtn_circuits.ports import label_width

from .base import AbstractHead
from .states import States

_CLASSES_OF_ONE_QUBIT = 3  # with a fresh qubit beside it, training separates three


class Born(AbstractHead):
    """The root passes a classifier box and is measured. Each class is one outcome."""

    def __call__(self, states: States) -> Float[Array, "rows classes"]:
        return states.log_proba()

    def choose_qubits(self, wanted: int | None) -> int:
        size = self.task.size
        if wanted is not None and max(2 ** min(wanted, 64), _CLASSES_OF_ONE_QUBIT) < size:
            raise ValueError(
                f"{wanted} qubit(s) cannot name {size} classes, so some would never be predicted. "
                f"Use {label_width(size)} qubits or more, or leave the width to its default."
            )
        return wanted or label_width(size)

    @property
    def measured_classes(self) -> int:
        return self.task.size
