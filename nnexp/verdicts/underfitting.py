"""Why a network underfits: it is too small, it stopped too soon, or training is stuck."""

import math
from statistics import fmean

import numpy as np

from nnexp.study.results import LINEAR, Result

REASONS = {
    "capacity": "the network is too small, or too constrained, to get there",
    "epochs": "it was still learning when it stopped",
    "stalled": "the network could do better, but training is not getting there",
}
NARROW, WIDE = 4, 32  # units in a layer
FORM = ("activation", "l2", "dropout")  # with the widths, what a network can express
PACE = ("optimizer", "learning_rate", "batch_size")


def why_underfit(result: Result, best: float, successes: list[Result]) -> str:
    """`best` is the reachable score, and `successes` the networks of the sweep that came close."""
    data, config = result.data, result.config
    shortfall = best - result.average("val_score")
    is_linear = not result.widths or config["activation"] == "identity"
    is_free = not (config["l2"] >= 0.003 or config["dropout"] >= 0.3)
    narrowest = min(result.widths, default=math.inf)
    linear_suffices = fmean(data.references[LINEAR]) >= best - shortfall / 2
    is_roomy = narrowest >= data.linear_width * (1 if is_linear else 2)

    is_near_chance = best - shortfall - data.chance < 0.1 * (best - data.chance)
    equals = [other.config for other in successes if _holds(result, other)]
    if equals or (linear_suffices and is_roomy and is_free):
        needs_time = not is_near_chance and any(
            other["epochs"] > config["epochs"] and all(other[key] == config[key] for key in PACE)
            for other in equals
        )
        return "epochs" if needs_time or _recent_fall(result) > 0.003 else "stalled"
    if is_linear and not linear_suffices:
        return "capacity"
    is_outdone = any(
        other.n_parameters > result.n_parameters
        and all(other.config[key] == config[key] for key in (*FORM, *PACE, "epochs"))
        for other in successes
    )
    if is_free and is_roomy and narrowest >= WIDE and not is_outdone:
        return "epochs" if _recent_fall(result) > 0.003 else "stalled"
    # A narrow network goes on creeping down long after it has shown what it can do.
    if _recent_fall(result) > (0.04 if narrowest <= NARROW else 0.003) and _will_get_there(
        result, shortfall
    ):
        return "epochs"
    return "stalled" if is_near_chance and is_free and narrowest > NARROW else "capacity"


def _holds(result: Result, other: Result) -> bool:
    """Whether this network can express whatever the other can."""
    is_as_deep = len(result.widths) >= len(other.widths) > 0
    is_as_wide = is_as_deep and min(result.widths) >= max(other.widths)
    is_alike = all(result.config[key] == other.config[key] for key in FORM)
    return is_alike and (is_as_wide or result.widths == other.widths)


def _at(result: Result, curve: str, share: float) -> float:
    """The curve at `share` of the epochs, smoothed over the tenth before."""
    epochs = np.linspace(0.9, 1, 5) * share * result.epochs[-1]
    return float(np.interp(epochs, result.epochs, result.mean[curve]).mean())


def _recent_fall(result: Result) -> float:
    """The share by which training loss fell in the last quarter of the epochs, less its jitter."""
    losses = result.mean["train_loss"]
    if len(losses) < 4:
        return math.inf  # too short to have levelled off
    rises = np.maximum(np.diff(losses[len(losses) // 2 - 1 :]), 0)
    last = _at(result, "train_loss", 1)
    return float(_at(result, "train_loss", 0.75) - last - 2 * rises.max()) / max(last, 1e-12)


def _will_get_there(result: Result, shortfall: float) -> bool:
    """Carry the trend of the last two doublings of the epochs through four more."""
    quarter, half, last = (_at(result, "train_loss", share) for share in (0.25, 0.5, 1))
    ratio = min((half - last) / (quarter - half), 2) if quarter > half else 2
    gain = _at(result, "train_score", 1) - _at(result, "train_score", 0.5)
    is_speeding_up = ratio > 1.2 or len(result.epochs) < 4
    return is_speeding_up or gain * sum(ratio**n for n in range(1, 5)) > 0.75 * shortfall
