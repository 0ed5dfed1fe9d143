"""Heads: the part of a model that turns the states of its roots into outputs and their loss."""

from .base import AbstractHead
from .born import Born
from .comparison import Comparison
from .likelihood import Likelihood, Texts
from .linear import Linear, MultiLabel, Observables, Regression
from .metrics import Evaluation
from .states import States, Wire
from .tasks import AbstractTask, Classes, LabelSets, Numbers

HEADS: dict[str, type[AbstractHead]] = {
    "born": Born,
    "observables": Observables,
    "linear": Linear,
    "regression": Regression,
    "multilabel": MultiLabel,
}

__all__ = [
    "HEADS",
    "AbstractHead",
    "AbstractTask",
    "Born",
    "Classes",
    "Comparison",
    "Evaluation",
    "LabelSets",
    "Likelihood",
    "Linear",
    "MultiLabel",
    "Numbers",
    "Observables",
    "Regression",
    "States",
    "Texts",
    "Wire",
]
