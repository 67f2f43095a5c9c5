"""Train a sweep's trials, and sum each one's repeats up into its `Result`."""

import platform
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from statistics import fmean, harmonic_mean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import nnexp
from nnexp.data.preparing import Prepared
from nnexp.data.settings import CLASSIFICATION
from nnexp.data.splitting import rows_for_test
from nnexp.engine.compilation import Floats
from nnexp.models.protocol import CURVE_NAMES, Fit
from nnexp.study import diagnostics, playback
from nnexp.study.fingerprints import LIBRARIES
from nnexp.study.fitting import Fitter, preparation_of
from nnexp.study.results import DataFacts, Entry, Failure, Result
from nnexp.study.trial import Trial

TRIALS_AHEAD = 24  # keeps the threads busy while the caller is, and memory flat in any sweep
MOST_POINTS = 300  # on a stored curve; MLflow's charts ask for no more than 320
EARLY_POINTS = 30
MOST_NAMED_COLUMNS = 200
BASELINE_REPEATS = 5


class _Started(NamedTuple):
    trial: Trial
    rows: list[Future[Prepared]]
    fits: list[Future[Fit]]


class Runner:
    """Starts training at once, and gives each trial as it finishes."""

    def __init__(self, trials: Sequence[Trial], fitter: Fitter) -> None:
        self.n_fits = sum(trial.data.repeats for trial in trials)
        self._fitter, self._waiting = fitter, _in_training_order(trials)[::-1]
        self._started: list[_Started] = []
        self._facts: dict[str, DataFacts] = {}
        self._n_given = 0
        # In a larger sweep, it is quicker to train the few that are shown once more.
        self._shows_all = len(trials) <= 2 * playback.MOST_SHOWN["plane"]
        self._top_up()

    @property
    def n_fits_done(self) -> int:
        return self._n_given + sum(fit.done() for each in self._started for fit in each.fits)

    def outcomes(
        self, while_waiting: Callable[[], object] = lambda: None
    ) -> Iterator[Entry | tuple[Trial, Failure]]:
        while self._started:
            wait(self._started[0].fits, timeout=0.1)
            while_waiting()
            yield from self.finished()
            self._top_up()

    def finished(self) -> Iterator[Entry | tuple[Trial, Failure]]:
        """Those that are ready and have not been given."""
        for started in [each for each in self._started if all(fit.done() for fit in each.fits)]:
            outcome = self._outcome(*started)
            self._started.remove(started)
            self._n_given += len(started.fits)
            yield outcome

    def _top_up(self) -> None:
        while self._waiting and len(self._started) < max(TRIALS_AHEAD, 2 * self._fitter.n_threads):
            trial = self._waiting.pop()
            repeats = range(trial.data.repeats)
            rows = [self._fitter.rows(trial, repeat) for repeat in repeats[:BASELINE_REPEATS]]
            pauses = playback.pauses_for(trial) if self._shows_all else ()
            fits = [self._fitter.fit(trial, 0, with_curves=True, pauses=pauses)]
            fits += [self._fitter.fit(trial, repeat, with_curves=True) for repeat in repeats[1:]]
            self._started.append(_Started(trial, rows, fits))

    def _outcome(
        self, trial: Trial, rows: list[Future[Prepared]], fits: list[Future[Fit]]
    ) -> Entry | tuple[Trial, Failure]:
        try:
            if trial.setting not in self._facts:
                self._facts[trial.setting] = _data_facts(trial, [each.result() for each in rows])
            return _summarised(trial, self._facts[trial.setting], [fit.result() for fit in fits])
        except Exception as error:  # one trial's failure is reported, and does not stop the others
            return trial, Failure(trial.name, f"{type(error).__name__}: {error}", trial.swept)


def _in_training_order(trials: Sequence[Trial]) -> list[Trial]:
    """As given, but with those that share splits together, and those that share a fit in a row."""
    first_seen: dict[Any, int] = {}

    def place(trial: Trial) -> list[int]:
        model, preparation = trial.model, preparation_of(trial)
        keys = trial.setting, preparation, (preparation, model.family())
        return [*(first_seen.setdefault(key, len(first_seen)) for key in keys), model.epochs]

    return sorted(trials, key=place)


