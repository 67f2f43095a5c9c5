"""How alike the rows of given pairs are. Pairs drawn at random score 0, and equal rows 1."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Pairs = NDArray[np.intp]  # of shape (2, pairs)

MOST_PAIRS = 3000
MOST_COLUMNS = 40
STANDARD_ERRORS = 4.5  # chance goes beyond this about once in 100,000 tries


class Resemblance(NamedTuple):
    inputs: float  # the mean over the columns
    target: float


class Sample:
    """Some rows of a table, to compare in pairs."""

    def __init__(self, X: pd.DataFrame, y: pd.Series, rows: NDArray[np.intp]) -> None:
        X = X.iloc[rows, :: 1 + X.shape[1] // MOST_COLUMNS]
        self._inputs = {name: _comparable(X[name]) for name in X if X[name].nunique() > 1}
        self._target = _comparable(y.iloc[rows])

    def resemblance(self, pairs: Pairs, without: tuple[str, ...]) -> Resemblance:
        """What chance could explain counts as 0."""
        if not pairs.size:
            return Resemblance(0.0, 0.0)
        pairs = thinned(pairs)
        chance = STANDARD_ERRORS / np.sqrt(pairs.shape[1])
        each = [_agreement(c, pairs) for name, c in self._inputs.items() if name not in without]
        target = _agreement(self._target, pairs)
        inputs = float(np.mean(each)) if each and max(each) > chance else 0.0
        return Resemblance(inputs, target if target > chance else 0.0)


def resemblance_of(
    X: pd.DataFrame, y: pd.Series, pairs: Pairs, without: tuple[str, ...] = ()
) -> Resemblance:
    """For pairs of the whole table's rows. Only those rows are looked at."""
    pairs = thinned(pairs)
    return Sample(X, y, pairs.ravel()).resemblance(np.arange(pairs.size).reshape(2, -1), without)


def neighbours(keys: NDArray[Any], *, equal: bool | None = None) -> Pairs:
    """Rows that follow each other when sorted by `keys`; with `equal`, only if theirs are (not)."""
    order = np.argsort(keys, kind="stable")[: np.count_nonzero(~np.isnan(keys))]
    pairs = np.stack([order[:-1], order[1:]])
    return pairs if equal is None else pairs[:, (keys[pairs[0]] == keys[pairs[1]]) == equal]


def thinned(pairs: Pairs) -> Pairs:
    return pairs[:, :: 1 + pairs.shape[1] // MOST_PAIRS]


def _comparable(column: pd.Series) -> NDArray[Any]:
    """Codes for categories. For numbers their ranks, which no wild cell can sway."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.asarray(column.cat.codes, np.intp)
    return np.asarray(column.rank(pct=True).fillna(0.5), float)


def _agreement(column: NDArray[Any], pairs: Pairs) -> float:
    """A rank correlation, or Cohen's kappa. By chance each is 0 ± 1/√pairs, or nearer."""
    both = column[pairs]
    if column.dtype.kind == "f":
        found, expected = np.mean((both[0] - both[1]) ** 2), 2 * both.var()
    else:
        shares = np.bincount(both.ravel()) / both.size
        found, expected = np.mean(both[0] != both[1]), 1 - shares @ shares
    return float(1 - found / expected) if expected > 1e-12 else 0.0
