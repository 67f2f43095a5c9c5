import os
import pickle
import shlex
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import hydra
import pytest
from command import QUICK, nnexp, runs_in
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.singleton import Singleton
from omegaconf import OmegaConf
from studies import trials_of

from nnexp import NeuralNetworkClassifier
from nnexp.checks import InputError
from nnexp.cli.arguments import parse
from nnexp.cli.planning import read_command
from nnexp.config import CONF, as_typed, overrides_of
from nnexp.models.network import NETWORK_KEYS
from nnexp.report.advice import as_command

TABLE = "prix (€),größe,y\n" + "".join(f"{n / 7},{n % 5},{n % 2}\n" for n in range(40))


def typed(trial):
    return {key: as_typed(value) for key, value in overrides_of(trial.config).items()}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def test_config_and_estimator_have_the_same_defaults():
    defaults = {
        f.name: f.default for f in fields(NeuralNetworkClassifier) if f.name in NETWORK_KEYS
    }
    assert trials_of("")[0].config.items() >= defaults.items()


@pytest.mark.parametrize(
    "command",
    [
        "dataset=moons,xor dataset.noise=0.1,0.2 hidden=1,[4,2] batch_size=null",
        "class_weight={0:2},balanced width=${epochs} epochs=range(2,4)",
        "dataset=glob(b*) ++width=3,4",
    ],
)
def test_quick_composition_equals_hydras(command):
    jobs = read_command(parse(["-m", *command.split()])).grid
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        parser = OverridesParser.create(GlobalHydra.instance().config_loader())
        (rows,) = BasicSweeper.split_arguments(parser.parse_overrides(command.split()), None)
        configs = [hydra.compose("config", row) for row in rows]
    assert len(jobs) >= 4
    assert [config for config, _ in jobs] == [
        OmegaConf.to_container(c, resolve=True) for c in configs
    ]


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
        ("-m references=svm,linear", "references cannot be swept"),
        ("figures=maybe", "figures must be"),
        ("params=3", "params must be"),
        ("-m width=range(1,1000000000000)", "999,999,999,999 configurations"),
        (
            "-m dataset=iris,wine tracking.experiment=${dataset.name}",
            "'iris' for one .*'wine'.*one value",
        ),
        ("experiment=width n_jobs=${width}", "n_jobs is 1 for one job and 2 for another"),
        ("-m seed=1,2 tracking.uri=sqlite:///${seed}.db", "tracking.uri is"),
        ("-m --run", "not allowed with"),
        ("-sc install=dos", "bash, zsh or fish"),
        ("-cn nothing", "no nothing.yaml"),
        ("experiment=nothing.yaml", "Cannot read .*nothing.yaml"),
        ("n_jobs=0", "n_jobs must be"),
        ("hidden=2 width=1000000", "parameters needs .* GB"),
        ("epochs=1000000000", "epochs must be 2,000,000 at most"),
        ("dataset=os.nothing", "dataset: cannot import os.nothing"),
        ("dataset=os.getcwd", r"a function that returns \(X, y\)"),
        ("dataset=iris train_size=91", "between 3 and 90"),
        ("dataset=diabetes label_noise=0.1", "label_noise needs classes"),
        ("dataset=diabetes loss=cross_entropy", "loss must be one of"),
        ("class_weight={cat:2}", "a key of class_weight"),
        ("dataset=file", "needs dataset.path"),
        ("tracking.uri=./mlruns", "tracking.uri must be a database"),
        ("width=${nothing}", "nothing"),
        ("reprot", "neither key=value.* Did you mean python -m nnexp report"),
        ("--quickly", "neither key=value nor a command. See --help"),
        ("-m hidden=1, 2", "neither key=value nor a command. See --help"),
        ("model=svm", "model is not a key. --help"),
        ("batch=8", "Did you mean batch_size"),
        ("activation=Relu", "Did you mean relu"),
        ("optimizer=SGD", "Did you mean sgd"),
        ("optimizer=AdamW", "Did you mean adam with weight_decay="),
        ("init=xavier", "Did you mean glorot"),
        ("scale=xavier", r"got 'xavier'\.$"),
        ("dataset=moons noise=0.3", r"Did you mean dataset\.noise"),
        ("dataset=moons dataset.nois=0.3", r"Did you mean dataset\.noise"),
        ("dataset.epochs=3", "Did you mean epochs"),
        ("uri=x", r"Did you mean tracking\.uri"),
        ("dataset.target=y", r"It goes with dataset=file\."),
        ("dataset=table.csv", r"Did you mean dataset\.path=table\.csv"),
        ("dataset=my/rows.XLSX", r"Did you mean dataset\.path=my/rows\.XLSX"),
        ("dataset=os.csv", "cannot import os.csv"),
        ("--epochs 10", r"Did you mean epochs=10\?"),
        ("-m width=1,2 --batch-size=8 seed=1", r"Did you mean batch_size=8\?"),
        ("--lr 0.1", r"Did you mean learning_rate=0.1\?"),
        ("--dry-run width=2", r"Did you mean dry_run=true\?"),
        ("epochs 10", r"Did you mean epochs=10\?"),
    ],
)
def test_bad_input_gets_a_short_message(command, message):
    with pytest.raises(InputError, match=message) as refusal:
        trials_of(command)
    assert len(str(refusal.value).splitlines()) <= 2


