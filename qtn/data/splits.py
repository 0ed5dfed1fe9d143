"""Which rows to hold out."""

import numpy as np
from jaxtyping import Bool, Int


def stratified_share(classes: Int[np.ndarray, " rows"], share: float, seed: int) -> Bool[np.ndarray, " rows"]:
    """A random `share` of the rows, from all classes in proportion. It never has a class's last row.

    >>> int(stratified_share(np.array([0, 0, 1, 1, 2]), 0.9, seed=0).sum())
    2
    """
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    rows = shuffled[np.argsort(classes[shuffled], kind="stable")]
    sizes = np.bincount(classes)
    size, rank = np.repeat(sizes, sizes), np.arange(len(classes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    # Taking rows by their quantile within their class draws from all classes in proportion.
    spare = rank < size - 1
    queue = rows[spare][np.argsort(((rank + 0.5) / size)[spare], kind="stable")]
    held = np.zeros(len(classes), bool)
    held[queue[: max(1, round(share * len(classes)))]] = True
    return held
