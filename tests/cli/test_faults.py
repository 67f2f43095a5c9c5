"""A finished configuration is never lost, and a failure is never silent."""

import os
import resource
import shutil
import signal
import subprocess
from contextlib import ExitStack

import matplotlib
import pandas as pd
import psutil
import pytest
from command import (
    QUICK,
    are_gone,
    client_of,
    findings,
    free_port,
    kill_family,
    mlflow_server,
    nnexp,
    runs_in,
    started,
    wait_for,
    words,
)

from nnexp.tracking.client import Client
from nnexp.tracking.location import Location

pytestmark = pytest.mark.slow

# Enough quick configurations for a fault to land among them.
MANY = f"-m {QUICK} width=range(1,41)"


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    nnexp(folder := tmp_path_factory.mktemp("unbroken"), MANY)
    return findings(runs_in(folder))


BREAKS_WIDE_FITS = """
from nnexp import NeuralNetworkClassifier

def fit(self, *arguments, fit=NeuralNetworkClassifier.fit, **keywords):
    if self.width > 9:
        raise MemoryError("none left")
    return fit(self, *arguments, **keywords)

NeuralNetworkClassifier.fit = fit
line = (lambda z: z, lambda z: 1.0)
"""


def test_two_of_three_jobs_fail(tmp_path):
    (tmp_path / "breaks.py").write_text(BREAKS_WIDE_FITS)
    done = nnexp(tmp_path, f"-m {QUICK} activation=breaks.line width=10,20,4", exit_code=1)
    assert [run.info.status for run in runs_in(tmp_path)] == ["FAILED", "FAILED", "FINISHED"]
    for width in (10, 20):
        assert f"Failed: width={width}: MemoryError" in done.stderr
        assert f"width={width}: MemoryError" in done.stdout.partition("2 failed")[2]
    assert "Winner: width=4" in done.stdout


