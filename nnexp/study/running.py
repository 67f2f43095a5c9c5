"""Run trials on one pool of threads. The engine releases the GIL, so they need no processes."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from nnexp.data.dataset import Dataset
from nnexp.data.memory import release_memory
from nnexp.data.preparing import Prepared, prepare
from nnexp.data.splitting import draw_split
from nnexp.estimators.fitting import HALT
from nnexp.study.references import by_model, reference_scores
from nnexp.study.repeats import Repeat, data_facts, repeats_to_compare, summarise, train_repeat
from nnexp.study.results import DataFacts, Result
from nnexp.study.trial import Trial

TRIALS_AHEAD = 24  # keeps the pool busy while the caller is, and memory flat however long the sweep
LARGE_SPLIT = 5_000_000  # cells
STOP_SECONDS = 0.8  # a fit stops at once, but a compilation or a reference model cannot
_PREPARING = Lock()  # it holds the GIL anyway, and two at once would take twice the memory


@dataclass(frozen=True, slots=True)
class Outcome:
    """A trial's result and full curves, or the error that stopped it."""

    trial: Trial
    result: Result | None = None
    curves_csv: str = ""
    error: str = ""


class Pool(ThreadPoolExecutor):
    """Threads for fits, each with one BLAS thread. Leaving its block stops the fits that remain."""

    def __init__(self, n_threads: int) -> None:
        self.n_threads, self._libraries = n_threads, ThreadpoolController()
        self._halt = np.zeros(1, np.int64)
        super().__init__(n_threads, initializer=self._set_up_thread)

    def __enter__(self) -> Self:
        self._limits = self._libraries.limit(limits=1)
        return self

    def __exit__(self, *_error: object) -> None:
        self._halt[0] = 1
        self.shutdown(wait=False, cancel_futures=True)
        deadline = time.monotonic() + STOP_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        self._limits.restore_original_limits()

    def _set_up_thread(self) -> None:
        self._libraries.limit(limits=1, user_api="openmp")  # unlike BLAS's, it is for one thread
        HALT.set(self._halt)


class Runner:
    """Starts training at once, and yields each trial's `Outcome` as it finishes.

    No job waits for one that was submitted after it, so the pool cannot deadlock. Every fit has
    its own seed and one BLAS thread, so the numbers do not depend on the number of threads.
    """

    def __init__(
        self, trials: Sequence[Trial], pool: Pool, known: Iterable[DataFacts] = ()
    ) -> None:
        """`known` spares the references of data settings that were trained on before."""
        self._known = {facts.setting: facts for facts in known}
        self.n_fits = sum(trial.data.repeats for trial in trials)
        self.n_fits_done = 0
        self._pool, self._most_ahead = pool, max(TRIALS_AHEAD, 2 * pool.n_threads)
        self._submissions = self._submit(_in_training_order(trials))
        self._ahead: list[Future[Outcome]] = []
        self._top_up()

    def outcomes(self, while_waiting: Callable[[], object] = lambda: None) -> Iterator[Outcome]:
        while self._ahead:
            wait(self._ahead, timeout=0.1, return_when=FIRST_COMPLETED)
            while_waiting()
            if done := next((future for future in self._ahead if future.done()), None):
                self._ahead.remove(done)
                self._top_up()
                yield done.result()

    def finished(self) -> list[Outcome]:
        """The outcomes that are ready and have not been yielded."""
        return [future.result() for future in self._ahead if future.done()]

    def _top_up(self) -> None:
        while len(self._ahead) < self._most_ahead and (future := next(self._submissions, None)):
            self._ahead.append(future)

    def _submit(self, trials: list[Trial]) -> Iterator[Future[Outcome]]:
        previous: Trial | None = None
        fits: list[Future[Repeat]] = []
        for trial in trials:
            dataset, n_compared = trial.dataset, repeats_to_compare(trial)
            is_new_setting = previous is None or previous.setting != trial.setting
            if previous is None or previous.inputs != trial.inputs:
                splits = self._prepare(trial, range(n_compared))
                if is_new_setting:  # so that they run while a large table's other splits are made
                    gather_facts = self._start_references(trial, splits[:])
                splits += self._prepare(trial, range(n_compared, trial.data.repeats))
            goes_on = previous is not None and _family(previous) == _family(trial)
            fits = [
                self._pool.submit(self._train, trial, dataset, split, fits[at] if goes_on else None)
                for at, split in enumerate(splits)
            ]
            if is_new_setting:
                facts = self._pool.submit(gather_facts)
                del gather_facts  # it holds splits
            previous = trial
            yield _when_all_done([*fits, facts], partial(_outcome, trial, facts, fits))

    def _prepare(self, trial: Trial, repeats: range) -> list[Future[Prepared]]:
        return [self._pool.submit(prepare_repeat, trial, trial.dataset, at) for at in repeats]

    def _start_references(
        self, trial: Trial, splits: list[Future[Prepared]]
    ) -> Callable[[], DataFacts]:
        """What it returns waits for them."""
        if trial.setting in self._known:
            return lambda: self._known[trial.setting]
        if trial.data.bins or trial.data.clip:  # references get the values as they are
            splits = self._prepare(trial.changed({"bins": 0, "clip": False}), range(len(splits)))
        scores = [
            self._pool.submit(lambda at: reference_scores(trial, splits[at].result(), at), at)
            for at in range(len(splits))
        ]

        def facts() -> DataFacts:
            ready = [split.result() for split in splits]
            return data_facts(trial, ready, by_model(trial, ready, [it.result() for it in scores]))

        return facts

    def _train(
        self,
        trial: Trial,
        dataset: Dataset,
        split: Future[Prepared],
        earlier: Future[Repeat] | None,
    ) -> Repeat:
        try:
            return train_repeat(
                trial, dataset, split.result(), earlier.result() if earlier else None
            )
        finally:
            self.n_fits_done += 1


