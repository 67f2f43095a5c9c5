"""Whether a network underfits or overfits, from its scores and from what remedies gain."""

import math
from dataclasses import dataclass, replace
from statistics import fmean

from nnexp.study.results import Advice, Cause, Entry, Label, Result, Sweep, Verdict
from nnexp.verdicts import advice
from nnexp.verdicts.evidence import Difference, least_skill, sampling_error, unit
from nnexp.verdicts.remedies import SMALL_GAIN, Remedy, is_climbing, is_unstable, neighbours

Tried = dict[Entry, list[Remedy]]

# In the metric's unit: for accuracy and R², as they stand.
SMALL_GAP = 0.05  # between the training and the validation score; for a regression, 1.6 times that
LARGE_GAP = 0.2  # it is overfitting however few the rows are
SURE_GAP, SURE_GAIN = 2.5, 1.5  # standard errors
NEARLY = 0.75  # of the largest gain
LARGE_GAIN = 0.1  # it counts even if it comes from a few repeats, in which training failed
RESTRAINTS: tuple[Cause, ...] = ("overtrained", "data", "drift")
CAUSES: tuple[Cause, ...] = ("drift", "imbalance", "epochs", "stalled", "capacity", *RESTRAINTS)
UNTESTED = "The cause is untested: run it alone for that."


def judge(sweep: Sweep, tried: Tried | None = None) -> None:
    """Without `tried`, the only remedies are the sweep's own configurations."""
    tried, ran = tried or {}, advice.Ran(sweep)
    for entries in sweep.by_setting():
        trained = [entry for entry in entries if not entry.result.diverged_at]
        free = neighbours(trained)
        # The best first, since advice to become a neighbour goes on with that one's advice.
        rival = reachable(trained, tried) if trained else ("", 0.0)
        for entry in sorted(trained, key=lambda entry: -entry.result.merit):
            remedies = [it for it in free[entry] + tried.get(entry, []) if it.merits]
            entry.verdict = _Case(
                entry, remedies, entry in tried, *rival, ran, bool(tried)
            ).verdict()
        too_high: dict[str, float] = {}  # the lowest rate at which each optimizer diverged
        diverged = set(entries) - set(trained)
        for entry in sorted(diverged, key=lambda entry: entry.trial.network.learning_rate):
            network = entry.trial.network
            rate = too_high.setdefault(network.optimizer, network.learning_rate)
            epochs, n_repeats = entry.result.diverged_at, entry.trial.data.repeats
            reason = f"The loss blew up at epoch {min(epochs):,}."
            next_try = ran.first_new(entry, advice.steadier(entry, rate))
            entry.verdict = Verdict("diverged", None, reason, len(epochs), n_repeats, next_try)


def reachable(entries: list[Entry], tried: Tried) -> tuple[str, float]:
    """What does best on these splits, and its merit."""
    data = entries[0].result.data
    rivals = [(best[0], data.sign * fmean(best[1]))] if (best := data.best_reference) else []
    rivals += [(entry.name, entry.result.merit) for entry in entries]
    rivals += [
        (f"{entry.name} with {remedy.words}", _reach(entry, remedy))
        for entry in entries
        for remedy in tried.get(entry, [])
        if remedy.merits
    ]
    return max(rivals, key=lambda rival: rival[1])


def is_settled(entry: Entry, free: list[Remedy], level: float) -> bool:
    """Whether experiments would add nothing: there is no room to gain, or a neighbour takes it."""
    room = (level - entry.result.merit) / unit(entry.result.data)
    if is_unstable(entry):
        return False
    if room <= SMALL_GAIN:
        return _gap(entry.result).mean <= SMALL_GAP
    return any(_helps(gain := _gain(entry, it)) and gain.mean >= NEARLY * room for it in free)


