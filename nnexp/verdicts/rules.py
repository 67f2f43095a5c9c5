"""Whether a configuration underfits or overfits. The first rule that applies decides."""

from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal, get_args

from nnexp.verdicts.differences import Difference
from nnexp.verdicts.evidence import (
    LARGE_GAP,
    RESTRAINTS,
    SMALL_GAIN,
    SMALL_GAP,
    Cause,
    Evidence,
    Remedy,
)

Label = Literal["underfit", "good", "overfit", "diverged", "inconclusive"]
NEARLY = 0.75  # of the largest gain


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str  # the name of the function that gave it
    label: Label
    cause: Cause | None = None
    shown_by: Remedy | None = None
    agreeing: int | None = None  # the repeats that show it by themselves; None is all
    advice: Remedy | None = None


def judge(evidence: Evidence) -> Finding:
    finding = next(found for rule in RULES if (found := rule(evidence)))
    return replace(finding, advice=_advice(evidence, finding))


def diverged(evidence: Evidence) -> Finding | None:
    if evidence.val:
        return None
    best = max(evidence.remedies, key=lambda remedy: remedy.merit, default=None)
    return Finding("diverged", "diverged", shown_by=best)


def a_remedy_helps(evidence: Evidence) -> Finding | None:
    helping = [remedy for remedy in evidence.remedies if evidence.helps(remedy)]
    if not evidence.overfits:  # on few rows, some penalty or epoch suits them by chance
        by_chance = 2 * evidence.scale.row_error(evidence.val)
        helping = [
            it for it in helping if it.cause not in RESTRAINTS or evidence.gain(it).mean > by_chance
        ]
    if not helping:
        return None
    keeping = [it for it in helping if it.changes.keys().isdisjoint(evidence.own_parts)]
    remedy = _simplest(evidence, keeping or helping)
    label, cause = _label_for(evidence, remedy)
    return Finding("a_remedy_helps", label, cause, remedy, evidence.gain(remedy).count_above(0))


def unstable(evidence: Evidence) -> Finding | None:
    if not evidence.is_unstable or evidence.has_memorised:
        return None
    return Finding("unstable", "underfit", "stalled")


def a_remedy_narrows_the_gap(evidence: Evidence) -> Finding | None:
    """One that gains too little to advise still tells the cause."""
    causes = ("epochs",) if evidence.is_climbing else RESTRAINTS
    slight = [
        remedy
        for remedy in evidence.remedies
        if remedy.cause in causes
        and evidence.gain(remedy).mean > SMALL_GAIN / 3
        and evidence.has_skill(remedy.merits)
    ]
    if not (slight and _has_a_gap(evidence)):
        return None
    remedy = _simplest(evidence, slight)
    return _overfit("a_remedy_narrows_the_gap", evidence, remedy.cause, remedy)


def too_few_rows(evidence: Evidence) -> Finding | None:
    """Only where no model does clearly better, and fewer rows do worse."""
    other = evidence.other_rows
    if other is None or not could_lack_rows(evidence):
        return None
    has_all_rows = other.changes["train_size"] is None
    more, fewer = (other.merits, evidence.val) if has_all_rows else (evidence.val, other.merits)
    gain = evidence.scale.difference(more, fewer)
    is_shown = gain.mean > max(SMALL_GAIN / 3, gain.error / 2) and gain.is_mostly_above(0)
    if is_shown and evidence.has_skill(more):
        return _overfit("too_few_rows", evidence, "data", other)
    return None


def a_gap(evidence: Evidence) -> Finding | None:
    if not _has_a_gap(evidence):
        return None
    better = evidence.best_other if evidence.helps(evidence.best_other) else None
    return _overfit("a_gap", evidence, None, better)


def outdone(evidence: Evidence) -> Finding | None:
    """A network is not blamed for a reference's lead, which no remedy may be able to close."""
    better = evidence.rival if evidence.is_network else evidence.best_other
    if better is None or not evidence.helps(better):
        return None
    gain = evidence.gain(better)
    if (evidence.was_tried or better is evidence.reference) and gain.mean <= 2 * SMALL_GAIN:
        return None
    lead_in_training = (fmean(evidence.train) - better.merit) / evidence.scale.unit
    label: Label = "inconclusive" if lead_in_training > 0 else "underfit"
    if evidence.has_memorised or lead_in_training > SMALL_GAP:
        label = "overfit"
    return Finding("outdone", label, None, better, gain.count_above(0))


def no_skill(evidence: Evidence) -> Finding | None:
    return None if evidence.has_skill(evidence.val) else Finding("no_skill", "inconclusive")


def doubtful_gain(evidence: Evidence) -> Finding | None:
    skilled = [remedy for remedy in evidence.remedies if evidence.has_skill(remedy.merits)]
    best = max(skilled, key=lambda remedy: remedy.merit, default=None)
    if best is None or not _may_matter(gain := evidence.gain(best), SMALL_GAIN):
        return None
    return Finding("doubtful_gain", "inconclusive", None, best, gain.count_above(0))


