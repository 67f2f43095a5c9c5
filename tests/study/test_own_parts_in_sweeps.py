import io

import numpy as np
import pandas as pd
import pytest
from command import nnexp as command
from command import runs_in
from mlflow import MlflowClient
from studies import run

import nnexp
from nnexp import ideas
from nnexp.report.figures.measures import by_epoch
from nnexp.report.sections import sections_of

MINE = """
import numpy as np

def signs(weights, gradients, memory, rate, step, size=1.0):
    weights -= size * rate * np.sign(gradients)

def biggest(estimator, X, y):
    return max(abs(each).max() for each in estimator.coefs_)
"""


def sweep(data="iris", **keys):
    return nnexp.sweep(data, **{"tracking": False, "references": "none", "repeats": 2} | keys)


def test_a_measure_lands_in_the_curves_and_changes_no_weight():
    def meddling(estimator, X, y):
        size = ideas.largest_weight(estimator, X, y)
        X[:] = 0
        estimator.coefs_[0][:] = 0
        return size

    plain = sweep(epochs=120, dropout=0.1)
    measured = sweep(epochs=120, dropout=0.1, measure=[meddling, "weight_norm"])
    columns = plain.curves.columns.drop("name")
    pd.testing.assert_frame_equal(measured.curves[columns], plain.curves[columns])
    found = measured.curves.dropna(subset="meddling")
    assert found.groupby("repeat").epoch.agg(["size", "max"]).to_numpy().tolist() == [[50, 120]] * 2
    assert (found.meddling > 0).all()


@pytest.mark.parametrize(
    "keys", [{"patience": 3, "epochs": 5000}, {"ensemble": 2}, {"optimizer": "lbfgs"}]
)
def test_the_last_epoch_is_always_measured(keys):
    curves = sweep(measure=["weight_norm"], **keys).curves
    assert curves.groupby("repeat").tail(1).weight_norm.notna().all()


def test_an_exception_fails_only_its_configuration():
    def tiring(weights, gradients, memory, rate, step):
        if step > 50:
            raise ArithmeticError(f"too tired at step {step}")
        weights[0, 0] -= rate

    trained, failed = sweep(optimizer=["adam", tiring]).results.itertuples()
    assert trained.winner
    assert "too tired at step 51" in failed.error


def test_a_stalled_own_optimizer_is_advised_another_rate():
    found = sweep("wine", optimizer=ideas.lion, learning_rate=1e-6, epochs=20)
    assert found.results.cause.tolist() == ["stalled"]
    assert list(found.advice) == ["learning_rate"]


@pytest.mark.slow
def test_own_parts_are_swept_resumed_compared_and_left_behind(here):
    (here / "mine.py").write_text(MINE)
    keys = "-m optimizer=adam,mine.signs params.size=0.0,1.0 measure=[mine.biggest] dataset=iris"
    command(here, keys)
    runs = runs_in(here)
    _, still, moving = (each.data.metrics["summary/val_score"] for each in runs)
    assert still + 0.2 < moving
    client, last = MlflowClient(f"sqlite:///{here}/mlflow.db"), runs[-1]
    assert len(client.get_metric_history(last.info.run_id, "measure/biggest")) == 50

    assert "Training 0 models" in command(here, f"{keys} resume=true").stderr
    table = pd.read_csv(io.StringIO(command(here, "compare optimizer --format csv").stdout))
    assert table.optimizer.tolist() == ["mine.signs"]

    command(here, "optimizer=mine.signs dataset=moons hydra/launcher=joblib -m")
    (here / "mine.py").unlink()
    (here / "new.csv").write_text("x0,x1\n0,1\n1,-0.5\n")
    assert pd.read_csv(io.StringIO(command(here, "predict new.csv").stdout)).shape[0] == 2


@pytest.mark.slow
def test_sharpness_settles_at_two_over_the_rate():
    study = run("experiment=edge_of_stability references=none")
    for entry in study.entries:
        _, means = entry.result.measures["by_epoch"]["sharpness"]
        assert np.array(means[25:]) == pytest.approx(2 / entry.swept["learning_rate"], rel=0.05)
    (panel,) = by_epoch(sections_of(study)[0])
    assert [row["value"] for row in panel["layer"][1]["data"]["values"]] == [2 / 0.3, 5, 4]
