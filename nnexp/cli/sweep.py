"""The main command: one configuration, or a sweep."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from nnexp.cli import interruption
from nnexp.cli.arguments import Arguments, parse
from nnexp.config import FLAGS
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
    with StoreProcess() as mlflow:  # first, to import MLflow while this process imports the rest
        return _sweep(arguments, mlflow)


def _sweep(arguments: Arguments, mlflow: StoreProcess) -> int:
    from nnexp.cli.planning import read_command

    command = read_command(arguments)  # a typo does not wait for the seconds of imports below

    from nnexp import sweeps
    from nnexp.cli import launching, output
    from nnexp.report import terminal
    from nnexp.report.page import write_report
    from nnexp.report.progress import Progress
    from nnexp.study.fingerprints import is_complete
    from nnexp.study.results import Origin, Sweep
    from nnexp.tracking.store import MlflowStore

    trials, resume = command.trials(), command.base.resume
    progress = Progress(answer=terminal.show_answer)
    typed = dict(word.partition("=")[::2] for word in arguments.typed if "=" in word)
    progress.describe_data(trials, typed)
    if command.base.dry_run and not command.is_grid:
        progress.say(f"The sweeper would choose values of {', '.join(trials[0].swept)}.")
        return 0
    if command.base.dry_run:
        with suppress(NothingStoredError):
            runs = mlflow.connect(command.location).runs() if resume else []
            done = {run.fingerprint for run in runs if run.status == "FINISHED"}
            done = set(filter(is_complete, done))
            trials = [trial for trial in trials if trial.fingerprint not in done]
        progress.list_trials(trials, command.location)
        return 0

    origin = Origin(arguments.command())
    if "experiment" in typed and command.is_grid and arguments.config_dir is None:
        origin = origin._replace(experiment=typed.pop("experiment"))
        origin = origin._replace(typed_keys=[key for key in typed if key not in FLAGS])
    sweep = Sweep(origin, len(trials) if command.is_grid else 0)
    with (
        output.output_folder(command, arguments, Path.cwd()) as folder,
        MlflowStore(mlflow.connect, command.location) as store,
    ):
        launch = partial(launching.launch, arguments, command, folder, mlflow)
        try:
            sweep = sweeps.run(
                sweep,
                trials,
                store,
                progress,
                n_jobs=command.base.n_jobs,
                resume=resume,
                train=launch if command.needs_hydra else None,
                write_report=partial(write_report, folder=folder, figures=command.base.figures),
            )
            store.flush()
        except StoreError as error:
            if store.has_results:
                error.add_note(arguments.how_to_resume())
            raise
    terminal.show_places(sweep, folder / "report.html")
    return 1 if sweep.failures else 0