def _when_all_done(futures: list[Future[Any]], finish: Callable[[], Outcome]) -> Future[Outcome]:
    """Call `finish` in the thread that ends last, so that no thread idles waiting for it."""
    combined: Future[Outcome] = Future()
    tickets = iter(range(len(futures) - 1, -1, -1))
    # A future keeps its callbacks for good, so this one must let go of the networks it can reach.
    pending = [(combined, finish)]

    def count(_: Future[Any]) -> None:
        if next(tickets) == 0:
            future, function = pending.pop()
            future.set_result(function())

    for future in futures:
        future.add_done_callback(count)
    return combined


def prepare_repeat(trial: Trial, dataset: Dataset, repeat: int) -> Prepared:
    with _PREPARING:
        split = draw_split(dataset, trial.data, repeat)
        prepared = prepare(dataset, split, trial.data)
        if prepared.X_train.size > LARGE_SPLIT:
            release_memory()
        return prepared


def _outcome(trial: Trial, facts: Future[DataFacts], fits: list[Future[Repeat]]) -> Outcome:
    try:
        return Outcome(trial, *summarise(trial, facts.result(), [fit.result() for fit in fits]))
    except Exception as error:  # one trial's failure is reported, and does not stop the others
        return Outcome(trial, error=f"{type(error).__name__}: {error}")


def _family(trial: Trial) -> str:
    """Equal for trials that are one fit read at different epochs, or at the same one."""
    network = trial.network
    settings = network.by_key() | {"hidden": network.widths, "width": None}
    if not network.widths:
        settings["activation"] = settings["residual"] = None
    if network.can_pause:
        settings["epochs"] = None
    return repr([trial.inputs, trial.measures, settings])


def _in_training_order(trials: Sequence[Trial]) -> list[Trial]:
    """As given, but with those that share splits together, and those that share a fit in a row."""
    first_seen: dict[str, int] = {}

    def place(trial: Trial) -> list[int]:
        keys = trial.setting, trial.inputs, _family(trial)
        return [*(first_seen.setdefault(it, len(first_seen)) for it in keys), trial.network.epochs]

    return sorted(trials, key=place)
