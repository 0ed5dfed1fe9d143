"""Cross-validation."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from qtn_circuits.checks import whole

from ..boxes import seeds
from ..heads import Evaluation
from ..models.encoding import Data, dataset_of
from ..models.model import Model
from .fit import fit, held_out
from .validation import evaluate


def cross_validate(
    build: Callable[..., Model], data: Data, folds: int = 5, *, key: PRNGKeyArray, **settings: Any
) -> list[Evaluation]:
    """Score each fold with a model that was built and trained on the others. Folds are stratified by class.

    Args:
        build: makes each model, as `build(train, key=key)`. A class such as `qtn.TTN` serves.
        settings: those of `fit`.
    """
    from sklearn.model_selection import KFold, StratifiedKFold

    data = dataset_of(data)
    if len(data) < whole(folds, "folds", 2):
        raise ValueError(f"Expected at most as many folds as rows, {len(data)}; got {folds}.")
    labels = np.unique(list(map(repr, data.labels or [0] * len(data))), return_inverse=True)[1]
    splitter = StratifiedKFold if np.bincount(labels).min() >= folds else KFold
    found = []
    for i, (rest, fold) in enumerate(
        splitter(folds, shuffle=True, random_state=seeds.seed(key)).split(labels, labels)
    ):
        model_key, fit_key = jax.random.split(jax.random.fold_in(key, i))
        train, val = held_out(data[rest], fit_key)
        found.append(
            evaluate(fit(build(train, key=model_key), train, val, key=fit_key, **settings).model, data[fold])
        )
    return found
