"""From a device's counts to class probabilities with error bars."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float, Int
from scipy.special import betaincinv

from .observables import Observables
from .steps import CHECK, LABEL

if TYPE_CHECKING:  # It brings in SymPy, which is slow to load.
    from hugr.qsystem.result import QsysResult
    from pytket.backends.backendresult import BackendResult

type Result = "BackendResult | QsysResult"  # from H2, or from Helios
type Results = Result | Iterable[Result]
type _Bars = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # values, errors, lower and upper ends

_DRAWS = 2000  # for the intervals of expectations


class NoShotCounts(ValueError):
    """Every shot of a circuit failed, so there is nothing to estimate from."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """Sampled class probabilities. Each lies between `lower` and `upper` with the stated confidence.

    For a model that predicts a number, `values` is the better name for the same array.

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

    @property
    def values(self) -> Float[np.ndarray, " classes"]:
        return self.probabilities

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data."""
        arrays = {name: value.tolist() for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        fields = {name: value for name, value in vars(self).items() if value is not None}
        return fields | arrays | {"classes": list(self.classes)}


def estimate(
    results: Results,
    classes: Sequence[str],
    n_circuits: int,
    confidence: float,
    observables: Observables | None = None,
) -> Estimate:
    """The mean over the circuits of each one's class frequencies among its shots that count.

    Intervals are Clopper and Pearson's. With several circuits, each is taken to have kept as few shots as
    the one that kept fewest, which errs on the wide side. With `observables`, the values follow from the
    frequencies of all outcomes, and their intervals from redrawing those.
    """
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1; got {confidence!r}.")
    results = _listed(results)
    tallies = tally(
        results, len(classes) if observables is None else observables.weights.shape[1], n_circuits
    )
    counts = tallies[:, :-1]
    kept = counts.sum(axis=1, keepdims=True)
    if not kept.all():
        empty = int(kept.argmin())
        raise NoShotCounts(
            f"None of the {tallies[empty].sum()} shots of circuit {empty} counts: each failed a check or "
            "read no class. Run the shots that the summary asks for, or train for the device."
        )

    tail = (1 - confidence) / 2
    helios = [shot for result in results if from_helios(result) for shot in result.collated_shots()]
    return Estimate(
        tuple(classes),
        *(_frequencies(counts, tail) if observables is None else _expectations(counts, tail, observables)),
        confidence=confidence,
        shots=int(tallies.sum()),
        shots_kept=int(kept.sum()),
        shots_ran_out=sum(any(shot.get("failed", ())) for shot in helios) if helios else None,
    )


def _frequencies(counts: Int[np.ndarray, "circuits classes"], tail: float) -> _Bars:
    kept = counts.sum(axis=1, keepdims=True)
    probabilities = (counts / kept).mean(axis=0)
    # Half a shot more each way keeps the standard error above zero when all shots agree.
    smoothed = (counts + 0.5) / (kept + 1)
    trials = len(counts) * kept.min()
    hits, misses = trials * probabilities, trials * (1 - probabilities)
    return (
        probabilities,
        np.sqrt((smoothed * (1 - smoothed) / kept).sum(axis=0)) / len(counts),
        np.where(hits > 0, betaincinv(hits, misses + 1, tail), 0.0),
        np.where(misses > 0, betaincinv(hits + 1, misses, 1 - tail), 1.0),
    )


def _expectations(
    counts: Int[np.ndarray, "circuits outcomes"], tail: float, observables: Observables
) -> _Bars:
    """Frequencies are redrawn from their posterior, with one more shot spread over all outcomes."""
    values = observables.values(counts / counts.sum(axis=1, keepdims=True))
    draws = np.random.default_rng(0).gamma(counts + 1 / counts.shape[1], size=(_DRAWS, *counts.shape))
    redrawn = observables.values(draws / draws.sum(axis=2, keepdims=True))
    lower, upper = np.quantile(redrawn, [tail, 1 - tail], axis=0)
    return values, redrawn.std(axis=0), np.minimum(lower, values), np.maximum(upper, values)


def tally(results: Results, n_classes: int, n_circuits: int) -> Int[np.ndarray, "circuits classes+1"]:
    """For each circuit the shots that gave each class, and last those that do not count."""
    results = _listed(results)
    if len(results) != n_circuits:
        raise ValueError(f"Expected {n_circuits} result(s), one per circuit in order; got {len(results)}.")
    return np.array([_tally(result, n_classes) for result in results])


def from_helios(result: object) -> bool:
    return hasattr(result, "collated_shots")


def _listed(results: Any) -> list[Any]:
    return list(results) if isinstance(results, Iterable) and not from_helios(results) else [results]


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
    if from_helios(result):  # a shot that the cost cap cut short reports no label
        shots = (shot.as_dict() for shot in result)
        return [(shot[LABEL], shot["failed"], 1) for shot in shots if LABEL in shot]
    label = sorted(bit for bit in result.c_bits if bit.reg_name == LABEL)
    checks = [bit for bit in result.c_bits if bit.reg_name.startswith(CHECK)]
    counts = result.get_counts(label + checks) if label else {(): 0}
    return [(bits[: len(label)], any(bits[len(label) :]), count) for bits, count in counts.items()]
