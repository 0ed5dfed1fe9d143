"""Find angles at which a circuit takes given states to given states, for any ansatz."""

from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Complex, Float

from .circuit import Circuit
from .gates import Gate

# What may differ from the targets for free: one phase, a phase for each state, or one for each amplitude.
Phases = Literal["common", "per state", "per amplitude"]

_CHAINS = 16
_SWEEPS = 48
_WORK = 1e8  # amplitudes times gates, for one grid: wide circuits get fewer sweeps and chains
# Grids and their temperatures: multiples of pi, of pi/2, and a fine one for where nothing is exact.
_GRIDS = (
    (np.arange(2) * np.pi, 0.02),
    (np.array([0, 1, -1, 2]) * np.pi / 2, 0.005),
    (np.arange(-32, 32) * np.pi / 32, 0),
)
_PREFER_ZERO = 1e-6


class Found(NamedTuple):
    angles: Float[np.ndarray, " angles"]
    fidelity: float

    @property
    def exact(self) -> bool:
        return self.fidelity > 1 - 1e-4


def search(
    circuit: Circuit,
    inputs: Float[np.ndarray, "states dim"],
    targets: Float[np.ndarray, "states dim"],
    phases: Phases,
) -> Found:
    """The best angles that a seeded heat bath finds, one angle at a time, on ever finer grids."""
    sweep_work = max(1, len(circuit.gates)) * inputs.size
    chains = int(np.clip(_WORK / _SWEEPS / sweep_work, 1, _CHAINS))
    sweeps = int(np.clip(_WORK / chains / sweep_work, 1, _SWEEPS))
    rng = np.random.default_rng(0)
    best = Found(np.zeros(circuit.n_angles), 0.0)
    shape = (chains, len(inputs), *[2] * circuit.n_qubits)
    start, goal = (
        np.broadcast_to(x.reshape(shape[1:]), shape).astype(np.complex64) for x in (inputs, targets)
    )
    for grid, temperature in _GRIDS if circuit.n_angles else ():
        options = [
            np.array([*map(gate.matrix, grid if gate.is_rotation else [0])], np.complex64)
            for gate in circuit.gates
        ]
        choices = np.array([rng.integers(len(option), size=chains) for option in options])
        choices[:, 0] = [np.argmin(abs(grid)) * gate.is_rotation for gate in circuit.gates]
        aim = goal
        for _ in range(sweeps if temperature else max(1, sweeps // 8)):
            outputs, scores = _sweep(
                circuit.gates, options, choices, start, aim, grid, phases, temperature, rng
            )
            if phases == "per amplitude":
                aim = goal * np.exp(1j * np.angle(outputs))
            angles = grid[choices[[gate.is_rotation for gate in circuit.gates]]].T
            chain = np.argmax(scores.round(4) - _PREFER_ZERO * np.count_nonzero(angles, axis=1))
            if scores[chain] > best.fidelity + 1e-4:
                best = Found(angles[chain], float(scores[chain]))
            if best.exact:
                return best
    return best


def _local(states: np.ndarray, gate: Gate) -> Complex[np.ndarray, "chains states gate rest"]:
    moved = np.moveaxis(states, [2 + qubit for qubit in gate.qubits], range(2, 2 + len(gate.qubits)))
    return moved.reshape(*states.shape[:2], 2 ** len(gate.qubits), -1)


def _applied(matrices: np.ndarray, local: np.ndarray, gate: Gate, shape: tuple[int, ...]) -> np.ndarray:
    moved = (matrices[:, None] @ local).reshape(shape)
    return np.moveaxis(moved, range(2, 2 + len(gate.qubits)), [2 + qubit for qubit in gate.qubits])


def _sweep(
    gates: tuple[Gate, ...],
    options: list[np.ndarray],
    choices: np.ndarray,
    states: np.ndarray,
    goal: np.ndarray,
    grid: np.ndarray,
    phases: Phases,
    temperature: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Float[np.ndarray, " chains"]]:
    """Redraw each of `choices` in place, given the others. Returns each chain's outputs and fidelity."""
    pulled = []
    for gate, matrices, choice in zip(gates[::-1], options[::-1], choices[::-1], strict=True):
        pulled.append(_local(goal, gate))
        goal = _applied(matrices[choice].conj().mT, pulled[-1], gate, goal.shape)
    for gate, matrices, choice in zip(gates, options, choices, strict=True):
        local = _local(states, gate)
        overlaps = (pulled.pop().conj() @ local.mT).reshape(*states.shape[:2], -1) @ matrices.reshape(
            len(matrices), -1
        ).T
        scores = abs(overlaps.mean(1)) ** 2 if phases == "common" else (abs(overlaps) ** 2).mean(1)
        if gate.is_rotation:
            choice[:] = (
                scores + temperature * rng.gumbel(size=scores.shape) + _PREFER_ZERO * (grid == 0)
            ).argmax(1)
        states = _applied(matrices[choice], local, gate, states.shape)
    return states, scores[np.arange(len(scores)), choice]
