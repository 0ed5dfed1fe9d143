"""The settings that `fit` and `sweep` share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import optax
from jaxtyping import Array, Float

from qtn_circuits.hardware.devices import Noise

from ..contraction.batches import Batch
from ..contraction.sharding import Devices

Loss = Callable[[Any, Batch], Float[Array, ""]]
Metric = str | Callable[[np.ndarray, np.ndarray], float]
ClassWeight = str | Mapping[Any, float]


@dataclass(frozen=True)
class Options:
    """See `fit` for their meanings. None leaves a setting to the recipe."""

    optimizer: optax.GradientTransformation | str | None = None
    epochs: int | None = None
    patience: int | None = None
    batch_size: int = 64
    sharpness: float | None = None
    restarts: int = 1
    loss: Loss | None = None
    metric: Metric | None = None
    class_weight: ClassWeight | None = None
    trainable: Callable[[Any], Any] | None = None
    callback: Callable[[dict[str, Any]], Any] | None = None
    node_labels: bool = False
    dropout: float | None = None
    calibrate: bool = True
    devices: Devices = None
    hardware: str | Noise | None = None
    shots: int | None = None
