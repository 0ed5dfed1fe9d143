"""qtn's models as scikit-learn estimators, for `cross_val_score`, `GridSearchCV` and pipelines."""

from .estimators import Classifier, Regressor

__all__ = ["Classifier", "Regressor"]
