"""Is one value of a key better than another? On one data set, and over several."""

import math
from collections.abc import Hashable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nnexp.verdicts.differences import LEVEL, Difference, Merits, Scale, margin, p_value

# Each half chooses for the other, so their scores are correlated. Among candidates that are
# equally good, the variance from the rows grows by about this factor, and otherwise by less.
TUNING_VARIANCE = 4 / 3


class Estimate(NamedTuple):
    """Of a difference, in the metric's own units."""

    mean: float
    error: float
    degrees: float

    def p(self, n_tests: int = 1) -> float:
        """Two-sided, and by Bonferroni's rule for several tests, which suits an interval too."""
        return min(1.0, n_tests * p_value(*self))

    @property
    def is_shown(self) -> bool:
        return self.p() < LEVEL

    def interval(self, n_tests: int = 1) -> tuple[float, float]:
        half = margin(self.error, self.degrees, LEVEL / n_tests)
        return self.mean - half, self.mean + half

    def divided_by(self, unit: float) -> Estimate:
        return Estimate(self.mean / unit, self.error / unit, self.degrees)


def tuned(halves: NDArray[np.float64]) -> list[float]:
    """From merits by candidate, repeat and half, those by repeat of the best candidate.

    Each half scores the candidate that the other half chose, so many candidates gain no luck.
    """
    first, second = halves.mean(axis=1).argmax(axis=0)
    return [*map(float, (halves[first, :, 1] + halves[second, :, 0]) / 2)]


def paired(
    merits: Merits,
    baseline: Merits,
    scale: Scale,
    *,
    n_samples: int = 1,
    counts_rows: bool = False,
    is_tuned: bool = False,
) -> Estimate:
    """The repeats come from `n_samples` independent sets of rows, as generated data's seeds do.

    `counts_rows` is for a metric, such as accuracy, in which a row is either right or wrong.
    """
    values = scale.difference(merits, baseline).values
    n_repeats, row_error = len(values), 0.0
    overlap = scale.overlap / n_samples if n_repeats > n_samples else 0.0
    if not scale.overlap:  # no repeat shows what other rows would do to either score
        row_error = math.hypot(scale.row_error(merits), scale.row_error(baseline))
    if is_tuned:
        overlap, row_error = overlap * TUNING_VARIANCE, row_error * math.sqrt(TUNING_VARIANCE)
    difference = Difference(values, overlap, row_error)
    least = _least_spread(difference.mean, scale, counts_rows=counts_rows)
    error = max(difference.error, least * math.sqrt(1 / n_repeats + overlap))
    degrees = n_repeats - 1.0
    if row_error:  # that part of the error rests on the rows, not on a few repeats
        parts = [Difference(values).error, row_error]
        degrees = _pooled_degrees(parts, [degrees, max(scale.n_rows - 1, 1)])
    return Estimate(difference.mean * scale.unit, error * scale.unit, degrees)


def _least_spread(mean: float, scale: Scale, *, counts_rows: bool) -> float:
    """In units: how much drawing the rows moves a difference, though a few repeats may agree."""
    if counts_rows:  # the two disagree on at least as many rows as make up their difference
        share = (abs(mean) * scale.unit * scale.n_rows + 1) / (scale.n_rows + 2)
        return math.sqrt(share * (1 - share) / scale.n_rows) / scale.unit
    return (abs(mean) + 1 / scale.n_rows) / math.sqrt(scale.n_rows)


def combined(estimates: Sequence[Estimate], sources: Sequence[Hashable]) -> Estimate:
    """Their mean. Those from one source share rows, so their errors do not cancel."""
    groups: dict[Hashable, list[Estimate]] = {}
    for source, estimate in zip(sources, estimates, strict=True):
        groups.setdefault(source, []).append(estimate)
    errors = [sum(it.error for it in group) for group in groups.values()]
    degrees = [min(it.degrees for it in group) for group in groups.values()]
    error = math.hypot(*errors) / len(estimates)
    return Estimate(fmean(it.mean for it in estimates), error, _pooled_degrees(errors, degrees))


def _pooled_degrees(errors: Sequence[float], degrees: Sequence[float]) -> float:
    """Of a sum of independent errors, by Satterthwaite's formula. One repeat leaves none."""
    if not min(degrees):
        return 0.0
    shares = np.divide(errors, math.hypot(*errors)) ** 2
    return max(min(degrees), 1 / float(np.sum(shares**2 / degrees)))
