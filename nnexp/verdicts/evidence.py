"""All that is known of one configuration when it is judged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, Literal

from nnexp.verdicts.differences import Difference, Merits, Scale

Cause = Literal["drift", "imbalance", "epochs", "stalled", "capacity", "overtrained", "data"]
RESTRAINTS: tuple[Cause, ...] = ("overtrained", "data", "drift")

# In the scale's unit: for accuracy and R², as they stand.
SMALL_GAIN = 0.025  # a remedy that gains less does not count
LARGE_GAIN = 0.1  # it counts even if it comes from a few repeats, in which training failed
SMALL_GAP = 0.05  # between the training and the validation score
LARGE_GAP = 0.2  # it is overfitting however few the rows are
REGRESSION_GAPS = 1.6  # times as wide, for the same meaning
SURE_GAP, SURE_GAIN = 2.5, 1.1  # standard errors


def has_skill(scale: Scale, merits: Merits) -> bool:
    skill = scale.skill(merits)
    chance = skill.error
    if scale.is_share:  # on few rows, guessing is lucky in every repeat alike
        chance = max(chance, 1.5 * scale.row_error([scale.baseline] * len(merits)))
    return skill.mean > max(SMALL_GAIN / 2, min(chance, LARGE_GAP))


@dataclass(frozen=True, slots=True)
class Remedy:
    """A change to a configuration, or another model. `merits` are on validation rows."""

    cause: Cause | None  # None for a model that differs in more than one way
    changes: dict[str, Any]
    merits: Merits = ()
    name: str = ""  # if it is one of the sweep's own configurations

    @property
    def merit(self) -> float:
        return fmean(self.merits)


@dataclass(frozen=True)
class Evidence:
    """Every remedy and rival here was scored on all the repeats, so any can be quoted."""

    scale: Scale
    train: Merits  # both empty where training diverged
    val: Merits
    remedies: Sequence[Remedy] = ()
    rival: Remedy | None = None  # the best of the sweep's configurations and of their remedies
    reference: Remedy | None = None  # the best of the other models
    has_references: bool = True  # even if none was worth all the repeats
    is_network: bool = True
    was_tried: bool = True  # whether it got remedies of its own
    other_rows: Remedy | None = None  # the same on half the rows, or on all where it has only some
    is_unstable: bool = False  # its loss ends far above that of guessing
    is_climbing: bool = False  # its validation score still rises at the end
    label_noise: float = 0.0
    own_parts: Sequence[str] = ()  # the keys whose values are the user's own code
    is_winner: bool = False
    fails_on_test: bool = False  # it does not beat the baseline there

    def gain(self, remedy: Remedy) -> Difference:
        return self.scale.difference(remedy.merits, self.val)

    def helps(self, remedy: Remedy | None) -> bool:
        """It gains enough, surely enough, and ends above the baseline."""
        if remedy is None or not self.has_skill(remedy.merits):
            return False
        gain = self.gain(remedy)
        if gain.mean > max(LARGE_GAIN, gain.error / 2):
            return True
        is_steady = len(gain.values) > 2 and gain.is_mostly_above(2 * SMALL_GAIN)
        is_sure = is_steady or gain.mean > SURE_GAIN * gain.error
        return is_sure and gain.mean > SMALL_GAIN and gain.is_mostly_above(0)

    def has_skill(self, merits: Merits) -> bool:
        return has_skill(self.scale, merits)

    @cached_property
    def best_other(self) -> Remedy | None:
        others = filter(None, [self.rival, self.reference])
        return max(others, key=lambda other: other.merit, default=None)

    @cached_property
    def shortfall(self) -> float:
        """Behind the best on these splits, in units."""
        return max(0.0, self.gain(self.best_other).mean) if self.best_other else 0.0

    @cached_property
    def gap(self) -> Difference:
        expected, scale, wrong = self.val, self.scale, self.label_noise
        if wrong and scale.is_share:
            # What a model of this accuracy would score against the spoilt training labels.
            by_luck = wrong / (scale.n_classes - 1)
            expected = [merit * (1 - wrong) + (1 - merit) * by_luck for merit in expected]
        allowance = scale.unit if scale.n_classes else scale.unit * REGRESSION_GAPS
        pairs = zip(self.train, expected, strict=True)
        return Difference([(train - val) / allowance for train, val in pairs])

    @cached_property
    def overfits(self) -> bool:
        error = math.hypot(self.scale.row_error(self.val), self.gap.error)
        is_sure = self.gap.mean > min(SURE_GAP * error, LARGE_GAP)
        return is_sure and self.gap.mean > SMALL_GAP and self.gap.is_mostly_above(SMALL_GAP)

    @property
    def is_gap_harmless(self) -> bool:
        """A few wrong labels are always learnt. That counts once validation shows the harm."""
        plain_gap = self.scale.difference(self.train, self.val).mean
        return bool(self.label_noise) and plain_gap < SMALL_GAP and self.shortfall < 2 * SMALL_GAIN

    @property
    def training_error(self) -> float:
        """In units."""
        return (self.scale.perfect - fmean(self.train)) / self.scale.unit

    @property
    def has_memorised(self) -> bool:
        return self.training_error < SMALL_GAIN / 10
