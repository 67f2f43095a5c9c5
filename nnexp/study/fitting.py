"""The one way to fit: for repeats, swept epochs, references, remedies and playback alike."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from threading import Lock
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from nnexp.data.dataset import Dataset
from nnexp.data.memory import release_memory
from nnexp.data.preparing import Prepared, prepare
from nnexp.data.splitting import draw_split, known_groups_split
from nnexp.estimators.fitting import HALT
from nnexp.models.protocol import Fit, Model, Sides
from nnexp.study.trial import INPUT_KEYS, Trial

Repeat = int | Literal["known groups"]

STOP_SECONDS = 0.8  # a network stops at once, but a compilation or another library's fit cannot
LARGE_DATA = 5_000_000  # cells; the splits of only one preparation are kept then
MOST_PREPARATIONS, MOST_OF_A_FAMILY = 6, 8
KEPT_BYTES, LEAST_BYTES = 256e6, 2e6  # of all the fits that are kept, and what one counts as
_PREPARING = Lock()  # it holds the GIL anyway, and two at once would take twice the memory


class _Kept(NamedTuple):
    epochs: int
    has_curves: bool
    has_pauses: bool
    n_bytes: float
    future: Future[Fit]


class Fitter:
    """Fits on threads, and keeps the latest, so that none is made twice and a longer one goes on.

    No job waits for one that was submitted after it, so the threads cannot deadlock. Every fit has
    its own seed and one BLAS thread, so the numbers do not depend on the number of threads.
    Leaving its block stops the fits that remain.
    """

    def __init__(self, n_threads: int) -> None:
        self.n_threads, self._libraries = n_threads, ThreadpoolController()
        self._halt = np.zeros(1, np.int64)
        self._pool = ThreadPoolExecutor(n_threads, initializer=self._set_up_thread)
        self._rows: dict[Any, dict[Repeat, Future[Prepared]]] = {}
        self._fits: dict[Any, list[_Kept]] = {}  # by family and split, the stalest first
        self._n_bytes = 0.0

    def __enter__(self) -> Self:
        self._limits = self._libraries.limit(limits=1)
        return self

    def __exit__(self, *_error: object) -> None:
        self._halt[0] = 1
        self._pool.shutdown(wait=False, cancel_futures=True)
        deadline = time.monotonic() + STOP_SECONDS
        for thread in self._pool._threads:
            thread.join(max(0, deadline - time.monotonic()))
        self._limits.restore_original_limits()

    def submit[Answer](self, job: Callable[..., Answer], *arguments: Any) -> Future[Answer]:
        return self._pool.submit(job, *arguments)

    def rows(self, trial: Trial, repeat: Repeat) -> Future[Prepared]:
        key = preparation_of(trial)
        splits = self._rows[key] = self._rows.pop(key, {})
        most = 1 if trial.dataset.X.size > LARGE_DATA else MOST_PREPARATIONS
        while len(self._rows) > most:
            del self._rows[next(iter(self._rows))]
        if repeat not in splits:
            splits[repeat] = self.submit(_prepared, trial, repeat)
        return splits[repeat]

    def fit(
        self, trial: Trial, repeat: Repeat, *, with_curves: bool = False, pauses: Sequence[int] = ()
    ) -> Future[Fit]:
        """Without curves, only the validation score is measured. `pauses` are playback's."""
        model = trial.model_for(_dataset_of(trial, repeat))
        key: tuple[Any, ...] = (preparation_of(trial), repeat, model.family())
        if measures := trial.given["measure"]:  # the epochs that are measured depend on the last
            key += (repr(measures), model.epochs)
        family = self._fits[key] = self._fits.pop(key, [])
        usable = [it for it in family if it.epochs <= model.epochs and it.has_curves >= with_curves]
        usable = [it for it in usable if it.has_pauses or not pauses]
        longest = max(usable, key=lambda kept: kept.epochs, default=None)
        if longest and longest.epochs == model.epochs:
            return longest.future
        rows, earlier = self.rows(trial, repeat), longest.future if longest else None
        future = self.submit(_scored_fit, trial, model, rows, earlier, with_curves, pauses)
        family.append(_Kept(model.epochs, with_curves, bool(pauses), _n_bytes(trial), future))
        self._n_bytes += family[-1].n_bytes
        if len(family) > MOST_OF_A_FAMILY:
            self._n_bytes -= family.pop(0).n_bytes
        while self._n_bytes > KEPT_BYTES and len(self._fits) > trial.data.repeats:
            self._n_bytes -= sum(kept.n_bytes for kept in self._fits.pop(next(iter(self._fits))))
        return future

    def _set_up_thread(self) -> None:
        self._libraries.limit(limits=1, user_api="openmp")  # unlike BLAS's, it is for one thread
        HALT.set(self._halt)


def preparation_of(trial: Trial) -> tuple[Any, ...]:
    """Equal for the trials that share their prepared rows."""
    return trial.setting, *(trial.config[key] for key in INPUT_KEYS)


def _n_bytes(trial: Trial) -> float:
    """Roughly. A forest keeps kilobytes for each row."""
    n_rows, n_columns = trial.dataset.X.shape
    size = trial.model.size(n_columns)
    return max(LEAST_BYTES, 2000 * n_rows if size is None else 30 * size + 80 * trial.model.epochs)


def _dataset_of(trial: Trial, repeat: Repeat) -> Dataset:
    dataset = trial.dataset if isinstance(repeat, int) else trial.dataset.with_known_groups
    assert dataset is not None
    return dataset


def _prepared(trial: Trial, repeat: Repeat) -> Prepared:
    with _PREPARING:
        if isinstance(repeat, int):
            split = draw_split(trial.dataset, trial.data, repeat)
        else:
            split = known_groups_split(trial.dataset, trial.data)
        rows = prepare(_dataset_of(trial, repeat), split, trial.data)
        if rows.X_train.size > LARGE_DATA:
            release_memory()
        return rows


def _scored_fit(
    trial: Trial,
    model: Model,
    prepared: Future[Prepared],
    earlier_fit: Future[Fit] | None,
    with_curves: bool,
    shown: Sequence[int],
) -> Fit:
    rows, earlier = prepared.result(), earlier_fit.result() if earlier_fit else None
    if earlier and earlier.estimator is None:
        return earlier
    config = trial.config
    measured = trial.measures.pauses(model.epochs, bool(config["patience"])) if with_curves else []
    pauses = sorted({*shown, *measured})
    fit = model.fit(rows, with_curves=with_curves, earlier=earlier, pauses=pauses)
    if (estimator := fit.estimator) is None:
        return fit
    scores = fit.scores
    if scores is None or trial.metric_name != trial.score_name:
        train = trial.score(estimator, rows.X_train, rows.y_train) if with_curves else math.nan
        scores = Sides(train, trial.score(estimator, rows.X_val, rows.y_val))
    kept = replace(fit, scores=scores, snapshots=[it for it in fit.snapshots if it[0] in shown])
    if not with_curves:
        return kept
    halves: list[float] = []
    with suppress(ValueError, KeyError):  # a half may lack a class, or have no rows
        halves = [trial.score(estimator, rows.X_val[at], rows.y_val[at]) for at in rows.halves]
    return replace(kept, halves=halves, measures=trial.measures.of_repeat(fit, rows, measured))
