"""How often a vote among a limited number of shots names the right class."""

import numpy as np
from jaxtyping import Float, Int

DRAWS = 2**20  # simulated runs of a circuit in all, which put the mean within about 0.0005
_LEAST_DRAWS = 16  # of each input, however many there are
_AT_ONCE = 2**22  # counts in memory


def vote_accuracy(
    shares: Float[np.ndarray, "circuits classes"],
    owners: Int[np.ndarray, " circuits"],
    targets: Int[np.ndarray, " inputs"],
    shots: int,
    draws: int = DRAWS,
) -> Float[np.ndarray, " inputs"]:
    """For each input, the chance that its target has the highest mean frequency over its circuits.

    `shares` are each class's share of all shots, so what they leave fails. `owners` gives each circuit's
    input, in rising order. A tie is broken by lot, and so is a run in which no shot counts.

    >>> vote_accuracy(np.array([[0.1, 0.4]]), np.array([0]), np.array([1]), shots=1).round(2).tolist()
    [0.65]
    """
    rng, shares = np.random.default_rng(0), np.asarray(shares, float)
    shares = shares / np.maximum(shares.sum(1, keepdims=True), 1)
    chances = np.column_stack([shares, (1 - shares.sum(1)).clip(0)])
    firsts = np.searchsorted(owners, np.arange(len(targets)))
    repeats = max(_LEAST_DRAWS, draws // len(shares))
    step, total = max(1, _AT_ONCE // chances.size), np.zeros(len(targets))
    for done in range(0, repeats, step):
        counts = rng.multinomial(shots, chances, (min(step, repeats - done), len(shares)))[..., :-1]
        scores = np.add.reduceat(counts / np.maximum(counts.sum(-1, keepdims=True), 1), firsts, axis=1)
        leading = scores >= scores.max(-1, keepdims=True) - 1e-9
        total += (leading[:, np.arange(len(targets)), targets] / leading.sum(-1)).sum(0)
    return total / repeats
