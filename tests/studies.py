"""Run a command's sweep in this process, without a store."""

import shlex

from nnexp import sweeps
from nnexp.cli.arguments import parse
from nnexp.cli.planning import read_command
from nnexp.data.preparing import prepare
from nnexp.data.splitting import draw_split
from nnexp.report.progress import Progress
from nnexp.study.fitting import Fitter
from nnexp.study.results import Origin, Sweep
from nnexp.study.store import Store


def trials_of(command):
    return read_command(parse(shlex.split(command))).trials()


def run(command, n_jobs=2):
    trials = trials_of(command)
    sweep = sweeps.run(
        Sweep(Origin(command), len(trials)), trials, Store(), Progress(), n_jobs=n_jobs
    )
    assert sweep.failures == []
    return sweep


def trained(command):
    """Without the verdicts and the winner, which take longer than a tiny sweep's training."""
    trials = trials_of(command)
    sweep = Sweep(Origin(command), len(trials))
    with Fitter(2) as fitter:
        sweep = sweeps.train_and_save(sweep, trials, Store(), fitter, Progress())
    assert sweep.failures == []
    return sweep


def first_rows(trial):
    return prepare(trial.dataset, draw_split(trial.dataset, trial.data, 0), trial.data)


def verdicts_of(command):
    return [entry.verdict for entry in run(command).entries]
