"""Where training starts, for any ansatz.

Under postselection a merge starts as the element-wise product of its inputs and every word as an equal
superposition. Log-odds then add up the tree: the model begins as a bag-of-words classifier at any length.
Under discard words start at |0..0> and a merge as a beam splitter, which passes on the sum of small
deviations. Filters start as the identity.
"""

import functools
from collections.abc import Mapping

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from qtn_circuits import Ansatz, Circuit, named_ansatz
from qtn_circuits.scheme import merged_qubits
from qtn_circuits.search import Found, search

_DEPTHS = (1, 2, 3)
_MOST_PROBES = 64


def _basis(indices: np.ndarray, n_qubits: int) -> Float[np.ndarray, "states dim"]:
    return (np.asarray(indices)[:, None] == np.arange(2**n_qubits)).astype(np.float32)


def _some(n_qubits: int) -> np.ndarray:
    """All basis states of a narrow box, or a fixed sample of a wide one's."""
    return np.sort(np.random.default_rng(0).permutation(2**n_qubits)[:_MOST_PROBES])


@functools.cache
def word(circuit: Circuit, postselect: bool) -> Found:
    """A neutral word."""
    zero = _basis(np.zeros(1), circuit.n_qubits)
    return search(
        circuit, zero, np.ones_like(zero) / np.sqrt(zero.size) if postselect else zero, "per amplitude"
    )


@functools.cache
def copy_state(circuit: Circuit) -> Found:
    """(|0..0> + |1..1>) / sqrt 2: joined by cups, such words multiply element-wise."""
    ends = _basis(np.array([0, 2**circuit.n_qubits - 1]), circuit.n_qubits)
    return search(circuit, ends[:1], ends.sum(0, keepdims=True) / np.sqrt(2), "per amplitude")


@functools.cache
def merge(circuit: Circuit, postselect: bool) -> Found:
    n, q = circuit.n_qubits, circuit.n_qubits // 2
    values = _some(q) if postselect else np.append(0, 2 ** np.arange(q))
    kept = ((values[:, None] >> np.arange(q)[::-1]) & 1) @ (1 << (n - 1 - np.array(merged_qubits(q))))
    if postselect:
        return search(circuit, _basis(values << q | values, n), _basis(kept, n), "per state")
    either = _basis(values << q, n) + _basis(values, n)
    return search(circuit, either / np.linalg.norm(either, axis=1, keepdims=True), _basis(kept, n), "common")


@functools.cache
def filter_(circuit: Circuit, postselect: bool) -> Found:
    states = _basis(_some(circuit.n_qubits), circuit.n_qubits)
    return search(circuit, states, states, "per state" if postselect else "common")


@functools.cache
def classifier(circuit: Circuit, qubits: int, postselect: bool) -> Found:
    """Under postselection it reads the wire as it is, and spreads any fresh qubits evenly."""
    if not postselect:
        return word(circuit, True)
    values, fresh = _some(qubits), circuit.n_qubits - qubits
    spread = np.repeat(_basis(values, qubits), 2**fresh, axis=1) / np.sqrt(2**fresh)
    return search(circuit, _basis(values << fresh, circuit.n_qubits), spread, "per amplitude")


def trainable_ansatz(name: str, qubits: int, postselect: bool) -> Ansatz:
    """The named ansatz in the fewest layers that reach the start, or else those that come nearest."""
    tried = {}
    for ansatz in map(named_ansatz(name), _DEPTHS):
        found = merge(ansatz.circuit(2 * qubits), postselect)
        if found.exact:
            return ansatz
        tried[ansatz] = round(found.fidelity, 2)
    return max(tried, key=tried.__getitem__)


def noise(span: float) -> float:
    """The deviation of the noise on a start. It shrinks with the number of tokens that one circuit reads."""
    return min(0.02, 0.5 / span)


def jittered(
    angles: Mapping[str, Float[np.ndarray | Array, "rows angles"]], scale: float, key: PRNGKeyArray
) -> dict[str, Array]:
    """The angles with centred noise."""
    rng = generator(key)
    return {
        name: jax.device_put(
            (np.asarray(x) + rng.normal(0, scale, x.shape)).astype(jax.dtypes.canonicalize_dtype(float))
        )
        for name, x in sorted(angles.items())
    }


def generator(key: PRNGKeyArray, *more: int) -> np.random.Generator:
    """The host's random numbers for a JAX key."""
    return np.random.default_rng([*np.asarray(jax.random.key_data(key)).tolist(), *more])


def seed(key: PRNGKeyArray) -> int:
    """A whole-number seed for a JAX key."""
    return int(generator(key).integers(2**31))
