"""Run a circuit on many random angles, within the memory that there is."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, PyTree

from qtn_circuits import Ansatz, Circuit, LayeredAnsatz, named_ansatz
from qtn_circuits.checks import whole

from ..boxes.gates import checked_ansatz
from ..contraction import memory
from ..contraction.memory import number_bytes

Row = dict[str, Any]

_CHUNK_AMPLITUDES = 2**16  # states that are simulated together stay in the processor's cache
_TABLE_BYTES = 300  # for each gate and amplitude: the simulator's tables and the compiler's copies of them
_MOST_QUBITS = 256  # far beyond any memory; it keeps the estimate a number


def as_ansatz(ansatz: Ansatz | str) -> Ansatz:
    """A name stands for one layer of that ansatz."""
    return named_ansatz(ansatz)() if isinstance(ansatz, str) else checked_ansatz(ansatz)


def describe(ansatz: Ansatz) -> Row:
    """The fields that name an ansatz in a row of results."""
    own = getattr(ansatz, "inner", ansatz)
    return {
        "ansatz": type(own).__name__.lower(),
        "layers": own.layers if isinstance(own, LayeredAnsatz) else None,
    }


def sizes(values: Iterable[int] | int, name: str) -> list[int]:
    """Distinct whole numbers from 1 up, in order."""
    checked = {whole(value, name, 1) for value in (values if isinstance(values, Iterable) else [values])}
    if not checked:
        raise ValueError(f"Expected at least one value of {name}; got none.")
    return sorted(checked)


def require_states(qubits: int, states: int, more: float = 0) -> None:
    """Refuse work that holds so many states and `more` bytes, with room for a measure's temporary arrays."""
    size = 6.0 * number_bytes() * states * 2.0 ** min(qubits, _MOST_QUBITS) + more
    memory.require(size, f"The analysis of {qubits} qubits", "Use fewer qubits, layers or samples.")


def fitting_circuit(ansatz: Ansatz | str, qubits: int, samples: int, *, keep_states: bool) -> Circuit:
    """The ansatz's circuit, unless sampling it cannot fit in memory."""
    states = whole(samples, "samples", 1) if keep_states else 4
    require_states(whole(qubits, "qubits", 1), states)
    circuit = as_ansatz(ansatz).circuit(qubits)
    require_states(qubits, states, len(circuit.gates) * (_TABLE_BYTES * 2.0**qubits + 48.0 * samples))
    return circuit


def random_angles(rng: np.random.Generator, *shape: int) -> Float[np.ndarray, "*shape"]:
    return rng.uniform(0, 2 * np.pi, shape)


def in_chunks(
    function: Callable[[Circuit, Any], PyTree], circuit: Circuit, angles: Float[np.ndarray, "samples angles"]
) -> PyTree:
    """Apply a compiled function to all rows, in chunks of one shape so that it compiles once."""
    samples = len(angles)
    count = min(samples, math.ceil(samples * 2**circuit.n_qubits / _CHUNK_AMPLITUDES))
    size = math.ceil(samples / count)
    padded = np.pad(angles, ((0, -samples % size), (0, 0)))
    results = [function(circuit, padded[first : first + size]) for first in range(0, samples, size)]
    return jax.tree.map(lambda *chunks: np.concatenate(chunks)[:samples], *results)
