"""From a device's counts to class probabilities with error bars."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float, Int
from scipy.special import betaincinv

from .steps import CHECK, LABEL

if TYPE_CHECKING:  # It brings in SymPy, which is slow to load.
    from hugr.qsystem.result import QsysResult
    from pytket.backends.backendresult import BackendResult

type Result = "BackendResult | QsysResult"  # from H2, or from Helios
type Results = Result | Iterable[Result]


@dataclass(frozen=True, eq=False)
class Estimate:
    """Sampled class probabilities. Each lies between `lower` and `upper` with the stated confidence.

    Of the `shots` run on all the circuits together, `shots_kept` counted. On Helios, `shots_ran_out`
    failed a check with no retry left.
    """

    classes: tuple[str, ...]
    probabilities: Float[np.ndarray, " classes"]
    standard_errors: Float[np.ndarray, " classes"]
    lower: Float[np.ndarray, " classes"]
    upper: Float[np.ndarray, " classes"]
    confidence: float
    shots: int
    shots_kept: int
    shots_ran_out: int | None = None

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data."""
        arrays = {name: value.tolist() for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        fields = {name: value for name, value in vars(self).items() if value is not None}
        return fields | arrays | {"classes": list(self.classes)}


def estimate(results: Results, classes: Sequence[str], n_circuits: int, confidence: float) -> Estimate:
    """The mean over the circuits of each one's class frequencies among its shots that count.

    Intervals are Clopper and Pearson's. With several circuits, each is taken to have kept as few shots as
    the one that kept fewest, which errs on the wide side.
    """
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1; got {confidence!r}.")
    results = _listed(results)
    tallies = tally(results, len(classes), n_circuits)
    counts = tallies[:, :-1]
    kept = counts.sum(axis=1, keepdims=True)
    if not kept.all():
        empty = int(kept.argmin())
        raise ValueError(
            f"None of the {tallies[empty].sum()} shots of circuit {empty} counts: each failed a check or "
            "read no class. Run the shots that the summary asks for, or train for the device."
        )

    probabilities = (counts / kept).mean(axis=0)
    # Half a shot more each way keeps the standard error above zero when all shots agree.
    smoothed = (counts + 0.5) / (kept + 1)
    trials = n_circuits * kept.min()
    hits, misses = trials * probabilities, trials * (1 - probabilities)
    tail = (1 - confidence) / 2
    helios = [shot for result in results if _from_helios(result) for shot in result.collated_shots()]
    return Estimate(
        classes=tuple(classes),
        probabilities=probabilities,
        standard_errors=np.sqrt((smoothed * (1 - smoothed) / kept).sum(axis=0)) / n_circuits,
        lower=np.where(hits > 0, betaincinv(hits, misses + 1, tail), 0.0),
        upper=np.where(misses > 0, betaincinv(hits + 1, misses, 1 - tail), 1.0),
        confidence=confidence,
        shots=int(tallies.sum()),
        shots_kept=int(kept.sum()),
        shots_ran_out=sum(any(shot.get("failed", ())) for shot in helios) if helios else None,
    )


def tally(results: Results, n_classes: int, n_circuits: int) -> Int[np.ndarray, "circuits classes+1"]:
    """For each circuit the shots that gave each class, and last those that do not count."""
    results = _listed(results)
    if len(results) != n_circuits:
        raise ValueError(f"Expected {n_circuits} result(s), one per circuit in order; got {len(results)}.")
    return np.array([_tally(result, n_classes) for result in results])


def _from_helios(result: object) -> bool:
    return hasattr(result, "collated_shots")


def _listed(results: Any) -> list[Any]:
    return list(results) if isinstance(results, Iterable) and not _from_helios(results) else [results]


def _tally(result: Any, n_classes: int) -> Int[np.ndarray, " classes+1"]:
    shots = np.zeros(n_classes + 1, int)
    for label, failed, count in _readings(result):
        if 2 ** len(label) < n_classes:
            raise ValueError(
                f"A result has {len(label)} bit(s) in a register {LABEL!r}, too few for {n_classes} classes. "
                "Pass the results of this export's circuits."
            )
        outcome = sum(int(bit) << place for place, bit in enumerate(reversed(label)))
        shots[n_classes if failed else min(outcome, n_classes)] += count
    return shots


def _readings(result: Any) -> list[tuple[Sequence[int], bool, int]]:
    """The label's bits, whether a check failed, and how many shots read so."""
    if _from_helios(result):  # a shot that the cost cap cut short reports no label
        shots = (shot.as_dict() for shot in result)
        return [(shot[LABEL], shot["failed"], 1) for shot in shots if LABEL in shot]
    label = sorted(bit for bit in result.c_bits if bit.reg_name == LABEL)
    checks = [bit for bit in result.c_bits if bit.reg_name.startswith(CHECK)]
    counts = result.get_counts(label + checks) if label else {(): 0}
    return [(bits[: len(label)], any(bits[len(label) :]), count) for bits, count in counts.items()]
