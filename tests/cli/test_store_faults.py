"""The store is copied, moved, deleted and frozen, and no run is lost in silence."""

import shutil
import signal
import sqlite3
import subprocess
import sys

import pandas as pd
import psutil
import pytest
from command import (
    QUICK,
    client_of,
    free_port,
    kill_family,
    mlflow_server,
    nnexp,
    runs_in,
    started,
    wait_for,
    words,
)

pytestmark = pytest.mark.slow

MANY = f"-m {QUICK} width=range(1,61) hydra.sweep.dir=out"
ENDLESS = "-m width=256 repeats=1 epochs=1,2,3,1000000"
REGISTER = """
import sys, mlflow
mlflow.set_tracking_uri("sqlite:///mlflow.db")
mlflow.register_model(f"runs:/{sys.argv[1]}/model", "by-run")
(model,) = mlflow.search_logged_models(["1"], output_format="list")
mlflow.register_model(model.model_uri, "by-id")
"""
LOAD = """
import mlflow
mlflow.set_tracking_uri("sqlite:///mlflow.db")
for name in ("by-run", "by-id"):
    print(mlflow.sklearn.load_model(f"models:/{name}/1").predict([[5, 3.5, 1.4, 0.2]]))
"""


def python(folder, program, *arguments):
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_copy_of_a_killed_sweeps_store_holds_every_finished_run(tmp_path):
    (work := tmp_path / "work").mkdir()
    with started(work, words(ENDLESS)) as process:
        wait_for(lambda: len(runs_in(work, "FINISHED")) == 3)
        kill_family(process)
    shutil.copytree(work / "mlartifacts", tmp_path / "mlartifacts")
    shutil.copy(work / "mlflow.db", tmp_path)
    shutil.rmtree(work)
    assert "3 of 3" in nnexp(tmp_path, f"{ENDLESS.removesuffix(',1000000')} resume=true").stdout


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_journal_of_a_deleted_store_does_not_reach_the_new_one(tmp_path, mode):
    crash = f"""
import os, sqlite3
database = sqlite3.connect("mlflow.db")
database.executescript("PRAGMA journal_mode={mode}; PRAGMA cache_size=1; CREATE TABLE old (text)")
database.executemany("INSERT INTO old VALUES (?)", [["x" * 5000]] * 100)
os._exit(0)
"""
    python(tmp_path, crash)
    (tmp_path / "mlflow.db").unlink()
    assert list(tmp_path.glob("mlflow.db-*"))
    nnexp(tmp_path, QUICK)
    database = sqlite3.connect(tmp_path / "mlflow.db")
    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert not database.execute("SELECT * FROM sqlite_master WHERE name = 'old'").fetchall()
    assert len(runs_in(tmp_path, "FINISHED")) == 1


def test_registered_models_follow_a_move_and_a_lone_copy_leaves_the_original_alone(tmp_path):
    first, moved, copy = (tmp_path / name for name in ("first", "moved", "copy"))
    first.mkdir()
    nnexp(first, "dataset=iris")
    python(first, REGISTER, runs_in(first)[0].info.run_id)
    shutil.move(first, moved)
    nnexp(moved, "report")
    assert python(moved, LOAD).split() == ["[0]", "[0]"]

    copy.mkdir()
    shutil.copy(moved / "mlflow.db", copy)
    before = files_in(moved)
    assert "1 of 2" in nnexp(copy, "-m dataset=iris hidden=1,2 resume=true").stdout
    assert files_in(moved) == before
    assert len(list(copy.glob("mlartifacts/*/*/artifacts/curves.csv"))) >= 2


def test_sweep_finishes_when_nobody_reads_its_output(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{n / 7},{n % 2}\n" for n in range(40)))
    with started(tmp_path, words("-m dataset.path=t.csv hidden=0,1 epochs=2")) as process:
        process.stdout.close()
        assert process.wait(300) == 0
        process.stdout = None
    assert len(runs_in(tmp_path, "FINISHED")) == 2
    assert list(tmp_path.glob("multirun/*/*/report.html"))


@pytest.mark.parametrize("pattern", ["mlflow.db", "mlartifacts"])
def test_store_deleted_during_a_sweep_is_a_failure(tmp_path, pattern):
    with started(tmp_path, words(MANY)) as process:
        wait_for(lambda: runs_in(tmp_path, "FINISHED"))
        (tmp_path / pattern).rename(tmp_path / "bin")
        output = process.communicate(timeout=300)[0]
    assert process.returncode == 1
    assert "MLflow store" in output
    assert "Traceback" not in output
    assert "60 configurations are done" in nnexp(tmp_path, f"{MANY} resume=true").stdout
    assert len(pd.read_csv(tmp_path / "out/results.csv")) == 60


def test_sweep_concludes_without_a_run_that_was_deleted(tmp_path):
    with started(tmp_path, words(MANY)) as process:
        wait_for(lambda: runs_in(tmp_path, "FINISHED"))
        deleted = runs_in(tmp_path, "FINISHED")[0].info
        client_of(tmp_path).delete_run(deleted.run_id)
        output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    assert f"deleted in MLflow: {deleted.run_name}." in output
    results = pd.read_csv(tmp_path / "out/results.csv")
    assert (len(results), results.winner.sum()) == (59, 1)


def test_frozen_server_gets_a_message_and_results_are_kept(tmp_path):
    port = free_port()
    uri = f"http://127.0.0.1:{port}"
    command = words(f"{MANY} tracking.uri={uri}")
    with mlflow_server(tmp_path, port) as server, started(tmp_path, command) as process:
        wait_for(lambda: runs_in(uri, "FINISHED"))
        for each in (parent := psutil.Process(server.pid), *parent.children(recursive=True)):
            each.send_signal(signal.SIGSTOP)
        output = process.communicate(timeout=120)[0]
    assert process.returncode == 1
    assert "Waiting for the MLflow store" in output
    assert "resume=true" in output
    assert list(tmp_path.glob("nnexp-unsaved/*.json"))


def test_artifact_store_without_its_package_is_explained_and_results_are_kept(tmp_path):
    (hidden := tmp_path / "hidden").mkdir()
    (hidden / "boto3.py").write_text("raise ModuleNotFoundError(\"No module named 'boto3'\")")
    client_of(tmp_path).create_experiment("nnexp", "s3://bucket/runs")
    only_here = {"AWS_ENDPOINT_URL": "http://127.0.0.1:9", "AWS_EC2_METADATA_DISABLED": "true"}
    said = nnexp(tmp_path, QUICK, exit_code=1, PYTHONPATH=str(hidden), **only_here).stderr
    assert "boto3" in said
    assert "install it" in said
    assert list(tmp_path.glob("nnexp-unsaved/*.json"))