def _data_facts(trial: Trial, splits: list[Prepared]) -> DataFacts:
    dataset, metric, first = trial.dataset, trial.metric, splits[0]
    sizes, n_val = dataset.class_sizes, len(first.y_val)
    evenness = 1.0
    if sizes.size and trial.metric_name != "accuracy":
        evenness = float(harmonic_mean(sizes.tolist()) / sizes.mean())
    return DataFacts(
        name=dataset.name,
        digest=dataset.digest,
        setting=trial.setting,
        score_name=trial.score_name,
        metric=trial.metric_name,
        metric_label=metric.label,
        sign=metric.sign,
        is_share=metric.task == CLASSIFICATION and metric.sign > 0,
        n_effective=n_val * evenness,
        target=dataset.target,
        columns=dataset.cleaner.columns[:MOST_NAMED_COLUMNS],
        notes=list(dataset.notes),
        n_rows=len(dataset.y),
        n_train=len(first.y_train),
        n_val=n_val,
        n_test=len(rows_for_test(dataset, trial.data.seed)),
        n_inputs=first.X_train.shape[1],
        n_classes=len(sizes),
        chance=fmean(trial.baseline(split.y_train, split.y_val) for split in splits),
    )


def _summarised(trial: Trial, data: DataFacts, fits: list[Fit]) -> Entry:
    lengths = [len(fit.curves) for fit in fits]
    diverged_at = [len(fit.curves) + 1 for fit in fits if fit.estimator is None]
    length = min(diverged_at) - 1 if diverged_at else max(lengths)
    # A repeat that stopped early stays at its last values.
    curves = np.array([it.curves[np.minimum(np.arange(length), len(it.curves) - 1)] for it in fits])
    mean, deviation = curves.mean(axis=0), curves.std(axis=0, ddof=min(1, len(fits) - 1))
    kept, trained = _thinned(mean), [] if diverged_at else fits
    result = Result(
        fingerprint=trial.fingerprint,
        config=trial.config,
        data=replace(data, n_inputs=fits[0].n_inputs),  # it depends on `bins`
        n_parameters=trial.model.size(fits[0].n_inputs),
        final=_by_name([[*(fit.losses or ()), *(fit.scores or ())] for fit in trained]),
        halves=[list(fit.halves) for fit in trained],
        epochs=(kept + 1).tolist(),
        mean=_by_name(mean[kept]),
        deviation=_by_name(deviation[kept]),
        diverged_at=diverged_at,
        measures=diagnostics.combined([fit.measures for fit in trained]),
        versions=_versions(),
    )
    columns = {
        "repeat": np.repeat(np.arange(len(fits)), lengths),
        "epoch": np.concatenate([np.arange(1, n + 1) for n in lengths]),
        **dict(zip(CURVE_NAMES, np.concatenate([fit.curves for fit in fits]).T, strict=True)),
    }
    for name in result.measures.get("by_epoch", ()):
        each = (fit.measures["by_epoch"][name] for fit in fits)
        columns[name] = np.concatenate([it.reindex(range(1, it.index[-1] + 1)) for it in each])
    return Entry(trial, result, pd.DataFrame(columns, copy=False))


def _by_name(rows: Any) -> dict[str, list[float]]:
    return dict(zip(CURVE_NAMES, np.reshape(rows, (-1, len(CURVE_NAMES))).T.tolist(), strict=True))


def _thinned(mean: Floats) -> Any:
    """What to keep of a long curve: the early epochs, the best, the last, and some between."""
    length = len(mean)
    if length <= MOST_POINTS:
        return np.arange(length)
    best = [mean[:, 1].argmin(), mean[:, 3].argmax()]
    n_spread = (MOST_POINTS - EARLY_POINTS - len(best)) // 2
    spread = [
        space(EARLY_POINTS, length - 1, n_spread).round() for space in (np.linspace, np.geomspace)
    ]
    return np.unique(np.concatenate([np.arange(EARLY_POINTS), best, *spread]).astype(int))


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in (*LIBRARIES, "hydra-core", "mlflow")}
    return {"nnexp": nnexp.__version__, "python": platform.python_version(), **libraries}
