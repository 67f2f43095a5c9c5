"""The configurations that Python and the command line ask for."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from command import QUICK, nnexp
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from nnexp import NeuralNetworkClassifier
from nnexp.cli.arguments import parse
from nnexp.cli.planning import read_command
from nnexp.config import default_values, flatten, overrides_of
from nnexp.python.keywords import grid_of

DEPTHS = [({"max_depth": depth}, {"params.max_depth": depth}) for depth in (1, 4, None)]
EXPERIMENT = "hydra: {mode: MULTIRUN, sweeper: {params: {params.max_depth: '1,4,null'}}}"


def params_in(grid):
    return [(config["params"], swept) for config, swept in grid]


def typed(command):
    return read_command(parse(shlex.split(command))).grid


@pytest.mark.parametrize(
    "command",
    [
        "-m params.max_depth=1,4,null",
        "-m +params.max_depth=1,4,null",
        "-m params.max_depth=1,4,null seed=${hydra:job.num}",
        "experiment=mine.yaml",
    ],
)
def test_params_on_the_command_line(here, command):
    Path("mine.yaml").write_text(EXPERIMENT)
    assert params_in(typed(command)) == DEPTHS


@pytest.mark.parametrize(
    ("experiment", "keywords"),
    [
        (None, {"params": {"max_depth": [1, 4, None]}}),
        (None, {"params.max_depth": np.array([1, 4, None])}),
        ("mine.yaml", {}),
    ],
)
def test_params_in_python(here, experiment, keywords):
    Path("mine.yaml").write_text(EXPERIMENT)
    assert params_in(grid_of(experiment, keywords)) == DEPTHS


def test_typed_params_join_a_files(here):
    Path("mine.yaml").write_text("params: {a: 1, b: '${width}'}")
    assert params_in(typed("experiment=mine.yaml params.c=[2]")) == [
        ({"a": 1, "b": 32, "c": [2]}, {})
    ]
    assert nnexp(here, "params.max_depth=4 --cfg job -p params").stdout.endswith("max_depth: 4\n")


@pytest.mark.parametrize("experiment", [None, "mine.yaml"])
def test_objects_pass_untouched(here, experiment):
    Path("mine.yaml").write_text("epochs: ${width}")
    net = NeuralNetworkClassifier()
    estimators = [make_pipeline(net), RandomForestClassifier(), DecisionTreeClassifier, net, "svm"]
    keywords = {"params": {"sizes": (3, 2), "inner": net}, "references": ["svm", "linear"]}
    grid = grid_of(experiment, keywords | {"estimator": estimators, "width": 7})
    for (config, swept), estimator in zip(grid, estimators, strict=True):
        assert config["estimator"] == estimator
        assert swept == {"estimator": estimator}
        assert config["params"]["sizes"] == (3, 2)
        assert config["params"]["inner"] is net
        assert config["references"] == ["svm", "linear"]
        assert config["epochs"] == (7 if experiment else 100)
    assert len(grid_of(experiment, {"estimator": estimators[0]})) == 1


def test_params_are_flattened_by_name():
    config = default_values("digits")
    assert not [key for key in flatten(config) if key.startswith("params")]
    changed = config | {"params": {"name": "a", "max_depth": None}, "figures": True}
    assert overrides_of(changed) == {"params.name": "a", "params.max_depth": None}


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_params_reach_a_launchers_jobs(here, launcher):
    if launcher == "joblib":
        pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    command = f"-m {QUICK} params.max_depth=4 hydra/launcher={launcher} hydra.sweep.dir=out"
    nnexp(here, f"{command} estimator=sklearn.tree.DecisionTreeClassifier")
    assert "max_depth: 4" in Path("out/0/.hydra/config.yaml").read_text()
