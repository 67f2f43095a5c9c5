"""The README's first command, and all that it leaves behind."""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from command import (
    QUICK,
    client_of,
    modules_loaded_by,
    nnexp,
    runs_in,
)

from nnexp import load_results

LOAD_MODEL = """
import sys, mlflow
from sklearn.datasets import load_digits
X, y = load_digits(return_X_y=True)
mlflow.set_tracking_uri("sqlite:///mlflow.db")
for flavour in (mlflow.sklearn, mlflow.pyfunc):
    print((flavour.load_model(f"runs:/{sys.argv[1]}/model").predict(X) == y).mean())
"""


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "cycler.py").write_text("raise SystemExit('not the library')")
    # With this, MLflow would keep the last writes in memory by default.
    buffering = {"MLFLOW_ENABLE_ASYNC_LOGGING": "1", "MLFLOW_ASYNC_LOGGING_BUFFERING_SECONDS": "60"}
    return folder, nnexp(folder, "-m hidden=1,2,3", **buffering).stdout


def test_three_named_runs_hold_curves_summaries_and_settings(sweep):
    client, runs = client_of(sweep[0]), runs_in(sweep[0])
    assert [run.info.run_name for run in runs] == ["hidden=1", "hidden=2", "hidden=3"]
    for run in runs:
        metrics, params = run.data.metrics, run.data.params
        assert run.info.status == "FINISHED"
        assert metrics["summary/val_score"] >= 0.96
        assert (params["dataset"], params["n_rows"], params["width"]) == ("digits", "1797", "32")
        assert run.inputs.dataset_inputs[0].dataset.digest == run.data.tags["data.digest"]
        assert run.data.tags["verdict"] == "good"

        files = Path(client.download_artifacts(run.info.run_id, ""))
        assert (
            str(yaml.safe_load((files / "config.yaml").read_text())["hidden"]) == params["hidden"]
        )
        curves = pd.read_csv(files / "curves.csv")
        for key, column in {
            "loss/train": "train_loss",
            "loss/val": "val_loss",
            "accuracy/train": "train_score",
            "accuracy/val": "val_score",
        }.items():
            logged = {m.step: m.value for m in client.get_metric_history(run.info.run_id, key)}
            assert logged == pytest.approx(curves.groupby("epoch")[column].mean().to_dict())
        last = curves[curves.epoch == 100]
        assert len(last) == 5
        assert metrics["summary/val_score_std"] == pytest.approx(last.val_score.std())
        assert metrics["summary/gap"] == pytest.approx((last.train_score - last.val_score).mean())
        assert metrics["summary/best_epoch"] == curves.groupby("epoch").val_loss.mean().idxmin()


def test_one_winner_has_the_test_score_the_report_and_a_model_that_loads(sweep):
    folder, runs = sweep[0], runs_in(sweep[0])
    (winner,) = [run for run in runs if run.data.tags.get("winner") == "true"]
    assert [run for run in runs if "summary/test_score" in run.data.metrics] == [winner]
    assert "report.html" in [f.path for f in client_of(folder).list_artifacts(winner.info.run_id)]
    command = [sys.executable, "-c", LOAD_MODEL, winner.info.run_id]
    scores = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.split()
    assert [float(score) > 0.98 for score in scores] == [True, True]


def test_piped_output_is_a_plain_table_within_100_columns(sweep):
    folder, output = sweep
    assert len(re.findall(r"hidden=\d .* \d\.\d{3} ± \d\.\d{3} +0\.9\d\d ± ", output)) == 3
    assert max(map(len, output.splitlines())) <= 100
    assert "\x1b" not in output
    assert "python -m nnexp ui" in output
    assert (folder / re.search(r"Report: +(\S+)", output)[1]).is_file()


@pytest.mark.slow
def test_report_and_dataframe_are_rebuilt_from_mlflow_alone(sweep):
    folder, output = sweep
    (first,) = folder.glob("multirun/*/*")
    assert nnexp(folder, "report").stdout.split("Report:")[0] == output.split("Report:")[0]
    (again,) = folder.glob("reports/*")
    for name in ("report.html", "results.csv"):
        assert (again / name).read_bytes() == (first / name).read_bytes()
    frame = load_results(uri=f"sqlite:///{folder}/mlflow.db")
    assert frame.to_csv(index=False) == (first / "results.csv").read_text("utf-8")
    assert "no sweep 'nope'" in nnexp(folder, "report nope", exit_code=1).stderr


def test_bad_configuration_leaves_nothing_behind(tmp_path):
    done = nnexp(tmp_path, "-m hidden=1,2,-1", exit_code=2)
    assert len(done.stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_dry_run_lists_and_writes_nothing(tmp_path):
    done = nnexp(tmp_path, f"-m {QUICK} hidden=1,2 dry_run=true resume=true")
    assert done.stdout.startswith("hidden=1\nhidden=2\nWould train 2 configurations (4 fits)")
    assert not list(tmp_path.iterdir())


def test_help_is_nnexps_own_and_imports_nothing_heavy(tmp_path):
    done = nnexp(tmp_path, "--help", PYTHONPROFILEIMPORTTIME="1")
    for phrase in ("-m hidden=1,2,3", "label_noise", "dataset.val_path", "double_descent"):
        assert phrase in done.stdout
    assert not re.search(r"\| +(numpy|hydra|mlflow)\n", done.stderr)


def test_hydra_answers_its_own_flags(tmp_path):
    done = nnexp(tmp_path, "width=7 tracking.uri=http://ada:s3cret@127.0.0.1 --cfg job --resolve")
    config = yaml.safe_load(done.stdout)
    assert (config["width"], config["tracking"]["uri"]) == (7, "http://***@127.0.0.1")


def test_estimators_load_no_hydra_mlflow_or_matplotlib():
    loaded = modules_loaded_by("from nnexp import NeuralNetworkClassifier")
    assert "numba" in loaded
    assert not {"hydra", "mlflow", "matplotlib"} & loaded
