"""How much memory there is, so that work which cannot fit is refused before it starts."""

import contextlib
import functools
from pathlib import Path

import jax
import psutil


def available() -> int:
    """The bytes that one computation may plan on: the accelerator's, or what this process is allowed."""
    if limit := (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit"):
        return limit
    limits = [_installed()]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0) * 3 // 4


@functools.cache
def _installed() -> int:
    total = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):  # no container, or one without a limit
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def describe(size: float) -> str:
    """A number of bytes as people write it."""
    power = min(max(1, (len(str(round(size * 1.0005))) - 1) // 3), 4)
    return f"{size / 1000**power:.3g} {'kMGT'[power - 1]}B"


def require(size: float, what: str, advice: str) -> None:
    """Raise a ValueError with the estimate if `size` bytes are too many."""
    if size > (limit := available()):
        raise ValueError(
            f"{what} needs about {describe(size)} of memory, and {describe(limit)} is available. {advice}"
        )


def number_bytes() -> int:
    """The size of JAX's default float."""
    return jax.dtypes.canonicalize_dtype(float).itemsize