@pytest.mark.parametrize(("number", "exit_code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_signal_ends_an_endless_fit_and_keeps_what_finished(tmp_path, number, exit_code):
    command = "-m width=256 epochs=3,1000000"
    with started(tmp_path, words(command)) as process:
        wait_for(lambda: runs_in(tmp_path, "FINISHED"))
        process.send_signal(number)
        output = process.communicate(timeout=60)[0]
    assert process.returncode == exit_code
    assert f"python -m nnexp {command} resume=true" in output
    assert [(r.info.run_name, r.info.status) for r in runs_in(tmp_path)] == [
        ("epochs=3", "FINISHED")
    ]


def test_ctrl_c_in_a_terminal_reaches_every_process_and_leaves_whole_runs(tmp_path):
    with started(tmp_path, words(MANY), start_new_session=True) as process:
        wait_for(lambda: runs_in(tmp_path, "FINISHED"))
        children = psutil.Process(process.pid).children()
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert "has stopped" not in output
    assert {run.info.status for run in runs_in(tmp_path)} == {"FINISHED"}
    wait_for(lambda: are_gone(children))


def test_results_outlive_the_process_that_writes_them(tmp_path, unbroken):
    with started(tmp_path, words(MANY)) as process:
        wait_for(lambda: runs_in(tmp_path, "FINISHED"))
        for child in psutil.Process(process.pid).children():
            child.kill()
        output = process.communicate(timeout=60)[0]
    assert process.returncode == 1
    assert "MLflow has stopped" in output
    assert list(tmp_path.glob("nnexp-unsaved/*.json"))
    nnexp(tmp_path, f"{MANY} resume=true")
    assert findings(runs_in(tmp_path)) == unbroken


def test_resume_after_sigkill_gives_an_unbroken_sweep(tmp_path, unbroken):
    with started(tmp_path, words(MANY)) as process:
        wait_for(lambda: runs_in(tmp_path, "FINISHED"))
        children = psutil.Process(process.pid).children()
        process.kill()
        process.communicate(timeout=60)
        wait_for(lambda: are_gone(children))
    client, before = client_of(tmp_path), runs_in(tmp_path, "FINISHED")
    assert len(before) < 40
    assert all(len(client.get_metric_history(r.info.run_id, "loss/val")) == 5 for r in before)
    # As if the kill had come while a run was being written.
    client.update_run(before.pop().info.run_id, "RUNNING")

    assert (
        f"{len(before)} of 40 configurations are done"
        in nnexp(tmp_path, f"{MANY} resume=true").stdout
    )
    after = runs_in(tmp_path)
    assert findings(after) == unbroken
    assert {run.info.status for run in after} == {"FINISHED"}
    assert {run.info.run_id for run in before} <= {run.info.run_id for run in after}
    assert len({run.data.tags["sweep"] for run in after}) == 1


def test_one_more_value_trains_only_that_and_may_win(tmp_path):
    command = "-m dataset=xor repeats=2 hydra.sweep.dir=out"
    nnexp(tmp_path, f"{command} hidden=0 width=8,9")
    assert (
        "2 of 4 configurations"
        in nnexp(tmp_path, f"{command} hidden=0,1 width=8,9 resume=true").stdout
    )
    runs = runs_in(tmp_path)
    assert len(runs) == len(pd.read_csv(tmp_path / "out/results.csv")) == 4
    names = [f"hidden={hidden} width={width}" for hidden in (0, 1) for width in (8, 9)]
    assert [run.info.run_name for run in runs] == names
    (winner,) = [
        run for run in runs if "winner" in run.data.tags or "summary/test_score" in run.data.metrics
    ]
    assert winner.info.run_name.startswith("hidden=1")

    # A narrower command is a sweep of its own, and leaves the earlier one as it was.
    assert "Training 0 " in nnexp(tmp_path, f"{command} hidden=0 width=9 resume=true").stderr
    earlier = [r for r in runs_in(tmp_path) if r.data.tags["sweep"] == winner.data.tags["sweep"]]
    assert findings(earlier) == findings(runs)


def test_four_sweeps_start_at_once_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("MPLCONFIGDIR", matplotlib.get_cachedir())
    with ExitStack() as stack:
        processes = [
            stack.enter_context(started(tmp_path, words(f"-m {QUICK} hidden=1,2")))
            for _ in range(4)
        ]
        outputs = [process.communicate(timeout=600)[0] for process in processes]
    for process, output in zip(processes, outputs, strict=True):
        assert process.returncode == 0, output
    assert len(runs_in(tmp_path, "FINISHED")) == 8
    assert len(list(tmp_path.glob("multirun/*/*/report.html"))) == 4


def test_moved_folder_keeps_its_store_and_a_deleted_experiment_is_explained(tmp_path):
    first, moved = tmp_path / "first", tmp_path / "données 100%"
    first.mkdir()
    nnexp(first, f"{QUICK} hydra.job.chdir=true")
    shutil.move(first, moved)
    assert "1 of 1 configurations are done" in nnexp(moved, f"{QUICK} resume=true").stdout
    assert not first.exists()

    client = client_of(f"sqlite:///{moved}/mlflow.db".replace("%", "%25"))
    (run,) = client.search_runs(["1"])
    assert client.download_artifacts(run.info.run_id, "curves.csv", str(tmp_path))
    client.delete_experiment("1")
    assert "was deleted" in nnexp(moved, QUICK, exit_code=1).stderr


def test_full_disk_is_explained_and_a_resume_completes_the_sweep(tmp_path, unbroken):
    Client(Location.of(folder=tmp_path), create=True)
    room = (tmp_path / "mlflow.db").stat().st_size + 100_000

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = subprocess.run(
        words(MANY), cwd=tmp_path, capture_output=True, text=True, preexec_fn=limit_file_size
    )
    assert done.returncode == 1
    assert "Cannot write to the MLflow store" in done.stderr
    assert "resume=true" in done.stderr
    assert list(tmp_path.glob("nnexp-unsaved/*.json"))
    nnexp(tmp_path, f"{MANY} resume=true")
    assert findings(runs_in(tmp_path)) == unbroken
    assert not (tmp_path / "nnexp-unsaved").exists()


def test_server_that_is_down_or_goes_away_and_its_password(tmp_path, unbroken):
    port, server, work = free_port(), tmp_path / "server", tmp_path / "work"
    server.mkdir()
    work.mkdir()
    address = f"http://127.0.0.1:{port}"
    command = f"{MANY} tracking.uri=http://ada:s3cret@127.0.0.1:{port}"
    said = nnexp(work, command, exit_code=1).stderr
    assert "that the server is running" in said
    assert not list(work.iterdir())

    with mlflow_server(server, port) as running, started(work, words(command)) as process:
        wait_for(lambda: runs_in(address, "FINISHED"))
        kill_family(running)
        said += process.communicate(timeout=120)[0]
        assert process.returncode == 1
        assert "resume=true" in said
    with mlflow_server(server, port):
        done = nnexp(work, f"{command} resume=true")
        assert findings(runs_in(address)) == unbroken

    assert "s3cret" not in said + done.stdout + done.stderr
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()
    ]
