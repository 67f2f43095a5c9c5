"""Try remedies on the sweep's own splits, within a count of work so that results repeat."""

import math
from concurrent.futures import Future
from statistics import fmean

from nnexp.data.preparing import Prepared
from nnexp.estimators.fitting import DivergenceError
from nnexp.study.repeats import fit
from nnexp.study.results import Entry, Sweep
from nnexp.study.running import Pool, prepare_repeat
from nnexp.study.trial import Trial
from nnexp.verdicts.remedies import Remedy, neighbours, worth_trying
from nnexp.verdicts.rule import Tried, is_settled, reachable
from nnexp.workers import result_of

SHARE_OF_WORK = 0.4  # of the sweep's own
SMALL_SWEEP, SMALL_SWEEPS_WORK = 12, 6e10  # configurations; about five seconds of one core
ROW_WORK, FIT_WORK = 300, 1e7  # in parameters × rows: what a row and a fit cost at the least
FIRST_REPEATS = 2  # a remedy that gains nothing in these gets no more


def try_remedies(sweep: Sweep, winners: list[Entry], pool: Pool) -> Tried:
    """Each winner's, and as many others' as the work allows. An entry that got none is left out."""
    tried: Tried = {}
    for entries in sweep.by_setting():
        if trained := [entry for entry in entries if not entry.result.diverged_at]:
            own = sum(_work(e, e.trial) * e.trial.data.repeats for e in entries)
            least = SMALL_SWEEPS_WORK * len(entries) / len(sweep.entries)
            allowed = max(SHARE_OF_WORK * own, least if len(sweep.entries) <= SMALL_SWEEP else 0)
            tried |= _Experiments(trained, pool).run(winners, allowed)
    return tried


class _Experiments:
    """For the entries that share their splits."""

    def __init__(self, entries: list[Entry], pool: Pool) -> None:
        self._entries, self._pool, self._tried = entries, pool, Tried()
        self._splits: dict[tuple[str, int], Future[Prepared]] = {}
        self._fits: dict[tuple[str, int], Future[float]] = {}
        self._work = 0.0

    def run(self, winners: list[Entry], allowed: float) -> Tried:
        self._try([entry for entry in self._entries if entry in winners])
        limit, free = self._work + allowed, neighbours(self._entries)
        level = reachable(self._entries, self._tried)[1]
        waiting = [e for e in self._entries if e not in self._tried]
        waiting = [entry for entry in waiting if not is_settled(entry, free[entry], level)]
        costs = {entry: self._most_work(entry, level) for entry in waiting}
        waiting.sort(key=costs.__getitem__)
        while True:  # remedies that are given up early leave room for another round
            room, n_fitting = limit - self._work, 0
            while n_fitting < len(waiting) and (room := room - costs[waiting[n_fitting]]) >= 0:
                n_fitting += 1
            if not n_fitting:
                return self._tried
            self._try(waiting[:n_fitting])
            del waiting[:n_fitting]

    def _most_work(self, entry: Entry, level: float) -> float:
        trials = [entry.trial.changed(it.changes) for it in worth_trying(entry, level)]
        return sum(_work(entry, trial) for trial in trials) * entry.result.data.n_compared

    def _try(self, entries: list[Entry]) -> None:
        level = reachable(self._entries, self._tried)[1]
        self._tried |= {entry: worth_trying(entry, level) for entry in entries}
        n_repeats = self._entries[0].result.data.n_compared
        pairs = [(entry, remedy) for entry in entries for remedy in self._tried[entry]]
        self._measure(pairs, min(FIRST_REPEATS, n_repeats))
        self._measure([pair for pair in pairs if _gains(*pair)], n_repeats)

    def _measure(self, pairs: list[tuple[Entry, Remedy]], n_repeats: int) -> None:
        fits = [[self._fit(*pair, repeat) for repeat in range(n_repeats)] for pair in pairs]
        for (_, remedy), futures in zip(pairs, fits, strict=True):
            merits = [result_of(future) for future in futures]
            remedy.merits = merits if all(map(math.isfinite, merits)) else []

    def _fit(self, entry: Entry, remedy: Remedy, repeat: int) -> Future[float]:
        """Several entries often have the same remedy."""
        trial = entry.trial.changed(remedy.changes)
        if (split := (trial.inputs, repeat)) not in self._splits:
            self._splits[split] = self._pool.submit(prepare_repeat, trial, trial.dataset, repeat)
        if (key := (trial.fingerprint, repeat)) not in self._fits:
            self._fits[key] = self._pool.submit(_merit, trial, self._splits[split])
            self._work += _work(entry, trial)
        return self._fits[key]


def _gains(entry: Entry, remedy: Remedy) -> bool:
    own = entry.result.merits("val")[: len(remedy.merits)]
    return bool(remedy.merits) and fmean(remedy.merits) > fmean(own)


def _merit(trial: Trial, split: Future[Prepared]) -> float:
    prepared = split.result()
    estimator = trial.estimator(random_state=prepared.split.seed)
    try:
        fit(estimator, trial.dataset, prepared, validate=bool(trial.network.patience))
        return trial.metric.sign * trial.score(estimator, prepared.X_val, prepared.y_val)
    except (DivergenceError, MemoryError, ValueError):  # the last from a score that is not finite
        return math.nan


def _work(entry: Entry, trial: Trial) -> float:
    """Of one fit of `trial`, which is the entry's own or a remedy for it."""
    data, network = entry.result.data, trial.network
    size = network.count_parameters(data.n_inputs, max(data.n_classes, 1))
    has_stopped = network.patience and entry.result.epochs
    epochs = min(network.epochs, 2 * entry.result.epochs[-1]) if has_stopped else network.epochs
    n_rows = data.n_train * epochs
    return size * n_rows + (ROW_WORK * n_rows + FIT_WORK) * network.ensemble
