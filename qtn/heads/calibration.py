"""Calibration: the exponent and the offsets that make a model's probabilities match how often it is right."""

from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Array, Float

from qtn_circuits.arrays import AnyArray, namespace
from qtn_circuits.part import Part

from ..boxes.seeds import on_device

# The deviations of Gaussian priors, which matter only where there are few validation rows.
_LOG_EXPONENT_PRIOR, _OFFSET_PRIOR = 3.0, 1.0


class Calibration(Part):
    """Turns a head's logits z into exp(log_exponent) * z + offsets."""

    log_exponent: Float[Array, ""]
    offsets: Float[Array, " classes"]

    def __call__(self, logits: Float[AnyArray, "rows classes"]) -> Any:
        xp = namespace(logits)
        return xp.exp(xp.asarray(self.log_exponent)) * logits + xp.asarray(self.offsets)

    @classmethod
    def fit(
        cls,
        logits: Float[np.ndarray, "rows classes"],
        targets: Float[np.ndarray, "rows classes"],
        normaliser: Callable[[np.ndarray], np.ndarray],
        offsets: Float[np.ndarray, " classes"],
        *,
        free_offsets: bool,
    ) -> "Calibration":
        """The likeliest calibration, with its offsets near those given or, unless they are free, at them.

        `targets` are probabilities, and `z - normaliser(z)` is the log of those that the logits z predict.
        """
        from scipy.optimize import minimize

        logits = logits.astype(float)
        centre = np.append(0, offsets)
        precision = np.append(_LOG_EXPONENT_PRIOR, np.full(len(offsets), _OFFSET_PRIOR)) ** -2

        def cost(x: np.ndarray) -> tuple[float, np.ndarray]:
            scaled = np.exp(x[0]) * logits
            z = scaled + x[1:]
            total = normaliser(z)
            errors, pull = np.exp(z - total) - targets, precision * (x - centre)
            value = total.sum() - np.vdot(targets, z) + pull @ (x - centre) / 2
            return value, np.append(np.vdot(errors, scaled), errors.sum(0)) + pull

        bounds = [(-10, 10), *((None, None) if free_offsets else (x, x) for x in offsets)]
        found = minimize(cost, centre, jac=True, bounds=bounds, method="L-BFGS-B").x
        return cls(on_device(found[0]), on_device(found[1:]))

    def after(self, first: "Calibration | None") -> "Calibration":
        """One calibration that does what `first` and then this one do."""
        if first is None:
            return self
        log_exponent = np.asarray(self.log_exponent) + np.asarray(first.log_exponent)
        return Calibration(on_device(log_exponent), on_device(self(np.asarray(first.offsets))))
