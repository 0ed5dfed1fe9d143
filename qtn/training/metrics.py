"""How well a model does on labelled data."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ..data import Dataset
from ..models.base import Model


class Score(NamedTuple):
    accuracy: float
    loss: float  # mean cross-entropy, in nats

    @classmethod
    def of(
        cls, log_proba: Float[np.ndarray, "examples classes"], labels: Int[np.ndarray, " examples"]
    ) -> "Score":
        return cls(
            float(np.mean(log_proba.argmax(1) == labels)),
            -float(log_proba[np.arange(len(labels)), labels].mean()),
        )

    def rank(self) -> tuple[float, float]:
        """Greater is better: accuracy decides, and loss breaks ties."""
        return self.accuracy, -self.loss


def evaluate(model: Model, data: Dataset) -> Score:
    """The accuracy, from 0 to 1, and the loss."""
    labels = data.label_indices(model.classes)
    return Score.of(model.read(data, "log_proba"), labels)
