"""Run the jobs through Hydra itself, for its other launchers, sweepers and callbacks.

Each job records its own run, wherever it executes. The sweep is then read back from the store.
"""

import argparse
import io
import math
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from nnexp.cli import configs, interruption
from nnexp.cli.arguments import Arguments, for_completion, quoted
from nnexp.cli.planning import Command, resolve
from nnexp.config import Config
from nnexp.secrets import redact
from nnexp.study.results import Failure, Sweep
from nnexp.tracking.location import Location, StoreError
from nnexp.tracking.process import StoreProcess

if TYPE_CHECKING:
    from nnexp.report.progress import Progress
    from nnexp.study.fitting import Fitter
    from nnexp.study.trial import Trial


@dataclass(frozen=True)
class Task:
    """An ordinary Hydra task: trains one configuration and returns its mean validation loss.

    Launchers pickle it, some of them to disk, so it holds no address with a password.
    """

    sweep: Sweep  # without entries
    experiment: str
    first: Config  # the first job's value of each swept key
    is_grid: bool
    folder: Path
    n_threads: int | None  # None is the cores that the scheduler gave this job
    done: dict[str, float]  # by fingerprint

    def __call__(self, config: DictConfig) -> float:
        from nnexp.cli.main import quiet_libraries

        quiet_libraries()
        from nnexp.report.progress import Progress
        from nnexp.study.fitting import Fitter
        from nnexp.study.trial import Trial
        from nnexp.sweeps import train_and_save
        from nnexp.tracking.client import Client
        from nnexp.tracking.store import MlflowStore

        sys.path.append(str(self.folder))
        values, swept = resolve(config, list(self.first), dict(HydraConfig.get().runtime.choices))
        trial = Trial(values, swept, _loader_in(self.folder))
        if trial.fingerprint not in self.done:
            unused = [key for key in swept if key not in trial.given_swept]
            if self.is_grid and any(swept[key] != self.first[key] for key in unused):
                return math.nan  # another job trains the same configuration
            location = Location.of(config.tracking.uri, self.experiment, self.folder)
            n_threads = self.n_threads or int(os.environ.get("SLURM_CPUS_PER_TASK", 1))
            with MlflowStore(Client, location, self.folder) as store, Fitter(n_threads) as fitter:
                trained = train_and_save(self.sweep, [trial], store, fitter, Progress())
            losses = [entry.result.val_loss for entry in trained.entries]
            self.done[trial.fingerprint] = min(losses, default=float("inf"))
        return self.done[trial.fingerprint]


def launch(
    arguments: Arguments,
    command: Command,
    output: Path,
    mlflow: StoreProcess,
    sweep: Sweep,
    trials: list[Trial],
    store: Any,
    fitter: Fitter,
    _progress: Progress,
) -> Sweep:
    """Train `trials` as Hydra's jobs, and add to `sweep` what they stored."""
    from nnexp.study.trial import Trial
    from nnexp.tracking.reading import read_sweep

    store.save_views()
    store.flush()
    is_sequential = (
        not command.is_multirun or "BasicLauncher" in command.base.hydra.launcher._target_
    )
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    _compile_for_workers(trials)
    task = Task(
        replace(sweep, entries=[], failures=[]),
        command.location.experiment,
        command.grid[0][1],
        command.is_grid,
        Path.cwd(),
        fitter.n_threads if is_sequential else command.base.n_jobs,
        {entry.result.fingerprint: entry.result.val_loss for entry in sweep.entries},
    )
    folder = f"hydra.{'sweep' if command.is_multirun else 'run'}.dir={quoted(str(output))}"
    trouble, failures = "It left no run.", list(sweep.failures)
    try:
        _run_hydra(lambda config: task(config), arguments, [folder])
    except KeyboardInterrupt:  # end this machine's workers, and mark the runs they were writing
        interruption.kill_children(sparing=mlflow.pid)
        for run in store.client.runs(sweep=sweep.id):
            store.client.mark_killed(run)
        raise
    except StoreError:
        raise
    except Exception as error:  # a job was lost with its worker; the others still count
        trouble = redact(f"{type(error).__name__}: {str(error).strip()[-300:]}")
        if not command.is_grid:
            failures.append(Failure("the sweeper", trouble))

    stored, entries = read_sweep(store.client, sweep.id), list(sweep.entries)
    found = {entry.result.fingerprint: entry for entry in stored.entries}
    for entry in sweep.entries:
        found.pop(entry.result.fingerprint, None)
    failures += stored.failures
    failed, planned = {it.name for it in failures}, {it.fingerprint: it for it in trials}
    for fingerprint, entry in found.items():
        if fingerprint in planned:
            trial = planned.pop(fingerprint)
        else:  # a sweeper chose it
            trial = Trial(entry.result.config, entry.swept, _loader_in(Path.cwd()))
        entries.append(replace(entry, trial=trial))
    if command.is_grid:
        failures += [
            Failure(it.name, trouble, it.swept) for it in planned.values() if it.name not in failed
        ]
    return replace(sweep, entries=entries, failures=failures)


@cache
def _loader_in(folder: Path) -> Any:
    """A worker reads a table once for all its jobs."""
    from nnexp.data.sources import Loader

    return Loader(folder)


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
    words = ["nnexp", "hydra.job.name=nnexp"]
    if not arguments.is_multirun:
        words += ["hydra.job.id=0", "hydra.job.num=0"]
    elif not arguments.hydra_flags:
        words.insert(1, "--multirun")
    environment = {} if explains_errors else {"HYDRA_FULL_ERROR": "1"}
    with (
        patch.object(sys, "argv", [*words, *arguments.overrides, *more]),
        patch.dict(os.environ, environment),
        # argparse refuses one of Hydra's help texts, which is not a string.
        patch.object(argparse.ArgumentParser, "_check_help"),
    ):
        hydra.main(None, arguments.config_name, "1.3")(task)()


def _compile_for_workers(trials: list[Trial]) -> None:
    """Fill the cache on disk once, rather than have every worker compile at the same time."""
    import numpy as np

    from nnexp import NeuralNetworkRegressor
    from nnexp.engine.parts import is_own

    X = np.eye(2, dtype=np.float32)
    configs = [trial.config for trial in trials if trial.is_network]
    for activation, optimizer in {(it["activation"], it["optimizer"]) for it in configs}:
        if is_own(activation) or is_own(optimizer):  # which every process compiles for itself
            activation, optimizer = "relu", "adam"
        net = NeuralNetworkRegressor(activation=activation, optimizer=optimizer, epochs=1)
        net.fit(X, X).predict(X)
