"""Shots on Selene, Quantinuum's emulator, on this machine.

One build of the interpreter serves all circuits up to a size, as it gets their table when it runs.
"""

# Guppy has its own type checker.
# mypy: disable-error-code="attr-defined,valid-type,misc,call-arg,var-annotated,arg-type"

import atexit
import functools
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from guppylang import guppy
from guppylang.emulator import EmulatorBuilder, EmulatorInstance
from guppylang.std.builtins import array, comptime, output
from hugr.qsystem.result import QsysResult
from pytket.backends.backendresult import BackendResult
from pytket.circuit import Bit
from pytket.utils.outcomearray import OutcomeArray
from selene_sim import DepolarizingErrorModel, SoftRZRuntime

from . import tables
from .devices import LOCAL_QUBITS, Noise
from .helios import label_bits
from .interpreter import JUMP, STOP, run
from .steps import LABEL, Address, Step, registers, used_qubits

# Tables and registers are padded to these sizes times a power of 4, so that few builds are needed.
_LEAST_ROWS, _LEAST_BITS = 1024, 32


def sample_circuits(
    circuits: Sequence[Sequence[Step]], shots: int, seed: int, noise: Noise
) -> list[BackendResult]:
    """Results as H2 gives them, with every register."""
    bits = [
        [(name, i) for name, size in sorted(registers(steps).items()) for i in range(size)]
        for steps in circuits
    ]
    return [
        BackendResult(
            c_bits=[Bit(*bit) for bit in named],
            shots=OutcomeArray.from_readouts([shot["bits"][: len(named)] for shot in result]),
        )
        for named, result in zip(bits, _run(circuits, bits, shots, seed, noise, 0), strict=True)
    ]


def sample_programs(
    circuits: Sequence[Sequence[Step]], shots: int, seed: int, noise: Noise, max_retries: int
) -> list[QsysResult]:
    """Results as Helios gives them for the programs of `helios.to_guppy`."""
    bits = [label_bits(steps) for steps in circuits]
    return [
        QsysResult(
            [("failed", shot["failed"]), ("retries", shot["retries"]), (LABEL, shot["bits"][: len(named)])]
            for shot in result
        )
        for named, result in zip(bits, _run(circuits, bits, shots, seed, noise, max_retries), strict=True)
    ]


def _run(
    circuits: Sequence[Sequence[Step]],
    bits: Sequence[Sequence[Address]],
    shots: int,
    seed: int,
    noise: Noise,
    max_retries: int,
) -> list[list[dict]]:
    """What each shot of each circuit reports. Row c of the table jumps to circuit c."""
    table: list[tables.Row] = [(STOP, 0, 0, 0.0, 0.0)] * len(circuits)
    for number, steps in enumerate(circuits):
        table[number] = JUMP, 0, len(table), 0.0, 0.0
        table += tables.rows(tables.prepared(steps), bits[number], len(table))
    n_rows = _padded(len(table), _LEAST_ROWS)
    codes, angles = tables.columns(table + [table[-1]] * (n_rows - len(table)))
    errors = DepolarizingErrorModel(p_1q=noise.one_qubit, p_2q=noise.two_qubit, p_meas=noise.measurement)
    (stream,) = (
        _build(n_rows, _padded(max(map(len, bits)), _LEAST_BITS))
        .with_n_qubits(max(len(used_qubits(steps)) for steps in circuits))
        .with_runtime(SoftRZRuntime())  # as on the machines, where an Rz is no pulse and has no error
        .with_error_model(errors)
        .with_seed(int(np.random.default_rng(seed).integers(2**31)))
        .run(codes=codes, angles=angles, circuits=len(circuits), shots=int(shots), max_retries=max_retries)
    )
    reports = stream.collate_tags()
    flat = [dict(zip(reports, values, strict=True)) for values in zip(*reports.values(), strict=True)]
    return [flat[start : start + shots] for start in range(0, len(flat), shots)]


def _padded(size: int, least: int) -> int:
    return least if size <= least else _padded(size, 4 * least)


@functools.cache
def _build(n_rows: int, n_bits: int) -> EmulatorInstance:
    """Selene reads the arguments anew for each of its own shots, so all of ours run within one of those."""
    n_codes, n_angles = 3 * n_rows, 2 * n_rows

    @guppy
    def main(
        codes: array[int, comptime(n_codes)],
        angles: array[float, comptime(n_angles)],
        circuits: int,
        shots: int,
        max_retries: int,
    ) -> None:
        for shot in range(circuits * shots):
            bits = array(False for _ in range(comptime(n_bits)))
            run(codes, angles, bits, comptime(LOCAL_QUBITS), shot // shots, max_retries)
            output("bits", bits)

    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of Selene's own calls
        return main.with_minimal_opt().emulator(1, EmulatorBuilder().with_build_dir(Path(folder.name)))
