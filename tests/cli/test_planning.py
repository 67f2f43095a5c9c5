from dataclasses import fields
from pathlib import Path

import pytest
from studies import trials_of

from nnexp import NeuralNetworkClassifier
from nnexp.checks import InputError
from nnexp.cli.arguments import parse
from nnexp.cli.planning import compose_one, job_of, make_plan
from nnexp.cli.trials import trial_of
from nnexp.study.trial import NETWORK_KEYS

TABLE = "prix (€),größe,y\n" + "".join(f"{n / 7},{n % 5},{n % 2}\n" for n in range(40))


def trials_of_jobs(plan):
    return [trial_of(job, Path.cwd()) for job in plan.jobs]


def test_config_and_estimator_have_the_same_defaults():
    defaults = {
        f.name: f.default for f in fields(NeuralNetworkClassifier) if f.name in NETWORK_KEYS
    }
    assert trials_of("")[0].network == defaults


@pytest.mark.parametrize(
    "command",
    [
        "dataset=moons,xor dataset.noise=0.1,0.2 hidden=1,[4,2] batch_size=null",
        "class_weight={0:2},balanced width=${epochs} epochs=range(2,4)",
        "dataset=glob(b*) ++width=3,4",
    ],
)
def test_quick_composition_equals_hydras(command):
    plan = make_plan(parse(["-m", *command.split()]))
    assert len(plan.jobs) >= 4
    for job, trial in zip(plan.jobs, trials_of_jobs(plan), strict=True):
        overrides = [f"{key}={text}" for key, text in trial.overrides.items()]
        assert job_of(compose_one(parse(overrides)), [], {}).config == job.config


@pytest.mark.parametrize(
    "command",
    [
        "-m dataset=iris hidden=1,2",
        "dataset=iris -m hidden=1,2",
        "dataset=iris hidden=1,2 --multirun",
    ],
)
def test_multirun_flag_stands_anywhere_and_runs_are_named_for_what_varies(command):
    assert [trial.name for trial in trials_of(command)] == ["hidden=1", "hidden=2"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("hidden=-1", "hidden must be a number of layers"),
        ("-m activation=relu,rleu", "activation must be one of sigmoid, .* Did you mean relu"),
        ("dataset=iriss", "dataset must be one of blobs, .* Did you mean iris"),
        ("experiment=dept", "Did you mean depth"),
        ("depth=3", "depth is not a key. Did you mean hidden"),
        ("+depth=3", "depth is not a key"),
        ("~width", "width is missing"),
        ("dataset.noise=1", "dataset.noise is not a key of this data set"),
        ("-m hidden=range(0)", "sweep is empty"),
        ("-m hidden=", "hidden must be"),
        ("hidden=1,2", "add -m"),
        ("hidden=[1", r"Cannot understand hidden=\[1"),
        ("-m width=range(1,5000) epochs=range(1,5000)", "24,990,001 configurations.*20,000"),
        ("-m n_jobs=1,2", "n_jobs cannot be swept"),
        ("n_jobs=0", "n_jobs must be"),
        ("dataset=iris train_size=91", "between 3 and 90"),
        ("dataset=diabetes label_noise=0.1", "label_noise needs classes"),
        ("dataset=diabetes loss=cross_entropy", "loss must be one of"),
        ("class_weight={cat:2}", "a key of class_weight"),
        ("dataset=file", "needs dataset.path"),
        ("tracking.uri=./mlruns", "tracking.uri must be a database"),
        ("width=${nothing}", "nothing"),
        ("reprot", "neither key=value"),
        ("--fast", "unrecognized arguments"),
    ],
)
def test_bad_input_gets_a_short_message(command, message):
    with pytest.raises(InputError, match=message) as refusal:
        trials_of(command)
    assert len(str(refusal.value).splitlines()) <= 2


@pytest.mark.parametrize(
    "name",
    [
        "données.csv",
        "data (1).csv",
        "a=b.csv",
        "a,b.csv",
        "it's.csv",
        r"C:\new\t.csv",
        "${x}.csv",
        "1e3",
        "~x.csv",
        "[a].csv",
    ],
)
def test_path_works_as_typed_and_in_the_suggested_command(here, name):
    Path(name).write_text(TABLE, "utf-8")
    (trial,) = trials_of_jobs(make_plan(parse(["-m", "dataset=file", f"dataset.path={name}"])))
    assert trial.dataset.name == name
    again = make_plan(parse(["-m", *(f"{key}={text}" for key, text in trial.overrides.items())]))
    assert [job.config for job in again.jobs] == [trial.config]


def test_home_folder_two_files_and_column_names(here, monkeypatch):
    monkeypatch.setenv("HOME", str(here))
    for name in ("a.csv", "é.csv"):
        Path(name).write_text(TABLE, "utf-8")
    trials = trials_of(
        "-m dataset=file dataset.path=~/a.csv,é.csv 'dataset.target=prix (€)' dataset.drop=[größe]"
    )
    assert [(t.dataset.name, t.dataset.target, list(t.dataset.X)) for t in trials] == [
        ("a.csv", "prix (€)", ["y"]),
        ("é.csv", "prix (€)", ["y"]),
    ]


@pytest.mark.parametrize("option", ["mine", "experiments/mine.yaml"])
def test_own_experiment_file(here, option):
    Path("experiments").mkdir()
    sweep = "hydra: {mode: MULTIRUN, sweeper: {params: {width: '2,3'}}}"
    Path("experiments/mine.yaml").write_text(f"defaults: [override /dataset: wine]\n{sweep}")
    trials = trials_of(f"experiment={option}")
    assert [(t.dataset.name, t.name) for t in trials] == [("wine", "width=2"), ("wine", "width=3")]

    Path("experiments/mine.yaml").write_text("widht: 3")
    with pytest.raises(InputError, match="Did you mean width"):
        trials_of(f"experiment={option}")


@pytest.mark.parametrize("defaults", ["", "defaults: [config, _self_]\n"])
def test_own_primary_config_need_only_say_what_differs(here, defaults):
    Path("conf").mkdir()
    Path("conf/mine.yaml").write_text(f"{defaults}hidden: 3")
    (trial,) = trials_of("--config-dir conf -cn mine dataset=iris")
    assert trial.overrides == {"dataset": "iris", "hidden": "3"}
