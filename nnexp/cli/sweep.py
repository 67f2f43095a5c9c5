"""The main command: one configuration, or a sweep."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from nnexp.cli import interruption
from nnexp.cli.arguments import Arguments, parse
from nnexp.imports import BEFORE_SKOPS, preload
from nnexp.report.files import FigureWorker
from nnexp.tracking.location import NothingStoredError, StoreError
from nnexp.tracking.process import StoreProcess
from nnexp.workers import ONE_BLAS_THREAD


def run(typed: list[str]) -> int:
    arguments = parse(typed)
    if arguments.hydra_flags:
        from nnexp.cli.launching import ask_hydra

        return ask_hydra(arguments)
    os.environ |= ONE_BLAS_THREAD | os.environ  # a fit uses one; the others would spin
    interruption.set_farewell(arguments.how_to_resume())
    # First, so that they import MLflow and the renderer while this process imports the rest.
    with StoreProcess() as mlflow, FigureWorker(after=mlflow) as worker:
        return _sweep(arguments, mlflow, worker)


def _sweep(arguments: Arguments, mlflow: StoreProcess, worker: FigureWorker) -> int:
    preload(BEFORE_SKOPS, "nnexp.cli.planning")
    from nnexp.cli.planning import make_plan

    plan = make_plan(arguments)  # a typo does not wait for the seconds of imports below

    preload("nnexp.sweeps", "nnexp.report.page")
    from nnexp import sweeps
    from nnexp.cli import launching, output
    from nnexp.report import terminal
    from nnexp.report.page import Report
    from nnexp.report.progress import Progress
    from nnexp.study.fingerprints import is_complete
    from nnexp.study.results import Sweep
    from nnexp.tracking.store import MlflowStore

    trials, progress, resume = (
        plan.trials(),
        Progress(answer=terminal.show_answer),
        plan.base.resume,
    )
    progress.describe_data(trials)
    if plan.base.dry_run and not plan.is_grid:
        progress.say(f"The sweeper would choose values of {', '.join(trials[0].swept)}.")
        return 0
    if plan.base.dry_run:
        with suppress(NothingStoredError):
            runs = mlflow.connect(plan.location).runs() if resume else []
            done = {run.fingerprint for run in runs if run.status == "FINISHED"}
            done = set(filter(is_complete, done))
            trials = [trial for trial in trials if trial.fingerprint not in done]
        progress.list_trials(trials, plan.location)
        return 0

    worker.warm_up(trials)
    sweep = Sweep(arguments.command(), len(trials) if plan.is_grid else 0)
    with (
        output.output_folder(plan, arguments, Path.cwd()) as folder,
        MlflowStore(mlflow.connect, plan.location) as store,
    ):
        launch = partial(launching.launch, arguments, plan, folder, mlflow)
        try:
            sweeps.run(
                sweep,
                trials,
                store,
                progress,
                n_jobs=plan.base.n_jobs,
                resume=resume,
                train=launch if plan.needs_hydra else None,
                start_report=lambda sweep: Report(sweep, folder, worker).write,
            )
            store.flush()
        except StoreError as error:
            if sweep.entries:
                error.add_note(arguments.how_to_resume())
            raise
    terminal.show_places(sweep, folder / "report.html")
    return 1 if sweep.failures else 0
