"""How far a difference in score can be trusted."""

import math
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Self

from nnexp.study.results import DataFacts

SURE = 2.5  # standard errors


def corrected_error(values: list[float], data: DataFacts) -> float:
    """The standard error of a mean over repeats that share rows (Nadeau and Bengio, 2003)."""
    return stdev(values) * _overlap(len(values), data) if len(values) > 1 else 0.0


def sampling_error(scores: list[float], data: DataFacts) -> float:
    """The error that few validation rows leave in a mean, even if the repeats happen to agree."""
    if data.n_classes:
        share = (fmean(scores) * data.n_val + 1) / (data.n_val + 2)  # never quite 0 or 1
        deviation = math.sqrt(share * (1 - share) / data.n_val)
    else:
        deviation = min(1 - fmean(scores), 1) * math.sqrt(2 / data.n_val)
    return deviation * min(1, _overlap(len(scores), data))


def _overlap(n_repeats: int, data: DataFacts) -> float:
    return math.sqrt(1 / n_repeats + data.n_val / (data.n_rows - data.n_test - data.n_val))


@dataclass(frozen=True, slots=True)
class Difference:
    """A difference in score, repeat by repeat."""

    values: list[float]
    error: float
    small: float  # up to here it does not matter, however sure it is

    @classmethod
    def between(cls, high: list[float], low: list[float], noise: float, small: float) -> Self:
        """`noise` comes from the rows, which repeats share; their own scatter averages out."""
        values = [one - other for one, other in zip(high, low, strict=True)]
        scatter = stdev(values) / math.sqrt(len(values)) if len(values) > 1 else 0
        return cls(values, math.hypot(noise, scatter), small)

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def matters(self) -> bool:
        return self.mean > self.small

    @property
    def is_sure(self) -> bool:
        return self.matters and self.mean > SURE * self.error

    @property
    def showing(self) -> set[int]:
        """The repeats where it matters."""
        return {repeat for repeat, value in enumerate(self.values) if value > self.small}
