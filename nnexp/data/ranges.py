"""Keep a network's inputs near those that it was trained on."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import validate_data

FEWEST_VALUES = 10
WIDTHS = 3  # a wild value is this many times the others' range away from them
WIDTHS_IF_FLAT = 20  # where most cells hold one value, the range says little about the rest
MOST_DEVIATIONS = 4


def usual_range(column: NDArray[Any]) -> tuple[float, float, float]:
    """The lowest value that is not wild, the median, and the highest.

    Only the last few values at either end can be wild, and only beyond a wide gap. So a long tail
    stays, and so does a small cluster of its own.
    """
    values = np.sort(column[~np.isnan(column)])
    if (n_values := len(values)) < FEWEST_VALUES:
        return -np.inf, 0.0, np.inf
    median, n_doubted = float(values[n_values // 2]), 1 + (n_values >= 50) + n_values // 1000
    widths = WIDTHS_IF_FLAT if 2 * np.count_nonzero(values == median) >= n_values else WIDTHS
    low, high = float(values[n_doubted]), float(values[-1 - n_doubted])
    ends = np.r_[values[:n_doubted], values[-n_doubted:]].tolist()
    for value in sorted(ends, key=lambda value: abs(value - median)):
        if low == high or max(low - value, value - high) <= widths * (high - low):
            low, high = min(low, value), max(high, value)
    reach = widths * (high - low or 1)
    return low - reach, median, high + reach


def wild_cells(
    name: str, column: NDArray[Any], places: Any, unit: str, *, is_target: bool
) -> Iterator[str]:
    """A note on a column's wild cells. `places` numbers its rows, as lines or as rows (`unit`)."""
    low, _, high = usual_range(column)
    if (wild := np.flatnonzero((column < low) | (column > high))).size:
        yield (
            f"Column {name}: {len(wild):,} far from all other values "
            f"({unit} {places[wild[0]]}: {column[wild[0]]:g}). "
            + (
                "Targets are used as they are, so correct it if it is a mistake."
                if is_target
                else "The median stands in for such cells, unless scale=none."
            )
        )


class _ColumnStep(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def _checked(self, X: Any, *, reset: bool) -> Any:
        floats = [np.float64, np.float32]
        return validate_data(self, X, reset=reset, dtype=floats, ensure_all_finite="allow-nan")


class WildCellImputer(_ColumnStep):
    """Puts the median in place of a value that is far from all those it was fitted on."""

    def fit(self, X: Any, y: Any = None) -> Self:
        ranges = [usual_range(column) for column in self._checked(X, reset=True).T]
        self.low_, self.median_, self.high_ = np.array(ranges).T.copy()
        return self

    def is_wild(self, X: Any) -> Any:
        return (self.low_ > X) | (self.high_ < X)

    def transform(self, X: Any) -> Any:
        is_wild = self.is_wild(X := self._checked(X, reset=False))
        return np.where(is_wild, self.median_.astype(X.dtype), X) if is_wild.any() else X


class RangeClipper(_ColumnStep):
    """Clips to the range that it was fitted on, widened on either side by `margin` times itself."""

    def __init__(self, margin: float = 0.0) -> None:
        self.margin = margin

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._checked(X, reset=True)
        # A value that only the last training rows have is many deviations out, and soon the usual.
        mean, most = X.mean(axis=0), MOST_DEVIATIONS * X.std(axis=0)
        reach = self.margin * np.ptp(X, axis=0)
        self.low_ = np.maximum(X.min(axis=0) - reach, mean - most)
        self.high_ = np.minimum(X.max(axis=0) + reach, mean + most)
        return self

    def transform(self, X: Any) -> Any:
        return np.clip(self._checked(X, reset=False), self.low_, self.high_)
