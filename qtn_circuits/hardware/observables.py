"""Outputs that are expectations of observables, from a measurement in each one's eigenbasis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Complex, Float
from scipy.special import expit, softmax

from ..program import Block, Program
from ..synthesis import synthesise

NUMBER = "value"  # the name of the output of a model that predicts a number


class Observables(NamedTuple):
    """The values are link(bias + the sum over circuits and outcomes of frequency times weight).

    The link is "softmax", "sigmoid" or "identity".
    """

    weights: Float[np.ndarray, "circuits outcomes outputs"]
    bias: Float[np.ndarray, " outputs"]
    link: str

    def values(
        self, frequencies: Float[np.ndarray, "*runs circuits outcomes"]
    ) -> Float[np.ndarray, "*runs outputs"]:
        outputs = np.tensordot(frequencies, self.weights, 2) + self.bias
        return {"softmax": softmax(outputs, -1), "sigmoid": expit(outputs), "identity": outputs}[self.link]

    def to_dict(self) -> dict[str, Any]:
        return {"weights": self.weights.tolist(), "bias": self.bias.tolist(), "link": self.link}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Observables":
        return cls(np.array(data["weights"], float), np.array(data["bias"], float), data["link"])


def measuring(
    programs: Sequence[Program],
    matrices: Complex[np.ndarray, "outputs dim dim"],
    bias: Float[np.ndarray, " outputs"],
    link: str,
) -> tuple[list[Program], Observables]:
    """Each program once for each observable on its label, and the way from their counts to the values.

    The expectations are averaged over the programs.
    A softmax needs only their differences, and so one observable less.
    """
    outputs = range(link == "softmax", len(matrices))
    matrices = matrices - matrices[0] * (link == "softmax")
    turned, weights = [], np.zeros((len(outputs), len(programs), matrices.shape[1], len(matrices)))
    for own, output in zip(weights, outputs, strict=True):
        eigenvalues, basis = np.linalg.eigh(matrices[output])
        own[..., output] = eigenvalues / len(programs)
        qubits = range(len(programs[0].label))
        gates = synthesise(basis.conj().T, len(qubits), qubits, qubits)
        turned += [p._replace(blocks=(*p.blocks, Block(*gates, p.label))) for p in programs]
    return turned, Observables(weights.reshape(len(turned), *weights.shape[2:]), bias, link)
