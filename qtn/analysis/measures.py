"""Expressibility and entangling capability (Sim, Johnson and Aspuru-Guzik 2019), for any sample of states."""

from typing import NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Complex, Float

from qtn_circuits.checks import whole

from ..contraction import memory

_FLOOR_TRIALS = 256


class Expressibility(NamedTuple):
    """How far a histogram of fidelities is from that of Haar-random states. Lower is more expressive."""

    kl: float  # in nats
    floor: float  # the mean kl of Haar-random states, with as many pairs and bins
    observed: Float[np.ndarray, " bins"]
    haar: Float[np.ndarray, " bins"]


def expressibility(states: Complex[ArrayLike, "samples dim"], bins: int = 75) -> Expressibility:
    """Pair up independent states, and compare their fidelities with the Haar measure's.

    >>> idle = np.array([[1, 0]] * 100)
    >>> print(f"{expressibility(idle).kl:.3f} {np.log(75):.3f}")
    4.317 4.317
    """
    states = _checked(states)
    if states.ndim != 2 or len(states) < 2:
        raise ValueError(f"Expected two or more states, one in each row; got shape {states.shape}.")
    memory.require(
        40.0 * _FLOOR_TRIALS * whole(bins, "bins", 2), f"A histogram of {bins} bins", "Use fewer bins."
    )
    pairs = len(states) // 2
    fidelities = abs(np.vecdot(states[:pairs], states[pairs : 2 * pairs])) ** 2
    observed = np.histogram(np.minimum(fidelities, 1), bins, (0, 1))[0] / pairs
    log_haar = _log_haar(states.shape[1], bins)
    haar = np.exp(log_haar)
    trials = np.random.default_rng(0).multinomial(pairs, haar / haar.sum(), _FLOOR_TRIALS) / pairs
    return Expressibility(float(_kl(observed, log_haar)), float(_kl(trials, log_haar).mean()), observed, haar)


def meyer_wallach(states: Complex[ArrayLike, "*batch dim"]) -> Float[np.ndarray, "*batch"]:
    """Q = 2 (1 - the mean purity of single qubits): 0 for a product state, and 1 for a Bell or GHZ state.

    >>> print(meyer_wallach(np.array([[1, 0, 0, 1], [1, 1, 0, 0]]) / np.sqrt(2)).round(6))
    [1. 0.]
    """
    states = _checked(states)
    *batch, dim = states.shape
    determinants = []
    for qubit in range(dim.bit_length() - 1):
        split = states.reshape(*batch, 2**qubit, 2, dim >> qubit + 1)
        zero, one = (split[..., bit, :].reshape(*batch, dim // 2) for bit in (0, 1))
        diagonal = np.vecdot(zero, zero).real * np.vecdot(one, one).real
        determinants.append(diagonal - abs(np.vecdot(zero, one)) ** 2)
    return np.clip(4 * np.mean(determinants, 0, float), 0, 1)  # a qubit's purity is 1 - 2 det(rho)


def entangling_capability(states: Complex[ArrayLike, "samples dim"]) -> float:
    """The mean Meyer-Wallach measure. For Haar-random states of dimension N it is (N - 2) / (N + 1)."""
    return float(meyer_wallach(states).mean())


def _checked(states: ArrayLike) -> Complex[np.ndarray, "*batch dim"]:
    array = np.asarray(states)
    dim = array.shape[-1] if array.ndim and array.size else 0
    if dim < 2 or dim & (dim - 1):
        raise ValueError(f"Expected states of 2, 4, 8, .. amplitudes in the last axis; got {array.shape}.")
    norms = np.linalg.norm(array, axis=-1)
    if not (abs(norms - 1) < 1e-3).all():
        raise ValueError(f"Expected states of norm 1; got norms from {norms.min():g} to {norms.max():g}.")
    return array


def _log_haar(dim: int, bins: int) -> Float[np.ndarray, " bins"]:
    """The log of (1 - l)^(dim - 1) - (1 - u)^(dim - 1) for each bin (l, u), which itself would underflow."""
    log_above = (dim - 1) * np.log1p(-np.arange(bins) / bins)
    return log_above + np.log(-np.expm1(np.diff(log_above, append=-np.inf)))


def _kl(
    p: Float[np.ndarray, "*batch bins"], log_q: Float[np.ndarray, " bins"]
) -> Float[np.ndarray, "*batch"]:
    return (p * (np.log(np.where(p > 0, p, 1)) - log_q)).sum(-1)
