"""`nnexp.sweep` with MLflow, beside the command and the user's own MLflow session."""

import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from command import QUICK, client_of, runs_in
from command import nnexp as command
from nbclient import NotebookClient
from sklearn.datasets import load_iris

import nnexp

X, y = load_iris(return_X_y=True)
OWN_SESSION = """
import mlflow, nnexp
mlflow.set_tracking_uri("sqlite:///mine.db")
with mlflow.start_run() as mine:
    nnexp.sweep("iris", epochs=2, repeats=1)
    assert mlflow.active_run().info.run_id == mine.info.run_id
    assert not mlflow.get_run(mine.info.run_id).data.params
"""


def test_sweep_resumes_and_comes_back_whole(here, capsys):
    keys = {"epochs": 9, "activation": (lambda z: np.sin(z), lambda z: np.cos(z))}
    first = nnexp.sweep(X, y, hidden=[0, 1], **keys)
    wider = nnexp.sweep(X, y, hidden=[0, 1, 2], resume=True, **keys)
    assert "2 of 3 configurations are done" in capsys.readouterr().out
    assert wider.id == first.id
    assert {run.info.run_id for run in runs_in(here)} == set(wider.results.run_id)
    loaded = nnexp.load_sweep()
    for table in ("results", "curves", "references"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(wider, table))
    np.testing.assert_array_equal(loaded.model.predict_proba(X), wider.model.predict_proba(X))
    assert repr(loaded) == repr(wider)


@pytest.mark.slow
def test_users_tracking_uri_is_honoured_and_their_run_left_alone(here):
    subprocess.run([sys.executable, "-c", OWN_SESSION], check=True)
    assert len(runs_in(f"sqlite:///{here}/mine.db", "FINISHED")) == 1
    assert not Path("mlflow.db").exists()


@pytest.mark.slow
def test_latest_is_the_users_own_last_started_or_resumed(here):
    def sweep_id(words, user="ada"):
        return command(here, words, LOGNAME=user).stdout.split("Sweep:")[1].split()[0]

    first = sweep_id(f"-m {QUICK} hidden=0,1")
    second = sweep_id(f"{QUICK} width=3")
    assert sweep_id(f"-m {QUICK} hidden=0,1 resume=true") == first
    others = sweep_id(f"-m {QUICK} hidden=0,1 resume=true", "bob")
    assert [sweep_id("report"), sweep_id("report", "bob")] == [first, others]

    (unfinished,) = [run for run in runs_in(here) if run.data.tags["sweep"] == second]
    client_of(here).update_run(unfinished.info.run_id, "KILLED")
    listed = command(here, "list").stdout
    heads = [line.split() for line in listed.splitlines() if not line.startswith(" ")]
    assert [(words[0], *words[3:5]) for words in heads] == [
        (others, "bob", "finished"),
        (first, "ada", "finished"),
        (second, "ada", "unfinished,"),
    ]
    assert "Winner: hidden=" in listed


@pytest.mark.slow
def test_stored_run_runs_again_from_its_config(here):
    command(here, f"{QUICK} width=3 l2=0.01")
    (config,) = here.glob("mlartifacts/*/*/artifacts/config.yaml")
    command(here, f"--config-dir {config.parent}")
    first, again = runs_in(here)
    assert again.data.metrics == first.data.metrics


@pytest.mark.slow
def test_rewording_a_verdict_does_not_force_retraining(here):
    for name in ("nnexp", "conf", "experiments"):
        shutil.copytree(Path(__file__).parents[2] / name, here / name)
    command(here, QUICK)
    for path in here.glob("nnexp/verdicts/*.py"):
        path.write_text(path.read_text("utf-8") + "# reworded\n", "utf-8")
    assert "1 of 1 configurations are done" in command(here, f"{QUICK} resume=true").stdout


@pytest.mark.slow
def test_example_notebook_runs_in_a_real_kernel(here):
    notebook = nbformat.read(Path(__file__).parents[2] / "docs/example.ipynb", 4)
    NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = [
        output.data["text/html"] for output in outputs if "text/html" in output.get("data", {})
    ]
    assert "Winner: hidden=" in pages[0]
    assert "<img" in pages[0]
    assert "100%" in str(outputs)
    assert "Warning" not in str(outputs)
