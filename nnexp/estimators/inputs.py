"""Check an estimator's rows as scikit-learn does, and quickly where they are a small array."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import validate_data

PLAIN_VALUES = 2**18
FEW_ROWS = 10  # in fewer, as a first call of partial_fit may have, columns are constant by chance


def checked_rows(estimator: Any, X: Any, y: Any, dtype: Any) -> tuple[Any, Any]:
    """Without a `dtype`, these rows determine the features and the precision."""
    if (
        _is_plain(estimator, X, dtype)
        and type(y) is np.ndarray
        and y.shape == (len(X),)
        and y.dtype.kind in "biuf"
        and np.isfinite(y).all()
    ):
        estimator.n_features_in_ = X.shape[1]
        return X, y
    X, y = validate_data(
        estimator,
        X,
        y.to_numpy() if isinstance(y, pd.Series) else y,  # or nullable labels become floats
        reset=dtype is None,
        accept_sparse="csr",
        dtype=[np.float64, np.float32] if dtype is None else dtype,
        multi_output=True,
    )
    return X, y.toarray() if sparse.issparse(y) else y


def checked_inputs(estimator: Any, X: Any, dtype: Any) -> Any:
    if _is_plain(estimator, X, dtype):
        return X
    return validate_data(estimator, X, reset=False, accept_sparse="csr", dtype=dtype)


def uninformative_columns(X: Any) -> Any:
    """The places of those that are constant while others vary; in a sparse matrix, empty."""
    if sparse.issparse(X):
        is_constant = np.isin(np.arange(X.shape[1]), X.indices, invert=True)
    elif (is_constant := X[0] == X[-1]).any():  # for most data, that settles it
        is_constant = X.min(axis=0) == X.max(axis=0)
    return [] if X.shape[0] < FEW_ROWS or is_constant.all() else np.flatnonzero(is_constant)


def _is_plain(estimator: Any, X: Any, dtype: Any) -> bool:
    """Whether `validate_data` would pass a small `X` as it is. That call is slow."""
    if type(X) is not np.ndarray or X.ndim != 2 or hasattr(estimator, "feature_names_in_"):
        return False
    if dtype is None:
        is_expected = X.dtype in (np.float32, np.float64)
    else:
        is_expected = X.dtype == dtype and X.shape[1] == estimator.n_features_in_
    return bool(is_expected and 0 < X.size <= PLAIN_VALUES and np.isfinite(X).all())
