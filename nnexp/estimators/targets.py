"""The mean and spread of a regressor's targets, over rows that may come a few at a time."""

from typing import NamedTuple, Self

import numpy as np

from nnexp.engine.compilation import Floats
from nnexp.engine.examples import Examples
from nnexp.estimators.holdout import Rows


class TargetSummary(NamedTuple):
    weight: float  # of all the rows
    mean: Floats  # for each output
    spread: Floats  # the standard deviation

    @classmethod
    def of(cls, rows: Rows) -> Self:
        # Dividing by a power of two is exact, and keeps the squares from overflow and underflow.
        unit = np.ldexp(0.5, np.frexp(abs(rows.y).max(axis=0))[1])
        y, weights = rows.y / unit, rows.weights
        mean = np.where((y == y[0]).all(axis=0), y[0], np.average(y, axis=0, weights=weights))
        spread = np.sqrt(np.average((y - mean) ** 2, axis=0, weights=weights))
        return cls(float(len(y) if weights is None else weights.sum()), mean * unit, spread * unit)

    def merged(self, other: Self) -> Self:
        weight = self.weight + other.weight
        old, new, shift = self.weight / weight, other.weight / weight, other.mean - self.mean
        within = np.hypot(old**0.5 * self.spread, new**0.5 * other.spread)
        spread = np.hypot(within, (old * new) ** 0.5 * shift)
        return type(self)(weight, self.mean + new * shift, spread)


def target_variances(examples: Examples) -> Floats:
    targets, weights = examples.targets, examples.score_weights.astype(np.float64)
    if len(targets) < 2:  # R² is undefined, and NaN in scikit-learn too
        return np.full(targets.shape[1], np.nan)
    variances = weights @ (targets - weights @ targets / len(targets)) ** 2 / len(targets)
    return np.where(np.ptp(targets, axis=0) > 0, variances, 0.0)
