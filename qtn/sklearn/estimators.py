"""The estimators. X is a list or column of texts, two columns of texts for pairs, or a matrix of numbers."""

from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Float
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ..data import Dataset
from ..models.species import build_model
from ..training.fit import fit, held_out

_OF_MODEL = (
    "qubits",
    "ansatz",
    "layers",
    "effect",
    "activation",
    "window",
    "embeddings",
    "tokenizer",
    "parser",
)
_OF_TRAINING = (
    "epochs",
    "patience",
    "batch_size",
    "learning_rate",
    "optimizer",
    "restarts",
    "metric",
    "dropout",
)


class _Estimator(BaseEstimator):
    """The parameters are those of `qtn.build_model` and `qtn.fit`, and None is their default.

    Attributes:
        model_: the trained qtn model.
        history_: a record for each epoch.
    """

    def __init__(
        self,
        model: str = "uTTN",
        *,
        qubits: int | None = None,
        ansatz: Any = None,
        layers: int | None = None,
        effect: str | None = None,
        activation: str | None = None,
        window: int | None = None,
        head: Any = None,
        embeddings: str | None = None,
        tokenizer: Any = None,
        parser: Any = None,
        min_count: int | None = None,
        epochs: int | None = None,
        patience: int | None = None,
        batch_size: int = 64,
        learning_rate: float | None = None,
        optimizer: Any = None,
        restarts: int = 1,
        metric: Any = None,
        dropout: float | None = None,
        class_weight: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _rows(self, X: Any, *, reset: bool) -> Dataset:
        if isinstance(X, Dataset):
            return X
        cells = X if hasattr(X, "nnz") else np.asarray(X, object)
        if isinstance(cells, np.ndarray) and cells.size and isinstance(cells.flat[0], str):
            rows = cells.reshape(len(cells), -1)
            return Dataset(rows[:, 0].tolist() if rows.shape[1] == 1 else rows.tolist())
        return Dataset(features=validate_data(self, X, reset=reset, allow_nd=True, dtype=float))

    def _fit(self, rows: Dataset, labels: np.ndarray, head: Any, class_weight: Any) -> Self:
        check_consistent_length(rows.lines, labels)
        parameters = self.get_params(deep=False)
        model_key, fit_key = jax.random.split(
            jax.random.key(check_random_state(self.random_state).randint(2**31))
        )
        train, val = held_out(rows.replace(labels=labels), fit_key)
        settings = {name: parameters[name] for name in (*_OF_MODEL, "min_count")}
        model = build_model(train, self.model, head=head, key=model_key, **settings)
        options = {name: parameters[name] for name in _OF_TRAINING}
        self.model_, self.history_, *_ = fit(
            model, train, val, key=fit_key, class_weight=class_weight, **options
        )
        return self

    def _checked(self, X: Any) -> Dataset:
        check_is_fitted(self, "model_")
        return self._rows(X, reset=False)

    def embed(self, X: Any) -> Float[np.ndarray, "rows features"]:
        """The roots' states as real numbers."""
        rows = self._checked(X)
        return self.model_.embed(rows)


def _targets(y: Any, dtype: Any) -> np.ndarray:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)


class Classifier(ClassifierMixin, _Estimator):
    """A qtn model that predicts classes. The parameters are those of `qtn.build_model` and `qtn.fit`."""

    def fit(self, X: Any, y: Any) -> Self:
        rows, y = self._rows(X, reset=True), _targets(y, None)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("A classifier takes two classes or more; y has one class.")
        weights = self.class_weight
        if isinstance(weights, dict):
            weights = {i: weights[name] for i, name in enumerate(self.classes_.tolist()) if name in weights}
        return self._fit(rows, labels, self.head, weights)

    def predict(self, X: Any) -> np.ndarray:
        rows = self._checked(X)
        return self.classes_[self.model_.predict(rows)]

    def predict_proba(self, X: Any) -> Float[np.ndarray, "rows classes"]:
        rows = self._checked(X)
        proba = self.model_.predict_proba(rows).astype(float)
        return proba / proba.sum(1, keepdims=True)


class Regressor(RegressorMixin, _Estimator):
    """A qtn model that predicts numbers. The parameters are those of `qtn.build_model` and `qtn.fit`."""

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(
            self._rows(X, reset=True), _targets(y, float), self.head or "regression", self.class_weight
        )

    def predict(self, X: Any) -> Float[np.ndarray, " rows"]:
        rows = self._checked(X)
        return np.array(self.model_.predict(rows))
