"""Gates for any isometry, by repeated cosine-sine decompositions (Iten et al. 2016; Shende et al. 2006).

An isometry from m to n qubits becomes a list of multiplexed rotations: each turns one qubit by an angle that
depends on all the other qubits in use. Together they take about 2^(m + n) CX gates if the isometry is real,
and twice that if it is complex.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Inexact

from .circuit import Circuit
from .gates import Gate

_NO_ANGLE = 1e-12


class _Multiplexer(NamedTuple):
    """For each basis state of all qubits but the target, a rotation of the target; or with no target, phases.

    `values` has an axis for each qubit, of length 1 for a qubit that it does not depend on.
    """

    target: int | None
    values: np.ndarray
    gate: str = "Ry"


def synthesise(
    matrix: Inexact[np.ndarray, "outputs inputs"],
    n_qubits: int,
    inputs: Sequence[int],
    outputs: Sequence[int],
) -> tuple[Circuit, Float[np.ndarray, " angles"]]:
    """A circuit that acts as `matrix`, up to a global phase, from the qubits `inputs` to `outputs`.

    The longer list has all qubits. Those that the shorter lacks start in |0>, or are projected on it.

    >>> circuit, angles = synthesise(np.array([[0.6], [0.8]]), 1, inputs=[], outputs=[0])
    >>> abs(np.asarray(circuit.state(angles))).round(3).tolist() == np.float32([0.6, 0.8]).tolist()
    True
    """
    inverse = len(outputs) < len(inputs)
    if inverse:
        matrix, inputs, outputs = matrix.conj().T, outputs, inputs
    # Work with the fresh qubits first, and rename the qubits at the end.
    names = [qubit for qubit in range(n_qubits) if qubit not in inputs] + list(inputs)
    order = [*map(list(outputs).index, names), n_qubits]
    matrix = matrix.reshape(*[2] * n_qubits, -1).transpose(order).reshape(1, 2**n_qubits, -1)

    gate = functools.cache(lambda name, *qubits: Gate(name, [names[qubit] for qubit in qubits]))
    steps = [
        (gate(*step), angle)
        for multiplexer in _without_phases(_isometries(matrix, n_qubits, len(inputs)), n_qubits)
        for step, angle in _gray_code(multiplexer)
    ]
    steps = [(gate, -angle) for gate, angle in steps[::-1]] if inverse else steps
    angles = np.array([angle for gate, angle in steps if gate.is_rotation])
    return Circuit(n_qubits, [gate for gate, _ in steps]), angles


def _isometries(matrices: np.ndarray, n: int, m: int) -> Iterator[_Multiplexer]:
    """Isometries on the last m qubits and the fresh ones before them, chosen by the qubits already made."""
    for made in range(n - m):
        # Each half is an isometry times a square factor. The two factors make the next fresh qubit.
        matrices, factors = np.linalg.qr(matrices.reshape(2 * len(matrices), -1, 2**m))
        stacked = factors.reshape(-1, 2 ** (m + 1), 2**m)
        complement = np.linalg.qr(stacked, mode="complete")[0][..., 2**m :]
        after, angles, before = _cosine_sine(np.concatenate([stacked, complement], -1))
        shape = [2] * made + [1] * (n - m - made) + [2] * m
        yield from _unitaries(before[::2], shape, m)
        yield _Multiplexer(made, angles.reshape(shape))
        matrices = matrices @ after
    yield from _unitaries(matrices, [2] * n, m)


def _unitaries(matrices: np.ndarray, shape: list[int], m: int) -> Iterator[_Multiplexer]:
    """Unitaries on the last m qubits, chosen by the others that `shape` has in use."""
    if not m:
        yield _Multiplexer(None, matrices.reshape(shape))
        return
    after, angles, before = _cosine_sine(matrices)
    target = len(shape) - m
    yield from _unitaries(before, shape, m - 1)
    yield _Multiplexer(target, angles.reshape(*shape[:target], 1, *shape[target + 1 :]))
    yield from _unitaries(after, shape, m - 1)


def _cosine_sine(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each unitary as two blocks after and two before a rotation of its top qubit, and that one's angles."""
    from scipy.linalg import cossin

    half = matrices.shape[1] // 2
    after, angles, before = zip(*(cossin(x, half, half, separate=True) for x in matrices), strict=True)
    return np.reshape(after, (-1, half, half)), 2 * np.array(angles), np.reshape(before, (-1, half, half))


def _without_phases(multiplexers: Iterator[_Multiplexer], n: int) -> Iterator[_Multiplexer]:
    """The same circuit in rotations alone. Phases are owed for as long as they commute with what follows."""
    owed = np.ones([1] * n)

    def settled(target: int) -> _Multiplexer:
        nonlocal owed
        zero, *one = np.split(owed, owed.shape[target], target)
        turn = np.angle(one[0] / zero) if one else np.zeros(zero.shape)
        owed = zero * np.exp(0.5j * turn)
        return _Multiplexer(target, turn, "Rz")

    for target, values, _ in multiplexers:
        if target is None:
            owed = owed * values
        elif np.iscomplexobj(owed):
            yield from (settled(target), _Multiplexer(target, values))
        else:  # signs pass through a rotation, and reverse it where they differ on its target
            signs = owed.prod(target, keepdims=True) if owed.shape[target] == 2 else 1
            yield _Multiplexer(target, values * np.sign(signs))
    yield from map(settled, range(n))


def _gray_code(multiplexer: _Multiplexer) -> Iterator[tuple[tuple, float]]:
    """Plain rotations with CX gates between them (Möttönen et al. 2004). Rotations by 0 are left out."""
    from scipy.linalg import hadamard

    target, values, name = multiplexer
    controls = [qubit for qubit, size in enumerate(values.shape) if size == 2][::-1]
    angles = hadamard(values.size) @ values.ravel() / values.size
    codes = [code for i in range(values.size) if abs(angles[code := i ^ i >> 1]) > _NO_ANGLE]
    for last, code in zip([0, *codes], [*codes, -1], strict=True):
        changed = last ^ max(code, 0)
        yield from ((("CX", qubit, target), 0.0) for bit, qubit in enumerate(controls) if changed >> bit & 1)
        if code >= 0:
            yield (name, target), float(angles[code])
