"""Run a command's trials in this process, without a store."""

import shlex
from pathlib import Path

from nnexp.cli.arguments import parse
from nnexp.cli.planning import make_plan
from nnexp.cli.trials import trial_of
from nnexp.study.results import Entry, Sweep
from nnexp.study.running import Runner
from nnexp.study.verdict import judge_sweep


def trials_of(command):
    plan = make_plan(parse(shlex.split(command)))
    trials = [trial_of(job, Path.cwd()) for job in plan.jobs]
    for trial in trials:
        trial.check()
    return trials


def run(command, n_jobs=2):
    """The sweep, whose run ids are the runs' names."""
    trials = trials_of(command)
    with Runner(trials, n_jobs) as runner:
        outcomes = {outcome.trial: outcome for outcome in runner.outcomes()}
    assert [outcome.error for outcome in outcomes.values() if outcome.error] == []
    entries = [
        Entry(trial.name, trial.name, trial.swept, outcomes[trial].result) for trial in trials
    ]
    return Sweep("sweep", command, entries)


def verdicts_of(command):
    return list(judge_sweep(run(command)).values())
