"""Changes that may mend a network. The cause of a verdict is the remedy that works."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean
from typing import Any

from nnexp.config import Config
from nnexp.engine.parts import is_own
from nnexp.estimators.settings import hidden_widths
from nnexp.models.protocol import Course
from nnexp.verdicts.evidence import SMALL_GAIN, Evidence, Remedy

USUAL_RATES = {"adam": 0.003, "sgd": 0.03}
PENALTIES = ("l2", "weight_decay", "dropout")
DEEP = 6  # layers as wide as the one before, from which residual connections are worth a try


def worth_trying(
    config: Config, evidence: Evidence, course: Course, has_counts: bool
) -> list[Remedy]:
    if not evidence.val:
        return list(_for_divergence(config))
    scale, train, val = evidence.scale, fmean(evidence.train), fmean(evidence.val)
    small, remedies = SMALL_GAIN * scale.unit, list[Remedy]()
    if scale.perfect - val <= small and not evidence.is_unstable:
        return []
    # A closer fit cannot help a network that fits its rows far better than anything validates.
    reachable = val + evidence.shortfall * scale.unit if evidence.has_references else scale.perfect
    if train < min(scale.perfect - small / 2, reachable + 4 * small):
        remedies += [*_for_longer(config, course), *_for_pace(config), *_for_capacity(config)]
    elif evidence.is_unstable:
        remedies += _for_pace(config)
    elif evidence.is_climbing:
        remedies += _for_longer(config, course)
    if train - val > small or (evidence.label_noise and evidence.shortfall > SMALL_GAIN):
        remedies += _for_restraint(config, course)
    if has_counts and config["loss"] in ("auto", "squared_error"):
        remedies.append(Remedy("capacity", {"loss": "poisson"}))
    return remedies


def _for_divergence(config: Config) -> Iterator[Remedy]:
    scaled = {"scale": "standard"} if config["scale"] == "none" else {}
    if scaled:
        yield Remedy("stalled", scaled)
    highest = min(config["learning_rate"] / 10, USUAL_RATES.get(config["optimizer"], 0.003))
    for rate in (highest, highest / 10, highest / 1000):
        yield Remedy("stalled", scaled | {"learning_rate": _rounded(rate)})


def _for_longer(config: Config, course: Course) -> Iterator[Remedy]:
    if course.last_epoch == config["epochs"]:  # or patience ended it
        yield Remedy("epochs", {"epochs": max(8 * config["epochs"], 40)})


def _for_pace(config: Config) -> Iterator[Remedy]:
    widths, rate = hidden_widths(config["hidden"], config["width"]), config["learning_rate"]
    if config["scale"] == "none":
        yield Remedy("stalled", {"scale": "standard"})
    usual: float = USUAL_RATES.get(config["optimizer"]) or rate
    if is_own(config["optimizer"]):  # whose usual rate nobody knows
        others = {_rounded(it) for it in (rate / 10, rate * 10, 0.0003, 0.003, 0.03)} - {rate}
        yield from (Remedy("stalled", {"learning_rate": other}) for other in sorted(others))
    elif rate >= 4 * usual:
        yield Remedy("stalled", {"learning_rate": usual})
    elif rate <= usual / 2:
        yield Remedy("stalled", {"learning_rate": _rounded(usual * 10 / 3)})
    if not config["residual"] and sum(one == other for one, other in pairwise(widths)) >= DEEP:
        yield Remedy("stalled", {"residual": True})
    changes: dict[str, Any] = {}
    if widths and config["activation"] in ("sigmoid", "tanh"):
        changes["activation"] = "relu"
    if config["optimizer"] == "sgd" or is_own(config["optimizer"]):
        changes |= {"optimizer": "adam", "learning_rate": USUAL_RATES["adam"]}
    if changes:
        yield Remedy("stalled", changes)


def _for_capacity(config: Config) -> Iterator[Remedy]:
    if lighter := {key: _rounded(config[key] / 30) for key in PENALTIES if config[key]}:
        yield Remedy("capacity", lighter)
        yield Remedy("capacity", dict.fromkeys(lighter, 0.0))
    widths = hidden_widths(config["hidden"], config["width"])
    larger: Config = {"hidden": max(len(widths), 2), "width": max(2 * max(widths, default=0), 32)}
    if config["activation"] == "identity":
        larger["activation"] = "relu"
    yield Remedy("capacity", larger)


def _for_restraint(config: Config, course: Course) -> Iterator[Remedy]:
    if not config["patience"] and course.peak_epoch < 0.7 * config["epochs"]:
        yield Remedy("overtrained", {"epochs": course.peak_epoch})
    for strength in (1.5, 10):  # the penalty that suits falls as the rows grow
        if (l2 := _rounded(strength / course.n_train)) > 2 * config["l2"]:
            yield Remedy("data", {"l2": l2})


def _rounded(number: float) -> float:
    return float(f"{number:.1g}")
