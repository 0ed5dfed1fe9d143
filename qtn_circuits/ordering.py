"""The order in which to contract a network, from cotengrust."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

from opt_einsum import get_symbol

Legs = Sequence[Hashable]
Path = list[list[int]]  # pairs of tensors to multiply in turn; each product takes the next number


def find_path(
    tensors: Sequence[Legs],
    outputs: Legs,
    sizes: Mapping[Hashable, int] | int,
    trials: Iterable[int] | None,
    *,
    enough: float = 0.0,
    seed: int = 0,
) -> Path:
    """A cheap order for a network whose legs have these `sizes`, or all one size.

    Each number in `trials` is a randomised greedy search of so many trials. The next is made only while the
    log10 of the multiply-adds is at least `enough`. With None the order is optimal, which suits few tensors.

    >>> find_path(["ab", "bc", "c"], "a", 8, None)
    [[1, 2], [0, 3]]
    """
    import cotengrust

    if len(tensors) < 3:
        return [[0, 1]] * (len(tensors) - 1)
    symbols: dict[Hashable, str] = {}
    *terms, result = (
        [symbols.get(leg) or symbols.setdefault(leg, get_symbol(len(symbols))) for leg in legs]
        for legs in (*tensors, outputs)
    )
    size = {symbol: sizes if isinstance(sizes, int) else sizes[leg] for leg, symbol in symbols.items()}
    if trials is None:
        return cotengrust.optimize_optimal(
            terms, result, size, minimize="combo", simplify=False, use_ssa=True
        )
    for count in trials:
        path, cost = cotengrust.optimize_random_greedy_track_flops(
            terms, result, size, count, seed=seed, simplify=False, use_ssa=True
        )
        if cost < enough:
            break
    return path
