"""Hydra's launchers and sweepers give what a local sweep gives."""

from importlib.util import find_spec

import pandas as pd
import pytest
from command import (
    QUICK,
    findings,
    free_port,
    mlflow_server,
    nnexp,
    runs_in,
    started,
    wait_for,
    words,
)

pytestmark = pytest.mark.slow

SWEEP = f"-m {QUICK} hidden=0,2 figures=true hydra.sweep.dir=out"
LAUNCHERS = {
    "joblib": "hydra/launcher=joblib",
    "submitit": "hydra/launcher=submitit_local",
    "ray": "hydra/launcher=ray +hydra.launcher.ray.init._node_ip_address=127.0.0.1 "
    "+hydra.launcher.ray.init.include_dashboard=false",
}
CALLBACK = """
from hydra.experimental.callback import Callback

class Note(Callback):
    def on_job_end(self, config, job_return, **_):
        print("returned", job_return.return_value)
"""


def needs(plugin):
    if not (find_spec("hydra_plugins") and find_spec(f"hydra_plugins.hydra_{plugin}")):
        pytest.skip(f"hydra_{plugin} is not installed")


def results_in(folder):
    return pd.read_csv(folder / "out/results.csv").drop(columns=["run_id", "sweep", "next_command"])


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    nnexp(folder := tmp_path_factory.mktemp("local"), SWEEP)
    return folder


def test_stock_launcher_returns_validation_loss_and_ignores_an_edit(tmp_path, local):
    (tmp_path / "note.py").write_text(CALLBACK)
    (study := tmp_path / "study.yaml").write_text(
        "hydra: {callbacks: {note: {_target_: note.Note}}}"
    )
    command = f"{SWEEP} hydra/launcher=basic experiment=study.yaml hydra.job.chdir=true"
    with started(tmp_path, words(command)) as process:
        wait_for((tmp_path / "mlflow.db").exists)
        study.write_text("width: 3")
        output = process.communicate(timeout=600)[0]
    runs = runs_in(tmp_path)
    assert findings(runs) == findings(runs_in(local)), output
    returned = [
        float(line.split()[1]) for line in output.splitlines() if line.startswith("returned")
    ]
    assert returned == pytest.approx([run.data.metrics["loss/val"] for run in runs])


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_launcher_logging_to_a_server(tmp_path, local, launcher):
    needs(f"{launcher}_launcher")
    port = free_port()
    with mlflow_server(tmp_path, port):
        uri = f"http://ada:s3cret@127.0.0.1:{port}"
        done = nnexp(tmp_path, f"{SWEEP} {LAUNCHERS[launcher]} tracking.uri={uri}")
        assert findings(runs_in(uri)) == findings(runs_in(local))
    assert results_in(tmp_path).equals(results_in(local))
    figure = "out/figures/curves.png"
    assert (tmp_path / figure).read_bytes() == (local / figure).read_bytes()
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert b"s3cret" not in b"".join(written) + (done.stdout + done.stderr).encode()


def test_optuna_search(tmp_path):
    needs("optuna_sweeper")
    nnexp(tmp_path, f"experiment=search {QUICK} hydra.sweeper.n_trials=4 hydra.sweep.dir=out")
    results = results_in(tmp_path)
    assert results.learning_rate.nunique() == 4
    assert results.winner.sum() == 1


def test_a_key_that_an_estimator_does_not_take_gives_it_no_more_runs(tmp_path):
    needs("joblib_launcher")
    launcher = f"{LAUNCHERS['joblib']} hydra.launcher.n_jobs=2"
    nnexp(tmp_path, f"-m {QUICK} estimator=network,linear hidden=2,1,3 {launcher}")
    estimators = [run.data.params["estimator"] for run in runs_in(tmp_path)]
    assert estimators == ["linear", "network", "network", "network"]
