"""Try remedies on the sweep's own splits, within a count of work so that results repeat."""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from statistics import fmean

from nnexp.models.protocol import Fit
from nnexp.study.fitting import Fitter
from nnexp.study.gathering import Tried, gather_evidence
from nnexp.study.results import Entry, Reference
from nnexp.study.trial import Trial
from nnexp.verdicts.evidence import SMALL_GAIN, Evidence, Remedy
from nnexp.verdicts.rules import could_lack_rows, is_settled
from nnexp.workers import result_of

SHARE_OF_WORK = 0.25  # of the sweep's own
SMALL_SWEEP, SMALL_SWEEPS_WORK = 12, 6e10  # configurations; about five seconds of one core
ROW_WORK, FIT_WORK = 300, 1e7  # in parameters × rows: what a row and a fit cost at the least
FIRST_REPEATS = 2  # a remedy that gains little in these gets no more
MANY_ROWS, MANY_MEMBERS = 2000, 5  # from either on, one repeat tells that


def merits_of(asked: Sequence[tuple[Trial, int]], fitter: Fitter) -> list[list[float]]:
    """Each trial's validation merits on so many repeats. There are none for one that fails."""

    def merit(trial: Trial, future: Future[Fit]) -> float:
        try:
            scores = result_of(future).scores
        except Exception:  # it was only a try
            return math.nan
        return trial.metric.sign * scores.val if scores else math.nan

    fits = [[fitter.fit(trial, at) for at in range(n_repeats)] for trial, n_repeats in asked]
    found = [[merit(it, fit) for fit in each] for (it, _), each in zip(asked, fits, strict=True)]
    return [merits if all(map(math.isfinite, merits)) else [] for merits in found]


def try_remedies(
    entries: list[Entry],
    references: Sequence[Reference],
    winner: Entry | None,
    fitter: Fitter,
    n_in_sweep: int,
) -> Tried:
    """For one data setting: the winner's, and as many others' as the work allows."""
    networks = [entry for entry in entries if entry.trial.is_network]
    evidence = gather_evidence(entries, references, {})
    first = [entry for entry in networks if entry is winner] if winner else networks[:1]
    tried = _try(first, evidence, fitter)

    evidence = gather_evidence(entries, references, tried)
    waiting = [it for it in networks if it.trial not in tried and not is_settled(evidence[it])]
    costs = {
        entry: sum(
            _work(entry, entry.trial.changed(it.changes)) for it in _remedies(entry, evidence)
        )
        for entry in waiting
    }
    room = SHARE_OF_WORK * work_of(networks)
    if n_in_sweep <= SMALL_SWEEP:
        room = max(room, SMALL_SWEEPS_WORK * len(entries) / n_in_sweep)
    affordable = []
    for entry in sorted(waiting, key=costs.__getitem__):
        room -= costs[entry] / 2  # most remedies end after their first repeats
        if room >= 0:
            affordable.append(entry)
    tried |= _try(affordable, evidence, fitter)

    evidence = gather_evidence(entries, references, tried)
    unexplained = [it for it in entries if it.trial in tried or it is winner]
    unexplained = [entry for entry in unexplained if could_lack_rows(evidence[entry])]
    probes = [_other_rows(entry) for entry in unexplained]
    for entry, probe in _measured(list(zip(unexplained, probes, strict=True)), fitter, None):
        tried[entry.trial] = [*tried.get(entry.trial, []), probe]
    return tried


def _remedies(entry: Entry, evidence: dict[Entry, Evidence]) -> list[Remedy]:
    remedies = entry.trial.model.remedies(evidence[entry], entry.result.course())
    given = entry.trial.given
    return [it for it in remedies if any(given[key] != new for key, new in it.changes.items())]


def _try(entries: list[Entry], evidence: dict[Entry, Evidence], fitter: Fitter) -> Tried:
    """Only the remedies that went on to all the repeats are returned, so any can be quoted."""
    tried: Tried = {entry.trial: [] for entry in entries}
    if not entries:
        return tried
    # Many rows, or an ensemble's many members, leave little to luck.
    first = entries[0].result
    is_steady = first.data.n_val >= MANY_ROWS or first.config["ensemble"] >= MANY_MEMBERS
    n_first = 1 if is_steady else FIRST_REPEATS
    pairs = [(entry, remedy) for entry in entries for remedy in _remedies(entry, evidence)]
    begun = _measured(pairs, fitter, n_first)
    gains = [_gain(evidence[entry], remedy) for entry, remedy in begun]
    best = dict.fromkeys(entries, -math.inf)
    for (entry, _), gain in zip(begun, gains, strict=True):
        best[entry] = max(best[entry], gain)
    promising = [
        (entry, remedy)
        for (entry, remedy), gain in zip(begun, gains, strict=True)
        if gain > max(0, best[entry] / 3) or (entry.result.diverged_at and gain == best[entry])
    ]
    for entry, remedy in _measured(promising, fitter, None):
        tried[entry.trial].append(remedy)
    return tried


def _gain(evidence: Evidence, remedy: Remedy) -> float:
    if evidence.val:
        return evidence.gain(remedy).mean - SMALL_GAIN / 10
    return fmean(remedy.merits) - evidence.scale.baseline


def _measured(
    pairs: list[tuple[Entry, Remedy]], fitter: Fitter, n_repeats: int | None
) -> list[tuple[Entry, Remedy]]:
    """With their merits, by default on all repeats, and without those that failed."""
    trials = [entry.trial.changed(remedy.changes) for entry, remedy in pairs]
    asked = [(trial, min(trial.data.repeats, n_repeats or trial.data.repeats)) for trial in trials]
    found = zip(pairs, merits_of(asked, fitter), strict=True)
    return [(entry, replace(remedy, merits=merits)) for (entry, remedy), merits in found if merits]


def _other_rows(entry: Entry) -> Remedy:
    """All the training rows for a network that has only some, and otherwise half of its own."""
    size = entry.trial.data.train_size
    if size is not None and entry.trial.is_network:
        return Remedy("data", {"train_size": None})
    half = max(size // 2, 2) if isinstance(size, int) else (size or 1) / 2
    return Remedy("data", {"train_size": half})


def work_of(entries: Sequence[Entry]) -> float:
    return sum(_work(entry, entry.trial) for entry in entries if entry.trial.is_network)


def _work(entry: Entry, trial: Trial) -> float:
    """Of all repeats of `trial`, which is the entry's own or a remedy for it."""
    result, config = entry.result, trial.config
    epochs = config["epochs"]
    if config["patience"] and result.epochs:
        epochs = min(epochs, 2 * result.epochs[-1])
    n_rows, size = result.data.n_train * epochs, trial.model.size(result.data.n_inputs) or 0
    work = size * n_rows + (ROW_WORK * n_rows + FIT_WORK) * config["ensemble"]
    return float(work * trial.data.repeats)
