"""Numbers and dates in a form from which a network learns steps and cycles easily."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.feature_selection import f_classif
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from nnexp.checks import check_whole, require

FLOATS = [np.float64, np.float32]
TREE_ROWS = 10_000
CYCLES = {"hour": (1, 24), "weekday": (7, 7)}  # the days in each, and its parts


class PiecewiseLinearEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps each column, and adds an input for each of its quantile bins.

    That input is -0.5 below its bin, 0.5 above it, and rises evenly between (Gorishniy, Rubachev
    and Babenko, 2022). Scale the columns first, as they pass through unchanged.

    Parameters
    ----------
    bins : the most bins in a column. Equal quantiles merge, and a lone bin adds no input.
    jumps : the most splits of a tree on `y`, which is numbers if its type is float. A narrow bin
        goes around each split, so that a network can follow a sudden change in the target.

    Attributes
    ----------
    edges_ : for each column, the ends of its bins.

    Examples
    --------
    >>> PiecewiseLinearEncoder(bins=2).fit([[0], [2], [10]]).transform([[1], [8]])
    array([[ 1.  ,  0.  , -0.5 ],
           [ 8.  ,  0.5 ,  0.25]])
    """

    jumps = 0  # for stored models of format 2

    def __init__(self, bins: int = 8, jumps: int = 0) -> None:
        self.bins, self.jumps = bins, jumps

    def fit(self, X: Any, y: Any = None) -> Self:
        check_whole("bins", self.bins, 1)
        check_whole("jumps", self.jumps, 0)
        X = validate_data(self, X, dtype=FLOATS)
        # Edges are values that occur, so no bin is empty and a column of two values has one.
        shares = np.linspace(0, 1, min(self.bins, len(X)) + 1)
        found = [list(np.quantile(column, shares, method="nearest")) for column in X.T]
        for column, ends in _around_splits(X, y, self.jumps) if self.jumps else ():
            found[column].extend(ends)
        self.edges_ = [edges if len(edges) > 2 else edges[:1] for edges in map(np.unique, found)]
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


class CalendarEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Dates' hours or weekdays, one-hot.

    `ticks_per_day` gives each column's unit: 1 for days, 86,400 for seconds. Each of `cycles` is a
    column's place, with `hour` or `weekday`.
    """

    def __init__(self, ticks_per_day: Sequence[int], cycles: Sequence[tuple[int, str]]) -> None:
        self.ticks_per_day, self.cycles = ticks_per_day, cycles

    def fit(self, X: Any, y: Any = None) -> Self:
        days = self._days(X, reset=True)
        self.parts_: list[tuple[int, str, list[int]]] = []
        for at, cycle in self.cycles:
            parts = np.unique(_part_of(cycle, days[:, at]))
            self.parts_.append((at, cycle, parts[~np.isnan(parts)].astype(int).tolist()))
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        days = self._days(X, reset=False)
        inputs = [_part_of(cycle, days[:, [at]]) == parts for at, cycle, parts in self.parts_]
        return np.hstack([np.empty((len(days), 0), bool), *inputs])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        columns = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = [f"{columns[at]}_{cycle}{n}" for at, cycle, parts in self.parts_ for n in parts]
        return np.array(names, object)

    def _days(self, X: Any, *, reset: bool) -> Any:
        X = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
        return X / self.ticks_per_day


def cycles_that_matter(dates: NDArray[np.float64], y: Any) -> list[tuple[int, str]]:
    """Those that the target depends on, for `CalendarEncoder`. `dates` has columns of days."""
    is_number = np.asarray(y).dtype.kind == "f"
    targets = pd.DataFrame(y) if is_number else pd.get_dummies(pd.factorize(y)[0] % 20)
    found = []
    for at, column in enumerate(dates.T):
        days, dated = column[~np.isnan(column)], targets[~np.isnan(column)].astype(float)
        # Or a trend would hide the cycles.
        periods = np.searchsorted(np.sort(days), days) // max(len(days) // 20, 28)
        detrended = dated - dated.groupby(periods).transform("mean")
        for cycle, (n_days, _) in CYCLES.items():
            parts = _part_of(cycle, days)
            recurs = len(days) > 28 and np.ptp(days) > 2 * n_days and np.ptp(parts) > 0
            if recurs and (f_classif(detrended, parts)[1] < 0.01 / dated.shape[1]).any():
                found.append((at, cycle))
    return found


def _around_splits(X: NDArray[Any], y: Any, n_splits: int) -> Iterator[tuple[int, NDArray[Any]]]:
    """For each split of a tree, its column and the values a few rows to either side."""
    require(y is not None, "y", y, "given, for jumps")
    rows = np.random.default_rng(0).permutation(len(X))[:TREE_ROWS]
    X, y = X[rows], np.asarray(y)[rows]
    has_range = [len(np.unique(column)) > 2 for column in X.T]
    learner = DecisionTreeRegressor()
    if y.dtype.kind != "f":
        learner = DecisionTreeClassifier(criterion="entropy")
    learner.set_params(max_leaf_nodes=n_splits + 1, min_samples_leaf=3, random_state=0)
    tree, reach = learner.fit(X * has_range, y).tree_, max(1, len(X) // 100)
    for column, threshold in zip(tree.feature, tree.threshold, strict=True):
        if column >= 0:  # or it is a leaf
            values = np.sort(X[:, column])
            above = values.searchsorted(threshold, "right")
            yield column, values.take([above - reach, above + reach - 1], mode="clip")


def _part_of(cycle: str, days: NDArray[Any]) -> Any:
    n_days, n_parts = CYCLES[cycle]
    return np.floor(days * n_parts / n_days + 1e-4) % n_parts  # 01:00 is a hair below 1/24