@pytest.mark.slow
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
    (trial,) = read_command(parse(["-m", "dataset=file", f"dataset.path={name}"])).trials()
    assert trial.dataset.name == name
    suggested = as_command(overrides_of(trial.config))
    again = read_command(parse(shlex.split(suggested)[3:]))
    assert [config for config, _ in again.grid] == [trial.config]


def test_regression_with_one_validation_row_is_refused(here):
    rows = "".join(f"{n % 7},{n % 11},{n * n / 7}\n" for n in range(40))
    write({"a.csv": f"a,b,y\n{rows}", "b.csv": "a,b,y\n0.5,2,3.5\n"})
    with pytest.raises(InputError, match="val_path has one usable row"):
        trials_of("dataset.path=a.csv dataset.val_path=b.csv")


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


@pytest.mark.parametrize(
    ("option", "folder", "suffix"),
    [("mine", "experiments", "yaml"), ("my studies/mine.yml", "my studies", "yml")],
)
def test_experiment_extends_a_sibling_that_extends_a_built_in_one(here, option, folder, suffix):
    write(
        {
            f"{folder}/mine.{suffix}": "defaults: [override /dataset: xor, base]\nl2: 0.5",
            f"{folder}/base.{suffix}": "defaults: [regimes, _self_]\nl2: 0.1\nepochs: 7",
        }
    )
    trials = trials_of(f"'experiment={option}'")
    assert [trial.name for trial in trials] == ["width=1", "width=4", "width=96"]
    config = trials[0].config
    assert (config["l2"], config["epochs"], config["activation"]) == (0.5, 7, "tanh")
    assert config["dataset"]["name"] == "xor"


@pytest.mark.parametrize("option", ["regimes", "experiments/regimes.yaml"])
def test_experiment_extends_the_built_in_one_that_it_replaces(here, option):
    write({"experiments/regimes.yaml": "defaults: [regimes]\nepochs: 7"})
    assert [trial.config["epochs"] for trial in trials_of(f"experiment={option}")] == [7] * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("defaults: [other]", "include each other"),
        ("defaults: [bsae]", "bsae"),
        ("defaults: other", "must be a list"),
        ("defaults: [{a: 1, b: 2}]", "Too many keys"),
        ("a: [", "Cannot read .*mine.yaml"),
    ],
)
def test_faulty_experiment_file_is_refused(here, text, message):
    write({"experiments/mine.yaml": text, "experiments/other.yaml": "defaults: [mine]"})
    with pytest.raises(InputError, match=message):
        trials_of("experiment=mine")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mine", "config"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {}),
        ("defaults: [config, _self_]", {}),
        ("tracking: {experiment: own}", {"tracking.experiment": "own"}),
        ("defaults: [dataset: wine]", {"dataset": "wine"}),
        ("defaults: [config, override dataset: wine, _self_]", {"dataset": "wine"}),
        (
            "defaults: [dataset: xor]\ndataset: {noise: 0.5}",
            {"dataset": "xor", "dataset.noise": "0.5"},
        ),
        ("defaults: [shared]", {"dataset": "iris", "epochs": "7"}),
        ("defaults: [shared, dataset: wine]", {"dataset": "wine", "epochs": "7"}),
        ("defaults: [experiment: short]\nepochs: 9", {"dataset": "iris", "epochs": "2"}),
        ("defaults: [override hydra/job_logging: disabled]", {}),
        ("hydra: {searchpath: [more]}\ndefaults: [far]", {"l2": "0.5"}),
    ],
)
def test_own_primary_config_need_only_say_what_differs(here, name, text, expected):
    write(
        {
            f"conf/{name}.yaml": f"{text}\nhidden: 3",
            "conf/shared.yaml": "defaults: [dataset: iris]\nepochs: 7",
            "conf/experiments/short.yaml": "defaults: [override /dataset: iris]\nepochs: 2",
            "more/far.yaml": "l2: 0.5",
        }
    )
    (trial,) = trials_of(f"--config-dir conf -cn {name} width=5")
    assert typed(trial) == {"hidden": "3", "width": "5", **expected}