def doubtful_gap(evidence: Evidence) -> Finding | None:
    if evidence.is_gap_harmless or not _may_matter(evidence.gap, SMALL_GAP):
        return None
    return Finding("doubtful_gap", "inconclusive", agreeing=evidence.gap.count_above(0))


def fails_on_test(evidence: Evidence) -> Finding | None:
    """The test rows change no choice and no advice, but such a winner is not called good."""
    return Finding("fails_on_test", "inconclusive") if evidence.fails_on_test else None


def good(evidence: Evidence) -> Finding:
    n_wide = 0 if evidence.is_gap_harmless else evidence.gap.count_above(SMALL_GAP)
    better = evidence.best_other if evidence.shortfall else None
    return Finding("good", "good", None, better, len(evidence.val) - n_wide)


RULES = (
    diverged,
    a_remedy_helps,
    unstable,
    a_remedy_narrows_the_gap,
    too_few_rows,
    a_gap,
    outdone,
    no_skill,
    doubtful_gain,
    doubtful_gap,
    fails_on_test,
    good,
)


def could_lack_rows(evidence: Evidence) -> bool:
    return _has_a_gap(evidence) and not evidence.helps(evidence.best_other)


def is_settled(evidence: Evidence) -> bool:
    """Whether remedies would add nothing: there is no room to gain, or a neighbour takes it."""
    if evidence.is_unstable or not evidence.val:
        return False
    if evidence.shortfall <= SMALL_GAIN:
        return evidence.gap.mean <= SMALL_GAP
    keeping = (it for it in evidence.remedies if it.changes.keys().isdisjoint(evidence.own_parts))
    helping = filter(evidence.helps, keeping)
    return any(evidence.gain(it).mean >= NEARLY * evidence.shortfall for it in helping)


def _advice(evidence: Evidence, finding: Finding) -> Remedy | None:
    """Only what was measured to help, so that following it raises the score until it ends."""
    remedy = finding.shown_by
    if finding.label == "diverged":
        return remedy
    is_own = remedy in (*evidence.remedies, evidence.other_rows)
    is_sure = is_own and evidence.helps(remedy) and finding.rule != "doubtful_gain"
    if remedy is None or remedy.name or not is_sure:
        remedy = None
    # Who tries a part of their own wants it mended, and not another model.
    if not evidence.is_winner or (remedy and evidence.own_parts):
        return remedy
    others = [it for it in (evidence.rival, evidence.reference) if it and not it.name]
    if finding.rule == "doubtful_gain" and finding.shown_by:  # it may be the rival too
        others = [it for it in others if it.merits != finding.shown_by.merits]
    other = max(filter(evidence.helps, others), key=lambda it: it.merit, default=None)
    margin = SMALL_GAIN / 2 * evidence.scale.unit
    if other is None or (remedy and other.merit < remedy.merit + margin):
        return remedy
    return other


def _has_a_gap(evidence: Evidence) -> bool:
    return bool(evidence.val) and evidence.overfits and not evidence.is_gap_harmless


def _overfit(rule: str, evidence: Evidence, cause: Cause | None, by: Remedy | None) -> Finding:
    return Finding(rule, "overfit", cause, by, evidence.gap.count_above(SMALL_GAP))


def _may_matter(difference: Difference, small: float) -> bool:
    is_in_half = 2 * difference.count_above(small) >= len(difference.values)
    return is_in_half or difference.mean > 1.5 * small


def _simplest(evidence: Evidence, remedies: list[Remedy]) -> Remedy:
    """Of those that gain nearly the most, the one whose cause comes first in `Cause`."""
    best_first = sorted(remedies, key=lambda remedy: -remedy.merit)
    most = evidence.gain(best_first[0]).mean
    least = max(NEARLY * most, most - SMALL_GAIN)
    if best_first[0].cause in RESTRAINTS:  # if stopping sooner does half, it trained too long
        least = most / 2
    near = [remedy for remedy in best_first if evidence.gain(remedy).mean >= least]
    return min(near, key=lambda remedy: get_args(Cause).index(remedy.cause))


def _label_for(evidence: Evidence, remedy: Remedy) -> tuple[Label, Cause | None]:
    beats_the_remedy = evidence.overfits and fmean(evidence.train) > remedy.merit
    if remedy.cause in RESTRAINTS:
        return "overfit", remedy.cause
    if remedy.cause == "epochs" and (beats_the_remedy or evidence.training_error < SMALL_GAIN / 2):
        return "overfit", "epochs"  # validation is still catching up
    if evidence.has_memorised:
        return "overfit", "imbalance" if remedy.cause == "imbalance" else "data"
    if remedy.cause != "imbalance" and beats_the_remedy and evidence.gap.mean > LARGE_GAP:
        return "overfit", "data"  # as in double descent, where a larger network helps
    return "underfit", remedy.cause
