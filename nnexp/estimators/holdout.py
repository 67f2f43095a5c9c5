"""Validation rows: setting them aside, and noticing when the user's own were not scaled."""

import math
import pickle
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from joblib.hashing import NumpyHasher
from numpy.typing import NDArray
from scipy import sparse

from nnexp.checks import InputError
from nnexp.engine.compilation import Floats
from nnexp.estimators.copies import choose_groups, number_copies

ROWS_COMPARED = 500
FEWEST_ROWS_TO_STOP_ON = 3
FEWEST_ROWS_TO_SPLIT = 10 * FEWEST_ROWS_TO_STOP_ON  # unasked, since a tenth is held out


class Rows(NamedTuple):
    X: Any
    y: NDArray[Any]
    weights: Floats | None
    groups: NDArray[Any] | None = None  # the user's labels of rows that are held out together

    def take(self, chosen: NDArray[Any]) -> Self:
        weights, groups = (None if it is None else it[chosen] for it in (self.weights, self.groups))
        return type(self)(self.X[chosen], self.y[chosen], weights, groups)


def weighted_rows(X: Any, y: NDArray[Any], weights: Any, key: str, groups: Any = None) -> Rows:
    """Check the weights. A row of weight zero is left out, as if it had never been there."""
    if groups is not None and (groups := np.asarray(groups)).shape != (len(y),):
        raise InputError(f"groups must have shape ({len(y)},); got {groups.shape}.")
    if weights is None:
        return Rows(X, y, None, groups)
    weights = np.asarray(weights, np.float64)
    if weights.ndim == 0:
        weights = np.full(len(y), weights)
    if weights.shape != (len(y),):
        raise InputError(f"{key} must have shape ({len(y)},); got {weights.shape}.")
    if not (np.isfinite(weights).all() and (weights >= 0).all()):
        raise InputError(f"{key} must be finite and not negative.")
    if not weights.any():
        raise InputError(f"{key} is zero for every row; at least one weight must be above zero.")
    rows = Rows(X, y, weights, groups)
    return rows if weights.all() else rows.take(np.flatnonzero(weights))


def relative(weights: Floats | None) -> Floats | None:
    return None if weights is None else weights / (weights.mean() or 1)


class _Hasher(NumpyHasher):  # type: ignore[misc]
    """joblib's follows pickle's default protocol, so a new Python would change a stored digest."""

    def save(self, value: Any) -> None:
        if isinstance(value, np.dtype):
            self._hash.update(b"_HASHED_DTYPE" + pickle.dumps(value, protocol=4))
        else:
            super().save(value)


def digest_of(rows: Rows) -> str:
    return str(_Hasher().hash((rows.X, rows.y, rows.weights)))


def group_numbers(rows: Rows) -> NDArray[np.intp] | None:
    """From 0, for the rows that stay on one side: the user's groups, or else copies."""
    if rows.groups is None:
        return number_copies(rows.X)
    return np.asarray(pd.factorize(rows.groups, use_na_sentinel=False)[0])


def hold_out(
    rows: Rows, share: float | None, by_class: bool, seed: int, *, groups_copies: bool
) -> tuple[Rows, Rows]:
    """Split into training and validation rows. Without a `share`: a tenth, or one of each class."""
    from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit  # slow to import

    n_rows = len(rows.y)
    strata = rows.y if by_class else np.zeros(n_rows)
    labels, counts = np.unique(strata, return_counts=True)
    n_val = max(len(labels), math.ceil(n_rows / 10)) if share is None else math.ceil(n_rows * share)
    if min(n_val, n_rows - n_val) < len(labels) or counts.min() < 2:
        sizes = dict(zip(labels.tolist(), counts.tolist(), strict=True))
        need = f"each of the {len(labels)} classes; their sizes are {sizes}" if by_class else "rows"
        raise InputError(
            f"Holding out {n_val} of n_samples={n_rows} rows leaves {n_rows - n_val} to train on, "
            f"and both parts need {need}. Change validation_fraction, or pass X_val and y_val."
        )
    if groups_copies and (groups := group_numbers(rows)) is not None:
        is_val = choose_groups(groups, np.searchsorted(labels, strata), n_val / n_rows, seed)
        if is_val.any():  # or else each class is one row, repeated
            return rows.take(np.flatnonzero(~is_val)), rows.take(np.flatnonzero(is_val))
        if rows.groups is not None:
            raise InputError("groups has too few values to hold some out and train on each class.")
    splitter = StratifiedShuffleSplit if by_class else ShuffleSplit
    parts = next(splitter(test_size=n_val, random_state=seed).split(np.empty(n_rows), strata))
    return rows.take(np.sort(parts[0])), rows.take(np.sort(parts[1]))


def warn_if_too_few_to_stop_on(train: Rows, val: Rows) -> None:
    if val is train:
        warnings.warn(
            f"{len(train.y)} rows are too few to hold some out, so patience watches the training "
            "rows, and val_loss and val_score are theirs. It cannot notice overfitting. Set "
            "validation_fraction to hold rows out anyway.",
            stacklevel=5,
        )
    elif len(val.y) < FEWEST_ROWS_TO_STOP_ON:
        warnings.warn(
            f"patience has only {len(val.y)} of the {FEWEST_ROWS_TO_STOP_ON} or more validation "
            "rows that it needs, so where it stops is mostly chance. Give it more rows, or set "
            "patience to None.",
            stacklevel=5,
        )


def warn_if_on_another_scale(X: Any, X_val: Any) -> None:
    """A Pipeline hands X_val on untransformed unless told otherwise, which mimics overfitting."""
    if min(X.shape[0], X_val.shape[0]) < 5:
        return
    (mean, spread), (val_mean, val_spread) = _moments(X), _moments(X_val)
    varies = (spread > 1e-6 * abs(mean)) & (val_spread > 1e-6 * abs(val_mean))
    shift = abs(val_mean - mean)[varies] / spread[varies]
    stretch = abs(np.log(val_spread[varies] / spread[varies]))
    is_off = (shift > 2) | (stretch > math.log(4))
    # An outlier widens the spread as much as it moves the mean; a missed scaler does not.
    is_far = (shift > 10) & (abs(val_mean - mean) > 2 * val_spread)[varies]
    if is_off.sum() * 2 > is_off.size or is_far.any():
        warnings.warn(
            f"X_val is on another scale than X in {(is_off | is_far).sum()} of {X.shape[1]} "
            "features, so the validation curves will look like overfitting. A Pipeline does not "
            "transform X_val unless you call sklearn.set_config(enable_metadata_routing=True) and "
            "build it with transform_input=['X_val']. Or use validation_fraction instead.",
            UserWarning,
            stacklevel=4,
        )


def _moments(X: Any) -> tuple[Floats, Floats]:
    sample = X[:: 1 + X.shape[0] // ROWS_COMPARED].astype(np.float64)
    if not sparse.issparse(sample):
        return sample.mean(axis=0), sample.std(axis=0)
    mean, square = (np.ravel(part.mean(axis=0)) for part in (sample, sample.power(2)))
    return mean, np.sqrt(np.maximum(square - mean**2, 0))
