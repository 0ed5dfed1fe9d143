"""How well a model does on labelled data. scikit-learn loads only when one of its metrics is asked for."""

import dataclasses
import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Bool, Float, Int

_BINS = 15  # of confidence, for the calibration error
LOWER_IS_BETTER = frozenset({"loss", "calibration_error", "rmse", "mae"})


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A model's predictions beside the labels. Each metric is an attribute, and `names` lists them.

    A metric that the data leaves undefined, such as AUROC with one class, is NaN.
    """

    names: ClassVar[tuple[str, ...]]
    leading: ClassVar[tuple[str, ...]]  # those that a short report shows

    true: np.ndarray
    predicted: np.ndarray

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"This task has no metric {name!r}. It has {', '.join(type(self).names)}.")

    def to_dict(self) -> dict[str, Any]:
        """All metrics as JSON data, with None for NaN."""
        values = {name: np.asarray(getattr(self, name)) for name in self.names}
        return {name: None if np.isnan(x).any() else x.tolist() for name, x in values.items()}

    def of_constant(self, name: str) -> float | None:
        """A metric's value for always answering the commonest class, if there is such an answer."""
        return None

    def __repr__(self) -> str:
        shown = (f"{name}={x:.4g}" for name, x in self.to_dict().items() if isinstance(x, float))
        return f"Evaluation({', '.join(shown)})"

    def _score(self, metric: str, *arrays: np.ndarray, **options: Any) -> Any:
        from sklearn import metrics

        with warnings.catch_warnings(action="ignore"):  # of classes that the data lacks
            return getattr(metrics, metric)(*(arrays or (self.true, self.predicted)), **options)

    def _auroc(
        self, true: Bool[np.ndarray, "rows labels"], scores: Float[np.ndarray, "rows labels"]
    ) -> float:
        defined = np.flatnonzero(true.any(0) & ~true.all(0))
        each = [self._score("roc_auc_score", true[:, i], scores[:, i]) for i in defined]
        return float(np.mean(each)) if each else np.nan


@dataclass(frozen=True, eq=False, repr=False)
class ClassEvaluation(Evaluation):
    """One class for each row. `true` and `predicted` number the `classes`."""

    names: ClassVar[tuple[str, ...]] = (
        *("accuracy", "loss", "balanced_accuracy", "majority_accuracy"),
        *("f1", "mcc", "auroc", "calibration_error", "confusion"),
    )
    leading: ClassVar[tuple[str, ...]] = ("accuracy",)

    log_proba: Float[np.ndarray, "rows classes"]
    classes: tuple[Any, ...]

    def of_constant(self, name: str) -> float | None:
        constant = dataclasses.replace(
            self, predicted=np.full_like(self.true, np.bincount(self.true).argmax())
        )
        return getattr(constant, name) if name in ("accuracy", "balanced_accuracy", "f1", "mcc") else None

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.true == self.predicted))

    @property
    def loss(self) -> float:
        """The mean cross-entropy, in nats."""
        return -float(self.log_proba[np.arange(len(self.true)), self.true].mean())

    @property
    def balanced_accuracy(self) -> float:
        """The mean over the classes of the share of their rows that is predicted right."""
        counts = np.bincount(self.true)
        return float(
            np.mean(np.bincount(self.true, self.true == self.predicted)[counts > 0] / counts[counts > 0])
        )

    @property
    def majority_accuracy(self) -> float:
        """The accuracy of always answering this data's commonest class."""
        return float(np.bincount(self.true).max() / len(self.true))

    @property
    def f1(self) -> float:
        """That of the second of two classes, or the mean over more."""
        return float(self._score("f1_score", average="binary" if len(self.classes) == 2 else "macro"))

    @property
    def mcc(self) -> float:
        """Matthews' correlation coefficient."""
        return float(self._score("matthews_corrcoef"))

    @property
    def auroc(self) -> float:
        """The area under the ROC curve: the mean over the classes, each against the rest."""
        one_hot = self.true[:, None] == np.arange(len(self.classes))
        if len(self.classes) == 2:  # log-odds keep their order where probabilities round to 1
            return self._auroc(one_hot[:, 1:], np.diff(self.log_proba))
        return self._auroc(one_hot, self.log_proba)

    @property
    def calibration_error(self) -> float:
        """The mean gap between the likeliest class's probability and how often it is right."""
        return _calibration_error(np.exp(self.log_proba.max(1)), self.log_proba.argmax(1) == self.true)

    @property
    def confusion(self) -> Int[np.ndarray, "true predicted"]:
        """The rows of each true class that were predicted as each class."""
        return self._score("confusion_matrix", labels=np.arange(len(self.classes)))


@dataclass(frozen=True, eq=False, repr=False)
class LabelSetEvaluation(Evaluation):
    """Any number of labels for each row. Metrics of single labels are means over the labels."""

    names = ("accuracy", "loss", "f1", "mcc", "auroc", "calibration_error")
    leading = ("accuracy", "f1")

    proba: Float[np.ndarray, "rows labels"]
    loss: float

    @property
    def accuracy(self) -> float:
        """The share of rows whose labels are all right."""
        return float((self.true == self.predicted).all(1).mean())

    @property
    def f1(self) -> float:
        return self._mean("f1_score")

    @property
    def mcc(self) -> float:
        return self._mean("matthews_corrcoef")

    @property
    def auroc(self) -> float:
        return self._auroc(self.true, self.proba)

    @property
    def calibration_error(self) -> float:
        return _calibration_error(self.proba.ravel(), self.true.ravel())

    def _mean(self, metric: str) -> float:
        used = np.flatnonzero((self.true | self.predicted).any(0))
        each = [self._score(metric, self.true[:, i], self.predicted[:, i]) for i in used]
        return float(np.mean(each)) if each else np.nan


@dataclass(frozen=True, eq=False, repr=False)
class NumberEvaluation(Evaluation):
    """A number for each row. `loss` is the mean squared error, in units of the training labels' variance."""

    names = ("rmse", "r2", "mae", "loss")
    leading = ("rmse", "r2")

    loss: float

    @property
    def rmse(self) -> float:
        return float(self._score("root_mean_squared_error"))

    @property
    def r2(self) -> float:
        return float(self._score("r2_score"))

    @property
    def mae(self) -> float:
        return float(self._score("mean_absolute_error"))


def _calibration_error(proba: Float[np.ndarray, " rows"], happened: Bool[np.ndarray, " rows"]) -> float:
    bins = np.minimum(proba * _BINS, _BINS - 1).astype(int)
    return float(abs(np.bincount(bins, proba - happened)).sum() / len(proba))
