"""Run the jobs through Hydra itself, for its other launchers, sweepers and callbacks.

Each job records its own run, wherever it executes. The sweep is then read back from the store.
"""

import io
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from nnexp.cli import configs, interruption
from nnexp.cli.arguments import Arguments, for_completion, quoted
from nnexp.cli.planning import Plan, job_of
from nnexp.tracking.clerk import Clerk
from nnexp.tracking.location import Location, StoreError, redact

if TYPE_CHECKING:
    from nnexp.cli.recording import Recorder
    from nnexp.study.trial import Trial


@dataclass(frozen=True)
class Task:
    """An ordinary Hydra task: trains one configuration and returns its mean validation loss.

    Launchers pickle it, some of them to disk, so it holds no address with a password.
    """

    sweep_id: str
    command: str
    keys: list[str]
    folder: Path
    n_threads: int | None  # None is the cores that the scheduler gave this job
    done: dict[str, float]  # by fingerprint

    def __call__(self, config: DictConfig) -> float:
        from nnexp.cli.main import quiet_libraries

        quiet_libraries()
        from nnexp.cli.recording import Recorder
        from nnexp.cli.trials import trial_of
        from nnexp.study.results import Sweep
        from nnexp.study.running import Runner
        from nnexp.tracking.store import Store

        sys.path.append(str(self.folder))
        job = job_of(config, self.keys, dict(HydraConfig.get().runtime.choices))
        trial = trial_of(job, self.folder)
        if trial.fingerprint in self.done:
            return self.done[trial.fingerprint]
        location = Location.of(config.tracking.uri, config.tracking.experiment, self.folder)
        recorder = Recorder(Store(location), Sweep(self.sweep_id, self.command), self.folder)
        n_threads = self.n_threads or int(os.environ.get("SLURM_CPUS_PER_TASK", 1))
        with Runner([trial], n_threads) as runner:
            recorder.record_all(runner)
        entries = recorder.sweep.entries
        self.done[trial.fingerprint] = entries[0].result.val_loss if entries else float("inf")
        return self.done[trial.fingerprint]


def launch(
    arguments: Arguments,
    plan: Plan,
    trials: list["Trial"],
    recorder: "Recorder",
    output: Path,
    n_jobs: int,
) -> None:
    """Run the jobs, and fill `recorder.sweep` with what they stored."""
    sweep = recorder.sweep
    is_sequential = not plan.is_multirun or "BasicLauncher" in plan.base.hydra.launcher._target_
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    _compile_for_workers(trials)
    task = Task(
        sweep.id,
        sweep.command,
        list(trials[0].swept),
        recorder.folder,
        n_jobs if is_sequential else plan.base.n_jobs,
        {entry.result.fingerprint: entry.result.val_loss for entry in sweep.entries},
    )
    folder = f"hydra.{'sweep' if plan.is_multirun else 'run'}.dir={quoted(str(output))}"
    trouble = "It left no run."
    try:
        _run_hydra(lambda config: task(config), arguments, [folder])
    except StoreError:
        raise
    except Exception as error:  # a job was lost with its worker; the others still count
        trouble = redact(f"{type(error).__name__}: {str(error).strip()[-300:]}")
        if not plan.is_grid:
            sweep.failures.append(("the sweeper", trouble))

    stored = recorder.store.sweep(sweep.id)
    resumed = {entry.result.fingerprint: entry for entry in sweep.entries}
    found = {entry.result.fingerprint: entry for entry in stored.entries} | resumed
    sweep.failures += stored.failures
    if plan.is_grid:
        failed = {name for name, _ in sweep.failures}
        lost = [t for t in trials if t.fingerprint not in found and t.name not in failed]
        sweep.failures += [(trial.name, trouble) for trial in lost]
        found = {t.fingerprint: found[t.fingerprint] for t in trials if t.fingerprint in found}
    sweep.entries = list(found.values())


def abandon(recorder: "Recorder", clerk: Clerk) -> None:
    """On Ctrl-C: end this machine's workers, and mark the runs that they were writing."""
    interruption.kill_children(sparing=clerk.pids)
    for run in recorder.store.runs(sweep=recorder.sweep.id):
        recorder.store.mark_killed(run)


def ask_hydra(arguments: Arguments) -> int:
    """Answer `--cfg`, `--info`, `--hydra-help` or `--shell-completion`."""
    described = arguments
    if "--shell-completion" in arguments.hydra_flags and "query=" in arguments.overrides[0]:
        described, os.environ["COMP_LINE"] = for_completion(os.environ.get("COMP_LINE", ""))
        if not os.environ["COMP_LINE"]:
            return 0
        arguments = replace(arguments, config_name=described.config_name)
    configs.register(described)
    answer = io.StringIO()
    try:
        with redirect_stdout(answer):
            _run_hydra(lambda _config: None, arguments, arguments.hydra_flags, explains_errors=True)
    finally:  # Hydra exits after its help
        print(*map(redact, answer.getvalue().splitlines()), sep="\n")  # `--resolve` shows addresses
    return 0


def _run_hydra(
    task: Callable[[DictConfig], Any],
    arguments: Arguments,
    more: list[str],
    *,
    explains_errors: bool = False,
) -> None:
    words = [
        "nnexp",
        *["--multirun"] * (arguments.is_multirun and not arguments.hydra_flags),
        "hydra.job.name=nnexp",
        *["hydra.job.id=0", "hydra.job.num=0"] * (not arguments.is_multirun),
        *arguments.overrides,
        *more,
    ]
    environment = {} if explains_errors else {"HYDRA_FULL_ERROR": "1"}
    with patch.object(sys, "argv", words), patch.dict(os.environ, environment):
        hydra.main(None, arguments.config_name, "1.3")(task)()


def _compile_for_workers(trials: list["Trial"]) -> None:
    """Fill the cache on disk once, rather than have every worker compile at the same time."""
    import numpy as np

    from nnexp import NeuralNetworkRegressor

    X = np.eye(2, dtype=np.float32)
    for activation, optimizer in {(t.config["activation"], t.config["optimizer"]) for t in trials}:
        net = NeuralNetworkRegressor(activation=activation, optimizer=optimizer, epochs=1)
        net.fit(X, X).predict(X)
