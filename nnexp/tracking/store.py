"""A sweep's `Store` on MLflow."""

import json
import logging
import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from nnexp.colours import run_colours
from nnexp.report.winner import about_winner
from nnexp.study.results import Entry, Failure, Sweep
from nnexp.study.store import Store
from nnexp.study.trial import Trial
from nnexp.tracking import descriptions, formats, resuming
from nnexp.tracking.comparisons import Comparisons, by_data, swept_numbers
from nnexp.tracking.location import Location, StoreError
from nnexp.tracking.reading import read_entry, with_its_curves
from nnexp.tracking.records import Comparison, StoredRun
from nnexp.tracking.run_notes import note_of

if TYPE_CHECKING:
    from nnexp.tracking.client import Client

MOST_QUEUED = 24  # writes; beyond that, training waits for the store
GRACE_SECONDS = 0.4  # after an interrupt: for the queued writes, and again for the one under way
QUIET_SECONDS = 15  # before the user hears that the store is slow


class MlflowStore(Store):
    """Writes are queued on one thread, so that training goes on while MLflow starts and works.

    After an interrupt or the store's failure, results that are still queued wait on disk.
    """

    def __init__(
        self,
        connect: Callable[..., Client],
        location: Location,
        folder: Path | None = None,
        *,
        keeps_curves: bool = False,
    ) -> None:
        """Unsaved results wait in `folder`."""
        self._location, self._folder = location, folder or Path.cwd()
        self.keeps_curves = keeps_curves
        self._writer = ThreadPoolExecutor(1)
        self._connection = self._writer.submit(connect, location, create=True)
        self._queue: deque[Future[Any]] = deque([self._connection])
        self._has_stopped = False
        self._views: list[Comparison] = []  # not saved yet
        self._unsaved: dict[Trial, Entry] = {}
        self._run_ids: dict[Trial, str] = {}  # of those that it has saved
        self._old_winners: dict[str, str] = {}  # the earlier attempt's: their files, by run id
        self._resumed: set[str] = set()  # the ids of the earlier attempt's runs

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        try:
            if not isinstance(error, KeyboardInterrupt | StoreError):
                self.flush()
        except BaseException as late:
            self._stop(late)
            raise
        self._stop(error)

    @property
    def client(self) -> Client:
        return self._connection.result()

    @property
    def has_results(self) -> bool:
        return bool(self._run_ids or self._resumed or self._unsaved)

    def begin(self, sweep: Sweep, trials: list[Trial], *, resume: bool) -> Sweep:
        if resume:
            sweep = self._resume(sweep, trials)
        self._views = Comparisons(sweep, trials).all()
        if sweep.entries:
            self.save_views()
        return sweep

    def save_views(self) -> None:
        """With the first run, so that the UI follows a sweep, and shows none without runs."""
        views, self._views = self._views, []
        if views:
            self._submit(lambda: self.client.save_views(views))

    def save(self, sweep: Sweep, entry: Entry) -> None:
        def write() -> None:
            self._run_ids[entry.trial] = self.client.save(formats.finished_run(sweep, entry))
            del self._unsaved[entry.trial]
            resuming.forget_unsaved(self._folder, entry.trial)

        self._unsaved[entry.trial] = entry
        self.save_views()
        self._submit(write)

    def save_failure(self, sweep: Sweep, trial: Trial, failure: Failure) -> None:
        self.save_views()
        self._submit(lambda: self.client.save(formats.failed_run(sweep, trial, failure.error)))

    def keep_up(self) -> None:
        self._wait_until(MOST_QUEUED)

    def flush(self) -> None:
        self._wait_until(0)

    def join(self) -> None:
        """Wait for the writing thread, which ends once MLflow's process has."""
        self._writer.shutdown()

    def deleted(self, sweep: Sweep) -> list[Entry]:
        in_bin = {it.id for it in self._ask(lambda: self.client.deleted_runs(sweep=sweep.id))}
        kept = [it for it in map(self._run_id, sweep.entries) if it not in in_bin]
        if kept and not self._ask(lambda: self.client.has_file(kept[0], "result.json")):
            raise StoreError(f"This sweep's files are gone from the MLflow store {self._location}.")
        return [entry for entry in sweep.entries if self._run_id(entry) in in_bin]

    def count_tests(self, sweep: Sweep) -> int:
        if not (sweep.winners and sweep.winners[0].result.data.n_test):
            return 0
        tags = formats.test_rows_tag(sweep.winners[0]) | {"winner": "true"}
        return len({run.sweep for run in self._ask(lambda: self.client.runs(**tags))} - {sweep.id})

    def with_run_ids(self, sweep: Sweep) -> Sweep:
        for entry in sweep.entries:
            old = self._old_winners.get(entry.run_id)
            if old and not formats.is_same_winner(old, sweep, entry):
                self._ask(self._replace_old_winner, sweep, entry)
        return replace(sweep, entries=[replace(e, run_id=self._run_id(e)) for e in sweep.entries])

    def conclude(self, sweep: Sweep) -> None:
        if sweep.entries:
            self._save_verdicts(sweep)
        for entry in sweep.winners:
            if entry.run_id not in self._old_winners:
                self._save_winner(sweep, entry)

    def attach_report(self, sweep: Sweep, page: Path) -> None:
        files = {"report.html": page.read_text("utf-8")}
        for entry in sweep.winners:
            self._submit(self.client.add_files, entry.run_id, files)

    def _run_id(self, entry: Entry) -> str:
        return self._run_ids.get(entry.trial, entry.run_id)

    def _resume(self, sweep: Sweep, trials: list[Trial]) -> Sweep:
        runs = self._ask(lambda: self.client.runs())
        earlier = resuming.find_earlier(runs, {t.fingerprint for t in trials}, self._location.user)
        sweep, entries = replace(sweep, id=earlier.sweep_id or sweep.id), []
        for run in earlier.unfinished:
            self._submit(self.client.mark_killed, run)
            if run.sweep == sweep.id:
                self._submit(self.client.retire, run.id)
        for trial in trials:
            match = earlier.finished.get(trial.fingerprint)
            entry = self._ask(self._take_over, sweep, trial, match) if match else None
            if entry := entry or resuming.read_unsaved(self._folder, trial):
                entries.append(entry)
                if not entry.run_id:
                    self.save(sweep, entry)
        return replace(sweep, entries=entries)

    def _take_over(self, sweep: Sweep, trial: Trial, run: StoredRun) -> Entry | None:
        """Another sweep's run comes without an id, to be saved as a copy."""
        is_own = run.sweep == sweep.id
        if not self.client.has_file(run.id, "result.json"):
            if is_own:
                self.client.retire(run.id)
            return None
        stored = read_entry(self.client, run)
        if self.keeps_curves or not is_own:
            stored = with_its_curves(self.client, stored)
        if is_own:
            if not self._resumed:  # this makes it the latest sweep, even if it stops again
                self.client.set_tags(run.id, formats.sweep_tags(sweep, trial))
            self._resumed.add(run.id)
            resuming.forget_unsaved(self._folder, trial)
            if stored.winner:
                self._old_winners[run.id] = self.client.read_file(run.id, "winner.json")
            if "cause" in run.tags:  # a verdict depends on the other configurations in the sweep
                self.client.remove_tag(run.id, "cause")
        result = replace(stored.result, config=trial.config)
        return Entry(trial, result, stored.curves, run.id if is_own else "")

    def _replace_old_winner(self, sweep: Sweep, entry: Entry) -> None:
        """By a copy, since MLflow cannot remove its test score."""
        run = formats.finished_run(sweep, with_its_curves(self.client, entry))
        self._run_ids[entry.trial] = self.client.save(run)
        self.client.retire(entry.run_id)

    def _save_verdicts(self, sweep: Sweep) -> None:
        """With all else that depends on the whole sweep, in one write for each run."""
        comparisons = Comparisons(sweep, [entry.trial for entry in sweep.entries])
        views = comparisons.all()
        experiment_id = self._ask(lambda: self.client.save_views(views))
        report_run_id = next((entry.run_id for entry in sweep.winners), None)
        positions = {entry: str(at) for at, entry in enumerate(sweep.entries)}
        for ranked in by_data(sweep.ranked()):
            view_key = comparisons.key_of(ranked[0].trial)
            for rank, (entry, colour) in enumerate(zip(ranked, run_colours(), strict=False), 1):
                note = note_of(sweep, entry, experiment_id, view_key, report_run_id)
                tags = formats.verdict_tags(entry)
                tags |= {"nnexp.position": positions[entry], "mlflow.runColor": colour}
                tags[descriptions.NOTE_TAG] = note
                tags["nnexp.playback"] = json.dumps(bool(entry.playback))
                if entry.playback:
                    files = {"playback.json": json.dumps(asdict(entry.playback))}
                    self._submit(self.client.add_files, entry.run_id, files)
                numbers: dict[str, float] = {"summary/rank": rank}
                if entry.run_id in self._resumed:  # the earlier attempt may have swept fewer keys
                    tags |= formats.sweep_tags(sweep, entry.trial)
                    numbers |= swept_numbers(entry.trial)
                self._submit(self.client.set_tags, entry.run_id, tags, numbers)

    def _save_winner(self, sweep: Sweep, entry: Entry) -> None:
        from nnexp.tracking.packing import pack  # slow, so not before the answer

        winner = entry.winner
        assert winner is not None

        def write() -> None:
            """The tag comes last, so a winner always has a model."""
            uri = self.client.save_model(entry.run_id, model, test)
            self.client.add_files(entry.run_id, formats.winner_file(sweep, entry, uri))
            self.client.set_tags(entry.run_id, {"winner": "true"})

        test = {} if winner.test_score is None else {"summary/test_score": winner.test_score}
        name = f"{entry.result.data.name} {entry.name}"
        about = f"Predicts {winner.target}. {about_winner(entry, sweep.beside(entry))}"
        model = pack(entry.pipeline, entry.trial.dataset, name, about)
        self._submit(write)

    def _submit(self, write: Callable[..., Any], *arguments: Any) -> Future[Any]:
        def unless_stopped() -> Any:
            if self._has_stopped:  # or each write would wait for a dead server in turn
                return None
            try:
                return write(*arguments)
            except BaseException:
                self._has_stopped = True
                raise

        self._queue.append(future := self._writer.submit(unless_stopped))
        return future

    def _ask(self, read: Callable[..., Any], *arguments: Any) -> Any:
        future = self._submit(read, *arguments)
        self.flush()
        return future.result()

    def _wait_until(self, n_queued: int) -> None:
        due = time.monotonic() + QUIET_SECONDS
        while self._queue and (len(self._queue) > n_queued or self._queue[0].done()):
            if wait([self._queue[0]], timeout=0.1).done:
                self._queue.popleft().result()
                due = time.monotonic() + QUIET_SECONDS
            elif time.monotonic() > due:
                due = math.inf
                logging.getLogger("nnexp").warning(
                    f"Waiting for the MLflow store {self._location}."
                )

    def _stop(self, error: BaseException | None) -> None:
        wait(self._queue, timeout=GRACE_SECONDS)
        self._has_stopped = True
        wait(self._queue, timeout=GRACE_SECONDS)  # or its run would stay RUNNING
        self._writer.shutdown(wait=False, cancel_futures=True)
        if error is None or (self._connection.done() and self._connection.exception()):
            return
        unsaved = list(self._unsaved.values())
        if n_kept := sum(resuming.keep_unsaved(self._folder, entry) for entry in unsaved):
            error.add_note(f"{n_kept} finished results wait in {resuming.UNSAVED}/ for a resume.")
