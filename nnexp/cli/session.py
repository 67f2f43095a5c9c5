"""One command's way from checked trials to an answer."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

from joblib import cpu_count

from nnexp.cli import interruption, launching
from nnexp.cli.arguments import Arguments
from nnexp.cli.conclusion import conclude
from nnexp.cli.output import new_output_folder, save_config
from nnexp.cli.planning import Plan
from nnexp.cli.recording import Recorder
from nnexp.cli.trials import trial_of
from nnexp.report import terminal
from nnexp.report.painters import Painters
from nnexp.study.results import Sweep
from nnexp.study.running import Runner
from nnexp.tracking.clerk import Clerk
from nnexp.tracking.location import NothingStoredError, StoreError


class Session:
    def __init__(self, arguments: Arguments, plan: Plan, clerk: Clerk) -> None:
        self.arguments, self.plan, self.clerk, self.folder = arguments, plan, clerk, Path.cwd()
        trials = [trial_of(job, self.folder) for job in plan.jobs]
        for trial in trials:
            trial.check()
        self.trials = list({trial.fingerprint: trial for trial in trials}.values())
        self.n_jobs = min(plan.base.n_jobs or cpu_count(), 256)

    def run(self, painters: Painters) -> int:
        for notes in dict.fromkeys(trial.dataset.notes for trial in self.trials):
            terminal.say_wrapped(*notes)
        if self.plan.base.dry_run:
            self._list_trials()
            return 0
        with ExitStack() as stack:
            runner = None
            if not (self.plan.base.resume or self.plan.needs_hydra):  # need not wait for the store
                runner = stack.enter_context(Runner(self.trials, self.n_jobs))
            recorder = self._open_store()
            output = new_output_folder(self.plan, self.folder)
            try:
                missing = recorder.resume(self.trials) if self.plan.base.resume else self.trials
                recorder.open_view(self.trials)
                if self.plan.needs_hydra:
                    self._on_signal(partial(launching.abandon, recorder, self.clerk))
                    launching.launch(
                        self.arguments, self.plan, self.trials, recorder, output, self.n_jobs
                    )
                else:
                    save_config(self.plan, self.arguments, output)
                    self._train(
                        runner or stack.enter_context(Runner(missing, self.n_jobs)), recorder
                    )
                conclude(recorder, output, painters, self.n_jobs)
            except StoreError as error:
                raise StoreError(f"{error}\n{self.arguments.how_to_resume()}") from None
        return 1 if recorder.sweep.failures else 0

    def _open_store(self) -> Recorder:
        with interruption.deferred():
            store = self.clerk.open(self.plan.location, create=True)
        sweep_id = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid4().hex[:4]}"
        return Recorder(store, Sweep(sweep_id, self.arguments.command()), self.folder)

    def _train(self, runner: Runner, recorder: Recorder) -> None:
        self._on_signal(partial(recorder.record_ready, runner))
        with terminal.progress_bar(runner.n_fits, runner.n_fits_done) as bar:
            recorder.record_all(runner, lambda: bar.update(runner.n_fits_done - bar.n))
        order = {trial.fingerprint: at for at, trial in enumerate(self.trials)}
        recorder.sweep.entries.sort(key=lambda entry: order[entry.result.fingerprint])

    def _on_signal(self, tidy: Callable[[], object]) -> None:
        interruption.before_stopping(self.arguments.how_to_resume(), tidy)

    def _list_trials(self) -> None:
        if not self.plan.is_grid:
            terminal.say(f"The sweeper would choose values of {', '.join(self.trials[0].swept)}.")
            return
        done: set[str] = set()
        location = self.plan.location
        if self.plan.base.resume:
            with suppress(NothingStoredError):
                runs = self.clerk.open(location).runs()
                done = {run.fingerprint for run in runs if run.status == "FINISHED"}
        missing = [trial for trial in self.trials if trial.fingerprint not in done]
        n_fits = sum(trial.data.repeats for trial in missing)
        terminal.say(
            *(trial.name for trial in missing),
            f"Would train {len(missing):,} configurations ({n_fits:,} fits) into {location}.",
        )