@dataclass
class _Case:
    """One network's evidence."""

    entry: Entry
    remedies: list[Remedy]
    was_tried: bool
    rival: str
    level: float
    ran: advice.Ran
    is_concluded: bool  # whether the winner's remedies, at least, were tried

    def verdict(self) -> Verdict:
        entry, result = self.entry, self.entry.result
        gains = [(remedy, _gain(entry, remedy)) for remedy in self.remedies]
        gains.sort(key=lambda pair: -pair[1].mean)
        gap, noise = _gap(result), sampling_error(result) / unit(result.data)
        is_sure = gap.mean > min(SURE_GAP * math.hypot(noise, gap.error), LARGE_GAP)
        overfits = is_sure and gap.mean > SMALL_GAP and gap.is_mostly_above(SMALL_GAP)
        shortfall = Difference.between([self.level] * len(gap.values), self._merits, result.data)

        helping = [pair for pair in gains if _helps(pair[1])]
        if not overfits:  # on few rows, some penalty or epoch suits the validation rows by chance
            helping = [
                it for it in helping if it[0].cause not in RESTRAINTS or it[1].mean > 2 * noise
            ]
        if helping:
            remedy, gain = _plainest(helping)
            train, small = fmean(result.merits("train")), SMALL_GAIN * unit(result.data)
            fits_well = train > result.data.perfect - small / 2
            fits_well |= overfits and train > _reach(entry, remedy)
            is_over = remedy.cause in RESTRAINTS or (remedy.cause == "epochs" and fits_well)
            has_memorised = train > result.data.perfect - small / 10
            has_memorised |= overfits and fits_well and gap.mean > LARGE_GAP
            if has_memorised and remedy.cause in ("capacity", "stalled"):
                remedy, is_over = replace(remedy, cause="data"), True  # as in double descent
            return self._mended("overfit" if is_over else "underfit", remedy, gain, 0)
        if is_unstable(entry):
            reason = f", but its loss is {result.average('val_loss'):.3g}, far above guessing's."
            options = advice.steadier(entry, entry.trial.network.learning_rate)
            return self._made("underfit", "stalled", reason, None, options)
        if overfits and not self._is_harmless(shortfall):
            return self._overfit(gains, gap)
        is_outdone = self.rival not in result.data.references and shortfall.mean > 2 * SMALL_GAIN
        if _helps(shortfall) and (is_outdone or not self.was_tried):
            untested = "No one remedy mends it." if self.was_tried else UNTESTED
            reason = f", where {self._rival_reaches}. {untested}"
            return self._made("underfit", None, reason, shortfall, advice.longer(entry))
        if (skill := self._skill()).mean <= max(SMALL_GAIN, SURE_GAIN * skill.error):
            reason = f", which does not clearly beat the baseline's {self._baseline}."
            reason += " Nothing tried helps, so the inputs may say little." * self.was_tried
            return self._made("inconclusive", None, reason, None, advice.more_repeats(entry))

        # It is good unless the difference that comes nearest to mattering shows after all.
        doubts = [
            (gain, SMALL_GAIN, f"the {self._size(gain.mean)} that {remedy.words} gains")
            for remedy, gain in gains[:1]
        ]
        if not self._is_harmless(shortfall):
            size = self._size(gap.mean * _gap_allowance(result))
            doubts.append((gap, SMALL_GAP, f"the gap of {size}"))
        doubt, small, what = max(doubts or [(gap, math.inf, "")], key=lambda it: it[0].mean / it[1])
        n_clear = len(doubt.values) - doubt.count_above(small)
        if doubt.mean > 1.5 * small or 2 * n_clear <= len(doubt.values):
            reason = f"; with {result.data.n_val:,} validation rows, {what} may be chance."
            return self._made("inconclusive", None, reason, doubt, advice.more_repeats(entry))
        is_best = self.level <= result.merit
        reason = ", the best on these splits." if is_best else f", while {self._rival_reaches}."
        if self.is_concluded:
            is_near = shortfall.mean <= SMALL_GAIN
            reason += " Nothing tried helps" + (", so you can stop here." if is_near else " it.")
        verdict = self._made("good", None, reason, doubt, advice.when_good(entry))
        if "width" in verdict.advice:
            verdict = replace(verdict, reason=f"{verdict.reason} A smaller network may do as well.")
        return replace(verdict, agreeing=n_clear, remark=_overconfidence(entry))

    def _overfit(self, gains: list[tuple[Remedy, Difference]], gap: Difference) -> Verdict:
        """No remedy gains much. One that gains a little still tells the cause."""
        kinds = ("epochs",) if is_climbing(self.entry) else RESTRAINTS
        slight = [it for it in gains if it[0].cause in kinds and it[1].mean > SMALL_GAIN / 3]
        if slight:
            return self._mended("overfit", _plainest(slight)[0], gap, SMALL_GAP)
        if not self.was_tried:
            reason = f". {UNTESTED}"
            return self._made("overfit", None, reason, gap, advice.sooner(self.entry), SMALL_GAP)
        n_rows = self.entry.result.data.n_train
        reason = f"; nothing tried helps, so it needs more than its {n_rows:,} training rows."
        return self._made("overfit", "data", reason, gap, advice.more_rows(self.entry), SMALL_GAP)

    def _mended(self, label: Label, remedy: Remedy, shown: Difference, level: float) -> Verdict:
        reach = self._shown(self.entry.result.data.sign * _reach(self.entry, remedy))
        changes = {key: [value] for key, value in remedy.changes.items()}
        # A neighbour has been run: mend that one in turn, or confirm it on other splits.
        theirs = remedy.neighbour.verdict if remedy.neighbour else None
        further = [changes | theirs.advice] if theirs and theirs.cause else []
        reason = f"; {remedy.words} reaches {reach}."
        return self._made(
            label,
            remedy.cause,
            reason,
            shown,
            [changes, *further, changes | self.ran.other_splits],
            level,
        )

    def _made(
        self,
        label: Label,
        cause: Cause | None,
        reason: str,
        shown: Difference | None,
        options: list[Advice],
        level: float = 0,
    ) -> Verdict:
        """The repeats that agree are those in which `shown` is above `level`."""
        result = self.entry.result
        train, val = (self._shown(result.average(f"{side}_score")) for side in ("train", "val"))
        wrong = self.entry.trial.data.label_noise
        against = f" against labels that are {wrong:.0%} wrong," if wrong else ""
        figures = f"Training {result.data.metric_label} is {train}{against} and validation {val}"
        n_repeats = len(shown.values if shown else self._merits)
        agreeing = shown.count_above(level) if shown else n_repeats
        next_try = self.ran.first_new(self.entry, options)
        return Verdict(label, cause, figures + reason, agreeing, n_repeats, next_try)

    def _is_harmless(self, shortfall: Difference) -> bool:
        """A few wrong labels are always learnt. That counts once validation shows the harm."""
        result = self.entry.result
        plain_gap = (fmean(result.merits("train")) - result.merit) / unit(result.data)
        has_noise = bool(self.entry.trial.data.label_noise)
        return has_noise and plain_gap < SMALL_GAP and shortfall.mean < 2 * SMALL_GAIN

    def _skill(self) -> Difference:
        data = self.entry.result.data
        floor = least_skill(data, data.chance)
        return Difference.between(self._merits, [floor] * len(self._merits), data)

    @property
    def _merits(self) -> list[float]:
        return self.entry.result.merits("val")

    @property
    def _baseline(self) -> str:
        data = self.entry.result.data
        return self._shown(data.sign * least_skill(data, data.chance))

    @property
    def _rival_reaches(self) -> str:
        rival = self.rival.removeprefix(f"{self.entry.name} with ")
        return f"{rival} reaches {self._shown(self.entry.result.data.sign * self.level)}"

    def _size(self, difference: float) -> str:
        return self._shown(difference * unit(self.entry.result.data))

    def _shown(self, score: float) -> str:
        return self.entry.result.data.shown(score)


