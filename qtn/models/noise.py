"""A model on a noisy machine: its semantics there, and what its shots give."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from qtn_circuits.hardware.devices import Noise as Noise
from qtn_circuits.noise import Noisy, gate_form

from . import programs, running

if TYPE_CHECKING:
    from .model import Model

_NO_CIRCUIT = -1e30  # stands for log(0), whose gradient would not be finite


def noisy_semantics(model: "Model", noise: Noise | str) -> Noisy:
    if not isinstance(noise, Noise | str):
        raise TypeError(f'Expected a qtn.Noise, or the name of a device such as "H2-1"; got {noise!r}.')
    rates = Noise.of(noise) if isinstance(noise, str) else noise
    programs.expect_single(model, "noise")
    programs.expect_circuit(model)
    if not model.wiring.has_classifier:
        raise ValueError(
            f"Noise is modelled for sequence models, and not for {model.name}. "
            "Export an input, and emulate it with noise."
        )
    for table in model.tables:
        gate_form(table.form)
    reads_root = (model.head.measured_classes or 2) == 2
    return Noisy(**asdict(rates), postselect=model.semantics.postselect, reads_root=reads_root)


def log_shares(model: "Model", part: running.Contracted) -> Float[Array, "lanes circuits outcomes"]:
    """The log of each outcome's share of all the shots of each circuit of each row."""
    states, owners = part.states._replace(owners=None, n_classes=0), part.states.owners
    each = states.log_proba() + states.log_success()[:, None]
    if owners is None:
        return each[:, None]
    numbers, lanes = jnp.arange(len(owners)), len(part.rows)
    ranks = numbers - jax.ops.segment_min(numbers, owners, lanes)[owners]
    filler = jnp.full((lanes, part.batch.shape.length, each.shape[1]), _NO_CIRCUIT, each.dtype)
    return filler.at[jnp.where(owners < 0, lanes, owners), ranks].set(each, mode="drop")


def class_shares(
    logs: Float[np.ndarray, "rows circuits outcomes"],
    n_classes: int,
    finished: float | Sequence[float] = np.nan,
) -> tuple[Float[np.ndarray, "circuits classes"], Int[np.ndarray, " circuits"]]:
    """From what `log_shares` gave, the classes' shares in each circuit, and each circuit's row.

    Where shots retry, `finished` is the chance that they end with all checks passed. It is NaN elsewhere.
    """
    real = logs[..., 0] > _NO_CIRCUIT / 2
    logs = logs[real].astype(float)
    passed = np.logaddexp.reduce(logs, axis=1)
    total = np.where(np.isnan(finished), np.exp(passed), finished)
    return np.exp(logs - passed[:, None])[:, :n_classes] * total[:, None], np.nonzero(real)[0]
