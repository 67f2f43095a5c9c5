"""Whether a network underfits or overfits, and why."""

import math
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

import numpy as np

from nnexp.study.advice import next_command
from nnexp.study.results import LINEAR, DataFacts, Entry, Result, Sweep, Verdict

# Differences in score that are too small to matter, however sure they are.
SMALL_SHORTFALL = 0.03
SMALL_GAP = 0.05
SMALL_DECLINE = 0.015
SURE = 2.0  # standard errors


def corrected_error(values: list[float], data: DataFacts) -> float:
    """The standard error of a mean over repeats whose rows overlap (Nadeau and Bengio, 2003)."""
    return stdev(values) * _overlap(len(values), data) if len(values) > 1 else 0.0


def sampling_error(score: float, n_repeats: int, data: DataFacts) -> float:
    """The error that so few validation rows leave in a score, even if the repeats happen to agree."""
    if data.n_classes:
        share = (score * data.n_val + 1) / (data.n_val + 2)  # never quite 0 or 1
        deviation = math.sqrt(share * (1 - share) / data.n_val)
    else:
        deviation = min(1 - score, 1) * math.sqrt(2 / data.n_val)
    return deviation * min(1, _overlap(n_repeats, data))


def _overlap(n_repeats: int, data: DataFacts) -> float:
    return math.sqrt(1 / n_repeats + data.n_val / (data.n_rows - data.n_test - data.n_val))


@dataclass(frozen=True, slots=True)
class Evidence:
    """A difference in score, by repeat, and how far its mean can be trusted."""

    values: list[float]
    error: float
    small: float

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def matters(self) -> bool:
        return self.mean > self.small

    @property
    def is_sure(self) -> bool:
        return self.matters and self.mean - SURE * self.error > self.small / 2

    @property
    def n_showing(self) -> int:
        return sum(value > self.small for value in self.values)


def judge_sweep(sweep: Sweep) -> dict[str, Verdict]:
    """A verdict for each run id."""
    verdicts = {}
    for entries in sweep.by_setting():
        rivals = {e.name: e.result.final["val_score"] for e in entries if not e.result.diverged_at}
        rivals = entries[0].result.data.references | rivals
        by = max(rivals, key=lambda name: fmean(rivals[name]))
        level = fmean(rivals[by]) - SMALL_SHORTFALL
        able = {_architecture(e) for e in entries if e.result.average("val_score") >= level}
        for entry in entries:
            verdicts[entry.run_id] = judge(
                entry.result, by, rivals[by], _architecture(entry) in able
            )
    return verdicts


def _architecture(entry: Entry) -> tuple[Any, ...]:
    config = entry.result.config
    return *entry.result.widths, *(str(config[key]) for key in ("activation", "l2", "dropout"))


