"""Sampled against exact probabilities, after figure 6 of Harvey, Yeung and Meichanetzidis (2023)."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import ArrayLike, Float

from .estimate import Estimate
from .observables import NUMBER

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Class names are users' text: dollar signs are not mathematics, and an SVG keeps the characters.
_STYLE: Any = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}


def plot_samples(
    exact: Float[ArrayLike, "inputs classes"] | Sequence[Float[np.ndarray, " classes"]],
    estimates: Sequence[Estimate | None],
    path: str | os.PathLike[str],
) -> "Figure":
    """Draw each input's estimate and interval beside its exact value, and save it in the format of `path`.

    Two classes get one panel, for the second, with the decision threshold. More get a panel each.
    An input none of whose shots counted has None as its estimate.
    """
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    exact = np.asarray(exact, float)
    first = next(filter(None, estimates), None)
    if first is None or exact.shape != (len(estimates), len(first.classes)):
        raise ValueError(
            f"Expected one row of class probabilities for each of one or more estimates; "
            f"got shape {exact.shape} for {len(estimates)}."
        )
    classes, missing = first.classes, np.full((3, len(first.classes)), np.nan)
    is_binary = len(classes) == 2 and np.allclose(exact.sum(1), 1, atol=1e-4)
    shown = [1] if is_binary else range(len(classes))
    sampled, lower, upper = np.stack([(e.values, e.lower, e.upper) if e else missing for e in estimates], 1)
    inputs = np.arange(1, len(estimates) + 1)
    legend = f"Sampled, with {100 * first.confidence:g}% interval"

    with rc_context(_STYLE):
        size = np.clip(0.25 * len(inputs), 6.4, 16), 1.4 + 1.9 * len(shown)
        figure = Figure(figsize=size, layout="constrained")
        panels = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
        for panel, c in zip(panels, shown, strict=True):
            bars = sampled[:, c] - lower[:, c], upper[:, c] - sampled[:, c]
            panel.errorbar(inputs, sampled[:, c], bars, fmt="o", color="tab:blue", capsize=3, label=legend)
            panel.plot(inputs, exact[:, c], "x", color="tab:orange", mew=2, zorder=3, label="Exact")
            if is_binary:
                panel.axhline(0.5, color="tab:red", linewidth=1, label="Decision threshold")
            panel.set(ylabel=classes[c], xlim=(0.5, len(inputs) + 0.5))
            if classes != (NUMBER,):
                panel.set(ylabel=f"P({classes[c]})", ylim=(-0.05, 1.05))
        panels[-1].set_xlabel("Input")
        panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        figure.legend(
            *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
        )
        figure.savefig(path, dpi=150)
    return figure
