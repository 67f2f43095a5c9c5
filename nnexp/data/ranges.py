"""Steps of a saved pipeline that concern the range of the training rows."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from nnexp.data.tables.outliers import NINES


class _ColumnStep(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def _checked(self, X: Any, *, reset: bool) -> Any:
        floats = [np.float64, np.float32]
        return validate_data(self, X, reset=reset, dtype=floats, ensure_all_finite="allow-nan")


class RangeClipper(_ColumnStep):
    """For `clip=true`: holds each column within the range that it was fitted on."""

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._checked(X, reset=True)
        self.low_, self.high_ = np.fmin.reduce(X), np.fmax.reduce(X)  # these pass over gaps
        return self

    def transform(self, X: Any) -> Any:
        return np.clip(self._checked(X, reset=False), self.low_, self.high_)


class WildCellImputer(_ColumnStep):
    """Only in models of format 2, where it replaced every value beyond `low_` or `high_`.

    It still replaces a placeholder such as 9999, and what its model was trained to see at a place
    just outside the range. Any other value passes, since the median reversed the answer for it.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """A clone that is fitted anew replaces nothing."""
        self.high_ = self.for_higher_ = np.full(self._checked(X, reset=True).shape[1], np.inf)
        self.low_ = self.for_lower_ = -self.high_
        return self

    def transform(self, X: Any) -> Any:
        X = self._checked(X, reset=False)
        for is_wild, substitute in (
            (self.low_ > X, self.for_lower_),
            (self.high_ < X, self.for_higher_),
        ):
            if is_wild.any():
                is_replaced = is_wild & (np.isin(abs(X), NINES) | self._is_outside(substitute))
                X = np.where(is_replaced, substitute.astype(X.dtype), X)
        return X

    def _is_outside(self, substitute: Any) -> Any:
        """Such a place was one range from the middle, and the limits 7 or 41 ranges apart."""
        distance = abs(substitute - (self.low_ + self.high_) / 2) / (self.high_ - self.low_)
        return np.isclose(distance, 1 / 7) | np.isclose(distance, 1 / 41)