def judge(result: Result, rival: str, reachable: list[float], is_able: bool = False) -> Verdict:
    """`reachable` are the scores of `rival`, the best on these splits.

    `is_able` says that the same network got there with other training.
    """
    if result.diverged_at:
        reason = f"The loss blew up at epoch {min(result.diverged_at)}."
        return Verdict(
            "diverged", None, reason, len(result.diverged_at), next_command(result, "diverged")
        )

    data, train, val = result.data, result.final["train_score"], result.final["val_score"]
    n_repeats, mean_val, best = len(val), fmean(val), fmean(reachable)
    # Where one class is nearly all of the rows, small differences are all that there is.
    scale = min(1, 5 * (1 - data.chance))
    floor = sampling_error(mean_val, n_repeats, data)

    def evidence(values: list[float], least_error: float, small: float) -> Evidence:
        return Evidence(values, max(corrected_error(values, data), least_error), small * scale)

    gap = evidence(
        [t - _on_training_labels(v, result) for t, v in zip(train, val, strict=True)],
        floor,
        SMALL_GAP,
    )
    # Both sides of a shortfall are measured on the same rows, which cancels part of the noise.
    shortfall = evidence(
        [r - v for r, v in zip(reachable, val, strict=True)], floor / 2, SMALL_SHORTFALL
    )
    fits_poorly = fmean(train) < _on_training_labels(best, result) - shortfall.small / 2
    is_short = fits_poorly and shortfall.matters
    # A network far below what is reachable on its own training rows needs no validation to tell.
    is_far_short = (
        is_short
        and _on_training_labels(best, result) - fmean(train) > SURE * floor + shortfall.small
    )

    score = "accuracy" if data.n_classes else "R²"
    figures = f"Training {score} is {fmean(train):.3f} and validation {mean_val:.3f}"
    reach = f"{rival} reaches {best:.3f}"
    if is_short and (shortfall.is_sure or is_far_short):
        cause = _why_underfit(result, shortfall.mean, best, is_able)
        reason = f"{figures}, where {reach}; {UNDERFIT_REASONS[cause]}."
        return Verdict("underfit", cause, reason, shortfall.n_showing, next_command(result, cause))
    if gap.is_sure and not is_short:
        peak, peak_epoch = max(
            zip(result.mean["val_score"], (-e for e in result.epochs), strict=True)
        )
        if peak - mean_val > max(SMALL_DECLINE * scale, floor) and not result.config["patience"]:
            reason = f"{figures}, down from {peak:.3f} at epoch {-peak_epoch}."
            return Verdict(
                "overfit", "overtrained", reason, gap.n_showing, next_command(result, "overtrained")
            )
        reason = (
            f"{figures}, and stopping earlier would not close the gap on {data.n_train:,} rows."
        )
        return Verdict("overfit", "data", reason, gap.n_showing, next_command(result, "data"))
    if is_short or gap.matters:
        unsure, kind = (shortfall, f"shortfall from {rival}") if is_short else (gap, "gap")
        reason = (
            f"{figures}; with {data.n_val:,} validation rows the {kind}, "
            f"{unsure.mean:.3f} ± {unsure.error:.3f}, may be chance."
        )
        return Verdict(
            "inconclusive", None, reason, unsure.n_showing, next_command(result, "inconclusive")
        )

    n_fine = sum(
        g <= gap.small and not (fits_poorly and s > shortfall.small)
        for g, s in zip(gap.values, shortfall.values, strict=True)
    )
    reason = f"{figures}, " + ("the best on these splits." if best <= mean_val else f"and {reach}.")
    return Verdict(
        "good", None, reason, n_fine, next_command(result, "good"), _overconfidence(result)
    )


UNDERFIT_REASONS = {
    "capacity": "training has levelled off",
    "epochs": "it was still learning when it stopped",
    "stalled": "the network could do better, but training is not getting there",
}


def _on_training_labels(score: float, result: Result) -> float:
    """What a model with this true accuracy would score against labels spoilt by `label_noise`."""
    if not (noise := result.config["label_noise"]):
        return score
    return float(score * (1 - noise) + (1 - score) * noise / (result.data.n_classes - 1))


def _why_underfit(result: Result, shortfall: float, best: float, is_able: bool) -> str:
    data, config, last = result.data, result.config, result.epochs[-1]
    is_linear = not result.widths or config["activation"] == "identity"
    linear_suffices = fmean(data.references[LINEAR]) >= best - shortfall / 2
    is_roomy = min(result.widths, default=math.inf) >= data.linear_width * (1 if is_linear else 2)
    is_free = not (config["l2"] or config["dropout"])
    is_able = is_able or (linear_suffices and is_roomy and is_free)
    if is_linear and not linear_suffices:
        return "capacity"
    if last < 4:
        return "epochs"

    def at(curve: str, share: float) -> float:
        """The curve around `share` of the way, smoothed over a tenth of the epochs before."""
        epochs = np.linspace(0.9, 1, 5) * share * last
        return float(np.interp(epochs, result.epochs, result.mean[curve]).mean())

    # Carry the trend of the last two doublings of the epochs through four more.
    earlier_drop = at("train_loss", 0.25) - at("train_loss", 0.5)
    drop = at("train_loss", 0.5) - at("train_loss", 1)
    is_moving = drop > 0.01 * at("train_loss", 1)
    ratio = min(drop / earlier_drop, 2) if earlier_drop > 0 else 1
    gain = (at("train_score", 1) - at("train_score", 0.5)) * sum(ratio**n for n in range(1, 5))
    if is_moving and (is_able or gain > 0.75 * shortfall or ratio > 1.2):
        return "epochs"
    is_near_chance = best - shortfall - data.chance < 0.1 * (best - data.chance)
    return (
        "stalled"
        if is_able or (is_near_chance and is_free and min(result.widths, default=2) > 1)
        else "capacity"
    )


def _overconfidence(result: Result) -> str | None:
    lowest, last = min(result.mean["val_loss"]), result.average("val_loss")
    if not result.data.n_classes or last < 1.15 * lowest + 0.005:
        return None
    return (
        f"Validation loss rose from {lowest:.3f} at epoch {result.best_epoch} to {last:.3f} while "
        "accuracy held: the network is overconfident, so trust its classes more than its probabilities."
    )
