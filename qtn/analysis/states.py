"""Random states: of an ansatz, of a DisCoCat diagram, and from the Haar measure."""

from collections.abc import Mapping

import jax
import numpy as np
import opt_einsum
from jaxtyping import Complex, PRNGKeyArray

from qtn_circuits import Ansatz, Circuit, Kind, Scheme
from qtn_circuits.checks import whole
from qtn_parse import Diagram

from ..boxes.seeds import generator
from ..wiring import Pregroup
from .sampling import fitting_circuit, in_chunks, random_angles, require_states

States = Complex[np.ndarray, "samples dim"]

TRANSITIVE = Diagram.from_dict(
    {
        "words": [
            {"word": "subject", "type": ["n"]},
            {"word": "verb", "type": ["n.r", "s", "n.l"]},
            {"word": "object", "type": ["n"]},
        ],
        "cups": [[0, 1], [3, 4]],
    }
)
_SAMPLE = -1  # the leg that no wire of a scheme has
_state = jax.jit(Circuit.state)


def ansatz_states(ansatz: Ansatz | str, qubits: int, samples: int = 10_000, *, key: PRNGKeyArray) -> States:
    """The ansatz's states for angles drawn uniformly from [0, 2 pi)."""
    return _sample(fitting_circuit(ansatz, qubits, samples, keep_states=True), samples, generator(key))


def haar_states(qubits: int, samples: int = 10_000, *, key: PRNGKeyArray) -> States:
    """States drawn uniformly from the unit sphere."""
    require_states(whole(qubits, "qubits", 1), whole(samples, "samples", 1))
    parts = generator(key).standard_normal((samples, 2 * 2**qubits), np.float32)
    return _normalised(parts.view(np.complex64))


def discocat_states(
    ansatz: Ansatz | str,
    qubits: int | Mapping[str, int] = 1,
    samples: int = 10_000,
    *,
    diagram: Diagram = TRANSITIVE,
    key: PRNGKeyArray,
) -> States:
    """The normalised states of a diagram's open wires, for random angles of its words.

    `qubits` is as for `qtn.DisCoCat`. The default diagram is a subject, a transitive verb and an object.
    """
    scheme, circuits = diagram_circuits(ansatz, qubits, samples, diagram)
    rng = generator(key)
    words = {name: _sample(circuit, samples, rng) for name, circuit in circuits.items()}
    operands: list = []
    for box in scheme.boxes:
        legs = len(box.outputs)
        states = words[box.key] if box.kind == Kind.STATE else _spiders(legs, samples)
        operands += [states.reshape(samples, *[2] * legs), [_SAMPLE, *box.outputs]]
    operands.append([_SAMPLE, *scheme.outputs])
    largest = int(opt_einsum.contract_path(*operands)[1].largest_intermediate)
    require_states((largest // samples).bit_length() - 1, samples)
    return _normalised(opt_einsum.contract(*operands).reshape(samples, -1))


def diagram_circuits(
    ansatz: Ansatz | str, qubits: int | Mapping[str, int], samples: int, diagram: Diagram = TRANSITIVE
) -> tuple[Scheme, dict[str, Circuit]]:
    """A diagram's scheme and the circuit of each distinct word, unless they cannot fit in memory."""
    wiring = Pregroup(qubits)  # type: ignore[arg-type]
    if not wiring.width(diagram.output_type):
        raise ValueError(f"The output type {' '.join(diagram.output_type)!r} has no qubits; give it some.")
    require_states(max(wiring.width(word.type) for word in diagram.words), whole(samples, "samples", 1))
    scheme = wiring.scheme([word.word for word in diagram.words], diagram)
    return scheme, {
        box.key: fitting_circuit(ansatz, len(box.outputs), samples, keep_states=True)
        for box in scheme.boxes
        if box.kind == Kind.STATE
    }


def _sample(circuit: Circuit, samples: int, rng: np.random.Generator) -> States:
    return in_chunks(_state, circuit, random_angles(rng, samples, circuit.n_angles))


def _spiders(legs: int, samples: int) -> States:
    state = np.zeros(2**legs, np.complex64)
    state[[0, -1]] = 1
    return np.broadcast_to(state, (samples, len(state)))


def _normalised(states: States) -> States:
    peaks = abs(states).max(1, keepdims=True)
    if not peaks.all():
        raise ValueError("A state vanished: its postselection never succeeds. Use another ansatz or diagram.")
    states = states / peaks
    return states / np.linalg.norm(states, axis=1, keepdims=True)