def test_experiment_and_command_line_override_a_copy_of_the_built_in_config(here):
    shutil.copy(CONF / "config.yaml", here)
    assert [t.config for t in trials_of("-cd . experiment=regimes dataset=xor")] == [
        t.config for t in trials_of("experiment=regimes dataset=xor")
    ]


def test_config_dir_may_hold_unrelated_files(here):
    write({".venv/lib/a.yaml": "{{ a", "compose.yaml": "- a", "width/notes.txt": ""})
    assert typed(trials_of("--config-dir . width=3")[0]) == {"width": "3"}


@pytest.mark.slow
def test_what_launchers_send_to_workers_holds_no_secret(here, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | {"PORT": "1"})
    write({"experiments/mine.yaml": "tracking:\n  uri: http://me:hunter2@127.0.0.1:${oc.env:PORT}"})
    plan = read_command(parse(["experiment=mine"]))
    assert plan.location.uri == "http://me:hunter2@127.0.0.1:1"
    assert b"hunter2" not in pickle.dumps(Singleton.get_state()["instances"])
    assert "hunter2" not in OmegaConf.to_yaml(plan.base)
    shown = nnexp(here, "experiment=mine --cfg job --resolve", PORT="1").stdout
    assert "http://***@127.0.0.1:1" in shown


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_edit_during_a_sweep_does_not_reach_it(here, launcher):
    if launcher == "joblib":
        pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    edit = """
from pathlib import Path
from hydra.experimental.callback import Callback

class Edit(Callback):
    def on_multirun_start(self, config, **more):
        Path("experiments/base.yaml").write_text("l2: 0.25")
"""
    mine = "defaults: [base]\nhydra: {callbacks: {edit: {_target_: edit.Edit}}}"
    write({"edit.py": edit, "experiments/mine.yaml": mine, "experiments/base.yaml": "l2: 0.5"})
    nnexp(here, f"-m experiment=mine {QUICK} width=2,3 hydra/launcher={launcher}")
    assert Path("experiments/base.yaml").read_text() == "l2: 0.25"
    assert [run.data.params["l2"] for run in runs_in(here)] == ["0.5", "0.5"]


def test_run_key_may_refer_to_what_all_jobs_share(here):
    write({"experiments/mine.yaml": "hydra: {sweeper: {params: {dataset: wine, seed: '1,2'}}}"})
    plan = read_command(parse(["-m", "experiment=mine", "tracking.experiment=${dataset.name}"]))
    assert plan.location.experiment == "wine"
    plan = read_command(parse(["-m", "seed=1,2", "tracking.experiment=at-${now:%f}"]))
    assert {config["tracking"]["experiment"] for config, _ in plan.grid} == {
        plan.location.experiment
    }


@pytest.mark.parametrize("key", ["id", "num"])
def test_jobs_are_numbered(key):
    seed = f"seed=${{hydra:job.{key}}}"
    assert [trial.data.seed for trial in trials_of(f"-m width=1,2,3 {seed}")] == [0, 1, 2]
    assert [trial.data.seed for trial in trials_of(f"--run {seed}")] == [0]


@pytest.mark.parametrize("value", ["größe,prix (€)", "[01,2]", "null"])
def test_categorical_is_parsed_like_drop(value):
    drop, categorical = parse([f"dataset.drop={value}", f"dataset.categorical={value}"]).overrides
    assert categorical == drop.replace("drop", "categorical")


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")
def test_tab_completes_in_bash(here):
    write({"experiments/mine.yaml": "", "conf/dataset/mine.yaml": "name: wine"})
    expected = {
        "nnexp -m hidden=1,2 wi": "width=",
        "nnexp experiment=mi": "experiment=mine",
        "nnexp -cd conf dataset=m": "dataset=mine dataset=modular dataset=moons",
        "nnexp dataset.path=a.csv dataset.ta": "dataset.target= dataset.task=",
        "nnexp --con": "",
    }
    script = """
        eval "$(nnexp -sc install=bash)"
        function=$(complete -p nnexp | sed 's/.*-F //; s/ .*//')
        for COMP_LINE; do
            typed=($COMP_LINE); COMP_CWORD=$((${#typed[@]} - 1))
            $function; echo "${COMPREPLY[*]}"; COMPREPLY=()
        done
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script, "bash", *expected],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert (done.stdout.splitlines(), done.stderr) == (list(expected.values()), "")


def test_cfg_shows_the_config_of_a_multirun_command(here):
    assert nnexp(here, "-m width=5 --cfg job -p width").stdout == "5\n"