def _plainest(gains: list[tuple[Remedy, Difference]]) -> tuple[Remedy, Difference]:
    """Of the remedies that gain nearly the most, the one whose cause is first in `CAUSES`."""
    remedy, most = gains[0][0], gains[0][1].mean
    least = max(NEARLY * most, most - SMALL_GAIN)
    if remedy.cause in RESTRAINTS:  # if stopping sooner does most of it, training went on too long
        least = most / 2
    return min(
        (it for it in gains if it[1].mean >= least), key=lambda it: CAUSES.index(it[0].cause)
    )


def _gain(entry: Entry, remedy: Remedy) -> Difference:
    return Difference.between(remedy.merits, entry.result.merits("val"), entry.result.data)


def _reach(entry: Entry, remedy: Remedy) -> float:
    """The remedy's mean merit, allowing for repeats that it was not tried on."""
    return entry.result.merit + _gain(entry, remedy).mean * unit(entry.result.data)


def _helps(gain: Difference) -> bool:
    is_sure = gain.mean > SURE_GAIN * gain.error or gain.is_mostly_above(2 * SMALL_GAIN)
    is_large = gain.mean > max(LARGE_GAIN, gain.error)
    return is_large or (gain.mean > SMALL_GAIN and is_sure and gain.is_mostly_above(0))


def _gap(result: Result) -> Difference:
    data, expected = result.data, result.merits("val")
    if (wrong := result.config["label_noise"]) and data.is_share:
        # What a model of this accuracy would score against the spoilt training labels.
        expected = [it * (1 - wrong) + (1 - it) * wrong / (data.n_classes - 1) for it in expected]
    gap = Difference.between(result.merits("train"), expected, data)
    return Difference([value / _gap_allowance(result) for value in gap.values])


def _gap_allowance(result: Result) -> float:
    return 1 if result.data.n_classes else 1.6


def _overconfidence(entry: Entry) -> str | None:
    result, is_one_network = entry.result, entry.trial.network.ensemble == 1
    lowest, last = min(result.mean["val_loss"]), result.average("val_loss")
    if not (result.data.n_classes and is_one_network) or last < 1.15 * lowest + 0.005:
        return None
    return (
        f"Validation loss rose from {lowest:.3f} at epoch {result.best_epoch:,} to {last:.3f} "
        "while the score held: it is overconfident, so trust its classes above its probabilities."
    )
