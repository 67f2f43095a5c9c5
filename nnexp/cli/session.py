"""One command's way from checked trials to an answer."""

import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from joblib import cpu_count
from omegaconf import OmegaConf

from nnexp.cli import interruption, launching
from nnexp.cli.arguments import Arguments
from nnexp.cli.planning import Plan
from nnexp.cli.trials import trial_of
from nnexp.report import terminal
from nnexp.report.painters import Painters
from nnexp.study.results import Sweep
from nnexp.study.running import Runner
from nnexp.study.trial import Trial
from nnexp.tracking.location import StoreError

if TYPE_CHECKING:  # MLflow is imported late, while the first networks train
    from nnexp.cli.recording import Recorder


class Session:
    def __init__(self, arguments: Arguments, plan: Plan) -> None:
        self.arguments, self.plan, self.folder = arguments, plan, Path.cwd()
        trials = [trial_of(job, self.folder) for job in plan.jobs]
        for trial in trials:
            trial.check()
        self.trials = list({trial.fingerprint: trial for trial in trials}.values())
        self.n_jobs = min(plan.base.n_jobs or cpu_count(), 256)

    def run(self, painters: Painters) -> int:
        for notes in dict.fromkeys(trial.dataset.notes for trial in self.trials):
            terminal.say(*notes)
        if self.plan.base.dry_run:
            return self._list_trials()
        try:
            recorder = self._train_with_hydra() if self.plan.needs_hydra else self._train_here()
            return self._conclude(recorder, painters)
        except StoreError as error:
            if not hasattr(self, "output"):  # nothing had started
                raise
            raise StoreError(f"{error}\n{self.arguments.how_to_resume()}") from None

    def _train_here(self) -> "Recorder":
        with ExitStack() as stack:
            runner = None
            if not self.plan.base.resume:  # training need not wait for the store to open
                runner = stack.enter_context(Runner(self.trials, self.n_jobs))
            recorder, missing = self._begin()
            runner = runner or stack.enter_context(Runner(missing, self.n_jobs))
            self._write_hydra_files()
            interruption.before_stopping(
                self.arguments.how_to_resume(), partial(recorder.record_ready, runner)
            )
            with terminal.progress_bar(runner.n_fits) as bar:
                recorder.record_all(runner, lambda: bar.update(runner.n_fits_done - bar.n))
        order = {trial.fingerprint: at for at, trial in enumerate(self.trials)}
        recorder.sweep.entries.sort(key=lambda entry: order[entry.result.fingerprint])
        return recorder

    def _train_with_hydra(self) -> "Recorder":
        recorder, _ = self._begin()
        interruption.before_stopping(
            self.arguments.how_to_resume(), partial(launching.abandon, recorder)
        )
        launching.launch(self.arguments, self.plan, self.trials, recorder, self.output, self.n_jobs)
        return recorder

    def _begin(self) -> tuple["Recorder", list[Trial]]:
        """Open the store and the output folder. Returns the trials that are still to train."""
        from nnexp.cli.recording import Recorder
        from nnexp.tracking.store import Store

        sweep = Sweep(
            f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid4().hex[:4]}", self.arguments.command()
        )
        with interruption.deferred():
            store = Store(self.plan.location, create=True)
        recorder = Recorder(store, sweep, self.folder)
        self.output = self._new_output_folder()
        missing = recorder.resume(self.trials) if self.plan.base.resume else self.trials
        if self.plan.base.resume:
            terminal.say(
                f"Resuming: {len(self.trials) - len(missing)} of {len(self.trials)} configurations are done."
            )
        recorder.open_view(self.trials)
        return recorder, missing

    def _conclude(self, recorder: "Recorder", painters: Painters) -> int:
        from nnexp.cli.conclusion import conclude

        conclude(recorder, self.output, painters, self.n_jobs)
        return 1 if recorder.sweep.failures else 0

    def _list_trials(self) -> int:
        done: set[str] = set()
        file = self.plan.location.file
        if self.plan.base.resume and (file is None or file.exists()):
            from nnexp.tracking.store import Store

            runs = Store(self.plan.location).runs()
            done = {run.fingerprint for run in runs if run.status == "FINISHED"}
        missing = [trial for trial in self.trials if trial.fingerprint not in done]
        if not self.plan.is_grid:
            terminal.say(f"The sweeper would choose values of {', '.join(self.trials[0].swept)}.")
            return 0
        terminal.say(*(trial.name for trial in missing))
        n_fits = sum(trial.data.repeats for trial in missing)
        terminal.say(
            f"Would train {len(missing):,} configurations ({n_fits:,} fits) into {self.plan.location}."
        )
        return 0

    def _new_output_folder(self) -> Path:
        """Hydra's folder. One named for the time is made unique, as two commands may share a second."""
        settings = self.plan.base.hydra.sweep if self.plan.is_multirun else self.plan.base.hydra.run
        is_timed = "${now:" in str(settings)
        first = folder = self.folder / settings.dir
        while True:
            try:
                folder.mkdir(parents=True, exist_ok=not is_timed)
            except FileExistsError:
                if not is_timed:
                    raise
                folder = first.with_name(f"{first.name}-{uuid4().hex[:4]}")
            else:
                return folder

    def _write_hydra_files(self) -> None:
        """The record of a command that Hydra would leave, had it launched the jobs itself."""
        config = self.plan.base.copy()
        OmegaConf.set_readonly(config.hydra, False)
        config.hydra.overrides.task = self.arguments.overrides
        name = "multirun.yaml" if self.plan.is_multirun else "config.yaml"
        OmegaConf.save(config, self.output / name)
