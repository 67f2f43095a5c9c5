"""How far a difference in score can be trusted. Here a higher score is always a better one."""

import math
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Self

from nnexp.study.results import DataFacts, Result


def unit(data: DataFacts) -> float:
    """What thresholds are multiplied by, so that they mean as much in every metric."""
    if data.metric == "r2":
        return 1.0
    if data.is_share:  # where the baseline is nearly perfect, small differences are all there is
        return min(1, max(5 * (1 - data.chance), 0.01))
    best = max(map(fmean, data.references.values()), default=0.0) if data.sign > 0 else 0.0
    return (2 if data.n_classes else 1) * max(abs(data.chance), abs(best - data.chance), 1e-12)


def least_skill(data: DataFacts, baseline: float) -> float:
    """The merit to beat. Under a trend the baseline's R² is below 0, which is still no skill."""
    return max(baseline, 0) if data.metric == "r2" else data.sign * baseline


def sampling_error(result: Result) -> float:
    """The error that few validation rows leave in a mean, even if the repeats happen to agree."""
    data, score, n_rows = result.data, result.average("val_score"), result.data.n_effective
    if data.is_share:
        share = (score * n_rows + 1) / (n_rows + 2)  # never quite 0 or 1
        deviation = math.sqrt(share * (1 - share) / n_rows)
    else:
        error = 1 - score if data.metric == "r2" else abs(score) / 2
        deviation = min(error, unit(data)) * math.sqrt(2 / n_rows)
    # Repeats share their rows (Nadeau and Bengio, 2003).
    n_repeats = len(result.final["val_score"])
    overlap = 1 / n_repeats + data.n_val / (data.n_rows - data.n_test - data.n_val)
    return deviation * min(1, math.sqrt(overlap))


@dataclass(frozen=True, slots=True)
class Difference:
    """A difference in score, repeat by repeat, in the metric's `unit`."""

    values: list[float]

    @classmethod
    def between(cls, high: list[float], low: list[float], data: DataFacts) -> Self:
        """Over the first repeats, if one side has fewer."""
        scale = unit(data)
        return cls([(one - other) / scale for one, other in zip(high, low, strict=False)])

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def error(self) -> float:
        return stdev(self.values) / math.sqrt(len(self.values)) if len(self.values) > 1 else 0.0

    def count_above(self, level: float) -> int:
        return sum(value > level for value in self.values)

    def is_mostly_above(self, level: float) -> bool:
        return 2 * self.count_above(level) > len(self.values)
