"""Put each outcome into the store as it arrives, so that a finished one is never lost."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from nnexp.cli import interruption
from nnexp.data.settings import CLASSIFICATION
from nnexp.report import terminal
from nnexp.study.results import Entry, Sweep
from nnexp.study.running import Outcome, Runner
from nnexp.study.trial import Trial
from nnexp.tracking import resuming
from nnexp.tracking.location import StoreError
from nnexp.tracking.records import Label

if TYPE_CHECKING:
    from nnexp.tracking.store import Store


class Recorder:
    def __init__(self, store: "Store", sweep: Sweep, folder: Path) -> None:
        self.store, self.sweep, self.folder = store, sweep, folder

    def label(self, named: Trial | Entry) -> Label:
        return Label(self.sweep.id, self.sweep.command, named.name, named.swept)

    def resume(self, trials: list[Trial]) -> list[Trial]:
        """Take over what earlier attempts finished, and return the trials that are missing."""
        earlier = resuming.find_earlier(self.store, {trial.fingerprint for trial in trials})
        self.sweep.id = earlier.sweep_id or self.sweep.id
        resuming.clear_unfinished(self.store, earlier)
        missing = []
        for trial in trials:
            with interruption.deferred():
                run = earlier.finished.get(trial.fingerprint)
                if run and self.store.has_files(run.id):
                    self.sweep.entries.append(
                        resuming.take_over(self.store, run, self.label(trial))
                    )
                elif (file := resuming.unsaved_file(self.folder, trial.fingerprint)).exists():
                    self.sweep.entries.append(
                        resuming.save_unsaved(self.store, file, self.label(trial))
                    )
                else:
                    missing.append(trial)
                    if run and run.tags["sweep"] == self.sweep.id:  # its files are lost
                        self.store.retire(run)
        n_done = len(trials) - len(missing)
        terminal.say(f"Resuming: {n_done:,} of {len(trials):,} configurations are done.")
        return missing

    def open_view(self, trials: list[Trial]) -> None:
        """Saved before the first run, so that the UI can follow the sweep as it goes."""
        scores = {"accuracy" if trial.dataset.task == CLASSIFICATION else "r2" for trial in trials}
        self.store.save_view(self.sweep.id, list(trials[0].swept), sorted(scores))

    def record_all(
        self, runner: Runner, while_waiting: Callable[[], object] = lambda: None
    ) -> None:
        for outcome in runner.outcomes(while_waiting):
            try:
                self._record(outcome)
            except StoreError as error:
                n_kept = sum(map(self._keep, [outcome, *runner.finished()]))
                kept = f" {n_kept} finished results wait in {resuming.UNSAVED}/." if n_kept else ""
                raise StoreError(f"{error}{kept}") from None

    def record_ready(self, runner: Runner) -> None:
        """With a moment left before the exit: to disk, which is far quicker than the store."""
        for outcome in runner.finished():
            self._keep(outcome)

    def _record(self, outcome: Outcome) -> None:
        trial = outcome.trial
        with interruption.deferred():
            if outcome.result is not None:
                entry = self.store.save(self.label(trial), outcome.result, outcome.curves_csv)
                self.sweep.entries.append(entry)
            else:
                terminal.warn(f"Failed: {trial.name}: {outcome.error}")
                self.sweep.failures.append((trial.name, outcome.error))
                self.store.save_failure(
                    self.label(trial), trial.fingerprint, trial.config, outcome.error
                )

    def _keep(self, outcome: Outcome) -> bool:
        result = outcome.result
        return result is not None and resuming.keep_unsaved(self.folder, result, outcome.curves_csv)
