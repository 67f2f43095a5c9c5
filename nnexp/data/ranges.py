"""Keep a network's inputs near those that it was trained on."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import validate_data

FEWEST_VALUES = 10
WIDTHS = 3  # a wild value is this many times the others' range away from them
WIDTHS_IF_FLAT = 20  # where most cells hold one value, the range says little about the rest
PLACEHOLDER_SHARE = 0.25  # of a column: the most cells that a value such as 9999 is wild in
MOST_DEVIATIONS = 4


class UsualRange(NamedTuple):
    low: float  # beyond these two a value is wild
    high: float
    for_lower: float  # what stands in for a wild value
    for_higher: float


def usual_range(column: NDArray[Any]) -> UsualRange:
    """Only the last few values at either end can be wild, and only beyond a wide gap.

    So a long tail stays, and so does a small cluster of its own. A placeholder counts once.
    """
    values = np.sort(column[~np.isnan(column)])
    if (n_values := len(values)) < FEWEST_VALUES:
        return UsualRange(-np.inf, np.inf, 0, 0)
    median, n_doubted = float(values[n_values // 2]), 1 + (n_values >= 50) + n_values // 1000
    widths = WIDTHS_IF_FLAT if 2 * np.count_nonzero(values == median) >= n_values else WIDTHS
    copies = [np.count_nonzero(values == values[end]) - 1 for end in (0, -1)]
    first, last = (n if n < PLACEHOLDER_SHARE * n_values else 0 for n in copies)
    kept = values[first : n_values - last]
    low, high = float(kept[n_doubted]), float(kept[-1 - n_doubted])
    ends = np.r_[kept[:n_doubted], kept[-n_doubted:]].tolist()
    for value in sorted(ends, key=lambda value: abs(value - median)):
        if low == high or max(low - value, value - high) <= widths * (high - low):
            low, high = min(low, value), max(high, value)
    width = high - low or 1
    # A frequent placeholder may mean something, so it keeps a place just outside the range.
    is_low_frequent = first >= FEWEST_VALUES and kept[0] < low
    is_high_frequent = last >= FEWEST_VALUES and kept[-1] > high
    return UsualRange(
        low - widths * width,
        high + widths * width,
        low - width / 2 if is_low_frequent else median,
        high + width / 2 if is_high_frequent else median,
    )


def wild_cells(
    name: str, column: NDArray[Any], places: Any, unit: str, *, is_target: bool
) -> Iterator[str]:
    """A note on a column's wild cells. `places` numbers its rows, as lines or as rows (`unit`)."""
    low, high, *_ = usual_range(column)
    if (wild := np.flatnonzero((column < low) | (column > high))).size:
        yield (
            f"Column {name}: {len(wild):,} far from all other values "
            f"({unit} {places[wild[0]]}: {column[wild[0]]:g}). "
            + (
                "Targets are used as they are, so correct it if it is a mistake."
                if is_target
                else "An ordinary value stands in for such cells, unless scale=none."
            )
        )


class _ColumnStep(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def _checked(self, X: Any, *, reset: bool) -> Any:
        floats = [np.float64, np.float32]
        return validate_data(self, X, reset=reset, dtype=floats, ensure_all_finite="allow-nan")


class WildCellImputer(_ColumnStep):
    """Replaces a value that is far from all those it was fitted on."""

    def fit(self, X: Any, y: Any = None) -> Self:
        ranges = [usual_range(column) for column in self._checked(X, reset=True).T]
        self.low_, self.high_, self.for_lower_, self.for_higher_ = np.array(ranges).T.copy()
        return self

    def is_wild(self, X: Any) -> Any:
        return (self.low_ > X) | (self.high_ < X)

    def transform(self, X: Any) -> Any:
        if not self.is_wild(X := self._checked(X, reset=False)).any():
            return X
        X = np.where(self.low_ > X, self.for_lower_.astype(X.dtype), X)
        return np.where(self.high_ < X, self.for_higher_.astype(X.dtype), X)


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
