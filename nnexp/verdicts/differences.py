"""How far a difference between scores on the same splits can be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from scipy.special import stdtr, stdtrit

Merits = Sequence[float]
LEVEL = 0.05


@dataclass(frozen=True, slots=True)
class Difference:
    """Repeat by repeat."""

    values: Sequence[float]
    overlap: float = 0.0  # validation rows for each training row, where repeats deal the same rows
    row_error: float = 0.0  # what the repeats cannot show, as they have the same validation rows

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def error(self) -> float:
        """Repeats share their rows, so they agree too well (Nadeau and Bengio, 2003)."""
        n_repeats = len(self.values)
        # `statistics.stdev` works in fractions, which took most of the time of judging.
        spread = math.dist(self.values, [self.mean] * n_repeats) / math.sqrt(max(n_repeats - 1, 1))
        return math.hypot(spread * math.sqrt(1 / n_repeats + self.overlap), self.row_error)

    def count_above(self, level: float) -> int:
        return sum(value > level for value in self.values)

    def is_mostly_above(self, level: float) -> bool:
        return 2 * self.count_above(level) > len(self.values)


def p_value(mean: float, error: float, degrees: float) -> float:
    """Two-sided, by Student's t."""
    if degrees < 1 or mean == 0:
        return 1.0
    return float(2 * stdtr(degrees, -abs(mean) / error)) if error else 0.0


def margin(error: float, degrees: float, level: float) -> float:
    """Half the width of the interval that misses with the probability `level`."""
    return float(error * stdtrit(degrees, 1 - level / 2)) if degrees >= 1 else math.inf


@dataclass(frozen=True, slots=True)
class Scale:
    """What merits mean, for one metric on one set of splits. The defaults are for accuracy."""

    baseline: float  # the merit to beat
    n_rows: float  # so many validation rows in even classes would give as steady a score
    overlap: float = 1 / 3  # as in `Difference`; 0 for the user's own validation rows
    unit: float = 1.0  # thresholds are multiplied by it, to mean as much in every metric
    perfect: float = 1.0
    is_share: bool = True
    n_classes: int = 2  # 0 for a regression

    def difference(self, high: Merits, low: Merits) -> Difference:
        """In units, and over the first repeats if one side has fewer."""
        values = [(one - other) / self.unit for one, other in zip(high, low, strict=False)]
        has_one_split = len(values) == 1 or not self.overlap
        return Difference(values, self.overlap, self.row_error(low) if has_one_split else 0.0)

    def skill(self, merits: Merits) -> Difference:
        return self.difference(merits, [self.baseline] * len(merits))

    def row_error(self, merits: Merits) -> float:
        """In units: what few validation rows leave in a mean, even if the repeats agree."""
        merit = fmean(merits)
        if self.is_share:
            share = (min(merit, 1) * self.n_rows + 1) / (self.n_rows + 2)  # never quite 0 or 1
            deviation = math.sqrt(share * (1 - share) / self.n_rows)
        else:
            error = 1 - merit if self.perfect == 1 else abs(merit) / 2
            deviation = min(error, self.unit) * math.sqrt(2 / self.n_rows)
        new_rows = min(1, 1 / len(merits) + self.overlap) if self.overlap else 1
        return deviation * math.sqrt(new_rows) / self.unit
