"""Free boxes, whose matrix is trained entry by entry in place of the angles of gates."""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import numpy as np
from jaxtyping import Float

from .arrays import AnyArray, as_numbers, as_parts, namespace, product
from .circuit import Circuit
from .forms import AbstractForm
from .ports import Ports
from .synthesis import synthesise

NO_CIRCUIT = (
    "The model is no quantum circuit: its boxes are tensors that no unitary contains. "
    "Train it with --ansatz isometry, or with gates."
)


@dataclass(frozen=True)
class FreeForm(AbstractForm):
    """A matrix from the taken qubits to the kept ones, or to all qubits if the box `discards` some.

    A row holds its entries, and for a complex matrix then their imaginary parts. If `isometric`, the rows or
    the columns of the matrix, whichever are fewer, are made orthonormal.
    """

    isometric: bool
    complex: bool
    discards: bool

    @property
    def outputs(self) -> tuple[int, ...]:
        """The qubits that number the matrix's rows."""
        return self.ports.dropped * self.discards + self.ports.kept

    @property
    def shape(self) -> tuple[int, int, int]:
        """The matrix's parts, rows and columns."""
        return 1 + self.complex, 2 ** len(self.outputs), 2 ** len(self.ports.taken)

    @property
    def n_angles(self) -> int:
        parts, rows, columns = self.shape
        return parts * rows * columns

    @property
    def real(self) -> bool:
        return not self.complex

    @property
    def unitary(self) -> bool:
        return self.isometric

    def kraus(self, angles: Float[AnyArray, "rows angles"], all_outcomes: bool) -> Any:
        if all_outcomes and self.ports.dropped and not self.discards:
            raise ValueError("These free boxes were made for postselection. Build a new model for discard.")
        kept = 2 ** len(self.ports.kept)
        parts, rows, columns = self.shape
        operators = self._matrices(angles).reshape(parts, rows // kept, kept, columns, len(angles))
        return operators if all_outcomes else operators[:, :1]

    def gates(self, angles: Float[np.ndarray, " angles"]) -> tuple[Circuit, Float[np.ndarray, " rotations"]]:
        if not self.isometric:
            raise ValueError(NO_CIRCUIT)
        matrix = as_numbers(self._matrices(angles[None]))[..., 0]
        return synthesise(matrix, self.ports.n_qubits, self.ports.taken, self.outputs)

    def _matrices(self, angles: Float[AnyArray, "rows angles"]) -> Any:
        """The matrices, as (parts, rows, columns, boxes)."""
        xp, (_, rows, columns) = namespace(angles), self.shape
        if columns == 1:  # a state, whose length matters to no head
            entries = angles.T
            entries = entries / xp.sqrt((entries**2).sum(0) + 1e-30)
            return entries.reshape(*self.shape, len(angles))
        matrices = angles.reshape(len(angles), *self.shape).swapaxes(0, 1)
        if self.isometric:
            wide = as_numbers(matrices) if rows <= columns else as_numbers(matrices).mT
            factor = xp.linalg.cholesky(product(wide, wide.conj().mT))
            wide = product(xp.linalg.inv(factor), wide)
            matrices = as_parts(wide if rows <= columns else wide.mT)
        return matrices.transpose(0, 2, 3, 1)


class FreeAnsatz(eqx.Module):
    """The base of the ansätze without gates. Their entries are real unless `complex`."""

    complex: bool = eqx.field(static=True, default=False)
    isometric: eqx.AbstractClassVar[bool]

    def form(self, ports: Ports, discards: bool) -> FreeForm:
        return FreeForm(ports, self.isometric, self.complex, discards)


class Isometry(FreeAnsatz):
    """Each box is any isometry. That is still a quantum circuit: export finds gates for it."""

    isometric = True


class Tensor(FreeAnsatz):
    """Each box is any tensor. The model is then classical, and cannot be exported."""

    isometric = False


FREE_ANSATZE: dict[str, type[FreeAnsatz]] = {"isometry": Isometry, "tensor": Tensor}
