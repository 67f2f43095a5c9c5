import shlex

import numpy as np
import pandas as pd
import pytest
from studies import run, trials_of, verdicts_of

from nnexp.verdicts.advice import next_step

MOONS = "dataset=moons activation=tanh learning_rate=0.01"
NOISY = "dataset=moons dataset.noise=0.4 dataset.n_samples=2000 learning_rate=0.01"


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (f"{MOONS} dataset.noise=0.2 width=1", "underfit, capacity"),
        (f"{MOONS} dataset.noise=0.2 width=16", "good"),
        (f"{NOISY} width=16 activation=tanh epochs=50", "good"),
        (f"{NOISY} train_size=60 hidden=3 width=64 epochs=500", "overfit, overtrained"),
        ("epochs=2 learning_rate=0.001", "underfit, epochs"),
        ("epochs=50 learning_rate=0.001", "good"),
        ("train_size=300 label_noise=0.3 width=128", "overfit, overtrained"),
        ("train_size=100", "overfit, data"),
        (
            "hidden=4 activation=sigmoid optimizer=sgd learning_rate=0.01 epochs=30",
            "underfit, stalled",
        ),
        ("label_noise=0.3 hidden=0 epochs=10", "good"),
        ("dataset=moons learning_rate=5 l2=0.0001", "underfit, stalled"),
        ("dataset=spirals learning_rate=1", "underfit, stalled"),
        ("dataset=xor hidden=0", "underfit, capacity"),
        ("dataset=friedman1 hidden=0", "underfit, capacity"),
        ("dataset=friedman1 epochs=3", "underfit, epochs"),
        ("dataset=diabetes hidden=3 width=64", "overfit, overtrained"),
        ("dataset=diabetes optimizer=sgd learning_rate=10", "diverged"),
    ],
)
def test_verdict_at_two_seeds(overrides, expected):
    sweep = run(f"-m seed=0,1 {overrides}")
    verdicts = [entry.verdict for entry in sweep.entries]
    assert [str(verdict) for verdict in verdicts] == [expected] * 2
    assert all(verdict.agreeing >= 3 for verdict in verdicts)
    suggested = shlex.split(next_step(sweep.entries[0], sweep))
    assert suggested[:3] == ["python", "-m", "nnexp"]
    assert trials_of(shlex.join(suggested[3:]))


def test_iris_is_never_overfit_by_chance():
    labels = [verdict.label for verdict in verdicts_of("-m dataset=iris seed=range(25)")]
    assert set(labels) <= {"good", "inconclusive"}
    assert labels.count("good") > len(labels) / 2


def test_rising_loss_with_steady_accuracy_is_a_remark():
    (verdict,) = verdicts_of("dataset=breast_cancer hidden=2 epochs=300")
    assert verdict.label == "good"
    assert "overconfident" in verdict.remark


def test_missing_a_rare_class_is_underfitting_however_high_the_accuracy(here):
    X = np.random.default_rng(0).normal(size=(5000, 2))
    table = pd.DataFrame(X, columns=["a", "b"]).assign(rare=np.hypot(*X.T) < 0.23)
    table.to_csv("rare.csv", index=False)
    sweep = run("dataset.path=rare.csv hidden=0 epochs=20")
    assert sweep.entries[0].result.average("val_score") > 0.97
    assert str(sweep.entries[0].verdict) == "underfit, capacity"


def test_accuracy_given_up_for_class_weights_is_not_underfitting(here):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    pd.DataFrame(X, columns=["a", "b"]).assign(y=X[:, 0] + rng.normal(size=3000) > 2.3).to_csv(
        "t.csv", index=False
    )
    verdicts = verdicts_of("-m dataset.path=t.csv hidden=0 class_weight=null,balanced")
    assert [verdict.label for verdict in verdicts] == ["good", "good"]


def test_a_wild_validation_row_does_not_stop_the_sweep(here):
    x = np.random.default_rng(0).normal(size=100)
    pd.DataFrame({"x": x, "y": x}).to_csv("t.csv", index=False)
    pd.DataFrame({"x": [1e25, 0.5], "y": [1, 2]}).to_csv("val.csv", index=False)
    sweep = run("dataset.path=t.csv dataset.val_path=val.csv epochs=5")
    assert np.isfinite(list(sweep.entries[0].result.summaries().values())).all()
    assert sweep.entries[0].verdict.label != "good"
