"""Find angles at which a circuit takes given states to given states, for any ansatz."""

from typing import Any, Literal, NamedTuple

import numpy as np
from jaxtyping import Complex, Float, Int

from .arrays import as_numbers
from .circuit import Circuit
from .simulate import apply_gate, gate_row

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
    # A state is a column of real and then imaginary parts. The columns run over the states, then the chains.
    start, goal = (np.repeat(np.pad(x.T, ((0, x.shape[1]), (0, 0))), chains, 1) for x in (inputs, targets))
    for grid, temperature in _GRIDS if circuit.n_angles else ():
        choices = np.array(
            [rng.integers(len(grid) if gate.is_rotation else 1, size=chains) for gate in circuit.gates]
        )
        choices[:, 0] = [np.argmin(abs(grid)) * gate.is_rotation for gate in circuit.gates]
        aim = goal
        for _ in range(sweeps if temperature else max(1, sweeps // 8)):
            outputs, scores = _sweep(circuit, choices, start, aim, grid, phases, temperature, rng)
            if phases == "per amplitude":
                turned = np.split(goal, 2)[0] * np.exp(1j * np.angle(_as_complex(outputs)))
                aim = np.concatenate([turned.real, turned.imag])
            angles = grid[choices[[gate.is_rotation for gate in circuit.gates]]].T
            chain = np.argmax(scores.round(4) - _PREFER_ZERO * np.count_nonzero(angles, axis=1))
            if scores[chain] > best.fidelity + 1e-4:
                best = Found(angles[chain], float(scores[chain]))
            if best.exact:
                return best
    return best


def _as_complex(states: Float[np.ndarray, "size columns"]) -> Complex[np.ndarray, "dim columns"]:
    return as_numbers(states.reshape(2, -1, states.shape[1]))


def _sweep(
    circuit: Circuit,
    choices: Int[np.ndarray, "gates chains"],
    states: Float[np.ndarray, "size columns"],
    goal: Float[np.ndarray, "size columns"],
    grid: Float[np.ndarray, " grid"],
    phases: Phases,
    temperature: float,
    rng: np.random.Generator,
) -> tuple[Float[np.ndarray, "size columns"], Float[np.ndarray, " chains"]]:
    """Redraw each of `choices` in place, given the others. Returns each chain's outputs and fidelity."""
    chains = choices.shape[1]
    terms = np.array([np.ones_like(grid), np.cos(grid / 2), np.sin(grid / 2)])
    rows = [gate_row(gate, circuit.n_qubits) for gate in circuit.gates]

    def applied(row: Any, choice: np.ndarray, x: np.ndarray, inverse: bool = False) -> np.ndarray:
        _, cos, sin = np.tile(terms[:, choice], x.shape[1] // chains)
        return apply_gate(row, cos, sin, x, inverse)

    pulled = []
    for row, choice in zip(rows[::-1], choices[::-1], strict=True):
        pulled.append(goal)
        goal = applied(row, choice, goal, inverse=True)
    for gate, row, choice in zip(circuit.gates, rows, choices, strict=True):
        # A gate is linear in its cosine and its sine, so three overlaps give those of the whole grid.
        aim = _as_complex(pulled.pop()).conj()
        fixed, *turning = (
            (aim * _as_complex(apply_gate(row, cos, sin, states))).sum(0) for cos, sin in np.eye(3)[:, 1:]
        )
        overlaps = (np.transpose([fixed, *(x - fixed for x in turning)]) @ terms).reshape(
            -1, chains, len(grid)
        )
        scores = abs(overlaps.mean(0)) ** 2 if phases == "common" else (abs(overlaps) ** 2).mean(0)
        if gate.is_rotation:
            noise = temperature * rng.gumbel(size=scores.shape)
            choice[:] = (scores + noise + _PREFER_ZERO * (grid == 0)).argmax(1)
        states = applied(row, choice, states)
    return states, scores[np.arange(chains), choice]
