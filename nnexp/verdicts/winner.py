"""Choose one configuration for a data setting, from validation rows alone."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from nnexp.verdicts.differences import Merits, Scale

AS_GOOD = 0.01  # in the scale's unit: how far behind the best a smaller network may be


class Candidate(NamedTuple):
    merits: Merits
    loss: float  # it settles ties
    size: int | None  # a network's parameters


def choose(candidates: Sequence[Candidate], scale: Scale, *, prefers_small: bool) -> int:
    """The place of the best, or of the smallest network that is shown to be about as good."""

    def behind(candidate: Candidate) -> tuple[float, float]:
        return -fmean(candidate.merits), candidate.loss

    best = min(candidates, key=behind)
    if not prefers_small or best.size is None:
        return candidates.index(best)

    def is_as_good(candidate: Candidate) -> bool:
        """The error counts against it, so that an erratic one does not pass."""
        distance = scale.difference(best.merits, candidate.merits)
        error = distance.error if len(distance.values) > 1 else 0.0
        return candidate is best or distance.mean + error / 2 <= AS_GOOD

    networks = [it for it in candidates if it.size is not None and is_as_good(it)]
    return candidates.index(min(networks, key=lambda it: (it.size, *behind(it))))
