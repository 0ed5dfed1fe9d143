"""What an export will cost, and how many shots it needs."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from pytket.circuit import OpType
from scipy.special import logsumexp

from . import devices
from .devices import FEW_PASS, MAX_SHOTS, REMEDY, check_shots
from .pairs import split_into_runs
from .steps import Address, Step, used_qubits

_MOST_SHOTS_COUNTED = 1e15  # Beyond this a float no longer holds a whole number safely.


class Size(NamedTuple):
    """The size of one circuit. `weight` is N1q + 10 N2q + 5 Nm, which sets the price of a shot."""

    qubits: int
    gates: int
    two_qubit_gates: int
    depth: int
    weight: float

    @classmethod
    def of(cls, placed: Sequence[Step], uncompiled: Sequence[Step] | None) -> "Size":
        """From a circuit's steps. If those are not native, its steps before placing give an estimate."""
        kinds = Counter(step.kind for step in placed)
        qubits = len(used_qubits(placed))
        readings = kinds[OpType.Measure] + kinds[OpType.Reset]
        if uncompiled is None:
            entangling, turning = kinds[OpType.ZZPhase], kinds[OpType.PhasedX]
        else:
            entangling = sum(min(run.n_two_qubit, 3) for run in split_into_runs(uncompiled))
            turning = 2 * entangling + kinds[OpType.Measure]
        return cls(
            qubits=qubits,
            gates=len(placed) - readings,
            two_qubit_gates=sum(len(step.qubits) == 2 for step in placed),
            depth=_depth(placed),
            weight=devices.weight(turning, entangling, qubits + readings),
        )

    def credits(self, shots: int) -> float:
        """The price in Quantinuum's hardware credits (HQC)."""
        return devices.credits(shots, self.weight)


def _depth(steps: Sequence[Step]) -> int:
    levels: dict[int | Address, int] = {}
    for step in steps:
        units: Sequence[int | Address] = [*step.qubits, step.bit] if step.bit else step.qubits
        levels.update(dict.fromkeys(units, 1 + max(levels.get(unit, 0) for unit in units)))
    return max(levels.values())


@dataclass(frozen=True)
class Summary:
    """The size and price of an export. Shots are per circuit.

    Gates and credits are totals over the circuits; qubits, depth and success are those of the worst one.
    `shots_needed` bring every class's standard error down to `error`. They are None above 1e15, and
    `success_probability` underflows to 0, where their logarithms still hold. Where shots retry,
    `retries` is their mean in a shot of the worst circuit, and credits and success allow for them.
    """

    device: str | None
    circuits: int
    qubits: int
    gates: int
    two_qubit_gates: int
    depth: int
    shots: int
    credits: float
    credits_estimated: bool
    success_probability: float
    log_success: float
    error: float
    shots_needed: int | None
    log_shots_needed: float
    note: str | None
    retries: float | None = None

    @property
    def mostly_fails(self) -> bool:
        return self.success_probability < FEW_PASS

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data."""
        return asdict(self)

    def __str__(self) -> str:
        each = " of each circuit" if self.circuits > 1 else ""
        caveat = " (an estimate before compilation)" if self.credits_estimated else ""
        needed = f"{self.shots_needed:,}" if self.shots_needed else _from_log(self.log_shots_needed)
        rows = {
            "Device": self.device or "none chosen",
            "Circuits": f"{self.circuits:,}",
            "Qubits": f"{self.qubits:,}",
            "Gates": f"{self.gates:,}, of which {self.two_qubit_gates:,} on two qubits",
            "Depth": f"{self.depth:,}",
            "Retries": None if self.retries is None else f"{self.retries:,.1f} in a shot, on average",
            "Credits": f"{self.credits:,.1f} HQC for {self.shots:,} shots{each}{caveat}",
            "Success probability": _from_log(self.log_success),
            "Shots needed": f"{needed}{each} for a standard error of {self.error:g}",
            "Note": self.note,
        }
        return "\n".join(f"{name:<21}{text}" for name, text in rows.items() if text)


def _from_log(log: float) -> str:
    """exp(log) to three figures, far beyond the range of a float.

    >>> _from_log(-7000.0)
    '8.68e-3041'
    """
    return f"{Decimal(log).exp():.3g}"


def summarise(
    sizes: Sequence[Size],
    exact: Float[np.ndarray, "circuits classes"],
    log_success: Float[np.ndarray, " circuits"],
    *,
    device: str | None,
    compiled: bool,
    postselect: bool,
    retries: float | None,
    shots: int,
    error: float,
) -> Summary:
    check_shots(shots)
    if not 0 < error < 1:
        raise ValueError(f"error must lie between 0 and 1; got {error!r}.")
    log_needed = _log_shots_needed(exact, log_success, error)
    needed = math.ceil(round(math.exp(log_needed), 6)) if log_needed < math.log(_MOST_SHOTS_COUNTED) else None
    note = None
    if needed is None or needed > MAX_SHOTS:
        remedy = REMEDY if postselect else "Accept a larger error, or run several jobs."
        note = f"A job allows only {MAX_SHOTS:,} shots. {remedy}"
    if log_success.min() < math.log(FEW_PASS):
        counting = _from_log(log_success.min() + math.log(shots))
        note = f"Almost all shots would fail: about {counting} of {shots:,} would count. {note or REMEDY}"
    return Summary(
        device=device,
        circuits=len(sizes),
        qubits=max(size.qubits for size in sizes),
        gates=sum(size.gates for size in sizes),
        two_qubit_gates=sum(size.two_qubit_gates for size in sizes),
        depth=max(size.depth for size in sizes),
        shots=int(shots),
        credits=float(sum(size.credits(shots) for size in sizes)),
        credits_estimated=not compiled,
        success_probability=math.exp(log_success.min()),
        log_success=float(log_success.min()),
        error=float(error),
        shots_needed=needed,
        log_shots_needed=log_needed,
        note=note,
        retries=retries,
    )


def _log_shots_needed(
    exact: Float[np.ndarray, "circuits classes"], log_success: Float[np.ndarray, " circuits"], error: float
) -> float:
    """The log of the shots per circuit that give the mean over the circuits this standard error."""
    variances = np.maximum(exact * (1 - exact), np.finfo(float).tiny)
    log_variance = logsumexp(np.log(variances) - log_success[:, None], axis=0).max()
    # A certain outcome has no variance, yet it takes about 1 / error shots that count to show as much.
    floor = -math.log(error) - log_success.min()
    return float(max(log_variance - 2 * math.log(len(exact) * error), floor))
