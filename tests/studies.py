"""Run a command's sweep in this process, without a store."""

import shlex

from nnexp import sweeps
from nnexp.cli.arguments import parse
from nnexp.cli.planning import read_command
from nnexp.report.progress import Progress
from nnexp.study.results import Sweep
from nnexp.study.running import Pool
from nnexp.study.store import Store


def trials_of(command):
    return read_command(parse(shlex.split(command))).trials()


def run(command, n_jobs=2):
    trials = trials_of(command)
    sweep = sweeps.run(Sweep(command, len(trials)), trials, Store(), Progress(), n_jobs=n_jobs)
    assert sweep.failures == []
    return sweep


def trained(command):
    """Without the verdicts and the winner, which take longer than a tiny sweep's training."""
    trials = trials_of(command)
    sweep = Sweep(command, len(trials))
    with Pool(2) as pool:
        sweeps.train_and_save(sweep, trials, Store(), pool, Progress())
    assert sweep.failures == []
    return sweep


def verdicts_of(command):
    return [entry.verdict for entry in run(command).entries]
