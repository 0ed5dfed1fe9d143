"""What a shot costs when a failed check sends it back to the start of its subtree.

With no bound, a merge that passes with chance p costs c = (c_left + c_right + 1) / p. To bound the retries,
each quantity here is a power series in z, where z^k marks the runs with k failed checks. The sum of its
coefficients up to the bound is then the expected value over the runs that stay within it.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float

# A series is held by its values on a circle, which is small enough that higher powers alias this weakly.
_ALIASING = 1e-10


class Check(NamedTuple):
    """The operation at `position` passes with this `chance`, and otherwise goes back to `start`."""

    start: int
    position: int
    chance: float


class Expected(NamedTuple):
    """The chance that a shot gets to its end, and the means over all shots of its retries and its costs."""

    finished: float
    retries: float
    costs: Float[np.ndarray, " kinds"]


def expected(
    checks: Sequence[Check], costs: Float[np.ndarray, "operations kinds"], max_retries: int
) -> Expected:
    """For operations that run in order, with checks in that order whose spans are nested or apart.

    >>> shot = expected([Check(0, 1, 0.5)], np.ones((2, 1)), max_retries=1)  # a coin, tossed at most twice
    >>> round(shot.finished, 6), round(shot.retries, 6), shot.costs.round(6).tolist()
    (0.75, 0.5, [3.0])
    """
    z, summing = _circle(max_retries)
    # One more kind of cost counts the failures.
    paid = np.zeros((len(costs) + 2, costs.shape[1] + 1))
    paid[1:-1, :-1] = costs
    for check in checks:
        paid[check.position + 1, -1] = 1 - check.chance
    paid = paid.cumsum(axis=0)

    # Each finished span has its ends, the series of its runs that pass, and that of its cost.
    spans: list[tuple[int, int, np.ndarray, np.ndarray]] = []
    for start, position, chance in (*checks, Check(0, len(costs), 1.0)):
        passed, cost, end = np.ones_like(z), np.zeros((paid.shape[1], 1)), position + 1
        while spans and spans[-1][0] >= start:  # the spans inside, from the last to the first
            inner_start, inner_end, inner_passed, inner_cost = spans.pop()
            cost = inner_cost + inner_passed * (cost + (paid[end] - paid[inner_end])[:, None])
            passed, end = inner_passed * passed, inner_start
        attempts = 1 / (1 - (1 - chance) * z * passed)
        cost = (cost + (paid[end] - paid[start])[:, None]) * attempts
        spans.append((start, position + 1, chance * passed * attempts, cost))
    finished = float(np.clip((spans[0][2] @ summing).real, 0, 1))
    *means, failures = (spans[0][3] @ summing).real
    return Expected(finished, max(float(failures) - (1 - finished), 0.0), np.array(means))


@functools.cache
def _circle(bound: int) -> tuple[Complex[np.ndarray, " points"], Complex[np.ndarray, " points"]]:
    """Points on half a circle, and weights that turn a series' values there into its sum up to z^bound."""
    n = 2 * (bound + 8)
    radius = _ALIASING ** (1 / n)
    z = radius * np.exp(2j * np.pi * (np.arange(n // 2) + 0.5) / n)
    return z, 2 / n * (1 - z ** -(bound + 1)) / (1 - 1 / z)
