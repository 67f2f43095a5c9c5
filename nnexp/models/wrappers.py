"""What a saved pipeline puts before and around an estimator, to give it the rows that it needs."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if


def for_each_class(evidence: Any) -> Any:
    """Probabilities, or a decision function's values, which for two classes are one column."""
    return np.column_stack([-evidence, evidence]) if evidence.ndim == 1 else evidence


class AsFloat32(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """As in the sweep's own fits. With `dense`, for an estimator that takes no sparse matrix."""

    def __init__(self, dense: bool = False) -> None:
        self.dense = dense

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        if not sparse.issparse(X):
            return np.asarray(X, np.float32)
        X = X.astype(np.float32, copy=False)
        return X.toarray() if self.dense else X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class NumberedClasses(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives `estimator` its classes as numbers from 0, which other libraries insist on.

    `classes_` may hold some that training lacked, and `seen_` has the places of the others.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        numbers = self.number(y, np.unique(y))
        self.estimator_ = clone(self.estimator).fit(X, numbers)
        return self

    def number(self, y: Any, classes: Any) -> Any:
        self.classes_ = classes
        self.seen_, numbers = np.unique(pd.Index(classes).get_indexer(y), return_inverse=True)
        return numbers

    def predict(self, X: Any) -> Any:
        return self.classes_[self.seen_[np.ravel(self.estimator_.predict(X)).astype(int)]]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return self.widened(self.estimator_.predict_proba(X))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        """A class that training lacked gets the lowest value."""
        values = for_each_class(self.estimator_.decision_function(X))
        wide = np.full((len(values), len(self.classes_)), values.min())
        wide[:, self.seen_] = values
        return wide[:, 1] if len(self.classes_) == 2 else wide

    def widened(self, probabilities: Any) -> Any:
        """With a column of zeros for each class that training lacked."""
        wide = np.zeros((len(probabilities), len(self.classes_)), probabilities.dtype)
        wide[:, self.seen_] = probabilities
        return wide
