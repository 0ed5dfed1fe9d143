"""Rows of numbers, for models that read measurements in place of text."""

import reprlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

type Features = Float[np.ndarray, "rows length"] | Float[np.ndarray, "rows length k"]


def read_features(rows: Sequence[Any], where: Callable[[int], str]) -> Features:
    """A read-only copy of the rows, which must be finite and of one shape."""
    try:
        features = np.array(rows, np.float64)
    except (TypeError, ValueError):
        raise _faulty_row(rows, where) from None
    if features.ndim not in (2, 3) or 0 in features.shape[1:]:
        raise ValueError(
            f"expected features of shape (rows, length) or (rows, length, k), got {features.shape}"
        )
    if len(faults := np.argwhere(~np.isfinite(features))):
        row, place = faults[0, :2].tolist()
        raise ValueError(
            f"{where(row)}: feature {place + 1} is missing or infinite; fill it in or remove the row"
        )
    features.flags.writeable = False
    return features


def _faulty_row(rows: Sequence[Any], where: Callable[[int], str]) -> ValueError:
    for i, row in enumerate(rows):
        try:
            shape = np.array(row, np.float64).shape
        except (TypeError, ValueError):
            return ValueError(f"{where(i)}: expected numbers as the features, got {reprlib.repr(row)}")
        if shape != np.shape(rows[0]):
            return ValueError(
                f"{where(i)}: expected the shape {np.shape(rows[0])}, as in the first row, got {shape}"
            )
    return ValueError(f"expected rows of numbers as the features, got {reprlib.repr(rows)}")
