"""Barren plateaus: the gradients of layered circuits against their width (Khatri 2022, section 7.4)."""

from collections.abc import Iterable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from qtn_circuits import Ansatz, Circuit
from qtn_circuits.checks import whole
from qtn_circuits.simulate import evolve

from ..boxes.seeds import generator
from .sampling import Row, as_ansatz, describe, fitting_circuit, in_chunks, random_angles, sizes


def gradients_by_qubits(
    ansatz: Ansatz | str,
    qubits: Iterable[int] | int = range(2, 11),
    samples: int = 1000,
    *,
    angle: int | None = 0,
    key: PRNGKeyArray,
) -> list[Row]:
    """One row of `statistics` for each width and loss, over angles drawn uniformly from [0, 2 pi).

    The derivative is by the circuit's angle number `angle`, or with None by each angle, pooled.
    """
    ansatz, samples = as_ansatz(ansatz), whole(samples, "samples", 2)
    circuits = [fitting_circuit(ansatz, n, samples, keep_states=False) for n in sizes(qubits, "qubits")]
    needed = 1 if angle is None else whole(angle, "the angle", 0) + 1
    for circuit in circuits:
        if circuit.n_angles < needed:
            raise ValueError(
                f"On {circuit.n_qubits} qubit(s) {describe(ansatz)['ansatz']} has {circuit.n_angles} "
                f"angle(s), so there is no angle {needed - 1} to differentiate by. They count from 0."
            )
    rows = []
    for circuit in circuits:
        angles = random_angles(generator(key, circuit.n_qubits), samples, circuit.n_angles)
        for loss, gradients in circuit_gradients(circuit, angles).items():
            chosen = gradients if angle is None else gradients[:, [angle]]
            rows.append(describe(ansatz) | {"qubits": circuit.n_qubits, "loss": loss} | statistics(chosen))
    return rows


def circuit_gradients(
    circuit: Circuit, angles: Float[ArrayLike, "samples angles"]
) -> dict[str, Float[np.ndarray, "samples angles"]]:
    """The gradients of P ("expectation"), -log P ("y=0") and -log(1 - P) ("y=1").

    P is the probability that all qubits read 0. Where a loss is infinite, its gradient counts as 0.
    """
    angles = np.asarray(angles, float)
    if angles.shape[1:] != (circuit.n_angles,) or not len(angles):
        raise ValueError(f"Expected rows of {circuit.n_angles} angles; got shape {angles.shape}.")
    gradient, zeros, others = (x.astype(float) for x in in_chunks(_expectation, circuit, angles))
    zeros, others = (np.where(p > 0, p, np.inf)[:, None] for p in (zeros, others))
    return {"expectation": gradient, "y=0": -gradient / zeros, "y=1": gradient / others}


@jax.jit
def _expectation(circuit: Circuit, angles: Float[Array, "samples angles"]) -> tuple[Array, Array, Array]:
    """The gradient of P, P itself, and 1 - P as a sum, which keeps its precision where P is nearly 1."""

    def total(angles: Array) -> tuple[Array, tuple[Array, Array]]:
        real, imag = evolve(circuit.gates, circuit.n_qubits, angles.T, (0,))[:, :, 0]
        zeros = real[0] ** 2 + imag[0] ** 2
        return zeros.sum(), (zeros, jnp.sum(real[1:] ** 2 + imag[1:] ** 2, 0))

    gradient, probabilities = jax.grad(total, has_aux=True)(angles)
    return gradient, *probabilities


def statistics(gradients: Iterable[Float[np.ndarray, " angles"]]) -> Row:
    """The mean with its standard error, the variance, and the median over samples of the mean square.

    All angles are pooled. The median stays put where rare, huge gradients make the variance erratic.
    """
    means, squares = np.array([(sample.mean(), (sample**2).mean()) for sample in gradients]).T
    mean, squared_error = means.mean(), means.var(ddof=1) / len(means)
    return {
        "mean": float(mean),
        "mean_error": float(np.sqrt(squared_error)),
        "variance": float(max(0, squares.mean() - mean**2 + squared_error)),  # unbiased
        "median_square": float(np.median(squares)),
    }


def decay(rows: Sequence[Row], statistic: str = "variance") -> dict[str, float]:
    """For each loss in one ansatz's rows, the factor on a statistic per added qubit, fitted to its log.

    >>> rows = [{"loss": "y=1", "qubits": n, "variance": 4.0**-n} for n in (2, 3, 5)]
    >>> round(decay(rows)["y=1"], 6)
    0.25
    """
    factors = {}
    for loss in dict.fromkeys(row["loss"] for row in rows):
        qubits, values = np.array([(row["qubits"], row[statistic]) for row in rows if row["loss"] == loss]).T
        if len(set(qubits)) < max(2, len(qubits)):
            raise ValueError("Expected the rows of one ansatz, at two or more numbers of qubits.")
        fits = (values > 0).all()
        factors[loss] = float(np.exp(np.polyfit(qubits, np.log(values), 1)[0])) if fits else np.nan
    return factors
