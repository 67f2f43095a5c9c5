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
from nnexp.study.results import Entry, Sweep
from nnexp.study.store import Store
from nnexp.study.trial import Trial
from nnexp.tracking import descriptions, formats, resuming
from nnexp.tracking.comparisons import Comparisons, by_data, swept_numbers
from nnexp.tracking.location import Location, StoreError
from nnexp.tracking.reading import read_entry
from nnexp.tracking.records import StoredRun
from nnexp.tracking.run_notes import note_of
from nnexp.verdicts.winner import about_winner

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
        connect: Callable[..., "Client"],
        location: Location,
        folder: Path | None = None,
        *,
        keeps_curves: bool = False,
    ) -> None:
        """Unsaved results wait in `folder`. Stored entries drop their curves, unless asked."""
        self._location, self._folder = location, folder or Path.cwd()
        self._keeps_curves = keeps_curves
        self._writer = ThreadPoolExecutor(1)
        self._connection = self._writer.submit(connect, location, create=True)
        self._queue: deque[Future[Any]] = deque([self._connection])
        self._has_stopped = False
        self._unsaved: dict[Trial, Entry] = {}
        self._model_uris: dict[str, str] = {}  # of the earlier attempt's winners, by run id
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
    def client(self) -> "Client":
        return self._connection.result()

    def begin(self, sweep: Sweep, trials: list[Trial], *, resume: bool) -> None:
        if resume:
            self._resume(sweep, trials)
        # Saved before the first run, so that the UI can follow the sweep as it goes.
        comparisons = Comparisons(sweep, trials).all()
        self._submit(lambda: self.client.save_views(comparisons))

    def save(self, sweep: Sweep, entry: Entry) -> None:
        def write() -> None:
            entry.run_id = self.client.save(formats.finished_run(sweep, entry))
            del self._unsaved[entry.trial]
            resuming.forget_unsaved(self._folder, entry.trial)
            if not self._keeps_curves:
                entry.curves_csv = ""

        self._unsaved[entry.trial] = entry
        self._submit(write)

    def save_failure(self, sweep: Sweep, trial: Trial, error: str) -> None:
        self._submit(lambda: self.client.save(formats.failed_run(sweep, trial, error)))

    def keep_up(self) -> None:
        self._wait_until(MOST_QUEUED)

    def flush(self) -> None:
        self._wait_until(0)

    def join(self) -> None:
        """Wait for the writing thread, which ends once MLflow's process has."""
        self._writer.shutdown()

    def deleted(self, sweep: Sweep) -> list[Entry]:
        stored = {run.id for run in self._ask(lambda: self.client.runs(sweep=sweep.id))}
        oldest = next((entry for entry in sweep.entries if entry.run_id in stored), None)
        if oldest and not self._ask(lambda: self.client.has_file(oldest.run_id, "result.json")):
            raise StoreError(f"This sweep's files are gone from the MLflow store {self._location}.")
        return [entry for entry in sweep.entries if entry.run_id not in stored]

    def conclude(self, sweep: Sweep) -> None:
        for entry in sweep.entries:
            if entry.run_id in self._model_uris and not entry.winner:
                self._ask(self._replace_old_winner, sweep, entry)
        if sweep.entries:
            self._save_verdicts(sweep)
        for entry in sweep.winners:
            if entry.run_id not in self._model_uris:
                self._save_winner(sweep, entry)

    def attach_report(self, sweep: Sweep, page: Path) -> None:
        files = {"report.html": page.read_text("utf-8")}
        for entry in sweep.winners:
            self._submit(self.client.add_files, entry.run_id, files)

    def _resume(self, sweep: Sweep, trials: list[Trial]) -> None:
        runs = self._ask(lambda: self.client.runs())
        earlier = resuming.find_earlier(runs, {t.fingerprint for t in trials}, self._location.user)
        sweep.id = earlier.sweep_id or sweep.id
        for run in earlier.unfinished:
            self._submit(self.client.mark_killed, run)
            if run.sweep == sweep.id:
                self._submit(self.client.retire, run.id)
        for trial in trials:
            match = earlier.finished.get(trial.fingerprint)
            entry = self._ask(self._take_over, sweep, trial, match) if match else None
            if entry := entry or resuming.read_unsaved(self._folder, trial):
                sweep.entries.append(entry)
                if not entry.run_id:
                    self.save(sweep, entry)

    def _take_over(self, sweep: Sweep, trial: Trial, run: StoredRun) -> Entry | None:
        """Another sweep's run comes without an id, to be saved as a copy."""
        is_own = run.sweep == sweep.id
        if not self.client.has_file(run.id, "result.json"):
            if is_own:
                self.client.retire(run.id)
            return None
        stored = read_entry(self.client, run, with_curves=self._keeps_curves or not is_own)
        if is_own:
            self._resumed.add(run.id)
            resuming.forget_unsaved(self._folder, trial)
            if stored.winner:
                self._model_uris[run.id] = stored.winner.model_uri
            if not sweep.entries:  # this makes it the latest sweep, even if it stops again
                self.client.set_tags(run.id, formats.sweep_tags(sweep, trial))
            if "cause" in run.tags:  # a verdict depends on the other networks in the sweep
                self.client.remove_tag(run.id, "cause")
        result = replace(stored.result, config=trial.config)
        return Entry(trial, result, stored.curves_csv, run.id if is_own else "")

    def _replace_old_winner(self, sweep: Sweep, entry: Entry) -> None:
        """By a copy, since MLflow cannot remove its test score."""
        old = entry.run_id
        whole = replace(entry, curves_csv=self.client.read_file(old, "curves.csv"))
        entry.run_id = self.client.save(formats.finished_run(sweep, whole))
        self.client.retire(old)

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
                tags = formats.sweep_tags(sweep, entry.trial) | formats.verdict_tags(entry)
                tags |= {"nnexp.position": positions[entry], "mlflow.runColor": colour}
                tags[descriptions.NOTE_TAG] = note
                tags["nnexp.playback"] = json.dumps(bool(entry.playback))
                if entry.playback:
                    files = {"playback.json": json.dumps(asdict(entry.playback))}
                    self._submit(self.client.add_files, entry.run_id, files)
                # The earlier attempt may have swept fewer keys.
                numbers = swept_numbers(entry.trial) if entry.run_id in self._resumed else {}
                numbers["summary/rank"] = rank
                self._submit(self.client.set_tags, entry.run_id, tags, numbers)

    def _save_winner(self, sweep: Sweep, entry: Entry) -> None:
        from nnexp.tracking.packing import pack  # slow, so not before the figures are under way

        winner = entry.winner
        assert winner is not None

        def write() -> None:
            """The tag comes last, so a winner always has a model."""
            uri = self.client.save_model(entry.run_id, model, test)
            stored = asdict(winner) | {"model_uri": uri}
            self.client.add_files(entry.run_id, {"winner.json": json.dumps(stored)})
            self.client.set_tags(entry.run_id, {"winner": "true"})

        test = {} if winner.test_score is None else {"summary/test_score": winner.test_score}
        name = f"{entry.result.data.name} {entry.name}"
        about = f"Predicts {winner.target}. {about_winner(entry, sweep)}"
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
