"""Whether a network underfits or overfits, and the figures that say so."""

from statistics import fmean
from typing import Any

from nnexp.study.results import Result, Sweep, Verdict
from nnexp.verdicts.advice import advise
from nnexp.verdicts.evidence import SURE, Difference, sampling_error
from nnexp.verdicts.underfitting import REASONS, why_underfit

# Differences in accuracy that are too small to matter, however sure they are.
SMALL_SHORTFALL = 0.03
SMALL_GAP = 0.05
SMALL_DECLINE = 0.015


def judge(sweep: Sweep) -> None:
    groups: dict[str, list[Any]] = {}
    for entry in sweep.entries:
        key = f"{entry.result.data.setting} {entry.trial.network.class_weight}"
        groups.setdefault(key, []).append(entry)
    for entries in groups.values():
        trained = {entry.name: entry.result for entry in entries if not entry.result.diverged_at}
        rivals = entries[0].result.data.references | {
            name: result.final["val_score"] for name, result in trained.items()
        }
        rival = max(rivals, key=lambda name: fmean(rivals[name]))
        level = fmean(rivals[rival]) - SMALL_SHORTFALL * _scale(entries[0].result)
        successes = [result for result in trained.values() if result.average("val_score") >= level]
        for entry in entries:
            entry.verdict = _judge(entry.result, rival, rivals[rival], successes)


def _judge(result: Result, rival: str, reachable: list[float], successes: list[Result]) -> Verdict:
    """`reachable` are the validation scores of `rival`, the best of anything on these splits."""

    def verdict(label: Any, cause: Any, reason: str, agreeing: int) -> Verdict:
        remark = _overconfidence(result) if label == "good" else None
        return Verdict(label, cause, reason, agreeing, advise(result, cause or label), remark)

    if result.diverged_at:
        reason = f"The loss blew up at epoch {min(result.diverged_at):,}."
        return verdict("diverged", None, reason, len(result.diverged_at))

    data, train, val = result.data, result.final["train_score"], result.final["val_score"]
    best, noise, scale = fmean(reachable), sampling_error(val, data), _scale(result)
    expected = [_on_training_labels(score, result) for score in val]
    gap = Difference.between(train, expected, noise, SMALL_GAP * scale)
    # Both sides of a shortfall are measured on the same rows, which cancels part of the noise.
    shortfall = Difference.between(reachable, val, noise / 2, SMALL_SHORTFALL * scale)
    training_shortfall = _on_training_labels(best, result) - fmean(train)
    fits_poorly = training_shortfall > shortfall.small / 2
    is_short = fits_poorly and shortfall.matters

    score = "accuracy" if data.n_classes else "R²"
    wrong_share = result.config["label_noise"]
    against = f" against labels that are {wrong_share:.0%} wrong," if wrong_share else ""
    figures = f"Training {score} is {fmean(train):.3f}{against} and validation {fmean(val):.3f}"
    reach = f"{rival} reaches {best:.3f}"
    if is_short and (shortfall.is_sure or training_shortfall > shortfall.small + SURE * noise):
        cause = why_underfit(result, best, successes)
        reason = f"{figures}, where {reach}: {REASONS[cause]}."
        return verdict("underfit", cause, reason, len(shortfall.showing))
    has_declined = _has_declined(result, max(SMALL_DECLINE * scale, noise))
    has_gap = gap.matters and (2 * len(gap.showing) > len(val) or gap.mean > 1.5 * gap.small)
    if wrong_share and fmean(train) - fmean(val) < gap.small:
        # A few of the wrong labels are always learnt. It counts once validation shows the harm.
        has_gap = has_gap and (has_declined or shortfall.mean > 2 * shortfall.small)
    if has_gap and gap.is_sure and not is_short:
        if has_declined:
            peak = max(curve := result.mean["val_score"])
            reason = (
                f"{figures}, down from {peak:.3f} at epoch {result.epochs[curve.index(peak)]:,}."
            )
            return verdict("overfit", "overtrained", reason, len(gap.showing))
        reason = f"{figures}; with {data.n_train:,} training rows, stopping sooner gains little."
        return verdict("overfit", "data", reason, len(gap.showing))
    if is_short or has_gap:
        unsure, kind = (shortfall, f"shortfall from {rival}") if is_short else (gap, "gap")
        reason = (
            f"{figures}; with {data.n_val:,} validation rows the {kind}, "
            f"{unsure.mean:.3f} ± {unsure.error:.3f}, may be chance."
        )
        return verdict("inconclusive", None, reason, len(unsure.showing))
    reason = f"{figures}, " + (
        "the best on these splits." if best <= fmean(val) else f"while {reach}."
    )
    doubters = (set() if wrong_share else gap.showing) | (
        shortfall.showing if fits_poorly else set()
    )
    return verdict("good", None, reason, len(val) - len(doubters))


def _has_declined(result: Result, enough: float) -> bool:
    """Whether the validation score was better on the way. A soaring loss lowers the bar."""
    decline = max(result.mean["val_score"]) - result.average("val_score")
    has_soared = result.average("val_loss") > 1.5 * min(result.mean["val_loss"])
    return decline > (enough / 2 if has_soared else enough) and not result.config["patience"]


def _scale(result: Result) -> float:
    """What the small differences are multiplied by."""
    if not result.data.n_classes:
        return 1.6  # R² has twice the range of accuracy on two classes
    if result.config["class_weight"] is not None:
        return 1
    # Where one class is nearly all of the rows, small differences are all that there is.
    return min(1, max(5 * (1 - result.data.chance), 0.01))


def _on_training_labels(score: float, result: Result) -> float:
    """What a model with this true accuracy would score against labels spoilt by `label_noise`."""
    if not (noise := result.config["label_noise"]):
        return score
    return float(score * (1 - noise) + (1 - score) * noise / (result.data.n_classes - 1))


def _overconfidence(result: Result) -> str | None:
    lowest, last = min(result.mean["val_loss"]), result.average("val_loss")
    if not result.data.n_classes or last < 1.15 * lowest + 0.005:
        return None
    return (
        f"Validation loss rose from {lowest:.3f} at epoch {result.best_epoch:,} to {last:.3f} "
        "while accuracy held: it is overconfident, so trust its classes above its probabilities."
    )
