"""Numbers in a form from which a network learns steps and bends easily."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from nnexp.checks import check_whole

FLOATS = [np.float64, np.float32]


class PiecewiseLinearEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps each column, and adds an input for each of its quantile bins.

    That input is -0.5 below its bin, 0.5 above it, and rises evenly between (Gorishniy, Rubachev
    and Babenko, 2022). Scale the columns first, as they pass through unchanged.

    Parameters
    ----------
    bins : the most bins in a column. Equal quantiles merge, and a lone bin adds no input.

    Attributes
    ----------
    edges_ : for each column, the ends of its bins.

    Examples
    --------
    >>> PiecewiseLinearEncoder(bins=2).fit([[0], [2], [10]]).transform([[1], [8]])
    array([[ 1.  ,  0.  , -0.5 ],
           [ 8.  ,  0.5 ,  0.25]])
    """

    def __init__(self, bins: int = 8) -> None:
        self.bins = bins

    def fit(self, X: Any, y: Any = None) -> Self:
        check_whole("bins", self.bins, 1)
        X = validate_data(self, X, dtype=FLOATS)
        # Edges are values that occur, so no bin is empty and a column of two values has one.
        shares = np.linspace(0, 1, min(self.bins, len(X)) + 1)
        found = (np.unique(np.quantile(column, shares, method="nearest")) for column in X.T)
        self.edges_ = [edges if len(edges) > 2 else edges[:1] for edges in found]
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=FLOATS, reset=False)
        sizes = [len(edges) - 1 for edges in self.edges_]
        low = np.concatenate([edges[:-1] for edges in self.edges_])
        high = np.concatenate([edges[1:] for edges in self.edges_])
        encoded = X.take(np.r_[: len(sizes), np.repeat(np.arange(len(sizes)), sizes)], axis=1)
        ramps = encoded[:, len(sizes) :]  # in place, as this is many times the size of X
        np.clip(ramps, low, high, out=ramps)
        ramps -= low
        ramps /= high - low
        ramps -= 0.5
        return encoded  # type: ignore[no-any-return]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        pairs = zip(names, self.edges_, strict=True)
        ramps = [f"{name}_bin{at}" for name, edges in pairs for at in range(len(edges) - 1)]
        return np.array([*names, *ramps], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
